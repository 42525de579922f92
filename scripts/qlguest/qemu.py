# SPDX-License-Identifier: MIT
"""One run of QEMU, with its monitor and the channel to the guest's agent."""

import json
import os
import re
import socket
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .paths import GNU_ARCH, SCRIPTS, is_native

# Emulation on a busy machine is slow, and only a failure waits this long.
TIMEOUT = 300.0


class GuestError(Exception):
    """A guest died, hung, or failed a command."""


@dataclass(frozen=True)
class Machine:
    """What to boot. Assign `dataclasses.replace(guest.machine, ...)` to change the next boot."""

    kernel: Path
    arch: str = "x86_64"
    parameters: tuple[str, ...] = ()  # more kernel parameters
    audit_parameters: tuple[str, ...] = ("audit=1", "audit_backlog_limit=8192")
    cpus: int = 2
    parallel: bool = False  # whether emulated CPUs really run at once, as a race needs
    cpu: str | None = None  # QEMU's model, such as "max,-aes"
    memory_mib: int = 384
    disk_mib: int = 512
    icount: bool = False  # one CPU, whose clock counts instructions as nanoseconds
    qemu_arguments: tuple[str, ...] = ()
    packages: tuple[str, ...] = ()  # Debian packages to unpack into the root
    programs: tuple[Path, ...] = ()  # files for /usr/bin, with the libraries that they need
    modules: tuple[Path, ...] = ()  # loaded at boot, in this order
    suite: str = ""  # "trixie" takes auditd 4 and the libraries from Debian 13
    new_qemu: bool = False  # Debian 13's, for x86-64
    product: bool = True  # whether the root has quicklog and its plugin
    boots_itself: bool = False  # firmware finds the kernel, so `kernel` and `initrd` go unused
    initrd: Path | None = None  # in place of the root image; it must lead to files/agent.c


def _kvm_works(arch: str) -> bool:
    """/dev/kvm can exist, and hang the guest, where the CPU offers no virtualisation."""
    offered = re.search(r"\b(vmx|svm)\b", Path("/proc/cpuinfo").read_text())
    return is_native(arch) and bool(offered) and os.access("/dev/kvm", os.R_OK | os.W_OK)


def _processor_options(machine: Machine) -> list[str]:
    x86 = machine.arch == "x86_64"
    options = ["-machine", "q35,sata=off,smbus=off" if x86 else "virt"]
    options += ["-cpu", machine.cpu or ("max" if x86 else "neoverse-n1")]
    if machine.icount:
        return [*options, "-accel", "tcg", "-icount", "shift=0,sleep=off", "-smp", "1"]
    # With a thread for each CPU, QEMU 7.2 now and then runs a stale translation of code that the
    # kernel has just patched, and the guest panics on an int3 that is no longer there.
    emulator = "tcg,thread=multi" if machine.parallel else "tcg,thread=single"
    accelerator = "kvm" if _kvm_works(machine.arch) else emulator
    return [*options, "-accel", accelerator, "-smp", str(machine.cpus)]


def _command(machine: Machine, folder: Path, agent: int, monitor: int) -> list[str]:
    console = "ttyS0" if machine.arch == "x86_64" else "ttyAMA0"
    # A loaded build machine can make the timer check fail, and the kernel panic.
    parameters = [f"console={console}", "panic=-1", "no_timer_check", "loglevel=5"]
    parameters += [*machine.audit_parameters, *machine.parameters]
    kernel = (
        "-kernel",
        str(machine.kernel),
        "-initrd",
        str(machine.initrd or folder / "root.cpio"),
    )
    place = str(folder).replace(",", ",,")
    return [
        *([str(SCRIPTS / "trixie")] if machine.new_qemu else ["setpriv", "--pdeathsig", "KILL"]),
        f"qemu-system-{GNU_ARCH[machine.arch]}",
        *("-nodefaults", "-display", "none", "-nic", "none", "-no-reboot"),
        *_processor_options(machine),
        *("-m", str(machine.memory_mib)),
        *(() if machine.boots_itself else (*kernel, "-append", " ".join(parameters))),
        *("-chardev", f"file,id=console,path={place}/console.log,append=on"),
        *("-serial", "chardev:console"),
        *("-drive", f"file={place}/disk.img,format=raw,if=none,id=disk,cache=unsafe"),
        # Firmware shows a boot loader only the disks that it may boot from.
        *("-device", "virtio-blk-pci,drive=disk" + ",bootindex=9" * machine.boots_itself),
        *("-chardev", f"socket,id=agent,fd={agent}"),
        *("-device", "virtio-serial-pci,max_ports=2", "-device", "virtserialport,chardev=agent"),
        *("-chardev", f"socket,id=monitor,fd={monitor}", "-mon", "monitor,mode=control"),
        *machine.qemu_arguments,
    ]


class Qemu:
    def __init__(self, machine: Machine, folder: Path) -> None:
        self.agent, agent_end = socket.socketpair()
        self._monitor, monitor_end = socket.socketpair()
        self._monitor.settimeout(TIMEOUT)
        self._replies = self._monitor.makefile("rb")
        self._greeted = False
        with agent_end, monitor_end, (folder / "console.log").open("ab") as console:
            ends = (agent_end.fileno(), monitor_end.fileno())
            self.process = subprocess.Popen(
                _command(machine, folder, *ends),
                stdin=subprocess.DEVNULL,
                stdout=console,
                stderr=console,
                pass_fds=ends,
            )

    def qmp(self, command: str, arguments: dict[str, Any]) -> Any:
        if not self._greeted:
            self._greeted = True
            self.qmp("qmp_capabilities", {})
        self._monitor.sendall(json.dumps({"execute": command, "arguments": arguments}).encode())
        for line in self._replies:
            reply = json.loads(line)
            if "error" in reply:
                raise GuestError(f"QEMU refused {command}: {reply['error']['desc']}")
            if "return" in reply:
                return reply["return"]
        raise GuestError(f"QEMU exited during {command}")

    def kill(self) -> None:
        self.process.kill()
        self.process.wait()
        self._replies.close()
        self._monitor.close()
        self.agent.close()
