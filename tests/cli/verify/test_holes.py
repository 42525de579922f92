# SPDX-License-Identifier: MIT
"""The story, and each hole: what is proven of it, what is inferred, and that it is one finding."""

import re

import pytest
from reference.machine import edited, is_seal

NONCE = "ab" * 16
SSHD = (
    'op=PAM:session_open acct="eve" exe="/usr/sbin/sshd" addr=203.0.113.9 terminal=ssh res=success'
)
SUDO = 'op=PAM:session_close acct="root" exe="/usr/bin/sudo" addr=? terminal=pts/0 res=success'


def seals(host):
    return [line for line in host.lines if is_seal(line)]


def serial(line):
    return int(re.search(rb"audit\([\d.]+:(\d+)\)", line)[1])


def sessions(finding):
    return {(each["auid"], each["ses"]): each for each in finding["sessions"]}


def jobs(host, segments, size=4, **who):
    """Segments of events that have one record each."""
    for _ in range(segments):
        for _ in range(size):
            host.message("USER", "text=job", **who)
        host.seal()


@pytest.fixture(params=[0, 1, 2], ids=["sums", "tags", "groups"])
def host(desk, request):
    """Line `n` has serial `n`, and each fifth is a seal."""
    machine = desk.enrol(tags=request.param)
    machine.start()
    for _ in range(4):
        machine.message("USER", "text=job")
    machine.seal("open")
    jobs(machine, 7)
    return machine


def without(host, first, last):
    return host.lines[: first - 1] + host.lines[last:]


def test_one_event(desk, host):
    report = desk.check(without(host, 12, 12))
    (finding,) = report["findings"]
    hole = finding["hole"]
    assert (finding["absent_serials"], hole["toll"]["gone"]) == ([[12, 12]], 1)
    assert (hole["before"]["serial"], hole["after"]["serial"]) == [(9, 16), (11, 13), (9, 13)][
        host.tags
    ]
    assert hole["toll"]["exact"] == finding["absent_serials_authentic"] == (host.tags == 1)
    assert hole["first_time"] <= finding["absent_after"] <= finding["absent_before"]
    assert report["hosts"][0]["whole_through"] == hole["first_time"]


@pytest.mark.parametrize(("first", "last"), [(8, 22), (9, 11), (11, 20), (10, 10), (7, 18)])
def test_one_wipe_is_one_finding_where_it_happened(desk, host, first, last):
    report = desk.verify(log=without(host, first, last), witness=seals(host))
    (finding,) = report["findings"]
    gone = host.lines[first - 1 : last]
    assert (finding["kind"], finding["absent_serials"]) == ("missing", [[first, last]])
    assert finding["first_line"] <= first <= finding["last_line"] < first + 10
    assert report["toll"]["seals_gone"] == sum(map(is_seal, gone))
    assert report["toll"]["gone"] == len(gone) - report["toll"]["seals_gone"]
    assert (report["toll"]["changed"], report["finding_counts"]["missing"]) == (0, 1)


def test_without_their_seals_records_are_not_proven_gone(desk, host):
    report = desk.check(without(host, 11, 20))
    toll = report["toll"]
    assert (toll["gone"], toll["seals_gone"], toll["exact"]) == (0, 2, False)
    assert report.finding("missing")["absent_serials"] == [[11, 20]]


def test_holes_apart_are_findings_apart_with_one_total(desk, host):
    log = [line for line in host.lines if serial(line) not in (7, 12, 13, 32)]
    report = desk.check(log)
    assert [f["absent_serials"] for f in report["findings"]] == [[[7, 7], [12, 13]], [[32, 32]]]
    assert [(f["expected"], f["found"]) for f in report["findings"]] == [(8, 5), (4, 3)]
    text = desk.run("verify", log=log, witness=log[-1:]).stdout.decode()
    assert re.match(
        r"(At least )?4 signed records are gone, in 2 places, from ", text.split("\n")[2]
    )
    assert text.split("\n")[2:6] == report["story"]


def test_an_edit_is_counted_as_a_change(desk, host):
    host.lines[11] = edited(host.lines[11])
    report = desk.check(host.lines)
    assert (report["toll"]["gone"], report["toll"]["changed"]) == (0, 1)
    assert report.finding("altered")["absent_serials"] == []
    assert "full-disk" not in report.explanations("altered")


def test_a_moved_record_is_not_called_gone(desk):
    host = desk.enrol(tags=1)
    host.boot()
    jobs(host, 3)
    host.lines.insert(12, host.lines.pop(6))
    report = desk.check(host.lines)
    assert (report["verdict"], report["toll"]["gone"]) == ("tampered", 0)


def test_a_changed_seal_is_one_finding(desk, host):
    witness = seals(host)
    host.lines[14] = edited(host.lines[14])
    report = desk.verify(log=host.lines, witness=witness)
    assert (report.outcome, report["toll"]["gone"]) == ("tampered forged-seal", 0)


def test_swapped_segments_and_replays_are_one_finding_each(desk, host):
    log = host.lines
    swapped = desk.check(log[:5] + log[20:35] + log[5:20] + log[35:])
    assert (swapped["finding_counts"], swapped["toll"]["seals_gone"]) == ({"reordered": 1}, 0)
    assert desk.check(log[:25] + log[5:20] + log[25:])["finding_counts"] == {"duplicate": 1}


@pytest.mark.parametrize("order", [(1, 0, 2), (0, 2, 1), (2, 1, 0)])
def test_swapped_names_are_one_finding(desk, host, order):
    parts = [host.lines[:12], host.lines[12:28], host.lines[28:]]
    for name, part in zip(["audit.log.2", "audit.log.1", "audit.log"], order, strict=True):
        desk.write(f"logs/{name}", parts[part])
    report = desk.verify("logs", witness=host.lines[-1:])
    assert (report["finding_counts"], report["verified"]) == ({"reordered": 1}, 32)


def test_a_cut_is_one_finding_whatever_shows_it(desk, host):
    answer = host.seal("ask", NONCE)
    report = desk.verify("--nonce", NONCE, log=host.lines[:17], witness=seals(host), since=answer)
    (finding,) = report["findings"]
    assert (finding["cause"], finding["found"]) == ("witness-seal-absent", 6)
    assert set(finding["other_causes"]) == {"no-answer", "receipt-seal-absent"}
    assert (report["toll"]["gone"], finding["absent_serials"]) == (18, [[18, 41]])


def test_a_boot_that_is_gone_is_counted_by_the_witness(desk, host):
    host.shut_down()
    start = len(host.lines)
    host.reboot()
    jobs(host, 2)
    host.shut_down()
    end = len(host.lines)
    host.reboot()
    jobs(host, 2)
    report = desk.verify(log=without(host, start + 1, end), witness=seals(host))
    finding, skip = report.finding("truncated"), report.finding("missing-stream")
    assert (finding["other_causes"], skip["folded"]) == (["skipped-streams"], True)
    assert report["finding_counts"] == {"truncated": 1, "missing-stream": 1}
    text = desk.run("verify", log=without(host, start + 1, end), witness=seals(host)).stdout
    assert text.count(b"\nFinding ") == 1
    assert (finding["first_line"], report["toll"]["gone"]) == (start, 12)
    assert "witness-read-late" not in report.explanations("truncated")


@pytest.mark.parametrize("later", [0, 2])
def test_an_emptied_log_is_tampered_if_a_witness_has_its_seals(desk, host, later):
    witness, log = seals(host), host.records(later)
    report = desk.verify(log=log, witness=witness)
    assert (report["verdict"], report["toll"]["gone"]) == ("tampered", 32 - later)
    assert desk.verify(log=log)["verdict"] == "unverifiable"
    assert desk.verify("--partial", log=log, witness=witness)["verdict"] == "unverifiable"


def test_a_log_from_before_the_enrolment_is_not_accused(desk, host):
    host.clock_ms -= 10**9
    witness = seals(host)
    report = desk.verify(log=host.records(3, signed=False), witness=witness)
    assert report.outcome == "unverifiable unsigned"


def test_a_log_that_was_just_wiped_is_not_rotation(desk, host):
    report = desk.verify(log=host.lines[27:], witness=seals(host))
    assert (report.outcome, report.explanations("open-start")) == (
        "incomplete open-start",
        {"file-left-out"},
    )
    assert report.finding("open-start")["hole"]["toll"]["gone"] == 22
    assert "wiped" in report["story"][0]

    desk.write("logs/audit.log.1", host.lines[27:33])
    desk.write("logs/audit.log", host.lines[33:])
    rotated = desk.verify("logs", witness=seals(host))
    assert (rotated.explanations("open-start"), rotated["toll"]["gone"]) == ({"rotated-away"}, 0)
    host.clock_ms += 2 * 86_400_000
    jobs(host, 1)
    old = desk.verify(log=host.lines[27:], witness=seals(host))
    assert old.explanations("open-start") == {"rotated-away"}


def test_only_the_accidents_that_fit_are_offered(desk, host):
    def offered(log):
        return desk.check(log).explanations("missing")

    assert offered(without(host, 11, 20)) == {"full-disk", "fault-not-yet-logged"}
    picked = [line for line in host.lines if serial(line) not in (7, 9, 12, 14, 17)]
    assert offered(picked) == {"fault-not-yet-logged"}
    log = without(host, 11, 20)
    log.insert(10, b"type=DAEMON_CONFIG msg=audit(1798000009.000:2731): op=reconfigure res=success")
    assert "write-logs-off" in offered(log)
    assert desk.check(log).finding("missing")["absent_serials"] == [[11, 20]]

    desk.write("logs/audit.log.2", host.lines[:10])
    desk.write("logs/audit.log", host.lines[20:])
    assert "file-left-out" in desk.verify("logs", witness=log[-1:]).explanations("missing")
    jobs(host, 64, size=0)
    assert offered(without(host, 11, 20)) == {"full-disk"}


def test_numbers_that_an_honest_host_skips_elsewhere_are_not_reported(desk, host):
    host.serial += 3
    jobs(host, 1, size=2)
    jobs(host, 2)
    host.serial += 2
    jobs(host, 2, size=2)
    report = desk.check([line for line in host.lines if serial(line) != 48])
    assert report.finding("missing")["absent_serials"] == [[48, 48]]


def test_the_sessions_across_a_hole(desk, host):
    host.message("USER_START", SSHD, auid=1001, ses=5, pid=500)
    host.message("USER_END", SSHD, auid=1001, ses=5, pid=500)
    host.message("USER_START", SSHD, auid=1337, ses=6, pid=600)
    host.message("USER_END", SUDO, auid=1337, ses=6, pid=601)
    host.message("USER", "auid=7 ses=8", auid=2**32 - 1, ses=2**32 - 1)
    host.seal()
    jobs(host, 20)
    start = len(host.lines)
    host.message("USER_START", SSHD, auid=1338, ses=7, pid=700)
    jobs(host, 21)
    host.message("USER_START", SSHD, auid=1002, ses=8, pid=800)
    jobs(host, 1, auid=1002, ses=8)
    jobs(host, 1, auid=1338, ses=7)
    del host.lines[start]
    found = sessions(desk.check(host.lines).finding("missing"))
    assert set(found) == {(1000, 4), (1337, 6), (1338, 7)}
    assert all(each["authentic"] for each in found.values())
    login = found[1337, 6]["login"]
    assert (login["acct"], login["addr"], login["exe"]) == ("eve", "203.0.113.9", "/usr/sbin/sshd")
    assert "login" not in found[1338, 7]


def test_a_reboot_ends_every_session(desk, host):
    host.message("USER_START", SSHD, auid=1337, ses=6)
    host.shut_down()
    host.reboot()
    jobs(host, 3)
    del host.lines[-8]
    assert set(sessions(desk.check(host.lines).finding("missing"))) == {(1000, 4)}


def test_a_forged_line_can_name_a_session_but_not_end_one(desk, host):
    host.message("USER_START", SSHD, auid=1337, ses=6)
    jobs(host, 9)
    forged = "type=USER_{} msg=audit(1798000099.000:77): pid=70 uid=0 auid={} ses={} msg='{}'"
    host.lines[52:52] = [
        forged.format("END", 1337, 6, SSHD).encode(),
        forged.format("START", 1002, 9, "acct=1B5B324A3C623E res=success").encode(),
    ]
    del host.lines[-8]
    report = desk.check(host.lines)
    found = sessions(report.finding("inserted"))
    assert (found[1337, 6]["authentic"], found[1002, 9]["authentic"]) == (True, False)
    assert found[1002, 9]["login"]["acct"] == "\\x1b[2J<b>"
    assert (1337, 6) in sessions(report.finding("missing"))
    assert "auid=1002 ses=9 (by lines that are not authentic)" in " ".join(report["story"])


def test_each_host_has_its_own_holes(desk):
    web, db = desk.enrol("web", node="web"), desk.enrol("db", node="db")
    for machine, auid in [(web, 1), (db, 2)]:
        machine.boot(0)
        jobs(machine, 4, auid=auid)
    log = [line for pair in zip(web.lines, db.lines, strict=True) for line in pair]
    log.remove(web.lines[7])
    log.remove(db.lines[8])
    report = desk.verify(log=log, witness=log[-2:])
    assert [(f["host"], f["absent_serials"], *sessions(f)) for f in report["findings"]] == [
        ("web", [[8, 8]], (1, 4)),
        ("db", [[9, 9]], (2, 4)),
    ]
