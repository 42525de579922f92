# SPDX-License-Identifier: MIT
"""A publicly signed log in the desk's folder, with keys that the reference knows too."""

import contextlib
import os
import random
import signal
import subprocess
import time
from pathlib import Path

import pytest
from reference.public import Bafi, Batch, Identity, Logcrypt, entries

NONCE = "5eed" * 4
CLOCK_REALTIME_COARSE = 5


class Site:
    nonce = NONCE

    def __init__(self, desk, keys, pub):
        self.desk, self.folder, self.keys = desk, desk.folder, keys
        self.log, self.signatures = self.folder / "log", self.folder / "log.sig"
        self.stack = contextlib.ExitStack()
        desk.write("k.pub", pub)
        desk.write("k.signer", keys.signer_file())

    def run(self, *arguments, **options):
        return self.desk.quicklog("public", *arguments, cwd=self.folder, text=False, **options)

    def sign(self, text=b"", *options):
        done = self.run("sign", "--signer", "k.signer", *options, "log", input=text)
        assert done.returncode == 0, done.stderr
        return done

    def start(self, *options, prefix=()):
        """Returns a signer whose stream is open."""
        before = self.seals("why=open")
        command = [*prefix, self.desk.quicklog.path, "public", "sign", "--signer", "k.signer"]
        streams = {"stdin": subprocess.PIPE, "stderr": subprocess.PIPE, "bufsize": 0}
        signer = subprocess.Popen([*command, *options, "log"], cwd=self.folder, **streams)
        self.stack.enter_context(signer)
        self.stack.callback(signer.kill)
        self.wait_for(lambda: signer.poll() is not None or self.seals("why=open") - before)
        return signer

    def stop(self, signer):
        """The second signal ends the wait for an input that is still open."""
        signer.terminate()
        signer.send_signal(signal.SIGINT)
        assert signer.wait(60) == 0, signer.stderr.read()

    def kill(self, signer):
        signer.kill()
        assert signer.wait(60) == -signal.SIGKILL

    @contextlib.contextmanager
    def paused(self, signer):
        signer.send_signal(signal.SIGSTOP)
        self.wait_for(lambda: ") T " in Path(f"/proc/{signer.pid}/stat").read_text())
        yield
        signer.send_signal(signal.SIGCONT)

    @contextlib.contextmanager
    def held_at(self, signer, call, cause, *options):
        """The body runs after cause(), while the signer is about to make that system call."""
        if os.geteuid():
            pytest.skip("only root can trace a running signer")
        trace = self.folder / "trace"
        command = ["strace", f"-fp{signer.pid}", f"-o{trace}", f"-etrace={call}", *options]
        command.append(f"-einject={call}:delay_enter=600s")
        with subprocess.Popen(command, stderr=subprocess.PIPE) as tracer:
            try:
                assert any(b"attached" in line for line in tracer.stderr)
                cause()
                self.wait_for(lambda: f"{call}(" in trace.read_text())
                yield
            finally:
                tracer.kill()

    def ask(self, nonce=NONCE):
        done = self.run("seal", "--signer", "k.signer", "--nonce", nonce, "log")
        assert done.returncode == 0, done.stderr
        return done.stdout

    def seals(self, word="-seal "):
        found = set()
        for path in self.folder.glob("log.sig*"):
            with contextlib.suppress(FileNotFoundError):
                found |= {line for line in path.read_bytes().splitlines() if word.encode() in line}
        return found

    @staticmethod
    def wait_for(condition):
        deadline = time.monotonic() + 60
        while not condition():
            assert time.monotonic() < deadline
            time.sleep(0.005)

    def let_file_times_pass(self):
        """Files are stamped by a clock that moves only at the kernel's ticks."""
        now = time.time()
        self.wait_for(lambda: time.clock_gettime(CLOCK_REALTIME_COARSE) > now + 0.001)

    def rotate(self, keep=99):
        """As auditd does it."""
        for number in reversed(range(keep)):
            with contextlib.suppress(FileNotFoundError):
                (self.folder / (f"log.{number}" if number else "log")).rename(
                    self.folder / f"log.{number + 1}"
                )
        self.log.touch()

    def append(self, text):
        with self.log.open("ab") as log:
            log.write(text)

    def verify(self, *options):
        return self.desk.parse(self.run("verify", "--pub", "k.pub", "--json", *options, "log"))

    def verify_to_nonce(self, *options):
        return self.verify("--nonce", NONCE, *options)

    def history(self, rng, runs=(5, 4)):
        """Batches of distinct records in closed streams. The last seal answers the nonce."""
        batches, at = [], 0
        for run in runs:
            stream = self.keys.next_stream(batches[-1]) if batches else 0
            for segment in range(run):
                count = rng.randint(1, 4) if segment else 0
                records = [
                    rng.randbytes(rng.randint(4, 20)).hex().encode() + b"\n" for _ in range(count)
                ]
                why = {0: "open", run - 1: "close"}.get(segment, "tick")
                nonce = NONCE if len(batches) + 1 == sum(runs) else "-"
                batches.append(Batch(stream, segment, records, why, at=at, nonce=nonce))
                at += sum(map(len, records))
        return batches

    def lay_out(self, batches):
        """Writes the log and its signatures, and returns the lines of each."""
        lines = [r for batch in batches for r in batch.records], entries(self.keys, batches)
        self.store(*lines)
        return lines

    def store(self, records, signatures):
        self.desk.write("log", b"".join(records))
        self.desk.write("log.sig", b"".join(signatures))


@pytest.fixture(scope="session")
def key_sets():
    rng = random.Random(9)
    sets = {
        "logcrypt": Logcrypt(rng, "k"),
        "bafi": Bafi(rng, "k", block_size=8, blocks=400),
        "private-logcrypt": Logcrypt(rng, "k", hashes_only=True),
        "private-bafi": Bafi(rng, "k", block_size=8, blocks=50, hashes_only=True),
        "identity": Identity(rng, "k", block_size=4),
        "private-identity": Identity(rng, "k", block_size=4, hashes_only=True),
    }
    return {name: (keys, keys.pub()) for name, keys in sets.items()}


@pytest.fixture(params=["logcrypt", "bafi", "identity"])
def scheme(request):
    return request.param


@pytest.fixture
def site(desk, key_sets, scheme):
    site = Site(desk, *key_sets[scheme])
    with site.stack:
        yield site
