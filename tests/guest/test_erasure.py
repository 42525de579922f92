# SPDX-License-Identifier: MIT
"""Keys are gone: nothing in a guest's memory, registers or disk can sign its past."""

import re
import shutil
import time
from dataclasses import dataclass
from pathlib import Path

import pytest
from guest.forger import Forger
from guest.key_history import NEVER, WORD, KeyHistory, words
from guest.support import assert_intact, slow
from guest.targets import (
    ARM64,
    DEFAULT,
    OLDER,
    SMALL_MACHINE,
    STOCK,
    load_context_logger,
    log_from,
    log_from_all,
)
from reference.primitives import BLOCK, leaf, update

SEGMENT_SIZE = 12  # small, so that the cursor passes leaf 255 and its upper levels move too
STATE_LIMIT = 256
# The values of quicklog.tags. The last dump is then taken one record into a group, where a running
# XOR of the group would be that record's whole tag.
NONE, EACH, GROUPS = 0, 1, SEGMENT_SIZE // 2 - 1
CASES = [
    (DEFAULT, "aesni", GROUPS),
    (DEFAULT, "portable", EACH),
    slow(DEFAULT, "aesni", NONE),
    slow(DEFAULT, "aesni", EACH),
    slow(DEFAULT, "portable", NONE),
    slow(DEFAULT, "portable", GROUPS),
    *(
        slow(target, *case)
        for target, vector in ((OLDER, "aesni"), (ARM64, "armv8"))
        for case in ((vector, GROUPS), (vector, EACH), ("portable", GROUPS), ("portable", NONE))
    ),
    *(slow(target, *case) for target in STOCK for case in (("aesni", GROUPS), ("portable", EACH))),
]


@dataclass(frozen=True)
class Dump:
    memory: Path
    registers: Path
    disk: Path

    @classmethod
    def take(cls, host, folder):
        folder.mkdir()
        dump = cls(folder / "memory", folder / "registers", folder / "disk")
        host.qmp("stop")
        host.dump_memory(dump.memory)
        listing = host.qmp("human-monitor-command", **{"command-line": "info registers -a"})
        shutil.copy(host.disk, dump.disk)
        host.qmp("cont")
        assert re.search(r"[XYZ]MM15=|[QZ]31=", listing), "QEMU did not list the vector registers"
        values = re.findall(r"[0-9a-f]{16}", listing)
        dump.registers.write_bytes(b"".join(bytes.fromhex(value)[::-1] for value in values))
        return dump

    def search(self, history):
        return {file: history.find(file) for file in (self.memory, self.registers, self.disk)}


@pytest.fixture
def dumps(tmp_path):
    folder = tmp_path / "dumps"
    folder.mkdir()
    yield folder
    shutil.rmtree(folder)


def start_host(new_host, target, backend, tags):
    parameters = (f"quicklog.backend={backend}", f"quicklog.segment_size={SEGMENT_SIZE}")
    parameters += ("quicklog.tick=86400", "quicklog.idle_tick=86400", f"quicklog.tags={tags}")
    host = target.host(new_host, parameters=parameters, parallel=True, **SMALL_MACHINE)
    host.start()
    return host


def recompute_secrets(host):
    report = host.verify()
    assert_intact(report)
    return KeyHistory(host, report.log)


def expired(found, step):
    return [
        f"{secret.name} at {offset:#x} in {file.name}"
        for file, hits in found.items()
        for offset, _, secret in hits
        if secret.last_step < step
    ]


def leave_fresh_traces(host, contexts):
    """Signs from each context, then lets no program run, since it would cover the traces."""
    host.run("sync; echo 1 >/sys/module/context_logger/parameters/linger")
    host.signal_auditd("STOP")
    # More than a segment from each, and in all enough to stop in the middle of one.
    signed = int(host.signer_status()["records"]) + len(contexts) * SEGMENT_SIZE
    extra = (SEGMENT_SIZE // 2 - signed) % SEGMENT_SIZE
    counts = [SEGMENT_SIZE + extra] + [SEGMENT_SIZE] * (len(contexts) - 1)
    jobs = [log_from(name, counts[i], cpu=i % 2) for i, name in enumerate(contexts)]
    host.spawn(" &\n".join(jobs))
    deadline = time.monotonic() + 120
    while host.console().count(" lingers") < len(contexts):
        assert time.monotonic() < deadline, host.console()
        time.sleep(0.05)


def check_present_state(history, status, dump, found):
    """The search must find what is rightly there. Returns the signer's secrets from the dump."""
    place = int(status["stream"]), int(status["segment"])
    now = history.steps[history.step_at(status)]
    in_memory = {word: offset for offset, word, _ in found[dump.memory]}
    present = words(b"".join([now.state, now.sum, *history.stream_cursor(place)]))
    assert set(filter(any, present)) <= set(in_memory)
    on_disk = {word for _, word, _ in found[dump.disk]}
    assert set(words(b"".join(history.host_cursor(place[0])))) <= on_disk

    # With every copy of every secret counted, but for the cached page of the host's cursor.
    stored = set(words(b"".join(history.host_cursor(place[0]))))
    hits = found[dump.memory]
    offsets = [at for at, word, secret in hits if secret.last_step != NEVER and word not in stored]
    assert max(offsets) + 8 - min(offsets) < STATE_LIMIT
    with dump.memory.open("rb") as memory:
        memory.seek(min(offsets))
        state = memory.read(STATE_LIMIT)

    # Of the group in hand, the signer keeps only what the trailers so far add up to.
    if size := int(status["tags"]):
        group_start = history.steps[history.step_at(status) - int(status["records"]) % size]
        assert now.sum + group_start.sum[:WORD] in state
    return state


def check_past_cannot_be_resealed(host, history, status, stolen):
    place = int(status["stream"]), int(status["segment"])
    count, step = int(status["records"]), history.step_at(status)
    earlier = (place[0], place[1] - 1)
    current, sealed = Forger(host, history, place), Forger(host, history, earlier)
    before_last = history.steps[step - 1]

    # The forger is sound: with the erased keys, it succeeds.
    assert current.verdict_of_cut(count - 1, before_last.sum, before_last.key) == "intact"
    assert sealed.verdict_of_edit(history.steps[history.first_step[earlier]].state) == "intact"

    blocks = {stolen[at : at + BLOCK] for at in range(0, len(stolen) - BLOCK + 1, 8)}
    blocks |= set(history.host_cursor(place[0]))
    # And the loot is real: it seals the log as it stands.
    now = history.steps[step]
    assert now.state in blocks
    assert current.verdict_of_cut(count, now.sum, update(now.state)[0]) == "intact"

    for block in blocks:
        for key in (block, update(block)[0]):
            assert current.verdict_of_cut(count - 1, before_last.sum, key) == "tampered"
        for state in (block, leaf(block, earlier[1])):
            assert sealed.verdict_of_edit(state) == "tampered"


@pytest.mark.parametrize(("target", "backend", "tags"), CASES, ids=str)
def test_no_past_secret_is_left(new_host, target, backend, tags, dumps):
    host = start_host(new_host, target, backend, tags)
    taken = [(Dump.take(host, dumps / "enrolled"), host.signer_status())]
    assert taken[0][1]["backend"] == backend
    load_context_logger(host)
    host.workload(50)
    host.run("quicklog close; quicklog open")
    host.workload(500)
    log_from_all(host, target.contexts, 400)
    leave_fresh_traces(host, target.contexts)
    taken += [(Dump.take(host, dumps / "signed"), host.signer_status())]
    host.signal_auditd("CONT")

    history = recompute_secrets(host)
    for dump, status in taken:
        found = dump.search(history)
        assert expired(found, history.step_at(status)) == []
    assert int(status["segment"]) > 256
    stolen = check_present_state(history, status, dump, found)
    check_past_cannot_be_resealed(host, history, status, stolen)


@pytest.mark.slow
@pytest.mark.parametrize(("target", "backend", "tags"), CASES[:2], ids=str)
def test_a_busy_signer_holds_only_the_record_in_hand(new_host, target, backend, tags, dumps):
    host = start_host(new_host, target, backend, tags)
    load_context_logger(host, pause_us=2000)
    jobs = "".join(f"{log_from(name, 1500, i)} &\n" for i, name in enumerate(target.contexts[1:3]))
    host.spawn(f"{jobs}workload /srv/data/file 1500; wait; touch /tmp/done")
    taken = []
    for number in range(5):
        time.sleep(0.3)
        taken.append(Dump.take(host, dumps / str(number)))
    host.wait_for("[ -e /tmp/done ]")

    history, newest = recompute_secrets(host), set()
    for dump in taken:
        found = dump.search(history)
        states = (secret for *_, secret in found[dump.memory] if secret.name.startswith("state"))
        step = max(secret.last_step for secret in states)
        newest.add(step)
        # One critical section can sign a record and then its seal.
        assert expired(found, step - 2) == []
    assert len(newest) > 1, "the signer was not busy"
