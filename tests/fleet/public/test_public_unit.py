# SPDX-License-Identifier: MIT
"""quicklog-public.service, in its sandbox and beside Debian's auditd, across a reboot."""

import json
import secrets
import subprocess

from install.debian_host import DebianHost
from qlguest.paths import BUILD

SIGNER = "/var/lib/quicklog/audit.signer"
LOG = "/var/log/audit/audit.log"


def public(*words):
    return subprocess.run([BUILD / "quicklog", "public", *words], capture_output=True, check=False)


def seal(host, stream):
    nonce = secrets.token_hex(16)
    host.wait_for(f"grep -q 'stream={stream} seg=0 ' {LOG}.sig*")
    host.shell(f"quicklog public seal --wait 120 --nonce {nonce} --signer {SIGNER} {LOG}")
    return nonce


def test_the_log_verifies_with_both_keys_after_a_reboot(tmp_path):
    assert public("keygen", tmp_path / "audit").returncode == 0
    with DebianHost(tmp_path / "host") as host:
        host.use_built_signer()
        host.boot()
        host.install_build()
        host.shell("mkdir -p /var/lib/quicklog")
        host.write(SIGNER, (tmp_path / "audit.signer").read_bytes(), 0o600)
        host.shell("systemctl enable --now quicklog-public")
        seal(host, 0)
        host.work("before")
        host.shell("systemctl kill --kill-whom=main -s USR1 auditd")
        host.wait_for("test -e /var/log/audit/audit.log.sig.00000000")
        host.restart()

        host.wait_for("systemctl is-active auditd")
        host.work("after")
        nonce = seal(host, 1)
        assert host.shell("systemctl show --value -p NRestarts quicklog-public") == "0\n"
        # The signer outlived auditd, and so signed its last line before the close.
        closed = host.shell("grep -h why=close /var/log/audit/audit.log.sig")
        host.auditor.trust(host.status()["enrolment"]["line"] + "\n")
        # Else the copy of the signatures could be newer than that of the log.
        host.shell("systemctl kill -s STOP quicklog-public")
        log, kernel_nonce = host.collect()
        assert host.auditor.verify(log, "--nonce", kernel_nonce).verdict == "intact"
    host.disk.unlink()

    done = public("verify", "--pub", tmp_path / "audit.pub", "--json", "--nonce", nonce, log)
    report = json.loads(done.stdout)
    assert (report["verdict"], report["findings"]) == ("intact", [])
    assert report["verified"] > 800
    fields = dict(field.split("=") for field in closed.split()[1:])
    signed = (log / "audit.log").read_bytes()[: int(fields["at"]) + int(fields["bytes"])]
    assert signed.splitlines()[-1].startswith(b"type=DAEMON_END ")
