# SPDX-License-Identifier: MIT
"""What happens to honest hosts must never look like tampering."""

import random
import time

import pytest
from guest.support import (
    GROUPS_QUICK,
    assert_intact,
    authentic_lines,
    count_events,
    slow,
    verify_with_later_records,
)
from qlguest.audited_host import CONTROL, WATCHED_FILE

YEAR = 365 * 24 * 3600


def assert_intact_with(host, events):
    report = host.verify()
    assert_intact(report)
    assert count_events(authentic_lines(host, report)) == events


def assert_lost_and_nothing_worse(host):
    report = verify_with_later_records(host)
    assert (report.verdict, report.status, report.kinds) == ("incomplete", 3, {"lost"}), report


@pytest.mark.slow
def test_20_clean_reboots_are_intact(new_host, mode):
    host = new_host(mode=mode)
    for _ in range(20):
        host.start()
        host.workload(50)
        host.stop()
    host.start()
    assert host.signer_status()["stream"] == "20"
    assert_intact_with(host, 20 * 50)


@pytest.mark.parametrize("boot", ["audit=1", slow("")], ids=["audit=1", "no-audit-parameter"])
def test_20_quiet_auditd_restarts_are_intact(new_host, kernel, boot):
    host = new_host(kernel, audit_parameters=(boot, "audit_backlog_limit=8192"))
    host.start()
    for _ in range(20):
        host.workload(10)
        host.seal()
        host.stop_auditd()
        host.start_auditd()
    assert_intact_with(host, 20 * 10)


@pytest.mark.slow
def test_busy_auditd_restarts_lose_nothing(new_host, kernel, mode):
    host = new_host(kernel, mode)
    host.start()
    workload = host.start_workload()
    for _ in range(3):
        time.sleep(0.5)
        host.stop_auditd()
        host.start_auditd()
    assert_intact_with(host, host.stop_workload(workload))


def test_auditd_restarts_into_a_full_backlog(new_host, kernel):
    """The kernel holds writers back while auditd is away, but must let the next auditd in."""
    host = new_host(kernel)
    host.start()
    host.run("auditctl -b 256")
    host.stop_auditd()
    host.run(
        f"workload {WATCHED_FILE} 500 & "
        f"until grep -qE '^queued=([5-9]..|....)' {CONTROL}/status; do :; done; auditd; wait $!"
    )
    assert_intact_with(host, 500)


@pytest.mark.slow
@pytest.mark.parametrize("boot", ["audit=1", ""], ids=["audit=1", "no-audit-parameter"])
def test_a_10_second_stall_under_load_is_intact(new_host, kernel, mode, boot):
    host = new_host(kernel, mode, audit_parameters=(boot, "audit_backlog_limit=8192"))
    host.start()
    workload = host.start_workload()
    # One script, because under a full backlog any audited step would wait for auditd.
    queued = host.run(
        "pid=$(cat /run/auditd.pid); kill -STOP $pid; sleep 10\n"
        f"sed -n s/^queued=//p {CONTROL}/status; kill -CONT $pid; sleep 1"
    )
    assert int(queued.stdout) > 1000
    assert_intact_with(host, host.stop_workload(workload))


def test_clock_steps_of_a_year_are_intact(new_host):
    host = new_host(parameters=("quicklog.segment_size=64",))
    host.start()
    for step in (YEAR, -2 * YEAR, YEAR):
        host.run(f"date -s @$(($(date +%s) + {step}))")
        host.workload(50)
    report = host.verify()
    assert_intact(report)
    lines = authentic_lines(host, report)
    seconds = [int(line.split(b"audit(")[1].split(b".")[0]) for line in lines]
    assert max(seconds) - min(seconds) > 2 * YEAR - 3600
    assert count_events(lines) == 150


@pytest.mark.parametrize("mode", GROUPS_QUICK)
def test_killing_a_busy_auditd_is_lost(new_host, kernel, mode):
    host = new_host(kernel, mode)
    host.start()
    workload = host.start_workload()
    time.sleep(1)
    host.stop_auditd("KILL")
    host.start_auditd()
    host.stop_workload(workload)
    assert_lost_and_nothing_worse(host)


@pytest.mark.parametrize("mode", GROUPS_QUICK)
def test_a_backlog_overflow_is_lost(new_host, kernel, mode):
    host = new_host(kernel, mode)
    host.start()
    host.run("auditctl -b 64 --backlog_wait_time 0")
    host.signal_auditd("STOP")
    host.workload(1000)
    host.signal_auditd("CONT")
    host.run("auditctl -b 8192 --backlog_wait_time 15000")
    status = host.signer_status()
    assert int(status["dropped"]) + int(status["faults"]) > 0
    assert_lost_and_nothing_worse(host)


@pytest.mark.slow
def test_an_overflow_while_auditd_is_away_is_lost(new_host, kernel, mode):
    host = new_host(kernel, mode)
    host.start()
    host.run("auditctl -b 256")
    host.stop_auditd()
    host.workload(1000)
    host.start_auditd()
    host.run("auditctl -b 8192")
    assert_lost_and_nothing_worse(host)


def cut_power_under_load(host, chance):
    host.start()
    host.start_workload()
    time.sleep(chance.uniform(0, 2))
    host.power_cut()


def cut_power_during_open(host, chance):
    """The guest does little else than open streams, so most cuts land inside `open`."""
    host.start(open_stream=False)
    host.spawn(
        "quicklog open; : >/tmp/opened; while quicklog close --wait 0; do quicklog open; done",
        output="/dev/null",
    )
    host.wait_for("test -e /tmp/opened")
    time.sleep(chance.uniform(0, 0.7))
    host.power_cut()


@pytest.mark.parametrize(("mode", "cuts"), [("tags", 2), slow("groups", 20), slow("tags", 20)])
def test_power_cuts_are_never_tampered(new_host, mode, cuts):
    chance = random.Random(cuts)
    host = new_host(mode=mode)
    host.start()
    host.stop()
    for cut in range(cuts):
        (cut_power_during_open if cut % 2 else cut_power_under_load)(host, chance)
    host.start()
    report = verify_with_later_records(host)
    assert (report.verdict, report.status) == ("incomplete", 3), report
    assert report.kinds <= {"unclosed", "missing-stream", "unsealed", "lost"}, report
