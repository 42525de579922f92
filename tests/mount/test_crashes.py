# SPDX-License-Identifier: MIT
"""A kill or a power cut before each system call that changes the disk."""

import contextlib
import itertools
import os
import shutil

import pytest
from sealed_folder import (
    SOURCES,
    Site,
    append,
    contents,
    file_system,
    needs_fuse,
    needs_root,
    run,
)

pytestmark = [needs_fuse, needs_root]
CALLS = ["write", "pwrite64", "fdatasync", "fsync", "fchown", "renameat", "unlinkat"]


def writes(name, data):
    return lambda folder: append(folder / name, data)


def renames(old, new):
    return lambda folder: (folder / old).rename(folder / new)


STEPS = [
    writes("a.log", b""),
    writes("a.log", b"one\n"),
    writes("a.log", b"two\n" * 2000),
    renames("a.log", "old.log"),
    writes("a.log", b""),
    writes("a.log", b"three\n"),
    lambda folder: (folder / "old.log").unlink(),
    writes("a.log", b"four\n"),
]


def work_until_killed(site, call, number, *options):
    """Returns the states that the folder may be in, or None if that call never came."""
    model = site.root / "model"
    shutil.copytree(site.folder, model)
    injection = ["-e", f"trace={call}", "-e", f"inject={call}:signal=KILL:when={number}"]
    states = [contents(model)]
    if site.try_start(*options, under=["strace", "-f", "-o", os.devnull, *injection]):
        with contextlib.suppress(ConnectionError, OSError):
            for step in STEPS:
                step(model)
                states.append(contents(model))
                step(site.mountpoint)
                del states[0]
    return None if site.try_stop() else states


def check_and_go_on(site):
    assert site.verify(*site.witness()).verdict in ("intact", "incomplete")
    with site.mounted() as mount:
        for name in [*contents(mount), "later.log"]:
            append(mount / name, b"later\n")
    causes = set(site.verify(*site.witness()).outcome.split())
    assert causes - {"no-close", "skipped-streams", "file-removed"} in ({"intact"}, {"incomplete"})


def begin(root, source, disk):
    site = Site(root, source, disk, size="4K", ratchet=1)
    with site.mounted() as mount:
        append(mount / "old.log", b"zero\n")
    return site


@pytest.mark.parametrize("source", SOURCES)
@pytest.mark.parametrize("call", CALLS)
def test_a_kill_at_any_point(tmp_path, source, call):
    for number in itertools.count(1):
        root = tmp_path / str(number)
        scratch = file_system(tmp_path / "disk", "-t", "tmpfs", "tmpfs")
        with scratch as disk, begin(root, source, disk) as site:
            states = work_until_killed(site, call, number)
            if states is None:
                break
            assert contents(site.folder) in states, number
            check_and_go_on(site)
    assert number > 1 or (source, call) == ("enrolment", "pwrite64")


@pytest.mark.parametrize("source", SOURCES)
@pytest.mark.parametrize("syncs", [False, True])
def test_a_power_cut_at_any_point(tmp_path, source, syncs):
    """The copy of an ext4 image lacks whatever had not left the page cache above it."""
    with file_system(tmp_path / "images", "-t", "tmpfs", "tmpfs") as images:
        for number in itertools.count(1):
            run("mkfs.ext4", "-qF", images / "live", "8M")
            with file_system(tmp_path / "disk", "-o", "loop,commit=300", images / "live") as disk:
                with begin(tmp_path / str(number), source, disk) as site:
                    states = work_until_killed(site, "fdatasync", number, *["--sync"] * syncs)
                shutil.move(shutil.copy(images / "live", images / "new"), images / "cut")
            (images / "live").unlink()
            if states is None:
                break
            with file_system(tmp_path / "disk", "-o", "loop", images / "cut"), site:
                assert not syncs or contents(site.folder) in states, number
                check_and_go_on(site)
    assert number > 10
