# SPDX-License-Identifier: MIT
"""The systemd units, in their sandbox and early in a Debian guest's boot, reach the TPM."""

from install.debian_host import DebianHost


def test_an_image_enrols_in_the_tpm_at_its_first_boot(tmp_path, tpm):
    with DebianHost(tmp_path / "host") as host:
        host.use_built_signer(tpm.qemu_arguments("tpm-crb"))
        tpm.restart()
        host.boot()
        host.install_build()
        host.write("/etc/quicklog/enroll.conf", "ENROLL_OPTIONS=--tpm\n")
        host.shell("sync")
        host.power_cut()

        tpm.restart()
        host.boot()
        status = host.status()
        journal = host.shell("journalctl -b -u quicklog -u quicklog-enroll")
        assert status["store"] and status["store"]["kind"] == "tpm", journal
        assert (status["signer"]["state"], status["signer"]["stream"]) == ("open", 0), journal
        when = "systemctl show --value -p ActiveEnterTimestampMonotonic"
        assert 0 < int(host.shell(f"{when} quicklog")) <= int(host.shell(f"{when} sysinit.target"))

        # By now udev has certainly taken the device from root.
        assert host.shell("stat -c %U:%G /dev/tpmrm0") == "tss:tss\n"
        host.shell("systemctl restart quicklog")
        assert host.status()["signer"]["stream"] == 1
        host.auditor.trust(status["enrolment"]["line"] + "\n")
        assert host.verify().verdict == "intact"
    host.disk.unlink()
