# SPDX-License-Identifier: MIT
"""A Debian guest that boots through GRUB and systemd, with no network."""

import dataclasses
import itertools
import json
import re
import secrets
import stat
import subprocess
import time
from pathlib import Path

from install.staging import stage, unpack_in
from qlguest import Auditor, Guest, Machine
from qlguest.image import RootImage
from qlguest.paths import REPOSITORY
from qlguest.stock import DRIVERS, signer_module, stock_drivers, stock_kernel

PATIENCE = 3600  # DKMS compiles under emulation
BANNER = "the agent is listening"
LINUX = "6.1"
# Stands in for DKMS, which takes minutes under emulation.
INIT = b"""#!/bin/busybox sh
busybox mkdir -p /dev /disk
busybox mount -t devtmpfs dev /dev
for module in /modules/*; do busybox insmod $module; done
until busybox mount -t ext4 -o ro /dev/vda1 /disk; do busybox sleep 0.1; done
exec busybox switch_root /disk /sbin/init
"""


def blocks(page, heading):
    """The lines of each block of commands under that heading."""
    section = (REPOSITORY / page).read_text().split(f"\n## {heading}\n")[1].split("\n## ")[0]
    return [block.splitlines() for block in re.findall(r"```sh\n(.*?)```", section, re.S)]


def quick_start():
    """The commands that the manual gives for enrolling a host by hand."""
    (commands,) = blocks("docs/by-hand.md", "Enrol the host")
    return commands


class DebianHost(Guest):
    def __init__(self, folder):
        script = Path(__file__).with_name("build-image")
        image = Path(subprocess.check_output(script, text=True).strip())
        folder.mkdir(parents=True, exist_ok=True)
        subprocess.run(["cp", "--sparse=always", *image.iterdir(), folder], check=True)
        with (folder / "swap.img").open("wb") as swap:
            swap.truncate(1 << 30)
        drive = f"file={folder}/swap.img,format=raw,if=none,id=swap,cache=unsafe"
        machine = Machine(
            kernel=folder / "grub.img",
            initrd=folder / "grub.img",  # GRUB ignores it, and loads the disk's
            cpu="qemu64,+aes,+ssse3,+sse4.1,+rdrand",  # far quicker to emulate than "max"
            memory_mib=768,
            qemu_arguments=("-drive", drive, "-device", "virtio-blk-pci,drive=swap"),
        )
        super().__init__(folder, machine)
        self.auditor = Auditor(self.folder)

    def use_built_signer(self, qemu_arguments=()):
        """From the next boot on, the kernel has the signer's module."""
        image = RootImage("x86_64", [])
        image.add_package("busybox-static")
        image.add("init", stat.S_IFREG | 0o755, INIT)
        drivers = stock_drivers(LINUX, (*DRIVERS, "virtio_net"))
        for number, module in enumerate((*drivers, signer_module(LINUX))):
            image.add_file(f"modules/{number:02}.ko", module)
        image.write(self.folder / "initrd")
        self.machine = dataclasses.replace(
            self.machine,
            kernel=stock_kernel(LINUX),
            initrd=self.folder / "initrd",
            qemu_arguments=qemu_arguments,
        )

    def install_build(self):
        """As `make install`, in an image that enrols at its next boot."""
        unpack_in(self, stage("install", self.folder / "staging"))
        self.shell("systemctl enable quicklog quicklog-enroll")
        self.write("/etc/quicklog/auditor.pub", self.auditor.public_key.read_bytes())

    def boot(self):
        super().boot(wait=False)
        self.shell("true")

    def shell(self, command):
        return self.run(f"cd /root; {command}", timeout=PATIENCE).stdout

    def put(self, files, folder="/root"):
        for file in files:
            self.write(f"{folder}/{file.name}", file.read_bytes())

    def restart(self, command="systemctl reboot"):
        """QEMU exits when the guest reboots or turns off."""
        self.spawn(f"sleep 1; {command}")
        self.wait_for_exit(PATIENCE)
        self.boot()

    def kexec(self):
        """QEMU keeps running, so only the console tells when the new kernel has started."""
        boots, deadline = self.console().count(BANNER), time.monotonic() + PATIENCE
        self.shell("kexec --load /vmlinuz --initrd /initrd.img --reuse-cmdline")
        self.spawn("sleep 1; systemctl kexec")
        while self.console().count(BANNER) == boots:
            assert time.monotonic() < deadline, self.console()[-3000:]
            time.sleep(1)
        self.shell("true")

    def follow(self, commands):
        for command in commands:
            if "reboot" in command:
                self.restart(command)
            else:
                self.shell(command)

    def status(self):
        return json.loads(self.run("quicklog status --json", check=False).stdout)

    def problems(self):
        return {problem["id"] for problem in self.status()["problems"]}

    def work(self, name):
        """Leaves audit records that hold the name."""
        self.shell("mkdir -p /srv/data; auditctl -D; auditctl -w /srv/data -p w -k work")
        self.shell(f"for i in $(seq 100); do echo >/srv/data/{name}-$i; done")

    def collect(self):
        """Returns a copy of the log, and the nonce that it must answer."""
        nonce = secrets.token_hex(16)
        self.shell(f"quicklog seal --nonce {nonce}")
        names = (self.folder / f"log-{number}" for number in itertools.count(1))
        return self.fetch("/var/log/audit", next(n for n in names if not n.exists())), nonce

    def verify(self):
        log, nonce = self.collect()
        return self.auditor.verify(log, "--nonce", nonce)
