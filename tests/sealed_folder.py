# SPDX-License-Identifier: MIT
"""A host with a sealed folder, and its auditor. Everything lies in a folder that the test made."""

import contextlib
import json
import os
import random
import shutil
import signal
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path

import pytest
from qlguest.paths import BUILD

SEED = int(os.environ.get("QUICKLOG_TEST_SEED", "0"))
SOURCES = ["enrolment", "keystream"]
VERDICTS = ["intact", "tampered", "unverifiable", "incomplete"]
PATIENCE = 120

needs_fuse = pytest.mark.skipif(
    not (os.access("/dev/fuse", os.R_OK | os.W_OK) and shutil.which("fusermount3")),
    reason="this user cannot use FUSE on this machine",
)
needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="needs root")


def run(*words, **options):
    command = [str(word) for word in words]
    options = {"capture_output": True, "timeout": PATIENCE, "check": True} | options
    return subprocess.run(command, **options)


def wait_for(condition):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def append(path, data):
    fd = os.open(path, os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o644)
    try:
        return os.write(fd, data)
    finally:
        os.close(fd)


def contents(folder):
    files = {str(path.relative_to(folder)): path for path in folder.rglob("*") if path.is_file()}
    return {name: path.read_bytes() for name, path in files.items() if name[:9] != ".quicklog"}


@contextlib.contextmanager
def file_system(mountpoint, *arguments):
    """Mounts a disk of the test's own."""
    mountpoint.mkdir(exist_ok=True)
    done = run("mount", *arguments, mountpoint, check=False, text=True)
    if done.returncode:
        pytest.skip(f"cannot mount a scratch file system here: {done.stderr.strip()}")
    try:
        yield mountpoint
    finally:
        run("umount", "--lazy", mountpoint)


@dataclass
class Report:
    json: dict

    @property
    def verdict(self):
        return self.json["verdict"]

    @property
    def outcome(self):
        """The verdict, then the causes of the findings that count, then the problems."""
        causes = {f["cause"] for f in self.json["findings"] if "accepted_by" not in f}
        problems = {p["kind"] for p in self.json["problems"]}
        return " ".join([self.verdict, *sorted(causes), *sorted(problems)])

    def ranges(self, cause=None):
        """(name, first byte, end) of that cause's findings; without one, of what is uncovered."""
        found = [f for f in self.json["findings"] if f["cause"] == cause]
        places = found if cause else self.json["uncovered_ranges"]
        return [
            (Path(p["file"]).name, p.get("first_byte", 0), p.get("end_byte", 0)) for p in places
        ]


def report_of(done):
    report = Report(json.loads(done.stdout))
    assert VERDICTS[done.returncode] == report.verdict, done.stderr
    return report


class Site:
    """`disk` holds what the host stores. The auditor's files and the mount point lie in `root`."""

    program = BUILD / "quicklog"

    def __init__(self, root, source="enrolment", disk=None, size="256K", ratchet=3):
        self.root, self.source, self.ratchet = root, source, ratchet
        self.mountpoint = root / "mnt"
        self.process = None
        self.move_to(disk or root)
        self.mountpoint.mkdir(parents=True)
        self.folder.mkdir()
        if source == "keystream":
            self.quicklog("keystream", "--name", "rover", "--size", size, self.keys, "auditor.keys")
        else:
            self.quicklog("keygen", "auditor")
            line = self.quicklog("enroll", "--state", self.keys, "--name", "web01", "auditor.pub")
            (root / "hosts").write_bytes(line.stdout)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        if self.process:
            self.kill()

    def move_to(self, disk):
        self.folder, self.keys = disk / "logs", disk / "keys"
        self.seals = self.folder / ".quicklog/journal.seals"

    def quicklog(self, *arguments, **options):
        return run(self.program, *arguments, cwd=self.root, **options)

    @property
    def signer_options(self):
        if self.source == "keystream":
            return ["--keystream", self.keys, "--ratchet", self.ratchet]
        return ["--state", self.keys]

    def try_start(self, *options, under=()):
        words = [*under, self.program, "mount", *self.signer_options, *options]
        with (self.root / "messages").open("ab") as messages:
            self.process = subprocess.Popen(
                [str(word) for word in (*words, self.folder, self.mountpoint)],
                stdout=subprocess.PIPE,
                stderr=messages,
            )
        line = self.process.stdout.readline()
        self.pid = int(line.split()[-1]) if line else None
        return bool(line)

    def start(self, *options):
        assert self.try_start(*options), self.messages
        return self.mountpoint

    @property
    def messages(self):
        return (self.root / "messages").read_text()

    def _end(self, number):
        if self.pid and self.process.poll() is None:
            with contextlib.suppress(ProcessLookupError):
                os.kill(self.pid, number)
        status = self.process.wait(PATIENCE)
        self.process.stdout.close()
        self.process = None
        if status:
            run("fusermount3", "-uz", self.mountpoint, check=False)
        return status

    def try_stop(self):
        return self._end(signal.SIGTERM) == 0

    def stop(self):
        assert self.try_stop(), self.messages

    def kill(self):
        self._end(signal.SIGKILL)

    @contextlib.contextmanager
    def mounted(self, *options):
        yield self.start(*options)
        self.stop()

    def sync(self):
        fd = os.open(self.mountpoint, os.O_RDONLY)
        try:
            os.fsync(fd)
        finally:
            os.close(fd)

    def rotate_journal(self):
        before = set(os.listdir(self.seals.parent))
        os.kill(self.pid, signal.SIGHUP)
        wait_for(lambda: set(os.listdir(self.seals.parent)) - before)
        self.sync()

    def witness(self):
        """Keeps what proves the end, as it is now. Returns the options that name it."""
        if self.source == "keystream":
            return ["--burnt", shutil.copy(self.keys, self.root / "burnt")]
        return self.witness_seal()

    def witness_seal(self):
        *_, last, _unfinished = self.seals.read_bytes().split(b"\n")
        (self.root / "witness").write_bytes(last + b"\n")
        return ["--witness", "witness"]

    def copy(self, name="copy"):
        shutil.rmtree(self.root / name, ignore_errors=True)
        return shutil.copytree(self.folder, self.root / name, symlinks=True)

    @property
    def auditor_options(self):
        if self.source == "keystream":
            return ["--keystream", "auditor.keys"]
        return ["--key", "auditor.key", "--hosts", "hosts"]

    def check(self, command, *options, folder=None, name="logs"):
        arguments = [*self.auditor_options, "--mount", name, *options, folder or self.folder]
        return self.quicklog(command, *arguments, check=False)

    def verify(self, *options, **where):
        return report_of(self.check("verify", "--json", *options, **where))


NAMES = ["a.log", "a.log.1", "b.log", "sub/c.log", "odd %\n\xe9.log", "sub/.quicklog"]


def act(rng: random.Random, mount: Path, files: dict, removes=False):
    """Does one thing that a program might do. `files` follows what is acknowledged."""
    name, other = rng.sample(NAMES, 2)
    choice = rng.random()
    (mount / "sub").mkdir(exist_ok=True)
    if choice < 0.15 and name in files and (removes or other not in files):
        (mount / name).rename(mount / other)
        files[other] = files.pop(name)
    elif choice < 0.25 and name in files and removes:
        (mount / name).unlink()
        del files[name]
    else:
        data = rng.randbytes(rng.choice([1, 9, 100, 100, 100, 5000, 40000]))
        assert append(mount / name, data) == len(data)
        files[name] = files.get(name, b"") + data
