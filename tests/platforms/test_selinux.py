# SPDX-License-Identifier: MIT
"""The RPMs, installed with rpm on a system that enforces SELinux."""

import re

from guest.support import assert_intact, authentic_lines
from platforms.system import UUID, System
from qlguest.packages import output_of
from qlguest.paths import BUILD

# rpm does not know what dpkg has installed.
RPM = "rpm --nodeps"
# Debian has no grubby, so this notes what it is asked.
GRUBBY = '#!/bin/sh\necho "$@" >>/root/grubby-was-asked\n'
PARAMETERS = (
    f"root=UUID={UUID}",
    "security=selinux",
    "enforcing=1",
    "mitigations=off",
    "cryptomgr.notests",
)


def rpms(*names):
    return [next((BUILD / "rpm").glob(f"{name}-[0-9]*.rpm")) for name in names]


def denials(*logs):
    """Those that concern us. Debian's policy denies its own services a few things."""
    lines = (
        line for log in logs for file in log.iterdir() for line in file.read_bytes().split(b"\n")
    )
    found = (line.decode() for line in lines if re.search(rb"avc: +denied|type=SELINUX_ERR", line))
    return sorted(
        {re.sub(r".*(denied)|(pid|ino)=\d+ ", r"\1", x) for x in found if "quicklog" in x}
    )


def domains(host):
    return set(re.findall(r"quicklog\w*_t", host.shell("cat /proc/[0-9]*/attr/current || true")))


def test_install_enrol_reboot_and_verify_with_no_denial(root, tmp_path):
    root.put(rpms("quicklog-selinux", "quicklog-dkms"))
    root.run(f"{RPM} -i *.rpm; rm *.rpm; update-initramfs -u")
    contexts = root.path / "etc/selinux/default/contexts/files/file_contexts"
    policy = next((root.path / "etc/selinux/default/policy").iterdir())
    output_of("setfiles", "-F", "-c", policy, "-r", root.path, contexts, root.path)
    with System(tmp_path / "host", root, parameters=PARAMETERS) as host:
        host.boot()
        assert host.shell("getenforce") == "Enforcing\n"
        host.put(rpms("quicklog", "quicklog-host", "quicklog-mount", "libquicklog"))
        host.write("/usr/sbin/grubby", GRUBBY, 0o755)
        host.shell(f"{RPM} -i *.rpm")
        asked = host.shell("cat grubby-was-asked")
        assert asked == "--update-kernel=ALL --args=audit=1 audit_backlog_limit=8192\n"
        # The first-boot unit enrols, since a shell's `quicklog enroll` is not confined.
        host.write("/etc/quicklog/auditor.pub", host.auditor.public_key.read_bytes())
        host.shell("sed -i 's/^active = no/active = yes/' /etc/audit/plugins.d/quicklog.conf")
        host.restart()
        host.auditor.trust(host.status()["enrolment"]["line"] + "\n")
        host.work("first")
        assert domains(host) == {"quicklog_t", "quicklog_export_t"}
        log, nonce = host.collect()
        host.wait_for(f"grep -q {nonce} /var/lib/quicklog/last-seal", 20)
        report = host.auditor.verify(log, "--nonce", nonce)
        assert_intact(report)
        assert any(b"first-100" in line for line in authentic_lines(host, report))

        # The packaged program verifies too.
        host.put([host.auditor.key, host.auditor.hosts])
        verify = "chmod 600 auditor.key; quicklog verify --key auditor.key --hosts hosts"
        assert "intact" in host.shell(f"{verify} --nonce {nonce} /var/log/audit")

        host.shell("systemctl stop quicklog; touch /etc/quicklog/record.conf")
        host.restart()
        host.work("second")
        assert domains(host) == {"quicklog_t", "quicklog_export_t", "quicklog_record_t"}
        assert host.status()["health"] != "error", host.status()["problems"]
        log, nonce = host.collect()
        recorded = host.fetch("/var/log/quicklog-record", host.folder / "recorded")
        assert host.auditor.verify(recorded, "--partial", "--nonce", nonce).verdict == "intact"
        host.wait_for(f"grep -q {nonce} /var/lib/quicklog/last-seal", 20)

        host.shell(f"{RPM} -e quicklog-host")
        assert "why=close" in host.shell("cat /var/lib/quicklog/last-seal")
        assert denials(host.fetch("/var/log/audit", host.folder / "at-the-end")) == []
