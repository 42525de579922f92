# SPDX-License-Identifier: MIT
"""File logs and sealed folders in a host's folder, signed by the real programs."""

import json
import shutil
import time

import pytest
import sealed_folder
from mock_fleet import BUILD, DAY, Fleet, append
from reference.machine import edited

LOG = "archive/web01/app.log"


class FileFleet(Fleet):
    """web01 signs in `logs`, and each day's copy replaces the one before."""

    def __init__(self, folder):
        super().__init__(folder)
        self.start = int(time.time()) + 600
        self.sent = set()
        self.run("keygen", "real")
        (folder / "real.key").replace(folder / "auditor.key")
        line = self.run("enroll", "--state", "keys", "--name", "web01", "real.pub").stdout
        (folder / "hosts").write_text(line)
        (folder / "logs").mkdir()

    @property
    def now(self):
        return self.start + self.day * DAY

    def __truediv__(self, name):
        return self.folder / name

    def sign(self, log="app.log", text="alice paid\n" * 5):
        command = [BUILD / "quicklog", "sign", "--state", "keys", f"logs/{log}"]
        assert self.execute(command, input=text).returncode == 0

    def send(self):
        for sidecar in (self / "logs").rglob("*.seals"):
            news = [s for s in sidecar.read_bytes().splitlines(True) if s not in self.sent]
            self.sent.update(news)
            append(self.witness, b"".join(news))

    def copy(self):
        shutil.rmtree(self.archive / "web01", ignore_errors=True)
        shutil.copytree(self / "logs", self.archive / "web01")

    def live(self, logs=("app.log", "deep/other.log")):
        self.day += 1
        for log in logs:
            (self / "logs" / log).parent.mkdir(exist_ok=True)
            self.sign(log)
        self.send()
        self.copy()

    def edit(self, path=LOG, old="alice", new="carol"):
        (self / path).write_text(new.join((self / path).read_text().rsplit(old, 1)))


def opened(results):
    return sorted(f"{f.get('log')} {f['kind']}" for f in results.findings if "accepted" not in f)


@pytest.fixture
def files(tmp_path):
    fleet = FileFleet(tmp_path)
    fleet.live()
    first = fleet.audit()
    assert (first.verdict, first.findings, first.hosts["web01"]["records"]) == ("intact", [], 10)
    return fleet


def test_honest_days_with_rotation_and_pruning(files):
    for day in range(4):
        if day % 2:
            (files / "logs/app.log").replace(files / "logs/app.log.1")
            (files / "logs/app.log.seals").replace(files / "logs/app.log.1.seals")
        files.live()
        assert files.audit().findings == []
    unchanged = files.audit()
    assert (unchanged.verdict, unchanged.header["log_bytes"]) == ("intact", 0)


def test_an_edit_is_found_as_verify_finds_it_and_stays(files):
    files.edit()
    finding = files.audit().finding("altered")
    keys = "--key", "auditor.key", "--hosts", "hosts"
    said = " ".join(files.run("verify", *keys, LOG).stdout.split())
    assert (finding["log"], finding["message"] in said) == ("app.log", True)
    assert finding["next_step"] in said
    files.live()
    assert opened(files.audit()) == ["app.log altered"]


def test_an_accepted_edit_covers_no_other(files):
    files.edit()
    files.accept(*files.audit().findings)
    assert files.audit().verdict == files.audit("--full").verdict == "intact"
    files.edit()
    assert opened(files.audit()) == ["app.log altered"]


@pytest.mark.parametrize("deed", ["edit", "empty sidecar"])
def test_without_the_diagnosis_no_deed_passes(files, deed):
    files.program = BUILD / "tests/quicklog-no-findings"
    assert files.audit("--full").verdict == "intact"
    if deed == "edit":
        files.edit()
    else:
        (files / f"{LOG}.seals").write_text("")
    assert files.audit().verdict == files.audit().verdict == "unverifiable"


@pytest.mark.parametrize("gone", [["app.log.seals"], ["app.log", "app.log.seals"]])
def test_a_log_that_was_seen_stays_expected(files, gone):
    for name in gone:
        (files.archive / "web01" / name).unlink()
    assert opened(files.audit()) == opened(files.audit()) == ["app.log absent"]
    files.copy()
    assert files.audit().findings == []


def test_the_parent_makes_every_log_expected(files):
    files.sign("secret.log")
    for name in "secret.log", "secret.log.seals":
        (files / "logs" / name).unlink()
    for path in (files / "keys").glob("quicklog-parent.log*"):
        shutil.copy(path, files / "logs")
    files.live()
    assert opened(files.audit()) == ["secret.log absent"]


def test_an_older_copy_is_a_cut(files):
    old = shutil.copytree(files.archive / "web01", files / "old")
    files.live()
    files.audit()
    shutil.copytree(old, files.archive / "web01", dirs_exist_ok=True)
    assert opened(files.audit()) == ["app.log truncated", "other.log truncated"]


def test_a_witness_may_come_before_the_log_or_after(files):
    files.sign("new.log")
    files.send()
    assert files.audit().findings == []
    files.copy()
    assert files.audit().findings == []
    files.sign("late.log")
    files.copy()
    assert opened(files.audit()) == ["late.log open-end"]
    files.send()
    assert files.audit().findings == []


def test_a_tail_that_only_the_witness_has(files):
    files.sign()
    files.send()
    assert files.audit().findings == []
    for _ in range(2):
        files.day += 1
        files.sign("deep/other.log")
        files.send()
        shutil.copytree(files / "logs/deep", files.archive / "web01/deep", dirs_exist_ok=True)
        results = files.audit()
    assert opened(results) == ["app.log behind"]
    cut = files.audit("--until", f"@{files.now}").finding("truncated")
    assert "that the witness witness holds" in cut["message"]


def test_a_newborn_log_does_not_pass_for_a_rotated_file(files):
    files.sign("x.log")
    files.sign("x.log.1")
    files.live()
    assert "named like a rotated file" in files.audit().finding("unchecked")["message"]


def test_a_host_with_only_file_logs_can_fall_silent_and_be_retired(files):
    files.day += 2
    assert files.audit().open == ["web01 silent"]
    files.decide("retire", "web01")
    assert files.audit().open == []
    files.live()
    assert files.audit().open == ["web01 revived"]


def test_file_logs_do_not_stand_in_for_an_audit_log(files):
    (files.archive / "web01/unreachable").write_text(f"quicklog-note-v1 {'ab' * 16} - no route\n")
    assert opened(files.audit()) == ["None absent", "None unreachable"]


def test_a_cut_names_the_witness_and_an_edit_does_not_blame_ausearch(folders):
    host = folders.hosts["a"]
    folders.rewrite(host.lines[6], edited(host.lines[6]))
    folders.work()
    folders.send()
    results = folders.audit("--full", "--until", f"@{folders.now}")
    assert "ausearch" not in str(results.finding("altered"))
    cuts = [f["message"] for f in results.findings if f["kind"] == "truncated"]
    assert ["that the witness witness holds" in message for message in cuts] == [True] * 3


@pytest.mark.parametrize("deed", ["edit", "removal", "another node"])
def test_the_audit_log_gets_the_causes_and_advice_of_verify(folders, deed):
    lines = folders.hosts["a"].lines
    if deed == "another node":
        for line in lines[-5:]:
            folders.rewrite(line, b"node=other " + line)
    else:
        folders.rewrite(lines[6], *[edited(lines[6])] * (deed == "edit"))
    options = "--key", "auditor.key", "--hosts", "hosts", "--host", "a", "--witness", "witness"
    theirs = json.loads(folders.run("verify", "--json", *options, "archive/a").stdout)["findings"]
    ours = folders.audit("--full").findings
    assert [f["cause"] for f in ours] == [f["cause"] for f in theirs] != []
    said = " ".join(folders.run("verify", *options, "archive/a").stdout.split())
    assert all(f["message"] in said and f["next_step"] in said for f in ours), (ours, said)


@sealed_folder.needs_fuse
def test_a_sealed_folder(tmp_path):
    files = FileFleet(tmp_path)
    with sealed_folder.Site(tmp_path / "host") as site:
        shutil.rmtree(site.keys)
        site.keys = files / "keys"
        site.folder = files / "logs/nginx"
        site.folder.mkdir()

        def day(name, removed=None):
            with site.mounted() as mount:
                append(mount / name, b"alice paid\n")
                if removed:
                    (mount / removed).unlink()
            files.live(["app.log"])
            return files.audit()

        assert day("one.log").findings == day("two.log", removed="one.log").findings == []
        files.edit("archive/web01/nginx/two.log")
        (files.archive / "web01/nginx/extra.log").write_text("forged\n")
        assert opened(files.audit()) == ["mount/nginx altered", "mount/nginx inserted"]
        files.accept(*files.audit().findings)
        assert files.audit().verdict == "unverifiable"
        files.copy()
        assert files.audit().verdict == "intact"
        shutil.rmtree(files.archive / "web01/nginx")
        assert opened(files.audit()) == ["mount/nginx absent"]
