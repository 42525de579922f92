# SPDX-License-Identifier: MIT
"""`make bench`: runs the parts of the suite, prints their tables, and writes JSON and plots."""

import dataclasses
import json
import platform
import re
import sys
from collections.abc import Callable
from pathlib import Path

import baseline
import check
import file_logs
import files
import fleet
import many_files
import micro_tables
import mount
import public
import system
import tee
from plots import plot
from qlguest.paths import BUILD
from results import Results, markdown

PARTS: dict[str, Callable[[], Results]] = {
    "micro": micro_tables.run,
    "files": files.run,
    "baseline": baseline.run,
    "many-files": many_files.run,
    "openat": system.run_openat,
    "syscalls": system.run_syscalls,
    "applications": system.run_applications,
    "in-kernel": system.run_in_kernel,
    "fleet": fleet.run,
    "check": check.run,
    "file-logs": file_logs.run,
    "tee": tee.run,
    "mount": mount.run,
    "public": public.run,
}


def machine() -> dict[str, str]:
    models = re.findall(r"(?m)^model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    cpu = f"{models[0]}, {len(models)} CPUs" if models else platform.machine()
    return {"cpu": cpu, "backend": micro_tables.backend()}


def main(names: list[str]) -> None:
    if unknown := set(names) - set(PARTS):
        sys.exit(f"bench: no part is called {', '.join(unknown)}. Choose from: {' '.join(PARTS)}")
    folder = BUILD / "bench/results"
    folder.mkdir(parents=True, exist_ok=True)
    where = machine()
    print(f"{where['cpu']}; back end {where['backend']}. Medians, ± half the interquartile range.")
    targets = [["measure", "result", "target", ""]]
    for name in names or PARTS:
        results = PARTS[name]()
        for table in results.tables:
            print(f"\n{table}", flush=True)
            plot(table, folder / f"{table.name}.svg")
        targets += [target.cells for target in results.targets]
        record = {"machine": where, **dataclasses.asdict(results)}
        (folder / f"{name}.json").write_text(json.dumps(record, indent=1) + "\n")
    print(f"\n{markdown(targets)}\nJSON and plots are in {folder}")


if __name__ == "__main__":
    main(sys.argv[1:])
