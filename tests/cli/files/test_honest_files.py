# SPDX-License-Identifier: MIT
"""No history of an honest log is tampered, and one without an accident is intact."""

import concurrent.futures
import gzip
import os
import random
import shutil
import signal
import threading
import time

import pytest
from signed_files import PARENT, lines

ROUNDS = int(os.environ.get("QUICKLOG_ROUNDS", "14"))


class History:
    """Writes, restarts, rotations, pruning and crashes, at random."""

    def __init__(self, site, seed):
        self.site, self.rng = site, random.Random(seed)
        self.options = ["--segment", str(self.rng.choice([1, 3, 1024]))]
        self.options += ["--encrypt"] * self.rng.randrange(2)
        self.repeats = self.rng.random() < 0.4  # every line is the same
        self.is_dated = self.rng.randrange(2)
        self.signer, self.sent, self.day = None, b"", 10
        self.excuses, self.steps = set(), []

    def write(self):
        self.signer = self.signer or self.site.start(*self.options)
        count = self.rng.randrange(1, 8)
        data = b"same\n" * count if self.repeats else lines(len(self.sent), count)
        self.end_unfinished_line()
        self.signer.send(data)
        self.sent += data

    def end_unfinished_line(self):
        """As the signer will, if the file that has it is still the live one."""
        log = self.site / "app.log"
        self.sent += b"\n" * (log.exists() and log.read_bytes().endswith(b"no line end"))

    def stop(self):
        if self.signer:
            last = self.rng.choice([b"", b"", b"no line end"])
            if last:
                self.end_unfinished_line()
            self.signer.send(last)
            self.sent += last
            assert self.signer.finish() == (0, b"")
        self.signer = None

    def crash(self):
        if self.signer:
            self.signer.finish(signal.SIGKILL)
            if self.rng.randrange(2):
                self.site.append("app.log", self.rng.choice([b"torn", b"\0" * 99, b"same\n"]))
            if self.rng.randrange(2):
                self.site.append("app.log.seals", b"audit(1798194575.759:0): op=quicklog-file v=1")
            self.excuses.add("unclosed")
        self.signer = None

    def ask(self):
        self.site.ask("app.log", nonce=self.rng.randbytes(8).hex())

    def rotate(self):
        self.day += 1
        directives = [self.rng.choice(["create", "nocreate", "copytruncate"])]
        directives += self.rng.choice([[], ["compress"], ["compress", "delaycompress"]])
        if self.is_dated:
            directives += ["dateext", f"dateformat -%Y%m{self.day}"]
        else:
            self.shift_by_hand()
        files = self.rng.choice(["app.log", "app.log app.log.seals", "app.log.seals"])
        self.site.rotate(*directives, files=files)

    def lose_lines(self):
        """A copytruncate with lines between its two halves, and perhaps a kill right after."""
        if self.repeats:
            return  # no head would tell which file lost them
        self.write()
        self.day += 1
        if not self.is_dated:
            self.shift_by_hand()
        age = f"-{time.strftime('%Y%m')}{self.day}" if self.is_dated else ".1"
        shutil.copy(self.site / "app.log", self.site / f"app.log{age}")
        self.write()
        self.rng.choice([self.ask, self.crash, self.write])()
        os.truncate(self.site / "app.log", 0)
        if self.signer:
            self.ask()
        self.excuses.add("lost")

    def shift_by_hand(self):
        """logrotate overwrites numbered files if its options change between runs."""
        for stem in ("app.log", "app.log.seals"):
            for number in range(40, 0, -1):
                for path in self.site.folder.glob(f"{stem}.{number}*"):
                    if path.name in (f"{stem}.{number}", f"{stem}.{number}.gz"):
                        name = path.name.replace(f".{number}", f".{number + 1}")
                        if number == 1 or not (self.site / name).exists():
                            path.rename(self.site / name)

    def rotated(self, stem):
        """Oldest first."""
        paths = self.site.folder.glob(f"{stem}[-.][0-9]*")
        ages = {path: int(path.name[len(stem) :].removesuffix(".gz")[1:]) for path in paths}
        return sorted(ages, key=ages.get, reverse=not self.is_dated)

    def prune(self):
        old = self.rotated(self.rng.choice(["app.log", "app.log.seals"]))
        if old:
            old[0].unlink()
            self.excuses.add("open-start")

    def play(self):
        steps = [self.write] * 6 + [self.stop, self.ask] + [self.rotate] * 3
        steps += [self.crash, self.prune, self.lose_lines] * self.rng.randrange(2)
        for step in [self.write, *self.rng.choices(steps, k=self.rng.randrange(4, 16))]:
            self.steps.append(step.__name__)
            step()


@pytest.mark.parametrize("seed", range(ROUNDS))
def test_honest_histories(site, seed):
    history = History(site, seed)
    history.play()
    site.ask()
    report, printed = site.cat()
    verdict, *kinds = report.outcome.split()
    assert set(kinds) <= history.excuses, history.steps
    if not history.excuses:
        assert (verdict, report["uncovered"], printed) == ("intact", 0, history.sent)


@pytest.mark.parametrize("files", ["app.log", "app.log app.log.seals"])
@pytest.mark.parametrize(
    "directives",
    ["create", "copytruncate,compress", "create,compress,delaycompress", "create,extension .log"],
)
def test_logrotate_prunes_and_receipts_bridge_it(site, directives, files):
    if "extension" in directives:
        files = "app.log"
    signer, since = site.start(), []
    for day in range(4):
        signer.send(lines(day * 5, 5))
        site.rotate("rotate 2", *directives.split(","), files=files)
        signer.send(b"after %d\n" % day)
        site.ask(nonce=f"{day:016}")
        report = site.verify(*since, "--receipt", "receipt", "app.log", nonce=f"{day:016}")
        assert report.outcome == "intact", day
        since = ["--since", "receipt"]
    assert site.verify(nonce=f"{day:016}").outcome == "incomplete open-start"


@pytest.mark.parametrize("how", ["create", "copytruncate"])
def test_rotations_and_audits_race_with_a_busy_signer(site, mode, how):
    signer, is_done = site.start("--segment", "50", *mode), threading.Event()
    # Else copytruncate may lose the log's very start, which is then rightly unproven.
    signer.send(lines(0, 1))
    site.ask("app.log")

    def keep_busy():
        while not is_done.is_set():
            signer.send(lines(0, 20, os.urandom(8).hex().encode()))

    with concurrent.futures.ThreadPoolExecutor() as pool:
        busy = pool.submit(keep_busy)
        try:
            for number in range(ROUNDS // 4):
                site.rotate(how, "compress", files="app.log app.log.seals")
                site.ask("app.log", nonce=f"{number:016}")
                assert site.verify(nonce=f"{number:016}").outcome in ("intact", "incomplete lost")
        finally:
            is_done.set()
        busy.result()


def test_records_that_copytruncate_loses_are_lost(site, mode):
    signer = site.start("--segment", "2", *mode)
    signer.send(lines(0, 5))
    shutil.copy(site / "app.log", site / "app.log.1")
    signer.send(lines(5, 4))
    os.truncate(site / "app.log", 0)
    signer.send(lines(9, 2))
    site.ask()
    report, printed = site.cat()
    assert (report.outcome, printed) == ("incomplete lost", lines(0, 4) + lines(9, 2))


@pytest.mark.parametrize("copied", [0, 5])
@pytest.mark.parametrize("goes_on", [False, True])
def test_a_copytruncate_that_the_signer_never_noticed(site, copied, goes_on):
    site.sign(b"first\n")
    site.rotate("create")
    signer = site.start("--segment", "1")
    signer.send(lines(0, copied))
    site.rotate("copy", "ifempty")
    signer.send(lines(copied, 4))
    site.write("witness", site.ask("app.log"))
    signer.finish(signal.SIGKILL)
    os.truncate(site / "app.log", 0)
    if goes_on:
        site.sign(b"last\n")
    report, printed = site.cat("--witness", "witness", "app.log")
    assert report.outcome == "incomplete lost" + " unclosed" * goes_on
    assert printed == b"first\n" + lines(0, copied) + b"last\n" * goes_on


def test_a_short_copy_is_told_from_a_file_that_starts_alike(site):
    signer = site.start("--segment", "1")
    signer.send(b"same\n" * 6)
    site.rotate("create")
    signer.send(b"same\n" * 2)
    site.rotate("copy")
    signer.send(b"same\n" * 2)
    os.truncate(site / "app.log", 0)
    site.ask()
    assert site.verify().outcome == "incomplete lost"


def test_a_crash_in_a_file_that_starts_as_the_last_one_did(site):
    signer = site.start("--delay", "999")
    signer.send(b"banner\n" + lines(0, 1))
    site.rotate("create")
    signer.send(b"banner\n" + lines(1, 2))
    signer.finish(signal.SIGKILL)
    site.ask()
    report, printed = site.cat()
    assert (report.outcome, printed) == ("incomplete unclosed", b"banner\n" + lines(0, 1))


def test_a_killed_signer_may_leave_a_whole_file_without_a_seal(site):
    site.sign(lines(0, 2))
    site.rotate("create")
    signer = site.start("--delay", "999")
    signer.send(lines(2, 2))
    signer.finish(signal.SIGKILL)
    site.rotate("create")
    site.sign(lines(4, 2))
    site.ask()
    report = site.verify("--accept", "--receipt", "receipt", "app.log")
    assert (report.outcome, report["uncovered"]) == ("incomplete unclosed", 2)
    assert site.verify("--since", "receipt", "app.log").outcome == "intact"


def test_seals_that_copytruncate_loses_are_lost(site):
    signer = site.start("--segment", "1")
    signer.send(lines(0, 2))
    shutil.copy(site / "app.log.seals", site / "app.log.seals.1")
    signer.send(lines(2, 2))
    os.truncate(site / "app.log.seals", 0)
    signer.send(lines(4, 2))
    site.ask()
    assert site.verify().outcome == "incomplete lost"


def test_a_live_log_that_was_copied_before_its_seals(site):
    signer = site.start("--segment", "2")
    signer.send(lines(0, 4))
    site.ask()
    (site / "copy").mkdir()
    signer.send(lines(4, 1))
    shutil.copy(site / "app.log", site / "copy")
    signer.send(lines(5, 5))
    shutil.copy(site / "app.log.seals", site / "copy")
    assert site.verify("copy/app.log").outcome == "intact"
    assert site.verify("--partial", "copy/app.log", nonce=None).outcome == "incomplete lost"


def test_several_crashes_before_the_first_sealed_record(site):
    for number in range(3):
        signer = site.start("--delay", "999")
        signer.send(lines(number, 1))
        signer.finish(signal.SIGKILL)
    site.sign(lines(3, 1))
    site.ask()
    report, printed = site.cat()
    assert (report.outcome, report["uncovered"], printed) == ("incomplete unclosed", 3, lines(3, 1))


def test_a_log_with_an_unsigned_past(site, mode):
    site.write("app.log.2.gz", gzip.compress(lines(0, 3)))
    site.write("app.log.1", lines(3, 3))
    site.write("app.log", lines(6, 3) + b"half")
    site.sign(lines(9, 3), *mode)
    site.ask()
    report, printed = site.cat()
    ours = b"\n" * (not mode) + lines(9, 3)
    assert (report.outcome, report["uncovered"], printed) == ("intact", 10, ours)


def test_files_that_are_dated_by_the_month(site):
    site.write("app.log-202511", b"unsigned\n")
    for month in ("202512", "202601"):
        site.sign(b"same\n" * int(month[-1]))
        (site / "app.log").rename(site / f"app.log-{month}")
    site.ask()
    report, printed = site.cat()
    assert (report.outcome, report["uncovered"], printed) == ("intact", 1, b"same\n" * 3)


def test_files_that_were_moved_by_hand_or_to_an_olddir(site):
    (site / "old").mkdir()
    site.sign(lines(0, 3))
    (site / "app.log").rename(site / "old/app.log.2")
    site.sign(lines(3, 3))
    for suffix in ("", ".seals"):
        (site / f"app.log{suffix}").rename(site / f"app.log.1{suffix}")
    site.sign(lines(6, 3))
    site.ask()
    report, printed = site.cat("app.log", "old/app.log.2", "app.log.seals", "app.log.1")
    assert (report.outcome, printed) == ("intact", lines(0, 9))
    assert site.verify().outcome == "incomplete open-start"


def test_another_writer_is_unsealed_but_accuses_nobody(site, mode):
    signer = site.start(*mode)
    for number in range(20):
        signer.send(lines(number, 1))
        site.append("app.log", b"foreign\n")
    site.ask()
    report, printed = site.cat()
    assert (report.outcome, printed) == ("incomplete unsealed", lines(0, 20))


def test_signers_that_start_at_once_and_overlap(site, mode):
    logs = ["app.log"] * 4 + ["b.log", "c.log", "d.log"]
    signers = [site.launch(*mode, log=log) for log in logs]
    sent = []
    for signer in signers:
        signer.confirmed()
    while signers:
        for signer in signers:
            sent.append(b"line %d\n" % len(sent))
            signer.send(sent[-1])
        assert signers.pop(0).finish() == (0, b"")
    site.ask()
    report, printed = site.cat(*logs, PARENT)
    assert report.outcome == "intact"
    assert sorted(each for each in printed.splitlines(True) if b"born" not in each) == sorted(sent)


@pytest.mark.parametrize(
    "ages", [(".1", "-20260131"), ("-20260131", ".1"), ("-31012026", "-01022026")]
)
def test_names_that_tell_no_order(site, ages):
    for number, age in enumerate(ages):
        site.sign(lines(number, 1))
        (site / "app.log").rename(site / f"app.log{age}")
    site.ask()
    assert site.verify().outcome == "intact"
