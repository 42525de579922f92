# SPDX-License-Identifier: MIT
"""For every kind of log, with and without a receipt: what a reader sees changed never exits 0.

`pytest -m mutants` runs only the tampered ones. They ask nothing of the diagnosis.
"""

import itertools
import json
import os
import random

import pytest
from mutants.changes import changes_for
from mutants.histories import history_of
from mutants.reader import rotations, sees_a_change
from sealed_folder import SEED, needs_fuse
from wrappings import PACKERS

ROUNDS = int(os.environ.get("QUICKLOG_MUTANT_ROUNDS", "4"))  # of each change, in each test
HISTORIES = [
    pytest.param((kind, variant), id=f"{kind}{variant}", marks=[needs_fuse] * (kind == "mount"))
    for kind in ("audit", "file", "keystream", "mount", "public")
    for variant in range(4 if kind == "public" else 3)
]


@pytest.fixture(scope="module", params=HISTORIES)
def history(request, tmp_path_factory):
    return history_of(*request.param, tmp_path_factory.mktemp("history"))


@pytest.fixture(params=[[], ["--since", "receipt"]], ids=["whole", "since"])
def since(request):
    return request.param


def names_of(files):
    return " ".join(f"{name}:{len(files[name])}" for name in sorted(files))


@pytest.mark.mutants
def test_no_tampered_mutant_passes(history, since):
    # A crash that no receipt accepts would keep every mutant from passing.
    honest = history.verify(history.files, *since).returncode
    assert (honest == 0) == (bool(since) or not history.has_crashed)
    changes, tried, passed = changes_for(history), 0, []
    for number, first in enumerate(changes * ROUNDS):
        rng = random.Random(f"{SEED} {history.kind} {since} {number}")
        files, steps = dict(history.files), [first, *rng.choices(changes, k=rng.random() < 0.3)]
        for change in steps:
            if rotations(files, history.log):
                change(history, rng, files)
        if not sees_a_change(history, files, bool(since)):
            continue
        tried += 1
        status = history.verify(files, *since).returncode
        if status not in (1, 2, 3):
            passed.append((number, [step.__name__ for step in steps], status, names_of(files)))
    assert not passed, "\n".join(map(str, passed))
    assert tried > len(changes) * ROUNDS / 2


def test_honest_housekeeping_is_not_accused(history):
    """Old files are compressed, or pruned behind the receipt. A sealed folder allows neither."""
    rng = random.Random(f"{SEED} {history.kind}")
    old = rotations(history.files, history.log)[:-1]
    for pruned, since in [(0, []), *((count, ["--since", "receipt"]) for count in range(3))]:
        if (history.has_crashed and not since) or (history.kind == "mount" and pruned):
            continue
        files = {name: data for name, data in history.files.items() if name not in old[:pruned]}
        for name in old[pruned:] if history.kind != "mount" else []:
            if suffix := rng.choice([None, *PACKERS]):
                padding = bytes(rng.choice([0, 512]) if suffix in ("gz", "xz") else 0)
                files[f"{name}.{suffix}"] = PACKERS[suffix](files.pop(name)) + padding
        assert not sees_a_change(history, files, bool(since))
        done = history.verify(files, *since)
        assert done.returncode == 0, (names_of(files), done.stdout.decode())


def test_swapped_rotations_are_reordered(history, since):
    names = rotations(history.files, "access.log" if history.kind == "mount" else history.log)
    for first, second in itertools.combinations(names, 2):
        files = history.files | {first: history.files[second], second: history.files[first]}
        done = history.verify(files, "--json", *since)
        kinds = {finding["kind"] for finding in json.loads(done.stdout)["findings"]}
        assert (done.returncode, "reordered" in kinds) == (1, True), (first, second, kinds)
