# SPDX-License-Identifier: MIT
"""A file log's files belong to it because their bytes fit its seals. Names only propose them."""

import gzip
import os
import resource
import signal

import pytest
from signed_files import NONCE, lines
from wrappings import tar_of, zip_of


def rotated(site, names, text=lambda number: lines(10 * number, 10)):
    for number, name in enumerate(names):
        site.sign(text(number), "--segment", "4")
        (site / "app.log").rename(site / name)
    site.sign(text(len(names)))
    site.ask()


def left_out(report):
    return sorted(each["file"] for each in report["inputs"] if "left_out" in each)


def edit(site, name):
    site.write(name, (site / name).read_bytes().replace(b"5\n", b"X\n"))


@pytest.mark.parametrize(
    "names",
    [
        ["app.log.2026-01-30_03:10:01", "app.log.2026-01-30_04:10:01"],
        ["app-2026-01-30T03:10:01Z.log", "app-2026-01-31T03:10:01Z.log"],
        ["app.log.2.old", "app.log.1"],
        ["app.log.2", "app.log.1.old"],
        ["app-30Jan2026.log", "app-01Feb2026.log"],
    ],
)
def test_names(site, names):
    rotated(site, names)
    report, text = site.cat()
    assert (report.outcome, text, left_out(report)) == ("intact", lines(0, 30), [])
    edit(site, names[0])
    assert site.verify().outcome == "tampered altered"


def test_what_fits_nowhere_is_named(site):
    rotated(site, ["app.log.1"])
    site.write("app.log.bak", lines(10, 3))
    site.write("app.log.notes", b"anything\n")
    report = site.verify()
    assert (report.outcome, left_out(report)) == ("intact", ["app.log.bak", "app.log.notes"])
    assert site.verify("app.log", "app.log.notes").outcome == "incomplete unsealed"


def test_an_old_backup_makes_no_hole(site):
    rotated(site, ["app.log.old", "app.log.2", "app.log.1"])
    assert site.verify("--receipt", "receipt", "app.log").outcome == "intact"
    (site / "app.log.2").unlink()
    report = site.verify("--since", "receipt", "app.log")
    assert (report.outcome, left_out(report)) == ("intact", ["app.log.old"])


def test_an_original_does_not_stand_in_for_its_forgery(site):
    rotated(site, ["app.log.1.orig"])
    site.write("app.log.1", lines(0, 10, b"lies"))
    assert site.verify()["verdict"] in ("incomplete", "tampered")


@pytest.mark.parametrize("name", ["app.log-20260131", "app.log.1.gz", "app.log.0"])
def test_a_copy_is_left_out(site, name):
    rotated(site, ["app.log.1"])
    site.write(name, gzip.compress(lines(0, 10)) if ".gz" in name else lines(0, 10))
    report = site.verify()
    assert (report.outcome, len(left_out(report))) == ("intact", 1)
    site.append(name, b"x")
    assert site.verify()["verdict"] != "intact"


def test_two_equal_days_each_need_their_own_file(site):
    rotated(
        site, ["app.log.3", "app.log.2", "app.log.1"], lambda number: lines(0, 10 + number // 2)
    )
    (site / "app.log.2").unlink()
    os.link(site / "app.log.3", site / "app.log.2")
    report = site.verify()
    assert (report.outcome, left_out(report)) == ("intact", [])
    (site / "app.log.2").unlink()
    assert site.verify()["verdict"] != "intact"


def test_a_run_that_was_killed_may_start_as_the_one_before(site):
    site.sign(b"starting\nfirst run\n")
    (site / "app.log").rename(site / "app.log.2")
    signer = site.start("--delay", "60")
    signer.send(b"starting\nother run\n")
    signer.finish(signal.SIGKILL)
    (site / "app.log").rename(site / "app.log.1")
    site.sign(b"starting\n")
    site.ask()
    assert site.verify().outcome == "incomplete unclosed"


def test_numbers_may_rise_only_by_the_option(site):
    rotated(site, ["app.log.1", "app.log.2", "app.log.3"])
    assert site.verify().outcome == "tampered reordered"
    assert site.verify("--rising-numbers", "app.log").outcome == "intact"


def test_svlogd_s_names_tell_an_order(site):
    names = ["@400000006b33940421cadf0c.s", "@400000006b3394f021cadf0c.u"]
    for number, name in enumerate([*names, "current"]):
        site.sign(lines(number, 1), log="current")
        (site / "current").rename(site / name)
    site.ask()
    assert site.verify("current").outcome == "intact"
    (site / names[0]).rename(site / "@400000006b3400000000000a.s")
    assert site.verify("current").outcome == "tampered reordered"


def test_a_zipped_rotation_and_a_bundle(site):
    rotated(site, ["old"])
    site.write("app.log.2026-06-04.zip", zip_of([("app.log", lines(0, 10))]))
    assert site.verify().outcome == "intact"
    files = [(f"var/log/{path.name}", path.read_bytes()) for path in site.folder.glob("app.log*")]
    site.write("case.tar.gz", gzip.compress(tar_of(files)))
    report, text = site.cat("case.tar.gz")
    assert (report.outcome, text) == ("intact", lines(0, 20))
    site.write("app.log.2026-06-04.zip", zip_of([("app.log", lines(0, 10).replace(b"5", b"X"))]))
    assert site.verify().outcome == "tampered altered"


def test_an_excerpt_may_begin_at_any_byte(site, mode):
    site.sign(lines(0, 19), "--segment", "8", *mode)
    site.ask()
    whole = (site / "app.log").read_bytes()
    for start in range(1, len(whole), len(whole) // 23):
        site.write("app.log", whole[start:])
        report, text = site.cat("--partial", "app.log")
        assert report.outcome == "intact" and lines(0, 19).endswith(text), start
        assert site.verify()["verdict"] == "tampered"
    site.write("app.log", whole.replace(whole.splitlines(True)[1], b"", 1))
    assert site.verify("--partial", "app.log")["verdict"] == "tampered"


def test_more_files_than_descriptors_with_one_heading(site):
    names = [f"app.log.{number}" for number in range(90, 0, -1)]
    rotated(site, names, lambda number: b"heading\n" + lines(10 * number, 10))

    def status():
        words = ["verify", "--key", "auditor.key", "--hosts", "hosts", "--nonce", NONCE, "app.log"]
        limit = lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (32, 32))  # noqa: E731
        return site.run(*words, status=None, preexec_fn=limit).returncode

    assert status() == 0
    edit(site, "app.log.70")
    assert status() == 1
    assert site.verify()["verified"] == 91 * 11 - 4


def test_an_unsealed_heading_is_not_taken_for_a_pruned_file(site):
    rotated(site, ["app.log.3", "app.log.2"], lambda number: b"heading\n" + lines(10 * number, 10))
    (site / "app.log.3").unlink()
    (site / "app.log").rename(site / "app.log.1")
    site.write("app.log", b"heading\n")
    report = site.verify("--partial", "app.log")
    assert report.outcome == "incomplete unsealed"
    assert (report["verified"], report["uncovered"]) == (22, 1)
