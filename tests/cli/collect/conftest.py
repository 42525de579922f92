# SPDX-License-Identifier: MIT
"""A collector and a host that signs, with the test between them in the place of ssh."""

import contextlib
import json
import os
import random
import re
import socket
import subprocess

import pytest
from mock_host import CASES
from reference.keys import Enrolment
from reference.machine import Machine, joined

# bash, because dash takes no descriptor above 9.
SSH = """#!/bin/bash
printf '%s\\n' "$@" >"$0.arguments"
cat >&"$WIRE"
eval "$BEFORE_REPLY"
exec cat <&"$WIRE"
"""


class Call:
    """A running `quicklog collect`, whose request has arrived unless it failed before that."""

    def __init__(self, command, environment):
        self.wire, theirs = socket.socketpair()
        self.wire.settimeout(60)
        with theirs:
            self.process = subprocess.Popen(
                command,
                env=environment | {"WIRE": str(theirs.fileno())},
                pass_fds=[theirs.fileno()],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                text=True,
            )
        self.request = self.wire.recv(4096)

    def send(self, reply):
        with contextlib.suppress(ConnectionError):
            self.wire.sendall(reply)

    def wait(self):
        with self.wire:
            self.stdout, self.stderr = self.process.communicate(timeout=60)
        self.status = self.process.returncode
        return self

    def finish(self, reply):
        self.send(reply)
        self.wire.shutdown(socket.SHUT_WR)
        return self.wait()


class Site:
    def __init__(self, folder, host, quicklog, auditor):
        self.host, self.quicklog = host, quicklog
        self.archive = folder / "archive"
        self.folder = self.archive / "web01"
        self.rng = random.Random(0)
        self.machine = Machine(Enrolment.generate(auditor, "web01", self.rng), self.rng)
        self.hosts = host.write(folder / "hosts", self.machine.host.line)
        self.key = host.write(folder / "auditor.key", (CASES / "auditor.key").read_bytes())
        self.key.chmod(0o600)
        self.ssh = host.write(folder / "bin/ssh", SSH)
        self.ssh.chmod(0o755)
        self.environment = os.environ | {"PATH": f"{self.ssh.parent}:{os.environ['PATH']}"}
        self.signs = True
        self.written = 0
        host.log.write_bytes(b"")
        self.machine.boot()
        self.work()

    def write(self):
        """Does auditd's part."""
        with self.host.log.open("ab") as log:
            log.write(joined(self.machine.lines[self.written :]))
        self.written = len(self.machine.lines)

    def work(self, segments=2, size=4):
        self.machine.segments(segments, size)
        self.write()

    def rotate(self, keep=99):
        log = self.host.log
        for number in reversed(range(len(list(log.parent.iterdir())) + 1)):
            with contextlib.suppress(FileNotFoundError):
                os.rename(f"{log}.{number}" if number else log, f"{log}.{number + 1}")
        log.with_name(f"{log.name}.{keep + 1}").unlink(missing_ok=True)
        log.touch()

    def seal(self, request):
        """Does the kernel's part, and then goes on logging."""
        self.host.signer(state="open" if self.signs else "unopened")
        if self.signs:
            nonce = re.search(rb"nonce=(\w+)", request)[1].decode()
            seal = self.machine.seal("ask", nonce).partition(b"msg=")[2]
            self.host.answer("seal", nonce, seal.decode())
            self.sealed = joined(self.machine.lines)
            self.work(1)

    def serve(self, request, *options):
        self.seal(request)
        return self.host.run("serve", *options, input=request, text=False).stdout

    def call(self, *options, wrapper=(), before_reply=""):
        command = [*wrapper, self.quicklog.path, "collect", "--archive", self.archive]
        environment = self.environment | {"BEFORE_REPLY": before_reply}
        return Call([*command, *(options or ["root@web01"])], environment)

    def collect(self, *options, status=0, **more):
        call = self.call(*options, **more)
        assert call.finish(self.serve(call.request)).status == status, call.stderr
        return call

    def pieces(self):
        return {path.name: path.read_bytes() for path in sorted(self.folder.glob("audit*"))}

    def archived(self):
        return b"".join(self.pieces().values())

    def verify(self, folder=None):
        """The verdict and the kinds of the findings."""
        folder = folder or self.folder
        nonce = (folder / "collected").read_text().split()[1]
        keys = ["--key", self.key, "--hosts", self.hosts]
        report = json.loads(
            self.quicklog("verify", "--json", *keys, "--nonce", nonce, folder).stdout
        )
        return " ".join([report["verdict"], *sorted({f["kind"] for f in report["findings"]})])

    def assert_complete(self):
        assert self.archived() == self.sealed
        assert self.verify() == "intact"


@pytest.fixture
def site(tmp_path, host, quicklog, auditor):
    return Site(tmp_path, host, quicklog, auditor)
