# SPDX-License-Identifier: MIT
"""Each finding: when it is made, where it points, and which accidents it offers."""

import pytest
from reference.machine import edited


def lines_of(finding):
    return finding["first_line"], finding["last_line"]


def named(finding):
    return [(r["fate"], r.get("index"), r["line"]) for r in finding["records"]]


def test_altered(desk, host):
    host.lines[6] = edited(host.lines[6])
    report = desk.check(host.lines)
    finding = report.finding("altered")
    assert report.outcome == "tampered altered"
    assert (report["verified"], report["damaged"]) == ((15, 1) if host.tags else (12, 4))
    assert 6 <= finding["first_line"] <= 7 <= finding["last_line"] <= 10
    assert (finding["host"], finding["seal"]["segment"]) == ("web01", 1)
    assert named(finding) == ([("altered", 2, 7)] if host.tags else [])


@pytest.mark.parametrize("change", ["tag", "segment", "index", "gone"])
def test_every_trailer_must_be_right(desk, change):
    host = desk.enrol(tags=True)
    host.boot()
    host.segments(2)
    text, trailer = host.lines[6].split(b" qtag=1.2.")
    host.lines[6] = (
        text
        + {
            "tag": b" qtag=1.2." + trailer[::-1],
            "segment": b" qtag=2.2." + trailer,
            "index": b" qtag=1.3." + trailer,
            "gone": b"",
        }[change]
    )
    report = desk.check(host.lines)
    assert (report.outcome, report["verified"]) == ("tampered altered", 11)


def test_inserted(desk, host):
    host.lines.insert(5, host.lines[7])
    report = desk.check(host.lines)
    finding = report.finding("inserted")
    assert (report["verdict"], finding["expected"], finding["found"]) == ("tampered", 4, 5)
    assert report["verified"] <= 16  # a record counts once


def test_missing(desk, host):
    del host.lines[6]
    report = desk.check(host.lines)
    finding = report.finding("missing")
    assert (report.outcome, finding["expected"], finding["found"]) == ("tampered missing", 4, 3)
    assert report["verified"] == (15 if host.tags else 12)
    assert named(finding) == ([("removed", 2, 7)] if host.tags else [])
    assert report.explanations("missing") == {"full-disk", "fault-not-yet-logged"}


@pytest.mark.parametrize("gone", [slice(5, 10), slice(9, 10), slice(5, 15)])
def test_skipped_segments(desk, host, gone):
    del host.lines[gone]
    assert desk.check(host.lines).outcome == "tampered missing"


def test_a_later_stream_starts_at_segment_zero(desk, host):
    host.shut_down()
    start = len(host.lines)
    host.boot()
    host.segments(1)
    assert desk.check(host.lines[:start] + host.lines[start + 5 :]).outcome == "tampered missing"
    assert desk.check(host.lines[:start] + host.lines[start + 1 :]).outcome == "tampered missing"
    assert desk.check(host.lines[start + 5 :]).outcome == "incomplete open-start"


def test_swapped_records(desk, host):
    host.lines[6], host.lines[7] = host.lines[7], host.lines[6]
    report = desk.check(host.lines)
    assert report.outcome == ("tampered reordered" if host.tags else "tampered altered")
    if host.tags:
        assert report["verified"] == 16
        assert set(named(report.finding("reordered"))) & {("moved", 2, 8), ("moved", 3, 7)}


def test_swapped_segments_and_streams(desk, host):
    log = host.lines
    report = desk.check(log[:5] + log[10:15] + log[5:10] + log[15:])
    assert (report["verdict"], report["verified"]) == ("tampered", 16)
    assert "reordered" in report["finding_counts"]
    host.shut_down()
    last = host.boot()
    report = desk.verify(log=log[21:] + log[:21], witness=[last])
    assert "reordered" in report["finding_counts"]


@pytest.mark.parametrize("at", [10, 15, 20])
def test_a_replayed_segment_counts_once(desk, host, at):
    log = host.lines[:at] + host.lines[5:10] + host.lines[at:]
    report = desk.verify(log=log, witness=host.lines[-1:])
    assert (report.outcome, report["verified"]) == ("tampered duplicate", 16)


@pytest.mark.parametrize("place", ["log", "witness", "since"])
def test_two_roots_for_one_stream(desk, host, place):
    original = host.lines[:]
    host.next_stream = 0
    clone = host.boot()
    inputs = {"log": original, "witness": original[-1:]}
    inputs[place] = {"log": host.lines, "witness": [original[-1], clone], "since": clone}[place]
    report = desk.verify(**inputs)
    assert report["verdict"] == "tampered"
    assert "cloned-disk" in report.explanations("duplicate")


def test_a_segment_signed_again_with_stolen_keys(desk, host):
    witnessed = host.lines[-1]
    del host.lines[15:]
    host.stream.start_segment(3)
    last = host.segments(2)
    assert desk.verify(log=host.lines, witness=[witnessed, last])["verdict"] == "tampered"
    assert desk.verify(log=host.lines, witness=[last], since=witnessed)["verdict"] == "tampered"


def test_an_enrolment_that_is_not_in_the_hosts_file(desk, host):
    last = host.shut_down()
    again = desk.enrol(listed=False)
    again.boot()
    report = desk.verify(log=host.lines + again.lines, witness=[last])
    assert report.outcome == "tampered forged-seal"
    assert again.host.host in report.finding("forged-seal")["message"]
    assert "new-enrolment" in report.explanations("forged-seal")


@pytest.mark.parametrize(
    ("delay", "outcome"),
    [
        (0, "incomplete lost"),
        (1, "incomplete lost"),
        (64, "incomplete lost"),
        (65, "tampered missing"),
    ],
)
def test_a_fault_explains_a_loss_for_64_seals(desk, host, delay, outcome):
    host.records(4)
    del host.lines[-2]
    for _ in range(delay):
        host.seal()
    host.stream.faults += 1
    host.seal()
    assert desk.check(host.lines).outcome == outcome


@pytest.mark.parametrize(("since", "outcome"), [(0, "incomplete lost"), (1, "tampered missing")])
def test_an_earlier_fault_explains_only_the_next_segment(desk, host, since, outcome):
    host.stream.faults += 1
    host.segments(since + 2)
    del host.lines[-2]
    assert desk.check(host.lines).outcome == outcome


def test_a_fault_in_the_next_stream_explains_a_loss(desk, host):
    host.shut_down()
    del host.lines[17]
    host.start()
    host.stream.faults = 1
    host.seal("open")
    assert desk.check(host.lines).outcome == "incomplete lost"


def test_a_fault_without_a_loss_is_no_finding(desk, host):
    host.stream.faults += 3
    host.segments(1)
    report = desk.check(host.lines)
    assert (report.outcome, report["hosts"][0]["faults"]) == ("intact", 3)


def test_a_fault_excuses_no_wrong_trailer_and_no_replay(desk, host):
    host.stream.faults += 1
    host.segments(1)
    assert "duplicate" in desk.check(host.lines[:10] + host.lines[5:]).outcome
    host.lines[6] = edited(host.lines[6])
    assert desk.check(host.lines).outcome == (
        "tampered altered" if host.tags else "incomplete lost"
    )


def test_a_fault_on_another_host_explains_nothing(desk):
    web, db = desk.enrol("web", node="web"), desk.enrol("db", node="db")
    witness = [web.boot(), web.segments(1), db.boot()]
    db.stream.faults = 1
    witness.append(db.segments(1))
    del web.lines[6]
    assert desk.verify(log=web.lines + db.lines, witness=witness).outcome == "tampered missing"


def test_dropped(desk, host):
    host.stream.dropped = 7
    host.segments(2)
    finding = desk.check(host.lines).finding("lost")
    assert (finding["cause"], finding["expected"], finding["found"]) == ("dropped", 0, 7)
    # Where the log starts in mid-stream, the counters' past is unknown.
    assert desk.check(host.lines[20:], "--partial").outcome == "intact"
    assert desk.check(host.lines[20:], since=host.lines[19]).outcome == "incomplete lost"


def test_counters_rise_from_zero_at_an_open_seal(desk, tags):
    host = desk.enrol(tags=tags)
    host.start()
    host.stream.dropped = 1
    host.seal("open")
    assert desk.check(host.lines).outcome == "incomplete lost"


def test_unclosed(desk, host):
    host.records(3)
    host.boot()
    report = desk.check(host.lines)
    assert report.outcome == "incomplete unclosed"
    assert (report["verified"], report["uncovered"]) == ((23, 0) if host.tags else (20, 3))
    assert [gap["closed"] for gap in report["hosts"][0]["gaps"]] == [False]
    assert "crash" in report.explanations("unclosed")


def test_missing_stream(desk, host):
    host.shut_down()
    host.next_stream += 2
    host.boot()
    report = desk.check(host.lines)
    finding = report.finding("missing-stream")
    assert report.outcome == "incomplete missing-stream"
    assert (finding["expected"], finding["found"]) == (1, 3)


@pytest.mark.parametrize("reboots", [False, True])
@pytest.mark.parametrize(("count", "outcome"), [(256, "intact"), (257, "incomplete unsealed")])
def test_unsealed(desk, host, reboots, count, outcome):
    last = host.shut_down(late_records=count)
    report = desk.verify(witness=[host.boot() if reboots else last], log=host.lines)
    assert (report.outcome, report["uncovered"]) == (outcome, count)


def test_the_tail_is_authentic_only_by_its_trailers(desk, host):
    last = host.lines[-1]
    first, second, third = host.records(3)
    report = desk.verify(
        log=[*host.lines[:20], first, edited(second), third, first], witness=[last]
    )
    assert (report.outcome, report["verified"]) == ("intact", 18 if host.tags else 16)


def test_checking_goes_on_after_a_finding(desk, host):
    host.boot()
    host.lines[1] = edited(host.lines[1])
    del host.lines[11]
    report = desk.verify(log=host.lines)
    assert [f["kind"] for f in report["findings"]] == ["altered", "missing", "unclosed", "open-end"]


def test_a_finding_across_files_gives_its_part_in_the_last(desk):
    host = desk.enrol()
    host.boot()
    last = host.segments(1)
    desk.write("logs/audit.log.1", [*host.lines[:6], edited(host.lines[6])])
    desk.write("logs/audit.log", host.lines[7:])
    finding = desk.verify("logs", witness=[last]).finding("altered")
    assert (finding["file"], lines_of(finding)) == ("logs/audit.log", (1, 3))
    assert (finding["start_file"], finding["start_line"]) == ("logs/audit.log.1", 6)


def test_clocks_decide_nothing(desk, host):
    for clock in (0, 2**63, 1_000_000):
        host.clock_ms = clock
        host.segments(1)
    assert desk.check(host.lines).outcome == "intact"


def test_the_far_end_of_both_trees(desk, tags):
    host = desk.enrol(tags=tags)
    host.next_stream = 2**40 - 1
    host.start(segment=2**40 - 2)
    host.segments(2)
    host.lines.append(host.lines[0])
    report = desk.verify("--partial", log=host.lines)
    assert (report.outcome, report["verified"]) == ("incomplete unsealed", 8)
