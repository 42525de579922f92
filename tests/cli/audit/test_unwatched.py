# SPDX-License-Identifier: MIT
"""Whether a host was being watched, across audits, and what a finding says of its hole."""

from mock_fleet import Results

INTRUDER = "auid=1337 ses=9 subj=unconfined"


def enable(host, value):
    text = f"op=set audit_enabled={value} old=1 {INTRUDER} res=1"
    host.record("CONFIG_CHANGE", 1305, text.encode())


def rule(host, operation, key='"identity"'):
    text = f"{INTRUDER} op={operation}_rule key={key} list=4 res=1"
    host.record("CONFIG_CHANGE", 1305, text.encode())


def after(fleet, seconds, *options):
    host = fleet.hosts["a"]
    host.clock_ms += seconds * 1000
    host.seal("tick")
    fleet.send()
    fleet.copy()
    return fleet.audit(*options)


def kinds(results):
    return [lapse["kind"] for lapse in results.hosts["a"]["lapses"]]


def test_a_blind_minute_is_found_even_if_no_one_audit_reads_all_of_it(fleet):
    host = fleet.hosts["a"]
    rule(host, "remove")
    assert after(fleet, 25).open == after(fleet, 25).open == []
    finding = after(fleet, 25).finding("unprotected")
    assert (finding["cause"], finding["class"]) == ("rules-removed", "incomplete")
    fleet.accept(finding)
    assert after(fleet, 600).open == after(fleet, 600, "--full").open == []
    enable(host, 0)
    assert after(fleet, 61).open == ["a unprotected"]


def test_lapses_are_listed_and_counted_for_a_month(fleet):
    host = fleet.hosts["a"]
    enable(host, 0)
    assert kinds(after(fleet, 600, "--max-gap", "1h")) == ["auditing-off"]
    enable(host, 1)
    for operation in "remove", "add":
        rule(host, operation, key=b"<script>".hex().upper())
    results = after(fleet, 0, "--max-gap", "1h", "--html", "page", "--metrics", "metrics")
    assert (results.verdict, kinds(results)) == ("intact", ["auditing-off", "rules-reloaded"])
    page = (fleet.folder / "page").read_text()
    assert "auid=1337 ses=9 turned auditing off" in page and "<script>" not in page
    assert (
        'quicklog_audit_lapses{kind="auditing-off"} 1\n' in (fleet.folder / "metrics").read_text()
    )
    merged = fleet.merge("--json", "--html", "merged", *fleet.state.glob("results/*"))
    assert Results(merged).verdict == "intact"
    assert "turned auditing off" in (fleet.folder / "merged").read_text()
    fleet.live(29)
    assert len(kinds(fleet.audit())) == 2
    fleet.live(2)
    assert kinds(fleet.audit()) == []


def test_a_flood_of_new_rules_hides_no_blind_time(folders):
    host = folders.hosts["a"]
    enable(host, 0)
    enable(host, 1)
    for _ in range(40):
        host.clock_ms += 10_000
        rule(host, "add")
    assert kinds(after(folders, 0)) == ["auditing-off", *["rules-added"] * 15]


def test_a_finding_describes_its_hole(fleet):
    fleet.live()
    fleet.rewrite(fleet.hosts["a"].lines[-7])
    hole = fleet.audit("--html", "page").finding("missing")["hole"]
    assert hole[0].startswith("Proven: ") and "1 signed record is gone" in hole[0]
    assert any(line.startswith("Just after: ") for line in hole)
    assert "1 signed record is gone" in (fleet.folder / "page").read_text()
    assert fleet.audit("--full").finding("missing")["hole"] == hole
