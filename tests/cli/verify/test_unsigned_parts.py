# SPDX-License-Identifier: MIT
"""What nobody signs must not mislead a reader: file names, node labels and unsigned lines."""

import gzip

import pytest
from reference.machine import edited, is_seal, joined


def store(desk, files):
    for name, lines in files.items():
        text = joined(lines)
        desk.write(f"logs/{name}", gzip.compress(text) if name.endswith(".gz") else text)


def forged(lines):
    return [line.replace(b"audit(1798", b"audit(1799") for line in lines if not is_seal(line)]


ROTATIONS = [
    ("audit.log.2", "audit.log.1"),
    ("audit.log.2.gz", "audit.log.1"),
    ("audit.log-20260131", "audit.log-20260201.gz"),
    ("audit.log.2026-01-31", "audit.log.2026-02-01"),
    ("audit.log-2026013109", "audit.log-2026013110"),
    ("audit.log-20260131-1769850000", "audit.log-20260131-1769850001"),
    ("audit.log-1769850000", "audit.log-1769850001"),
    ("audit-20260131.log", "audit-20260201.log"),
    ("site.log.2", "site.log.1"),
]


@pytest.mark.parametrize(("older", "newer"), ROTATIONS)
def test_rotations_that_were_swapped_are_reordered(desk, host, older, newer):
    live = "site.log" if older.startswith("site") else "audit.log"
    for first, second, verdict in ((older, newer, "intact"), (newer, older, "tampered")):
        store(desk, {first: host.lines[:5], second: host.lines[5:15], live: host.lines[15:]})
        for operands in (["logs"], [f"logs/{name}" for name in (live, older, newer)]):
            report = desk.verify(*operands, witness=host.lines[-1:])
            assert report["verdict"] == verdict
            assert verdict == "intact" or "reordered" in report.outcome


def test_the_live_file_is_the_newest(desk, host):
    store(desk, {"audit.log": host.lines[:10], "audit.log-20260131": host.lines[10:]})
    assert desk.verify("logs", witness=host.lines[-1:]).outcome == "tampered reordered"


@pytest.mark.parametrize(
    "names",
    [
        ("audit.log.1.gz", "audit.log.2", "audit.log.1"),  # auditd renumbers no compressed file
        ("audit.log-202610250255", "audit.log-202610250205", "audit.log"),  # summer time ends
        ("audit.log-31-01-2026", "audit.log-01-02-2026", "audit.log"),
        ("audit.log.09", "audit.log.10", "audit.log.11"),
        ("audit-1.log", "audit-2.log", "audit-3.log"),
        ("part.1", "part.2", "part.3"),
    ],
)
def test_names_that_honest_tools_give_accuse_nobody(desk, host, names):
    store(desk, dict(zip(names, (host.lines[:5], host.lines[5:15], host.lines[15:]), strict=True)))
    operands = [f"logs/{name}" for name in names]
    assert desk.verify(*operands, witness=host.lines[-1:]).outcome == "intact"


@pytest.mark.parametrize(
    ("original", "twin"),
    [
        ("audit.log.gz", "audit.log"),
        ("audit.log", "audit.log.gz"),
        ("audit.log.1.gz", "audit.log.1"),
        ("audit.log-20260131", "audit.log.1"),
        ("audit.log.orig", "audit.log"),
        ("kept", "audit.log"),
    ],
)
def test_a_forged_file_cannot_lie_beside_its_original(desk, host, original, twin):
    store(desk, {original: host.lines, twin: forged(host.lines)})
    report = desk.verify(f"logs/{original}", f"logs/{twin}", witness=host.lines[-1:])
    assert report.outcome == "incomplete unsealed"
    assert report.finding("unsealed")["cause"] == "unsigned-file"


@pytest.mark.parametrize("past", ["audit.log.1", "audit.log-20250101.gz"])
def test_a_file_from_before_the_enrolment_has_an_older_name(desk, host, past):
    store(desk, {past: forged(host.lines), "audit.log": host.lines})
    report = desk.verify("logs", witness=host.lines[-1:])
    assert (report.outcome, report["uncovered"]) == ("intact", 16)


def test_a_new_file_may_hold_only_the_live_tail(desk, host):
    store(desk, {"audit.log.1": host.lines[:], "audit.log": host.records(3)})
    assert desk.verify("logs", witness=host.lines[19:20]).outcome == "intact"


@pytest.mark.parametrize("label", [b"web01", b"WEB01", b"web01.example.org"])
def test_lines_under_the_host_s_own_name_are_never_left_out(desk, host, label):
    lines = [*host.lines[:7], b"node=%b %b" % (label, edited(host.lines[6])), *host.lines[7:]]
    assert desk.check(lines, "--host", "web01").outcome == "unverifiable unsigned"
    unterminated = joined(host.lines) + lines[7]
    report = desk.verify("--host", "web01", log=unterminated, witness=host.lines[-1:])
    assert report["verdict"] == "unverifiable"


def test_nor_are_lines_under_another_spelling_of_its_label(desk):
    host = desk.enrol(node="ip-10-0-0-1")
    host.boot()
    for label, outcome in ((b"IP-10-0-0-1", "unverifiable unsigned"), (b"ip-10-0-0-10", "intact")):
        lines = [edited(host.lines[0]).replace(b"ip-10-0-0-1", label), *host.lines]
        assert desk.check(lines, "--host", "web01").outcome == outcome


@pytest.mark.parametrize("label", ["db01", "DB01.example.org"])
def test_a_label_that_names_another_enrolled_host_is_reported(desk, label):
    host = desk.enrol(node=label)
    desk.enrol("db01")
    host.boot()
    report = desk.check(host.lines, "--host", "web01", "--partial", "--receipt", "r", "--accept")
    assert report.outcome == "incomplete open-start"
    assert report.finding("open-start")["cause"] == "node-of-other-host"
    assert desk.check(host.lines, "--host", "web01", "--since", "r").outcome == "intact"


def test_two_hosts_cannot_swap_their_labels(desk):
    web, db = desk.enrol(node="db01"), desk.enrol("db01", node="web01")
    witness = [web.boot(), db.boot()]
    report = desk.verify(log=web.lines + db.lines, witness=witness)
    assert [f["cause"] for f in report["findings"]] == ["node-of-other-host"] * 2


@pytest.mark.parametrize("spelling", [b"audit(%b:%b)", b"audit(0%b:00%b)"])
def test_no_unsigned_record_joins_a_whole_event_however_far_back(desk, host, spelling):
    time, serial = host.lines[0].split(b"(")[1].split(b")")[0].split(b":")
    seal = host.segments(20, size=400)
    line = b"type=PATH msg=" + spelling % (time, serial) + b': item=1 name="/invented"'
    report = desk.verify(log=[*host.lines, line], witness=[seal])
    assert report.finding("unsealed")["cause"] == "repeated-stamp"
    assert report.finding("unsealed")["first_line"] == len(host.lines) + 1


def test_nor_does_one_before_it(desk, host):
    host.record("USER", 1005, b"msg='a whole event'")
    host.seal()
    for line in (host.lines[3], host.lines[-2]):
        assert desk.check([line, *host.lines]).outcome == "incomplete unsealed"


def test_a_clock_that_starts_at_1970_hides_no_repeat(desk):
    host = desk.enrol()
    host.clock_ms = 12_000
    seal = host.boot()
    report = desk.verify(log=[*host.lines, host.lines[0]], witness=[seal])
    assert report.outcome == "incomplete unsealed"


def test_an_event_may_be_split_at_either_end_of_an_excerpt(desk, tags):
    host = desk.enrol(tags=tags)
    host.boot(2)
    host.segments(3)
    host.records(2)
    for start in range(len(host.lines) - 7):
        report = desk.verify("--partial", log=host.lines[start:])
        assert (report.outcome, report["shared_stamps"]) == ("intact", 0)


def test_an_excerpt_may_begin_inside_the_seal_before(desk, host):
    seal = host.segments(1, size=0)
    report = desk.verify("--partial", log=[host.lines[-2][40:], seal])
    assert report.outcome == "intact"
