# SPDX-License-Identifier: MIT
"""Random honest histories are never accused, and random tampering never passes."""

import os
import random

import pytest
from sealed_folder import SEED, SOURCES, Site, act, append, contents, needs_fuse

pytestmark = needs_fuse
TAMPERINGS = 120


def live(rng, site, steps, may_kill=False, removes=False):
    """Returns what the files must hold, and whether the mount was ever killed."""
    files, was_killed = {}, False
    site.start()
    for _ in range(steps):
        act(rng, site.mountpoint, files, removes)
        event = rng.random()
        if event < 0.1:
            site.sync()
        elif event < 0.13:
            site.rotate_journal()
        elif event < 0.17:
            site.stop()
            site.start()
        elif event < 0.23 and may_kill:
            was_killed = True
            site.kill()
            site.start()
    site.stop()
    return files, was_killed


@pytest.mark.parametrize("source", SOURCES)
@pytest.mark.parametrize("number", range(6))
def test_honest_histories(tmp_path, source, number):
    rng = random.Random(f"{SEED} {source} {number}")
    with Site(tmp_path, source, ratchet=rng.choice([1, 2, 64])) as site:
        files, was_killed = live(rng, site, 40, may_kill=number % 2, removes=number >= 4)
    assert contents(site.folder) == files
    causes = set(site.verify(*site.witness(), folder=site.copy()).outcome.split())
    if number >= 4:
        assert causes - {"no-close", "file-removed"} in ({"intact"}, {"incomplete"})
    else:
        assert causes == ({"incomplete", "no-close"} if was_killed else {"intact"})


def edit(rng, path):
    data = bytearray(path.read_bytes())
    at = rng.randrange(len(data) - 1) if len(data) > 1 else 0
    if rng.random() < 0.6:
        data[at] ^= 1 << rng.randrange(8)
    else:
        data[at : at + rng.choice([0, 1, 100])] = b"" if rng.random() < 0.5 else b"#\n#"
    path.write_bytes(data)


def drop_or_move_lines(rng, path):
    lines = path.read_bytes().splitlines(True)
    start = rng.randrange(len(lines))
    taken = lines[start : start + rng.choice([1, 2, 5])]
    del lines[start : start + len(taken)]
    if rng.random() < 0.5:
        at = rng.randrange(len(lines) + 1)
        lines[at:at] = taken
    path.write_bytes(b"".join(lines))


def cut(rng, path):
    os.truncate(path, rng.randrange(max(path.stat().st_size - 1, 1)))


def take_another(rng, path):
    path.write_bytes(
        rng.choice(sorted(p for p in path.parent.iterdir() if p.is_file())).read_bytes()
    )


ANYWHERE = [edit, edit, drop_or_move_lines, cut, take_another, lambda _, path: path.unlink()]
IN_LOGS = [
    lambda rng, path: append(path, rng.randbytes(5)),
    lambda _, path: path.rename(f"{path}.moved"),
    lambda _, path: append(f"{path}.new", b"x"),
]


@pytest.mark.parametrize("source", SOURCES)
def test_tampering(tmp_path, source):
    rng = random.Random(f"{SEED} {source}")
    with Site(tmp_path, source, size="64K") as site:
        live(rng, site, 40)
    proof = site.witness()
    assert site.verify(*proof).outcome == "intact"
    honest = {path: path.read_bytes() for path in site.folder.rglob("*") if path.is_file()}
    for number in range(TAMPERINGS):
        path = rng.choice(sorted(honest))
        in_journal = path.parent == site.seals.parent
        rng.choice(ANYWHERE if in_journal else ANYWHERE + IN_LOGS)(rng, path)
        now = {path: path.read_bytes() for path in site.folder.rglob("*") if path.is_file()}
        if now != honest:
            verdict = site.verify(*proof).verdict
            assert verdict != "intact" if in_journal else verdict == "tampered", (number, path)
        for stray in now.keys() - honest.keys():
            stray.unlink()
        path.unlink(missing_ok=True)
        path.write_bytes(honest[path])
