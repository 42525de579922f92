# SPDX-License-Identifier: MIT
"""A machine that boots, runs shell commands, and keeps its disk in a folder."""

import io
import shlex
import signal
import struct
import subprocess
import tarfile
import time
import warnings
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any, Self

from .image import create_disk, extract_from_disk, write_root_image
from .qemu import TIMEOUT, GuestError, Machine, Qemu

# See files/agent.c.
REQUEST = struct.Struct("<II")
REPLY = struct.Struct("<III")


@dataclass(frozen=True)
class Result:
    status: int
    output: bytes
    stderr: str

    @property
    def stdout(self) -> str:
        return self.output.decode(errors="replace")


class Guest:
    def __init__(self, folder: Path, machine: Machine) -> None:
        self.folder = folder.resolve()
        self.machine = machine
        self.disk = self.folder / "disk.img"
        self._qemu: Qemu | None = None
        self._image_inputs: object = None
        self.folder.mkdir(parents=True, exist_ok=True)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.power_cut()
        (self.folder / "root.cpio").unlink(missing_ok=True)
        self._image_inputs = None

    @property
    def running(self) -> bool:
        return self._qemu is not None

    @property
    def _live(self) -> Qemu:
        if self._qemu is None:
            raise GuestError("the guest is not running")
        return self._qemu

    def boot(self, wait: bool = True) -> None:
        """Powers on, and waits until the guest, booted or resumed, takes commands."""
        if self.running:
            raise GuestError("the guest is running already")
        machine = self.machine
        inputs = (
            machine.arch,
            machine.packages,
            machine.programs,
            machine.modules,
            machine.product,
            machine.suite,
        )
        if not machine.initrd and inputs != self._image_inputs:
            write_root_image(self.folder / "root.cpio", *inputs)
            self._image_inputs = inputs
        if not self.disk.exists():
            create_disk(self.disk, machine.disk_mib)
        self._qemu = first = Qemu(machine, self.folder)
        if not wait:
            return
        try:
            self.run("true")
        except GuestError:
            # QEMU 7.2 itself crashes in a rare boot. A guest that panics or hangs still fails.
            if first.process.returncode != -signal.SIGSEGV:
                raise
            warnings.warn("QEMU crashed while the guest booted; booting once more", stacklevel=2)
            self._qemu = Qemu(machine, self.folder)
            self.run("true")

    def power_off(self) -> None:
        """Ends every process, and unmounts the disk first."""
        self.run("kill -9 -1; until umount /var; do sleep 0.1; done")
        self.power_cut()

    def power_cut(self) -> None:
        """Loses whatever the guest has not written to its disk."""
        if self._qemu is not None:
            self._qemu.kill()
            self._qemu = None

    def wait_for_exit(self, timeout: float = TIMEOUT) -> None:
        """Waits for a guest that turns itself off, as after `spawn` of a hibernation."""
        try:
            self._live.process.wait(timeout)
        except subprocess.TimeoutExpired:
            raise self._error("the guest did not turn off") from None
        self.power_cut()

    def run(
        self, script: str, stdin: bytes = b"", check: bool = True, timeout: float = TIMEOUT
    ) -> Result:
        """Runs `sh -ec SCRIPT` as root. A guest that does not answer in time is turned off."""
        process, channel, encoded = self._live.process, self._live.agent, script.encode()
        channel.settimeout(timeout)
        try:
            channel.sendall(REQUEST.pack(len(encoded), len(stdin)) + encoded + stdin)
            status, output_size, error_size = REPLY.unpack(self._receive(REPLY.size))
            output, errors = self._receive(output_size), self._receive(error_size)
        except OSError as error:
            self.power_cut()
            ending = f"QEMU's status is {process.returncode}"
            raise self._error(f"no answer to `{script}`: {error}; {ending}") from None
        result = Result(status, output, errors.decode(errors="replace"))
        if check and status != 0:
            said = result.stdout[-2000:] + result.stderr[-2000:]
            raise self._error(f"`{script}` exited with {status}:\n{said}")
        return result

    def _receive(self, size: int) -> bytes:
        data = bytearray()
        while len(data) < size:
            piece = self._live.agent.recv(min(size - len(data), 1 << 20))
            if not piece:
                raise ConnectionError("QEMU exited")
            data += piece
        return bytes(data)

    def spawn(self, script: str, output: str = "/dev/console") -> int:
        """Starts a script in the background, and returns its process ID."""
        return int(self.run(f"sh -ec {shlex.quote(script)} >{output} 2>&1 & echo $!").stdout)

    def wait_for(self, condition: str, timeout: float = TIMEOUT) -> None:
        """Repeats a shell command until it succeeds."""
        deadline = time.monotonic() + timeout
        while self.run(condition, check=False).status != 0:
            if time.monotonic() > deadline:
                raise self._error(f"`{condition}` was still false after {timeout:.0f} s")
            time.sleep(0.1)

    def write(self, path: str, content: bytes | str, mode: int = 0o644) -> None:
        data = content.encode() if isinstance(content, str) else content
        file, parent = shlex.quote(path), shlex.quote(str(PurePosixPath(path).parent))
        self.run(f"mkdir -p {parent}; cat >{file}; chmod {mode:o} {file}", stdin=data)

    def read(self, path: str) -> bytes:
        return self.run(f"cat {shlex.quote(path)}").output

    def fetch(self, folder: str, destination: Path) -> Path:
        """Copies a folder's files to a new one. With the guest off, it must be under /var."""
        if not self.running:
            extract_from_disk(self.disk, PurePosixPath(folder).relative_to("/var"), destination)
            return destination
        destination.mkdir(parents=True)
        packed = self.run(f"tar -c -C {shlex.quote(folder)} .").output
        with tarfile.open(fileobj=io.BytesIO(packed)) as archive:
            for member in archive:
                if member.isfile() and (content := archive.extractfile(member)):
                    (destination / PurePosixPath(member.name).name).write_bytes(content.read())
        return destination

    def qmp(self, command: str, **arguments: Any) -> Any:
        return self._live.qmp(command, arguments)

    def dump_memory(self, path: Path) -> Path:
        """Writes all physical memory, and the CPUs' general registers, as an ELF core."""
        self.qmp("dump-guest-memory", paging=False, protocol=f"file:{path.resolve()}")
        return path

    def console(self) -> str:
        """Returns the kernel's warnings and errors, from every boot."""
        return (self.folder / "console.log").read_text(errors="replace")

    def _error(self, message: str) -> GuestError:
        tail = "\n".join(self.console().splitlines()[-30:])
        return GuestError(f"{message}\nThe end of {self.folder / 'console.log'}:\n{tail}")
