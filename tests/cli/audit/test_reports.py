# SPDX-License-Identifier: MIT
"""The summary, the JSON lines, the metrics and the page; bad usage; and the frozen formats."""

import html.parser
import json
import os
import re
import shlex
import shutil

import pytest
from mock_fleet import Fleet, Results
from reference.machine import edited

HOSTILE = 'é\x1b[2J\u202e\x9b\udcff"\'\\><script>alert(1)<img\tsrc=x>&lt;$%s%n\nx{a="b"} 1'
SAMPLE = re.compile(r'quicklog_audit_\w+(\{(\w+="([^"\\\n]|\\[\\"])*",?)+\})? \d+')


class Page(html.parser.HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.text = set(), ""
        self.feed(text)

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)

    def handle_data(self, data):
        self.text += data


def assert_all_text(fleet, summary):
    metrics, page = ((fleet.folder / name).read_text() for name in ("m.prom", "p.html"))
    for text in summary, metrics, page:
        assert all(c.isprintable() or c == "\n" for c in text)
        assert "alert(1)" in text
    assert all(line.startswith("# ") or SAMPLE.fullmatch(line) for line in metrics.splitlines())
    assert not Page(page).tags & {"script", "img"}


def test_hostile_names_and_reasons_stay_text(folders):
    (folders.archive / HOSTILE).mkdir()
    folders.hosts["a"].boot()
    folders.live()
    crash = folders.audit().finding("unclosed")
    assert folders.decide("accept", crash["id"], reason=os.fsencode(HOSTILE)).returncode == 0
    assert folders.decide("retire", "b", reason=os.fsencode(HOSTILE)).returncode == 0
    done = folders.execute(folders.command("--html", "p.html", "--metrics", "m.prom"))
    assert_all_text(folders, done.stdout)
    assert Page((folders.folder / "p.html").read_text()).text.count("<script>alert(1)") == 3
    lines = folders.execute(folders.command("--json")).stdout.splitlines()
    assert sorted(json.loads(line)["kind"] for line in lines) == ["unclosed", "unknown"]


def test_a_workers_results_stay_text(folders):
    (folders.archive / "odd").mkdir()
    folders.execute(folders.command("--results", "r"))
    lines = [json.loads(line) for line in (folders.folder / "r").read_text().splitlines()]
    keys = ["id", "host", "kind", "message", "where", "next_step", "counts"]
    lines[-2] |= dict.fromkeys(keys, HOSTILE.replace("\udcff", "")) | {"records": [1, "<img>"]}
    (folders.folder / "r").write_text("".join(json.dumps(line) + "\n" for line in lines))
    assert_all_text(folders, folders.merge("--html", "p.html", "--metrics", "m.prom", "r").stdout)


def test_the_summary_fits_one_screen_and_one_host_cannot_fill_it(folders):
    for _ in range(40):
        folders.hosts["a"].segments(1)
        del folders.hosts["a"].lines[-2]
    folders.live(3, but="c")
    lines = folders.execute(folders.command()).stdout.splitlines()
    assert len(lines) <= 23
    assert lines[0] == "Verdict:         tampered; 41 open findings"
    assert lines[1].endswith("3 hosts: 1 tampered, 1 incomplete, 1 intact")
    assert re.fullmatch(r"Last full check: 2026-12-25 \d\d:\d\d UTC", lines[3])
    assert any(" c  silent " in line for line in lines)
    assert "and 27 more" in lines


@pytest.mark.parametrize("length", [5, 64])
def test_the_summary_fits_a_small_terminal(folders, length):
    for number in range(30):
        folders.enrol(f"{number:0{length}}")
    command = "stty cols 80; NO_COLOR=1 " + shlex.join(map(str, folders.command()))
    lines = folders.execute(["script", "-qc", command, "/dev/null"], input="").stdout.splitlines()
    assert sum(" absent " in line for line in lines) >= 7
    assert sum(-(-max(len(line), 1) // 80) for line in lines) <= 23


def test_an_accepted_finding_leaves_the_alerting_metrics(folders):
    folders.rewrite(folders.hosts["a"].lines[6], edited(folders.hosts["a"].lines[6]))
    alert = 'quicklog_audit_open_findings{host="a",kind="altered",class="tampered"} 1\n'
    finding = folders.audit("--full", "--metrics", "m").finding("altered")
    assert alert in (folders.folder / "m").read_text()
    folders.accept(finding)
    folders.audit("--metrics", "m", "--html", "p")
    metrics = (folders.folder / "m").read_text()
    assert "open_findings{" not in metrics
    assert "accepted_findings 1\n" in metrics
    assert f"full_check_timestamp_seconds {folders.now}\n" in metrics
    assert "looked into" in Page((folders.folder / "p").read_text()).text


@pytest.mark.parametrize(
    ("words", "complaint"),
    [
        ("--shard 0/2", "takes I/N"),
        ("--shard 3/2", "takes I/N"),
        ("--shard 1", "takes I/N"),
        ("--grace soon", "takes a number"),
        ("--until today", "--until"),
        ("--key hosts", "hosts"),
        ("--state hosts", "state folder"),
        ("--html auditor.key", "would overwrite"),
        ("--metrics archive/a/audit.log", "would overwrite"),
        ("--html x --metrics x", "same file"),
        ("--json --results -", "both print"),
    ],
)
def test_bad_usage_changes_nothing(folders, words, complaint):
    folders.live()
    before = folders.receipts()
    done = folders.execute(folders.command(*words.split()))
    assert (done.returncode, done.stdout, folders.receipts()) == (2, "", before)
    assert complaint in done.stderr


def test_a_report_that_cannot_be_written_is_no_success(folders):
    done = folders.execute(folders.command("--html", "nowhere/p.html"))
    assert (done.returncode, "cannot write" in done.stderr) == (2, True)


def test_a_combined_log_without_the_option_is_explained(combined):
    combined.combined = False
    assert "--combined" in combined.audit().finding("unknown")["message"]


def test_decisions_need_a_reason_and_a_subject(folders):
    assert "--reason takes" in folders.decide("retire", "a", reason=" ").stderr
    assert "no audit of 'z'" in folders.decide("retire", "z").stderr
    assert "no finding" in folders.decide("accept", "0123456789abcdef").stderr


def test_the_frozen_state_and_results_still_work(tmp_path, repository):
    """tests/samples/fleet-v1 holds two days of this fleet, with a's crash accepted."""
    fleet = Fleet(tmp_path)
    for name in "abc":
        fleet.enrol(name)
    fleet.live()
    fleet.hosts["a"].boot()
    fleet.live(but="c")
    shutil.copytree(repository / "tests/samples/fleet-v1", fleet.state)
    frozen = Results(fleet.merge("--json", *fleet.state.glob("results/*")))
    fleet.live(2, but="c")
    results = fleet.audit()
    assert (results.verdict, results.hosts["a"]["records"]) == ("intact", 16)
    full = fleet.audit("--full")
    assert results.findings == frozen.findings == full.findings != []
    assert full.verdict == "intact"
    assert "kind=unclosed" in fleet.host_state("a")["breaks"]
    assert results.header["witness_bytes"] < fleet.witness.stat().st_size / 2
    assert "retired" in results.hosts["c"]
