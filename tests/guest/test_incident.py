# SPDX-License-Identifier: MIT
"""An intruder logs in, adds a user and covers his tracks. docs/incident.md shows this case."""

import json
import re
import subprocess
from datetime import datetime

from qlguest.audited_host import LOG_FOLDER, SYSLOG, WORKLOAD_RULE

# Short segments, so that so small a case still spans several.
PARAMETERS = ("quicklog.segment_size=32", "quicklog.tags=8")
RULES = [
    WORKLOAD_RULE,
    "-a always,exit -F arch=b64 -S execve -F auid!=unset -k exec",
    "-w /etc/passwd -p wa -k identity",
]
# The account `user` can become root without a password.
SSHD = """
sed -i 's/^root:x:/root::/' /etc/passwd; chmod u+s /bin/busybox
echo sshd:x:100:100::/:/bin/false >>/etc/passwd
mkdir -p /run/sshd /tmp/.ssh
printf '%s\\n' 'account required pam_permit.so' 'auth required pam_permit.so' \\
    'session required pam_loginuid.so' >/etc/pam.d/sshd
printf '%s\\n' 'UsePAM yes' 'StrictModes no' 'HostKey /etc/ssh/key' >/etc/ssh/sshd_config
ssh-keygen -q -t ed25519 -N '' -f /etc/ssh/key
cp /etc/ssh/key.pub /tmp/.ssh/authorized_keys
mkfifo /tmp/go; /usr/sbin/sshd
"""
LOGIN = "ssh -i /etc/ssh/key -o StrictHostKeyChecking=no user@127.0.0.1 'su -c \"sh /tmp/visit\"'"
# He keeps his login, since its absence would be noticed.
VISIT = f"""
set -e; PATH=/usr/sbin:/sbin:/bin
useradd -o -u 0 backdoor
cat /etc/passwd
: >/tmp/paused; read go </tmp/go
cd {LOG_FOLDER}
grep "^type=SYSCALL .* ses=$(cat /proc/self/sessionid) .* key=\\"" audit.log.1 |
    cut -d' ' -f2 >/tmp/own
grep -v -F -f /tmp/own audit.log.1 >/tmp/clean; cat /tmp/clean >audit.log.1
auditctl -W /etc/passwd -p wa -k identity
auditctl -e 0; sleep 1; auditctl -e 1
auditctl -w /etc/passwd -p wa -k identity
: >/tmp/done
"""


def stamp(line):
    seconds, serial = re.search(rb"audit\(([\d.]+):(\d+)\)", line).groups()
    return float(seconds), int(serial)


def seconds(time):
    return datetime.fromisoformat(time).timestamp()


def test_a_session_removes_its_own_records(new_host):
    packages = ("openssh-server", "openssh-client", "libpam-modules", "passwd")
    host = new_host(parameters=PARAMETERS, packages=packages)
    host.rules = RULES
    host.start()
    host.run(SSHD)
    host.write("/tmp/visit", VISIT)
    host.workload(20)
    host.spawn(f"{LOGIN} >/tmp/said 2>&1 || true; : >/tmp/left")
    host.wait_for("test -e /tmp/paused -o -e /tmp/left")
    host.run(f"test -e /tmp/paused || {{ cat /tmp/said {SYSLOG}; false; }}")
    host.workload(20)
    host.seal()
    host.signal_auditd("USR1")
    host.wait_for(f"test -e {LOG_FOLDER}/audit.log.1")
    archive = host.fetch_log()
    host.run("echo >/tmp/go")
    host.wait_for("test -e /tmp/left")
    host.run("test -e /tmp/done || { cat /tmp/said; false; }")
    host.workload(20)
    host.run("quicklog close; quicklog open")
    nonce = host.seal()
    host.wait_for(f"grep -q {nonce} {SYSLOG}")
    (host.folder / "witness").write_bytes(host.read(SYSLOG))
    copy = host.fetch_log()

    def run(command, *operands):
        options = ("--witness", host.folder / "witness", "--nonce", nonce, *operands[:-1])
        command = host.auditor.command(command, operands[-1], *options)
        return subprocess.run(command, capture_output=True, text=True, check=False)

    left = set((copy / "audit.log.1").read_bytes().split(b"\n"))
    gone = [
        line for line in (archive / "audit.log.1").read_bytes().split(b"\n") if line not in left
    ]
    times, serials = zip(*map(stamp, gone), strict=True)
    ses = int(re.search(rb" ses=(\d+)", gone[0])[1])

    report = json.loads(run("verify", "--json", copy).stdout)
    (finding,) = report["findings"]
    assert (report["verdict"], report["toll"]["gone"]) == ("tampered", len(gone))
    absent = {n for first, last in finding["absent_serials"] for n in range(first, last + 1)}
    assert absent == set(serials) - {stamp(line)[1] for line in left if line}
    assert seconds(finding["hole"]["first_time"]) <= min(times) + 1
    assert seconds(finding["hole"]["last_time"]) >= max(times)
    (session,) = finding["sessions"]
    assert (session["auid"], session["ses"], session["authentic"]) == (1000, ses, True)
    story = " ".join(report["story"])
    assert f"{len(gone)} signed records are gone, from" in story
    assert f"auid=1000 ses={ses}" in story
    assert [(each["kind"], each.get("ses")) for each in report["hosts"][0]["lapses"]] == [
        ("rules-added", None),
        ("rules-removed", ses),
        ("auditing-off", ses),
        ("rules-added", ses),
        ("stream-closed", None),
    ]

    whole = host.folder / "whole.log"
    shown = run("compare", "--write", whole, archive, copy).stdout
    assert "command: useradd -o -u 0 backdoor\n" in shown
    assert f"Copy {copy} lacks {len(gone)} records.\n" in shown
    assert run("verify", "--format", "audit", whole).returncode == 0
