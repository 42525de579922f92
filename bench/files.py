# SPDX-License-Identifier: MIT
"""Whole-file verification against checksums and other sealed logs; seeking; and log growth."""

import hashlib
import os
import re
import resource
import subprocess
import tempfile
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

from peer_logs import Command, journal, secure_log
from qlguest.paths import BUILD
from results import Figure, Results, Table, Target, alternate

SAMPLE = Path(__file__).with_name("sample.log")
KEY = "auditor.key"
NONCE = "0123456789abcdef"  # the one that sign-log answers
LAST_SEGMENT = 2**40 - 1
EXCERPT_BYTES = 300_000  # between one segment and two
GROUP = 32  # records with one tag, as the kernel signs by default
SEAL = b"): op=quicklog-seal "


@dataclass(frozen=True)
class Log:
    """A signed log of the sample's records, with its hosts file beside it."""

    path: Path
    records: int
    lines: int

    @classmethod
    def sign(
        cls, path: Path, size: int, tags: int = GROUP, segment: int = 0, sample: Path = SAMPLE
    ) -> "Log":
        arguments = [KEY, f"{path}.hosts", sample, size, tags, segment]
        with path.open("wb") as out:
            command = [str(BUILD / "bench/sign-log"), *map(str, arguments)]
            subprocess.run(command, cwd=path.parent, stdout=out, check=True)
            os.fsync(out.fileno())  # or the writing would go on while the clock runs
        lines = seals = 0
        with path.open("rb") as log:
            for line in log:
                lines += 1
                seals += SEAL in line
        return cls(path, lines - seals, lines)

    @property
    def size(self) -> int:
        return self.path.stat().st_size

    def __str__(self) -> str:
        return f"{self.size / 1e6:,.0f} MB, {self.records:,} records"

    def verify(self, *options: str) -> Command:
        words = [str(BUILD / "quicklog"), "verify", "--key", KEY, "--hosts", f"{self.path}.hosts"]
        whole = rf"(?s)^Verdict: intact .*Records: {self.records:,} authentic, 0 damaged, 0 unc"
        return Command(
            [*words, "--format", "audit", "--nonce", NONCE, *options, str(self.path)], whole
        )

    def unsigned_lines(self) -> list[bytes]:
        """The lines that auditd would have written without QuickLog."""
        text = re.sub(rb"(?m) qtag=[0-9.a-f]+(?=\x1d|$)", b"", self.path.read_bytes())
        return [line for line in text.split(b"\n")[:-1] if SEAL not in line]


def cpu_seconds() -> float:
    """Of the commands that have ended. Unlike wall time, other load hardly moves it."""
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def race(
    folder: Path,
    commands: Mapping[str, Command],
    rounds: int,
    clock: Callable[[], float] = cpu_seconds,
) -> dict[str, Figure]:
    """Milliseconds from start to exit, after a round that fills the caches. Each run is checked."""

    def timed(command: Command) -> Callable[[], float]:
        def measure() -> float:
            start = clock()
            command.run(folder)
            return (clock() - start) * 1000

        return measure

    for command in commands.values():
        command.run(folder)
    return alternate({name: timed(command) for name, command in commands.items()}, rounds)


def time_table(name: str, title: str, times: Mapping[str, Figure], note: str = "") -> Table:
    return Table(
        name, title, "ms", {each: {"CPU time": time} for each, time in times.items()}, note
    )


def against_checksums(folder: Path, size: int) -> Results:
    log, tagged = Log.sign(folder / "large", size), Log.sign(folder / "tagged", size, tags=1)
    with log.path.open("rb") as file:
        digest = hashlib.file_digest(file, "sha256").hexdigest()
    one, two = "quicklog verify --jobs 1", "quicklog verify --jobs 2"
    commands = {
        one: log.verify("--jobs", "1"),
        two: log.verify("--jobs", "2"),
        f"{one}, tags=1": tagged.verify("--jobs", "1"),
        "openssl sha256": Command(["openssl", "sha256", str(log.path)], digest),
        "wc -l": Command(["wc", "-l", str(log.path)], f"^ *{log.lines} "),
    }
    if commands[one].run(folder) != commands[two].run(folder):
        raise RuntimeError("the report depends on the number of jobs")
    times = race(folder, commands, rounds=15)
    wall = race(folder, {name: commands[name] for name in (one, two)}, 15, time.perf_counter)
    share = times[one].median / times["openssl sha256"].median
    return Results(
        [time_table("file", f"Verifying a cached log: {log}", times, f"With tags=1: {tagged}.")],
        [
            Target("`verify --jobs 1`, time against `openssl sha256`", share, at_most=0.4),
            Target(
                "`--jobs 2`, speed against `--jobs 1`, in wall time",
                wall[one].median / wall[two].median,
                at_least=1.7,
            ),
        ],
    )


def against_sealed_logs(folder: Path, size: int) -> Results:
    log = Log.sign(folder / "small", size)
    records = [line.split(b"\x1d")[0] for line in log.unsigned_lines()]
    ours = "quicklog verify --jobs 1"
    commands = {
        ours: log.verify("--jobs", "1"),
        "journalctl --verify": journal(folder, records),
        "slogverify": secure_log(folder, records),
    }
    times = race(folder, commands, rounds=5)
    note = "The peers get the records without their enrichment. slogverify also decrypts."

    def speed_against(peer: str, at_least: float | None = None) -> Target:
        ratio = times[peer].median / times[ours].median
        return Target(f"`verify --jobs 1`, speed against `{peer}`", ratio, at_least=at_least)

    return Results(
        [time_table("sealed-logs", f"Verifying the same records: {log}", times, note)],
        [speed_against("journalctl --verify", 50), speed_against("slogverify")],
    )


def seeking(folder: Path) -> Results:
    near, far = "segment 2", "segment 2^40 - 1"
    commands = {}
    for name, last in ((near, 2), (far, LAST_SEGMENT)):
        log = Log.sign(folder / f"excerpt-{last}", EXCERPT_BYTES, segment=last - 1)
        if f" seg={last} ".encode() not in log.path.read_bytes()[-600:]:
            raise RuntimeError(f"the excerpt does not end at {name}")
        commands[name] = log.verify("--partial", "--jobs", "1")
    times = race(folder, commands, rounds=201)
    ratio = times[far].median / times[near].median
    return Results(
        [time_table("excerpt", "Verifying an excerpt of two segments, by its last", times)],
        [Target(f"an excerpt at {far}, time against {near}", ratio, at_most=1.1)],
    )


def growth(folder: Path, size: int) -> Results:
    raw = folder / "raw-sample"
    raw.write_bytes(re.sub(rb"\x1d.*", b"", SAMPLE.read_bytes()))
    rows: dict[str, dict[str, Figure]] = {}
    targets = []
    for tags, most in ((GROUP, 0.75), (0, 0.25), (1, None)):
        row = rows[f"tags={tags}"] = {}
        for form, sample in (("ENRICHED", SAMPLE), ("RAW", raw)):
            log = Log.sign(folder / "growth", size, tags, sample=sample)
            unsigned = sum(len(line) + 1 for line in log.unsigned_lines())
            row[form] = Figure.of([100 * (log.size / unsigned - 1)])
        worst = max(figure.median for figure in row.values())
        targets.append(Target(f"log growth, tags={tags}", worst, "%", at_most=most))
    note = "Under load, when every segment reaches its 1,024 records."
    return Results([Table("growth", "Log growth", "%", rows, note)], targets)


def run(large: int = 400_000_000, small: int = 100_000_000) -> Results:
    """The peers get the small log: they take seconds even on that."""
    with tempfile.TemporaryDirectory(dir=BUILD) as name:
        folder = Path(name)
        Command([str(BUILD / "quicklog"), "keygen", Path(KEY).stem], "").run(folder)
        parts = [
            against_checksums(folder, large),
            against_sealed_logs(folder, small),
            seeking(folder),
            growth(folder, small),
        ]
    return Results(
        [t for part in parts for t in part.tables], [t for part in parts for t in part.targets]
    )
