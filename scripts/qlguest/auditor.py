# SPDX-License-Identifier: MIT
"""The auditor's side, outside every guest: a key pair, a hosts file and `quicklog verify`."""

import json
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .paths import BUILD


@dataclass(frozen=True)
class Report:
    log: Path
    status: int
    verdict: str
    verified: int
    uncovered: int
    findings: list[dict[str, Any]]

    @property
    def kinds(self) -> set[str]:
        return {finding["kind"] for finding in self.findings}


class Auditor:
    def __init__(self, folder: Path) -> None:
        self.key = folder / "auditor.key"
        self.public_key = folder / "auditor.pub"
        self.hosts = folder / "hosts"
        if not self.key.exists():
            folder.mkdir(parents=True, exist_ok=True)
            keygen = [str(BUILD / "quicklog"), "keygen", str(folder / "auditor")]
            subprocess.run(keygen, check=True, capture_output=True)

    def trust(self, enrolment_line: str) -> None:
        with self.hosts.open("a") as hosts:
            hosts.write(enrolment_line)

    def command(self, subcommand: str, log: Path, *options: str | Path) -> list[str]:
        """Returns the command line of `verify` or `cat`."""
        keys = ("--key", self.key, "--hosts", self.hosts)
        return [str(word) for word in (BUILD / "quicklog", subcommand, *keys, *options, log)]

    def verify(self, log: Path, *options: str | Path) -> Report:
        command = self.command("verify", log, "--json", *options)
        done = subprocess.run(command, capture_output=True, text=True, check=False)
        if not done.stdout:
            raise RuntimeError(f"verify exited with {done.returncode}: {done.stderr}")
        report = json.loads(done.stdout)
        fields = (report[name] for name in ("verdict", "verified", "uncovered", "findings"))
        return Report(log, done.returncode, *fields)
