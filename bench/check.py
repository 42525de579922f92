# SPDX-License-Identifier: MIT
"""What `check` adds to its ssh connections, and an audit's memory under many findings.

The hosts are folders behind one sshd on the loopback. Each runs the real `quicklog serve`, and
sign-log plays its kernel. All of that shares the auditor's CPUs, and so counts against `check`.
"""

import contextlib
import json
import os
import socket
import subprocess
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from peer_logs import Command
from qlguest.network import free_port
from qlguest.paths import BUILD
from qlguest.sshd import write_sshd
from results import Figure, Results, Table, Target, alternate

SAMPLE = Path(__file__).with_name("sample.log")
QUICKLOG, SIGN_LOG = BUILD / "quicklog", BUILD / "bench/sign-log"
CHECKED_HOSTS = 500
PARALLEL = 16
ROUNDS = 3
DAMAGED_HOSTS = 5000
FINDINGS_EACH = 10
STATUS = {
    "version": 1, "state": "open", "backend": "aesni", "tags": 0, "segment_size": 1024, "tick": 10,
    "idle_tick": 600, "stream": 0, "segment": 0, "records": 0, "faults": 0, "dropped": 0,
    "signed": 0, "signed_portable": 0, "last_seal_age": 1, "queued": 0,
}  # fmt: skip


def is_listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@contextlib.contextmanager
def sshd(folder: Path) -> Iterator[Path]:
    """Yields the client's settings. The cheapest key exchange makes ssh hard to match."""
    port = free_port()
    for name in "host_key", "key":
        Command(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", name], "").run(folder)
    (folder / "known_hosts").write_text("* " + (folder / "host_key.pub").read_text())
    (folder / "ssh_config").write_text(
        f"HostName 127.0.0.1\nPort {port}\nHostKeyAlias host\nKexAlgorithms curve25519-sha256\n"
        f"UserKnownHostsFile {folder}/known_hosts\nIdentityAgent none\nIdentityFile {folder}/key\n"
    )
    (folder / "sshd_config").write_text(
        f"ListenAddress 127.0.0.1:{port}\nHostKey {folder}/host_key\nPidFile none\nStrictModes no\n"
        f"AuthorizedKeysFile {folder}/key.pub\nMaxStartups 300\nAcceptEnv QUICKLOG_ROOT\n"
        f"SetEnv HOME={folder} PATH={folder}/bin:/usr/bin:/bin\n"
    )
    command = [str(write_sshd(folder)), "-D", "-E", "/dev/null", "-f", f"{folder}/sshd_config"]
    with subprocess.Popen(command) as daemon:
        try:
            while daemon.poll() is None and not is_listening(port):
                time.sleep(0.05)
            yield folder / "ssh_config"
        finally:
            daemon.terminate()


def add_host(folder: Path, name: str) -> None:
    root = folder / "hosts" / name
    control = root / "sys/kernel/security/quicklog"
    for path in control, root / "var/log/audit":
        path.mkdir(parents=True)
    words = ["--boot", f"{folder}/auditor/auditor.key", name, str(SAMPLE), "16000"]
    Command([SIGN_LOG, *words], "", {"QUICKLOG_ROOT": str(root)}).run(folder)
    line = (root / "hosts").read_text()
    status = STATUS | {"host": line.split()[1]}
    (control / "status").write_text("".join(f"{key}={value}\n" for key, value in status.items()))
    address = {"host": name, "address": name, "ssh": ["-o", f"SetEnv=QUICKLOG_ROOT={root}"]}
    for file, text in ("hosts", line), ("addresses", json.dumps(address) + "\n"):
        with (folder / "auditor" / file).open("a") as out:
            out.write(text)


def seconds(command: Command, folder: Path) -> float:
    start = time.perf_counter()
    command.run(folder)
    return time.perf_counter() - start


def check_against_ssh(folder: Path) -> tuple[Table, Target]:
    names = [f"host{number:03}" for number in range(CHECKED_HOSTS)]
    environment = os.environ | {"QUICKLOG_DIR": f"{folder}/auditor", "QUICKLOG_ROOT": str(folder)}
    Command([QUICKLOG, "init"], "Made a key", environment).run(folder)
    for name in names:
        add_host(folder, name)
    (folder / "names").write_text("".join(f"{name}\n" for name in names))
    (folder / "bin").mkdir()
    (folder / "bin/quicklog").write_text(f'#!/bin/sh\nexec {SIGN_LOG} --answer {QUICKLOG} "$@"\n')
    (folder / "bin/quicklog").chmod(0o755)
    with sshd(folder) as config:
        options = ["--ssh-config", str(config), "--parallel", str(PARALLEL)]
        check = Command([QUICKLOG, "check", *options], f": {len(names)} intact", environment)
        each = ["ssh", "-F", str(config), "{}", "true"]
        bare = Command(["xargs", "-a", "names", f"-P{PARALLEL}", "-I{}", *each], r"\A\Z")
        check.run(folder)
        os.sync()
        times = alternate(
            {"check": lambda: seconds(check, folder), "ssh": lambda: seconds(bare, folder)}, ROUNDS
        )
    column = f"{len(names)} hosts, {PARALLEL} at a time"
    rows = {"quicklog check": {column: times["check"]}, "ssh HOST true": {column: times["ssh"]}}
    ratio = times["check"].median / times["ssh"].median
    return (
        Table("check", "A check that finds no new record", "s", rows),
        Target(f"check of {len(names)} hosts, time against bare ssh", ratio, at_most=1.5),
    )


def damaged(log: bytes) -> bytes:
    """Changes the last record of each of the first few segments."""
    lines = log.splitlines(keepends=True)
    seals = [at for at, line in enumerate(lines) if b"op=quicklog-seal" in line]
    for at in seals[1 : 1 + FINDINGS_EACH]:
        lines[at - 1] = lines[at - 1].replace(b"): ", b"): x", 1)
    return b"".join(lines)


def peak_megabytes(folder: Path) -> float:
    words = ["audit", "--key", "auditor.key", "--hosts", "hosts", "--state", "state"]
    words += ["--witness", "witness", "--now", "@1798100000", "--html", "fleet.html"]
    words += ["--metrics", "fleet.prom", "archive"]
    # A child's peak starts at that of the process that forked it, so `time` must be that one.
    timed = ["/usr/bin/time", "--quiet", "-f", "%M", "-o", "peak", str(QUICKLOG), *words]
    expected = f"tampered; {DAMAGED_HOSTS * FINDINGS_EACH:,} open findings"
    Command(timed, expected, os.environ | {"QUICKLOG_ROOT": str(folder)}, status=1).run(folder)
    return int((folder / "peak").read_text()) * 1024 / 1e6


def memory_under_findings(folder: Path) -> tuple[Table, Target]:
    Command([QUICKLOG, "keygen", "auditor"], "").run(folder)
    with (folder / "hosts").open("w") as hosts, (folder / "witness").open("w") as witness:
        for name in (f"host{number:04}" for number in range(DAMAGED_HOSTS)):
            words = ["--days", "auditor.key", name, str(SAMPLE), "8", "8"]
            witness.write(Command([SIGN_LOG, *words], "seal").run(folder))
            hosts.write((folder / f"{name}.hosts").read_text())
            log = b"".join((folder / f"{name}.{day}").read_bytes() for day in (1, 2))
            (folder / "archive" / name).mkdir(parents=True)
            (folder / "archive" / name / "audit.log").write_bytes(damaged(log))
    peaks = {run: peak_megabytes(folder) for run in ("that finds them", "after that")}
    title = f"Peak memory of an audit of {DAMAGED_HOSTS:,} hosts with {FINDINGS_EACH} findings each"
    rows = {"the audit": {run: Figure.of([peak]) for run, peak in peaks.items()}}
    return Table("findings", title, "MB", rows), Target(
        title, max(peaks.values()), " MB", at_most=128
    )


def run() -> Results:
    results = Results()
    for measure in check_against_ssh, memory_under_findings:
        with tempfile.TemporaryDirectory(dir=BUILD) as scratch:
            table, target = measure(Path(scratch).resolve())
        results.tables.append(table)
        results.targets.append(target)
    return results
