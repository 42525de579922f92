# SPDX-License-Identifier: MIT
"""`quicklog check`, day after day, among hosts that are honest, edited, dead or slow."""

import json
import os
import pty
import shutil
import subprocess
import time

import pytest
from mock_fleet import BUILD
from reference.machine import edited


def start_check(site, *words, **options):
    options = {"stdout": subprocess.DEVNULL, "env": site.environment, "cwd": site.folder} | options
    return subprocess.Popen([BUILD / "quicklog", "check", *words], **options)


def hold(host):
    """Its next login says so through the pipe `arrived`, and then waits for the pipe `go`."""
    for name in "arrived", "go":
        os.mkfifo(host.root / name)
    host.write("login", 'rm "$root/login"; echo $PPID >"$root/arrived"; read -r _ <"$root/go"')


def test_two_days_and_then_an_edit(site):
    hosts = [site.watch(name) for name in "ab"]
    for _ in range(2):
        results = site.check("--on-finding", "cat >>told")
        assert results.verdict == "intact"
        assert [host["records"] >= 8 for host in results.hosts.values()] == [True, True]
        for host in hosts:
            host.work()
    line = hosts[1].machine.lines[-2]
    hosts[1].log.write_bytes(hosts[1].log.read_bytes().replace(line, edited(line)))
    for _ in range(2):
        assert site.check("--on-finding", "cat >>told").open == ["b altered"]
    told = json.loads((site.folder / "told").read_text())
    assert site.run("audit", "accept", "--reason", "a drill", told["id"]).returncode == 0
    assert site.check("--full").verdict == "intact"


def pieces(site):
    return sorted((site.archive / "a").glob("audit.log-*"))


def test_a_days_checks_share_a_piece(site):
    host = site.watch("a")
    for _ in range(3):
        host.work()
        assert site.check().verdict == "intact"
    # Two, if midnight has come in between.
    assert len(pieces(site)) <= 2 and not pieces(site)[-1].stat().st_mode & 0o222
    before = pieces(site)
    os.utime(before[-1], (0, time.time() - 86400))
    site.check()
    site.run("collect", "--archive", site.archive, "root@a")
    assert len(pieces(site)) == len(before) + 2
    assert b"".join(piece.read_bytes() for piece in pieces(site)) == host.log.read_bytes()


@pytest.mark.parametrize("written", [None, 0, 100])
def test_a_join_that_a_kill_has_cut_short(site, written):
    """Before the position was replaced, or with so many bytes in the piece."""
    host, folder = site.watch("a"), site.archive / "a"
    site.check()
    kept = {name: (folder / name).read_bytes() for name in ("position", "collected")}
    size = pieces(site)[0].stat().st_size
    host.work()
    site.run("collect", "--archive", site.archive, "root@a")
    first, second = pieces(site)
    news = second.read_bytes()
    second.rename(folder / f".incoming-00000001+{size}")
    first.chmod(0o640)
    with first.open("ab") as piece:
        piece.write(news[: written or 0])
    position = (folder / "position").read_bytes().replace(b" 2 ", b" 1 ") + b"joins %d\n" % size
    (folder / "position").write_bytes(kept["position"] if written is None else position)
    (folder / "collected").write_bytes(kept["collected"])
    assert site.check("--full").verdict == "intact"
    assert b"".join(piece.read_bytes() for piece in pieces(site)) == host.log.read_bytes()


def test_a_host_whose_clock_is_behind_is_not_silent(site):
    host = site.watch("a")
    host.machine.clock_ms -= 30 * 86400_000
    assert site.check().open == []


def test_dead_and_slow_hosts_are_findings_and_delay_no_other(site):
    """The slow one holds the only place until the last has been visited."""
    slow, dead, last = (site.watch(name) for name in ("slow", "dead", "last"))
    assert site.check().verdict == "intact"
    os.mkfifo(site.folder / "visited")
    slow.write("login", f"read -r _ <{site.folder}/visited; exit 255")
    dead.write("login", "echo Connection refused >&2; exit 255")
    last.write("login", f"echo >{site.folder}/visited")
    results = site.check("--parallel", "1", "--timeout", "50")
    assert (results.verdict, results.open) == (
        "incomplete",
        ["dead unreachable", "slow unreachable"],
    )
    assert not any("had not finished" in finding["message"] for finding in results.findings)
    slow.write("login", "exec sleep 600")
    assert "after 1 s" in site.check("--timeout", "1", "slow").finding("unreachable")["message"]
    for host in slow, dead, last:
        (host.root / "login").unlink()
    assert site.check().verdict == "intact"


def test_a_host_that_has_not_rebooted_yet(site):
    host = site.host("a")
    site.run("add", "--name", "a", "root@a")
    assert "no QuickLog signer" in site.check().finding("unanswered")["message"]
    host.boot()
    assert site.check().verdict == "intact"


def test_named_hosts_alone_are_visited_and_reported(site):
    _, dead = site.watch("a"), site.watch("b")
    dead.write("login", "exit 255")
    assert "b unreachable" in site.check().open
    (dead.root / "arguments").unlink()
    for name in "a", "root@a":
        results = site.check(name)
        assert (results.verdict, list(results.hosts)) == ("intact", ["a"])
    assert site.run("check", "c").returncode == 2
    site.run("audit", "retire", "--reason", "scrapped", "b")
    assert site.check().verdict == "intact"
    assert not (dead.root / "arguments").exists()


def test_a_folder_that_cannot_be_collected_into_is_no_success(site):
    site.watch("a")
    site.check()
    (site.archive / "a/position").write_text("junk\n")
    results = site.check()
    assert (results.verdict, results.open) == ("unverifiable", ["a unchecked"])


def test_the_key_is_read_only_after_the_hosts_have_spoken(site):
    """So no process that talks to a host can hold it."""
    host = site.watch("a")
    key = site.dir / "auditor.key"
    shutil.move(key, site.folder / "away.key")
    key.write_text("not the key")
    host.write("login", f"mv {site.folder}/away.key {key}")
    assert site.check().verdict == "intact"


def test_an_overlapping_check_waits_and_a_killed_one_loses_nothing(site):
    edited_host, held = site.watch("a"), site.watch("b")
    line = edited_host.machine.lines[-2]
    edited_host.log.write_bytes(edited_host.log.read_bytes().replace(line, edited(line)))
    hold(held)
    hook = "--on-finding", "cat >>told"
    with start_check(site, *hook) as first:
        (held.root / "arrived").read_text()
        with start_check(site, *hook, stderr=subprocess.PIPE) as second:
            assert b"waiting for another check" in second.stderr.readline()
            first.kill()
    assert second.returncode == 1
    assert json.loads((site.folder / "told").read_text())["kind"] == "altered"


def test_a_terminal_shows_progress(site):
    site.watch("a")
    held = site.watch("b")
    hold(held)
    ours, theirs = pty.openpty()
    site.environment["TERM"] = "xterm"
    with start_check(site, stderr=theirs) as check:
        os.close(theirs)
        (held.root / "arrived").read_text()
        seen = b""
        while b"1 of 2 hosts" not in seen:
            seen += os.read(ours, 4096)
        (held.root / "go").write_text("\n")
    os.close(ours)
    assert check.returncode == 0


@pytest.mark.parametrize(
    "fields",
    [
        {"address": "-oProxyCommand=x"},
        {"host": "../a"},
        {"ssh": ["a", "touch ran"]},
        {"version": 2},
    ],
)
def test_an_address_that_was_edited_stays_text(site, fields):
    site.watch("a")
    path = site.dir / "addresses"
    path.write_text(json.dumps(json.loads(path.read_text()) | fields))
    done = site.run("check")
    assert (done.returncode, "addresses, line 1" in done.stderr) == (2, True)


@pytest.mark.parametrize("is_added", [True, False])
def test_collect_files_a_host_under_its_enrolled_name(site, is_added):
    host = site.watch("web01")
    (site.folder / "hosts/192.0.2.7").symlink_to("web01")
    host.write("login", f"root={host.root}")
    assert site.run("add", "--replace", "root@192.0.2.7").returncode == 0
    if not is_added:
        (site.dir / "addresses").unlink()
    for _ in range(2):
        done = site.run("collect", "--archive", site.archive, "root@192.0.2.7")
        assert (done.returncode, os.listdir(site.archive)) == (0, ["web01"]), done.stderr
    assert site.run("audit").returncode == 0


def test_no_host_names_itself_into_the_folder_of_another(site):
    site.watch("web01")
    (site.dir / "addresses").unlink()
    site.host("liar").write("login", f"root={site.folder}/hosts/web01")
    collect = "collect", "--archive", site.archive
    (site.archive / "web01").mkdir()
    assert site.run(*collect, "root@liar").returncode == 3
    assert os.listdir(site.archive / "web01") == []
    shutil.rmtree(site.archive)
    assert site.run(*collect, "root@liar").returncode == 0
    assert "holds the log of the host at liar" in site.run(*collect, "root@web01").stderr
