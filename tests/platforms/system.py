# SPDX-License-Identifier: MIT
"""A copy of the root from build-root. What takes minutes under emulation, such as DKMS and
compiling a policy, is done in it before it boots. There it has no network and no capability over
this machine's kernel."""

import shutil
import subprocess
from pathlib import Path

from install.debian_host import DebianHost
from qlguest import Auditor, Guest, Machine, compile_program
from qlguest.packages import output_of
from qlguest.paths import FILES, REPOSITORY

AGENT_UNIT = REPOSITORY / "tests/install/image/etc/systemd/system/agent.service"
UUID = "6f1c0a52-7d0e-4b0b-9a55-3a1f0c9e5d12"
# Of no use to the tests, and slow under emulation.
SLOW_UNITS = (
    "apt-daily.timer apt-daily-upgrade.timer dpkg-db-backup.timer e2scrub_all.timer getty.target"
    " e2scrub_reap.service fstrim.timer ldconfig.service systemd-journal-catalog-update.service"
    " apparmor.service"
)
FILE_RIGHTS = ("CHOWN", "DAC_OVERRIDE", "FOWNER", "FSETID", "SETUID", "SETGID", "SYS_CHROOT")


class Root:
    def __init__(self, folder):
        self.path = folder / "root"
        output_of("cp", "-a", output_of(Path(__file__).with_name("build-root")), self.path)
        self.put([AGENT_UNIT], "etc/systemd/system")
        self.put([compile_program(FILES / "agent.c")], "usr/local/sbin")
        self.run(
            f"systemctl -q mask {SLOW_UNITS}\n"
            "systemctl -q add-wants multi-user.target agent.service\n"
            f"echo web01 >/etc/hostname; echo {UUID.replace('-', '')} >/etc/machine-id\n"
            f"echo 'UUID={UUID} / ext4 defaults 0 0' >/etc/fstab"
        )
        (self.release,) = (path.name for path in (self.path / "lib/modules").iterdir())

    def put(self, files, folder="root"):
        (self.path / folder).mkdir(parents=True, exist_ok=True)
        for file in files:
            shutil.copy(file, self.path / folder)

    def run(self, script, check=True):
        command = ["bwrap", "--bind", self.path, "/", "--dev", "/dev", "--proc", "/proc"]
        command += ["--unshare-net", "--unshare-pid", "--unshare-uts", "--hostname", "web01"]
        command += [
            "--cap-drop",
            "ALL",
            *(w for c in FILE_RIGHTS for w in ("--cap-add", f"CAP_{c}")),
        ]
        settings = {
            "PATH": "/usr/local/sbin:/usr/sbin:/usr/bin",
            "LANG": "C.UTF-8",
            "HOME": "/root",
        }
        done = subprocess.run(
            [*command, "--die-with-parent", "--chdir", "/root", "sh", "-ec", script],
            env=settings,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
        )
        assert not (check and done.returncode), done.stdout[-3000:] + done.stderr[-3000:]
        return done


class System(DebianHost):
    """Boots that root, with its own kernel and initramfs."""

    def __init__(self, folder, root, **options):
        folder.mkdir()
        for name in ("vmlinuz", "initrd.img"):
            shutil.copy(root.path / f"boot/{name}-{root.release}", folder / name)
        output_of(
            "mke2fs", "-q", "-t", "ext4", "-U", UUID, "-d", root.path, folder / "disk.img", "2G"
        )
        shutil.rmtree(root.path)
        options = {
            "cpu": "qemu64,+aes,+ssse3,+sse4.1,+pclmulqdq,+rdrand",
            "memory_mib": 768,
            **options,
        }
        machine = Machine(folder / "vmlinuz", initrd=folder / "initrd.img", **options)
        Guest.__init__(self, folder, machine)
        self.auditor = Auditor(self.folder)

    def shell(self, command):
        return self.run(f"cd /root; {command}").stdout

    def enrol(self):
        self.put([self.auditor.public_key])
        self.auditor.trust(self.shell("quicklog enroll auditor.pub"))
