# SPDX-License-Identifier: MIT
"""`quicklog cat`, and the real ausearch on both sides of the verifier."""

import json
import os
import subprocess

import pytest
from qlguest.packages import unpack
from reference.machine import edited, is_seal, joined


@pytest.fixture(scope="session")
def ausearch():
    program = next(
        unpack("auditd", os.uname().machine.replace("aarch64", "arm64")).rglob("ausearch")
    )

    def run(log, *options):
        return subprocess.run(
            [program, *options], input=log, capture_output=True, check=False
        ).stdout

    return run


def as_signed(lines):
    return joined(
        [line.split(b"\x1d")[0].split(b" qtag=")[0] for line in lines if not is_seal(line)]
    )


def test_prints_the_signed_bytes_alone(desk, host):
    log = joined([host.daemon(), *host.lines[:20]]).replace(b"\n", b"\r\n")
    run = desk.run("cat", log=log, witness=host.lines[19:20])
    assert (run.returncode, run.stdout) == (0, as_signed(host.lines[:20]))
    assert run.stderr.startswith(b"Verdict: intact")


def test_leaves_out_what_is_damaged(desk, host):
    log = [*host.lines[:6], edited(host.lines[6]), *host.lines[7:]]
    del host.lines[slice(6, 7) if host.tags else slice(5, 10)]
    run = desk.run("cat", log=log)
    assert (run.returncode, run.stdout) == (1, as_signed(host.lines))


def test_keeps_nodes_apart(desk):
    web, db = desk.enrol("web", node="web"), desk.enrol("db", node="db")
    witness = [web.boot(), db.boot()]
    log = [line for pair in zip(web.lines, db.lines, strict=True) for line in pair]
    assert desk.run("cat", log=log, witness=witness).stdout == as_signed(web.lines + db.lines)


def test_spools_a_large_segment_to_an_unlinked_file(desk, host):
    for _ in range(3000):
        host.record("USER", 1005, desk.rng.randbytes(4000).hex().encode())
    host.seal()
    spool = desk.folder / "spool"
    spool.mkdir()
    run = desk.run("cat", "--partial", "-", input=joined(host.lines), env={"TMPDIR": str(spool)})
    assert run.returncode == 0
    assert run.stdout == as_signed(host.lines)
    assert not list(spool.iterdir())


def test_ausearch_shows_what_was_signed_not_the_enrichment(desk, host, ausearch):
    log = joined(host.lines).replace(b"SYSCALL=openat", b"SYSCALL=getpid")
    assert b"syscall=getpid" in ausearch(log, "-i")
    shown = ausearch(desk.run("cat", "--partial", log=log).stdout, "-i")
    assert (shown.count(b"syscall=openat"), shown.count(b"getpid")) == (4, 0)


def test_a_line_that_hides_an_event_is_flagged_and_left_out(desk, host, ausearch):
    stamp = host.lines[5].split()[1]
    log = [*host.lines[:5], b"type=DAEMON_ROTATE " + stamp + b" op=rotate-logs", *host.lines[5:]]
    report = desk.check(log)
    assert (report.outcome, report["shared_stamps"]) == ("incomplete unsealed", 1)
    assert [(r["first_line"], r["shares_stamp"]) for r in report["uncovered_ranges"]] == [(6, True)]
    run = desk.run("cat", "--partial", log=log)
    assert b"hide" in run.stderr
    assert ausearch(run.stdout, "-k", "r").count(b"type=SYSCALL") == 4


def test_a_record_behind_the_last_seal_that_joins_a_signed_event_is_flagged(desk, host):
    host.seal("ask")  # behind a full seal, the rest of its last event is expected
    stamp = host.lines[18].split()[1]
    log = [*host.lines, b"type=PATH " + stamp + b' item=1 name="/invented"']
    report = desk.verify(log=log, witness=host.lines[-1:])
    assert (report.outcome, report["shared_stamps"]) == ("incomplete unsealed", 1)


def test_auditds_own_lines_are_not_flagged(desk, host):
    host.daemon("DAEMON_ROTATE")
    host.segments(1)
    assert desk.check(host.lines)["shared_stamps"] == 0


def test_raw_output_is_checked_as_far_as_its_order_allows(desk, host, ausearch):
    report = desk.verify(log=ausearch(joined(host.lines), "--raw"), witness=host.lines[-1:])
    assert (report.outcome, report["verified"]) == ("intact", 16)
    # A seal inside an event comes out behind that event.
    host.segments(4, size=3)
    report = desk.verify("--partial", log=ausearch(joined(host.lines), "--raw"))
    assert report["verdict"] != "intact" and report["verified"] >= 16
    offered = {e["id"] for f in report["findings"] for e in f["explanations"]}
    assert "ausearch-order" in offered


@pytest.mark.parametrize("options", [["-i"], ["-m", "ALL"]], ids=["interpreted", "default"])
def test_output_for_people_says_why_it_cannot_be_checked(desk, host, ausearch, options):
    report = desk.verify(log=ausearch(joined(host.lines), *options), witness=host.lines[-1:])
    assert report.outcome == "unverifiable interpreted"


def objects(run):
    return [json.loads(line) for line in run.stdout.splitlines()]


def test_from_is_inclusive_and_to_is_exclusive(desk, host):
    def cat(*options):
        return desk.run("cat", *options, log=host.lines, witness=host.lines[-1:])

    every = objects(cat("--output", "jsonl"))
    start, end = every[4]["time"], every[12]["time"]
    lines = cat().stdout.splitlines()
    assert cat("--from", start, "--to", end).stdout.splitlines() == lines[4:12]
    assert cat("--from", start).stdout.splitlines() == lines[4:]
    assert objects(cat("--to", end, "--output", "jsonl")) == every[:12]
    host.lines[1] = edited(host.lines[1])
    assert cat("--from", start).returncode == 1  # the verdict is that of the whole log


def test_jsonl_has_each_record_once_with_its_status(desk, host):
    last = host.lines[-1]
    host.lines[6] = edited(host.lines[6])
    host.daemon()
    host.lines.append(b'\xff "\x1b')
    host.records(1, signed=False)
    options = {"log": host.lines, "witness": [last]}
    every = objects(desk.run("cat", "--output", "jsonl", "--all", **options))
    status = {each["line"]: each["status"] for each in every}
    damaged = [7] if host.tags else [6, 7, 8, 9]
    assert len(every) == len(status)
    assert status == {
        line: "uncovered" if line > 20 else "damaged" if line in damaged else "authentic"
        for line in range(1, 24)
        if line % 5
    }
    by_line = {each["line"]: each for each in every}
    assert by_line[12] | {"time": "", "position": by_line[12]["position"] | {"id": ""}} == {
        "status": "authentic",
        "host": "web01",
        "serial": 5,
        "time": "",
        "type": "CWD",
        "text": host.lines[11].split(b" msg=")[1].split(b" qtag=")[0].decode(),
        "position": {"id": "", "stream": 0, "segment": 2, "index": 2},
        "file": "audit.log",
        "line": 12,
    }
    assert (by_line[21]["type"], by_line[22]["text"]) == ("DAEMON_START", '\\xff "\\x1b')
    only = objects(desk.run("cat", "--output", "jsonl", **options))
    assert only == [each for each in every if each["status"] == "authentic"]


@pytest.mark.parametrize(
    "options",
    [
        ["--all"],
        ["--output", "xml"],
        ["--from", "2026-12-25 10:00"],
        ["--from", "@9", "--to", "@8"],
    ],
)
def test_a_wrong_filter_prints_nothing(desk, host, options):
    run = desk.run("cat", *options, log=host.lines)
    assert (run.returncode, run.stdout, options[0].encode() in run.stderr) == (2, b"", True)


def test_a_signed_file_has_objects_but_no_times(desk, quicklog):
    def run(*words, **options):
        return quicklog(*words, cwd=desk.folder, text=False, **options)

    run("keygen", "a")
    desk.write("a.hosts", run("enroll", "--name", "web01", "--state", "state", "a.pub").stdout)
    run("sign", "--state", "state", "app.log", input=b'one "1"\ntwo\n')
    cat = ("cat", "--key", "a.key", "--hosts", "a.hosts", "--partial", "app.log")
    found = objects(run(*cat, "--output", "jsonl"))
    assert [(each["status"], each["text"]) for each in found] == [
        ("authentic", 'one "1"'),
        ("authentic", "two"),
    ]
    for option in ["--from=@1", "--max-gap=1h"]:
        refusal = run(*cat, option)
        assert (refusal.returncode, refusal.stdout) == (2, b"")
        assert b"is for audit logs" in refusal.stderr
