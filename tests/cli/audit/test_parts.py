# SPDX-License-Identifier: MIT
"""Shards, groups with their own keys, the merge, and runs that are killed or that collide."""

import fcntl
import json
import os
import shutil
import subprocess

import pytest
from mock_fleet import Fleet, Results, append, seal_text
from reference.machine import edited


@pytest.fixture(params=[False, True], ids=["folders", "combined"])
def groups(request, tmp_path):
    """Twelve hosts under two keys, of which h4 and h7 are tampered."""
    fleet = Fleet(tmp_path, combined=request.param)
    other = fleet.keygen("other.key")
    for i in range(12):
        fleet.enrol(f"h{i}", other if i % 2 else None)
    fleet.live(2)
    for name in "h4", "h7":
        fleet.rewrite(fleet.hosts[name].lines[6], edited(fleet.hosts[name].lines[6]))
    return fleet


BOTH = ["--key", "auditor.key", "--key", "other.key"]
FOUND = ["h4 altered", "h7 altered"]


def run_part(fleet, name, *options):
    fleet.execute(fleet.command("--results", name, *options))
    return name


def shards(fleet, count):
    return [run_part(fleet, f"r{i}", *BOTH, "--shard", f"{i}/{count}") for i in range(1, count + 1)]


def merged(fleet, *files):
    return Results(fleet.merge("--json", *files))


def test_any_split_finds_what_one_run_finds(groups):
    whole = groups.audit(*BOTH, "--state", "alone")
    assert whole.open == FOUND
    for count in 3, 2, 20:
        groups.live()
        files = shards(groups, count)
        assert merged(groups, *files).ids == whole.ids
        assert "12 hosts: 2 tampered, 10 intact" in groups.merge(*files).stdout


def test_each_worker_has_only_its_own_key(groups):
    ours = groups.audit("--state", "one")
    assert (ours.open, len(ours.hosts)) == (["- no-key", "h4 altered"], 6)
    files = [run_part(groups, key[:5], "--key", key, "--state", key[:3]) for key in BOTH[1::2]]
    assert merged(groups, *files).open == FOUND
    assert merged(groups, files[0]).open == ["- unaudited", "h4 altered"]


def test_a_key_for_nobody(fleet):
    fleet.keygen("other.key")
    results = fleet.audit("--key", "other.key")
    assert (results.verdict, results.open) == ("unverifiable", ["- no-key"])


@pytest.mark.parametrize(
    ("fault", "kinds"),
    [
        ("missing", "missing-shard unaudited"),
        ("doubled", "doubled"),
        ("overlapping", "doubled"),
        ("stale", "stale"),
        ("cut", "missing-shard unaudited unchecked"),
        ("line lost", "missing-shard unaudited unchecked"),
        ("empty", "missing-shard unaudited unchecked"),
        ("new host", "unaudited"),
    ],
)
def test_a_merge_never_looks_healthier_than_it_is(folders, fault, kinds):
    def part(shard):
        return run_part(folders, f"r{shard[0]}", "--shard", shard)

    files = [part("1/2"), part("2/2")]
    assert folders.merge(*files).returncode == 0
    last = folders.folder / files[1]
    lines = last.read_text().splitlines(keepends=True)
    if fault == "missing":
        del files[1]
    elif fault == "doubled":
        files.append(files[1])
    elif fault == "overlapping":
        files.append(run_part(folders, "all"))
    elif fault == "stale":
        folders.live()
        part("1/2")
    elif fault == "new host":
        folders.enrol("d")
    else:
        last.write_text(
            "".join({"cut": lines[:-1], "line lost": lines[:1] + lines[2:]}.get(fault, ""))
        )
    results = merged(folders, *files, "--metrics", "m")
    assert (results.verdict, results.open) == ("unverifiable", [f"- {k}" for k in kinds.split()])
    assert 'hosts{verdict="unverifiable"} 0' not in (folders.folder / "m").read_text()


def test_yesterdays_results_are_stale_by_default(folders):
    path = folders.folder / run_part(folders, "r")
    header, rest = path.read_text().split("\n", 1)
    path.write_text(
        json.dumps(json.loads(header) | {"started": "2020-01-01T00:00:00Z"}) + "\n" + rest
    )
    assert Results(folders.run("audit", "merge", "--hosts", "hosts", "--json", "r")).open == [
        "- stale"
    ]


def test_two_runs_at_once(folders):
    os.mkfifo(folders.folder / "pipe")
    command = folders.command("--shard", "1/2", "--witness", "pipe")
    with subprocess.Popen(command, cwd=folders.folder, stdout=subprocess.DEVNULL) as first:
        with (folders.folder / "pipe").open("w"):  # returns once the first run holds its lock
            for shard in "1/2", "1/1", "2/4":
                refused = folders.execute(folders.command("--shard", shard))
                assert (refused.returncode, refused.stdout) == (2, "")
                assert "another audit" in refused.stderr
            assert folders.audit("--shard", "2/2").verdict == "intact"
            assert folders.decide("retire", "a").returncode == 0
        assert first.wait() == 0
    with (folders.state / "lock").open("w") as lock:
        fcntl.lockf(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)


def states(fleet):
    """Without the hint that says where to start in a combined log."""
    return {p: json.loads(p.read_text()) | {"active": 0} for p in fleet.state.glob("hosts/*")}


CALLS = ["write", "fsync", "rename,renameat,renameat2"]


@pytest.mark.parametrize("harm", ["signal=KILL", "error=ENOSPC"])
def test_a_run_that_dies_at_any_write_loses_nothing(fleet, harm):
    fleet.rewrite(fleet.hosts["a"].lines[6])
    old = fleet.audit("--full").finding("missing")
    fleet.live()
    fleet.rewrite(fleet.hosts["b"].lines[-2], edited(fleet.hosts["b"].lines[-2]))
    append(fleet.witness, seal_text(fleet.hosts["c"].segments(1)) + b"\n")
    before = fleet.receipts()
    shutil.copytree(fleet.state, fleet.folder / "before")
    expected = fleet.audit()
    files = states(fleet)
    after, deaths = fleet.receipts(), 0
    assert (expected.open, old in expected.findings) == (["a missing", "b altered"], True)
    for call in CALLS:
        for when in range(1, 100):
            shutil.rmtree(fleet.state)
            shutil.copytree(fleet.folder / "before", fleet.state)
            inject = f"inject={call}:{harm}:when={when}"
            done = fleet.execute(["strace", "-o", "trace", "-e", inject, *fleet.command()])
            trace = (fleet.folder / "trace").read_text()
            if "INJECTED" not in trace and "SIGKILL" not in trace:
                break
            deaths += 1
            assert done.returncode in (-9, 2) or done.stderr
            assert all(r in (before[name], after[name]) for name, r in fleet.receipts().items())
            assert fleet.audit().findings == expected.findings
            assert states(fleet) == files
    assert deaths >= 15


def test_a_run_that_dies_forgets_no_stranger_that_the_receipts_have_passed(combined):
    append(combined.log("a"), b"node=odd type=CWD msg=audit(1.000:1): cwd=x\n")
    combined.live()
    shutil.copytree(combined.state, combined.folder / "before")
    for when in range(1, 100):
        shutil.rmtree(combined.state)
        shutil.copytree(combined.folder / "before", combined.state)
        inject = f"inject={CALLS[-1]}:signal=KILL:when={when}"
        done = combined.execute(["strace", "-o", "trace", "-e", inject, *combined.command()])
        assert combined.audit().open == ["node=odd unknown"]
        if done.returncode != -9:
            break
    assert when > 5


def test_a_newcomers_shard_reads_the_seals_that_it_passed_over(fleet):
    def audit():
        return {finding for i in range(4) for finding in fleet.audit("--shard", f"{i + 1}/4").open}

    newcomers = [fleet.enrol(name, listed=False) for name in "xyz"]
    audit()
    fleet.work()
    fleet.send()
    for host in newcomers:
        del host.lines[-5:]
        host.witnessed = len(host.lines)
        host.boot()
    fleet.live()
    audit()
    for host in newcomers:
        append(fleet.folder / "hosts", host.host.line.encode())
        assert f"{host.host.host.partition(':')[0]} truncated" in audit()
