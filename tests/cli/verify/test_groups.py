# SPDX-License-Identifier: MIT
"""A tag on every Nth record: what each kind of damage leaves authentic, and where it is placed."""

import random
import re

import pytest
from reference.machine import edited, is_seal, joined

FIRST = 5  # the index of the line of segment 1's record 1; also the number of the line before it
RECORDS = 4 + 2 * 19


@pytest.fixture
def host(desk):
    """After a boot, two segments of four groups of 4 records and a short group of 3."""
    machine = desk.enrol(tags=4)
    machine.boot()
    machine.segments(2, 19)
    return machine


def at(record):
    return FIRST + record - 1


def named(finding):
    return [(r["fate"], r.get("index"), r["count"], r["line"] - FIRST) for r in finding["records"]]


def trailer_of(line):
    return re.search(rb" qtag=[^\x1d]*", line)[0]


def with_trailer(line, trailer):
    text, mark, enrichment = line.partition(b"\x1d")
    return text.split(b" qtag=")[0] + trailer + mark + enrichment


def signed_part(line):
    return with_trailer(line, b"").split(b"\x1d")[0]


@pytest.mark.parametrize("size", [2, 3, 7, 32, 63, 64, 65, 1000, 1024])
def test_honest_groups_of_any_size(desk, size):
    host = desk.enrol(tags=size)
    host.boot(0)
    counts = [0, 1, size - 1, size, size + 1, 2 * size + size // 2]
    for count in counts:
        host.segments(1, count)
    report = desk.check(host.lines)
    assert (report.outcome, report["verified"]) == ("intact", sum(counts))
    assert (report["hosts"][0]["tags"], report["hosts"][0]["group_size"]) == (True, size)
    printed = desk.run("cat", log=host.lines, witness=host.lines[-1:]).stdout
    assert printed == joined([signed_part(line) for line in host.lines if not is_seal(line)])


@pytest.mark.parametrize("record", range(1, 20))
def test_an_edit_costs_its_group(desk, host, record):
    host.lines[at(record)] = edited(host.lines[at(record)])
    first = record - (record - 1) % 4
    count = min(4, 20 - first)
    report = desk.check(host.lines)
    finding = report.finding("altered")
    assert (report.outcome, report["damaged"]) == ("tampered altered", count)
    assert report["verified"] == RECORDS - count
    assert named(finding) == [("unproven", first, count, first)]
    assert (finding["first_line"], finding["last_line"]) == (at(first) + 1, at(first) + count)


@pytest.mark.parametrize(
    ("gone", "lost", "names"),
    [
        ([6], 4, [("unproven", 5, 4, 5)]),
        ([5, 6, 7], 4, [("unproven", 5, 4, 5)]),
        ([18], 3, [("unproven", 17, 3, 17)]),
        ([17, 18, 19], 3, [("removed", 17, 3, 17)]),
        ([8], 7, [("unproven", 5, 4, 5), ("unproven", 17, 3, 16)]),
        ([5, 6, 7, 8], 7, [("unproven", 17, 3, 13), ("removed", 5, 4, 5)]),
    ],
)
def test_a_deletion_costs_its_group_and_with_a_trailer_the_short_one(desk, host, gone, lost, names):
    del host.lines[at(gone[0]) : at(gone[-1]) + 1]
    report = desk.check(host.lines)
    assert (report.outcome, report["verified"]) == ("tampered missing", RECORDS - lost)
    assert named(report.finding("missing")) == names


@pytest.mark.parametrize(
    ("before", "lost", "name"),
    [(6, 4, ("unproven", 5, 4, 5)), (9, 0, ("added", None, 1, 9)), (1, 0, ("added", None, 1, 1))],
)
def test_an_added_line(desk, host, before, lost, name):
    host.lines.insert(at(before), edited(host.lines[0]))
    report = desk.check(host.lines)
    assert (report.outcome, report["verified"]) == ("tampered inserted", RECORDS - lost)
    assert named(report.finding("inserted")) == [name]


def test_whole_groups_moved_and_repeated(desk, host):
    log, group = host.lines, host.lines[at(1) : at(5)]
    report = desk.check(log[: at(1)] + log[at(5) : at(13)] + group + log[at(13) :])
    assert (report.outcome, report["verified"]) == ("tampered reordered", RECORDS)
    assert named(report.finding("reordered")) == [("moved", 1, 4, 9)]
    report = desk.check(log[: at(9)] + group + log[at(9) :])
    assert (report.outcome, report["verified"]) == ("tampered inserted", RECORDS)
    assert named(report.finding("inserted")) == [("repeated", 1, 4, 9)]


def test_two_records_swapped_within_a_group(desk, host):
    host.lines[at(5)], host.lines[at(6)] = host.lines[at(6)], host.lines[at(5)]
    report = desk.check(host.lines)
    assert (report.outcome, report["verified"]) == ("tampered altered", RECORDS - 4)


def flip(trailer):
    return trailer[:-1] + (b"0" if trailer[-1:] != b"0" else b"1")


TRAILER_CHANGES = {
    "tag": lambda t: {8: flip(t[8])},
    "two tags that keep the sum": lambda t: {
        i: t[i][:-1] + b"%x" % (int(t[i][-1:], 16) ^ 1) for i in (4, 8)
    },
    "segment": lambda t: {8: t[8].replace(b"=1.", b"=2.")},
    "index": lambda t: {8: t[8].replace(b".8.", b".12.")},
    "leading zero": lambda t: {8: t[8].replace(b".8.", b".08.")},
    "dropped": lambda t: {8: b""},
    "all dropped": lambda t: dict.fromkeys(t, b""),
    "moved back": lambda t: {7: t[8], 8: b""},
    "moved on": lambda t: {9: t[8], 8: b""},
    "exchanged": lambda t: {4: t[8], 8: t[4]},
    "added": lambda t: {7: t[8]},
    "added to the short group": lambda t: {19: t[16].replace(b".16.", b".19.")},
    "doubled": lambda t: {8: t[8] * 2},
}


@pytest.mark.parametrize("change", TRAILER_CHANGES)
def test_no_change_to_a_trailer_passes(desk, host, change):
    trailers = {i: trailer_of(host.lines[at(i)]) for i in (4, 8, 12, 16)}
    changes = TRAILER_CHANGES[change](trailers)
    for record, trailer in changes.items():
        host.lines[at(record)] = with_trailer(host.lines[at(record)], trailer)
    report = desk.check(host.lines)
    assert report.outcome == "tampered altered"
    assert report["verified"] <= RECORDS - 3
    finding = report.finding("altered")
    assert finding["first_line"] <= at(min(changes)) + 1 <= finding["last_line"]


def test_a_text_that_ends_like_a_trailer_is_text(desk, host):
    host.record("USER", 1005, b"op=x qtag=3.4.0123456789abcdef")
    lookalike = signed_part(host.lines[-1]) + trailer_of(host.lines[-1])
    host.segments(1, 8)
    assert desk.check(host.lines).outcome == "intact"
    host.lines[-3] = edited(host.lines[-3])
    assert desk.check(host.lines)["verified"] == RECORDS + 5
    assert lookalike + b"\n" in desk.run("cat", log=host.lines).stdout


def test_groups_without_a_seal(desk, host):
    last = host.lines[-1]
    tail = host.records(15)
    report = desk.verify(log=host.lines, witness=[last])
    assert (report.outcome, report["verified"], report["uncovered"]) == ("intact", RECORDS + 12, 3)
    host.lines[-9] = edited(tail[-9])
    assert desk.verify(log=host.lines, witness=[last])["verified"] == RECORDS + 8
    del host.lines[at(20)]
    report = desk.verify(log=host.lines, witness=[last])
    assert (report.outcome, report["verified"]) == ("tampered missing", RECORDS + 8 - 3)


def test_each_stream_has_its_own_size(desk, host):
    host.records(9)
    for host.tags in (3, 1, 0, 5):
        host.boot(7)
        host.records(7)
    report = desk.verify(log=host.lines, witness=[host.seal()])
    assert (report.outcome, report["uncovered"]) == ("incomplete unclosed", 1 + 1 + 0 + 7)


@pytest.mark.parametrize("accident", ["loss", "reordering"])
def test_a_fault_excuses_a_group(desk, host, accident):
    late = host.lines.pop(at(5))
    if accident == "reordering":
        host.lines.insert(at(7), late)
    host.stream.faults += 1
    host.seal()
    report = desk.check(host.lines)
    assert (report.outcome, report["verified"]) == ("incomplete lost", RECORDS - 4)


def test_an_unknown_type_keeps_only_its_group_from_being_checked(desk, host):
    host.lines[at(6)] = re.sub(rb"type=\w+", b"type=NEWER", host.lines[at(6)])
    report = desk.check(host.lines)
    assert (report.outcome, report["uncovered"]) == ("unverifiable unknown-type", 4)
    assert report["verified"] == RECORDS - 4
    host.lines[at(9)] = edited(host.lines[at(9)])
    assert desk.check(host.lines).outcome == "tampered altered unknown-type"


def test_a_group_across_files_that_lack_their_last_line_end(desk, host):
    host.lines[at(1)] = edited(host.lines[at(1)])
    desk.write("logs/audit.log.1", joined(host.lines[: at(7)])[:-1])
    desk.write("logs/audit.log", host.lines[at(7) :])
    report = desk.verify("logs", witness=host.lines[-1:])
    assert (report.outcome, report["verified"]) == ("tampered altered", RECORDS - 4)


def test_groups_that_wait_in_the_temporary_file(desk):
    host = desk.enrol(tags=32)
    host.boot(0)
    for _ in range(2200):
        host.write("USER", b"audit(1.000:1): " + b"x" * 8000)
    host.segments(1, 700)
    report = desk.check(host.lines)
    assert (report.outcome, report["verified"]) == ("tampered inserted", 700)


def test_made_up_trailers_cannot_make_the_check_slow(desk):
    host = desk.enrol(tags=1024)
    last = host.boot(0)
    line = b"type=USER msg=audit(1.000:1): " + b"x" * 2000 + b" qtag=1.1024.0123456789abcdef"
    report = desk.verify(log=host.lines + [line] * 4000, witness=[last])
    assert report.outcome == "unverifiable limit"


@pytest.mark.parametrize("size", [2, 5, 32])
def test_cat_prints_exactly_the_untouched_groups(desk, size):
    """The oracle knows only which lines were touched."""
    desk.validator = None
    rng = desk.rng = random.Random(size)
    host = desk.enrol(tags=size)
    host.boot(0)
    count = 9 * size + size // 2
    host.segments(1, count)
    start, records, seal = host.lines[0], host.lines[1:-1], host.lines[-1]
    for attempt in range(40):
        lines, spoilt = [[record] for record in records], set()
        for i in rng.sample(range(count), rng.randint(1, 3)):
            lines[i] = rng.choice([[], [edited(records[i])]])
            spoilt.add(i // size)
            if not lines[i] and (i + 1) % size == 0:
                spoilt.add(count // size)
        log = [start, *(line for some in lines for line in some), seal]
        run = desk.run("cat", log=log, witness=[seal])
        whole = [signed_part(line) for i, line in enumerate(records) if i // size not in spoilt]
        assert (run.returncode, run.stdout) == (1, joined(whole)), attempt
