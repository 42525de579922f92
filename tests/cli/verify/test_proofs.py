# SPDX-License-Identifier: MIT
"""What proves a start and an end: enrolment, receipts, nonces and witnesses, for several hosts."""

import pytest
from reference.keys import KeyPair
from reference.machine import edited

NONCE = "00112233445566778899aabbccddeeff"


def proofs(report):
    (host,) = report["hosts"]
    return host.get("start_proof"), host.get("end_proof")


def test_a_close_proves_no_end(desk, host):
    host.shut_down()
    report = desk.verify(log=host.lines)
    assert (report.outcome, proofs(report)) == ("incomplete open-end", ("enrolment", None))


def test_a_nonce_proves_the_end_only_through_its_answer(desk, host):
    host.seal("ask", NONCE)
    host.segments(2)
    report = desk.verify("--nonce", NONCE, log=host.lines)
    assert (report.outcome, proofs(report)) == ("intact", ("enrolment", "nonce"))
    assert report["hosts"][0]["through"]["segment"] == 4


@pytest.mark.parametrize("asked", [NONCE[:-2], NONCE + "00", NONCE[::-1]])
def test_another_nonce_is_no_answer(desk, host, asked):
    host.seal("ask", NONCE)
    for more in ([], ["--partial"]):
        assert "truncated" in desk.check(host.lines, "--nonce", asked, *more).outcome


def test_an_answer_in_the_witness_alone_is_no_answer(desk, host):
    answer = host.seal("ask", NONCE)
    report = desk.verify("--nonce", NONCE, log=host.lines[:-1], witness=[answer])
    assert report["verdict"] == "tampered"


@pytest.mark.parametrize("nonce", ["", "-", "abc", "g" * 16, "0" * 65])
def test_a_bad_nonce_is_bad_usage(desk, host, nonce):
    run = desk.run("verify", "--nonce", nonce, log=host.lines)
    assert run.returncode == 2
    assert b"nonce" in run.stdout + run.stderr


def test_a_nonce_needs_one_expected_name(desk, host):
    host.seal("ask", NONCE)
    desk.enrol("db")
    assert desk.verify("--nonce", NONCE, log=host.lines).outcome == "unverifiable usage"
    assert desk.verify("--nonce", NONCE, "--host", "web01", log=host.lines).outcome == "intact"


def test_the_newest_witness_seal_proves_the_end(desk, host):
    desk.write("second", [host.lines[4]])
    report = desk.verify(
        "--witness", "second", log=host.lines, witness=[host.lines[14], host.lines[9]]
    )
    assert (report.outcome, proofs(report)) == ("intact", ("enrolment", "witness"))
    assert report["hosts"][0]["through"]["segment"] == 2


@pytest.mark.parametrize(
    "form",
    [
        b"Dec 25 10:00:00 web01 quicklog[77]: %s",
        b'{"MESSAGE":"%s","_PID":"77"}',
        b"%s\r",
        b"audit(1.000:1): op=quicklog-seal torn %s#012",
        b"x" * 40000 + b" %s",
    ],
    ids=["syslog", "json", "crlf", "after-a-torn-one", "long-line"],
)
def test_a_witness_is_any_text(desk, host, form):
    witness = [b"\xff\0 noise", form % host.lines[-1].split(b"msg=")[1]]
    assert desk.verify(log=host.lines, witness=witness).outcome == "intact"


def test_a_witness_seal_that_the_log_lacks(desk, host):
    report = desk.verify(log=host.lines[:15], witness=host.lines[-1:])
    assert report["verdict"] == "tampered"
    assert report.explanations("truncated") >= {"witness-read-late", "seal-lost"}


def test_a_witness_unmasks_a_cut_that_looks_like_a_crash(desk, host):
    last = host.boot()
    cut = host.lines[:15] + host.lines[20:]
    assert desk.check(cut).outcome == "incomplete unclosed"
    report = desk.verify(log=cut, witness=[host.lines[19], last])
    assert report.outcome == "tampered truncated"
    assert report.finding("truncated")["other_causes"] == ["no-close"]


def test_a_witness_older_than_the_log_proves_nothing(desk, host):
    report = desk.verify(log=host.lines[10:], witness=[host.lines[4]])
    assert report.outcome == "incomplete open-end open-start"


def test_forged_witness_seals_are_reported_and_ignored(desk, host):
    genuine = host.lines[-1]
    forged = genuine.replace(b"seg=3", b"seg=9")
    report = desk.verify(log=host.lines, witness=[genuine, forged])
    assert report.outcome == "intact"
    assert [i["ignored_seals"] for i in report["inputs"] if i["role"] == "witness"] == [1]
    assert desk.verify(log=host.lines, witness=[edited(genuine)]).outcome == "incomplete open-end"


def test_rotation_cuts_anywhere(desk, host):
    for cut in range(1, 20):
        report = desk.check(host.lines[cut:])
        assert report.outcome == "incomplete open-start"
        assert report["verified"] + report["uncovered"] == 16 - cut + cut // 5


def test_a_receipt_proves_the_start_up_to_the_next_segment(desk, host):
    for cut in range(20):
        report = desk.check(host.lines[cut:], since=host.lines[9])
        assert report.outcome == ("intact" if cut <= 10 else "incomplete open-start"), cut


def test_the_receipt_counts_as_the_line_before_its_next_segment(desk, host):
    log = [edited(host.lines[0]), *host.lines[10:]]
    assert "inserted" in desk.check(log, since=host.lines[9]).outcome
    close = host.shut_down()
    start = len(host.lines)
    host.boot()
    assert desk.check(host.lines[start:], since=close).outcome == "intact"
    # A receipt in mid-stream is not followed by the next stream.
    assert desk.check(host.lines[start:], since=host.lines[19])["verdict"] == "incomplete"


def test_a_log_that_ends_before_the_receipt(desk, host):
    assert desk.verify(log=host.lines[:15], since=host.lines[19])["verdict"] == "tampered"


def test_a_receipt_waives_only_incomplete_findings_up_to_its_seal(desk, host):
    before_crash, after_crash = host.lines[-1], host.boot()
    host.segments(1)
    report = desk.check(host.lines, since=after_crash)
    assert (report.outcome, report.finding("unclosed")["accepted_by"]) == ("intact", "receipt")
    assert desk.check(host.lines, since=before_crash).outcome == "incomplete unclosed"
    assert desk.verify(log=host.lines, since=host.lines[-1]).outcome == "incomplete open-end"
    host.lines[6] = edited(host.lines[6])
    assert desk.check(host.lines, since=after_crash).outcome == "tampered altered"


def test_a_fault_staged_after_a_receipt_hides_no_change_before_it(desk, host):
    receipt = host.lines[-1]
    host.stream.faults += 1
    fault = host.segments(1)
    del host.lines[6]
    assert desk.check(host.lines, since=receipt).outcome == "incomplete lost"
    assert desk.check(host.lines, since=fault).finding("lost")["accepted_by"] == "receipt"


def test_a_receipt_does_not_waive_what_follows_its_close_seal(desk, host):
    close = host.shut_down(late_records=300)
    assert (
        desk.verify(log=host.lines, witness=[close], since=close).outcome == "incomplete unsealed"
    )


@pytest.mark.parametrize("receipt", [b"", b"garbage", "forged"])
def test_a_damaged_receipt_proves_nothing(desk, host, receipt):
    since = edited(host.lines[9]) if receipt == "forged" else receipt
    assert desk.check(host.lines[10:], since=since)["verdict"] in ("unverifiable", "incomplete")


def test_a_receipt_is_written_only_when_intact_or_accepted(desk, host):
    receipt = desk.write("receipt", host.lines[4:5])
    assert desk.verify("--receipt", "receipt", log=host.lines)["verdict"] == "incomplete"
    assert receipt.read_bytes() == host.lines[4] + b"\n"
    assert (
        desk.verify("--receipt", "receipt", "--accept", log=host.lines)["verdict"] == "incomplete"
    )
    assert host.lines[-1].split(b"msg=")[1] in receipt.read_bytes()
    last = host.segments(1)
    assert (
        desk.check(host.lines[20:], "--since", "receipt", "--receipt", "receipt").outcome
        == "intact"
    )
    assert last.split(b"msg=")[1] in receipt.read_bytes()
    assert receipt.read_bytes().count(b"quicklog-seal") == 1


def test_a_receipt_keeps_the_hosts_not_seen(desk):
    web, db = desk.enrol("web", node="web"), desk.enrol("db", node="db")
    witness = [web.boot(), db.boot()]
    desk.verify("--receipt", "first", log=web.lines + db.lines, witness=witness)
    web.segments(1)
    db.segments(1)
    report = desk.check(web.lines[5:], "--host", "web", "--since", "first", "--receipt", "second")
    assert report.outcome == "intact"
    assert desk.check(db.lines[5:], "--host", "db", "--since", "second").outcome == "intact"


def test_partial_accepts_only_the_edges(desk, host):
    report = desk.verify("--partial", log=host.lines[7:17])
    assert report.outcome == "intact"
    assert [(f["kind"], f["accepted_by"]) for f in report["findings"]] == [
        ("open-start", "partial"),
        ("open-end", "partial"),
    ]
    host.boot()
    assert desk.verify("--partial", log=host.lines).outcome == "incomplete unclosed"


def test_an_absent_host_is_only_open_end(desk, host):
    other = desk.enrol("db").boot()
    for more in ([], ["--partial"]):
        report = desk.verify(*more, log=host.lines, witness=[host.lines[-1], other])
        assert (report.outcome, report.finding("open-end")["host"]) == ("incomplete open-end", "db")


def test_host_leaves_other_nodes_out(desk):
    web, db = desk.enrol("web", node="web"), desk.enrol("db", node="db")
    db.boot()
    web.boot()
    report = desk.check(
        [b"node=old type=CWD msg=audit(1.000:1): x", *db.lines, *web.lines], "--host", "web"
    )
    assert (report.outcome, report["nodes_left_out"], report["lines_left_out"]) == ("intact", 2, 6)
    intruding = db.lines[-1].replace(b"node=db", b"node=web")
    assert desk.check([intruding, *web.lines], "--host", "web").outcome == "tampered forged-seal"


def test_every_node_is_checked_unless_it_has_only_unsigned_types(desk, host):
    assert (
        desk.check([b"node=x type=DAEMON_START msg=audit(1.000:1): x", *host.lines]).outcome
        == "intact"
    )
    report = desk.check([b"node=x type=CWD msg=audit(1.000:1): x", *host.lines])
    assert (report.outcome, report["problems"][0]["node"]) == ("unverifiable unsigned", "x")


def test_a_host_is_one_sequence_whatever_its_nodes(desk, host):
    renamed = [b"node=new " + line for line in host.lines]
    for more in ([], ["--partial"]):
        assert desk.check(host.lines[:10] + renamed[10:], *more).outcome == "incomplete open-start"
    assert "missing" in desk.check(host.lines[:10] + renamed[15:]).outcome
    assert "duplicate" in desk.check(host.lines + renamed).outcome


def test_enrolling_again(desk, host):
    old_answer = host.seal("ask", NONCE)
    host.shut_down()
    again = desk.enrol(tags=host.tags)
    again.boot()
    again.seal("ask", NONCE)
    both = host.lines + again.lines
    assert desk.verify("--nonce", NONCE, "--partial", log=both).outcome == "incomplete open-start"
    assert desk.verify("--nonce", NONCE, log=again.lines).outcome == "incomplete open-start"
    assert (
        "truncated" in desk.verify("--nonce", NONCE, log=host.lines, witness=[old_answer]).outcome
    )
    assert "reordered" in desk.verify(log=again.lines + host.lines).outcome
    assert desk.check(both, since=again.lines[4]).outcome == "intact"


def test_two_hosts_in_one_node(desk, host):
    db = desk.enrol("db")
    witness = [host.shut_down(), db.boot()]
    report = desk.verify(log=host.lines + db.lines, witness=witness)
    assert report.outcome == "incomplete open-start"


def test_a_wrong_key_names_both_ids(desk, host):
    other = KeyPair.generate(desk.rng)
    desk.write("other.key", other.pem())
    report = desk.check(host.lines, "--key", "other.key")
    assert report.outcome == "unverifiable wrong-key"
    assert other.id in report["problems"][0]["message"]
    assert desk.auditor.id in report["problems"][0]["message"]


def test_a_host_that_is_not_enrolled_names_both_ids(desk, host):
    stranger = desk.enrol(listed=False)
    stranger.boot()
    report = desk.check(stranger.lines)
    assert report.outcome == "unverifiable host-not-enrolled"
    assert stranger.host.host in report["problems"][0]["message"]
    assert host.host.host in report["problems"][0]["message"]


def test_a_log_without_seals_is_unverifiable_whatever_the_witness_holds(desk, host):
    for log, problem in [
        ([], "empty"),
        (host.lines[:4], "unsigned"),
        ([edited(host.lines[4])], "no-genuine-seal"),
    ]:
        report = desk.verify("--partial", log=log, witness=host.lines[-1:])
        assert (report["verdict"], report["problems"][0]["kind"]) == ("unverifiable", problem)
