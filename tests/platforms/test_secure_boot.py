# SPDX-License-Identifier: MIT
"""Secure Boot as on a PC: Microsoft's keys in OVMF, Debian's shim, GRUB and kernel, and DKMS's key
enrolled by the steps that `quicklog status` gives."""

import re
import shutil
import time
from pathlib import Path

from guest.support import assert_intact, authentic_lines
from install.debs import built
from platforms.system import UUID, System
from qlguest import Guest

OVMF = Path("/usr/share/OVMF")
PASSWORD = "secret"
PARAMETERS = "console=ttyS0 panic=-1 no_timer_check loglevel=5 mitigations=off cryptomgr.notests"
BOOT_FILES = {
    "usr/lib/shim/shimx64.efi.signed": "BOOTX64.EFI",
    "usr/lib/shim/mmx64.efi.signed": "mmx64.efi",
    "usr/lib/grub/x86_64-efi-signed/grubx64.efi.signed": "grubx64.efi",
}


def firmware(root, folder):
    """Returns QEMU's arguments. The guest's update-grub replaces this first menu."""
    (folder / "esp/EFI/BOOT").mkdir(parents=True)
    for source, name in BOOT_FILES.items():
        shutil.copy(root.path / source, folder / "esp/EFI/BOOT" / name)
    (folder / "esp/EFI/debian").mkdir()
    (folder / "esp/EFI/debian/grub.cfg").write_text(
        f"search.fs_uuid {UUID} root\nset prefix=($root)/boot/grub\nconfigfile $prefix/grub.cfg\n"
    )
    (root.path / "boot/grub").mkdir(exist_ok=True)
    (root.path / "boot/grub/grub.cfg").write_text(
        f"linux /vmlinuz root=UUID={UUID} {PARAMETERS}\ninitrd /initrd.img\nboot\n"
    )
    (root.path / "etc/default/grub").write_text(
        f'GRUB_TIMEOUT=0\nGRUB_TERMINAL=console\nGRUB_CMDLINE_LINUX="{PARAMETERS}"\n'
    )
    shutil.copy(OVMF / "OVMF_VARS_4M.ms.fd", folder / "variables")
    return (
        *("-machine", "smm=on", "-global", "driver=cfi.pflash01,property=secure,value=on"),
        *("-drive", f"if=pflash,format=raw,readonly=on,file={OVMF}/OVMF_CODE_4M.ms.fd"),
        *("-drive", f"if=pflash,format=raw,file={folder}/variables"),
        *("-drive", f"if=none,id=esp,format=raw,readonly=on,file=fat:{folder}/esp"),
        *("-device", "virtio-blk-pci,drive=esp,bootindex=0"),
    )


def enrol_key_at_the_console(host):
    """Answers MokManager, which then resets the machine."""
    screens = [
        ("Press any key", ["ret"]),
        ("Enroll MOK", ["down", "ret"]),
        ("View key 0", ["down", "ret"]),
        ("Enroll the key", ["down", "ret"]),
        ("Password", [*PASSWORD, "ret"]),
        ("Reboot", ["ret"]),
    ]
    seen, deadline = len(host.console()), time.monotonic() + 300
    Guest.boot(host, wait=False)
    for words, keys in screens:
        while words not in host.console()[seen:]:
            assert time.monotonic() < deadline, f"MokManager did not say {words}"
            time.sleep(0.2)
        time.sleep(0.5)
        for key in keys:
            seen = len(host.console())
            host.qmp("send-key", keys=[{"type": "qcode", "data": key}])
            time.sleep(0.3)
    host.wait_for_exit()


def test_install_enrol_reboot_and_verify(root, tmp_path):
    root.put(built("quicklog-dkms"))
    root.run("dpkg -i *.deb; rm *.deb")
    options = {"boots_itself": True, "qemu_arguments": firmware(root, tmp_path)}
    with System(tmp_path / "host", root, **options) as host:
        host.boot()
        assert "SecureBoot enabled" in host.shell("mokutil --sb-state")
        host.put(built("quicklog", "quicklog-host"))
        host.shell("dpkg -i *.deb")
        host.enrol()
        fixes = {problem["id"]: problem["fix"] for problem in host.status()["problems"]}
        command = re.search(r"`(mokutil [^`]*)`", fixes["secure-boot"])[1]
        host.shell(f"printf '%s\\n' {PASSWORD} {PASSWORD} | {command}")
        host.spawn("sleep 1; systemctl reboot")
        host.wait_for_exit()
        enrol_key_at_the_console(host)

        host.boot()
        assert "[integrity]" in host.shell("cat /sys/kernel/security/lockdown")
        assert host.status()["health"] != "error", host.status()["problems"]
        host.work("secure")
        report = host.verify()
        assert_intact(report)
        lines = authentic_lines(host, report)
        assert any(b"secure-100" in line for line in lines)
        # The initramfs loaded the module, before systemd ran.
        messages = host.shell("dmesg")
        assert messages.index("quicklog: signing") < messages.index("systemd[1]")
