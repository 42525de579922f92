# SPDX-License-Identifier: MIT
"""`quicklog audit` takes what `quicklog collect` leaves, as it is."""

from mock_fleet import Results


def test_collect_and_audit_take_turns(site, tmp_path):
    def audit():
        keys = ["--key", site.key, "--hosts", site.hosts, "--state", tmp_path / "state"]
        options = ["--now", f"@{site.machine.clock_ms // 1000}", "--results", "-"]
        return Results(site.quicklog("audit", *keys, *options, site.archive))

    site.collect()
    assert audit().verdict == "intact"
    for _ in range(3):
        site.rotate()
        site.work()
        site.collect()
        results = audit()
        assert (results.verdict, results.hosts["web01"]["records"]) == ("intact", 12)
    site.collect()
    max(site.folder.glob("audit.log-*")).unlink()
    assert audit().finding("truncated")["cause"] == "no-answer"
