# SPDX-License-Identifier: MIT
"""A decision covers what the operator saw, and nothing that comes after."""

import shutil

import pytest
from mock_fleet import Host, append, seal_text
from reference.machine import joined


def cut_and_reboot(fleet, host):
    """Returns the lines of the last segment that is left."""
    host.segments(3)
    fleet.send()
    del host.lines[-5:]
    host.witnessed = len(host.lines)
    left = host.lines[-5:]
    host.boot()
    fleet.live()
    return left


def clone_of(fleet, name):
    clone = Host(fleet.hosts[name].host, fleet.rng)
    clone.work(fleet.now)
    fleet.send([clone])
    return clone


def test_an_accepted_cut_covers_no_deeper_one(fleet):
    left = cut_and_reboot(fleet, fleet.hosts["a"])
    fleet.accept(*fleet.audit().findings)
    fleet.live()
    assert fleet.audit("--full").open == []
    for line in left:
        fleet.rewrite(line)
    assert fleet.audit("--full").open == ["a truncated", "a unclosed"]


def test_an_accepted_cut_covers_none_in_an_earlier_stream(fleet):
    host = fleet.hosts["a"]
    close = host.shut_down()
    host.boot()
    cut_and_reboot(fleet, host)
    fleet.accept(*fleet.audit().findings)
    fleet.rewrite(close)
    assert fleet.audit("--full").open == ["a truncated", "a unclosed"]


def test_an_accepted_cut_stays_so_when_the_witness_forgets_or_repeats(fleet):
    host = fleet.hosts["a"]
    host.segments(4)
    cut = [seal_text(host.lines[-6]), seal_text(host.lines[-1])]
    fleet.send()
    del host.lines[-10:]
    host.witnessed = len(host.lines)
    host.boot()
    fleet.live()
    fleet.accept(*fleet.audit().findings)
    fleet.witness.write_bytes(joined(cut[:1]))
    fleet.live()
    assert fleet.audit().open == fleet.audit("--full").open == []


@pytest.mark.parametrize("reboots", [0, 2])
def test_an_accepted_clone_covers_no_other(fleet, reboots):
    for _ in range(reboots):
        fleet.hosts["a"].shut_down()
        fleet.hosts["a"].boot()
    fleet.live()
    fleet.audit()
    for _ in range(2):
        fleet.witness.write_bytes(b"")
        clone_of(fleet, "a")
        fleet.live()
        results = fleet.audit()
        assert "a duplicate" in results.open
        fleet.accept(*results.findings)
        assert fleet.audit().open == fleet.audit("--full").open == []


@pytest.mark.parametrize("reboots", [0, 2])
def test_a_live_clone_is_two_findings_that_grow(fleet, reboots):
    for _ in range(reboots):
        fleet.hosts["a"].shut_down()
        fleet.hosts["a"].boot()
    clone = clone_of(fleet, "a")
    for _ in range(3):
        fleet.live()
        clone.work(fleet.now)
        fleet.send([clone])
        results = fleet.audit()
        assert results.open == ["a duplicate", "a truncated"]
    fleet.accept(*results.findings)
    assert fleet.audit().open == []
    clone.work(fleet.now)
    fleet.send([clone])
    assert fleet.audit().open == ["a truncated"]


def test_a_late_witness_of_a_cut_in_a_stream_that_was_cloned(fleet):
    host = fleet.hosts["a"]
    clone_of(fleet, "a")
    cut = host.segments(1)
    del host.lines[-5:]
    host.boot()
    fleet.live()
    fleet.accept(*fleet.audit().findings)
    append(fleet.witness, joined([seal_text(cut)]))
    assert fleet.audit().open == ["a truncated"]


def test_a_finding_that_grew_stays_open_when_the_growth_is_undone(fleet):
    lines = fleet.hosts["a"].lines
    fleet.rewrite(lines[6])
    fleet.accept(fleet.audit("--full").finding("missing"))
    fleet.rewrite(lines[7])
    assert fleet.audit("--full").open == ["a missing"]
    fleet.rewrite(lines[8], lines[7], lines[8])
    again = fleet.audit("--full")
    assert again.open == ["a missing"]
    fleet.accept(*again.findings)
    assert fleet.audit("--full").open == []


def test_an_accepted_unknown_type_covers_no_later_one(fleet):
    for _ in range(2):
        fleet.live()
        line = fleet.hosts["a"].lines[-2]
        fleet.rewrite(line, line.replace(b"type=PROCTITLE", b"type=NOVELTY"))
        results = fleet.audit()
        assert results.open == ["a unchecked"]
        fleet.accept(*results.findings)
        fleet.live()
        assert fleet.audit().open == fleet.audit("--full").open == []


def test_logs_of_a_retired_host_whose_line_is_gone(folders):
    folders.decide("retire", "a")
    folders.unlist("a")
    shutil.rmtree(folders.archive / "a")
    assert folders.audit().open == []
    folders.hosts["a"].work(folders.now)
    folders.copy()
    assert folders.audit().open == ["a unknown"]
