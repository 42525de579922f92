# SPDX-License-Identifier: MIT
"""An archive that is being rewritten accuses nobody, and pretending that it is excuses nobody."""

import fcntl
import signal
import subprocess
import time

from mock_fleet import Host, Results, append
from reference.machine import edited


def audit_around(fleet, path, change):
    """A full audit, which a lease holds up at opening the path while the change is made."""
    command = fleet.command("--full", "--results", "-")
    with path.open("rb") as leased:
        # SIGIO would kill this process, if any of its threads had not blocked it.
        fcntl.fcntl(leased, fcntl.F_SETSIG, signal.SIGURG)
        fcntl.fcntl(leased, fcntl.F_SETLEASE, fcntl.F_WRLCK)
        audit = subprocess.Popen(command, cwd=fleet.folder, stdout=subprocess.PIPE, text=True)
        deadline = time.monotonic() + 300
        while fcntl.fcntl(leased, fcntl.F_GETLEASE) == fcntl.F_WRLCK:
            assert audit.poll() is None and time.monotonic() < deadline
            time.sleep(0.002)
        change()
    output = audit.communicate()[0]
    return Results(subprocess.CompletedProcess(command, audit.returncode, output))


def three_files(fleet):
    """Oldest first."""
    for _ in range(2):
        fleet.rotate()
        fleet.live()
    return [fleet.log("a").with_suffix(suffix) for suffix in (".log.2", ".log.1", ".log")]


def kinds(results):
    return {finding["kind"] for finding in results.findings}


def edit_today(fleet):
    line = fleet.hosts["a"].lines[-2]
    fleet.rewrite(line, edited(line))


def test_a_hole_while_rsync_is_at_work(fleet):
    _, middle, _ = three_files(fleet)
    receipts = fleet.receipts()
    draft = middle.rename(middle.with_name(".audit.log.1.Xy3k9Q"))
    results = fleet.audit()
    assert (results.verdict, kinds(results)) == ("unverifiable", {"unchecked"})
    assert fleet.receipts()["a"] == receipts["a"]
    draft.rename(middle)
    assert fleet.audit().findings == []


def test_a_file_that_is_replaced_while_it_is_read(fleet):
    oldest, middle, _ = three_files(fleet)
    whole = oldest.rename(fleet.folder / "whole")
    oldest.write_bytes(whole.read_bytes()[:3000])
    text = whole.read_bytes()
    results = audit_around(fleet, middle, lambda: append(oldest, text[3000:-700]))
    assert kinds(results) == {"unchecked"}
    whole.replace(oldest)
    assert fleet.audit().findings == []


def test_a_live_log_that_is_copied_over_itself(folders):
    oldest, _, live = three_files(folders)
    folders.audit()
    text = live.read_bytes()
    live.write_bytes(text[:500])
    assert kinds(audit_around(folders, oldest, lambda: append(live, text[500:900]))) == {
        "unchecked"
    }
    live.write_bytes(text)
    assert folders.audit().findings == []


def test_growth_and_rotation_put_nothing_off(fleet):
    oldest, _, _ = three_files(fleet)
    edit_today(fleet)

    def go_on():
        fleet.live()
        fleet.rotate()
        fleet.live()

    assert audit_around(fleet, oldest, go_on).open == ["a altered"]


def test_a_planted_draft_gains_one_audit_and_loses_no_witness(fleet):
    fleet.log("a").with_name(".audit.log.Xy3k9Q").touch()
    fleet.live()
    edit_today(fleet)
    clone = Host(fleet.hosts["a"].host, fleet.rng)
    clone.boot()
    fleet.send([clone])
    first = fleet.audit()
    assert first.open == ["a unchecked"]
    assert fleet.decide("accept", *first.ids).returncode == 1
    fleet.live()
    assert fleet.audit().open == ["a altered", "a duplicate", "a truncated"]


def test_what_a_full_check_put_off_is_owed_with_all_witnesses(fleet):
    host = fleet.hosts["a"]
    close = host.shut_down()
    host.boot()
    fleet.live()
    fleet.audit()
    fleet.rewrite(close)
    fleet.log("a").with_name(".audit.log.Xy3k9Q").touch()
    assert fleet.audit("--full").open == ["a unchecked"]
    assert fleet.audit().open == ["a truncated", "a unclosed"]
