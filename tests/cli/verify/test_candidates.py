# SPDX-License-Identifier: MIT
"""A file belongs to an audit log because its seals fit. What is left out is named."""

import gzip
import os
import resource

import pytest
from reference.machine import edited, joined


def store(desk, files):
    for name, lines in files.items():
        text = joined(lines)
        for _ in range(name.count(".gz")):
            text = gzip.compress(text)
        desk.write(f"logs/{name}", text)


def verify(desk, host, *options):
    return desk.verify(*options, "logs", witness=host.lines[-1:])


def left_out(report):
    return [each["file"].removeprefix("logs/") for each in report["inputs"] if "left_out" in each]


NAMES = [
    "audit.log.2026-01-30_03:10:01.gz",
    "audit.log-2026-01-30T03:10:01+0100",
    "audit.log-20260130T031001Z",
    "audit.log.1.gz.1.gz",
    "audit.log.1.old",
    "audit.log.30Jan2026",
    "web01-audit-friday.txt",
]


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("place", [0, 1])
def test_a_piece_under_any_name(desk, host, name, place):
    pieces = [host.lines[:8], host.lines[8:18]]
    store(desk, {name: pieces[place], "audit.log.2": pieces[1 - place]})
    store(desk, {"audit.log": host.lines[18:]})
    report = verify(desk, host)
    assert (report.outcome, report["verified"], left_out(report)) == ("intact", 16, [])
    store(desk, {name: [edited(pieces[place][0]), *pieces[place][1:]]})
    assert verify(desk, host).outcome == "tampered altered"


def test_candidates_admit_each_other(desk, host):
    store(desk, {f"audit.log.{n}.old": host.lines[5 * n : 5 * n + 5] for n in range(4)})
    store(desk, {"audit.log": []})
    assert verify(desk, host).outcome == "intact"


def test_backups_and_evidence_in_the_folder_are_named_and_left_out(desk, host):
    last_audit = host.lines[-1]
    host.segments(3)
    files = {"audit.log": host.lines[19:], "audit.log.bak": host.lines[19:27]}
    files |= {"audit.log.from-last-year": host.lines[:5], "audit.witness": host.lines[24::5]}
    store(desk, files)
    report = desk.verify("logs", witness=host.lines[-1:], since=last_audit)
    assert (report.outcome, set(left_out(report))) == ("intact", set(files) - {"audit.log"})
    text = desk.run("verify", "logs", witness=host.lines[-1:], since=last_audit).stdout
    assert b"logs/audit.log.bak was left out" in b" ".join(text.split())


def test_an_original_does_not_stand_in_for_its_forgery(desk, host):
    forged = [edited(line) for line in host.lines[:4]]
    store(desk, {"audit.log.1.orig": host.lines[:10], "audit.log": host.lines[10:]})
    for lines in (forged, forged + host.lines[4:10]):
        store(desk, {"audit.log.1": lines})
        assert verify(desk, host)["verdict"] in ("incomplete", "tampered")


def test_a_file_of_seals_alone_counts(desk, host):
    pieces = [host.lines[:9], host.lines[9:10], host.lines[10:], host.lines[4::5]]
    store(desk, dict(zip(["a.log", "b.log", "c.log", "seals"], pieces, strict=True)))
    report = verify(desk, host)
    assert (report.outcome, left_out(report)) == ("intact", ["seals"])


@pytest.mark.parametrize("make", [os.link, os.symlink, None])
@pytest.mark.parametrize(
    ("name", "outcome"),
    [("audit.log-20260130", "intact"), ("audit.log.2", "tampered duplicate")],
)
def test_a_copy_is_left_out_unless_ausearch_would_read_it(desk, host, make, name, outcome):
    store(desk, {"audit.log.1": host.lines[:10], "audit.log": host.lines[10:]})
    if make:
        make(desk.folder / "logs/audit.log.1", desk.folder / "logs" / name)
    else:
        store(desk, {name: host.lines[:10]})
    report = verify(desk, host)
    assert (report.outcome, left_out(report)) == (outcome, [name] * (outcome == "intact"))


def test_a_copy_with_one_more_byte_is_none(desk, host):
    store(desk, {"audit.log.1": host.lines[:10], "audit.log": host.lines[10:]})
    packed = gzip.compress(joined(host.lines[:10]))
    desk.write("logs/audit.log.1.gz", packed)
    assert left_out(verify(desk, host)) == ["audit.log.1.gz"]
    for stored in (packed + b"x", gzip.compress(joined(host.lines[:10]) + b"x")):
        desk.write("logs/audit.log.1.gz", stored)
        assert verify(desk, host)["verdict"] == "tampered"


def test_numbers_may_rise_only_by_the_option(desk, host):
    store(desk, {"audit.log.1": host.lines[:5], "audit.log.2": host.lines[5:10]})
    store(desk, {"audit.log": host.lines[10:]})
    assert "--rising-numbers" in verify(desk, host).finding("reordered")["next_step"]
    assert verify(desk, host, "--rising-numbers").outcome == "intact"
    store(desk, {"audit.log.2": host.lines[:5], "audit.log.1": host.lines[5:10]})
    assert verify(desk, host, "--rising-numbers").outcome == "tampered reordered"


def test_more_files_than_descriptors(desk, host):
    host.segments(200, 1)
    pieces = [host.lines[at : at + 2] for at in range(0, len(host.lines), 2)]
    store(desk, {f"audit.log.{len(pieces) - n}": lines for n, lines in enumerate(pieces)})

    def limit():
        resource.setrlimit(resource.RLIMIT_NOFILE, (32, 32))

    assert desk.verify("logs", witness=host.lines[-1:], preexec_fn=limit).outcome == "intact"


def test_an_excerpt_may_begin_at_any_byte(desk, host):
    text = joined(host.lines)
    for start in range(1, len(joined(host.lines[:10])), 61):
        desk.write("audit.log", text[start:])
        report = desk.verify("--partial", "audit.log", witness=host.lines[-1:])
        assert report.outcome == "intact", start
        assert desk.verify("audit.log", witness=host.lines[-1:])["verdict"] != "intact"


def test_a_folder_of_witnesses(desk, host):
    desk.write("seals/old.gz", gzip.compress(joined(host.lines[9:10])))
    desk.write("seals/web01/now", host.lines[-1:])
    assert desk.verify("--witness", "seals", log=host.lines).outcome == "intact"
    assert desk.verify("--witness", "seals", log=host.lines[:15]).outcome == "tampered truncated"
