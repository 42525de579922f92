# SPDX-License-Identifier: MIT
"""The stated limits: each flood ends with a clear message, in bounded memory."""

import bz2
import contextlib
import gzip
import os
import re
import resource
import threading
from itertools import chain

import pytest
from reference.machine import edited, joined

ADDRESS_SPACE = 256 << 20
SECONDS = 60  # far more than any needs: this is against hangs, not a measure of speed
MEGABYTE = 1 << 20


def limit_memory():
    resource.setrlimit(resource.RLIMIT_AS, (ADDRESS_SPACE, ADDRESS_SPACE))


@pytest.fixture
def flood(desk):
    """Runs a command on chunks of standard input, under `ulimit -v`."""
    if b"__asan_init" in desk.quicklog.path.read_bytes():
        pytest.skip("AddressSanitizer cannot start in a limited address space")

    def feed(pipe, chunks):
        with contextlib.suppress(BrokenPipeError), open(pipe, "wb") as out:
            out.writelines(chunks)

    def run(chunks, *arguments, **options):
        reading, writing = os.pipe()
        feeder = threading.Thread(target=feed, args=(writing, chunks))
        feeder.start()
        try:
            return desk.verify(
                *(arguments or ["-"]),
                stdin=reading,
                preexec_fn=limit_memory,
                timeout=SECONDS,
                **options,
            )
        finally:
            os.close(reading)
            feeder.join()

    return run


@pytest.fixture
def host(desk):
    machine = desk.enrol()
    machine.boot()
    machine.segments(3)
    return machine


def test_a_line_of_a_gigabyte(flood, host):
    chunks = [joined(host.lines[:7]), *[b"x" * MEGABYTE] * 1024, b"\n", joined(host.lines[7:])]
    report = flood(chunks, witness=host.lines[-1:])
    assert (report.outcome, report["verified"]) == ("tampered inserted", 12)


@pytest.mark.parametrize("field", [b"seg", b"stream"])
def test_a_million_forged_seals_with_huge_numbers(flood, host, field):
    seal = host.lines[-1].replace(b" n=4 ", b" n=65536 ")
    head, tail = re.split(rb"(?<= %s=)\d+" % field, seal)
    forged = (b"%s%d%s\n" % (head, 2**40 - 1 - 256 * i, tail) for i in range(1_000_000))
    report = flood(chain([joined(host.lines)], forged), witness=host.lines[-1:])
    assert (report["verdict"], report["verified"]) == ("tampered", 16)
    assert "forged-seal" in report["finding_counts"]
    assert len(report["findings"]) <= 1000


def test_a_million_forged_seals_in_a_witness(flood, host):
    head, tail = host.lines[-1].split(b" stream=0")
    forged = (b"%s stream=%d%s\n" % (head, 2**40 - 1 - i, tail) for i in range(1_000_000))
    report = flood(forged, "--witness", "/dev/stdin", log=host.lines)
    assert report["verdict"] in ("incomplete", "unverifiable")


def test_a_million_node_names(flood, host):
    report = flood(b"node=n%d %s\n" % (i, host.lines[1]) for i in range(1_000_000))
    assert (report["verdict"], report["stopped_early"]) == ("unverifiable", True)
    assert any(p["kind"] == "limit" and "node" in p["message"] for p in report["problems"])


def test_records_without_end_on_many_nodes(flood, host):
    lines = joined([b"node=n%d %s" % (i, host.lines[0]) for i in range(2000)])
    assert flood([lines] * 500)["verdict"] == "unverifiable"


@pytest.mark.parametrize(
    "layers", [[bz2.compress], [gzip.compress, gzip.compress]], ids=["bzip2", "nested"]
)
@pytest.mark.parametrize("filling", [b"\0", b"\n", b"x\n"], ids=repr)
def test_a_compression_bomb(flood, desk, layers, filling):
    """Its members would expand to more than 100 GB."""
    bomb = layers[0](filling * MEGABYTE) * 500
    for compress in layers[1:]:
        bomb = compress(bomb)
    report = flood([], desk.write("bomb", bomb * 200))
    assert report["verdict"] == "unverifiable"
    assert any(p["kind"] in ("limit", "unreadable") for p in report["problems"])


def test_findings_beyond_the_list_are_counted_and_still_decide(flood, host):
    for _ in range(1500):
        host.stream.dropped += 1
        host.seal()
    host.segments(1)
    host.lines[-2] = edited(host.lines[-2])
    report = flood([joined(host.lines)], witness=host.lines[-1:])
    assert (report["verdict"], report["finding_counts"]) == (
        "tampered",
        {"lost": 1500, "altered": 1},
    )
    assert 1501 - report["findings_left_out"] == len(report["findings"]) <= 1000
    # A flood of lesser findings must not push the one that matters off the list.
    assert report.finding("altered")


def test_uncovered_lines_beyond_the_list_are_counted(flood, host):
    for _ in range(1500):
        host.daemon()
        host.segments(1, size=1)
    report = flood([joined(host.lines)], witness=host.lines[-1:])
    assert (report.outcome, report["uncovered"]) == ("intact", 1500)
    assert (len(report["uncovered_ranges"]), report["uncovered_ranges_left_out"]) == (1000, 500)


@pytest.mark.parametrize("option", ["--key", "--hosts", "--since"])
def test_an_endless_file_in_place_of_a_small_one(flood, host, option):
    assert flood([], option, "/dev/zero", log=host.lines)["verdict"] == "unverifiable"


@pytest.mark.parametrize("sound_between", [False, True])
def test_a_log_in_which_every_segment_is_damaged(flood, desk, host, sound_between):
    """Each hole has more serials and sessions than are listed, or there are more holes."""
    holes = 3000

    def chunks():
        yield joined(host.lines)
        for number in range(holes):
            host.lines.clear()
            for _ in range(3):
                host.message("USER_START", "res=success", ses=number)
            host.seal()
            del host.lines[1]
            host.segments(sound_between, size=1)
            yield joined(host.lines)

    report = flood(chunks())
    assert (report["toll"]["gone"], report["damaged"]) == (holes, 2 * holes)
    first = report["findings"][0]
    if sound_between:
        assert report["finding_counts"]["missing"] == holes > len(report["findings"])
    else:
        assert (report["finding_counts"]["missing"], first["recurrences"]) == (1, holes - 1)
        assert (len(first["absent_serials"]), first["absent_serials_left_out"]) == (
            256,
            holes - 256,
        )
        assert (len(first["sessions"]), first["more_sessions"]) == (16, True)
