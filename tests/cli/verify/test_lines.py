# SPDX-License-Identifier: MIT
"""How lines are read: what is a record, what is a seal, and what is neither."""

import re

import pytest
from reference.machine import edited, joined

STAMP = b"msg=audit(1798000000.000:999999):"


def with_line(host, line, at=7):
    return [*host.lines[:at], line, *host.lines[at:]]


@pytest.mark.parametrize("line", [b"", b"\r", b"type=EOE " + STAMP, b"type=EOE " + STAMP + b" "])
def test_skipped_lines(desk, host, line):
    report = desk.check(with_line(host, line))
    assert (report.outcome, report["verified"], report["uncovered"]) == ("intact", 16, 0)


@pytest.mark.parametrize("name", [b"EOE", b"DAEMON_ROTATE", b"DAEMON_NEWER", b"UNKNOWN[1329]"])
def test_lines_of_no_segment_are_uncovered(desk, host, name):
    report = desk.check(with_line(host, b"type=%s %s uid=0" % (name, STAMP)))
    assert (report.outcome, report["verified"], report["uncovered"]) == ("intact", 16, 1)
    (listed,) = report["uncovered_ranges"]
    assert (listed["file"], listed["first_line"], listed["last_line"]) == ("audit.log", 8, 8)


@pytest.mark.parametrize(
    "line",
    [
        b" ",
        b"# a comment",
        b"\0\0\0\0",
        b"\x1dUID=root",
        b"type=EOE",
        b" type=DAEMON_START " + STAMP,
        b"type=daemon_start " + STAMP,
        b"type=USER " + STAMP + b" hello",
        b"type=DAEMON_START " + STAMP + b" " + b"x" * 32768,
        b"node=other this does not parse",
    ],
    ids=lambda line: repr(line[:24]),
)
def test_every_other_line_is_a_record(desk, host, line):
    assert desk.check(with_line(host, line)).outcome == "tampered inserted"


@pytest.mark.parametrize(
    ("name", "outcome"),
    [
        (b"UNKNOWN[1307]", "intact"),
        (b"UNKNOWN[1308]", "tampered altered"),
        (b"UNKNOWN[01307]", "tampered altered"),
        (b"UNKNOWN[+1307]", "tampered altered"),
        (b"UNKNOWN[1307]x", "tampered altered"),
        (b"UNKNOWN[%d]" % (1307 + 2**16), "tampered altered"),
        (b"UNKNOWN[%d]" % (1307 + 2**32), "tampered altered"),
        (b"cwd", "tampered altered"),
        (b"PATH", "tampered altered"),
        (b"NEWER_THAN_LIBAUDIT", "unverifiable unknown-type"),
        (b"1307", "unverifiable unknown-type"),
    ],
)
def test_type_names(desk, host, name, outcome):
    host.lines[6] = host.lines[6].replace(b"type=CWD", b"type=" + name)
    assert desk.check(host.lines).outcome == outcome


def test_an_unknown_type_name_hides_no_tampering(desk, host):
    host.lines[6] = host.lines[6].replace(b"type=CWD", b"type=NEWER")
    host.lines[11] = edited(host.lines[11])
    report = desk.check(host.lines)
    assert report.outcome == "tampered altered unknown-type"
    assert "NEWER" in report["problems"][0]["message"]
    del host.lines[11], host.lines[7]
    report = desk.check(host.lines)
    assert (report["finding_counts"], report["toll"]["gone"]) == ({"missing": 1}, 2)


def test_enrichment_and_node_are_not_signed(desk, host):
    log = [b"node=elsewhere " + line.split(b"\x1d")[0] + b"\x1dUID=\x1d\xff" for line in host.lines]
    assert desk.verify(log=log, witness=host.lines[-1:]).outcome == "intact"


@pytest.mark.parametrize("suffix", [b" ", b"\t", b"\0", b"\r\r", b" qtag=1.2.0011223344556677"])
def test_nothing_may_follow_a_record(desk, host, suffix):
    host.lines[6] += suffix
    assert desk.check(host.lines)["verdict"] == "tampered"


def test_records_that_imitate_the_format(desk, host):
    seal = host.lines[-1].split(b"): ")[1]
    host.record("USER", 1005, b"text qtag=4.1.0011223344556677")
    host.record("USER", 1005, seal)
    host.record("KERNEL_OTHER", 1316, b"op=quicklog-sealed")
    host.record("KERNEL_OTHER", 1316, b"x " + seal)
    host.record("USER", 1005, bytes(set(range(1, 256)) - set(b"\n\r\x1d")))
    host.record("USER", 1005, b"x" * 8570)
    host.seal()
    report = desk.check(host.lines)
    assert (report.outcome, report["verified"]) == ("intact", 22)


def test_the_largest_segment_and_empty_ones(desk, tags):
    host = desk.enrol(tags=tags)
    host.boot(records=0)
    host.seal("tick")
    host.segments(1, size=65536)
    host.seal("tick")
    report = desk.check(host.lines)
    assert (report.outcome, report["verified"]) == ("intact", 65536)
    assert desk.run("cat", "--partial", "audit.log").stdout.count(b"\n") == 65536


def test_a_last_line_without_a_line_end(desk, host):
    witness = host.lines[-1:]
    assert desk.verify(log=joined(host.lines)[:-1], witness=witness).outcome == "intact"
    host.segments(1)
    for cut in (2, 40, 200):
        report = desk.verify(log=joined(host.lines)[:-cut], witness=witness)
        assert report.outcome == "intact"
        assert report["uncovered"] == (1 if host.tags else 5)


@pytest.mark.parametrize("torn", [False, True])
def test_a_rotated_file_that_ends_without_a_line_end(desk, host, torn):
    older = joined(host.lines[:7]) + host.lines[7][: 30 if torn else None]
    desk.write("logs/audit.log.1", older)
    desk.write("logs/audit.log", host.lines[7 if torn else 8 :])
    report = desk.verify("logs", witness=host.lines[-1:])
    # ausearch reads a last line without its end too, so it cannot lie there unsigned.
    assert report.outcome == ("incomplete unsealed" if torn else "intact")
    assert (report["verified"], report["uncovered"]) == (16, int(torn))


def test_a_broken_line_belongs_to_the_node_before_it(desk):
    web, db = desk.enrol("web", node="web"), desk.enrol("db", node="db")
    witness = [web.boot(), db.boot(), web.segments(1), db.segments(1)]
    log = [*web.lines[:7], *db.lines[:7], b"garbage", *web.lines[7:], *db.lines[7:]]
    report = desk.verify(log=log, witness=witness)
    assert report.finding("inserted")["host"] == "db"
    assert [h["verdict"] for h in report["hosts"]] == ["intact", "tampered"]


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (b" n=4", b" n=04"),
        (b" n=4", b" n=+4"),
        (b" n=4", b" n=65537"),
        (b" n=4", b"  n=4"),
        (b" seg=1", b" seg=%d" % 2**40),
        (b" seg=1", b" seg=%d" % (2**64 + 1)),
        (b" why=full", b" why=other"),
        (b" nonce=-", b" nonce=abc"),
        (b" mac=", b" extra=1 mac="),
        (b" faults=0", b""),
    ],
)
def test_a_malformed_seal_is_forged_only_within_a_stream(desk, host, old, new):
    malformed = host.lines[9].replace(old, new)
    assert desk.check(with_line(host, malformed)).outcome == "tampered forged-seal"
    host.shut_down()
    host.lines.append(malformed)
    last = host.boot()
    report = desk.verify(log=[malformed, *host.lines, malformed], witness=[last])
    assert report.outcome == "intact"
    assert [r["reason"] for r in report["uncovered_ranges"]] == ["malformed-seal"] * 3


@pytest.mark.parametrize(
    "field", ["stream", "eph", "root", "tags", "seg", "n", "faults", "dropped", "sum", "mac"]
)
def test_every_field_of_a_seal_is_signed(desk, host, field):
    def change(match):
        return match[1] + (b"1" if match[2] == b"0" else b"0")

    forged = re.sub(rb"( %s=)(.)" % field.encode(), change, host.lines[9])
    for at in (0, 7, 20):
        report = desk.verify(log=with_line(host, forged, at), witness=host.lines[-1:])
        # It ends no segment and is no record.
        assert (report.outcome, report["verified"]) == ("tampered forged-seal", 16)
        assert report.finding("forged-seal")["first_line"] == at + 1


def test_a_seal_of_a_later_version(desk, host):
    log = [*host.lines, host.lines[-1].replace(b" v=1 ", b" v=3 ")]
    assert desk.verify(log=log, witness=host.lines[-1:]).outcome == "unverifiable unknown-version"
