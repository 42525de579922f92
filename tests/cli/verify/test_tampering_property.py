# SPDX-License-Identifier: MIT
"""Random tampering between a proven start and end never passes, and never reaches `cat`."""

import os
import random
import re

import pytest
from reference.machine import is_seal, joined

SEED = int(os.environ.get("QUICKLOG_TEST_SEED", "0"))
LOGS = 12
GROUP_SIZES = [0, 1, 2, 3, 0, 3, 1, 2, 4, 1, 0, 2]  # one for each log
TAMPERINGS = 200  # of each log


def some_lines(rng, lines):
    """One line, a few lines, or whole segments."""
    if rng.random() < 0.3:
        edges = [0] + [i + 1 for i, line in enumerate(lines) if is_seal(line)] + [len(lines)]
        first = rng.randrange(len(edges) - 1)
        return slice(edges[first], rng.choice(edges[first + 1 : first + 4]))
    start = rng.randrange(len(lines))
    return slice(start, start + rng.choice([1, 1, 1, 2, 3, 8]))


def edit_bytes(rng, lines):
    at = rng.randrange(len(lines))
    line = lines[at]
    start = rng.choice([rng.randrange(len(line) + 1), len(line), max(len(line) - 1, 0)])
    new = rng.choice([b"", rng.randbytes(1), bytes([rng.choice(b"0123456789abcdef \0\n\r\x1d")])])
    lines[at] = line[:start] + new + line[start + rng.randrange(2) :]


def delete(rng, lines):
    del lines[some_lines(rng, lines)]


def repeat(rng, lines):
    at = rng.randrange(len(lines) + 1)
    lines[at:at] = lines[some_lines(rng, lines)]


def move(rng, lines):
    part = some_lines(rng, lines)
    moved = lines[part]
    del lines[part]
    at = some_lines(rng, lines).start if lines else 0
    lines[at:at] = moved


def overwrite(rng, lines):
    lines[rng.randrange(len(lines))] = rng.choice(lines)


def invent(rng, lines):
    at = rng.randrange(len(lines))
    node = re.match(rb"(node=\S+ )?", lines[at])[0]
    lines.insert(at, node + b"type=USER msg=audit(1798000001.000:%d): invented" % at)


def cut(rng, lines):
    at = rng.randrange(len(lines))
    lines[:] = rng.choice([lines[at:], lines[:at], [*lines[:at], lines[at][:50]]])


def join(rng, lines):
    at = rng.randrange(len(lines))
    lines[at : at + 2] = [rng.choice([b"", b"\x1d", b"\r"]).join(lines[at : at + 2])]


def disguise(rng, lines):
    pattern, new = rng.choice(
        [
            (rb"type=\w+", rng.choice([b"type=DAEMON_END", b"type=EOE", b"type=UNKNOWN[1329]"])),
            (rb"type=\w+", b"type=NEWER"),
            (rb"^(node=\S+ )?", b"node=elsewhere "),
            (rb" qtag=\S+", b""),
            (rb"faults=0", b"faults=1"),
            (rb"why=\w+", b"why=close"),
        ]
    )
    part = some_lines(rng, lines)
    lines[part] = [re.sub(pattern, new, line, count=1) for line in lines[part]]


def move_trailer(rng, lines):
    """Takes a trailer from one line, or copies it, and puts it on another."""
    source, target = rng.randrange(len(lines)), rng.randrange(len(lines))
    if trailer := re.search(rb" qtag=[^\x1d]*", lines[source]):
        lines[source] = lines[source].replace(trailer[0], rng.choice([b"", trailer[0]]))
        text, mark, enrichment = lines[target].partition(b"\x1d")
        lines[target] = text.split(b" qtag=")[0] + trailer[0] + mark + enrichment


def signed_content(log):
    """The log without what is not signed: enrichment, empty lines and CRs at line ends."""
    lines = (line.removesuffix(b"\r") for line in log.split(b"\n"))
    return b"\n" + joined([line.split(b"\x1d")[0] for line in lines if line])


def holds_in_order(content, streams):
    at = 0
    for stream in streams:
        if (at := content.find(stream, at)) < 0:
            return False
        at += len(stream) - 1
    return True


def records_of(log):
    return [
        re.sub(rb"^node=\S+ | qtag=\S+$", b"", line)
        for line in signed_content(log).split(b"\n")[1:-1]
    ]


@pytest.mark.mutants
@pytest.mark.parametrize("number", range(LOGS))
def test_no_tampering_passes(desk, number):
    rng = desk.rng = random.Random(f"{SEED} {number}")
    desk.validator = None  # it would take most of the time
    host = desk.enrol(
        tags=GROUP_SIZES[number], node="web01" if number % 4 > 1 else None, enriched=number % 3 > 0
    )
    proofs, streams = ["--host", "web01"] if number % 4 == 3 else [], []
    if number % 3 == 2:
        host.boot()
        proofs += ["--since", desk.write("since", [host.shut_down()])]
    for boots_left in reversed(range(rng.randint(1, 3))):
        host.lines = []
        host.boot(rng.randrange(5))
        for _ in range(rng.randint(2, 5)):
            host.segments(1, rng.randrange(7))
        last = host.shut_down() if boots_left else host.seal("ask", "5e" * 8)
        streams.append(host.lines)
    proofs += (
        ["--nonce", "5e" * 8] if number < LOGS / 2 else ["--witness", desk.write("witness", [last])]
    )
    honest = [line for stream in streams for line in stream]
    blocks = [signed_content(joined(stream)) for stream in streams]
    authentic = set(records_of(joined(honest)))
    assert desk.verify(*proofs, log=honest).outcome == "intact"

    caught = 0
    for attempt in range(TAMPERINGS):
        lines = honest[:]
        for _ in range(rng.choice([1, 1, 1, 2, 4])):
            if lines:
                rng.choice(
                    [edit_bytes] * 4
                    + [delete, repeat, move, overwrite, invent, cut, join, disguise, move_trailer]
                )(rng, lines)
        content = signed_content(joined(lines))
        run = desk.run("verify" if attempt % 2 else "cat", *proofs, log=lines)
        evidence = f"attempt {attempt}, kept in {desk.folder}"
        if not holds_in_order(content, blocks):
            assert run.returncode in (1, 2, 3), evidence
            caught += 1
        elif content == signed_content(joined(honest)):
            assert run.returncode == 0, evidence
        if attempt % 2 == 0:
            printed = records_of(run.stdout)
            assert set(printed) <= authentic and len(set(printed)) == len(printed), evidence
    assert caught > TAMPERINGS / 2
