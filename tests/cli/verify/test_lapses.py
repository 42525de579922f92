# SPDX-License-Identifier: MIT
"""Whether the host was being watched: what is listed, how it is drawn, and --max-gap."""

import pytest
from reference.machine import edited

MINUTE = 60_000
INTRUDER = "auid=1337 ses=9 subj=unconfined"
DAEMON = "auid=4294967295 ses=4294967295 subj=unconfined"


def enable(host, value, result=1):
    text = f"op=set audit_enabled={value} old=1 {INTRUDER} res={result}"
    host.record("CONFIG_CHANGE", 1305, text.encode())


def rules(host, operation, *keys, who=INTRUDER):
    for key in keys:
        text = f"{who} op={operation}_rule key={key} list=4 res=1"
        host.record("CONFIG_CHANGE", 1305, text.encode())


def wait(host, minutes):
    host.seal("tick")
    host.clock_ms += minutes * MINUTE
    host.seal("tick")


def check(desk, host, *options, **inputs):
    host.seal()
    return desk.check(host.lines, *options, **inputs)


def lapses(report):
    return [
        (each["kind"], each["milliseconds"] // MINUTE, each.get("ended_by"))
        for each in report["hosts"][0]["lapses"]
    ]


def states(report):
    return [span["state"] for span in report["hosts"][0]["timeline"]]


def test_auditing_off(desk, host):
    enable(host, 0)
    wait(host, 120)
    enable(host, 1)
    host.records(4)
    report = check(desk, host)
    (lapse,) = report["hosts"][0]["lapses"]
    assert (report.outcome, lapses(report)) == ("intact", [("auditing-off", 120, "undoing")])
    assert (lapse["auid"], lapse["ses"], lapse["line"]) == (1337, 9, 21)
    assert states(report) == ["authentic", "unprotected", "authentic"]
    timeline = report["hosts"][0]["timeline"]
    assert (timeline[1]["first_time"], timeline[1]["last_time"]) == (
        lapse["first_time"],
        lapse["last_time"],
    )
    assert sum(span["records"] for span in timeline) == report["verified"]
    assert "turned auditing off" in report["story"][0]

    assert check(desk, host, "--max-gap", "2h1m").outcome == "intact"
    report = check(desk, host, "--max-gap", "119m")
    assert report.outcome == "incomplete unprotected"
    assert report.finding("unprotected")["cause"] == "auditing-off"


def test_the_kernel_does_not_say_when_auditing_is_on_again(desk, host):
    enable(host, 0)
    wait(host, 10)
    host.record("AVC", 1400, b'apparmor="DENIED"')
    wait(host, 10)
    assert lapses(check(desk, host)) == [("auditing-off", 20, None)]
    assert check(desk, host, "--max-gap", "15m").outcome == "incomplete unprotected"
    host.records(4)
    assert lapses(check(desk, host)) == [("auditing-off", 20, "next-record")]


def test_only_the_kernels_own_signed_word_counts(desk, host):
    enable(host, 0, result=0)
    host.message("USER", "op=set audit_enabled=0 res=1 op=remove_rule")
    assert lapses(check(desk, host)) == []
    enable(host, 0)
    host.lines[-1] = edited(host.lines[-1])
    assert lapses(check(desk, host)) == []


def test_a_rule_is_removed_and_added_again(desk, host):
    rules(host, "remove", '"identity"')
    wait(host, 5)
    rules(host, "add", '"other"')
    wait(host, 5)
    rules(host, "add", '"identity"')
    report = check(desk, host)
    assert lapses(report) == [
        ("rules-removed", 10, "undoing"),
        *[("rules-added", 0, "undoing")] * 2,
    ]
    assert "auid=1337 ses=9 removed 1 rule, with the key identity" in report["story"][0]
    assert states(report) == ["authentic", "unprotected", "authentic"]
    assert check(desk, host, "--max-gap", "9m").finding("unprotected")["cause"] == "rules-removed"


@pytest.mark.parametrize("count", [3, 40])
def test_a_reload_is_one_entry(desk, host, count):
    keys = ["(null)", b"a b\1c".hex().upper(), *(f'"k{i}"' for i in range(count - 2))]
    rules(host, "remove", *keys, who=DAEMON)
    host.seal()
    rules(host, "add", *keys, '"new"', who=DAEMON)
    report = check(desk, host)
    (lapse,) = report["hosts"][0]["lapses"]
    assert (lapse["kind"], lapse["removed"], lapse["added"]) == ("rules-reloaded", count, count + 1)
    assert [key.get("key") for key in lapse["keys"][:3]] == [None, "a b,c", "k0"]
    assert ("auid" in lapse, report["story"]) == (False, [])


def test_a_reload_that_drops_a_rule_leaves_the_host_unprotected_until_it_reboots(desk, host):
    rules(host, "remove", '"exec"', '"identity"')
    rules(host, "add", '"exec"')
    wait(host, 30)
    rules(host, "remove", '"exec"', who=DAEMON)
    rules(host, "add", '"exec"', who=DAEMON)
    host.shut_down()
    host.clock_ms += 600 * MINUTE
    host.reboot()
    report = check(desk, host)
    assert lapses(report) == [("rules-removed", 30, "reboot"), ("rules-reloaded", 0, "undoing")]
    assert "Not added again: identity." in report["story"][0]
    assert states(report) == ["authentic", "unprotected", "unproven", "authentic"]


@pytest.mark.parametrize("records", [0, 4])
@pytest.mark.parametrize("serial", [500, 2**32 - 2])
def test_a_stream_that_is_closed_without_a_reboot(desk, host, records, serial):
    host.serial = serial - 2
    host.message("USER", "text=last")
    host.shut_down()
    host.clock_ms += 10 * MINUTE
    host.boot(records)
    report = check(desk, host, "--max-gap", "5m")
    assert lapses(report) == [("stream-closed", 10, "undoing")]
    assert report.finding("unprotected")["cause"] == "stream-closed"
    assert "unprotected" in states(report)


def test_a_reboot_is_no_lapse(desk, host):
    host.shut_down()
    host.clock_ms += 10 * MINUTE
    host.reboot(records=400)
    report = check(desk, host, "--max-gap", "0")
    assert (report.outcome, lapses(report)) == ("intact", [])


def test_a_lapse_outlasts_a_close(desk, host):
    rules(host, "remove", '"identity"')
    host.shut_down()
    host.boot()
    wait(host, 10)
    assert lapses(check(desk, host))[0] == ("rules-removed", 10, None)


@pytest.mark.parametrize(
    ("begin", "outcome"),
    [
        (lambda host: rules(host, "remove", '"identity"'), "intact"),
        (lambda host: enable(host, 0), "incomplete unprotected"),
    ],
)
def test_a_receipt_accepts_what_has_ended_and_a_rule_that_is_gone_for_good(
    desk, host, begin, outcome
):
    enable(host, 0)
    wait(host, 10)
    enable(host, 1)
    begin(host)
    early = host.seal()
    wait(host, 10)
    late = host.seal()
    wait(host, 10)
    assert check(desk, host, "--max-gap", "5m", since=late).outcome == outcome
    report = check(desk, host, "--max-gap", "5m", since=early)
    assert [f.get("accepted_by") for f in report["findings"]] == ["receipt", None]


def test_a_flood_of_changes_hides_no_long_lapse(desk, host):
    for number in range(400):
        enable(host, 0)
        host.clock_ms += 10 * MINUTE * (number == 7)
        enable(host, 1)
    report = check(desk, host, "--max-gap", "5m")
    assert report["finding_counts"] == {"unprotected": 1}
    assert ("auditing-off", 10, "undoing") in lapses(report)
    assert (len(lapses(report)), report["hosts"][0]["lapses_left_out"]) == (256, 144)


@pytest.mark.parametrize("text", ["5", "1.5h", "h", "-1s", "1h30", "99999999999s"])
def test_a_wrong_duration_is_refused(desk, host, text):
    (problem,) = desk.check(host.lines, f"--max-gap={text}")["problems"]
    assert (problem["kind"], "1h30m" in problem["message"]) == ("usage", True)
