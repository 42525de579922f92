# SPDX-License-Identifier: MIT
"""A month in the life of 500 hosts, audited each night, and in full each week."""

import random
import subprocess
import time

import pytest
from mock_fleet import Fleet, Host, Results
from reference.machine import edited

HOSTS = 500
DAYS = 30
EDITED, EDITED_LATER, CUT, CUT_OFF, CLONED, CRASHED, SILENT = (
    f"web{number:03}" for number in (17, 88, 123, 204, 256, 333, 499)
)
# Each finding, and the day of the first audit that must report it.
EXPECTED = {
    f"{EDITED} altered": 5,
    f"{CRASHED} unclosed": 9,
    f"{CUT} truncated": 12,
    f"{CUT} unclosed": 12,
    f"{CLONED} duplicate": 18,
    f"{CLONED} truncated": 18,
    f"{EDITED_LATER} altered": 21,
    f"{SILENT} silent": 26,
    f"{CUT_OFF} behind": 29,
    f"{CUT_OFF} silent": 29,
}


def misbehave(fleet):
    """Between the day's work, which the witness has, and its copy."""
    hosts = fleet.hosts
    if fleet.day == 5:
        hosts[EDITED].lines[-3] = edited(hosts[EDITED].lines[-3])
    if fleet.day == 9:
        hosts[CRASHED].records(2)
        hosts[CRASHED].boot()
    if fleet.day == 12:
        del hosts[CUT].lines[-5:]
        hosts[CUT].witnessed -= 5
        hosts[CUT].boot()
    if fleet.day == 19:
        fleet.rewrite(hosts[EDITED_LATER].lines[6], edited(hosts[EDITED_LATER].lines[6]))
    if fleet.day == 18:
        clone = Host(hosts[CLONED].host, fleet.rng)
        clone.work(fleet.now - 3600)
        fleet.send([clone])
    if fleet.day == 27:
        del hosts[CUT_OFF].lines[-5:]


def one_day(fleet, rng, honest):
    """Honest hosts reboot, take a day off, are copied late, and seal on after the copy."""
    off = rng.sample(honest[fleet.day % 2 :: 2], 10) if fleet.day else []
    fleet.work(but={*off, *[SILENT] * (fleet.day >= 24), *[CUT_OFF] * (fleet.day >= 27)})
    for name in rng.sample(sorted(set(honest) - set(off)), 20):
        fleet.hosts[name].shut_down(rng.randrange(3))
        fleet.hosts[name].boot()
    fleet.send()
    misbehave(fleet)
    fleet.copy(but=rng.sample(honest[fleet.day % 2 :: 2], 10) if fleet.day > 1 else [])
    for name in rng.sample(sorted(set(honest) - set(off)), 50):
        fleet.hosts[name].segments(1)
    fleet.send()
    if fleet.day % 3 == 0:
        fleet.rotate()


def kill_at_random(fleet, rng, seconds):
    """Wherever the signals land, the audit that follows must give the expected findings."""
    for _ in range(10):
        with subprocess.Popen(fleet.command(), cwd=fleet.folder, stdout=subprocess.DEVNULL) as run:
            time.sleep(rng.random() * seconds)
            run.kill()


@pytest.mark.parametrize("combined", [False, True], ids=["folders", "combined"])
def test_the_audit_names_exactly_the_few(tmp_path, combined):
    fleet, rng = Fleet(tmp_path, combined), random.Random(1)
    for number in range(HOSTS):
        fleet.enrol(f"web{number:03}")
    honest = sorted(set(fleet.hosts) - {finding.split()[0] for finding in EXPECTED})
    read, seconds = {}, 0
    for day in range(1, DAYS + 1):
        one_day(fleet, rng, honest)
        if day in (5, 12, 18):
            kill_at_random(fleet, rng, seconds)
        start = time.monotonic()
        results = fleet.audit(*["--full"] * (day % 7 == 0))
        seconds = time.monotonic() - start
        assert results.open == sorted(f for f, first in EXPECTED.items() if first <= day), day
        read[day] = results.header["log_bytes"] + results.header["witness_bytes"]
    assert sum(host["verdict"] == "intact" for host in results.hosts.values()) == len(honest)
    assert read[23] < 1.5 * read[4] < read[28] / 5
    assert fleet.audit("--full").ids == results.ids
    for shard in range(1, 5):
        fleet.execute(fleet.command("--shard", f"{shard}/4", "--results", f"part{shard}"))
    assert Results(fleet.merge("--json", *tmp_path.glob("part*"))).ids == results.ids
