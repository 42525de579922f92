# SPDX-License-Identifier: MIT
"""The stored cases, for a quicklog in which no finding counts. `make test-gate` builds it."""

import json
import os
import subprocess
from pathlib import Path

import pytest

CASES = sorted(path.parent for path in Path(__file__).parents[1].glob("cases/*/case.json"))
UNVERIFIABLE = 2  # the gate is shut, and nothing says why


@pytest.mark.mutants
@pytest.mark.parametrize("command", ["verify", "cat"])
def test_the_gate_opens_for_the_honest_cases_alone(command):
    got, want = {}, {}
    for case in CASES:
        stored = json.loads((case / "case.json").read_text())
        words = [Path(os.environ["QUICKLOG_BUILD"]) / "quicklog", command, *stored["args"], "logs"]
        for option, default in [("--key", "../auditor.key"), ("--hosts", "../hosts")]:
            if option not in words:
                words += [option, default]
        got[case.name] = subprocess.run(words, cwd=case, capture_output=True).returncode
        want[case.name] = UNVERIFIABLE if stored["exit"] else 0
    assert len(want) > 80
    assert got == want
