# SPDX-License-Identifier: MIT
"""Public logs under the names that real programs give, as links, in archives and as excerpts."""

import gzip
import os
import random

import pytest
from wrappings import tar_of, zip_of


def part(number):
    return b"".join(b"part %d line %d\n" % (number, line) for line in range(6))


def rotated(site, names):
    for number, name in enumerate(names):
        site.sign(part(number))
        site.log.rename(site.folder / name)
    site.sign(part(len(names)), "--nonce", site.nonce)


def left_out(report):
    return sorted(each["file"] for each in report["inputs"] if "left_out" in each)


@pytest.mark.parametrize(
    "names", [["log.2026-01-30_03:10:01", "log.2026-01-30_04:10:01"], ["log.2.old", "log.1.old"]]
)
def test_names(site, names):
    rotated(site, names)
    site.desk.write("log.bak", part(2)[:20])
    report = site.verify_to_nonce()
    assert (report.outcome, report["verified"], left_out(report)) == ("intact", 18, ["log.bak"])
    site.desk.write(names[0], part(0).replace(b"line 3", b"line X"))
    assert site.verify_to_nonce()["verdict"] != "intact"


def test_a_copy_is_left_out_and_a_forgery_is_not(site):
    rotated(site, ["log.1"])
    site.desk.write("log.1.gz", gzip.compress(part(0)))
    report = site.verify_to_nonce()
    assert (report.outcome, len(left_out(report))) == ("intact", 1)
    site.desk.write("log.1.gz", gzip.compress(part(0).replace(b"line 3", b"line X")))
    assert site.verify_to_nonce()["verdict"] in ("incomplete", "tampered")


def test_a_zipped_rotation_in_a_bundle(site):
    rotated(site, ["old"])
    site.desk.write("log.1.zip", zip_of([("log", part(0))]))
    files = [(f"srv/{path.name}", path.read_bytes()) for path in site.folder.glob("log*")]
    site.desk.write("case.tar", tar_of(files))
    done = site.run("verify", "--pub", "k.pub", "--json", "--nonce", site.nonce, "case.tar")
    report = site.desk.parse(done)
    assert (report.outcome, report["verified"]) == ("intact", 12)


def test_an_excerpt_may_begin_at_any_byte(site):
    records, _ = site.lay_out(site.history(random.Random(1), runs=(6, 5)))
    whole = b"".join(records)
    for start in range(1, len(b"".join(records[:-4])), 17):
        site.desk.write("log", whole[start:])
        assert site.verify_to_nonce("--partial").outcome == "intact", start
        assert site.verify_to_nonce()["verdict"] == "tampered"


def follow(site, rotate, count=3):
    signer = site.start("--follow")
    for number in range(count):
        site.append(part(number))
        site.ask(f"{number:016}")
        rotate(number)
    site.append(part(count))
    site.ask()
    site.stop(signer)


@pytest.mark.parametrize("link", [os.symlink, os.link])
@pytest.mark.parametrize("pattern", ["log.2026060{}", "access-2026060{}.log"])
def test_a_link_to_the_current_file(site, link, pattern):
    def rotate(number):
        path = site.folder / pattern.format(number + 1)
        path.touch()
        link(path, site.folder / "new")
        (site.folder / "new").rename(site.log)

    rotate(-1)
    follow(site, rotate)
    report = site.verify_to_nonce()
    assert (report.outcome, report["verified"]) == ("intact", 24)
    site.desk.write(pattern.format(0), part(0).replace(b"line 3", b"line X"))
    assert site.verify_to_nonce().outcome == "tampered altered"


def test_a_link_into_the_folder_where_files_rotate(site):
    live = site.desk.write("pod/0.log", b"")
    site.log.symlink_to("pod/0.log")
    follow(site, lambda number: live.rename(f"{live}.20260604-08030{number}"))
    report = site.verify_to_nonce()
    assert (report.outcome, report["verified"]) == ("intact", 24)


def test_numbers_that_rise(site):
    def rotate(number):
        site.let_file_times_pass()
        site.log.rename(f"{site.log}.{number + 1}")

    site.log.touch()
    follow(site, rotate)
    assert site.verify_to_nonce().outcome == "tampered reordered"
    report = site.verify_to_nonce("--rising-numbers")
    assert (report.outcome, report["verified"]) == ("intact", 24)


@pytest.mark.parametrize("suffix", ["gz", "zip"])
def test_a_temporary_name_on_the_way_to_compression(site, suffix):
    site.log.touch()
    signer = site.start("--follow")
    site.append(part(0))
    site.ask("0" * 16)
    with site.paused(signer):
        site.log.rename(site.folder / "log.2026-06-0481726354.tmp")
        site.append(part(1))
        packed = gzip.compress(part(0)) if suffix == "gz" else zip_of([("log", part(0))])
        site.desk.write(f"log.2026-06-04.{suffix}", packed)
        (site.folder / "log.2026-06-0481726354.tmp").unlink()
    site.ask()
    site.stop(signer)
    assert site.verify_to_nonce().outcome == "intact"
