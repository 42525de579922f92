# SPDX-License-Identifier: MIT
"""Random honest histories are never accused, but for accidents that the report then offers."""

import os
import random
import shutil
from collections import Counter
from itertools import pairwise

import pytest
from reference.machine import is_seal, joined

SEED = int(os.environ.get("QUICKLOG_TEST_SEED", "0"))
BATCHES = 8
HISTORIES = 250  # in each batch; each is audited one to three times


class History:
    """A host's life. It knows where it really lost something, and so the right verdict."""

    def __init__(self, desk, tags):
        self.desk, self.rng = desk, desk.rng
        desk.write("hosts", b"")
        (desk.folder / "receipt").unlink(missing_ok=True)
        self.host = desk.enrol(
            tags=tags, node=self.rng.choice([None, "web01"]), enriched=self.rng.random() < 0.5
        )
        self.lines = self.host.lines
        self.synced = 0  # a power cut spares this many lines
        self.pruned = 0  # rotation has removed this many
        self.audited = 0  # the receipt is for the last of this many
        self.has_lost = False  # since the receipt
        self.boot()

    def boot(self, torn=b""):
        self.host.daemon()
        self.lines[-1] = torn + self.lines[-1]
        self.host.start()
        if self.rng.random() < 0.1:
            self.lose(first_seal="open")
        else:
            self.host.records(self.rng.randrange(5))
            self.host.seal("open")

    def work(self):
        self.host.records(self.rng.randrange(7))
        if self.rng.random() < 0.1:
            self.host.daemon("DAEMON_ROTATE")
        self.host.seal(self.rng.choice(["full", "tick", "ask"]))

    def step_the_clock(self):
        self.host.clock_ms = max(self.host.clock_ms + self.rng.randint(-(10**10), 10**10), 0)

    def reboot(self):
        self.host.records(self.rng.randrange(3))
        self.host.shut_down(late_records=self.rng.choice([0, 1, 9]))
        self.host.daemon("DAEMON_END")
        self.boot()

    def reopen(self):
        self.host.shut_down()
        self.host.boot(self.rng.randrange(3))

    def cut_power(self):
        """Unsynced lines vanish, and the next boot writes on behind a torn line or NULs."""
        self.host.records(self.rng.randint(1, 5))
        kept = self.rng.randrange(max(self.synced, len(self.lines) - 14), len(self.lines))
        torn = self.lines[kept][: self.rng.randrange(len(self.lines[kept]))]
        del self.lines[kept:]
        self.has_lost = True
        self.boot(self.rng.choice([b"", torn, torn + bytes(500), bytes(4096)]))

    def lose(self, first_seal="full"):
        """Records and seals die on their way to auditd, and a later seal counts the fault."""
        start = len(self.lines)
        self.host.records(self.rng.randint(1, 5))
        self.host.seal(first_seal)
        self.host.segments(self.rng.randrange(3))
        for _ in range(self.rng.randint(1, 3)):
            if len(self.lines) > start:
                at = self.rng.randrange(start, len(self.lines))
                del self.lines[at : at + self.rng.choice([1, 1, 3, 7])]
        self.host.stream.faults += 1
        if first_seal == "open":
            self.work()  # a first seal's own count is no rise
            self.host.stream.faults += 1
        self.work()
        self.synced, self.has_lost = len(self.lines), True

    def drop(self):
        self.host.stream.dropped += self.rng.randint(1, 100)
        self.work()
        self.synced, self.has_lost = len(self.lines), True

    def live(self):
        steps = [self.work] * 5 + [self.step_the_clock, self.reboot, self.reopen]
        if self.rng.random() < 0.5:
            steps += [self.cut_power, self.lose, self.drop]
        for _ in range(self.rng.randrange(8)):
            self.rng.choice(steps)()

    def rotate(self):
        """Writes what rotation has left, as files that start and end at any line."""
        shutil.rmtree(self.desk.folder / "logs", ignore_errors=True)
        limit = self.rng.choice([0, self.audited, self.audited, len(self.lines) - 1])
        self.pruned = self.rng.randint(self.pruned, max(limit, self.pruned))
        cuts = [
            self.rng.randint(self.pruned, len(self.lines)) for _ in range(self.rng.randrange(4))
        ]
        edges = [len(self.lines), *sorted(cuts, reverse=True), self.pruned]
        for age, (end, start) in enumerate(pairwise(edges)):
            self.desk.write("logs/audit.log" + (f".{age}" if age else ""), self.lines[start:end])

    def audit(self):
        """Returns the report, and the verdicts that would be right."""
        nonce = self.rng.randbytes(8).hex()
        answer = self.host.seal("ask", nonce)
        self.rotate()
        arguments = ["logs", "--receipt", "receipt", "--accept"] + ["--since", "receipt"] * bool(
            self.audited
        )
        if self.rng.random() < 0.5:
            report = self.desk.verify(*arguments, "--nonce", nonce)
        else:
            older = [
                line
                for line in self.lines
                if is_seal(line) and self.rng.random() < 0.2 and b"DAEMON" not in line
            ]
            report = self.desk.verify(*arguments, witness=[*older, answer])
        gone = self.lines[self.audited : self.pruned]
        right = (
            {"incomplete"} if self.has_lost else {"intact", "incomplete"} if gone else {"intact"}
        )
        if (
            not self.has_lost
            and any(b"type=DAEMON" not in line for line in gone)
            and not self.audited
        ):
            right = {"incomplete"}
        self.synced = self.audited = len(self.lines)
        self.has_lost = False
        return report, right


@pytest.mark.parametrize("batch", range(BATCHES))
def test_no_honest_history_is_accused(desk, batch):
    desk.validator = None  # it would take most of the time
    verdicts = Counter()
    for number in range(HISTORIES):
        desk.rng = random.Random(f"{SEED} {batch} {number}")
        history = History(desk, tags=[0, 1, 2, 3][batch % 4])
        for _ in range(desk.rng.choice([1, 1, 2, 3])):
            history.live()
            report, right = history.audit()
            assert report["verdict"] in right, f"{number}: {report.outcome}, kept in {desk.folder}"
            verdicts[report["verdict"]] += 1
    assert min(verdicts["intact"], verdicts["incomplete"]) > HISTORIES / 5


def fill_the_disk(rng, log):
    """One write is torn, and the next ones are discarded."""
    start = rng.randrange(len(log))
    return log[:start] + log[log.index(b"\n", min(start + rng.randrange(2000), len(log) - 1)) + 1 :]


def leave_a_hole(rng, log):
    start = rng.randrange(len(log))
    end = min(start + rng.choice([512, 4096]), len(log) - 1)
    return log[:start] + bytes(end - start) + log[end:]


def lose_uncounted(rng, log):
    lines = log.split(b"\n")[:-1]
    at = rng.randrange(len(lines))
    return joined(lines[:at] + lines[at + rng.randint(1, 9) :])


ACCIDENTS = {
    "full-disk": fill_the_disk,
    "crash-hole": leave_a_hole,
    "fault-not-yet-logged": lose_uncounted,
}


@pytest.mark.parametrize("tags", [0, 1, 3])
@pytest.mark.parametrize("accident", ACCIDENTS)
def test_an_accident_is_offered_as_the_explanation(desk, tags, accident):
    desk.validator = None
    rng = desk.rng = random.Random(f"{SEED} {accident}")
    host = desk.enrol(tags=tags)
    for _ in range(3):
        host.boot()
        host.segments(4)
        host.shut_down(late_records=2)
    log, host.lines = joined(host.lines), []
    host.boot()
    last = host.segments(1)
    accused = 0
    for attempt in range(100):
        report = desk.verify(log=ACCIDENTS[accident](rng, log) + joined(host.lines), witness=[last])
        accused += report["verdict"] == "tampered"
        for finding in report["findings"]:
            if finding["class"] == "tampered":
                assert accident in [e["id"] for e in finding["explanations"]], (attempt, finding)
    assert accused > 30
