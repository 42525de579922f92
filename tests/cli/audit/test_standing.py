# SPDX-License-Identifier: MIT
"""What an audit says of a host, for how long, and what an operator's decision changes."""

import os
import shutil

import pytest
from mock_fleet import DAY, Fleet, Host, append, seal_text
from reference.keys import Enrolment
from reference.machine import edited, joined


def collect(fleet, name, answered=True):
    """Leaves what `quicklog collect` leaves."""
    nonce = fleet.rng.randbytes(16).hex()
    answer = fleet.hosts[name].seal("ask", nonce if answered else "-")
    fleet.copy()
    text = seal_text(answer).decode().replace("nonce=-", f"nonce={nonce}")
    line = f"quicklog-collected-v1 {nonce} 2026-12-25T14:16:58Z {text}\n"
    (fleet.archive / name / "collected").write_text(line)


def test_a_finding_outlives_the_logs_and_stays_when_accepted(fleet):
    fleet.live()
    line = fleet.hosts["a"].lines[-3]
    fleet.rewrite(line, edited(line))
    finding = fleet.audit().finding("altered")
    fleet.rewrite(edited(line), line)
    fleet.live()
    later = fleet.audit("--full")
    assert (later.verdict, later.findings) == ("tampered", [finding])
    assert fleet.receipts()["a"] == seal_text(fleet.hosts["a"].lines[-1])
    fleet.accept(finding)
    after = fleet.audit()
    assert (after.verdict, after.hosts["a"]["verdict"]) == ("intact", "intact")
    assert after.finding("altered")["accepted"]["reason"] == "looked into"


def test_an_acceptance_hides_nothing_new(fleet):
    lines = fleet.hosts["a"].lines
    fleet.rewrite(lines[6])
    fleet.accept(fleet.audit("--full").finding("missing"))
    assert fleet.audit("--full").open == []
    fleet.rewrite(lines[7])
    assert fleet.audit("--full").open == ["a missing"]
    fleet.accept(fleet.audit().finding("missing"))
    fleet.rewrite(lines[11])
    results = fleet.audit("--full")
    assert (results.open, len(results.findings)) == (["a missing"], 2)


def test_a_flood_of_findings_hides_no_other_host_and_no_worse_class(fleet):
    host = fleet.hosts["a"]
    for _ in range(1100):
        host.stream.dropped += 1
        host.seal("tick")
    fleet.live()
    for name in "ab":
        fleet.rewrite(fleet.hosts[name].lines[-2], edited(fleet.hosts[name].lines[-2]))
    results = fleet.audit()
    assert [results.hosts[name]["verdict"] for name in "abc"] == ["tampered", "tampered", "intact"]
    assert len(results.findings) == 203


def test_a_witness_that_is_newer_than_the_copy_is_no_accusation(fleet):
    for _ in range(5):
        fleet.live()
        for host in fleet.hosts.values():
            host.segments(2)
        fleet.send()
        assert fleet.audit().open == []


@pytest.mark.parametrize("skew", [0, 400 * DAY, -400 * DAY])
def test_an_archive_that_stays_behind_is_reported_whatever_the_stamps_say(fleet, skew):
    seen = []
    for _ in range(3):
        fleet.work(but="a")
        fleet.hosts["a"].work(fleet.now + skew)
        fleet.send()
        fleet.copy(but="a")
        seen.append(fleet.audit().open)
    assert (seen[0], seen[-1]) == ([], ["a behind"])
    fleet.live()
    assert fleet.audit().open == []


def test_until_makes_a_cut_tail_tampered_at_once(fleet):
    fleet.work()
    fleet.send()
    fleet.copy(but="a")
    assert fleet.audit("--until", f"@{fleet.now - DAY}").open == []
    assert fleet.audit("--until", f"@{fleet.now}").open == ["a truncated"]


@pytest.mark.parametrize("witness", ["earlier", "on time", "later"])
def test_a_cut_that_poses_as_a_power_cut(fleet, witness):
    host = fleet.hosts["a"]
    host.segments(2)
    cut = [seal_text(host.lines[-6]), seal_text(host.lines[-1])]
    del host.lines[-10:]
    host.boot()
    for moment in "earlier", "on time", "later":
        if moment != "earlier":
            fleet.live()
        if moment == witness:
            append(fleet.witness, joined(cut))
            fleet.audit()
            fleet.witness.write_bytes(b"")
        results = fleet.audit()
    assert results.open == ["a truncated", "a unclosed"]


@pytest.mark.parametrize("trouble", ["unreadable", "absent"])
@pytest.mark.parametrize("deed", ["cut", "clone", "clone of the last stream"])
def test_a_late_witness_waits_for_logs_that_cannot_be_read(fleet, deed, trouble):
    host = fleet.hosts["a"]
    if deed == "cut":
        late = host.segments(1)
        del host.lines[-5:]
    else:
        late = Host(host.host, fleet.rng).boot()
    if deed != "clone of the last stream":
        host.boot()
    fleet.live()
    assert fleet.audit().verdict in ("intact", "incomplete")
    append(fleet.witness, joined([seal_text(late)]))
    kept = fleet.log("a").rename(fleet.folder / "kept")
    if trouble == "unreadable":
        fleet.log("a").write_bytes(b"\x1f\x8b\x08" + bytes(300))
    for _ in range(2):
        fleet.audit()
    kept.replace(fleet.log("a"))
    assert ("a truncated" if deed == "cut" else "a duplicate") in fleet.audit().open
    assert fleet.audit().header["witness_bytes"] == 0


def test_a_lagging_witness_costs_no_rereading(fleet):
    for reboots in 20, 2:
        fleet.send()
        for _ in range(reboots):
            fleet.hosts["a"].shut_down()
            fleet.hosts["a"].boot()
        fleet.copy()
        fleet.audit("--full")
    fleet.live()
    results = fleet.audit()
    assert (results.open, results.hosts["a"]["records"]) == ([], 8)


def test_an_archive_that_is_cut_behind_its_receipt(fleet):
    receipts = fleet.receipts()
    for line in fleet.hosts["a"].lines[-5:]:
        fleet.rewrite(line)
    first = fleet.audit()
    assert (first.open, fleet.receipts()) == (["a truncated"], receipts)
    fleet.accept(first.finding("truncated"))
    assert fleet.audit().open == []
    for line in fleet.hosts["a"].lines[-10:-5]:
        fleet.rewrite(line)
    assert fleet.audit("--full").open == ["a truncated"]


@pytest.mark.parametrize("reboots", [0, 2])
def test_a_clone_that_only_the_witness_hears(fleet, reboots):
    host = fleet.hosts["a"]
    for _ in range(reboots):
        host.shut_down()
        host.boot()
    fleet.live()
    fleet.audit()
    clone = Host(host.host, fleet.rng)
    for _ in range(2):
        fleet.live()
        clone.work(fleet.now)
        fleet.send([clone])
        assert fleet.audit().finding("duplicate")["cause"] == "two-roots"
    results = fleet.audit("--full")
    assert (set(results.open), results.open.count("a duplicate")) == (
        {"a duplicate", "a truncated"},
        1,
    )


def test_forged_witness_seals_neither_accuse_nor_keep_a_host_alive(fleet):
    for day in range(3):
        fleet.live(but="a")
        seal = seal_text(fleet.hosts["a"].lines[-1])
        append(fleet.witness, seal.replace(b" seg=", b" seg=%d" % (day + 1)) + b"\n")
        results = fleet.audit()
    assert results.open == ["a silent"]


def test_an_accepted_silence_does_not_cover_the_next(fleet):
    fleet.live(but="a")
    assert fleet.audit().open == []
    fleet.live(but="a")
    fleet.accept(fleet.audit().finding("silent"))
    fleet.live(but="a")
    assert fleet.audit("--full").verdict == "intact"
    fleet.live()
    assert fleet.audit().findings == []
    fleet.live(2, but="a")
    assert fleet.audit().open == ["a silent"]


def test_a_clock_that_once_ran_ahead_keeps_no_alarm_off(fleet):
    fleet.hosts["a"].work(fleet.now + 999 * DAY)
    fleet.live(but="a")
    fleet.day += 999
    fleet.audit()
    fleet.day -= 999
    for _ in range(3):
        fleet.live(but="a")
        results = fleet.audit()
    assert results.open == ["a silent"]


def test_an_end_that_nothing_proves(fleet):
    seen = []
    for _ in range(2):
        fleet.work()
        fleet.send([fleet.hosts["b"], fleet.hosts["c"]])
        fleet.copy()
        seen.append(fleet.audit().open)
    assert seen == [[], ["a open-end"]]
    assert fleet.audit("--full").open == ["a open-end"]
    fleet.send()
    assert fleet.audit().open == []
    assert len(fleet.audit("--state", "fresh", "--witness", "/dev/null").open) == 3


def test_the_nonce_of_a_collection_proves_the_end_once(tmp_path):
    fleet = Fleet(tmp_path)
    fleet.enrol("a")
    for _ in range(3):
        fleet.work()
        collect(fleet, "a")
        assert fleet.audit().open == []
    fleet.hosts["a"].segments(2)
    fleet.copy()
    assert fleet.audit().open == fleet.audit().open == []
    collect(fleet, "a", answered=False)
    assert fleet.audit().finding("truncated")["cause"] == "no-answer"
    (fleet.archive / "a/collected").write_text("junk\n")
    assert fleet.audit().open == ["a truncated", "a unchecked"]


def test_a_collection_from_before_a_new_enrolment(folders):
    collect(folders, "a")
    folders.enrol("a")
    assert folders.audit().open == []


def test_absent_and_unknown_hosts(fleet):
    fleet.enrol("new")
    stranger = fleet.enrol("stranger", listed=False)
    fleet.live(but=["new"])
    unknown = {f"{stranger.host.host} unknown"} | (
        set() if fleet.combined else {"stranger unknown"}
    )
    assert set(fleet.audit().open) == {"new absent", *unknown}
    fleet.live(but=["new", "stranger"])
    assert set(fleet.audit().open) == {"new absent", *unknown}
    append(fleet.folder / "hosts", stranger.host.line.encode())
    fleet.live()
    results = fleet.audit()
    assert results.open == []
    assert results.hosts["stranger"]["records"] == 20
    assert all(host["full_check"] for host in results.hosts.values())


def test_a_node_that_never_seals(combined):
    append(combined.log("a"), b"node=odd type=CWD msg=audit(1.000:1): cwd=x\n")
    combined.live()
    assert combined.audit().open == ["node=odd unknown"]


def test_a_new_node_whose_first_seal_comes_after_the_copy(combined):
    host = combined.enrol("new")
    host.start()
    host.records(2)
    combined.copy()
    assert combined.audit().open == ["new absent", "node=new unknown"]
    host.seal("open")
    combined.live()
    assert combined.audit().open == []


def test_an_accepted_absence_does_not_hide_what_the_witness_holds(folders):
    shutil.rmtree(folders.archive / "a")
    folders.accept(folders.audit().finding("absent"))
    for _ in range(3):
        folders.work()
        folders.send()
        folders.copy(but="a")
        results = folders.audit()
    assert results.open == ["a behind"]


def test_a_folder_that_vanishes_or_is_swapped(folders):
    shutil.rmtree(folders.archive / "a")
    assert folders.audit().open == ["a absent"]
    shutil.copytree(folders.archive / "b", folders.archive / "a")
    results = folders.audit()
    assert (results.verdict, results.open) == ("unverifiable", ["a unchecked"])
    refused = folders.decide("accept", results.findings[0]["id"])
    assert (refused.returncode, "cannot be accepted" in refused.stderr) == (1, True)


def test_a_new_enrolment(fleet):
    fleet.hosts["a"].shut_down()
    fleet.send()
    fleet.copy()
    fleet.enrol("a")
    fleet.live()
    fleet.accept(fleet.audit().finding("open-start"))
    fleet.live()
    assert fleet.audit().open == fleet.audit("--full").open == []


def test_a_retired_host(fleet):
    done = fleet.decide("retire", "a", reason="scrapped")
    assert done.stdout == "Retired a at stream 0, segment 4.\n"
    fleet.live(3, but="a")
    results = fleet.audit("--full")
    assert (results.open, results.hosts["a"]["retired"]["reason"]) == ([], "scrapped")
    fleet.hosts["a"].work(fleet.now)
    fleet.send()
    assert fleet.audit().open == ["a revived"]


def test_a_retired_host_is_checked_while_its_logs_are_kept(folders):
    folders.decide("retire", "a")
    shutil.rmtree(folders.archive / "a")
    assert folders.audit().open == []
    append(folders.log("a"), joined(folders.hosts["a"].lines[:-5]))
    assert folders.audit().open == ["a truncated"]


def test_taking_a_line_out_of_the_hosts_file_hides_nothing(folders):
    folders.rewrite(folders.hosts["a"].lines[6])
    folders.audit("--full")
    folders.unlist("a")
    assert folders.audit().open == ["a missing", "a unlisted"]
    folders.decide("retire", "a")
    shutil.rmtree(folders.archive / "a")
    assert folders.audit().open == ["a missing"]


@pytest.mark.parametrize("damage", ["cut", "mac", "another's", "version"])
def test_damaged_state_is_refused_for_that_host_alone(fleet, damage):
    path = fleet.state / "hosts/a.json"
    good = path.read_text()
    bad = {
        "cut": good[:100],
        "mac": good.replace(" n=4 ", " n=3 "),
        "another's": (fleet.state / "hosts/b.json").read_text(),
        "version": good.replace('"version":1', '"version":2'),
    }
    path.write_text(bad[damage])
    fleet.live()
    assert fleet.audit().open == fleet.audit().open == ["a unchecked"]
    assert fleet.audit().hosts["b"]["verdict"] == "intact"
    path.write_text(good)
    assert fleet.audit().open == []


def test_a_full_check_that_failed_is_not_forgotten(fleet):
    broken = fleet.log("a").with_suffix(".log.1.gz")
    broken.write_bytes(b"\x1f\x8b\x08" + bytes(300))
    before = fleet.audit().hosts["a"]["full_check"]
    fleet.live()
    assert fleet.audit("--full").verdict == "unverifiable"
    results = fleet.audit()
    assert (results.verdict, results.hosts["a"]["full_check"]) == ("unverifiable", before)
    assert "audit.log.1.gz" in results.finding("unchecked")["message"]
    broken.unlink()
    assert fleet.audit().verdict == "intact"


def test_a_witness_that_cannot_be_read(fleet):
    before = fleet.audit().hosts["a"]["full_check"]
    fleet.live()
    results = fleet.audit("--full", "--witness", "witness", "--witness", "gone")
    assert (results.open, results.hosts["a"]["full_check"]) == (["- unchecked"], before)


@pytest.mark.parametrize("name", ["audit.log.1", "audit.log", "collected"])
def test_a_pipe_in_one_folder_stops_no_other_host(folders, name):
    (folders.archive / "a" / name).unlink(missing_ok=True)
    os.mkfifo(folders.archive / "a" / name)
    assert folders.audit("--full").open == ["a unchecked"]


def test_names_that_are_no_folders(fleet):
    for name in ".", "..", ".hidden", "-x":
        fleet.enrol(name)
    fleet.live(but=[] if fleet.combined else [".", ".."])
    assert fleet.audit().open == ([] if fleet.combined else [". unchecked", ".. unchecked"])
    assert not list(fleet.folder.glob("*.json")) + list(fleet.state.glob("*.json"))
    assert fleet.decide("retire", "../hosts/a").returncode == 1
    assert fleet.decide("accept", "../hosts/a").returncode == 1


def test_made_up_names_in_a_witness_are_capped(folders):
    host = Host(Enrolment.generate(folders.auditor, "x", folders.rng), folders.rng)
    seal = seal_text(host.boot())
    append(folders.witness, joined([seal.replace(b"host=x", b"host=x%d" % i) for i in range(1200)]))
    assert len(folders.audit().open) == 1001
