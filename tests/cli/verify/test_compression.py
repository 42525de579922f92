# SPDX-License-Identifier: MIT
"""Every stored byte of a compressed log is text that was checked, or harmless, or reported."""

import gzip
import random
import subprocess

import pytest
from reference.machine import joined
from wrappings import PACKERS, gzip_member, hiding_places, skippable

FORGED = b"type=USER msg=audit(1798000001.000:7): forged\n"


@pytest.fixture
def log(desk):
    machine = desk.enrol()
    machine.boot()
    machine.segments(3)
    return machine.lines


def verify(desk, log, stored, name="audit.log.1"):
    return desk.verify(desk.write(name, stored).name, witness=log[-1:])


def hidden(report):
    return sum(each.get("hidden_bytes", 0) for each in report["inputs"])


TOOLS = [
    "gzip -c",
    "gzip -c -n --rsyncable",
    "pigz -c -b 32 -i",
    "pigz -c -0",
    "bgzip -c",
    "bzip2 -c",
    "pbzip2 -c -b1",
    "xz -c -0",
    "xz -c -0 -T2 --block-size=64KiB --check=sha256",
    "zstd -c",
    "zstd -c --long --no-check",
    "pzstd -c -p2",
    "lz4 -c",
    "lz4 -c -B4 -BD -BX --content-size",
]


def test_files_as_real_tools_write_them(desk):
    machine = desk.enrol()
    machine.boot()
    machine.segments(40, size=40)
    halves = [
        desk.write("état 1=a.log", machine.lines[:900]),
        desk.write("audit.log.1", machine.lines[900:]),
    ]
    for tool in TOOLS:
        stored = b"".join(subprocess.check_output([*tool.split(), half]) for half in halves)
        report = verify(desk, machine.lines, stored, "packed")
        assert (report.outcome, report["verified"], hidden(report)) == ("intact", 1604, 0), tool


@pytest.mark.parametrize("suffix", PACKERS)
def test_zero_padding_as_from_a_tape(desk, log, suffix):
    for size in (1, 512, 200_000):
        report = verify(desk, log, PACKERS[suffix](joined(log)) + bytes(size))
        assert (report.outcome, hidden(report)) == ("intact", 0)


def test_framing_that_can_hold_no_line(desk, log):
    first, rest = joined(log[:7]), joined(log[7:])
    for stored in (
        gzip_member(first, name=b"x" * 255, header_crc=True) + gzip_member(rest, name=b""),
        PACKERS["xz"](first) + bytes(8) + PACKERS["xz"](rest),
    ):
        report = verify(desk, log, stored)
        assert (report.outcome, hidden(report)) == ("intact", 0)


@pytest.mark.parametrize("place", hiding_places(b"", FORGED))
def test_bytes_that_yield_no_text(desk, log, place):
    _, make = hiding_places(joined(log), FORGED)[place]
    for report in (verify(desk, log, make()), desk.verify("-", input=make(), witness=log[-1:])):
        assert report["verdict"] != "intact" and hidden(report) >= len(FORGED) - 1


def test_hidden_bytes_are_counted_exactly(desk, log):
    text, zst = joined(log), PACKERS["zst"]
    for stored, count in (
        (gzip.compress(text) + b"x", 1),
        (gzip.compress(text) + bytes(9) + b"x" * 100_000, 100_000),
        (gzip_member(text, name=b"audit.log", comment=b""), 1),
        (gzip_member(text, name=FORGED[:-1]), len(FORGED)),
        (gzip_member(text, extra=b"BC\2\0no"), 8),
        (skippable(b"evil") + zst(text), 12),
        (zst(text) + skippable(bytes(4)), 12),
        (text.decode().encode("utf-16") + b"x", 1),
    ):
        assert hidden(verify(desk, log, stored)) == count


def test_utf16_whose_bytes_spell_a_record(desk, log):
    """Enrichment is not signed, and grep reads the bytes."""
    smuggled = (b"\n" + FORGED.ljust(len(FORGED) | 1)).decode("utf-16-le")
    text = joined(log).decode()
    honest = verify(desk, log, text.replace("\x1d", "\x1d上", 1).encode("utf-16"))
    assert (honest.outcome, hidden(honest)) == ("intact", 0)
    stored = text.replace("\x1d", "\x1d" + smuggled, 1).encode("utf-16")
    assert b"\n" + FORGED in stored and hidden(verify(desk, log, stored))


@pytest.mark.parametrize("suffix", PACKERS)
def test_a_second_layer_is_refused(desk, log, suffix):
    for inner in (PACKERS[suffix], PACKERS["gz"]):
        report = verify(desk, log, PACKERS[suffix](inner(joined(log))))
        assert report.outcome == "unverifiable unreadable"
        assert "compressed twice" in report["problems"][0]["message"]


@pytest.mark.parametrize("suffix", PACKERS)
def test_a_corrupt_file_is_named_as_such(desk, log, suffix):
    packed, rng = PACKERS[suffix](joined(log)), random.Random(1)
    for at in [len(packed) - 2, *rng.sample(range(40, len(packed) - 2), 6)]:
        report = verify(desk, log, packed[:at] + bytes([packed[at] ^ 4]) + packed[at + 1 :])
        # Wrong text that comes before the checksum is found altered, as in a plain file.
        assert report["verdict"] in ("unverifiable", "tampered"), at
        assert "audit.log.1" in report["problems"][0]["message"]
        assert "is corrupt" in report["problems"][0]["message"]
