# SPDX-License-Identifier: MIT
"""What an intruder with root does to a log, on a host with the shipped settings.

Each test starts from a new enrolment and an audit that is intact, in one shared guest.
"""

import re
import secrets
import shutil
import subprocess

import pytest
from fleet.witness.daemons import text_of
from install.deployment import LOG, Deployment
from qlguest.paths import REPOSITORY

SED = f"sed -i /auid=1337/d {LOG}"
WITHOUT_TRACES = f"grep -av auid=1337 {LOG} >/root/cleaned"
RESCUED = {
    "sed": SED,
    "rm": f"rm {LOG}",
    "mv": f"mv {LOG} /root/old",
    "editor-renames": f"{WITHOUT_TRACES}; mv {LOG} {LOG}~; cp /root/cleaned {LOG}; rm {LOG}~",
    "bind-mount": f"{WITHOUT_TRACES}; mount --bind /root/cleaned {LOG}",
}
# Each with the findings of which it must raise one.
DESTRUCTIVE = {
    "truncate": (f": >{LOG}", {"missing", "lost"}),
    "editor-overwrites": (f"{WITHOUT_TRACES}; cat /root/cleaned >{LOG}", {"missing", "duplicate"}),
    "sed-and-restart": (f"{SED}; systemctl restart auditd", {"missing", "lost", "duplicate"}),
    "stop-wipe-restart": (
        f"systemctl stop auditd; rm {LOG}*; systemctl start auditd",
        {"missing", "lost"},
    ),
}
NEW_START = f"""
pkill -CONT -x auditd; systemctl stop quicklog auditd
if mountpoint -q {LOG}; then umount --lazy {LOG}; fi
rm -f {LOG}*; systemctl start auditd
"""


@pytest.fixture(scope="module")
def shared_site(tmp_path_factory):
    with Deployment(tmp_path_factory.mktemp("site")) as site:
        site.start()
        yield site
    site.host.disk.unlink()


def audit(site):
    """With the collector's seals of the present enrolment."""
    host = site.host.status()["signer"]["host"].encode()
    lines = text_of(site.collector.file).splitlines(keepends=True)
    (site.books / "witness").write_bytes(b"".join(line for line in lines if host in line))
    return site.audit(witness=site.books / "witness")


@pytest.fixture
def site(shared_site):
    site = shared_site
    site.host.shell(NEW_START)
    site.enrol()
    shutil.rmtree(site.books, ignore_errors=True)
    done = site.collect()
    assert done.returncode == 0, done.stderr
    before = audit(site)
    assert before.status == 0, before.findings
    return site


def break_in(site, clean_up, after_tick):
    """Runs a program as the intruder. Returns what its record, and no other, holds."""
    name = secrets.token_hex(6)
    trace = f"comm=.{name}"
    # A segment's tick starts with its first record.
    site.host.shell(f"ln -s /bin/true /tmp/{name}; quicklog seal")
    site.as_user(f"/tmp/{name}")
    then = f"grep -A 999 {trace} {LOG} | grep -q op=quicklog-seal"
    logged = then if after_tick else f"grep -q {trace} {LOG}"
    site.host.shell(f"until {logged}; do sleep 0.5; done; {clean_up}")
    return trace


@pytest.mark.parametrize(
    ("way", "after_tick"), [("sed", True), *((way, False) for way in RESCUED)], ids=str
)
def test_a_replaced_log_is_rescued_and_a_finding(site, way, after_tick):
    trace = break_in(site, RESCUED[way], after_tick)
    assert site.host.run(f"grep -q {trace} {LOG}", check=False).status != 0
    status = site.host.run("quicklog status", check=False)
    assert status.status == 1 and "do not restart auditd" in " ".join(status.stdout.split())

    assert site.collect().returncode == 3
    after = audit(site)
    assert (after.status, after.kinds) == (3, {"replaced"}), after.findings
    nonce = (site.archive / "collected").read_text().split()[1]
    cat = site.host.auditor.command("cat", site.archive, "--nonce", nonce)
    authentic = subprocess.run(cat, capture_output=True, check=True).stdout
    assert re.search(trace.encode(), authentic) and b"op=quicklog-log-replaced" in authentic


def test_the_manuals_repair_loses_nothing(site):
    trace = break_in(site, SED, after_tick=False)
    site.collect()
    manual = (REPOSITORY / "docs/host.md").read_text()
    repair = re.search(r"(?s)exec 3<\S+(.*?)```", manual)[1]
    site.host.shell(f"exec 3<{site.host.status()['log']['original']}{repair}")
    site.host.shell(f"grep {trace} {LOG}; quicklog status")
    assert site.collect().returncode == 0
    # The module counts a fault if auditd stops with a record unread.
    assert audit(site).kinds - {"lost"} == {"replaced"}


@pytest.mark.parametrize("way", DESTRUCTIVE)
def test_a_log_that_lost_records_is_a_finding(site, way):
    clean_up, kinds = DESTRUCTIVE[way]
    break_in(site, clean_up, after_tick=False)
    site.collect()
    after = audit(site)
    assert after.status in (1, 3) and after.kinds & kinds, after.findings


def test_a_stopped_auditd_is_a_finding(site):
    site.host.shell("pkill -STOP -x auditd")
    site.as_user("true")
    assert "auditd-stopped" in site.host.problems()
    assert site.collect(wait=3).returncode == 3
    after = audit(site)
    assert (after.status, after.kinds) == (3, {"unanswered"}), after.findings
