# SPDX-License-Identifier: MIT
"""Signing and verifying single records: the tables and targets for what micro/ measures."""

from pathlib import Path

from qlguest.packages import output_of
from qlguest.paths import BUILD
from results import Figure, Results, Table, Target

PROGRAM = BUILD / "bench/micro-bench"
SAMPLE = Path(__file__).parent / "sample.log"
KENNY = "KennyLoggings*"
KENNY_NOTE = "* A reimplementation from the paper's description, on libsodium."


def backend() -> str:
    return output_of(PROGRAM, "--backend")


def run() -> Results:
    figures: dict[str, dict[str, dict[str, Figure]]] = {}
    for line in output_of(PROGRAM, SAMPLE).splitlines():
        table, contender, column, *samples = line.split("\t")
        row = figures.setdefault(table, {}).setdefault(contender, {})
        row[column] = Figure.of([float(each) for each in samples])

    def ratio(table: str, column: str, dividend: str, divisor: str) -> float:
        return figures[table][dividend][column].median / figures[table][divisor][column].median

    ours = f"QuickLog2, {backend()}"
    no_keys = f"{KENNY}, keys given"
    tables = [
        Table("verify", "Verify", "ns a record", figures["verify"], KENNY_NOTE),
        Table("sign", "Sign", "ns a record", figures["sign"], KENNY_NOTE),
        Table("sign-parts", "Parts of signing", "ns a record", figures["parts"]),
    ]
    targets = [
        Target(
            "verify, 256 B: speed over KennyLoggings",
            ratio("verify", "256 B", KENNY, ours),
            at_least=10,
        ),
        Target(
            "verify, 256 B: time over the AES limit",
            ratio("verify", "256 B", ours, "AES limit"),
            at_most=1.3,
        ),
        Target(
            "sign, 256 B: speed over KennyLoggings",
            ratio("sign", "256 B", KENNY, ours),
            at_least=1.5,
        ),
        Target("the same, without its key generation", ratio("sign", "256 B", no_keys, ours)),
        Target(
            "sign, a four-record event: speed over KennyLoggings",
            ratio("sign", "event", KENNY, ours),
            at_least=3.5,
        ),
    ]
    return Results(tables, targets)
