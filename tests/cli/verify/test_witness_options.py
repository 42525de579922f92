# SPDX-License-Identifier: MIT
"""--until, escaped witnesses, and several auditor keys."""

import re
from datetime import UTC, datetime, timedelta, timezone

import pytest
from reference.keys import KeyPair


def millis_of(line):
    return int(re.search(rb"audit\((\d+\.\d+)", line)[1].replace(b".", b""))


def at(millis):
    return f"@{millis // 1000}.{millis % 1000:03}"


def test_until_leaves_out_what_is_newer_than_the_copy(desk, host):
    copy, millis = host.lines[:15], millis_of(host.lines[14])
    assert desk.verify(log=copy, witness=host.lines).outcome == "tampered truncated"
    report = desk.verify("--until", at(millis), log=copy, witness=host.lines)
    assert (report.outcome, report["hosts"][0]["through"]["segment"]) == ("intact", 2)
    assert [i["later_seals"] for i in report["inputs"] if i["role"] == "witness"] == [1]


def test_until_hides_no_cut_up_to_its_time(desk, host):
    until = at(millis_of(host.lines[14]))
    report = desk.verify("--until", until, log=host.lines[:10], witness=host.lines)
    assert report.outcome == "tampered truncated"


def test_until_does_not_reach_the_receipt(desk, host):
    report = desk.verify(
        "--until", "@1", log=host.lines[:10], witness=host.lines, since=host.lines[-1]
    )
    assert report["verdict"] == "tampered"


@pytest.mark.parametrize(
    "write",
    [
        lambda time: time.isoformat(timespec="milliseconds").replace("+00:00", "Z"),
        lambda time: time.astimezone(timezone(timedelta(hours=5.5))).isoformat(),
        lambda time: time.astimezone(timezone(timedelta(hours=-8))).strftime("%F %T,%f %z"),
        lambda time: time.strftime("%F %T.%f UTC"),
    ],
)
def test_until_is_exact_in_every_form(desk, host, write):
    time = datetime.fromtimestamp(0, UTC) + timedelta(milliseconds=millis_of(host.lines[-1]))
    for earlier, verdict in ((0, "tampered"), (1, "intact")):
        until = write(time - timedelta(milliseconds=earlier))
        report = desk.verify("--until", until, log=host.lines[:15], witness=host.lines)
        assert report["verdict"] == verdict


@pytest.mark.parametrize(
    "until", ["2026-12-25", "2026-12-25 10:00:00", "2026-02-30T10:00Z", "now", "@", "@0", "@1x"]
)
def test_until_refuses_what_it_would_have_to_guess(desk, host, until):
    report = desk.check(host.lines, "--until", until)
    assert report.outcome == "unverifiable usage"
    assert "--until" in report["problems"][0]["message"]


def test_a_witness_may_escape_all_punctuation(desk, host):
    escaped = re.sub(rb"[^\w ]", lambda match: b"\\u%04X" % match[0][0], host.lines[-1])
    assert desk.verify(log=host.lines, witness=[escaped]).outcome == "intact"


def test_each_host_is_checked_with_its_own_key(desk):
    web = desk.enrol("web", node="web")
    desk.auditor = KeyPair.generate(desk.rng)
    desk.write("other.key", desk.auditor.pem()).chmod(0o600)
    db = desk.enrol("db", node="db")
    seals = [web.boot(), db.boot()]
    files = {"log": web.lines + db.lines, "witness": seals}
    assert desk.verify(**files)["verdict"] == "unverifiable"
    both = desk.verify("--key", "other.key", "--key", "auditor.key", **files)
    assert (both.outcome, both["verified"]) == ("intact", 8)
