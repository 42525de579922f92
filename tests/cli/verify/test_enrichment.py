# SPDX-License-Identifier: MIT
"""Enrichment that breaks a line is honest, and nothing else can hide in its place."""

import random
import re

import pytest
from reference.enrichment import AX25, RECORD_MAX, UNIX, X25, field, shown
from reference.machine import joined

STAMP = b"msg=audit(1798000000.000:999999):"
FORGED = b"type=USER " + STAMP + b" forged"
ADDRESSES = [
    (UNIX, b"/tmp/a\nb"),
    (UNIX, b"/tmp/a\n"),
    (UNIX, b"\n\n\n"),
    (UNIX, b"\0abstract\nname"),
    (UNIX, b"/tmp/a\r\nb\r\nc"),
    (UNIX, b"/tmp/a\nb\0c\nd"),
    (UNIX, b"/x\n" + FORGED + b"\n"),
    (UNIX, b"/x\nnode=other type=KERNEL_OTHER " + STAMP + b" op=quicklog-seal v=3 "),
    (UNIX, b"/\n" + b"y" * 106 + b"beyond\n"),
    (AX25, b"AB\nCDEFGH\n"),
    (AX25, b"ABCDEF\n"),
    (AX25, b"A\nB\0CDE"),
    (AX25, b"A\nB"),
    (AX25, b"\n\x1d\n\r"),
    (X25, b"123\n456"),
    (X25, b"\n" + b"7" * 14 + b"beyond\n"),
]


@pytest.fixture(params=[0, 1, 2], ids="tags={}".format)
def tags(request):
    return request.param


def connect(host, family, name, byte_order="little", path_max=108):
    host.record("SOCKADDR", 1306, field(family, name, byte_order), shown(family, name, path_max))


def send(host, fields, enrichment):
    """A message from user space, whose fields auditd enriches too."""
    body = b"pid=7 uid=0 msg='" + b" ".join(fields) + b"'"
    line = host.record("USER", 1005, body, b" ".join([b'UID="root"', *enrichment]))
    host.lines[-1] = line[:RECORD_MAX]


def outcome(desk, host, old=b"", new=b""):
    log = joined(host.lines)
    assert old in log
    return desk.verify(log=log.replace(old, new, 1), witness=host.lines[-1:]).outcome


@pytest.mark.parametrize("line_end", [b"\n", b"\r\n"])
def test_line_breaks_in_an_address(desk, host, line_end):
    for family, name in ADDRESSES:
        connect(host, family, name)
        connect(host, family, name, "big")
        send(host, [field(family, name)], [shown(family, name)])
        send(
            host, [field(family, name), b"gid=4242"], [shown(family, name), b'GID="unknown(4242)"']
        )
    connect(host, UNIX, b"/\n" + b"y" * 110 + b"\nz", path_max=126)
    last = host.seal()
    report = desk.verify(log=joined(host.lines).replace(b"\n", line_end), witness=[last])
    assert (report.outcome, report["uncovered"]) == ("intact", 0)
    assert report["verified"] == 17 + 4 * len(ADDRESSES)


@pytest.mark.parametrize("family", [UNIX, AX25, X25])
def test_an_address_hides_only_its_own_bytes(desk, host, family):
    connect(host, family, b"a\nbbb\nc")
    host.segments(1)
    assert outcome(desk, host) == "intact"
    for new in [b"\nd }", b"\nc } ", b"\nc } UID=0", b"\nc }\nbbb\nc }", b"\n" + FORGED]:
        assert outcome(desk, host, b"\nc }", new) == "tampered inserted"
    assert outcome(desk, host, b"\nbbb", b"\n" + FORGED) == "tampered inserted"
    assert outcome(desk, host, b"\nc }", b"\nc }\n" + FORGED) == "tampered inserted"
    enrichment = re.search(rb"\x1dSADDR=.*", joined(host.lines))[0]
    assert outcome(desk, host, enrichment, b"") == "tampered inserted"


def test_the_fields_behind_an_address_cannot_make_a_record(desk, host):
    """ausearch takes any word that starts with n for a node, and the next for a type."""
    send(host, [field(AX25, b"a\nn"), b"uid=0"], [shown(AX25, b"a\nn"), b'UID="root"'])
    host.segments(1)
    assert outcome(desk, host) == "intact"
    for new in [b" TYPE=USER " + STAMP, b" " + FORGED, b' UID="root"\0' + FORGED]:
        assert outcome(desk, host, b'\nn UID="root"', b"\nn" + new) == "tampered inserted"


def test_an_address_that_poses_as_a_record_is_named(desk, host):
    connect(host, UNIX, b"/harmless\nname")
    connect(host, UNIX, b"/\n\n" + FORGED + b"\nnode=a " + FORGED)
    witness = [host.seal()]
    report = desk.check(host.lines)
    assert report.outcome == "intact"
    assert [each.get("lookalikes") for each in report["inputs"] if each["role"] == "log"] == [2]
    printed = desk.run("cat", log=host.lines, witness=witness)
    assert b"2 lines in audit.log, the first at line 25." in printed.stderr
    assert b"forged" not in printed.stdout


def test_an_address_that_was_not_copied_swallows_nothing(desk, host):
    host.record("SOCKADDR", 1306, b"saddr=01002F0A620A63", b"SADDR={ saddr_fam=local path=/?b?c }")
    host.segments(1)
    assert desk.check(host.lines)["verified"] == 21


def test_a_record_that_auditd_cut_at_any_byte(desk, host):
    names = [b"/\r\nbb\n\nc", b"/d\ne"]
    fields = [b"x=" + b"y" * 8000, b"auid=1", *(field(UNIX, name) for name in names), b"gid=0"]
    for padding in range(610, 810):
        user = b'AUID="' + b"u" * padding + b'"'
        send(host, fields, [user, *(shown(UNIX, name) for name in names), b'GID="root"'])
    assert host.lines[20].endswith(b'GID="root"') and b"\n" not in host.lines[-1]
    host.seal()
    assert outcome(desk, host) == "intact"


def test_many_addresses_in_a_log_of_many_chunks(desk):
    rng = random.Random(1)
    host = desk.enrol(tags=32)
    host.boot(0)
    for _ in range(3000):
        some = [
            (rng.choice([UNIX, AX25, X25]), b"a" + bytes(rng.choices(b"\n\nbn \r\0\x1d(A", k=20)))
            for _ in range(rng.randint(1, 40))
        ]
        send(host, [field(*address) for address in some], [shown(*address) for address in some])
    host.seal()
    assert len(joined(host.lines)) > 4 << 20
    report = desk.check(host.lines)
    assert (report.outcome, report["verified"]) == ("intact", 3000)


@pytest.mark.parametrize("pieces", [1, 2])
@pytest.mark.parametrize("at", [6, 9, None], ids=["record", "seal", "daemon"])
def test_no_record_hides_where_ausearch_splits_a_long_line(desk, host, at, pieces):
    if at is None:
        host.lines.insert(at := 6, b"type=DAEMON_ROTATE " + STAMP)
    else:
        host.lines[at] += b"\x1d"
    host.lines[at] = host.lines[at].ljust(pieces * RECORD_MAX, b"x")
    assert outcome(desk, host) == "intact"
    host.lines[at] += FORGED
    assert outcome(desk, host).startswith("tampered")
