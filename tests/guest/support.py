# SPDX-License-Identifier: MIT
"""What the guest tests share, besides fixtures."""

import re
import subprocess
from pathlib import Path

import pytest
from qlguest import compile_program

PROGRAMS = Path(__file__).parent / "programs"
# The value of quicklog.tags. Groups are the default.
MODES = {"groups": 32, "aggregate": 0, "tags": 1}
KERNEL_COMPLAINT = re.compile(r"BUG:|WARNING:|Oops|Kernel panic|INFO: task|rcu.*stall")


def slow(*values):
    """A parameter set that only `make test-kernel` runs."""
    return pytest.param(*values, marks=pytest.mark.slow)


GROUPS_QUICK = ["groups", slow("aggregate"), slow("tags")]
TAGS_QUICK = ["tags", slow("groups")]
# The quick cases have each format once.
MODES_AND_FORMATS = [
    ("groups", "ENRICHED"),
    ("tags", "RAW"),
    slow("groups", "RAW"),
    slow("aggregate", "ENRICHED"),
    slow("tags", "ENRICHED"),
]


def program(name, arch="x86_64"):
    return compile_program(PROGRAMS / f"{name}.c", arch)


def authentic_lines(host, report):
    """The records that `quicklog cat` vouches for."""
    command = host.auditor.command("cat", report.log, "--partial")
    return subprocess.run(command, capture_output=True, check=False).stdout.split(b"\n")[:-1]


def count_events(lines, key="workload"):
    wanted = f' key="{key}"'.encode()
    return sum(line.startswith(b"type=SYSCALL ") and wanted in line for line in lines)


def assert_intact(report):
    assert (report.verdict, report.status, report.findings) == ("intact", 0, []), report


def verify_with_later_records(host):
    """Logs more events, and checks that they are authentic whatever came before."""
    host.seal()
    host.run("auditctl -D; auditctl -w /srv/data/file -p r -k later")
    host.workload(300)
    report = host.verify()
    assert count_events(authentic_lines(host, report), "later") == 300, report
    return report
