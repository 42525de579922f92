# SPDX-License-Identifier: MIT
"""A day's audit of 500 hosts: after one day of history and after 29, against that day alone."""

import os
import shutil
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from peer_logs import Command
from qlguest.paths import BUILD
from results import Results, Table, Target, alternate

SAMPLE = Path(__file__).with_name("sample.log")
HOSTS = [f"host{number:03}" for number in range(500)]
DAYS = 30
DAY_BYTES = 64_000  # for each host
BUSY_DAY_BYTES = 1_000_000  # the day after those
FIRST_SECOND = 1_798_000_000  # of sign-log's stamps
ROUNDS = 5
QUICKLOG = BUILD / "quicklog"
KEYS = ["--key", "auditor.key", "--hosts", "hosts"]


class Site:
    """The hosts' signed days, from which archives of any length are laid out."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        Command([QUICKLOG, "keygen", "auditor"], "").run(folder)
        sizes = [str(DAY_BYTES)] * DAYS + [str(BUSY_DAY_BYTES)]
        self.seals: list[list[str]] = [[] for _ in sizes]
        for name in HOSTS:
            words = [str(BUILD / "bench/sign-log"), "--days", "auditor.key", name, str(SAMPLE)]
            seals = subprocess.check_output([*words, *sizes], cwd=folder, text=True)
            for seal in seals.splitlines(keepends=True):
                self.seals[(int(seal[len("audit(") :][:10]) - FIRST_SECOND) // 86400].append(seal)
        self.join("hosts", [f"{name}.hosts" for name in HOSTS])

    def join(self, name: str, parts: list[str]) -> None:
        with (self.folder / name).open("ab") as whole:
            for part in parts:
                whole.write((self.folder / part).read_bytes())

    def add_day(self, archive: str, day: int) -> None:
        """The witness is one file that grows for ever, and so is a combined log."""
        with (self.folder / f"{archive}.witness").open("a") as witness:
            witness.writelines(self.seals[day - 1])
        if archive.startswith("combined"):
            self.join(archive, [f"{name}.{day}" for name in HOSTS])
            return
        for name in HOSTS:
            piece = self.folder / archive / name / f"audit.log-{day:08}"
            piece.parent.mkdir(parents=True, exist_ok=True)
            os.link(self.folder / f"{name}.{day}", piece)

    def timed(self, command: Command) -> float:
        start = time.perf_counter()
        command.run(self.folder)
        return 1000 * (time.perf_counter() - start)

    def audit(self, layout: str, day: int) -> Callable[[], float]:
        """Each measurement starts from the state that the audit of the day before left."""
        archive = f"{layout}-{day}"
        state, before = self.folder / "state", self.folder / f"{archive}.state"

        def command(day: int) -> Command:
            now = f"@{FIRST_SECOND + day * 86400}"
            words = ["audit", *KEYS, "--witness", f"{archive}.witness", "--now", now]
            return Command([QUICKLOG, *words, "--state", state, archive], f": {len(HOSTS)} intact")

        def measure() -> float:
            shutil.copytree(before, state)
            elapsed = self.timed(command(day))
            shutil.rmtree(state)
            return elapsed

        for earlier in range(1, day):
            self.add_day(archive, earlier)
        command(day - 1).run(self.folder)
        state.rename(before)
        self.add_day(archive, day)
        return measure

    def day_alone(self, day: int) -> dict[str, Callable[[], float]]:
        name = f"combined-only-{day}"
        self.add_day(name, day)
        words = ["verify", *KEYS, "--partial", "--witness", f"{name}.witness", name]
        verify = Command([QUICKLOG, *words], "^Verdict: intact")
        digest = Command(["openssl", "sha256", name], "= [0-9a-f]{64}")
        return {"verify": lambda: self.timed(verify), "sha256": lambda: self.timed(digest)}


def run() -> Results:
    with tempfile.TemporaryDirectory(dir=BUILD) as scratch:
        site = Site(Path(scratch))
        quiet = {
            f"{layout} {day}": site.audit(layout, day)
            for layout in ("folders", "combined")
            for day in (2, DAYS)
        } | site.day_alone(DAYS)
        busy = {"folders": site.audit("folders", DAYS + 1)} | site.day_alone(DAYS + 1)
        os.sync()  # or the audit's own syncs would wait for the archives
        usual, heavy = alternate(quiet, ROUNDS), alternate(busy, ROUNDS)
    second, last, large = "day 2, 64 kB", f"day {DAYS}, 64 kB", f"day {DAYS + 1}, 1 MB"
    rows = {
        "audit, a folder for each host": {
            second: usual["folders 2"],
            last: usual[f"folders {DAYS}"],
            large: heavy["folders"],
        },
        "audit, one combined log": {second: usual["combined 2"], last: usual[f"combined {DAYS}"]},
        "verify, that day's bytes alone": {last: usual["verify"], large: heavy["verify"]},
        "openssl sha256, the same": {last: usual["sha256"], large: heavy["sha256"]},
    }
    title = f"A day's audit of {len(HOSTS)} hosts, by the day and by what each host logged in it"
    targets = [
        Target(
            f"audit of day {DAYS} over that of day 2, {layout}",
            usual[f"{layout} {DAYS}"].median / usual[f"{layout} 2"].median,
            at_most=1.25,
        )
        for layout in ("folders", "combined")
    ]
    ratio = heavy["folders"].median / heavy["verify"].median
    targets.append(Target("audit of a 1 MB day over verify of that day alone", ratio))
    return Results([Table("fleet", title, "ms", rows)], targets)
