# SPDX-License-Identifier: MIT
"""A copy takes time, and the folder changes meanwhile. Each order of events is put together."""

import itertools
import os
import random
import shutil

import pytest
from sealed_folder import SEED, append, needs_fuse

pytestmark = needs_fuse
HEADER = b"#header\n"


def files_of(state):
    return sorted(path.name for path in state.iterdir() if path.is_file())


def assemble(site, seals, journals, files):
    """Takes each part from another state. `files` has one for each name, which may lack it."""
    copy = site.root / "copy"
    shutil.rmtree(copy, ignore_errors=True)
    (copy / ".quicklog").mkdir(parents=True)
    for path in (seals / ".quicklog").glob("journal.seals*"):
        shutil.copy(path, copy / ".quicklog")
    for path in (journals / ".quicklog").glob("journal*"):
        if ".seals" not in path.name:
            shutil.copy(path, copy / ".quicklog")
    for name, state in files.items():
        if (state / name).exists():
            shutil.copy(state / name, copy)
    return copy


def rotation(mount):
    """Does what logrotate and a server do, and pauses after each step."""
    (mount / "a.log.2").unlink()
    yield
    (mount / "a.log.1").rename(mount / "a.log.2")
    yield
    (mount / "a.log").rename(mount / "a.log.1")
    yield
    append(mount / "a.log", b"")
    yield
    append(mount / "a.log", HEADER)
    yield
    append(mount / "a.log", b"a new line, which is the longest\n")
    yield


def fill(folder):
    for age, name in enumerate(["a.log", "a.log.1", "a.log.2", "b.log"]):
        append(folder / name, HEADER)
        append(folder / name, b"line of %d\n" % age)


def states_of_a_rotation(site, inherits, first=lambda: None):
    """With a witness of the first."""
    if inherits:
        fill(site.folder)
    with site.mounted() as mount:
        if not inherits:
            fill(mount)
        site.sync()
        witness, states = site.witness(), [site.copy("0")]
        first()
        for _ in rotation(mount):
            site.sync()
            states.append(site.copy(str(len(states))))
    return witness, states


@pytest.mark.parametrize("inherits", [False, True])
@pytest.mark.parametrize("seals_first", [False, True])
def test_a_copy_during_a_rotation_is_never_tampered(site, seals_first, inherits):
    witness, states = states_of_a_rotation(site, inherits)
    rng = random.Random(SEED)
    orders = [[number] * 5 for number in range(len(states))]
    orders += [[0, 0, *[number] * 3] for number in range(1, len(states))]
    orders += [sorted(rng.choices(range(len(states)), k=5)) for _ in range(25)]
    for order in orders:
        start, listed, *read = (states[number] for number in order)
        names = [name for name in files_of(listed) if name != "b.log"]
        files = dict(zip(rng.sample(names, len(names)), read, strict=False)) | {"b.log": start}
        copy = assemble(site, start if seals_first else read[-1], read[-1], files)
        assert site.verify(*witness, folder=copy).verdict in ("intact", "incomplete"), files


@pytest.mark.parametrize("event", ["hangup", "restart"])
def test_a_new_stream_during_a_copy_accuses_nobody(site, event):
    def begin_stream():
        if event == "hangup":
            site.rotate_journal()
        else:
            site.stop()
            site.start()

    witness, (start, *later) = states_of_a_rotation(site, False, begin_stream)
    for listed, state in itertools.product([start, None], later):
        copy = assemble(site, start, state, dict.fromkeys(files_of(listed or state), state))
        assert site.verify(*witness, folder=copy).verdict == "incomplete", state


def test_a_mount_that_starts_during_a_copy_accuses_nobody(site):
    with site.mounted() as mount:
        fill(mount)
    witness, closed = site.witness(), site.copy("closed")
    with site.mounted() as mount:
        append(mount / "a.log", b"later\n")
        append(mount / "c.log", b"later\n")
    copy = assemble(site, closed, site.folder, dict.fromkeys(files_of(site.folder), site.folder))
    report = site.verify(*witness, folder=copy)
    assert report.verdict == "incomplete"
    assert report.ranges("range-unsigned") == [("a.log", 18, 24), ("c.log", 0, 6)]


def test_a_new_file_may_begin_like_an_older_one(site):
    with site.mounted() as mount:
        fill(mount)
        site.sync()
        witness = site.witness()
        append(mount / "c.log", b"")
        site.sync()
        start = site.copy("start")
        append(mount / "c.log", HEADER)
    copy = assemble(site, start, start, dict.fromkeys(files_of(site.folder), site.folder))
    report = site.verify(*witness, folder=copy)
    assert (report.outcome, report.ranges()) == ("intact", [("c.log", 0, len(HEADER))])


def test_an_announcement_excuses_only_its_own_file_and_never_wholly(site):
    witness, states = states_of_a_rotation(site, False)

    def outcome(without):
        files = dict.fromkeys(set(files_of(states[0])) - {without}, states[0])
        return site.verify(*witness, folder=assemble(site, states[0], states[1], files)).outcome

    assert outcome(None) == "intact"
    assert outcome("a.log.2") == "incomplete file-absent"
    assert outcome("b.log") == "tampered file-absent"


def test_damage_that_a_receipt_accepts_hides_no_later_addition(site):
    with site.mounted() as mount:
        append(mount / "a.log", b"audited\n")
        site.sync()
        site.rotate_journal()
        assert site.verify(*site.witness(), "--receipt", "receipt").outcome == "intact"
        append(mount / "a.log", b"new\n")
    (seals,) = site.seals.parent.glob("journal.seals-*")
    (journal,) = site.seals.parent.glob("journal-*")
    lines = seals.read_bytes().splitlines(True)
    seals.write_bytes(b"".join(lines[:-1]))
    os.truncate(journal, journal.stat().st_size - 1)
    append(site.folder / "a.log", b"forged\n")
    report = site.verify(*site.witness(), "--since", "receipt")
    assert report.verdict == "incomplete"
    assert ("a.log", 12, 19) in report.ranges("range-unsigned")


def test_a_forged_end_of_the_journal_lets_no_edit_pass(site):
    with site.mounted() as mount:
        fill(mount)
    witness, receipt = site.witness(), site.folder.parent / "receipt"
    assert site.verify(*witness, "--receipt", receipt).outcome == "intact"
    journal, log = site.folder / ".quicklog/journal", site.folder / "a.log"
    append(journal, journal.read_bytes().splitlines(True)[0])
    log.write_bytes(log.read_bytes()[:-2] + b"!\n")
    for options in ([], ["--since", receipt], ["--partial"]):
        report = site.verify(*witness, *options)
        assert report.verdict != "intact" and report.ranges("write-digest"), options
