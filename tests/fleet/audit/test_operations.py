# SPDX-License-Identifier: MIT
"""The alert rules and metrics under promtool, and the systemd units."""

import os
import platform
import re
import shlex
import subprocess
from pathlib import Path

import pytest
from mock_fleet import BUILD, Fleet
from qlguest.packages import unpack

HERE = Path(__file__).parent
REPOSITORY = HERE.parents[2]
ALERTS = REPOSITORY / "packaging/fleet/alerts.yml"


@pytest.fixture
def promtool():
    def run(*words, **options):
        command = [unpack("prometheus", platform.machine()) / "usr/bin/promtool", *words]
        done = subprocess.run(command, capture_output=True, text=True, **options)
        assert done.returncode == 0, done.stdout + done.stderr

    return run


@pytest.fixture
def fleet(tmp_path):
    """One host, with a record missing."""
    fleet = Fleet(tmp_path)
    host = fleet.enrol("a")
    fleet.live()
    fleet.rewrite(host.lines[6])
    return fleet


def test_the_alert_rules(promtool):
    promtool("check", "rules", ALERTS)
    promtool("test", "rules", HERE / "alerts_test.yml")


def test_prometheus_takes_the_metrics_that_the_rules_need(promtool, fleet):
    (fleet.archive / os.fsdecode(b'x"\\\n\xff} 1')).mkdir()
    fleet.audit("--metrics", "m")
    metrics = (fleet.folder / "m").read_text()
    promtool("check", "metrics", input=metrics)
    needed = set(re.findall(r"quicklog_audit_\w+", ALERTS.read_text()))
    assert needed <= set(re.findall(r"(?m)^quicklog_audit_\w+", metrics))


@pytest.fixture
def units(tmp_path):
    prefix = tmp_path / "prefix"
    command = ["make", "-s", "-C", REPOSITORY, f"BUILD={BUILD}", f"PREFIX={prefix}"]
    subprocess.run([*command, "install-auditor"], check=True, env=os.environ | {"MAKEFLAGS": ""})
    return prefix / "lib/systemd/system"


def test_systemd_takes_the_units(units):
    files = sorted(units.glob("quicklog-audit*"))
    command = ["systemd-analyze", "verify", "--man=no", *files]
    done = subprocess.run(command, capture_output=True, text=True)
    assert (len(files), done.returncode) == (4, 0)
    assert "quicklog" not in done.stderr


@pytest.mark.parametrize("name", ["quicklog-audit", "quicklog-audit-full"])
def test_the_units_commands(units, fleet, name):
    unit = (units / f"{name}.service").read_text().replace("\\\n", "")
    (line,) = re.findall(r"(?m)^ExecStart=(.*)", unit.replace("%S", shlex.quote(str(fleet.folder))))
    state = fleet.folder / "quicklog-audit"
    state.mkdir()
    settings = {"KEY": "auditor.key", "HOSTS": "hosts", "ARCHIVE": "archive", "METRICS": "m"}
    assert set(re.findall(r"\$\{?(\w+)", line)) == {*settings, "OPTIONS"}
    done = fleet.execute(["sh", "-c", line], env=settings | {"OPTIONS": "--witness witness"})
    assert done.returncode == 1, done.stderr
    assert 'kind="missing"' in (fleet.folder / "m").read_text()
    assert (state / "fleet.html").exists()
    assert ('"full":true' in next(state.glob("results/*")).read_text()) == ("full" in name)
