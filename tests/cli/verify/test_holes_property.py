# SPDX-License-Identifier: MIT
"""The totals and the absent serials, held against what was really removed."""

import random
from typing import NamedTuple

import pytest

SEED = 17
TRIALS = 80
OPEN_EVENTS = 3  # as on so many CPUs


class Line(NamedTuple):
    text: bytes
    boot: int
    serial: int
    is_seal: bool


class History:
    """A host whose events interleave. Seals fall anywhere, and take a serial as the kernel's do."""

    def __init__(self, desk, tags):
        self.rng, self.host, self.lines = desk.rng, desk.enrol(tags=tags), []
        for boot in range(self.rng.choice([1, 1, 2, 3])):
            wraps = boot == 0 and self.rng.random() < 0.4
            self.boot(boot, 2**32 - self.rng.randrange(15, 30) if wraps else 0)

    def boot(self, boot, serial):
        host, rng, events = self.host, self.rng, []
        host.serial = serial
        host.start()
        count = rng.randint(6, 12)
        for segment in range(count):
            for _ in range(rng.randint(8, 16)):
                while len(events) < rng.randint(1, OPEN_EVENTS):
                    parts = [("SYSCALL", 1300), *[("PATH", 1302)] * rng.randrange(3)]
                    events.append((host.stamp(), host.serial, parts))
                # The oldest event cannot wait for ever.
                is_late = (host.serial - events[0][1]) % 2**32 > OPEN_EVENTS
                self.record(boot, events, 0 if is_late else rng.randrange(len(events)))
            while events and segment == count - 1:
                self.record(boot, events, 0)
            seal = host.seal(
                "open" if segment == 0 else "close" if segment == count - 1 else "full"
            )
            self.lines.append(Line(seal, boot, host.serial, True))

    def record(self, boot, events, which):
        stamp, serial, parts = events[which]
        name, number = parts.pop(0)
        text = f"audit({stamp}): a0={self.rng.getrandbits(32):x} auid=1000 ses=4".encode()
        line = self.host.write(name, self.host.stream.sign(number, text))
        self.lines.append(Line(line, boot, serial, False))
        if not parts:
            del events[which]

    def choose_victims(self):
        """Runs of lines, single lines and whole events, behind the log's first seal."""
        rng, lines, victims = self.rng, self.lines, set()
        first = next(i for i, line in enumerate(lines) if line.is_seal) + 1
        if lines[0].serial > 2**31 and rng.random() < 0.5:
            victims.update(line for line in lines[first:] if line.serial in (2**32 - 1, 0))
        for _ in range(rng.randint(1, 3)):
            at = rng.randrange(first, len(lines))
            if rng.random() < 0.5:
                victims.update(lines[at : at + rng.choice([1, 3, 20, 60])])
                continue
            near = lines[at : at + rng.choice([1, 40])]
            events = {(line.boot, line.serial) for line in near if rng.random() < 0.4}
            victims.update(line for line in lines[first:] if (line.boot, line.serial) in events)
        return victims


def absent_serials(lines, victims):
    """Those that the log can show, and all. Nothing shows which serial a boot logged first."""
    shown, every = [], []
    for boot in {line.boot for line in lines}:
        own = [line for line in lines if line.boot == boot]
        origin = own[0].serial - 100
        left = {line.serial for line in own if line not in victims}
        lowest = min(((serial - origin) % 2**32 for serial in left), default=2**32)
        has_seal = any(line.is_seal and line not in victims for line in own)
        gone = {line.serial for line in own} - left
        every += gone
        if has_seal and own[0] not in victims:
            shown += [serial for serial in gone if (serial - origin) % 2**32 > lowest]
    return set(shown), set(every)


@pytest.mark.parametrize("tags", [0, 1, 4])
def test_totals_and_serials_are_what_was_removed(desk, tags):
    desk.validator = None
    wraps = reboots = 0
    for trial in range(TRIALS):
        desk.rng = random.Random(f"{SEED} {tags} {trial}")
        desk.write("hosts", b"")
        history = History(desk, tags)
        lines, victims = history.lines, history.choose_victims()
        log = [line.text for line in lines if line not in victims]
        records = sum(not line.is_seal for line in victims)
        shown, every = absent_serials(lines, victims)

        report = desk.verify(log=log, witness=[line.text for line in lines if line.is_seal])
        toll, context = report["toll"], f"trial {trial}, kept in {desk.folder}"
        assert report["verdict"] == ("tampered" if victims else "intact"), context
        assert (toll["gone"], toll["seals_gone"]) == (records, len(victims) - records), context
        assert (toll["changed"], toll["added"]) == (0, 0), context
        ranges = [each for f in report["findings"] for each in f["absent_serials"]]
        reported = {serial for first, last in ranges for serial in range(first, last + 1)}
        assert shown <= reported <= every, context
        holes = [finding["hole"]["id"] for finding in report["findings"] if "folded" not in finding]
        assert len(holes) == len(set(holes)), context

        # With the last seal alone, what is called proven may be less, but never more.
        toll = desk.verify(log=log, witness=[lines[-1].text])["toll"]
        assert toll["gone"] == records if toll["exact"] else toll["gone"] <= records, context
        wraps += {0, 2**32 - 1} <= reported
        reboots += len({line.boot for line in victims}) > 1
    assert wraps
    assert reboots
