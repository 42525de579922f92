# SPDX-License-Identifier: MIT
"""The tools that people run on audit records work on signed ones."""

import json
import re

import pytest
from guest.support import TAGS_QUICK, assert_intact, authentic_lines, count_events, program, slow
from qlguest.audited_host import LOG_FOLDER, RECORDS_PER_EVENT, SYSLOG, WATCHED_FILE

EVENTS = 200
# Seals then fall inside events, at every position.
SHORT_SEGMENTS = ("quicklog.segment_size=37",)
# It sets ACLs, which the guest has in /run but not on its disk.
LAUREL_CONFIGURATION = """\
directory = "/run/laurel"
user = "user"
[auditlog]
file = "audit.log"
"""
LAUREL_PLUGIN = """\
active = yes
direction = out
type = always
format = string
path = /usr/sbin/laurel
args = --config /etc/laurel/config.toml
"""


@pytest.mark.parametrize("mode", TAGS_QUICK)
def test_ausearch_and_aureport(new_host, mode):
    host = new_host(mode=mode, parameters=SHORT_SEGMENTS)
    host.start()
    host.workload(EVENTS)
    host.run("auditctl -m 'a user message'; /bin/true first 'second argument'")
    report = host.verify()
    assert_intact(report)

    def tool(command):
        result = host.run(f"{command} --input-logs")
        assert result.stderr == ""
        return result.stdout

    found = tool(f"ausearch -k workload -f {WATCHED_FILE} -sc openat --raw")
    assert found.count("\n") == EVENTS * RECORDS_PER_EVENT
    interpreted = tool("ausearch -k workload -sc openat -i")
    assert len(re.findall(r"syscall=openat success=yes .* key=workload", interpreted)) == EVENTS
    assert interpreted.count(f"proctitle=workload {WATCHED_FILE} {EVENTS}") == EVENTS
    assert tool("ausearch -k workload -sc openat --format csv").count(WATCHED_FILE) == EVENTS
    assert "a user message" in tool("ausearch -m USER")
    seals = host.run(f"grep -c op=quicklog-seal {LOG_FOLDER}/audit.log").stdout
    assert tool("ausearch -m KERNEL_OTHER --raw").count("op=quicklog-seal") >= int(seals) - 1 > 10
    assert re.search(rf"(?m)^{EVENTS} +{WATCHED_FILE}$", tool("aureport --file --summary"))
    assert re.search(rf"(?m)^{EVENTS} +/usr/bin/workload$", tool("aureport -x --summary"))

    # What `quicklog cat` prints is input for the same tools.
    host.write("/tmp/authentic.log", b"\n".join(authentic_lines(host, report)) + b"\n")
    found = host.run("ausearch -k workload -sc openat --raw -if /tmp/authentic.log").output
    assert count_events(found.split(b"\n")) == EVENTS


@pytest.mark.parametrize("mode", TAGS_QUICK)
def test_laurel(new_host, mode):
    host = new_host(mode=mode, parameters=SHORT_SEGMENTS, packages=("laurel",))
    host.start()
    host.write("/etc/laurel/config.toml", LAUREL_CONFIGURATION)
    host.write("/etc/audit/plugins.d/laurel.conf", LAUREL_PLUGIN, 0o640)
    host.stop_auditd()
    host.start_auditd()
    host.wait_for("test -e /run/laurel/audit.log")
    host.workload(EVENTS)
    host.run("auditctl -a always,exit -F arch=b64 -S execve; /bin/true one 'and two'; auditctl -D")
    host.seal()
    # It decodes whatever looks like hex, so the nonce cannot be searched for.
    host.wait_for("""grep -q '"why":"ask"' /run/laurel/audit.log""", timeout=60)

    events = [json.loads(line) for line in host.read("/run/laurel/audit.log").splitlines()]
    opens = [event for event in events if event.get("SYSCALL", {}).get("key") == "workload"]
    assert [event["PATH"][0]["name"] for event in opens] == [WATCHED_FILE] * EVENTS
    assert all(event["PROCTITLE"]["ARGV"][0] == "workload" for event in opens)
    commands = [event["EXECVE"]["ARGV"] for event in events if "EXECVE" in event]
    assert ["/bin/true", "one", "and two"] in commands
    assert not re.search(r"laurel.*(?i:error|cannot)", host.read(SYSLOG).decode())
    assert_intact(host.verify())


@pytest.mark.parametrize(
    ("mode", "auditd"),
    [
        ("tags", "stopped"),
        slow("tags", "running"),
        slow("aggregate", "stopped"),
        slow("aggregate", "running"),
    ],
)
def test_a_multicast_listener_gets_a_stream_that_verifies(new_host, kernel, mode, auditd):
    host = new_host(kernel, mode, parameters=SHORT_SEGMENTS, programs=(program("audit-client"),))
    host.start(open_stream=False)
    host.run("mkdir /tmp/heard")
    host.spawn("exec audit-client listen", output="/tmp/heard/audit.log")
    host.wait_for("test -s /tmp/heard/audit.log")
    host.enroll()
    host.run("quicklog open")
    if auditd == "stopped":
        host.stop_auditd()
    host.workload(EVENTS)
    nonce = "5eed" * 4
    host.run(f"quicklog seal --nonce {nonce} --wait 0")
    host.wait_for(f"grep -q {nonce} /tmp/heard/audit.log", timeout=60)

    report = host.auditor.verify(host.fetch("/tmp/heard", host.folder / "heard"), "--nonce", nonce)
    assert_intact(report)
    assert report.verified >= EVENTS * RECORDS_PER_EVENT
