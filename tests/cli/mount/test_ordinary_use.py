# SPDX-License-Identifier: MIT
"""Compressed rotations, links to the current file, and what the mount says when it refuses."""

import bz2
import gzip
import lzma
import os
import signal

import pytest
from sealed_folder import append, needs_fuse, run

pytestmark = needs_fuse

WRITES = [b"GET /%d\n" % number for number in range(5)]
TEXT = b"".join(WRITES)
# What Debian ships for nginx and Apache.
LOGROTATE = """{mount}/*.log {{
    daily
    missingok
    rotate 14
    compress
    delaycompress
    notifempty
    create 0640
    sharedscripts
}}
"""


def test_debians_logrotate_settings_are_intact(any_site):
    site, settings = any_site, any_site.root / "rotate.conf"
    with site.mounted() as mount:
        settings.write_text(LOGROTATE.format(mount=mount))
        for day in range(4):
            append(mount / "access.log", b"day %d\n" % day * 9000)
            run("/usr/sbin/logrotate", "--force", "--state", "/dev/null", settings)
    assert (site.folder / "access.log.4.gz").exists()
    report = site.verify(*site.witness(), folder=site.copy())
    assert (report.outcome, report.json["findings"], report.ranges()) == ("intact", [], [])
    assert site.verify(*site.witness(), "--range", "access.log").outcome == "intact"


def pack(site, packed, name="a.log.1.gz", late=b""):
    """An audit covers a.log. Then it is rotated, and replaced by the packed bytes."""
    with site.mounted() as mount:
        for write in WRITES:
            append(mount / "a.log", write)
    assert site.verify(*site.witness(), "--receipt", "receipt").outcome == "intact"
    with site.mounted() as mount:
        (mount / "a.log").rename(mount / "a.log.1")
        append(mount / name, packed)
        if late:
            append(mount / "a.log.1", late)
        (mount / "a.log.1").unlink()
    return [site.verify(*site.witness(), *since).outcome for since in ([], ["--since", "receipt"])]


@pytest.mark.parametrize(("suffix", "module"), [("gz", gzip), ("xz", lzma), ("bz2", bz2)])
def test_each_compression_is_checked(site, suffix, module):
    assert pack(site, module.compress(TEXT), f"a.log.1.{suffix}") == ["intact"] * 2


@pytest.mark.parametrize(
    ("packed", "outcome"),
    [
        (gzip.compress(TEXT.replace(b"/2", b"/x")), "tampered write-digest"),
        (gzip.compress(TEXT.replace(b"/0", b"/x")), "tampered write-digest"),
        (gzip.compress(TEXT + b"GET /forged\n"), "tampered bytes-added"),
        (gzip.compress(TEXT) + b"\nGET /forged\n", "tampered bytes-added"),
        (gzip.compress(TEXT)[:-8] + bytes(8), "tampered bytes-added"),
        (gzip.compress(TEXT + bytes(50_000_000)), "tampered bytes-added"),
    ],
    ids=["edited", "edited at the start", "longer", "hidden line", "wrong checksum", "bomb"],
)
def test_other_text_in_the_compressed_file_is_tampered_even_behind_a_receipt(site, packed, outcome):
    assert pack(site, packed) == [outcome] * 2


def test_a_cut_within_a_write_is_tampered(site):
    assert all(each.startswith("tampered") for each in pack(site, gzip.compress(TEXT[:-2])))


@pytest.mark.parametrize("text", [b"".join(WRITES[:3]), b"", b"of another log\n"])
def test_a_compressed_file_that_lacks_the_text_leaves_a_removal(site, text):
    assert pack(site, gzip.compress(text)) == ["incomplete file-removed", "intact"]


def test_a_line_that_came_after_the_compressor_is_not_lost_in_silence(site):
    assert pack(site, gzip.compress(TEXT), late=b"late\n") == ["incomplete file-removed"] * 2


def test_a_link_to_the_current_file(site):
    with site.mounted() as mount:
        for day in ("1", "2"):
            append(mount / f"access.{day}", day.encode())
            (mount / "new").symlink_to(f"access.{day}")
            (mount / "new").rename(mount / "current")
            append(mount / "current", b"!")
        with pytest.raises(PermissionError):
            (mount / "current").rename(mount / "access.1")
    with site.mounted() as mount:
        assert (mount / "current").read_bytes() == b"2!"
        report = site.verify(*site.witness_seal(), folder=site.copy())
        assert (report.outcome, report.ranges()) == ("intact", [("current", 0, 0)])
        (mount / "current").unlink()
    assert site.verify(*site.witness()).ranges() == []


@pytest.mark.parametrize("target", ["/etc/passwd", "..", "sub/../../x", "a//../b"])
def test_no_link_leads_out(site, target):
    with site.mounted() as mount, pytest.raises(PermissionError):
        (mount / "link").symlink_to(target)
    assert "logs/link: it could lead out of the folder" in site.messages


def test_refusals_are_logged_with_path_and_reason_and_do_not_flood(site):
    with site.mounted() as mount:
        (mount / "sub").mkdir()
        append(log := mount / "sub/a\x1b.log", b"x")
        attempts = [lambda: os.link(log, mount / "hard"), *[lambda: os.truncate(log, 0)] * 50]
        for attempt in attempts:
            with pytest.raises(PermissionError):
                attempt()
    refusals = [line for line in site.messages.splitlines() if "refused" in line]
    assert len(refusals) == 10 and f"process {os.getpid()} " in refusals[0]
    assert f"make the hard link {site.folder}/hard: a copy of the folder" in refusals[0]
    assert f"truncate {site.folder}/sub/a\\x1b.log: a sealed file can only grow" in refusals[1]


def test_it_does_not_start_beside_a_writer(site):
    (site.folder / "sub").mkdir()
    with (site.folder / "sub/a.log").open("ab"):
        assert not site.try_start()
        assert not site.try_stop()
    assert f"(process {os.getpid()}) has {site.folder}/sub/a.log open for writing" in site.messages
    assert not site.seals.exists()
    with (site.folder / "sub/a.log").open("rb"), site.mounted():
        pass


def test_a_rotation_script_s_signal_does_not_end_it(site):
    with site.mounted() as mount:
        for number in (signal.SIGUSR1, signal.SIGUSR2):
            os.kill(site.pid, number)
            append(mount / "a.log", b"x")
    assert site.verify(*site.witness()).outcome == "intact"
