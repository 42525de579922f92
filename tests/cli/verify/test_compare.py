# SPDX-License-Identifier: MIT
"""`quicklog compare`: what each copy hides, and the log that all of them give together."""

import gzip
import json
import random

import pytest
from reference.machine import edited, is_seal, joined


def signed_text(line):
    return line.split(b"\x1d")[0].split(b" qtag=")[0].split(b" msg=", 1)[1].decode()


def stored(lines):
    return joined([line.split(b"\x1d")[0] for line in lines])


@pytest.fixture(params=[0, 1, 3], ids=["sums", "tags", "groups"])
def host(desk, request):
    """Each ninth line, from the fifth, is a seal."""
    machine = desk.enrol(tags=request.param)
    machine.boot()
    machine.segments(4, size=8)
    return machine


class Comparison:
    def __init__(self, desk, copies, *options, witness):
        names = [desk.write(f"copy-{i}", lines).name for i, lines in enumerate(copies)]
        whole = desk.folder / "whole.log"
        whole.unlink(missing_ok=True)
        options = ("--json", "--output", "jsonl", "--write", whole.name, *options)
        run = desk.run("compare", *options, *names, witness=witness)
        self.differences = [json.loads(line) for line in run.stdout.splitlines()]
        self.counts, _, report = run.stderr.partition(b"{")
        run.stdout = b"{" + report
        self.report = desk.parse(run)
        self.whole = whole.read_bytes()

    def of(self, copy, side="authentic"):
        return [
            (each["difference"], each[side]["text"].split(" qtag=")[0])
            for each in self.differences
            if each["copy"] == f"copy-{copy}" and side in each
        ]


def compare(desk, host, *copies, options=()):
    return Comparison(desk, copies, *options, witness=host.lines[-1:])


def changed(line):
    return line.replace(b"): ", b"): x=1 ", 1)


def test_copies_that_agree(desk, host):
    found = compare(desk, host, host.lines, gzip.compress(joined(host.lines)))
    assert (found.report.outcome, found.differences) == ("intact", [])
    assert found.whole == stored(host.lines)
    assert (desk.folder / "whole.log").stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize("edit", [25, 8], ids=["apart", "in one segment"])
def test_each_copy_shows_only_what_it_hides(desk, host, edit):
    log = host.lines
    first, second = log[:6] + log[7:], [*log[:edit], changed(log[edit]), *log[edit + 1 :]]
    found = compare(desk, host, first, second)
    assert found.of(0) == [("lacks", signed_text(log[6]))]
    assert found.of(1) == [("changed", signed_text(log[edit]))]
    assert found.of(1, "found") == [("changed", signed_text(second[edit]))]
    assert found.differences[1]["found"]["line"] == edit + 1
    assert found.whole == stored(log)
    assert found.report.outcome == "tampered altered missing"
    assert desk.verify("whole.log", witness=log[-1:]).outcome == "intact"


def test_an_added_line_is_shown_and_not_written(desk, host):
    forged = edited(host.lines[7])
    found = compare(desk, host, [*host.lines[:7], forged, *host.lines[7:]], host.lines)
    assert (found.of(0), found.of(0, "found")) == ([], [("added", signed_text(forged))])
    assert (found.report["verdict"], found.whole) == ("tampered", stored(host.lines))


def test_what_no_copy_proves_is_never_shown_as_authentic(desk, host):
    log = host.lines
    found = compare(desk, host, log[:6] + log[7:], [*log[:6], changed(log[6]), *log[7:]])
    assert not [each for each in found.differences if "authentic" in each]
    assert (found.report["hosts"][0]["verdict"], found.report["verdict"]) == ("tampered",) * 2


def test_a_copy_that_is_only_out_of_order_does_not_pass(desk, host):
    log = host.lines
    found = compare(desk, host, log[:5] + log[14:23] + log[5:14] + log[23:], log)
    assert (found.report.outcome, found.differences) == ("tampered reordered", [])


@pytest.mark.parametrize("overlap", [0, 3, 12])
def test_copies_of_different_periods(desk, host, overlap):
    log = host.lines
    copies = log[: 18 + overlap], log[18:]
    found = compare(desk, host, *copies)
    assert found.whole == stored(log)
    assert found.of(1) == [("before-start", signed_text(x)) for x in log[:18] if not is_seal(x)]
    assert {kind for kind, _ in found.of(0)} == {"after-end"}
    assert found.report.outcome == "incomplete open-end open-start"
    assert compare(desk, host, *copies, options=["--partial"]).report.outcome == "intact"


def test_a_long_difference_at_an_end_is_counted_unless_all_is_asked_for(desk, host):
    short = host.lines[:]
    host.segments(1, size=1001)
    found = compare(desk, host, short, host.lines)
    assert (found.differences, b"1,001 records after its end (--all" in found.counts) == ([], True)
    assert len(compare(desk, host, short, host.lines, options=["--all"]).differences) == 1001


def test_an_emptied_copy_lacks_everything(desk, host):
    found = compare(desk, host, [], host.lines, options=["--partial"])
    assert (found.report.outcome, len(found.of(0))) == ("tampered truncated", 36)


@pytest.mark.parametrize("thief", [0, 1])
def test_the_witness_decides_between_two_genuine_seals(desk, host, thief):
    original = host.lines[:]
    del host.lines[-9:]
    host.stream.start_segment(4)
    host.segments(1, size=8)
    copies = [original]
    copies.insert(thief, host.lines)
    found = Comparison(desk, copies, witness=original[-1:])
    assert (found.whole, found.report["verdict"]) == (stored(original), "tampered")
    assert (len(found.of(thief)), found.of(1 - thief)) == (8, [])


def test_several_hosts_in_folders(desk):
    web, db = desk.enrol("web", node="web"), desk.enrol("db", node="db")
    witness = [web.boot(), web.segments(2), db.boot(), db.segments(2)][1::2]
    log = [line for pair in zip(web.lines, db.lines, strict=True) for line in pair]
    desk.write("a/audit.log.1", log[:13])
    desk.write("a/audit.log", [line for line in log[13:] if line != db.lines[8]])
    desk.write("b/audit.log", log)
    run = desk.run("compare", "--write", "whole.log", "a", "b", witness=witness)
    text = run.stdout.decode()
    assert (run.returncode, text.count("\n  - ")) == (1, 1)
    assert signed_text(db.lines[8]) in text
    assert "\n    command: cat /" in text
    assert desk.verify("whole.log", witness=witness).outcome == "intact"
    raw = desk.run("compare", "--output", "raw", "a", "b", witness=witness).stdout
    assert raw == db.lines[8] + b"\n"


def test_hostile_text_stays_text(desk, host):
    hostile = [*host.lines[:7], b"\x1b[2J\xff", host.lines[7] + b"\x1b[2J", *host.lines[7:]]
    name = desk.write("\x1b[2J", hostile).name
    run = desk.run("compare", name, log=host.lines)
    assert b"\x1b" not in run.stdout + run.stderr
    assert b"+ \\x1b[2J\\xff" in run.stdout


def test_nothing_is_overwritten_and_a_copy_that_cannot_be_read_is_an_error(desk, host):
    desk.write("other", host.lines)
    run = desk.run("compare", "--write", "other", "other", log=host.lines)
    assert (run.returncode, (desk.folder / "other").read_bytes()) == (2, joined(host.lines))
    run = desk.run("compare", "--write", "new", "absent", log=host.lines)
    assert (run.returncode, b"absent" in run.stderr) == (2, True)
    assert not (desk.folder / "new").exists()


def test_whatever_two_copies_remove_apart_comes_back(desk, host):
    desk.validator = None
    records = [line for line in host.lines if not is_seal(line)]
    for trial in range(40):
        rng = random.Random(trial)
        victims = rng.sample(records[1:], rng.randint(2, 6))
        hidden = [sorted(victims[i::2], key=records.index) for i in range(2)]
        copies = [[line for line in host.lines if line not in each] for each in hidden]
        found = compare(desk, host, *copies)
        assert found.whole == stored(host.lines), trial
        for i in range(2):
            assert found.of(i) == [("lacks", signed_text(line)) for line in hidden[i]], trial
