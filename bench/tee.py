# SPDX-License-Identifier: MIT
"""What it costs `quicklog sign` to have its keys in OP-TEE, by the size of a record and a batch.

The guest's clock counts the instructions of both worlds. A batch is a segment: its records cross
together, and its seal once more.
"""

import tempfile
from functools import partial
from pathlib import Path

from qlguest import Auditor, compile_program
from qlguest.tee import ARCH, STORAGE, TeeGuest, tee_machine
from results import Figure, Results, Table, Target, alternate

RECORDS = 2000
ROUNDS = 3
SIZES = (64, 256, 1024)
BATCHES = (10, 100, 1000)
STATES = {"ordinary": "", "TEE": "--tee"}
NOTE = "Counted in an emulated guest. A real switch of worlds also costs cache and TLB misses."


def _instructions(guest: TeeGuest, state: str, options: str, source: str) -> float:
    log = "secret.log" if "--encrypt" in options else "plain.log"
    sign = f"quicklog sign --state /tmp/{state} {options} /tmp/{state}-logs/{log}"
    return float(guest.run(f"stopwatch /dev/null {sign} <{source}").stdout)


def _compare(guest: TeeGuest, options: str, source: str) -> dict[str, Figure]:
    return alternate({s: partial(_instructions, guest, s, options, source) for s in STATES}, ROUNDS)


def _check(guest: TeeGuest, auditor: Auditor, state: str) -> None:
    nonce = "5a" * 16
    guest.run(f"quicklog seal --state /tmp/{state} --nonce {nonce}")
    for log in guest.fetch(f"/tmp/{state}-logs", guest.folder / state).glob("*.log"):
        report = auditor.verify(log, "--host", state, "--nonce", nonce)
        if report.verdict != "intact":
            raise RuntimeError(f"the {state} signer's log is not intact: {report}")


def run() -> Results:
    stopwatch = compile_program(Path(__file__).with_name("workloads") / "stopwatch.c", ARCH)
    costs: dict[str, dict[str, Figure]] = {}
    ratios: dict[str, dict[str, Figure]] = {}
    with (
        tempfile.TemporaryDirectory() as folder,
        TeeGuest(Path(folder), tee_machine((stopwatch,), icount=True)) as guest,
    ):
        auditor = Auditor(guest.folder)
        guest.start()
        # All stays in memory: while a guest waits for its disk, its clock jumps.
        guest.run(f"mkdir -p {STORAGE}; mount -t tmpfs storage {STORAGE}; killall tee-supplicant")
        guest.wait_for("! pidof tee-supplicant")
        guest.start_supplicant()
        guest.write("/tmp/auditor.pub", auditor.public_key.read_bytes())
        for state, option in STATES.items():
            enrol = f"quicklog enroll --state /tmp/{state} --name {state} {option} /tmp/auditor.pub"
            auditor.trust(guest.run(f"mkdir /tmp/{state}-logs; {enrol}").stdout)
            _instructions(guest, state, "", "/dev/null")
        start = _compare(guest, "", "/dev/null")
        cases = [(f"batches of {n:,}", f"--segment {n}") for n in BATCHES]
        cases += [("batches of 100, encrypted", "--segment 100 --encrypt")]
        for size in SIZES:
            guest.write("/tmp/input", (b"x" * (size - 1) + b"\n") * RECORDS)
            for name, options in cases:
                each = {
                    state: (figure.median - start[state].median) / RECORDS
                    for state, figure in _compare(guest, options, "/tmp/input").items()
                }
                column = f"{size:,} B"
                costs.setdefault(name, {})[column] = Figure.of([each["TEE"]])
                ratios.setdefault(name, {})[column] = Figure.of([each["TEE"] / each["ordinary"]])
        for state in STATES:
            _check(guest, auditor, state)
    opening = {state: {"instructions": figure} for state, figure in start.items()}
    return Results(
        [
            Table("tee", "A record, signed in the TEE", "instructions", costs, NOTE),
            Table("tee-ratio", "The same, over the ordinary signer", "ratio", ratios),
            Table("tee-start", "Starting the signer, and ending it", "instructions", opening),
        ],
        [
            Target(
                "the TEE over the ordinary signer: 256 B, batches of 100",
                ratios["batches of 100"]["256 B"].median,
            )
        ],
    )
