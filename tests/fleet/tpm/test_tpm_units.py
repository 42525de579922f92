# SPDX-License-Identifier: MIT
"""The systemd units, in their sandbox and early in a Debian guest's boot, reach the TPM."""

import dataclasses
import os
import stat
import subprocess

from install.debian_host import DebianHost
from qlguest import signing_modules, stock_kernel
from qlguest.image import RootImage
from qlguest.paths import BUILD, REPOSITORY

LINUX = "6.1"
# Stands in for DKMS, which takes minutes under emulation.
INIT = b"""#!/bin/busybox sh
busybox mkdir -p /dev /disk
busybox mount -t devtmpfs dev /dev
for module in /modules/*; do busybox insmod $module; done
until busybox mount -t ext4 -o ro /dev/vda1 /disk; do busybox sleep 0.1; done
exec busybox switch_root /disk /sbin/init
"""


def with_signer_and_tpm(host, tpm):
    image = RootImage("x86_64", [])
    image.add_package("busybox-static")
    image.add("init", stat.S_IFREG | 0o755, INIT)
    for number, module in enumerate(signing_modules(LINUX)):
        image.add_file(f"modules/{number:02}.ko", module)
    image.write(host.folder / "initrd")
    return dataclasses.replace(
        host.machine,
        kernel=stock_kernel(LINUX),
        initrd=host.folder / "initrd",
        qemu_arguments=tpm.qemu_arguments("tpm-crb"),
    )


def install(host, staging):
    make = ["make", "-s", "-C", REPOSITORY, f"BUILD={BUILD}", "install", f"DESTDIR={staging}"]
    subprocess.run(make, check=True, env=os.environ | {"MAKEFLAGS": ""}, capture_output=True)
    files = subprocess.check_output(["tar", "-c", "--owner=0", "--group=0", "-C", staging, "."])
    host.run("tar -x --no-overwrite-dir -C /", stdin=files)
    host.shell("systemctl enable quicklog quicklog-enroll")


def test_an_image_enrols_in_the_tpm_at_its_first_boot(tmp_path, tpm):
    with DebianHost(tmp_path / "host") as host:
        host.machine = with_signer_and_tpm(host, tpm)
        tpm.restart()
        host.boot()
        install(host, tmp_path / "staging")
        host.write("/etc/quicklog/auditor.pub", host.auditor.public_key.read_bytes())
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
