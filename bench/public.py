# SPDX-License-Identifier: MIT
"""Logcrypt, its identity-based form and BAFi, against OpenSSL's Ed25519 on every record."""

import os
import re
import statistics
import subprocess
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from files import cpu_seconds
from qlguest.paths import BUILD
from results import Figure, Results, Table, Target

SIZES = (32, 64, 128, 256, 512)
ROUNDS = 7
COMMAND_ROUNDS = 3
COMMAND_SIZE = 128
COMMAND_RECORDS = {"logcrypt": 1_000_000, "identity": 1_000_000, "bafi": 100_000}
NAMES = {
    "ed25519": "Ed25519 on each record",
    "logcrypt": "logcrypt",
    "identity": "identity",
    "bafi": "BAFi",
}
GOALS = {
    "logcrypt": {"sign": 50, "verify": 50},
    "identity": {"sign": 50, "verify": 50},
    "bafi": {"sign": 20, "verify": 2},
}
LOADS = {
    "at 1 record a millisecond": (1, 1e-3),
    "at 100 records a millisecond": (100, 1e-3),
    "with a pipe that is always full": (256, 0.0),
}
NONCE = "0" * 16

Samples = dict[tuple[str, str, int], list[float]]


@contextmanager
def scratch() -> Iterator[Path]:
    """On the build's disk, so that syncs are real."""
    with tempfile.TemporaryDirectory(dir=BUILD / "bench") as folder:
        yield Path(folder)


def quicklog(*words: str | Path) -> list[str | Path]:
    return [BUILD / "quicklog", "public", *words]


def timed(command: list[str | Path], folder: Path, source: Path = Path("/dev/null")) -> float:
    with source.open("rb") as stdin:
        start = cpu_seconds()
        subprocess.run(command, cwd=folder, stdin=stdin, capture_output=True, check=True)
        return (cpu_seconds() - start) * 1e9


def in_memory() -> Samples:
    samples: Samples = defaultdict(list)
    for _ in range(ROUNDS):
        for size in SIZES:
            with scratch() as folder:
                command = [str(BUILD / "bench/public-schemes"), str(folder), str(size)]
                for line in subprocess.check_output(command, text=True).splitlines():
                    scheme, what, nanoseconds = line.split()
                    samples[scheme, what, size].append(float(nanoseconds))
    return samples


def by_size(samples: Samples, what: str, title: str) -> Table:
    rows = {
        name: {f"{size} B": Figure.of(samples[scheme, what, size]) for size in SIZES}
        for scheme, name in NAMES.items()
        if (scheme, what, SIZES[0]) in samples
    }
    return Table(f"public-{what}", title, "ns", rows)


def speedup(samples: Samples, scheme: str, what: str, size: int) -> float:
    pairs = zip(samples["ed25519", what, size], samples[scheme, what, size], strict=True)
    return statistics.median(peer / ours for peer, ours in pairs)


def run_commands(scheme: str) -> tuple[dict[str, float], dict[str, float]]:
    """Returns the times for a record, and the sizes."""
    count = COMMAND_RECORDS[scheme]
    with scratch() as folder:
        source = folder / "input"
        source.write_bytes(b"".join(b"%*d\n" % (COMMAND_SIZE - 1, i) for i in range(count)))
        blocks = ["--blocks", str(count // 256 + 8)] if scheme == "bafi" else []
        timed(quicklog("keygen", "--scheme", scheme, *blocks, "k"), folder)
        sign = quicklog("sign", "--signer", "k.signer", "--nonce", NONCE, "log")
        verify = quicklog("verify", "--pub", "k.pub", "--nonce", NONCE, "log")
        times = {"sign": timed(sign, folder, source) / count}
        times["verify"] = timed(verify, folder) / count
        signatures = (folder / "log.sig").read_bytes()
        return times, {
            "NAME.signer": (folder / "k.signer").stat().st_size,
            "NAME.pub": (folder / "k.pub").stat().st_size,
            "NAME.pub, a record": (folder / "k.pub").stat().st_size / count,
            "a seal": statistics.median(
                len(line) + 1 for line in signatures.splitlines() if b"-seal " in line
            ),
            "seals, a record": len(signatures) / count,
        }


def delays(lines_at_once: int, pause: float, seal_ms: float) -> tuple[list[float], list[float]]:
    """From the write to the pipe to the signature, for the oldest record of each batch.

    A seal's time is rounded down to the millisecond and read before signing, so both are added.
    Also returns how late this process woke from each pause: what the machine alone adds.
    """
    with scratch() as folder:
        timed(quicklog("keygen", "k"), folder)
        command = quicklog("sign", "--signer", "k.signer", "log")
        with subprocess.Popen(command, cwd=folder, stdin=subprocess.PIPE, bufsize=0) as signer:
            assert signer.stdin
            time.sleep(0.5)
            end, oversleep = time.monotonic() + 3, []
            while time.monotonic() < end:
                signer.stdin.write(b"%*d\n" % (COMMAND_SIZE - 1, time.time_ns()) * lines_at_once)
                if pause:
                    due = time.monotonic() + pause
                    time.sleep(pause)
                    oversleep.append((time.monotonic() - due) * 1000)
        seals = re.findall(r"time=(\d+) n=[1-9].* at=(\d+) ", (folder / "log.sig").read_text())
        found = []
        with (folder / "log").open("rb") as log:
            for sealed, offset in seals:
                log.seek(int(offset))
                found.append(int(sealed) + 1 + seal_ms - int(log.readline()) / 1e6)
        return found, oversleep


def add_commands(results: Results, samples: Samples) -> None:
    times: dict[str, dict[str, Figure]] = {}
    sizes: dict[str, dict[str, Figure]] = {}
    for scheme in GOALS:
        rounds = [run_commands(scheme) for _ in range(COMMAND_ROUNDS)]
        for part, table in enumerate((times, sizes)):
            table[NAMES[scheme]] = {
                column: Figure.of([each[part][column] for each in rounds])
                for column in rounds[0][part]
            }
        for what, ours in times[NAMES[scheme]].items():
            peer = statistics.median(samples["ed25519", what, COMMAND_SIZE])
            measure = f"`public {what}` with {NAMES[scheme]}, files included, against Ed25519"
            results.targets.append(
                Target(measure, peer / ours.median, at_least=GOALS[scheme][what])
            )
    title = f"The whole commands, with their files, in CPU time for a record of {COMMAND_SIZE} B"
    note = "Ed25519 on each record has a key of 32 bytes, and a signature of 64."
    results.tables.append(Table("public-commands", title, "ns", times))
    results.tables.append(Table("public-sizes", "Keys and signatures", "bytes", sizes, note))


def stolen_ms() -> float:
    """For how long a hypervisor has stopped this machine's CPUs."""
    ticks = int(Path("/proc/stat").read_text().split()[8])
    return ticks * 1000 / os.sysconf("SC_CLK_TCK")


def add_delays(results: Results, samples: Samples) -> None:
    seal_ms = statistics.median(samples["logcrypt", "seal", COMMAND_SIZE]) / 1e6
    for load, (lines, pause) in LOADS.items():
        stolen = stolen_ms()
        found, oversleep = delays(lines, pause, seal_ms)
        stolen = stolen_ms() - stolen
        cuts, measure = statistics.quantiles(found, n=100), f"logcrypt's delay {load}"
        results.targets.append(Target(f"{measure}, median", cuts[49], " ms", at_most=5))
        results.targets.append(Target(f"{measure}, 99th percentile", cuts[98], " ms", at_most=5))
        results.targets.append(Target("time that the hypervisor took from the CPUs", stolen, " ms"))
        if pause:
            late = statistics.quantiles(oversleep, n=100)[98]
            results.targets.append(Target("a bare timer's lateness then, likewise", late, " ms"))


def run() -> Results:
    samples = in_memory()
    results = Results(
        [
            by_size(samples, "update", "A key update: logcrypt's a batch, BAFi's a record"),
            by_size(samples, "sign", "Signing a record for public verification"),
            by_size(samples, "verify", "Verifying a record with the public key"),
        ]
    )
    for scheme, goals in GOALS.items():
        for what, goal in goals.items():
            worst = min(speedup(samples, scheme, what, size) for size in SIZES)
            measure = f"{NAMES[scheme]} {what}, against Ed25519, at its worst size"
            results.targets.append(Target(measure, worst, at_least=goal))
    offline = statistics.median(samples["bafi", "keygen", COMMAND_SIZE]) / 1000
    results.targets.append(Target("BAFi's offline key generation, a record", offline, " µs"))
    add_commands(results, samples)
    add_delays(results, samples)
    return results
