# SPDX-License-Identifier: MIT
"""The sealed mount against a pass-through FUSE mount; and keystream, hybrid and pure ratchet."""

import contextlib
import os
import shutil
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from peer_logs import Command
from qlguest.paths import BUILD
from results import Figure, Results, Table, Target, alternate

QUICKLOG = str(BUILD / "quicklog")
PEER = "pass-through"
PURE = "pure ratchet"
# The records that a piece of the keystream serves. The pure ratchet is an enrolment's key tree;
# the SealFS paper has none, and takes its longest hybrid for one.
RATCHETS = {"keystream": 1, "hybrid, 4": 4, "hybrid, 64": 64, "hybrid, 65,536": 65536, PURE: 0}
ROUNDS = 3
SIGNED_RECORDS = 500_000


@dataclass(frozen=True)
class Load:
    """Processes that append to one file. Each run is long enough to pay for its syncs."""

    size: int
    processes: int
    writes: int

    def __str__(self) -> str:
        return f"{self.size:,} B" + (f", {self.processes} writers" if self.processes > 1 else "")

    def run(self, path: Path) -> float:
        words = ["dd", "if=/dev/zero", f"of={path}", "oflag=append", "conv=notrunc", "status=none"]
        words += [f"bs={self.size}", f"count={self.writes // self.processes}"]
        start = time.perf_counter()
        writers = [subprocess.Popen(words) for _ in range(self.processes)]
        if any([writer.wait() for writer in writers]) or path.stat().st_size != self.bytes:
            raise RuntimeError(f"the writes to {path} failed")
        return self.writes / (time.perf_counter() - start)

    @property
    def bytes(self) -> int:
        return self.size * self.writes


LINE = Load(100, 1, 60_000)
LOADS = [LINE, Load(100, 4, 60_000), Load(1000, 1, 60_000), Load(65536, 1, 8000)]


def make_keys(folder: Path, ratchet: int) -> tuple[list[str], list[str]]:
    """The signer's options and the auditor's."""
    if ratchet:
        Command([QUICKLOG, "keystream", "--size", "32M", "host", "auditor"], "pieces").run(folder)
        signer = ["--keystream", "host", "--ratchet", str(ratchet)]
        return signer, ["--keystream", "auditor", "--partial"]
    Command([QUICKLOG, "keygen", "auditor"], "auditor id").run(folder)
    enrol = Command([QUICKLOG, "enroll", "--state", "state", "auditor.pub"], "quicklog-host")
    (folder / "hosts").write_text(enrol.run(folder).splitlines()[0] + "\n")
    return ["--state", "state"], ["--key", "auditor.key", "--hosts", "hosts", "--partial"]


@contextlib.contextmanager
def mounted(folder: Path, words: Sequence[str]) -> Iterator[Path]:
    for name in ("logs", "mnt"):
        (folder / name).mkdir()
    with subprocess.Popen([*words, "logs", "mnt"], cwd=folder, stdout=subprocess.PIPE) as server:
        try:
            if not server.stdout or not server.stdout.readline():
                raise RuntimeError(f"{words[0]} did not mount")
            yield folder / "mnt"
        finally:
            server.terminate()


def scratch() -> tempfile.TemporaryDirectory[str]:
    return tempfile.TemporaryDirectory(dir=BUILD / "bench")


def through_mount(load: Load, contender: str) -> float:
    """Writes a second. What the sealed mount wrote must verify."""
    with scratch() as name:
        folder = Path(name)
        if contender == PEER:
            with mounted(folder, [str(BUILD / "bench/passthrough-fs")]) as mount:
                return load.run(mount / "a.log")
        signer, auditor = make_keys(folder, RATCHETS[contender])
        with mounted(folder, [QUICKLOG, "mount", *signer]) as mount:
            rate = load.run(mount / "a.log")
        Command([QUICKLOG, "verify", *auditor, "--mount", "logs", "logs"], ": intact").run(folder)
        return rate


def seconds_for(action: Callable[[], object]) -> float:
    start = time.perf_counter()
    action()
    return time.perf_counter() - start


def through_sign(contender: str) -> dict[str, float]:
    """Nanoseconds a record. Without FUSE's round trip, the keys' own cost shows."""
    with scratch() as name:
        folder = Path(name)
        signer, auditor = make_keys(folder, RATCHETS[contender])
        lines = (b"x" * 99 + b"\n") * SIGNED_RECORDS
        whole = rf"(?s): intact.* {SIGNED_RECORDS:,} authentic"
        verify = [QUICKLOG, "verify", *auditor, "a.log"]
        sign = [QUICKLOG, "sign", *signer, "a.log"]
        steps: dict[str, Callable[[], object]] = {
            "sign": partial(subprocess.run, sign, cwd=folder, input=lines, check=True),
            "verify": partial(Command(verify, whole).run, folder),
        }
        if RATCHETS[contender]:
            steps["with --burnt"] = partial(
                Command([*verify, "--burnt", "host"], whole).run, folder
            )
        return {step: seconds_for(action) * 1e9 / SIGNED_RECORDS for step, action in steps.items()}


def compare_keys(results: Results) -> None:
    samples: dict[str, list[dict[str, float]]] = {name: [] for name in RATCHETS}
    for _ in range(ROUNDS):
        for name, runs in samples.items():
            runs.append(through_sign(name))
    rows = {
        name: {step: Figure.of([run[step] for run in runs]) for step in runs[0]}
        for name, runs in samples.items()
    }
    title = "Sources of keys, for `sign` with records of 100 bytes"
    note = "`sign` burns each piece durably before it uses it. `--burnt` checks each piece's mark."
    results.tables.append(Table("keystream", title, "ns a record", rows, note))
    for step in ("sign", "verify"):
        ratio = rows["keystream"][step].median / rows[PURE][step].median
        results.targets.append(Target(f"time to {step}: keystream over {PURE}", ratio))


def compare_mounts(results: Results) -> None:
    rows: dict[str, dict[str, Figure]] = {}
    for load in LOADS:
        names = [PEER, PURE, *(["hybrid, 64", "keystream"] if load == LINE else [])]
        figures = alternate({name: partial(through_mount, load, name) for name in names}, ROUNDS)
        for name, figure in figures.items():
            rows.setdefault(name, {})[str(load)] = figure
        share = 100 * figures[PURE].median / figures[PEER].median
        results.targets.append(Target(f"mount over {PEER}, {load}", share, "%", at_least=80))
    note = "Both mounts have the same FUSE options. Only the sealed one syncs, once a second."
    results.tables.append(Table("mount", "Appending through FUSE", "writes a second", rows, note))


def run() -> Results:
    results = Results()
    if os.access("/dev/fuse", os.R_OK | os.W_OK) and shutil.which("fusermount3"):
        compare_mounts(results)
    else:
        print("mount: SKIPPED the comparison of mounts, because this user cannot use FUSE here")
    compare_keys(results)
    return results
