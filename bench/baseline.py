# SPDX-License-Identifier: MIT
"""Verification of each kind of log, against another build of QuickLog such as the last release.

The other build signs what it can, so that both can read the logs. CPU time is compared, round by
round, because a few percent are less than wall time varies.
"""

import os
import statistics
import subprocess
import tempfile
from functools import partial
from pathlib import Path

from files import KEY, NONCE, SAMPLE, Log, cpu_seconds
from mount import Load, make_keys, mounted
from peer_logs import Command
from qlguest.paths import BUILD
from results import Figure, Results, Table, Target

LOG_BYTES = 100_000_000
ROUNDS = 15


def cpu_ms(command: Command, folder: Path) -> float:
    before = cpu_seconds()
    command.run(folder)
    return 1000 * (cpu_seconds() - before)


def make_logs(folder: Path, other: str) -> dict[str, list[str]]:
    """Returns the arguments that verify each."""
    signer, auditor = make_keys(folder, ratchet=0)
    lines = SAMPLE.read_bytes() * (LOG_BYTES // SAMPLE.stat().st_size)
    run = partial(subprocess.run, cwd=folder, capture_output=True, check=True)
    run([other, "sign", *signer, "file.log"], input=lines)
    run([other, "public", "keygen", "k"])
    run([other, "public", "sign", "--signer", "k.signer", "public.log"], input=lines)
    with mounted(folder, [other, "mount", *signer]) as mount:
        Load(220, 1, 100_000).run(mount / "a.log")

    def audit(name: str, size: int, tags: int) -> list[str]:
        log = Log.sign(folder / name, size, tags).path
        keys = ["--key", KEY, "--hosts", f"{log}.hosts", "--nonce", NONCE]
        return ["verify", *keys, "--jobs", "1", str(log)]

    return {
        "an audit log of 300 kB": audit("audit-short", 300_000, 0),
        "an audit log, tags=0": audit("audit-0", LOG_BYTES, 0),
        "an audit log, tags=1": audit("audit-1", LOG_BYTES, 1),
        "a file log": ["verify", *auditor, "file.log"],
        "a mount": ["verify", *auditor, "--mount", "logs", "logs"],
        "a public log": ["public", "verify", "--pub", "k.pub", "--partial", "public.log"],
    }


def run() -> Results:
    if not os.environ.get("BASELINE"):
        print("baseline: SKIPPED, because BASELINE does not name another build's folder")
        return Results()
    other = str(Path(os.environ["BASELINE"]).resolve() / "quicklog")
    programs = {"this build": str(BUILD / "quicklog"), "the baseline": other}
    rows, targets = {}, []
    with tempfile.TemporaryDirectory(dir=BUILD) as name:
        for kind, words in make_logs(Path(name), other).items():
            commands = [Command([each, *words], "Verdict: intact") for each in programs.values()]
            rounds = [[cpu_ms(each, Path(name)) for each in commands] for _ in range(ROUNDS)]
            rows[kind] = dict(zip(programs, map(Figure.of, zip(*rounds, strict=True)), strict=True))
            ratio = statistics.median(ours / theirs for ours, theirs in rounds)
            targets.append(Target(f"verifying {kind}: over the baseline", ratio, at_most=1.03))
    return Results([Table("baseline", "Verifying, in CPU time", "ms", rows)], targets)
