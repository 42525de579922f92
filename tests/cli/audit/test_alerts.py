# SPDX-License-Identifier: MIT
"""Each new finding reaches syslog and --on-finding: once, as text, and whatever goes wrong."""

import json
import socket
import subprocess
import tempfile
from pathlib import Path

import pytest
from reference.machine import edited

RECORD = "cat >>told"


def alert(fleet, command=RECORD, *options):
    """The findings that this audit's command has added to the file `told`."""
    told = fleet.folder / "told"
    told.write_text("")
    fleet.last = fleet.execute(fleet.command("--on-finding", command, *options))
    lines = [json.loads(line) for line in told.read_text().splitlines()]
    return sorted(f"{line['host']} {line['kind']}" for line in lines)


def edit(fleet, name):
    fleet.live()
    fleet.rewrite(fleet.hosts[name].lines[-3], edited(fleet.hosts[name].lines[-3]))


@pytest.fixture
def syslog(folders):
    """Returns the messages since it was last called. A socket's path must be short."""
    with (
        tempfile.TemporaryDirectory(dir="/tmp") as root,
        socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as daemon,
    ):
        folders.environment["QUICKLOG_ROOT"] = root
        Path(root, "dev").mkdir()
        daemon.bind(f"{root}/dev/log")
        daemon.setblocking(False)

        def messages():
            try:
                return [daemon.recv(4096).decode(), *messages()]
            except BlockingIOError:
                return []

        yield messages


def test_each_finding_is_told_once_and_again_when_it_grows(folders, syslog):
    lines = folders.hosts["a"].lines
    assert (alert(folders), syslog()) == ([], [])
    folders.rewrite(lines[6])
    assert alert(folders, RECORD, "--full") == ["a missing"]
    (message,) = syslog()
    assert message.startswith("<82>") and "class=tampered kind=missing host=a: " in message
    assert (alert(folders), alert(folders, RECORD, "--full"), syslog()) == ([], [], [])
    folders.accept(*folders.audit().findings)
    assert alert(folders) == []
    folders.rewrite(lines[7])
    assert (alert(folders, RECORD, "--full"), len(syslog())) == (["a missing"], 1)


def test_a_command_that_fails_gets_the_finding_again_even_if_it_has_ended(folders):
    folders.live(3, but="a")
    assert alert(folders, f"{RECORD}; exit 7") == ["a silent"]
    assert (folders.last.returncode, "status 7" in folders.last.stderr) == (3, True)
    folders.live()
    assert folders.audit().open == []
    assert (alert(folders), alert(folders)) == (["a silent"], [])


def test_a_finding_that_the_command_refuses_holds_back_no_other(folders):
    edit(folders, "a")
    edit(folders, "b")
    picky = f"""grep -v '"host":"a"' | {RECORD}; test -s told"""
    assert alert(folders, picky) == ["b altered"]
    assert alert(folders) == ["a altered"]


def test_what_a_run_without_the_command_found_reaches_it(folders):
    edit(folders, "a")
    folders.audit()
    assert alert(folders) == ["a altered"]


def test_a_kill_during_the_command_loses_nothing(folders):
    edit(folders, "a")
    edit(folders, "b")
    assert alert(folders, f"test -s told && kill -9 $PPID || {RECORD}") == ["a altered"]
    assert folders.last.returncode == -9
    assert alert(folders) == ["b altered"]


def test_a_finding_that_ends_after_a_run_died_before_its_alerts(folders):
    """The run saves its hosts, and then cannot write its results."""
    assert alert(folders) == []
    (results,) = folders.state.glob("results/*")
    results.unlink()
    results.mkdir()
    folders.live(3, but="a")
    assert alert(folders) == []
    folders.live()
    assert (alert(folders), folders.last.returncode) == ([], 2)
    results.rmdir()
    assert (alert(folders), folders.last.returncode) == (["a silent"], 0)
    assert alert(folders) == []
    assert json.loads((folders.state / "hosts/a.json").read_text())["findings"] == {}


def test_a_run_that_overlaps_the_alerts_of_another_repeats_none(folders):
    edit(folders, "a")
    options = {"cwd": folders.folder, "env": folders.environment, "text": True}
    slow = folders.command("--on-finding", f"{RECORD}; echo started; read -r _ <go")
    subprocess.run(["mkfifo", "go"], check=True, **options)
    with subprocess.Popen(slow, stderr=subprocess.PIPE, **options) as first:
        assert first.stderr.readline() == "started\n"
        with subprocess.Popen(folders.command("--on-finding", RECORD), **options) as second:
            (folders.folder / "go").write_text("\n")
    assert (first.returncode, second.returncode) == (1, 1)
    assert len((folders.folder / "told").read_text().splitlines()) == 1


def test_hostile_names_stay_text(folders, syslog):
    name = "$(touch ran)`touch ran`;'\"\n<13>forged\x1b[2J%n"
    (folders.archive / name).mkdir()
    shown = name.replace("\n", "\\x0a").replace("\x1b", "\\x1b")
    assert alert(folders, f"{RECORD}; echo noise", "--json") == [f"{shown} unknown"]
    assert json.loads(folders.last.stdout)["kind"] == "unknown"
    (message,) = syslog()
    assert shown in message and message.isprintable()
    assert not (folders.folder / "ran").exists()
