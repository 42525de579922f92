# SPDX-License-Identifier: MIT
"""Random honest histories accuse nobody, and one deed at their end is still found."""

import gzip
import random

import pytest
from mock_fleet import DAY, Fleet, append, seal_text
from reference.machine import edited, is_seal, joined


class History:
    def __init__(self, folder, seed):
        self.rng = random.Random(seed)
        self.fleet = Fleet(folder, combined=seed % 2, tags=seed % 3 == 0)
        self.unsent, self.sent = [], []
        self.uncopied = {}  # the lines that each log still lacks
        self.files = 0
        for name in "abc":
            self.fleet.enrol(name)

    def chance(self, one_in):
        return not self.rng.randrange(one_in)

    def gather(self, name):
        host = self.fleet.hosts[name]
        news, host.archived = host.lines[host.archived :], len(host.lines)
        self.uncopied.setdefault(self.fleet.log(name), []).extend(news)
        self.unsent += [seal_text(line) for line in news if is_seal(line)]

    def work(self, name):
        host = self.fleet.hosts[name]
        host.work(self.fleet.now + self.rng.choice([0, 0, 0, -9 * DAY, 9 * DAY]))
        if self.chance(3):
            host.shut_down(self.rng.randrange(3))
            if self.chance(4):
                self.gather(name)
                host = self.fleet.enrol(name)
            host.boot()
        elif self.chance(6):
            host.boot()
        host.records(self.rng.randrange(3))
        self.gather(name)

    def send(self, share):
        self.rng.shuffle(self.unsent)
        count = int(len(self.unsent) * share)
        self.sent += self.unsent[:count]
        repeats = self.rng.sample(self.sent, min(2, len(self.sent)))
        append(self.fleet.witness, joined(self.unsent[:count] + repeats))
        del self.unsent[:count]

    def rotate(self, live):
        self.files += 1
        old = live.rename(f"{live}-2027{1 + self.files // 28:02}{1 + self.files % 28:02}")
        if self.chance(2):
            old.with_name(old.name + ".gz").write_bytes(gzip.compress(old.read_bytes()))
            old.unlink()

    def copy(self, log, share):
        lines = self.uncopied[log]
        count = int(len(lines) * share)
        middle = self.rng.randint(0, count)
        append(log, joined(lines[:middle]))
        if self.chance(2):
            self.rotate(log)
        append(log, joined(lines[middle:count]))
        del lines[:count]

    def prune(self, log):
        """The oldest file, if each host has a later seal that is audited."""
        files = sorted(log.parent.glob("audit.log-*"))
        texts = [
            gzip.decompress(p.read_bytes()) if p.suffix == ".gz" else p.read_bytes() for p in files
        ]
        later = b"".join(texts[1:]) + log.read_bytes()
        receipts = [r for name, r in self.fleet.receipts().items() if self.fleet.log(name) == log]
        if files and all(receipt and receipt in later for receipt in receipts):
            files[0].unlink()

    def day(self, in_time=False):
        self.fleet.day += 1
        for name in self.rng.sample("abc", 3 if in_time else self.rng.randint(2, 3)):
            self.work(name)
        self.send(1 if in_time else self.rng.choice([0, 0.5, 1, 1]))
        for log in self.uncopied:
            self.copy(log, 1 if in_time else self.rng.choice([0, 0.6, 1, 1]))
        if self.chance(4):
            self.rotate(self.fleet.witness)
            self.fleet.witness.touch()


@pytest.mark.parametrize("seed", range(8))
def test_an_honest_history_and_then_one_deed(tmp_path, seed):
    history = History(tmp_path, seed)
    fleet, rng = history.fleet, history.rng
    for day in range(10):
        history.day(in_time=day in (0, 9))
        results = fleet.audit(*["--full"] * history.chance(4))
        assert {f["class"] for f in results.findings} <= {"incomplete"}, results.findings
        if history.chance(2):
            history.prune(rng.choice(list(history.uncopied)))
    causes = {f.get("cause") for f in results.findings}
    assert causes <= {"no-close", "host-changed"}, results.findings
    if results.findings:
        fleet.accept(*results.findings)
    assert fleet.audit("--full").open == []

    host = fleet.hosts["a"]
    host.segments(3)
    history.gather("a")
    lines = history.uncopied[fleet.log("a")]
    deed = rng.choice(["altered", "missing", "truncated"])
    if deed == "truncated":
        del lines[-5:]
        host.boot()
    else:
        lines[-2:-1] = [edited(lines[-2])] * (deed == "altered")
    for day in range(3):
        history.day(in_time=day == 2)
        results = fleet.audit()
    assert f"a {deed}" in results.open
    assert f"a {deed}" in fleet.audit("--full").open
    assert {f["host"] for f in results.findings if f["class"] == "tampered"} == {"a"}
