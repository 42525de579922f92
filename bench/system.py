# SPDX-License-Identifier: MIT
"""What signing costs system calls and applications: workloads/run-workloads under each kernel.

Run as a program, with that script's output from a real host under the stock kernel, QuickLog2 and
QuickLog, it prints the same tables.
"""

import shutil
import sys
import tempfile
from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path

from qlguest import AuditedHost, Machine, build_kernel, build_modules, compile_program
from qlguest.packages import output_of
from qlguest.paths import SCRIPTS
from results import Figure, Results, Table, Target

HERE = Path(__file__).parent
STOCK, AGGREGATE, TAGS = "stock", "QuickLog2", "QuickLog"
SERVERS = ("nginx", "apache2-bin", "apache2-utils", "haproxy", "redis-tools", "redis-server")
# The log stays in memory: while a guest waits for its disk, its clock jumps.
SETTINGS = {"log_format": "RAW", "flush": "NONE", "max_log_file": "500"}
EMULATED = "Counted in an emulated guest with one CPU, where wall time means nothing."
WHOSE = 'In the calling thread; "all told" adds kauditd and auditd.'
ROUNDS = 3

Figures = dict[str, Figure]


def parse(output: str) -> Figures:
    samples: dict[str, list[float]] = defaultdict(list)
    for line in output.splitlines():
        workload, column, value = line.split("\t")
        samples[workload if column == "all" else f"{workload} {column}"].append(float(value))
    return {name: Figure.of(each) for name, each in samples.items()}


def run_in_guest(
    kernel: str,
    part: str,
    count: int,
    packages: tuple[str, ...] = (),
    modules: tuple[Path, ...] = (),
) -> Figures:
    folder = HERE / "workloads"
    programs = [compile_program(source) for source in sorted(folder.glob("*.c"))]
    machine = Machine(
        build_kernel(flavour="stock" if kernel == STOCK else "default"),
        parameters=(f"quicklog.tags={int(kernel == TAGS)}", "norandmaps", "nokaslr"),
        icount=True,
        memory_mib=1024,
        packages=packages,
        programs=(*programs, folder / "run-workloads", folder / "forensic.rules"),
        modules=modules,
    )
    print(f"Running {part} on the {kernel} kernel", file=sys.stderr)
    with (
        tempfile.TemporaryDirectory() as scratch,
        AuditedHost(Path(scratch), machine, SETTINGS) as host,
    ):
        host.boot()
        host.run("mount -t tmpfs -o mode=700,size=700m log /var/log/audit")
        host.configure()
        host.start_auditd()
        if kernel != STOCK:
            host.enroll()
            host.run("quicklog open")
        output = host.run(f"run-workloads {part} {count} {ROUNDS}", timeout=3600).stdout
        if "lost 0\n" not in host.run("auditctl -s").stdout:
            sys.exit(f"bench: the {kernel} kernel lost records, so its figures mean nothing")
        if kernel != STOCK and not modules:
            report = host.verify()
            if report.verdict != "intact":
                sys.exit(f"bench: the {kernel} kernel's log is {report.verdict}")
    return parse(output)


def over(figure: Figure, base: Figure, scale: float) -> Figure:
    return Figure(
        *((value - base.median) * scale for value in (figure.median, figure.low, figure.high))
    )


def compare(
    name: str, title: str, unit: str, runs: Mapping[str, Figures], note: str = ""
) -> list[Table]:
    overhead = {
        kernel: {
            column: over(runs[kernel][column], base, 100 / base.median)
            for column, base in runs[STOCK].items()
        }
        for kernel in (AGGREGATE, TAGS)
    }
    return [
        Table(name, title, unit, runs, note),
        Table(f"{name}-overhead", f"{title}, over stock", "%", overhead),
    ]


def run_syscalls() -> Results:
    runs = {kernel: run_in_guest(kernel, "syscalls", 128) for kernel in (STOCK, AGGREGATE, TAGS)}
    tables = compare(
        "syscalls", "A system call, by threads", "instructions", runs, f"{EMULATED} {WHOSE}"
    )
    targets = []
    for kernel, bound in ((AGGREGATE, 3), (TAGS, 5)):
        overhead = tables[1].rows[kernel]
        measure = f"an audited openat, {kernel}: instructions over stock"
        targets.append(Target(measure, overhead["open 1"].median, "%", at_most=bound))
        targets.append(Target("the same, all told", overhead["open, all told"].median, "%"))
    return Results(tables, targets)


def run_applications() -> Results:
    runs = {
        kernel: run_in_guest(kernel, "applications", 100, SERVERS)
        for kernel in (STOCK, AGGREGATE, TAGS)
    }
    return Results(
        compare("applications", "100 requests", "instructions in the whole guest", runs, EMULATED)
    )


def signing_table(figures: Figures, unit: str, note: str = "") -> Table:
    sizes = [name.removeprefix("none ") for name in figures if name.startswith("none ")]
    rows = {
        name: {size: over(figures[f"{mode} {size}"], figures[f"none {size}"], 1) for size in sizes}
        for name, mode in ((AGGREGATE, "aggregate"), (TAGS, "tags"))
    }
    return Table("in-kernel", "Signing one record in the kernel", unit, rows, note)


def run_in_kernel() -> Results:
    with tempfile.TemporaryDirectory() as sources:
        output_of(SCRIPTS / "export-module", sources)
        shutil.copytree(HERE / "module", sources, dirs_exist_ok=True)
        modules = tuple(build_modules(Path(sources)))
    figures = run_in_guest(AGGREGATE, "in-kernel", 2048, modules=modules)
    return Results([signing_table(figures, "instructions", EMULATED)])


if __name__ == "__main__":
    saved = [parse(Path(name).read_text()) for name in sys.argv[1:]]
    if len(saved) == 1:
        print(signing_table(saved[0], "ns"))
    elif len(saved) == 3:
        runs = dict(zip((STOCK, AGGREGATE, TAGS), saved, strict=True))
        print(*compare("host", "Workloads", "ns", runs), sep="\n\n")
    else:
        sys.exit("usage: system.py STOCK QUICKLOG2 QUICKLOG | system.py IN-KERNEL")
