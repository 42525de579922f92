# SPDX-License-Identifier: MIT
"""A receipt accepts the breaks that it lists, as they were, and nothing else behind it."""

import re

import pytest
from reference.machine import edited, joined

SINCE = ("--since", "receipt")
ACCEPT = ("--receipt", "receipt", "--accept")


@pytest.fixture
def crashed(desk, host):
    """Lines 21 to 23 are what a crash left unsealed, and an audit has accepted that."""
    host.records(3)
    host.boot()
    host.segments(2)
    assert desk.check(host.lines, *ACCEPT).outcome == "incomplete unclosed"
    host.segments(1)
    return host


def receipt_lines(desk):
    return (desk.folder / "receipt").read_bytes().splitlines()


def test_its_text(desk, crashed):
    heading, seal, listed = receipt_lines(desk)
    assert (heading, seal) == (b"quicklog-receipt-v2", crashed.lines[-6].split(b"\x1d")[0])
    host = re.search(rb"host=web01:(\w+)", seal)[1]
    expected = rb"quicklog-break at=%b\.1\.0 from=%b\.0\.3 kind=unclosed\+unsigned count=3 sha256="
    assert re.fullmatch(expected % (host, host) + rb"[0-9a-f]{64}", listed)


def test_an_accepted_break_is_carried_from_receipt_to_receipt(desk, crashed):
    for log in (crashed.lines, crashed.lines[21:], crashed.lines[33:], crashed.lines):
        report = desk.check(log, *SINCE, "--receipt", "receipt")
        assert report.outcome == "intact" and len(receipt_lines(desk)) == 3
    assert report.finding("unclosed")["accepted_by"] == "receipt"


CHANGES = {
    "an unsealed record is edited": lambda lines: [*lines[:21], edited(lines[21]), *lines[22:]],
    "an unsealed record is removed": lambda lines: lines[:21] + lines[22:],
    "an unsealed record is added": lambda lines: lines[:22] + lines[21:],
    "two are swapped": lambda lines: [*lines[:20], lines[21], lines[20], *lines[22:]],
    "the last segment before it is removed": lambda lines: lines[:15] + lines[20:],
    "the last seal before it is removed": lambda lines: lines[:19] + lines[20:],
}


@pytest.mark.parametrize("change", CHANGES)
def test_an_accepted_crash_must_stay_as_it_was(desk, crashed, change):
    assert desk.check(CHANGES[change](crashed.lines), *SINCE).outcome == "incomplete unclosed"


def test_a_line_that_does_not_parse_is_part_of_the_break_too(desk, host):
    host.lines.append(b"type=SYSCALL  msg=audit(1798000000.000:1): torn")
    host.boot()
    assert desk.check(host.lines, *ACCEPT).outcome == "incomplete unclosed"
    assert desk.check(host.lines, *SINCE).outcome == "intact"
    host.lines[20] += b" and more"
    assert desk.check(host.lines, *SINCE).outcome == "incomplete unclosed"


@pytest.mark.parametrize("cut", [slice(15, 21), slice(21, 37)], ids=["its end", "a boot"])
def test_no_accident_can_be_staged_behind_a_clean_audit(desk, host, cut):
    host.shut_down()
    host.boot()
    host.segments(2)
    host.shut_down()
    host.boot()
    assert desk.check(host.lines, "--receipt", "receipt").outcome == "intact"
    assert len(receipt_lines(desk)) == 2
    del host.lines[cut]
    assert desk.check(host.lines, *SINCE)["verdict"] == "incomplete"


def test_a_break_that_was_mended_does_not_come_back(desk, host):
    host.shut_down()
    host.boot()
    cut = host.lines[:15] + host.lines[21:]
    assert desk.check(cut, *ACCEPT).outcome == "incomplete unclosed"
    assert desk.check(host.lines, *SINCE, "--receipt", "receipt").outcome == "intact"
    assert desk.check(cut, *SINCE).outcome == "incomplete unclosed"


def test_tampering_that_was_accepted_is_still_tampering(desk, host):
    host.lines[6] = edited(host.lines[6])
    assert desk.check(host.lines, *ACCEPT).outcome == "tampered altered"
    assert desk.check(host.lines, *SINCE).outcome == "tampered altered"
    assert desk.check(host.lines[10:], *SINCE).outcome == "intact"


@pytest.mark.parametrize("bare", [False, True])
def test_the_past_cannot_be_replaced_by_unsealed_lines(desk, host, bare):
    assert desk.check(host.lines, "--receipt", "receipt").outcome == "intact"
    if bare:
        desk.write("receipt", host.lines[-1:])
    forged = [edited(line) for line in host.lines[:15] if b"quicklog-seal" not in line]
    for options in (SINCE, ["--partial"]):
        assert desk.check(forged + host.lines[15:], *options).outcome == "incomplete unsealed"


def test_a_rewritten_segment_cannot_hide_under_another_label(desk, host):
    lines = host.lines[:]
    lines[5:10] = [b"node=x " + line for line in (edited(lines[5]), *lines[7:10])]
    assert desk.check(lines, since=host.lines[-1])["verdict"] != "intact"


def test_a_new_label_and_a_new_enrolment_can_be_accepted(desk, host):
    host.records(2)
    host.node = "renamed"
    host.segments(2)
    host.shut_down()
    again = desk.enrol(node="renamed")
    again.clock_ms = host.clock_ms
    again.boot()
    lines = host.lines + again.lines
    assert desk.check(lines, *ACCEPT).outcome == "incomplete open-start"
    assert desk.check(lines, *SINCE).outcome == "intact"
    lines.insert(30, host.lines[1].replace(b"1798", b"1799"))
    assert desk.check(lines, *SINCE).outcome == "incomplete unsealed"


class TestAReceiptOfBareSeals:
    def test_allows_a_crash_and_is_given_a_list(self, desk, crashed):
        desk.write("receipt", crashed.lines[-1:])
        assert desk.check(crashed.lines, *SINCE, "--receipt", "receipt").outcome == "intact"
        assert [line.split()[0] for line in receipt_lines(desk)[2:]] == [b"quicklog-break"]

    def test_still_does_for_files_that_the_next_audit_did_not_see(self, desk, crashed):
        desk.write("receipt", crashed.lines[-1:])
        assert desk.check(crashed.lines[-5:], *SINCE, "--receipt", "receipt").outcome == "intact"
        assert desk.check(crashed.lines, *SINCE).outcome == "intact"

    def test_needs_accept_once_for_more_than_a_crash_leaves(self, desk, host):
        host.records(1025, signed=False)
        seal = host.boot()
        desk.write("receipt", [seal])
        assert desk.check(host.lines, *SINCE, *ACCEPT).outcome == "incomplete unclosed"
        assert desk.check(host.lines, *SINCE).outcome == "intact"

    def test_stays_bare_while_its_host_is_not_looked_at(self, desk, crashed):
        other = desk.enrol("db01")
        other.boot()
        desk.write("receipt", crashed.lines[-1:])
        report = desk.check(other.lines, "--host", "db01", *SINCE, "--receipt", "receipt")
        assert report.outcome == "intact"
        assert desk.check(crashed.lines, "--host", "web01", *SINCE).outcome == "intact"


def test_another_host_s_list_is_passed_on(desk, crashed):
    other = desk.enrol("quicklog-break")
    other.boot()
    before = receipt_lines(desk)
    report = desk.check(other.lines, "--host", "quicklog-break", *SINCE, "--receipt", "receipt")
    assert report.outcome == "intact" and receipt_lines(desk)[2:] == before[1:]
    assert desk.check(crashed.lines, "--host", "web01", *SINCE).outcome == "intact"


@pytest.mark.parametrize(
    "save",
    [
        lambda text: text.replace(b"\n", b"\r\n"),
        lambda text: b"\xef\xbb\xbf" + text,
        lambda text: text.decode().encode("utf-16"),
        lambda text: b"\n  " + text.replace(b"\n", b" \n\n  ").rstrip(),
    ],
    ids=["crlf", "bom", "utf-16", "blanks"],
)
def test_however_it_was_saved(desk, crashed, save):
    desk.write("receipt", save(joined(receipt_lines(desk))))
    assert desk.check(crashed.lines, *SINCE).outcome == "intact"
    assert desk.check(crashed.lines[:21] + crashed.lines[22:], *SINCE)["verdict"] == "incomplete"


@pytest.mark.parametrize(
    ("spoil", "reason"),
    [
        (lambda text: b"", "it is empty"),
        (lambda text: b" \n", "it is empty"),
        (lambda text: text.split(b"\n")[0], "it holds no seal"),
        (lambda text: text[:-9], "damaged"),
        (lambda text: text.replace(b"kind=unclosed", b"kind=any"), "damaged"),
        (lambda text: text.split(b"\n", 1)[1], "damaged"),
        (lambda text: text.replace(b"-v2", b"-v21"), "newer quicklog"),
    ],
)
def test_one_that_is_damaged_is_refused(desk, crashed, spoil, reason):
    desk.write("receipt", spoil(joined(receipt_lines(desk))))
    report = desk.check(crashed.lines, *SINCE)
    assert report.outcome == "unverifiable unreadable" and reason in str(report["problems"])


@pytest.mark.parametrize("version", [1, 2])
def test_the_stored_samples_open(desk, repository, version):
    case = repository / "tests/cases/honest-crash-accepted"
    keys = ["--key", desk.write("key", (case.parent / "auditor.key").read_bytes())]
    keys += ["--hosts", case.parent / "hosts", "--host", "web01", "--witness", case / "witness"]
    keys[1].chmod(0o600)
    report = desk.verify(
        *keys, "--since", repository / f"tests/samples/receipt-v{version}", case / "logs"
    )
    assert (report.outcome, report.finding("unclosed")["accepted_by"]) == ("intact", "receipt")
