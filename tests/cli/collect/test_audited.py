# SPDX-License-Identifier: MIT
"""`quicklog audit` takes what `quicklog collect` leaves, as it is."""

import subprocess

import pytest
from mock_fleet import Results


@pytest.fixture
def audit(site, tmp_path):
    def run():
        keys = ["--key", site.key, "--hosts", site.hosts, "--state", tmp_path / "state"]
        options = ["--now", f"@{site.machine.clock_ms // 1000}", "--results", "-"]
        return Results(site.host.run("audit", *keys, *options, site.archive))

    site.collect()
    assert run().verdict == "intact"
    return run


def test_collect_and_audit_take_turns(site, audit):
    for _ in range(3):
        site.rotate()
        site.work()
        site.collect()
        results = audit()
        assert (results.verdict, results.hosts["web01"]["records"]) == ("intact", 12)
    site.collect()
    max(site.folder.glob("audit.log-*")).unlink()
    assert audit().finding("truncated")["cause"] == "no-answer"


def test_an_unanswered_nonce_is_one_finding_until_the_next_answer(site, audit):
    site.signs = False
    site.collect(status=3)
    first = audit()
    assert (first.verdict, first.open) == ("incomplete", ["web01 unanswered"])
    site.collect(status=3)
    assert audit().ids == audit().ids == first.ids
    site.signs = True
    site.collect()
    assert audit().verdict == "intact"


def test_a_later_answer_does_not_keep_an_unanswered_nonce_from_the_next_audit(site, audit):
    site.call().finish(b"quicklog-logs-v1\nend\n")
    site.collect()
    assert audit().open == ["web01 unanswered"]
    assert audit().open == []


def test_a_host_that_was_not_reached_is_a_finding_until_it_is(site, audit):
    site.call(before_reply="echo Connection refused >&2").finish(b"")
    assert "Connection refused" in audit().finding("unreachable")["message"]
    site.collect()
    assert audit().open == []


def test_a_mistyped_address_leaves_no_folder(site, audit):
    assert site.call("root@wbe01").finish(b"").status == 1
    assert audit().open == []


def test_a_replaced_log_is_a_finding_that_stays(site, audit):
    for _ in range(2):
        call = site.call()
        reply = site.serve(call.request).replace(b"\n", b"\nreplaced inode 7 is gone\t\n", 1)
        assert call.finish(reply).status == 3
    site.collect()
    assert audit().open == audit().open == ["web01 replaced"]


def test_no_ssh_configuration_can_break_a_collection(site, tmp_path):
    """The real ssh says which settings it would use. It connects to nothing."""
    settings = {
        "stdinnull": ("yes", "no"),
        "sessiontype": ("none", "default"),
        "forkafterauthentication": ("yes", "no"),
        "permitlocalcommand": ("yes", "no"),
        "requesttty": ("force", "false"),
    }
    config = tmp_path / "config"
    config.write_text("".join(f"{key} {theirs}\n" for key, (theirs, _) in settings.items()))
    site.collect("--ssh-config", config, "root@web01")
    arguments = site.ssh.with_suffix(".arguments").read_text().splitlines()
    used = subprocess.check_output(["ssh", "-G", *arguments], text=True).splitlines()
    assert {f"{key} {ours}" for key, (_, ours) in settings.items()} <= set(used)
