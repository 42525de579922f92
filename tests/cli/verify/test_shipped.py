# SPDX-License-Identifier: MIT
"""Audit lines as syslog daemons and SIEMs keep them."""

import json

import pytest
from reference.machine import edited

PREFIXES = [
    b"Jan 30 03:10:01 web01 audisp-syslog[812]: ",
    b"2026-01-30T03:10:01.123456+00:00 web01 audispd: ",
    b"Jan 30 03:10:01 web01 tag_audit_log ",
    b'<14>1 2026-01-30T03:10:01Z web01 auditd 812 - [meta sequenceId="1"] ',
    b"Jan 30 03:10:02 relay fwd: Jan 30 03:10:01 web01 audit:",
]
MARKS = [b"\x1d", b" ", b"#035", b"\\x1d", b"^]", b""]
OTHERS = [
    b"Jan 30 03:10:01 web01 cron[7]: (root) CMD (true)",
    b"Jan 30 03:10:01 web01 sudo: alice : COMMAND=/bin/grep type=LOGIN msg=audit(1.000:1)",
    b"",
    b"\xff\0" + b"x" * 300_000,
]


@pytest.fixture
def log(host):
    """Any user can write what looks like enrichment."""
    ids = b'UID="root" AUID="user"'
    for mark in MARKS[1:]:
        look = mark + ids
        host.record("USER", 1005, b"pid=1 uid=0 auid=1000 msg='" + look + b"'" + look + b"'", ids)
        name = b'item=0 name="/tmp/%bOUID=x" ouid=0' % mark.strip()
        host.record("PATH", 1302, name, b'OUID="root"')
    host.record("SOCKADDR", 1306, b"saddr=0A00FFDA", b"SADDR={ saddr_fam=inet6 }")
    host.seal()
    return host.lines


def verify(desk, log, lines, *options):
    return desk.verify(*options, desk.write("messages", lines).name, witness=log[-1:])


@pytest.mark.parametrize(("prefix", "mark"), [*zip([*PREFIXES, PREFIXES[0]], MARKS, strict=True)])
def test_syslog(desk, log, prefix, mark):
    def shipped(lines):
        wrapped = [prefix + line.replace(b"\x1d", mark) for line in lines]
        return [*OTHERS[:1], *wrapped[:7], *OTHERS, *wrapped[7:]]

    assert "--format syslog" in verify(desk, log, shipped(log))["problems"][0]["message"]
    report = verify(desk, log, shipped(log), "--format", "syslog")
    assert (report.outcome, report["verified"]) == ("intact", 27)
    changed = shipped([*log[:11], edited(log[11]), *log[12:]])
    finding = verify(desk, log, changed, "--format", "syslog").finding("altered")
    assert finding["first_line"] <= 12 + 1 + len(OTHERS) <= finding["last_line"]


def test_a_raw_log_has_no_enrichment_to_find(desk, log):
    lines = [PREFIXES[0] + line.split(b"\x1d")[0] for line in log]
    assert verify(desk, log, lines, "--format", "syslog").outcome == "intact"


@pytest.mark.parametrize("prefix", [b"", *PREFIXES, b"Jan 30 03:10:01 web01 alice: "])
def test_a_forged_record_under_any_prefix_is_found(desk, log, prefix):
    lines = [PREFIXES[0] + line for line in log]
    lines.insert(7, prefix + edited(log[6]))
    assert verify(desk, log, lines, "--format", "syslog").outcome == "tampered inserted"


SHAPES = {
    "result._raw": lambda line: {"result": {"host": "web01", "_raw": line}},
    "event.original": lambda line: {"n": 2**70, "event.original": line + "\n"},
    "message": lambda line: {"message": "web01 audit: " + line.replace("\x1d", " ")},
}


@pytest.mark.parametrize("field", SHAPES)
def test_json_lines(desk, log, field):
    def shipped(lines):
        return [
            b'{"preview":false}',
            *(json.dumps(SHAPES[field](x.decode())).encode() for x in lines),
        ]

    assert f"--format json:{field}" in verify(desk, log, shipped(log))["problems"][0]["message"]
    assert verify(desk, log, shipped(log), "--format", f"json:{field}").outcome == "intact"
    changed = shipped([*log[:11], edited(log[11]), *log[12:]])
    assert verify(desk, log, changed, "--format", f"json:{field}").outcome == "tampered altered"
    for wrong in ("json:other", "syslog"):
        report = verify(desk, log, shipped(log), "--format", wrong)
        assert report["verdict"] == "unverifiable"
        assert f"--format json:{field}" in report["problems"][0]["message"]


@pytest.mark.parametrize(("prefix", "advice"), [(b"", "leave out"), (PREFIXES[0], "syslog")])
def test_the_wrong_format_accuses_nobody(desk, log, prefix, advice):
    report = verify(desk, log, [prefix + line for line in log], "--format", "json:message")
    assert report["verdict"] == "unverifiable"
    assert advice in report["problems"][0]["message"]


def test_a_second_value_for_the_field_is_no_hiding_place(desk, log):
    values = [json.dumps(line.decode()).encode() for line in log]
    lines = [b'{"m":%b}' % value for value in values]
    forged = json.dumps(edited(log[6]).decode()).encode()
    for pair in ((forged, values[6]), (values[6], forged)):
        lines[6] = b'{"m":%b,"m":%b}' % pair
        assert verify(desk, log, lines, "--format", "json:m")["verdict"] == "tampered"


def test_older_lines_without_node_name_the_way_out(desk, tags):
    host = desk.enrol(tags=tags)
    host.lines = [b"type=LOGIN msg=audit(1700000000.000:%d): old" % n for n in range(3)]
    host.node = "web01"
    host.boot()
    (problem,) = desk.check(host.lines)["problems"]
    assert "--host" in problem["next_step"] and "name_format" in problem["next_step"]
    assert desk.check(host.lines, "--host", "web01").outcome == "intact"
