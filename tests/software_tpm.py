# SPDX-License-Identifier: MIT
"""A swtpm of the test's own, and a bus in front of it that records commands and can fail them."""

import contextlib
import os
import socket
import socketserver
import struct
import subprocess
import threading
import time
import tty

from reference.primitives import cursor, leaf

HEADER = struct.Struct(">HII")
NV_UNDEFINE, NV_DEFINE, NV_WRITE, NV_READ = 0x122, 0x12A, 0x137, 0x14E
# CreatePrimary, NV_Read, FlushContext, NV_ReadPublic, StartAuthSession and GetCapability.
NO_NV_CHANGE = {0x131, NV_READ, 0x165, 0x169, 0x176, 0x17A}


def refusal(code):
    return HEADER.pack(0x8001, HEADER.size, code)


def tree_secrets(enrolment, streams):
    """The leaves of those streams, and the states of their cursors."""
    leaves = {leaf(enrolment.root, stream) for stream in streams}
    return leaves.union(*(cursor(enrolment.root, stream) for stream in streams))


class SoftwareTpm:
    """For QEMU, which starts a TPM itself and needs only the control socket, pass for_qemu."""

    def __init__(self, folder, for_qemu=False):
        folder.mkdir()
        self.socket = folder / "s"
        self.control = folder / "s.ctrl"
        self.storage = folder / "tpm2-00.permall"
        self._command = ["setpriv", "--pdeathsig", "KILL", "swtpm", "socket", "--tpm2"]
        self._command += ["--tpmstate", f"dir={folder}", "--log", f"file={folder}/log"]
        self._command += ["--ctrl", f"type=unixio,path={self.control}"]
        if not for_qemu:
            self._command += ["--server", f"type=unixio,path={self.socket}"]
            self._command += ["--flags", "not-need-init,startup-clear"]
        self._sockets = [self.control] if for_qemu else [self.control, self.socket]
        self._process = None

    def power_on(self):
        self._process = subprocess.Popen(self._command)
        deadline = time.monotonic() + 60
        while not self._is_listening():
            assert self._process.poll() is None and time.monotonic() < deadline
            time.sleep(0.005)

    def _is_listening(self):
        """Connecting would make swtpm take the test for its QEMU."""
        with open("/proc/net/unix", "rb") as table:  # others' names may hold any bytes
            listening = {line.split()[-1] for line in table if b" 00010000 " in line}
        return listening >= set(map(bytes, self._sockets))

    def power_cut(self):
        if self._process:
            self._process.kill()
            self._process.wait()
        for path in self._sockets:
            path.unlink(missing_ok=True)

    def restart(self):
        self.power_cut()
        self.power_on()

    def qemu_arguments(self, model):
        return (
            *("-chardev", f"socket,id=swtpm,path={self.control}"),
            *("-tpmdev", "emulator,id=tpm,chardev=swtpm", "-device", f"{model},tpmdev=tpm"),
        )

    def tool(self, name, *arguments, check=True, **options):
        """One of tpm2-tools, on this TPM and no other."""
        command = [f"tpm2_{name}", f"--tcti=swtpm:path={self.socket}", *map(str, arguments)]
        done = subprocess.run(command, capture_output=True, check=False, timeout=60, **options)
        assert not (check and done.returncode), done.stderr
        return done

    def indices(self):
        return self.tool("getcap", "handles-nv-index").stdout.decode().lower().split()[1::2]


def _receive(connection):
    header = connection.recv(HEADER.size, socket.MSG_WAITALL)
    if len(header) < HEADER.size:
        return b""
    rest = HEADER.unpack(header)[1] - HEADER.size
    return header + (connection.recv(rest, socket.MSG_WAITALL) if rest else b"")


class Bus(socketserver.UnixStreamServer):
    """Stands at `path` for the TPM.

    `faults[code]` lists what happens to the next commands of that code: each is a function of
    `send`, which runs the command, and returns the response to give.
    """

    def __init__(self, path, tpm):
        path.parent.mkdir(parents=True, exist_ok=True)
        super().__init__(str(path), None)
        path.with_name(path.name + ".ctrl").symlink_to(tpm.control)
        self.path, self.tpm = path, tpm
        self.traffic, self.commands, self.faults = b"", [], {}
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def finish_request(self, request, client_address):
        def send():
            with socket.socket(socket.AF_UNIX) as chip:
                chip.connect(str(self.tpm.socket))
                chip.sendall(command)
                self.commands.append(code)
                return _receive(chip)

        if command := _receive(request):
            code = HEADER.unpack_from(command)[2]
            response = self.faults[code].pop(0)(send) if self.faults.get(code) else send()
            self.traffic += command + response
            with contextlib.suppress(BrokenPipeError):
                request.sendall(response)

    def changes(self):
        """The commands since the last call that could have written to NV storage."""
        commands, self.commands = self.commands, []
        return [code for code in commands if code not in NO_NV_CHANGE]


@contextlib.contextmanager
def sleepy_device(path, tpm, missed):
    """A character device at `path` for the TPM, which leaves the first commands unanswered."""
    ours, theirs = os.openpty()
    tty.setraw(theirs)
    path.unlink(missing_ok=True)
    path.symlink_to(os.ttyname(theirs))
    commands = []

    def serve():
        with contextlib.suppress(OSError), open(ours, "rb") as device:
            while header := device.read(HEADER.size):
                commands.append(header + device.read(HEADER.unpack(header)[1] - HEADER.size))
                if len(commands) > missed:
                    with socket.socket(socket.AF_UNIX) as chip:
                        chip.connect(str(tpm.socket))
                        chip.sendall(commands[-1])
                        os.write(ours, _receive(chip))

    threading.Thread(target=serve, daemon=True).start()
    try:
        yield commands
    finally:
        os.close(theirs)
