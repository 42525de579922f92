# SPDX-License-Identifier: MIT
"""An honest history for each kind of log: four files, several streams, and a receipt on the way."""

import random
import re
import subprocess
import time
from dataclasses import dataclass, field
from pathlib import Path

from reference.keys import Enrolment, KeyPair
from reference.machine import Machine, joined
from sealed_folder import PATIENCE, Site, append, run, wait_for

NONCE = "5e" * 8
SEGMENT = 4  # records, in an audit log
AGES = {
    "number": [".3", ".2", ".1", ""],
    "date": ["-20251231", "-20260101", "-20260102", ""],
    "hour": ["-2026010109", "-2026010110", "-2026010111", ""],
}


@dataclass
class History:
    kind: str
    root: Path  # the auditor's files; the host's are in root/logs
    log: str  # the live file, below root/logs
    command: list  # that verifies it to a proven end
    audited: int = 0  # of the log's lines, the receipt covers so many
    is_running: bool = False
    has_crashed: bool = False  # then only the receipt makes it intact
    streams: list = field(default_factory=list)  # of an audit log: the lines of each
    files: dict = field(default_factory=dict)

    def keep(self):
        self.files = self.stored()
        return self

    def stored(self):
        folder = self.root / "logs"
        paths = sorted(path for path in folder.rglob("*") if path.is_file())
        return {str(path.relative_to(folder)): path.read_bytes() for path in paths}

    def verify(self, files, *options):
        """Stores the files in the log's place, and returns the finished command."""
        before = self.stored()
        for name in before:
            if before[name] != files.get(name):
                (self.root / "logs" / name).unlink()
        for name in files:
            if before.get(name) != files[name]:
                (self.root / "logs" / name).write_bytes(files[name])
        return quicklog(self.root, *self.command, *options, check=False)


def quicklog(root, *words, **options):
    return run(Site.program, *words, cwd=root, stdin=subprocess.DEVNULL, **options)


def audit_log(root, ages, variant):
    """The variants: plain; with node= and tags, among other hosts; with an accepted crash."""
    rng = random.Random(variant)
    auditor = KeyPair.generate(rng)
    web, other = (Enrolment.generate(auditor, name, rng) for name in ("web01", "db01"))
    (root / "auditor.key").write_bytes(auditor.pem())
    (root / "hosts").write_text(web.line + (other.line if variant else ""))
    host = Machine(web, rng, tags=variant % 2, node="web01" if variant == 1 else None)
    streams = []
    for ending in ("crash" if variant == 2 else "close", "close", "ask"):
        start = len(host.lines)
        host.boot(SEGMENT)
        host.segments(3, SEGMENT)
        host.records(2 if ending == "crash" else SEGMENT)
        if ending != "crash":
            host.seal(ending, NONCE if ending == "ask" else "-")
        streams.append(host.lines[start:])
    audited = len(streams[0]) + 4 * (SEGMENT + 1)
    keys = ["--key", "auditor.key", "--hosts", "hosts", *(["--host", "web01"] if variant else [])]
    (root / "logs/audit.log").write_bytes(joined(host.lines[:audited]))
    accept = ["--accept"] if variant == 2 else []
    words = ["verify", *keys, "--partial", *accept, "--receipt", "receipt", "logs"]
    quicklog(root, *words, check=False)
    edges = [0, 12, len(streams[0]), audited + 2, len(host.lines)]
    for age, start, end in zip(ages, edges, edges[1:], strict=False):
        (root / f"logs/audit.log{age}").write_bytes(joined(host.lines[start:end]))
    command = ["verify", *keys, "--nonce", NONCE, "logs"]
    return History("audit", root, "audit.log", command, audited, True, variant == 2, streams).keep()


def lines_of(part):
    return b"".join(b"alice paid %d in part %d\n" % (n, part) for n in range(9))


class PipedLog:
    """`sign` and `public sign`, each with a rotation between runs and one within a run."""

    def __init__(self, kind, root):
        self.kind, self.root, self.log = kind, root, root / "logs/app.log"

    def enrol(self, variant):
        root = self.root
        if self.kind == "public":
            scheme = ["--scheme", "bafi", "--blocks", "400", "--block-size", "4"] * (variant == 2)
            scheme += ["--scheme", "identity", "--block-size", "2"] * (variant == 3)
            quicklog(root, "public", "keygen", *scheme, "app")
            self.sign = ["public", "sign", "--signer", "app.signer"]
            self.ask = ["public", "seal", "--signer", "app.signer", "--nonce", NONCE, self.log]
            self.verify = ["public", "verify", "--pub", "app.pub"]
        elif self.kind == "keystream":
            quicklog(root, "keystream", "--size", "16K", "host.keys", "auditor.keys")
            self.sign = ["sign", "--keystream", "host.keys", "--ratchet", "2", "--segment", "3"]
            self.verify = ["verify", "--keystream", "auditor.keys"]
        else:
            quicklog(root, "keygen", "auditor")
            line = quicklog(root, "enroll", "--state", "state", "--name", "web01", "auditor.pub")
            (root / "hosts").write_bytes(line.stdout)
            self.sign = ["sign", "--state", "state", "--segment", "3"]
            self.ask = ["seal", "--state", "state", "--nonce", NONCE, self.log]
            self.verify = ["verify", "--key", "auditor.key", "--hosts", "hosts"]
        self.sign += ["--encrypt"] * (variant == 2 and self.kind != "public")

    def start(self):
        words = [str(word) for word in (Site.program, *self.sign, self.log)]
        return subprocess.Popen(words, cwd=self.root, stdin=subprocess.PIPE, bufsize=0)

    def send(self, signer, part):
        signer.stdin.write(lines_of(part))
        wait_for(lambda: self.log.exists() and self.log.read_bytes().count(b"\n") == 9)

    def rotate(self, age):
        self.log.rename(f"{self.log}{age}")
        self.log.touch()
        time.sleep(0.002)  # a signer looks for a rotation at most once in a millisecond

    def prove_end(self, is_running):
        if self.kind != "keystream":
            if is_running or self.kind == "file":
                quicklog(self.root, *self.ask)
            else:
                quicklog(self.root, *self.sign, "--nonce", NONCE, self.log)
            return ["--nonce", NONCE]
        if not is_running:
            return ["--burnt", "host.keys"]
        seals = Path(f"{self.log}.seals")
        covers = re.compile(rb"(?m)^.* offset=(\d+) length=(\d+) .*\n\Z")
        size = self.log.stat().st_size
        wait_for(
            lambda: (
                (last := covers.search(seals.read_bytes()))
                and int(last[1]) + int(last[2]) == size
                and b" stream=2 " in last[0]
            )
        )
        (self.root / "witness").write_bytes(seals.read_bytes())
        return ["--witness", "witness"]


def piped_log(kind, root, ages, variant):
    """The variants: closed; running; closed, and encrypted or with BAFi; with identity."""
    site = PipedLog(kind, root)
    site.enrol(variant)
    with site.start() as signer:
        site.send(signer, 0)
    site.rotate(ages[0])
    with site.start() as signer:
        site.send(signer, 1)
        site.rotate(ages[1])
        site.send(signer, 2)
    quicklog(root, *site.verify, "--partial", "--receipt", "receipt", "logs/app.log")
    site.rotate(ages[2])
    history = History(kind, root, "app.log", [], audited=27, is_running=variant == 1)
    with site.start() as signer:
        site.send(signer, 3)
        if not history.is_running:
            signer.stdin.close()
            assert signer.wait(PATIENCE) == 0
        history.command = [*site.verify, *site.prove_end(history.is_running), "logs/app.log"]
        return history.keep()


def sealed_folder(root, ages, variant):
    """The variants: with an enrolment; with a keystream; with a journal that was rotated."""
    (root / "logs").rmdir()
    with Site(root, "keystream" if variant == 1 else "enrolment") as site:
        verify = ["verify", *site.auditor_options, "--mount", "logs"]
        for part, age in enumerate(ages):
            with site.mounted() as mount:
                for line in lines_of(part).splitlines(True)[:3]:
                    append(mount / "access.log", line)
                if age:
                    (mount / "access.log").rename(mount / f"access.log{age}")
                if variant == 2 and part == 1:
                    site.rotate_journal()
            if part == 2:
                site.quicklog(*verify, "--partial", "--receipt", "receipt", "logs")
        command = [*verify, *site.witness(), "logs"]
    return History("mount", root, ".quicklog/journal", command).keep()


def history_of(kind, variant, root):
    (root / "logs").mkdir()
    ages = list(AGES.values())[variant % len(AGES)]
    if kind == "audit":
        return audit_log(root, ages, variant)
    if kind == "mount":
        return sealed_folder(root, ages, variant)
    return piped_log(kind, root, ages, variant)
