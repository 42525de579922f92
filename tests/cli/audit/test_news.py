# SPDX-License-Identifier: MIT
"""An audit reads only what is new, and where it starts reading never changes the verdict."""

import gzip
import json
import os
import random
import shutil

import pytest
from mock_fleet import Fleet, append, seal_text
from reference.machine import edited, joined

A_DAY = 3 * 8  # records


def assert_reads_a_day(fleet):
    results = fleet.audit()
    assert (results.verdict, results.open) == ("intact", [])
    assert sum(host["records"] for host in results.hosts.values()) == A_DAY
    assert fleet.receipts() == {n: seal_text(host.lines[-1]) for n, host in fleet.hosts.items()}
    return results


def compress(path):
    path.with_name(path.name + ".gz").write_bytes(gzip.compress(path.read_bytes()))
    path.unlink()


def files_in(folder):
    return [path for path in folder.rglob("*") if path.is_file()]


def test_the_bytes_read_do_not_grow_with_the_history(fleet):
    sizes = []
    for _ in range(8):
        fleet.live()
        header = assert_reads_a_day(fleet).header
        sizes.append((header["log_bytes"], header["witness_bytes"]))
    assert sizes[-1] == pytest.approx(sizes[0], rel=0.02)
    again = fleet.audit()
    assert (again.verdict, again.header["witness_bytes"]) == ("intact", 0)


@pytest.mark.parametrize("way", ["rotated", "compressed", "dated", "renamed", "copied"])
def test_the_bookmark_survives(fleet, way):
    for day in range(3):
        fleet.live()
        for live in {fleet.log(name) for name in fleet.hosts}:
            if way in ("dated", "compressed"):
                dated = live.rename(f"{live}-2026120{day}")
                if way == "compressed":
                    compress(dated)
            elif way == "renamed":
                live.rename(live.with_name("zyx"[day]))
        if way == "rotated":
            fleet.rotate()
        if way == "copied":
            fleet.archive.rename(fleet.folder / f"old{day}")
            shutil.copytree(fleet.folder / f"old{day}", fleet.archive, copy_function=shutil.copy)
        assert_reads_a_day(fleet)


def test_a_witness_is_read_once_however_it_is_rotated(fleet):
    fleet.live()
    before = fleet.witness.stat().st_size
    compress(fleet.witness.rename(f"{fleet.witness}.1"))
    assert assert_reads_a_day(fleet).header["witness_bytes"] < before
    fleet.live()
    assert assert_reads_a_day(fleet).header["witness_bytes"] == fleet.witness.stat().st_size


def test_a_seal_that_was_half_written_is_read_next_time(fleet):
    fleet.work()
    fleet.send()
    fleet.copy(but="c")
    whole = fleet.witness.read_bytes()
    fleet.witness.write_bytes(whole[:-100])
    fleet.audit()
    fleet.witness.write_bytes(whole)
    fleet.audit()
    ahead = json.loads((fleet.state / "hosts/c.json").read_text())["ahead"]
    assert ahead[-1]["seal"].encode() == seal_text(fleet.hosts["c"].lines[-1])


def test_a_witness_that_was_rewritten_is_read_again(fleet):
    head = fleet.witness.read_bytes()[:300] + b"\n"
    fleet.witness.write_bytes(head)
    fleet.live(4)
    assert fleet.audit().header["witness_bytes"] == fleet.witness.stat().st_size


@pytest.mark.parametrize("tampered", [False, True])
@pytest.mark.parametrize(
    "wrong", [{"offset": 0}, {"offset": 777}, {"offset": 10**9}, {"head": "1"}, {"line": 0}, "past"]
)
def test_a_wrong_bookmark_neither_accuses_nor_passes(fleet, wrong, tampered):
    fleet.live(2)
    if tampered:
        fleet.rewrite(fleet.hosts["a"].lines[-19], edited(fleet.hosts["a"].lines[-19]))
    for name, host in fleet.hosts.items():
        path = fleet.state / f"hosts/{name}.json"
        past = {"offset": fleet.log(name).read_bytes().index(host.lines[-16])}
        path.write_text(
            json.dumps(json.loads(path.read_text()) | (past if wrong == "past" else wrong))
        )
    assert fleet.audit().open == ["a altered"] * tampered
    fleet.live()
    assert fleet.audit().hosts["b"]["records"] == 8


def test_a_file_whose_name_puts_it_before_the_bookmark(fleet):
    fleet.rotate()
    fleet.work()
    fleet.hosts["a"].shut_down()
    fleet.copy()
    for live in {fleet.log(name) for name in fleet.hosts}:
        live.rename(f"{live}-20261225")
    fleet.hosts["a"].boot()
    fleet.live()
    assert fleet.audit().open == []


def test_a_copy_in_another_encoding(fleet):
    fleet.live()
    for path in files_in(fleet.archive):
        path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n").decode().encode("utf-16"))
    assert fleet.audit().verdict == "intact"
    assert [host["records"] for host in fleet.audit().hosts.values()] == [0, 0, 0]


def test_copies_that_end_anywhere(fleet):
    fleet.live(3)
    logs = {path: path.read_bytes() for path in files_in(fleet.archive)}
    for share in 0.5, 0.61, 0.72, 0.83, 0.94, 1:
        for path, text in logs.items():
            path.write_bytes(text[: int(len(text) * share)])
        assert fleet.audit("--grace", "999").open == []
    assert fleet.receipts()["a"] == seal_text(fleet.hosts["a"].lines[-1])


def test_a_finding_gives_the_line_in_the_file(fleet):
    fleet.live()
    fleet.audit()
    host = fleet.hosts["b"]
    last, first = host.lines[-1], host.boot()
    fleet.live()
    lines = fleet.log("b").read_bytes().split(b"\n")
    where = f"audit.log, lines {lines.index(last) + 1}-{lines.index(first) + 1}"
    assert fleet.audit().finding("unclosed")["where"].endswith(where)


def test_a_crash_costs_nothing_later(fleet):
    fleet.hosts["b"].records(3)
    fleet.hosts["b"].boot(0)
    for _ in range(3):
        fleet.live()
        results = fleet.audit()
        assert results.open == ["b unclosed"]
        assert results.hosts["b"]["records"] <= 12


def test_a_fault_at_the_receipt_still_excuses_the_next_segment(fleet):
    host = fleet.hosts["a"]
    host.stream.faults += 1
    host.segments(1)
    fleet.send()
    fleet.copy()
    assert fleet.audit().open == []
    fleet.work()
    del host.lines[-9]
    fleet.send()
    fleet.copy()
    assert fleet.audit().open == ["a lost"]


def test_only_a_full_check_sees_the_past_and_each_report_dates_it(fleet):
    first = fleet.audit().hosts["a"]["full_check"]
    fleet.rewrite(fleet.hosts["a"].lines[7], edited(fleet.hosts["a"].lines[7]))
    fleet.live()
    assert assert_reads_a_day(fleet).hosts["a"]["full_check"] == first
    full = fleet.audit("--full")
    assert full.open == ["a altered"]
    assert full.hosts["a"]["full_check"] == full.header["started"] != first


def test_pruning_is_no_accusation_unless_it_comes_too_early(fleet):
    for _ in range(3):
        fleet.rotate()
        fleet.live()
        before = fleet.audit().hosts["a"]["held_from"]
    fleet.log("a").with_suffix(".log.3").unlink()
    shutil.copytree(fleet.state, fleet.folder / "other")
    full = fleet.audit("--full", "--keep", "1")
    assert full.open == []
    assert full.hosts["a"]["held_from"] > before
    assert "a pruned" in fleet.audit("--full", "--keep", "30", "--state", "other").open


def test_logs_that_were_pruned_before_their_audit(folders):
    folders.live()
    os.unlink(folders.log("a"))
    folders.live()
    assert folders.audit().finding("open-start")["cause"] == "receipt-not-reached"
    folders.live()
    assert folders.audit("--full").open == ["a open-start"]


def test_a_quiet_host_does_not_hold_a_combined_log_back(combined):
    host = combined.hosts["c"]
    host.records(3)
    sizes = []
    for _ in range(5):
        combined.live(but="c")
        results = combined.audit()
        sizes.append(results.header["log_bytes"])
    assert results.open == ["c silent"]
    assert sizes[-1] == pytest.approx(sizes[1], rel=0.02)
    combined.live()
    back = combined.audit()
    assert (back.open, back.hosts["c"]["records"]) == ([], 11)


def test_a_new_split_takes_no_quiet_hosts_last_lines_for_a_stranger(combined):
    combined.live(but="c")
    combined.audit()
    combined.live(but="c")
    combined.audit()
    combined.hosts["c"].records(3)
    combined.live(but="c")
    parts = [combined.audit("--shard", shard) for shard in ("1/2", "2/2")]
    assert parts[0].open + parts[1].open == ["c silent"]


def test_what_a_quiet_host_logged_unsigned_is_seen_when_it_is_back(fleet):
    host = fleet.hosts["c"]
    host.shut_down()
    for _ in range(4):
        host.records(100, signed=False)
        fleet.live(but="c")
        fleet.audit()
    host.reboot()
    fleet.live()
    results = fleet.audit()
    assert results.open == ["c unsealed"]
    assert results.finding("unsealed")["counts"] == "records: 400"


@pytest.mark.parametrize("seed", range(12))
def test_daily_audits_add_up_to_one_of_everything(tmp_path, seed):
    rng = random.Random(seed)
    fleet = Fleet(tmp_path, combined=seed % 2, tags=seed % 3 == 0)
    hosts = [fleet.enrol(name) for name in "abcd"]
    fleet.live()
    fleet.audit()
    for _ in range(8):
        fleet.work(but=rng.choice("abcde"))
        host, deed = (
            rng.choice(hosts),
            rng.choice(["crash", "reboot", "edit", "delete", "drop", ""]),
        )
        host.segments(1)
        if deed == "reboot":
            host.shut_down(2)
        if deed in ("crash", "reboot"):
            host.boot()
        if deed in ("edit", "delete"):
            host.lines[-2:-1] = [edited(host.lines[-2])] * (deed == "edit")
        host.stream.dropped += deed == "drop"
        host.records(rng.randrange(3))
        fleet.send()
        fleet.copy(but=rng.choice("abcde"))
        if rng.randrange(2):
            fleet.rotate()
        fleet.audit()
    fleet.live()
    daily, full, once = fleet.audit(), fleet.audit("--full"), fleet.audit("--state", "fresh")
    assert daily.ids == full.ids == once.ids
    assert [f["detail"] for f in daily.findings] == [f["detail"] for f in full.findings]
    logs = ["archive"] if fleet.combined else ["archive/a"]
    verify = ["verify", "--json", "--key", "auditor.key", "--hosts", "hosts", "--host", "a"]
    report = json.loads(fleet.run(*verify, "--witness", fleet.witness, *logs).stdout)
    assert daily.hosts["a"]["verdict"] == report["verdict"]


def test_more_witness_seals_than_fit_in_memory(folders):
    folders.work()
    folders.send()
    folders.copy(but="a")
    append(folders.witness, joined([seal_text(folders.hosts["a"].lines[4])]) * 200_000)
    assert folders.audit("--until", f"@{folders.now}").open == ["a truncated"]
    assert sorted(p.name for p in folders.state.iterdir() if p.is_file()) == ["lock"]
