# SPDX-License-Identifier: MIT
"""A full disk, a used-up keystream, and a journal that cannot be written."""

import errno
import itertools
import os
import resource
import shutil

import pytest
from sealed_folder import SOURCES, Site, append, file_system, needs_fuse, needs_root, wait_for

pytestmark = needs_fuse


def write_until_refused(path, size):
    """Returns what was acknowledged, and why the rest was not."""
    written = bytearray()
    with path.open("ab", buffering=0) as file:
        for number in itertools.islice(itertools.count(), 100_000):
            data = b"%*d\n" % (size - 1, number)
            try:
                written += data[: file.write(data)]
            except OSError as error:
                return written, errno.errorcode[error.errno]
    raise AssertionError("no write was refused")


@needs_root
@pytest.mark.parametrize("source", SOURCES)
@pytest.mark.parametrize("size", [10, 30_000])
def test_a_full_disk_loses_nothing_and_can_be_cleared(tmp_path, source, size):
    small = file_system(tmp_path / "disk", "-t", "tmpfs", "-o", "size=1600k", "tmpfs")
    with small as disk, Site(tmp_path, source, disk, size="64K", ratchet=64) as site:
        with site.mounted() as mount:
            append(mount / "old.log", bytes(600_000))
            written, reason = write_until_refused(mount / "a.log", size)
            write_until_refused(disk / "filler", 4096)
            site.sync()
            assert (reason, (mount / "a.log").read_bytes()) == ("ENOSPC", written)
            report = site.verify(*site.witness_seal())
            assert (report.outcome, report.ranges()) == ("intact", [])
            (mount / "old.log").unlink()
            wait_for(lambda: shutil.disk_usage(disk).free > 550_000)
            append(mount / "a.log", b"more\n")
            write_until_refused(disk / "filler", 4096)
        assert (site.folder / "a.log").read_bytes() == written + b"more\n"
        report = site.verify(*site.witness())
        assert (report.outcome, report.ranges()) == ("incomplete file-removed", [])


def test_a_write_whose_entry_fails_is_taken_back(any_site):
    site = any_site
    with site.mounted() as mount:
        append(mount / "a.log", b"first\n")
        limit = resource.prlimit(site.pid, resource.RLIMIT_FSIZE)
        resource.prlimit(site.pid, resource.RLIMIT_FSIZE, (100_000, limit[1]))
        written, reason = write_until_refused(mount / "a.log", 10)
        resource.prlimit(site.pid, resource.RLIMIT_FSIZE, limit)
        append(mount / "a.log", b"last\n")
    assert reason == "EIO" and 1000 < len(written) < 50_000
    assert (site.folder / "a.log").read_bytes() == b"first\n" + written + b"last\n"
    report = site.verify(*site.witness())
    assert (report.outcome, report.ranges()) == ("intact", [])


def test_a_keystream_that_runs_out_refuses_writes_and_closes(tmp_path):
    with Site(tmp_path, "keystream", size="2K", ratchet=1) as site:
        with site.mounted() as mount:
            written, reason = write_until_refused(mount / "a.log", 10)
            with pytest.raises(OSError, match="No space"):
                os.unlink(mount / "a.log")
        assert (reason, (site.folder / "a.log").read_bytes()) == ("ENOSPC", written)
        assert site.messages.index("running out") < site.messages.index("are used up")
        assert not site.try_start() and not site.try_stop()
        report = site.verify(*site.witness())
        assert (report.outcome, report.ranges()) == ("intact", [])
        # Of the 128 pieces, nearly all went to writes, or to seals, which the clock can add.
        assert len(written) // 10 + len(site.seals.read_bytes().splitlines()) > 110


def test_a_user_who_makes_too_many_names_does_not_stop_the_journal(site):
    limited = ["prlimit", "--nofile=200"]
    assert site.try_start(under=limited)
    append(site.mountpoint / "a.log", b"one\n")
    with pytest.raises(OSError, match="No space"):
        for number in range(200):
            (site.mountpoint / str(number)).mkdir()
    site.rotate_journal()
    append(site.mountpoint / "a.log", b"two\n")
    site.stop()
    assert site.try_start(under=limited)
    site.stop()
    assert site.verify(*site.witness()).outcome == "intact"
