# SPDX-License-Identifier: MIT
"""What `quicklog verify --mount` finds in a copy of a sealed folder, and where."""

import json
import os
import re
import shutil
import subprocess

import jsonschema
import pytest
from reference.keystream import Keystream
from sealed_folder import Site, append, needs_fuse, wait_for

pytestmark = needs_fuse


def line(name, number):
    return f"{name}{number:08}\n".encode()


def fill(mount, name, numbers):
    for number in numbers:
        append(mount / f"{name}.log", line(name, number))


def overwrite(path, offset, data=b"#"):
    with path.open("r+b") as file:
        file.seek(offset)
        file.write(data)


def swap(folder, one="a.log", other="b.log"):
    for old, new in [(one, "swap"), (other, one), ("swap", other)]:
        (folder / old).rename(folder / new)


@pytest.fixture(scope="module")
def closed(tmp_path_factory):
    """Two files, each of ten writes of ten bytes."""
    with Site(tmp_path_factory.mktemp("closed")) as site:
        with site.mounted() as mount:
            fill(mount, "a", range(10))
            fill(mount, "b", range(10))
        yield site


def link_instead(copy):
    (copy / "a.log").rename(copy.parent / "elsewhere")
    (copy / "a.log").symlink_to(copy.parent / "elsewhere")


DAMAGE = {
    "edit": (lambda c: overwrite(c / "a.log", 39, b"##"), "write-digest", [("a.log", 30, 50)]),
    "cut": (lambda c: os.truncate(c / "a.log", 75), "bytes-absent", [("a.log", 75, 100)]),
    "empty": (lambda c: os.truncate(c / "a.log", 0), "bytes-absent", [("a.log", 0, 100)]),
    "extend": (lambda c: append(c / "b.log", b"more"), "bytes-added", [("b.log", 100, 104)]),
    "delete": (lambda c: (c / "b.log").unlink(), "file-absent", [("b.log", 0, 100)]),
    "link": (link_instead, "file-absent", [("a.log", 0, 100)]),
    "plant": (lambda c: append(c / "c.log", b"fake"), "file-added", [("c.log", 0, 4)]),
    "swap": (swap, "file-moved", [("b.log", 0, 100), ("a.log", 0, 100)]),
}


@pytest.mark.parametrize("name", DAMAGE)
def test_damage_is_named_with_its_bytes(closed, name, repository):
    damage, cause, ranges = DAMAGE[name]
    damage(closed.copy())
    report = closed.verify(*closed.witness(), folder="copy")
    assert (report.outcome, report.ranges(cause)) == (f"tampered {cause}", ranges)
    jsonschema.validate(
        report.json, json.loads((repository / "docs/verify.schema.json").read_text())
    )


def test_a_range_is_checked_alone(closed):
    def check(text):
        return closed.verify(*closed.witness(), "--range", text, folder="copy")

    copy = closed.copy()
    overwrite(copy / "a.log", 55)
    (copy / "b.log").unlink()
    report = check("a.log:25-49")
    assert report.outcome == "intact"
    assert [i["bytes"] for i in report.json["inputs"] if i["file"].endswith(".log")] == [30]
    assert check("a.log:60-").outcome == "intact"
    assert check("a.log:25-50").ranges("write-digest") == [("a.log", 50, 60)]
    assert check("a.log").outcome == "tampered write-digest"
    assert check("b.log:0-9").outcome == "tampered file-absent"
    for bad in ["a.log:90-100", "c.log", "a.log:9-1"]:
        assert check(bad).outcome == "unverifiable usage"
    printed = closed.check("cat", "--range", "a.log:45-69", folder="copy").stdout
    assert printed == line("a", 4)[5:] + line("a", 6)
    refused = closed.verify("--range", "a.log", "--receipt", "receipt", folder="copy")
    assert refused.outcome == "unverifiable usage"


def test_another_mount_cannot_stand_in(site):
    with site.mounted():
        pass
    site.folder = site.root / "other"
    site.folder.mkdir()
    with site.mounted() as mount:
        fill(mount, "a", range(2))
    assert site.verify("--partial", name="other").outcome == "intact"
    assert site.verify("--partial", name="logs").verdict == "unverifiable"
    assert b"claims to be mount/other" in site.check("verify").stdout


BEHIND = {
    "cut": (lambda f: os.truncate(f / "a.log", 5), "bytes-cut"),
    "extend": (lambda f: append(f / "a.log", b"fake"), "bytes-added"),
    "delete": (lambda f: (f / "b.log").unlink(), "file-absent"),
    "plant": (lambda f: append(f / "c.log", b"fake"), "file-added"),
    "edit": (lambda f: overwrite(f / "a.log", 0), "write-digest"),
    "swap": (swap, "write-digest"),
}


@pytest.mark.parametrize("remounts", [False, True])
@pytest.mark.parametrize("name", BEHIND)
def test_later_writes_and_mounts_do_not_launder_damage(site, name, remounts):
    damage, cause = BEHIND[name]
    mount = site.start()
    fill(mount, "a", range(3))
    fill(mount, "b", range(3))
    if remounts:
        site.stop()
    damage(site.folder)
    if remounts:
        site.start()
    fill(mount, "a", range(3, 6))
    site.stop()
    report = site.verify(*site.witness())
    assert report.verdict == "tampered"
    assert {cause, "file-moved"} & set(report.outcome.split())


@pytest.mark.parametrize("by_renaming", [False, True])
def test_a_removal_is_always_shown_and_counts_until_it_was_audited(site, by_renaming):
    def remove(name):
        if by_renaming:
            fill(mount, "new", [0])
            (mount / "new.log").rename(mount / name)
        else:
            (mount / name).unlink()

    with site.mounted() as mount:
        fill(mount, "a", range(2))
        fill(mount, "b", range(2))
        site.sync()
        assert site.verify(*site.witness(), "--receipt", "receipt").outcome == "intact"
        fill(mount, "b", [2])
        remove("a.log")
    assert site.verify(*site.witness()).outcome == "incomplete file-removed"
    if by_renaming:
        assert site.verify(*site.witness(), "--range", "a.log").outcome == "incomplete file-removed"
    for accepted in [["--partial"], ["--since", "receipt"]]:
        report = site.verify(*site.witness(), *accepted)
        assert (report.outcome, report.ranges("file-removed")) == ("intact", [("a.log", 0, 20)])
    with site.mounted() as mount:
        remove("b.log")
    assert site.verify(*site.witness(), "--since", "receipt").outcome == "incomplete file-removed"


def test_writes_into_a_removed_file_are_not_lost_in_silence(site):
    with site.mounted() as mount, (mount / "a.log").open("ab", buffering=0) as log:
        log.write(line("a", 0))
        site.sync()
        assert site.verify(*site.witness(), "--receipt", "receipt").outcome == "intact"
        (mount / "a.log").unlink()
        log.write(line("a", 1))
        site.sync()
        report = site.verify(*site.witness(), "--since", "receipt")
        assert report.outcome == "incomplete file-removed"
        assert report.ranges("file-removed") == [("a.log", 0, 20)]
        fill(mount, "b", [0])
        site.rotate_journal()
        with pytest.raises(OSError, match="Stale"):
            log.write(line("a", 2))
        log.close()
    assert site.verify(*site.witness()).outcome == "incomplete file-removed"


def test_a_range_tells_what_became_of_the_files_that_had_its_name(site):
    with site.mounted() as mount:
        fill(mount, "a", range(2))
        (mount / "a.log").rename(mount / "aside")
        fill(mount, "a", [7])
    text = site.check("verify", *site.witness(), "--range", "a.log").stdout
    assert b"aside was first called a.log" in b" ".join(text.split())
    with site.mounted() as mount:
        (mount / "aside").unlink()
    report = site.verify(*site.witness(), "--range", "a.log")
    assert (report.verdict, report.ranges("file-removed")) == ("incomplete", [("aside", 0, 20)])


def test_writes_after_a_receipt_are_not_excused_by_cutting_their_inventory(any_site):
    site = any_site
    with site.mounted() as mount:
        fill(mount, "a", [0])
        site.sync()
        assert site.verify(*site.witness_seal(), "--receipt", "receipt").outcome == "intact"
        audited = len(site.seals.read_bytes().splitlines())
        fill(mount, "a", [1])
    with site.mounted():
        pass
    overwrite(site.folder / "a.log", 15)
    site.seals.write_bytes(b"".join(site.seals.read_bytes().splitlines(True)[audited - 1 :]))
    for accepted in [["--partial"], ["--since", "receipt"]]:
        outcome = site.verify(*site.witness(), *accepted).outcome
        assert outcome == "unverifiable unsealed-bytes unreadable"


def test_cat_gives_no_file_the_writes_of_a_later_mount_s_other_file(site):
    def seals():
        site.sync()
        return site.seals.read_bytes().splitlines(True)

    with site.mounted() as mount:
        append(mount / "a.log", b"a\n")
        early = seals()
        (mount / "a.log").unlink()
        append(mount / "b.log", b"b\n")
    with site.mounted() as mount:
        hidden = len(seals())
        append(mount / "b.log", b"of b\n")
    assert b"write 0 2 5 " in site.check("cat").stdout
    site.seals.write_bytes(b"".join(early + site.seals.read_bytes().splitlines(True)[hidden:]))
    append(site.folder / "a.log", b"a\nof b\n")
    done = site.check("cat", "--range", "a.log")
    assert (done.returncode, done.stdout) == (1, b"a\n")


def test_a_renaming_is_shown(site):
    with site.mounted() as mount:
        fill(mount, "a", range(2))
        (mount / "a.log").rename(mount / "\x1b[2J")
    text = site.check("verify", *site.witness()).stdout
    assert text.startswith(b"Verdict: intact") and b"\x1b" not in text
    assert b"was first called a.log" in b" ".join(text.split())


def test_a_log_that_is_set_aside_stands_out_from_rotations(site, repository):
    rotations = {"a.log": "a.log.1", "b.log": "old/b.log-20260131", "c.1.log": "c.2.log"}
    others = {"d.log": ".d.log.1", "e.log": "e.log.bak", "f.log": "old/g.log"}
    others |= {"h.log": "old/h.log", "i.log": ".old/i.log.1"}
    with site.mounted() as mount:
        (mount / "old").mkdir()
        (mount / ".old").mkdir()
        for name, new in (rotations | others).items():
            append(mount / name, b"old %b\n" % name.encode())
            (mount / name).rename(mount / new)
            append(mount / name, b"new\n")
    report = site.verify(*site.witness())
    assert report.outcome == "intact"
    assert {i["first_name"] for i in report.json["inputs"] if "set_aside" in i} == set(others)
    jsonschema.validate(
        report.json, json.loads((repository / "docs/verify.schema.json").read_text())
    )
    text = b" ".join(site.check("verify", *site.witness()).stdout.split())
    assert text.count(b"another file has taken its place") == len(others)


def test_what_was_there_before_is_uncovered(site):
    append(site.folder / "a.log", b"before\n")
    with site.mounted() as mount:
        fill(mount, "a", [0])
    report = site.verify(*site.witness())
    assert (report.outcome, report.ranges()) == ("intact", [("a.log", 0, 7)])
    asked = site.verify(*site.witness(), "--range", "a.log:5-10")
    assert asked.ranges("range-unsigned") == [("a.log", 5, 7)] and asked.verdict == "incomplete"


def test_a_running_mount_answers_for_what_is_witnessed(site):
    with site.mounted() as mount:
        fill(mount, "a", range(5))
        fill(mount, "b", range(5))
        site.sync()
        witness = site.witness()
        fill(mount, "a", range(5, 10))
        site.sync()
        os.truncate(site.copy() / "a.log", 50)
        assert site.verify(*witness, folder="copy").outcome == "incomplete bytes-absent"
        os.truncate(site.copy() / "a.log", 49)
        assert site.verify(*witness, folder="copy").outcome == "tampered bytes-absent"
        overwrite(site.copy() / "a.log", 99)
        assert site.verify(*witness, folder="copy").outcome == "tampered write-digest"
        (site.copy() / "b.log").unlink()
        assert site.verify(*witness, folder="copy").outcome == "tampered file-absent"


@pytest.mark.parametrize("rotates", [False, True])
@pytest.mark.parametrize("journal_first", [False, True])
def test_a_copy_that_races_the_mount_is_not_accused(site, journal_first, rotates):
    with site.mounted() as mount:
        append(mount / "a.log", b"#header\n")
        fill(mount, "a", range(5))
        site.sync()
        witness = site.witness()
        early = site.copy("early")
        fill(mount, "a", range(5, 7))
        if rotates:
            (mount / "a.log").rename(mount / "a.log.1")
            append(mount / "a.log", b"#header\n")
            fill(mount, "a", range(7, 20))
        site.sync()
        late = site.copy("late")
    journal, files = (early, late) if journal_first else (late, early)
    shutil.copytree(journal / ".quicklog", files / ".quicklog", dirs_exist_ok=True)
    verdict = site.verify(*witness, folder=files).verdict
    assert verdict == ("intact" if journal_first and not rotates else "incomplete")


HOSTILE = [
    "create 7 1 0 ../outside",
    "create 7 1 0 /etc/passwd",
    "create 7 1 0 sub/%2e%2e/%2e%2e/outside",
    "create 7 1 0 .quicklog/journal",
    "create 7 1 0 a%00b",
    "create 0 1 0 twice",
    f"write 0 10 1048577 {'0' * 64}",
    f"write 0 18446744073709551615 2 {'0' * 64}",
    f"write 7 0 1 {'0' * 64}",
    f"write 0 0 10 {'0' * 64}",
    f"write 0 4611686018427387904 1048576 {'0' * 64}",
    "mount v1 1\nfile 0 0 a.log\nready",
    "done",
]


def test_a_signed_but_hostile_entry_is_tampering(tmp_path):
    """Root has the current keys, and can sign any entry. Here the auditor's copy does it."""
    with Site(tmp_path, "keystream") as site, site.mounted() as mount:
        fill(mount, "a", [0])
    journal = site.seals.with_suffix("")
    keystream, honest = Keystream((tmp_path / "auditor.keys").read_bytes()), journal.read_bytes()
    *seals, close = site.seals.read_bytes().splitlines(True)
    offset, piece = (int(re.search(rb" %b=(\d+)" % f, close)[1]) for f in (b"offset", b"piece"))

    def verdict_with(entries):
        last = honest[offset:] + entries.encode()
        seal = re.sub(rb" length=\d+", b" length=%d" % len(last), close)
        seal = re.sub(rb" n=\d+", b" n=%d" % last.count(b"\n"), seal)
        journal.write_bytes(honest[:offset] + last)
        site.seals.write_bytes(b"".join([*seals, keystream.sign(seal, last, piece)]))
        return site.verify("--partial").verdict

    assert verdict_with("create 7 1 0 harmless\nfailed\n") == "intact"
    assert [entry for entry in HOSTILE if verdict_with(f"{entry}\n") != "tampered"] == []


def test_a_copy_under_load_is_intact_if_its_seals_come_first(site):
    words = ["dd", "if=/dev/zero", "bs=100", "count=1000000", "oflag=append", "conv=notrunc"]
    with site.mounted() as mount, subprocess.Popen([*words, f"of={mount}/a.log"]) as writer:
        try:
            wait_for(lambda: (mount / "a.log").exists() and (mount / "a.log").stat().st_size)
            site.sync()
            witness, seals = site.witness(), site.seals.read_bytes()
            (site.copy() / ".quicklog/journal.seals").write_bytes(seals)
        finally:
            writer.kill()
    assert site.verify(*witness, folder="copy").outcome == "intact"


def test_what_a_crash_left_unsigned_is_accepted_only_as_it_was(site):
    fill(site.start(), "a", [0])
    site.sync()
    site.kill()
    append(site.folder / "a.log", b"its signature was lost\n")
    with site.mounted() as mount:
        fill(mount, "a", [1])
    witness = site.witness()
    assert site.verify(*witness, "--accept", "--receipt", "receipt").verdict == "incomplete"
    assert site.verify(*witness, "--since", "receipt").outcome == "intact"
    overwrite(site.folder / "a.log", (site.folder / "a.log").read_bytes().index(b"signature"))
    assert site.verify(*witness, "--since", "receipt").verdict == "incomplete"
