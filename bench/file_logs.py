# SPDX-License-Identifier: MIT
"""`quicklog sign` against syslog-ng's slogencrypt, and against a copy that is only synced."""

import os
import subprocess
import tempfile
import time
from collections.abc import Callable
from itertools import count, cycle, islice
from pathlib import Path

from peer_logs import Command, secure_log_writer
from qlguest.paths import BUILD
from results import Results, Table, Target, alternate

SAMPLE = Path(__file__).with_name("sample.log")
QUICKLOG = str(BUILD / "quicklog")
RECORDS = 218_000
ROUNDS = 5
PEER = "slogencrypt"


def _seconds(run: Callable[[], object]) -> float:
    os.sync()  # or the last contender's writing would go on while the clock runs
    start = time.perf_counter()
    run()
    return time.perf_counter() - start


def _signer(folder: Path, *options: str) -> Callable[[], float]:
    """Each run gives birth to a log, which is then read back whole."""
    numbers = count()

    def measure() -> float:
        log = f"signed{''.join(options)}-{next(numbers)}.log"
        command = [QUICKLOG, "sign", "--state", "state", *options, log]
        with (folder / "slog.plain").open("rb") as records:
            seconds = _seconds(
                lambda: subprocess.run(command, cwd=folder, stdin=records, check=True)
            )
        command = [QUICKLOG, "cat", "--key", "auditor.key", "--hosts", "hosts", "--partial", log]
        back = subprocess.run(command, cwd=folder, capture_output=True, check=True).stdout
        if back != (folder / "slog.plain").read_bytes():
            raise RuntimeError(f"{log} does not hold what went in")
        (folder / log).unlink()
        return seconds * 1000

    return measure


def _other(folder: Path, command: Command, *outputs: str) -> Callable[[], float]:
    def measure() -> float:
        for name in outputs:
            (folder / name).unlink(missing_ok=True)
        return _seconds(lambda: command.run(folder)) * 1000

    return measure


def run() -> Results:
    records = list(islice(cycle(SAMPLE.read_bytes().split(b"\n")[:-1]), RECORDS))
    with tempfile.TemporaryDirectory(dir=BUILD) as name:
        folder = Path(name)
        Command([QUICKLOG, "keygen", "auditor"], "").run(folder)
        enrol = [QUICKLOG, "enroll", "--state", "state", "--name", "bench", "auditor.pub"]
        line = subprocess.run(enrol, cwd=folder, capture_output=True, check=True).stdout
        (folder / "hosts").write_bytes(line)
        peer = secure_log_writer(folder, records)
        copy = Command(["dd", "if=slog.plain", "of=copy", "bs=256K", "conv=fdatasync"], "copied")
        size = (folder / "slog.plain").stat().st_size
        contenders = {
            "quicklog sign": _signer(folder),
            "quicklog sign --encrypt": _signer(folder, "--encrypt"),
            PEER: _other(folder, peer, "slog", "slog.key", "slog.mac"),
            "dd, synced": _other(folder, copy, "copy"),
        }
        times = alternate(contenders, ROUNDS)
    column = f"{size / 1e6:,.0f} MB, {RECORDS:,} records"
    table = Table(
        "file-logs",
        "Writing a sealed log file",
        "ms",
        {name: {column: figure} for name, figure in times.items()},
        "quicklog's times include the log's birth, and syncing it. slogencrypt does not sync.",
    )
    goals = {"quicklog sign": 20, "quicklog sign --encrypt": 10}
    return Results(
        [table],
        [
            Target(f"{name} against {PEER}", times[PEER].median / times[name].median, at_least=goal)
            for name, goal in goals.items()
        ],
    )
