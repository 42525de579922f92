# SPDX-License-Identifier: MIT
"""A host's statement that auditd discarded records excuses their absence, and nothing else."""

import pytest
from reference.machine import edited

SIZE = 22  # records in each of the segments 1 to 4, which no group size here divides
RESUME = b"type=DAEMON_RESUME msg=audit(1798000000.000:1): op=resume-logging res=success"


def state(machine, first=2, last=3, stream=0, sender="uid=0", lead=""):
    text = f"{lead}op=quicklog-discarded cause=suspended stream={stream} first={first} last={last}"
    body = f"pid=9 {sender} auid=4294967295 ses=4294967295 msg='{text} exe=\"/x\" res=success'"
    machine.record("TRUSTED_APP", 1121, body.encode())
    machine.seal("ask")


@pytest.fixture(params=[0, 1, 4], ids=["sums", "tags", "groups"])
def machine(desk, request):
    machine = desk.enrol(tags=request.param, enriched=False)
    machine.boot(0)
    machine.segments(4, SIZE)
    return machine


def at(segment, index):
    """The line of a record, from 1. SIZE + 1 is the seal."""
    return (segment - 1) * (SIZE + 1) + index


def test_every_hole_is_lost_with_or_without_a_torn_line(desk, machine):
    state(machine)
    lines, rng = machine.lines, desk.rng
    for _ in range(40):
        start = rng.choice([rng.randint(at(2, 1), at(3, SIZE)), at(2, SIZE + 1)])
        end = rng.randint(start + 1, at(3, SIZE + 1))
        torn = lines[start][: rng.choice([0, rng.randrange(30), rng.randrange(len(lines[start]))])]
        if rng.random() < 0.5 or end == at(3, SIZE + 1):
            rest = [torn + RESUME, *lines[end:]]
        else:
            rest = [torn + lines[end], *lines[end + 1 :]]
        report = desk.check(lines[:start] + rest)
        assert report.outcome == "incomplete lost", (start, end, torn)
        for finding in report["findings"]:
            assert [each["id"] for each in finding["explanations"]] == ["auditd-discarded"]


def test_a_hole_at_a_streams_start_and_a_statement_right_behind_it(desk, machine):
    machine.shut_down(late_records=3)
    kept = len(machine.lines) + 2
    machine.boot()
    machine.segments(2, SIZE)
    del machine.lines[kept:]
    state(machine, first=0, last=2, stream=1)
    assert desk.check(machine.lines).outcome == "incomplete lost"


def test_a_statement_alone_changes_nothing(desk, machine):
    state(machine)
    assert desk.check(machine.lines).outcome == "intact"


def without_hole(lines):
    return lines[: at(2, 18)] + lines[at(2, 20) :]


@pytest.mark.parametrize(
    "wrong",
    [
        {"first": 3},
        {"first": 1, "last": 1},
        {"stream": 1},
        {"sender": "uid=1000"},
        {"lead": 'op=login acct="x" msg=\''},
    ],
)
def test_only_roots_statement_of_this_very_hole_counts(desk, machine, wrong):
    state(machine, **wrong)
    assert desk.check(without_hole(machine.lines)).outcome == "tampered missing"


def test_a_statement_must_be_signed(desk, machine):
    state(machine, first=4, last=4)
    machine.lines[-2] = machine.lines[-2].replace(b"first=4", b"first=2")
    assert desk.check(without_hole(machine.lines)).outcome == "tampered altered missing"


@pytest.mark.parametrize(("seals", "verdict"), [(60, "incomplete"), (64, "tampered")])
def test_a_statement_must_come_soon(desk, machine, seals, verdict):
    machine.segments(seals, 0)
    state(machine)
    assert desk.check(without_hole(machine.lines))["verdict"] == verdict


def test_a_later_boot_cannot_excuse_an_earlier_one(desk, machine):
    machine.shut_down()
    machine.boot()
    state(machine, stream=0)
    state(machine, stream=1)
    assert desk.check(without_hole(machine.lines)).outcome == "tampered missing"


def test_a_statement_does_not_pass_a_hole_behind_the_receipt(desk, machine, tmp_path):
    receipt = tmp_path / "receipt"
    assert desk.check(machine.lines, "--receipt", receipt).outcome == "intact"
    state(machine)
    assert desk.check(without_hole(machine.lines), "--since", receipt).outcome == "incomplete lost"


def alter(lines, line):
    lines[line] = edited(lines[line])


def insert(lines, line):
    lines.insert(line, edited(lines[line]))


def swap(lines, line):
    lines[line], lines[line + 1] = lines[line + 1], lines[line]


def swap_groups(lines, line):
    lines[line : line + 8] = lines[line + 4 : line + 8] + lines[line : line + 4]


def garble(lines, line):
    lines[line] = b"anything else"


def splice_many(lines, line):
    lines[line : line + 5] = [each[:60] + RESUME for each in lines[line : line + 5]]


CHANGES = [alter, insert, swap, swap_groups, garble, splice_many]


@pytest.mark.parametrize("change", CHANGES)
def test_no_other_change_is_excused(desk, machine, change):
    state(machine)
    change(machine.lines, at(2, 5))
    assert desk.check(machine.lines)["verdict"] == "tampered"


@pytest.mark.parametrize(
    "end", [at(2, 20), at(2, SIZE + 1), at(3, 10)], ids=["in-a-segment", "to-a-seal", "over-a-seal"]
)
@pytest.mark.parametrize("change", CHANGES)
@pytest.mark.parametrize("machine", [1, 4], indirect=True)
def test_trailers_expose_a_change_beside_the_hole(desk, machine, change, end):
    state(machine)
    del machine.lines[at(2, 18) : end]
    change(machine.lines, at(2, 5))
    assert desk.check(machine.lines)["verdict"] == "tampered"
