# SPDX-License-Identifier: MIT
"""A power cut just after a rotation loses the old file's end. That excuses nothing else."""

import pytest
from reference.machine import edited, joined

SIZE = 22


@pytest.fixture(params=[0, 1, 4], ids=["sums", "tags", "groups"])
def machine(desk, request):
    machine = desk.enrol(tags=request.param, enriched=False)
    machine.boot(0)
    machine.segments(4, SIZE)
    return machine


def at(segment, index):
    """The line of a record, from 1. SIZE + 1 is the seal."""
    return (segment - 1) * (SIZE + 1) + index


def check(desk, old, new, *witnessed):
    desk.write("logs/audit.log.1", old)
    folder = desk.write("logs/audit.log", new).parent
    return desk.verify(folder, witness=[*witnessed, new[-1]])


def test_any_such_hole_is_lost(desk, machine):
    machine.boot()
    lines, rng = machine.lines, desk.rng
    for _ in range(30):
        start = rng.randint(at(2, 1), at(3, SIZE))
        end = rng.randint(start + 1, at(4, SIZE))
        torn = lines[start][: rng.choice([0, rng.randrange(len(lines[start]))])]
        old = joined(lines[:start]) + torn + bytes(rng.choice([0, 3000]))
        report = check(desk, old, lines[end:], lines[at(1, SIZE + 1)])
        assert report.outcome == "incomplete lost unclosed", (start, end, old[-3100:])
        assert report.explanations("lost") == {"crash-hole"}


@pytest.mark.parametrize("segment", [3, 4])
def test_not_if_a_later_seal_had_left_the_host(desk, machine, segment):
    machine.boot()
    old, new = machine.lines[: at(3, 5)], machine.lines[at(3, 9) :]
    assert check(desk, old, new)["verdict"] == "incomplete"
    assert check(desk, old, new, machine.lines[at(segment, SIZE + 1)])["verdict"] == "tampered"


@pytest.mark.parametrize("ending", ["shut down", "go on", "crash much later"])
def test_not_without_a_crash_soon_after(desk, machine, ending):
    machine.segments(70 if ending == "crash much later" else 1)
    if ending == "shut down":
        machine.shut_down()
    if ending != "go on":
        machine.boot()
    old, new = machine.lines[: at(3, 5)], machine.lines[at(3, 9) :]
    assert check(desk, old, new)["verdict"] == "tampered"


def test_not_an_edit_nor_a_hole_within_a_file(desk, machine):
    machine.boot()
    lines, rotation = machine.lines, at(3, 9)
    old = [*lines[: rotation - 1], edited(lines[rotation - 1])]
    assert check(desk, old, lines[rotation:])["verdict"] == "tampered"
    for line in (at(2, 5), at(4, 5)):
        rest = lines[:line] + lines[line + 1 :]
        assert check(desk, rest[:rotation], rest[rotation:])["verdict"] == "tampered"
