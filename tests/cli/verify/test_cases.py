# SPDX-License-Identifier: MIT
"""Every stored case gets its verdict, in every report and with any number of jobs."""

import json
from pathlib import Path

import pytest

CASES = sorted(path.parent for path in Path(__file__).parents[2].glob("cases/*/case.json"))


def test_the_cases_are_there():
    assert len(CASES) > 80


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_case(quicklog, desk, case):
    want = json.loads((case / "case.json").read_text())
    arguments = [*want["args"], "logs"]
    for option, default in [("--key", "../auditor.key"), ("--hosts", "../hosts")]:
        if option not in arguments:
            arguments += [option, default]

    def run(*command):
        result = quicklog(*command, *arguments, cwd=case, text=False)
        assert result.returncode == want["exit"], result.stderr
        return result

    report = desk.parse(run("verify", "--json", "--jobs", "1"))
    found = [f for f in report["findings"] if f["kind"] == want.get("kind")]
    assert found or "kind" not in want
    if "line" in want:
        assert any(f["first_line"] <= want["line"] <= f["last_line"] for f in found)
    assert report["verified"] == want.get("verified", report["verified"])

    assert json.loads(run("verify", "--json", "--jobs", "3").stdout) == report
    text = run("verify", "--html", desk.folder / "report.html").stdout
    assert text.startswith(b"Verdict: " + report["verdict"].encode())
    assert f"<h1>Verdict: {report['verdict']}" in (desk.folder / "report.html").read_text()
    assert run("cat").stdout.count(b"\n") == report["verified"]
