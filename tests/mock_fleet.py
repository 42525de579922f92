# SPDX-License-Identifier: MIT
"""Simulated hosts, their archive and their witness, and `quicklog audit` run on them day by day."""

import json
import os
import random
import subprocess
from pathlib import Path

from reference.keys import Enrolment, KeyPair
from reference.machine import Machine, is_seal, joined

BUILD = Path(os.environ.get("QUICKLOG_BUILD", Path(__file__).parents[1] / "build")).resolve()
VERDICTS = ["intact", "tampered", "unverifiable", "incomplete"]
FIRST_SECOND = 1_798_000_000
DAY = 86400


def append(path, data):
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("ab") as file:
        file.write(data)


def seal_text(line):
    return line[line.index(b"audit(") :]


class Results:
    """The JSON lines of `--results`, or of `--json`."""

    def __init__(self, done):
        assert done.stdout or done.returncode == 0, done.stderr
        self.verdict = VERDICTS[done.returncode]
        lines = [json.loads(line) for line in done.stdout.splitlines()]
        self.header = lines[0] if lines else {}
        self.hosts = {line["host"]: line for line in lines if line["type"] == "host"}
        self.findings = [line for line in lines if line["type"] == "finding"]

    @property
    def open(self):
        return sorted(
            f"{f['host'] or '-'} {f['kind']}" for f in self.findings if "accepted" not in f
        )

    @property
    def ids(self):
        return sorted(f["id"] for f in self.findings)

    def finding(self, kind):
        (only,) = (f for f in self.findings if f["kind"] == kind)
        return only


class Host(Machine):
    """What it logs goes to the witness and to the archive only when the fleet sends it there."""

    witnessed = archived = 0

    def work(self, second):
        self.clock_ms = second * 1000
        if not self.next_stream:
            self.boot()
        self.segments(2)


class Fleet:
    def __init__(self, folder, combined=False, tags=False):
        self.folder, self.combined, self.tags = folder, combined, tags
        self.archive, self.state = folder / "archive", folder / "state"
        self.witness = folder / "witness/seals.log"
        self.rng = random.Random(0)
        self.hosts = {}
        self.day = 0
        self.program = BUILD / "quicklog"
        # So that no alert reaches this machine's syslog.
        self.environment = os.environ | {"QUICKLOG_ROOT": str(folder)}
        self.archive.mkdir()
        append(self.witness, b"")
        self.auditor = self.keygen("auditor.key")

    def keygen(self, name):
        key = KeyPair.generate(self.rng)
        (self.folder / name).write_bytes(key.pem())
        (self.folder / name).chmod(0o600)
        return key

    def enrol(self, name, auditor=None, listed=True):
        enrolment = Enrolment.generate(auditor or self.auditor, name, self.rng)
        if listed:
            append(self.folder / "hosts", enrolment.line.encode())
        self.hosts[name] = Host(enrolment, self.rng, self.tags, name if self.combined else None)
        return self.hosts[name]

    def unlist(self, name):
        lines = (self.folder / "hosts").read_text().splitlines(keepends=True)
        (self.folder / "hosts").write_text("".join(s for s in lines if f" {name}:" not in s))

    @property
    def now(self):
        """An hour after the hosts' work of the day."""
        return FIRST_SECOND + self.day * DAY + 3600

    def log(self, name):
        return self.archive / ("" if self.combined else name) / "audit.log"

    def work(self, but=()):
        self.day += 1
        for name, host in self.hosts.items():
            if name not in but:
                host.work(self.now - 3600)

    def send(self, hosts=None):
        """To the witness."""
        seals = []
        for host in self.hosts.values() if hosts is None else hosts:
            seals += [seal_text(s) for s in host.lines[host.witnessed :] if is_seal(s)]
            host.witnessed = len(host.lines)
        append(
            self.witness, joined([b"2026-12-25T10:00:00Z 10.0.0.1 h quicklog: " + s for s in seals])
        )

    def copy(self, but=()):
        """To the archive. In a combined log, the hosts' lines take turns."""
        news = {}
        for name, host in self.hosts.items():
            if name not in but:
                news.setdefault(self.log(name), []).extend(enumerate(host.lines[host.archived :]))
                host.archived = len(host.lines)
        for path, lines in news.items():
            if lines:
                append(path, joined([line for _, line in sorted(lines, key=lambda n: n[0])]))

    def live(self, days=1, but=()):
        for _ in range(days):
            self.work(but)
            self.send()
            self.copy()

    def rotate(self):
        """As auditd does."""
        for live in {self.log(name) for name in self.hosts}:
            count = len(list(live.parent.glob("audit.log*")))
            if live.exists():
                for number in range(count - 1, 0, -1):
                    os.rename(f"{live}.{number}", f"{live}.{number + 1}")
                os.rename(live, f"{live}.1")

    def rewrite(self, line, *lines):
        """Replaces a line, wherever it is in the archive."""
        paths = [path for path in self.archive.rglob("audit.log*") if line in path.read_bytes()]
        assert len(paths) == 1
        paths[0].write_bytes(paths[0].read_bytes().replace(line + b"\n", joined(lines)))

    def command(self, *options):
        words = ["audit", "--hosts", "hosts", "--now", f"@{self.now}", *options]
        for option, default in (
            ("--key", "auditor.key"),
            ("--state", "state"),
            ("--witness", "witness"),
        ):
            words += [] if option in options else [option, default]
        return [self.program, *words, *["--combined"] * self.combined, "archive"]

    def execute(self, command, **options):
        options.setdefault("env", self.environment)
        return subprocess.run(
            command, cwd=self.folder, capture_output=True, text=True, timeout=300, **options
        )

    def run(self, *words):
        return self.execute([BUILD / "quicklog", *words])

    def audit(self, *options):
        return Results(self.execute(self.command("--results", "-", *options)))

    def decide(self, verb, *operands, reason="looked into"):
        return self.run("audit", verb, "--state", "state", "--reason", reason, *operands)

    def accept(self, *findings):
        done = self.decide("accept", *(f["id"] for f in findings))
        assert done.returncode == 0, done.stderr

    def merge(self, *words):
        return self.run("audit", "merge", "--hosts", "hosts", "--after", f"@{self.now}", *words)

    def host_state(self, name):
        return json.loads((self.state / "hosts" / f"{name}.json").read_text())

    def receipts(self):
        states = (json.loads(path.read_text()) for path in self.state.glob("hosts/*.json"))
        return {state["host"]: state["receipt"].encode() for state in states}
