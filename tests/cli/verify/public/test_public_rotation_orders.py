# SPDX-License-Identifier: MIT
"""Each step of a rotation that drops lines, in order with the signer's stops and starts."""

import gzip
import itertools
import os
import re
import time

import pytest

pytestmark = pytest.mark.parametrize("scheme", ["logcrypt"])


class Host:
    """A log with one older file, its writer, and logrotate's steps."""

    def __init__(self, site, follows):
        self.site, self.options = site, ["--follow"] if follows else []
        self.numbers, self.copy = itertools.count(), site.folder / "log.1"
        self.writer = self.signer = None
        self.reopen()
        self.start()
        self.write()
        site.log.rename(site.folder / "log.2")
        self.reopen()
        self.write()

    def play(self, steps):
        for step in steps.split():
            getattr(self, step)()
        return self.site.verify("--nonce", self.sync())

    def start(self):
        self.signer = self.site.start(*self.options)

    def stop(self):
        self.site.stop(self.signer)

    def kill(self):
        self.site.kill(self.signer)

    def sync(self):
        self.site.ask(nonce := f"{next(self.numbers):016x}")
        return nonce

    def write(self):
        (self.writer if self.options else self.signer.stdin).write(b"%d\n" % next(self.numbers))
        if self.signer.poll() is None:
            self.sync()

    def unsigned(self):
        self.site.append(b"written, and not yet sealed\n")

    def reopen(self):
        self.writer = self.site.stack.enter_context(self.site.log.open("ab", buffering=0))

    def shift(self):
        older = [re.fullmatch(r"log\.(\d+)(.*)", path.name) for path in self.site.folder.iterdir()]
        for name in sorted(filter(None, older), key=lambda name: -int(name[1])):
            path = self.site.folder / name[0]
            path.rename(path.with_name(f"log.{int(name[1]) + 1}{name[2]}"))

    def rename(self):
        self.site.log.rename(self.copy)

    def create(self):
        self.site.log.touch()

    def gzip(self):
        self.site.desk.write("log.1.gz", gzip.compress(self.copy.read_bytes()))

    def unlink(self):
        self.copy.unlink()

    def cp(self):
        self.site.let_file_times_pass()
        self.copy.write_bytes(self.site.log.read_bytes())

    def finish(self):
        """The copy's last write comes after the signer's last batch."""
        os.utime(self.copy, (time.time() + 1,) * 2)

    def truncate(self):
        os.truncate(self.site.log, 0)


@pytest.mark.parametrize(
    "steps",
    [
        "rename create sync gzip unlink write",
        "rename create sync gzip unlink write write reopen write",
        "rename create sync gzip write unlink",
        "rename create sync gzip write reopen write unlink",
        "rename create sync write gzip write unlink reopen write",
        "rename gzip unlink write",
        "rename gzip unlink write write reopen write",
        "rename create gzip write stop unlink start",
        "rename create gzip write kill unlink reopen write start",
        "rename create gzip unlink write kill start",
        "cp write stop truncate start",
        "cp write kill truncate write start",
        "cp write finish kill truncate write start",
        "cp write finish truncate sync stop start write",
        "cp truncate sync stop shift write cp start write truncate",
        "stop cp truncate shift write cp start write truncate",
    ],
)
def test_lines_that_a_rotation_drops_under_a_follower_are_lost(site, steps):
    outcome = Host(site, follows=True).play(steps).outcome
    assert outcome == "incomplete lost" + " unclosed" * ("kill" in steps)


@pytest.mark.parametrize(
    "steps",
    [
        "cp write stop truncate start write",
        "cp write kill truncate start",
        "cp kill unsigned start write truncate write",
        "unsigned kill cp unsigned start write truncate write",
    ],
)
def test_lines_that_a_rotation_drops_from_a_piped_log_are_lost(site, steps):
    outcome = Host(site, follows=False).play(steps).outcome
    assert outcome == "incomplete lost" + " unclosed" * ("kill" in steps)


@pytest.mark.parametrize(
    ("follows", "steps"),
    [
        (True, "rename create write gzip unlink reopen write"),
        (True, "rename create write reopen write gzip unlink"),
        (True, "stop cp truncate write start"),
        (False, "stop cp truncate start write"),
        (False, "stop rename start write"),
    ],
)
def test_a_rotation_that_drops_nothing_excuses_no_later_cut(site, follows, steps):
    host = Host(site, follows)
    assert host.play(f"write {steps}").outcome == "intact"
    if "gzip" in steps:
        host.copy = site.folder / "log.1.gz"
        host.copy.write_bytes(gzip.compress(gzip.decompress(host.copy.read_bytes())[:-2]))
    else:
        host.copy.write_bytes(host.copy.read_bytes()[:-2])
    assert site.verify("--partial").outcome == "tampered missing"


def test_lines_that_follow_a_complete_compressed_copy_are_lost(site):
    host = Host(site, follows=True)
    assert host.play("rename create sync").outcome == "intact"
    with site.paused(host.signer):
        host.writer.write(b"just in time\n")
        host.gzip()
        host.unlink()
    host.sync()
    assert site.verify("--partial").outcome == "intact"
    host.write()
    assert site.verify("--partial").outcome == "incomplete lost"


@pytest.mark.parametrize("follows", [False, True])
def test_a_restart_excuses_no_change_to_a_copy(site, follows):
    host = Host(site, follows)
    host.play("write write cp write stop truncate start")
    host.copy.write_bytes(b"x" + host.copy.read_bytes()[1:])
    assert site.verify("--partial")["verdict"] == "tampered"


def test_a_follower_starts_in_an_emptied_log_that_repeats_its_lines(site):
    host = Host(site, follows=True)
    host.play("cp truncate")
    host.stop()
    site.append(host.copy.read_bytes())
    host.start()
    host.sync()
    report = site.verify("--partial")
    assert (report.outcome, report["verified"]) == ("incomplete lost", 3)


def test_an_empty_copy_is_not_confused_with_the_live_log(site):
    host = Host(site, follows=True)
    host.play("cp truncate sync")
    host.play("shift cp write truncate sync")
    host.stop()
    host.unsigned()
    assert site.verify("--partial").outcome == "incomplete lost unsealed"


def test_a_follower_that_signed_nothing_starts_again_at_the_oldest_file(site):
    site.log.touch()
    site.stop(site.start("--follow"))
    site.append(b"old\n")
    os.utime(site.log, (1, 1))
    site.rotate()
    site.stop(site.start("--follow", "--nonce", site.nonce))
    report = site.verify_to_nonce()
    assert (report.outcome, report["verified"], report["uncovered"]) == ("intact", 1, 0)
