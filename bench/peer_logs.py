# SPDX-License-Identifier: MIT
"""The same records as a sealed systemd journal and as a syslog-ng secure log.

Debian's packages are unpacked in the cache. Nothing is installed, and no service is started.
"""

import os
import platform
import re
import subprocess
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from qlguest.packages import library_folders, unpack
from qlguest.paths import triplet

ARCH = platform.machine().replace("aarch64", "arm64")
SYSTEMD = ["systemd", "libsystemd-shared", "systemd-journal-remote"]
SYSLOG_NG = ["syslog-ng-core", "syslog-ng-mod-slog"]

# journalctl keeps the sealing key under /var/log, so this runs in a mount namespace of its own.
SEAL_JOURNAL = """set -e
mount -t tmpfs tmpfs /var/log
mkdir -p "/var/log/journal/$(cat /etc/machine-id)"
"$1" --setup-keys --interval=15min >journal.key
"$2" --seal=yes --compress=no --split-mode=none --output="$PWD/sealed.journal" journal.export
"""


@dataclass(frozen=True)
class Command:
    """A contender's command, and what it must print if it did the whole job."""

    words: Sequence[str | Path]
    must_print: str
    environment: dict[str, str] | None = None
    status: int = 0

    def run(self, folder: Path) -> str:
        done = subprocess.run(
            self.words,
            cwd=folder,
            env=self.environment,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            check=False,
        )
        if done.returncode != self.status or not re.search(self.must_print, done.stdout):
            raise RuntimeError(f"{self.words[0]} exited {done.returncode}:\n{done.stdout[-2000:]}")
        return done.stdout


def _program(package: str, name: str) -> Path:
    return next(
        path
        for path in unpack(package, ARCH).rglob(name)
        if path.is_file() and os.access(path, os.X_OK)
    )


def _environment(packages: list[str], private_folder: str) -> dict[str, str]:
    folders = [unpack(package, ARCH) / private_folder for package in packages]
    folders += library_folders(packages, ARCH)
    return {"PATH": os.environ["PATH"], "LD_LIBRARY_PATH": ":".join(map(str, folders))}


def journal(folder: Path, records: list[bytes]) -> Command:
    """Each record is one entry with a MESSAGE alone: the least that a journal can hold of it."""
    environment = _environment(SYSTEMD, f"usr/lib/{triplet(ARCH)}/systemd")
    journalctl = _program("systemd", "journalctl")
    # No entry may be older than the sealing key, which is made next.
    now = (time.time_ns() // 1000) + 120_000_000
    with (folder / "journal.export").open("wb") as export:
        for number, record in enumerate(records, 1):
            export.write(
                b"__REALTIME_TIMESTAMP=%d\n__MONOTONIC_TIMESTAMP=%d\n_BOOT_ID=%s\nMESSAGE=%s\n\n"
                % (now + number, number, b"1" * 32, record)
            )
    unshare = ["unshare", "--mount", "--propagation=private"]
    unshare += ["--map-root-user"] * (os.geteuid() != 0)
    converter = _program("systemd-journal-remote", "systemd-journal-remote")
    sealing = [*unshare, "sh", "-c", SEAL_JOURNAL, "sh", str(journalctl), str(converter)]
    Command(sealing, "", environment).run(folder)
    # A journal rotates when its hash table fills, so there may be several files.
    files = [f"--file={path.name}" for path in sorted(folder.glob("sealed*.journal"))]
    headers = Command([str(journalctl), "--header", *files], "SEALED", environment).run(folder)
    entries = sum(map(int, re.findall(r"Entry objects: (\d+)", headers)))
    if entries != len(records):
        raise RuntimeError(f"the journal holds {entries} entries, not {len(records)}")
    key = (folder / "journal.key").read_text().strip()
    verify = [str(journalctl), "--verify", f"--verify-key={key}", *files]
    return Command(verify, rf"(PASS.*\n=> Validated from.*\n){{{len(files)}}}", environment)


def _slog(name: str, arguments: str, must_print: str = "", status: int = 0) -> Command:
    environment = _environment(SYSLOG_NG, "usr/lib/syslog-ng")
    modules = unpack("syslog-ng-mod-slog", ARCH).glob("usr/lib/syslog-ng/*")
    environment["LD_LIBRARY_PATH"] += "".join(f":{path}" for path in modules)
    words: list[str | Path] = [_program("syslog-ng-mod-slog", name), *arguments.split()]
    return Command(words, must_print, environment, status)


def secure_log_writer(folder: Path, records: list[bytes]) -> Command:
    """Writes the records to slog.plain, from which the command makes slog."""
    (folder / "slog.plain").write_bytes(b"".join(record + b"\n" for record in records))
    (folder / "slog.mac0").touch()
    _slog("slogkey", "-m slog.master").run(folder)
    _slog("slogkey", "-d slog.master bench 1 slog.key0").run(folder)
    # A new log has no MAC to continue from. slogencrypt then does its work, but exits 1.
    files = "-k slog.key0 -m slog.mac0 slog.key slog.mac slog.plain slog"
    return _slog("slogencrypt", files, "All data successfully imported", status=1)


def secure_log(folder: Path, records: list[bytes]) -> Command:
    """slogverify also decrypts, and writes the plain text: here, to /dev/null."""
    secure_log_writer(folder, records).run(folder)
    return _slog("slogverify", "-k slog.key0 -m slog.mac slog /dev/null", "Aggregated MAC matches")
