# SPDX-License-Identifier: MIT
"""How verification grows with a log's rotated files, and with the logs in one folder.

Each figure is CPU time for ten times the files, over that for the few, in the same run.
"""

import statistics
import subprocess
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

from files import KEY, NONCE, Log, cpu_seconds
from mount import make_keys
from qlguest.paths import BUILD
from results import Figure, Results, Table, Target

FEW, MANY = 200, 2000
ROUNDS = 5
QUICKLOG = str(BUILD / "quicklog")
Maker = Callable[[Path, int], list[str]]


def call(folder: Path, *words: str, text: bytes = b"") -> None:
    subprocess.run([QUICKLOG, *words], cwd=folder, input=text, capture_output=True, check=True)


def lines_of(number: int) -> bytes:
    return b"time,request\n" + b"".join(b"%d,request %d\n" % (number, n) for n in range(20))


def rotate(folder: Path, count: int, *sign: str) -> None:
    for number in range(count, 0, -1):
        call(folder, *sign, "logs/app.log", text=lines_of(number))
        (folder / "logs/app.log").rename(folder / f"logs/app.log.{number}")
    call(folder, *sign, "logs/app.log", text=lines_of(0))


def audit_rotations(folder: Path, count: int) -> list[str]:
    call(folder, "keygen", "auditor")
    log = Log.sign(folder / "whole", 4000 * count, 32).path
    lines = log.read_bytes().splitlines(True)
    for number in range(count):
        piece = lines[number * len(lines) // count : (number + 1) * len(lines) // count]
        (folder / f"logs/audit.log.{count - number}").write_bytes(b"".join(piece))
    return ["verify", "--key", KEY, "--hosts", f"{log}.hosts", "--nonce", NONCE, "logs"]


def file_rotations(folder: Path, count: int) -> list[str]:
    signer, auditor = make_keys(folder, ratchet=0)
    rotate(folder, count, "sign", *signer)
    return ["verify", *auditor, "logs/app.log"]


def public_rotations(folder: Path, count: int) -> list[str]:
    call(folder, "public", "keygen", "k")
    rotate(folder, count, "public", "sign", "--signer", "k.signer")
    return ["public", "verify", "--pub", "k.pub", "--partial", "logs/app.log"]


def file_logs(folder: Path, count: int) -> list[str]:
    signer, auditor = make_keys(folder, ratchet=0)
    names = [f"logs/site{number}.log" for number in range(count)]
    for number, name in enumerate(names):
        call(folder, "sign", *signer, name, text=lines_of(number))
    return ["verify", *auditor, *names]


def damage(folder: Path) -> None:
    """The first byte of each file's second line, so that no file verifies."""
    for path in (folder / "logs").iterdir():
        if ".sig" not in path.name and ".seals" not in path.name:
            first, feed, rest = path.read_bytes().partition(b"\n")
            path.write_bytes(first + feed + b"#" + rest[1:])


def cpu_ms(folder: Path, words: list[str], status: int) -> float:
    before = cpu_seconds()
    done = subprocess.run([QUICKLOG, *words], cwd=folder, capture_output=True, check=False)
    if done.returncode != status:
        raise RuntimeError(f"{words[:2]} in {folder} exited {done.returncode}, not {status}")
    return 1000 * (cpu_seconds() - before)


def measure(root: Path, make: Maker, count: int) -> dict[str, list[float]]:
    folder = Path(tempfile.mkdtemp(dir=root))
    (folder / "logs").mkdir()
    verify = partial(cpu_ms, folder, make(folder, count))
    intact = [verify(0) for _ in range(ROUNDS)]
    damage(folder)
    return {"intact": intact, "damaged": [verify(1) for _ in range(ROUNDS)]}


def run() -> Results:
    makers: dict[str, Maker] = {
        "rotations of an audit log": audit_rotations,
        "rotations of a file log": file_rotations,
        "rotations of a public log": public_rotations,
        "file logs in one folder": file_logs,
    }
    rows, targets = {}, []
    with tempfile.TemporaryDirectory(dir=BUILD) as name:
        for kind, make in makers.items():
            few, many = (measure(Path(name), make, count) for count in (FEW, MANY))
            for state in few:
                row = f"{kind}, {state}"
                rows[row] = {f"{FEW}": Figure.of(few[state]), f"{MANY}": Figure.of(many[state])}
                ratio = statistics.median(many[state]) / statistics.median(few[state])
                targets.append(Target(f"ten times the {row}", ratio, at_most=12))
    return Results([Table("many-files", "Verifying many files, in CPU time", "ms", rows)], targets)
