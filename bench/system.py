# SPDX-License-Identifier: MIT
"""What QuickLog costs system calls and applications: workloads/run-workloads on each kind of host.

The baseline is always the same host before QuickLog was installed: its stock kernel, and auditd
with no plugin. A signing host runs the exporter as the packages do.

Run as a program, with that script's output from a real host, before and after installing QuickLog,
it prints the same tables.
"""

import contextlib
import shutil
import sys
import tempfile
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from qlguest import (
    AuditedHost,
    Machine,
    build_kernel,
    build_modules,
    compile_program,
    signing_modules,
    stock_drivers,
    stock_kernel,
)
from qlguest.audited_host import EXPORTED_SEAL, LOG_FOLDER, PLUGIN_SETTINGS, RECORD_FOLDER
from qlguest.packages import output_of
from qlguest.paths import SCRIPTS
from results import Figure, Results, Table, Target

HERE = Path(__file__).parent
PACKAGES = ("nginx", "apache2-bin", "apache2-utils", "haproxy", "redis-tools", "redis-server")
SERVERS = ("nginx", "Apache", "HAProxy", "Redis")
EMULATED = "Counted in an emulated guest with one CPU, where wall time means nothing."
ROUNDS = 3
BOOTS_MAX = 4

Samples = dict[str, list[float]]
Figures = dict[str, Figure]


@dataclass(frozen=True)
class Setup:
    name: str
    flavour: str  # of scripts/build-kernel, or "debian" for Debian's own image
    tags: int | None = None  # None where nothing signs
    as_plugin: bool = False
    records: bool = False  # `quicklog record` runs in auditd's place

    @property
    def baseline(self) -> "Setup":
        return DEBIAN if self.flavour == "debian" else STOCK


STOCK = Setup("before QuickLog", "stock")
UNSIGNED = Setup("cheaper records, no signing", "off")
PATCH = Setup("the patch", "default", 32)
AGGREGATE = Setup("QuickLog2: tags=0", "default", 0)
TAGS = Setup("QuickLog: tags=1", "default", 1)
PLUGIN = Setup("the patch, exporting as a plugin", "default", 32, as_plugin=True)
DEBIAN = Setup("Debian's image before QuickLog", "debian")
MODULE = Setup("the module", "debian", 32)
RECORDERS = (
    Setup("the patch, `record` for auditd", "default", 32, records=True),
    Setup("the module, `record` for auditd", "debian", 32, records=True),
)
SETUPS = (STOCK, UNSIGNED, PATCH, AGGREGATE, TAGS, DEBIAN, MODULE)


def machine_for(setup: Setup, packages: tuple[str, ...], modules: tuple[Path, ...]) -> Machine:
    folder = HERE / "workloads"
    programs = [compile_program(source) for source in sorted(folder.glob("*.c"))]
    if setup.flavour == "debian":
        kernel = stock_kernel("6.12")
        modules += stock_drivers("6.12") if setup.tags is None else signing_modules("6.12")
    else:
        kernel = build_kernel(flavour=setup.flavour)
    tags = () if setup.tags is None else (f"quicklog.tags={setup.tags}",)
    return Machine(
        kernel,
        parameters=("norandmaps", "nokaslr", *tags),
        icount=True,
        memory_mib=1024,
        packages=packages,
        programs=(*programs, folder / "run-workloads", folder / "forensic.rules"),
        modules=modules,
    )


def check(host: AuditedHost, setup: Setup) -> None:
    """A host that dropped records, or exported no seal, did less work than it should."""
    if "lost 0\n" not in host.run("auditctl -s").stdout:
        sys.exit(f"bench: {setup.name}: records were lost, so the figures mean nothing")
    if setup.tags is None:
        if host.run("grep -l quicklog /proc/[0-9]*/comm", check=False).stdout:
            sys.exit(f"bench: {setup.name}: a process of ours runs in the baseline")
        return
    nonce = host.seal()
    host.wait_for(f"grep -q {nonce} {EXPORTED_SEAL}")
    report = host.auditor.verify(host.fetch_log(), "--nonce", nonce)
    if report.verdict != "intact":
        sys.exit(f"bench: {setup.name}: the log is {report.verdict}")


@contextlib.contextmanager
def running(
    setup: Setup, log_format: str, packages: tuple[str, ...] = (), modules: tuple[Path, ...] = ()
) -> Iterator[AuditedHost]:
    print(f"Booting: {setup.name}, {log_format}", file=sys.stderr)
    settings = {"log_format": log_format, "flush": "NONE", "max_log_file": "500"}
    with (
        tempfile.TemporaryDirectory() as scratch,
        AuditedHost(Path(scratch), machine_for(setup, packages, modules), settings) as host,
    ):
        host.boot()
        # The log stays in memory: while a guest waits for its disk, its clock jumps.
        folder = RECORD_FOLDER if setup.records else LOG_FOLDER
        host.run(f"mkdir -p {folder}; mount -t tmpfs -o mode=700,size=700m log {folder}")
        host.configure()
        if setup.tags is None:
            host.run(f"rm {PLUGIN_SETTINGS}")
        elif setup.as_plugin:
            host.use_plugin()
        if setup.records:
            host.record = "max_log_file = 500\n"
            host.start_recorder()
        else:
            host.start_auditd()
        if setup.tags is not None:
            host.enroll()
            host.run("quicklog open")
        yield host
        check(host, setup)


def parse(output: str) -> Samples:
    samples: Samples = defaultdict(list)
    for line in output.splitlines():
        workload, column, value = line.split("\t")
        samples[workload if column == "all" else f"{workload} {column}"].append(float(value))
    return samples


def figures_of(output: str) -> Figures:
    return {name: Figure.of(each) for name, each in parse(output).items()}


def measure(host: AuditedHost, part: str, count: int) -> str:
    return host.run(f"run-workloads {part} {count} {ROUNDS}", timeout=3600).stdout


def scaled(figure: Figure, less: float = 0, times: float = 1) -> Figure:
    return Figure(*((value - less) * times for value in (figure.median, figure.low, figure.high)))


def ratios(figures: Figures, base: Figures) -> Figures:
    return {name: scaled(each, times=1 / base[name].median) for name, each in figures.items()}


def compare(name: str, title: str, unit: str, runs: Mapping[Setup, Figures]) -> list[Table]:
    over = {s.name: ratios(runs[s], runs[s.baseline]) for s in runs if s != s.baseline}
    return [
        Table(name, title, unit, {setup.name: runs[setup] for setup in runs}, EMULATED),
        Table(f"{name}-ratio", f"{title}, over the host before QuickLog", "ratio", over),
    ]


def run_openat() -> Results:
    runs: dict[Setup, Figures] = defaultdict(dict)
    for log_format in ("RAW", "ENRICHED"):
        for setup in (*SETUPS, PLUGIN, *(RECORDERS if log_format == "RAW" else ())):
            with running(setup, log_format) as host:
                figures = figures_of(measure(host, "openat", 2048))
            runs[setup].setdefault("the caller", figures["the caller"])
            runs[setup][f"all, {log_format}"] = figures["all processes"]
    tables = compare("openat", "An audited openat", "instructions", runs)
    patch, module = (tables[1].rows[setup.name] for setup in (PATCH, MODULE))
    signing = ratios(runs[PATCH], runs[UNSIGNED])
    what = "an audited openat over the host before QuickLog"
    targets = [
        Target(f"{what}: the patch, all processes", patch["all, RAW"].median, at_most=0.8),
        Target("the same, the caller alone", patch["the caller"].median, at_most=0.6),
        Target("the module, all processes", module["all, RAW"].median, at_most=1),
        Target("signing and exporting alone, all processes", signing["all, RAW"].median),
    ]
    targets += [
        Target(f"{s.name}, all processes", tables[1].rows[s.name]["all, RAW"].median, at_most=0.6)
        for s in RECORDERS
    ]
    return Results(tables, targets)


def run_syscalls() -> Results:
    runs = {}
    for setup in SETUPS:
        with running(setup, "RAW") as host:
            runs[setup] = figures_of(measure(host, "syscalls", 128))
    return Results(compare("syscalls", "A system call's caller, by threads", "instructions", runs))


def effect_shows(figure: Figure, base: Figure) -> bool:
    return abs(figure.median - base.median) > (figure.high - figure.low) + (base.high - base.low)


def run_applications() -> Results:
    """Boots a host and its baseline again while scheduling could explain what sets them apart."""
    outputs = dict.fromkeys(SETUPS, "")
    unclear = set(SETUPS)
    for _ in range(BOOTS_MAX):
        for setup in (each for each in SETUPS if each in unclear):
            with running(setup, "RAW", PACKAGES) as host:
                outputs[setup] += measure(host, "applications", 100)
        runs = {setup: figures_of(output) for setup, output in outputs.items()}
        unclear = {
            each
            for s in SETUPS
            for server in SERVERS
            if s != s.baseline and not effect_shows(runs[s][server], runs[s.baseline][server])
            for each in (s, s.baseline)
        }
    if unclear:
        names = ", ".join(sorted(setup.name for setup in unclear))
        print(f"bench: the spread is still as large as the effect for: {names}", file=sys.stderr)
    tables = compare("applications", "100 requests", "instructions in the whole guest", runs)
    targets = [
        Target(
            f"{', '.join(SERVERS)} over the host before QuickLog, at worst: {setup.name}",
            max(tables[1].rows[setup.name][server].median for server in SERVERS),
            at_most=1,
        )
        for setup in (PATCH, MODULE)
    ]
    return Results(tables, targets)


def signing_table(figures: Figures, unit: str, note: str = "") -> Table:
    sizes = [name.removeprefix("none ") for name in figures if name.startswith("none ")]
    modes = {"tags=32": "groups", AGGREGATE.name: "aggregate", TAGS.name: "tags"}
    rows = {
        name: {s: scaled(figures[f"{mode} {s}"], less=figures[f"none {s}"].median) for s in sizes}
        for name, mode in modes.items()
    }
    return Table("in-kernel", "Signing one record in the kernel", unit, rows, note)


def run_in_kernel() -> Results:
    with tempfile.TemporaryDirectory() as sources:
        output_of(SCRIPTS / "export-module", sources)
        shutil.copytree(HERE / "module", sources, dirs_exist_ok=True)
        modules = tuple(build_modules(Path(sources)))
    with running(PATCH, "RAW", modules=modules) as host:
        figures = figures_of(measure(host, "in-kernel", 2048))
    return Results([signing_table(figures, "instructions", EMULATED)])


def main(names: list[str]) -> None:
    saved = {name: figures_of(Path(name).read_text()) for name in names}
    if len(names) == 1:
        print(signing_table(saved[names[0]], "ns"))
    elif names:
        over = {name: ratios(saved[name], saved[names[0]]) for name in names[1:]}
        print(Table("host", "Workloads", "ns", saved), end="\n\n")
        print(Table("host-ratio", f"Workloads, over {names[0]}", "ratio", over))
    else:
        sys.exit("usage: system.py BEFORE AFTER... | system.py IN-KERNEL")


if __name__ == "__main__":
    main(sys.argv[1:])
