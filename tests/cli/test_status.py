# SPDX-License-Identifier: MIT
"""status. tests/unit/test_host_diagnosis.c has the checks that need the kernel's audit settings."""

import json
import os
import time

import pytest
from mock_host import seal_text

PLUGIN = "Name:\tquicklog-plugin\nState:\t{} (x)\nUid:\t{}\t0\t0\t0\n"
SECURE_BOOT = "sys/firmware/efi/efivars/SecureBoot-8be4df61-93ca-11d2-aa0d-00e098032b8c"


@pytest.fixture
def healthy(host, enrolment):
    host.signer(state="open", segment=5, provider="module")
    host.write("proc/cmdline", "ro audit=0 audit=1 audit_backlog_limit=8192\n")
    host.write("etc/audit/auditd.conf", "disk_full_action = HALT\n")
    host.write("etc/audit/plugins.d/quicklog.conf", "active = yes\n")
    host.write("proc/77/status", PLUGIN.format("S", 0))
    host.write(host.export, seal_text(4) + "\n")
    return host


def problems(host):
    """Leaves out those that depend on the file system under the test's folder."""
    report = json.loads(host.run("status", "--json").stdout)
    assert all(problem["cause"] and problem["fix"] for problem in report["problems"])
    ids = {problem["id"] for problem in report["problems"]}
    return ids - {"cursor-volatile", "cursor-copy-on-write"}


def test_a_healthy_host(healthy, enrolment):
    done = healthy.run("status")
    assert (done.returncode, problems(healthy)) == (0, set())
    assert all(fact in done.stdout for fact in ("aesni", "module", "tags=0", enrolment.line))
    report = json.loads(healthy.run("status", "--json").stdout)
    assert (report["signer"]["segment"], report["exported"]["segment"]) == (5, 4)
    assert report["enrolment"]["line"] + "\n" == enrolment.line


def test_the_mode_says_how_many_records_share_a_tag(healthy):
    healthy.signer(state="open", tags=32)
    assert "a tag for every 32 records (tags=32)" in healthy.run("status").stdout


def stale_export(host):
    host.signer(state="open", segment=6, last_seal_age=100)
    os.utime(host.export, (time.time() - 700,) * 2)


def inactive_plugin(host):
    host.write("etc/audit/plugins.d/quicklog.conf", "active = no\n")
    (host.root / "proc/77/status").unlink()


TROUBLE = [
    ("not-open", 1, lambda host: host.signer()),
    ("not-enrolled", 1, lambda host: host.cursor.unlink()),
    ("cursor-unreadable", 1, lambda host: host.cursor.write_text("x")),
    ("cursor-foreign", 1, lambda host: host.write("etc/machine-id", "2" * 32)),
    ("faults", 3, lambda host: host.signer(state="open", faults=1)),
    ("dropped", 3, lambda host: host.signer(state="open", dropped=1)),
    ("no-audit-parameter", 3, lambda host: host.write("proc/cmdline", "xaudit=1 -- audit=1")),
    ("no-log", 3, lambda host: host.write("etc/audit/auditd.conf", "write_logs = no\n")),
    ("disk-full-action", 3, lambda host: host.write("etc/audit/auditd.conf", "")),
    ("plugin-inactive", 3, inactive_plugin),
    ("plugin-dead", 3, lambda host: host.write("proc/77/status", PLUGIN.format("Z", 0))),
    ("plugin-dead", 3, lambda host: host.write("proc/77/status", PLUGIN.format("S", 1000))),
    ("plugin-behind", 3, stale_export),
]


@pytest.mark.parametrize(("problem", "strict_status", "arrange"), TROUBLE)
def test_each_trouble_is_named_alone(healthy, problem, strict_status, arrange):
    arrange(healthy)
    assert problems(healthy) == {problem}
    assert healthy.run("status", "--strict").returncode == strict_status
    assert healthy.run("status").returncode == (1 if strict_status == 1 else 0)


def test_secure_boot_explains_a_missing_module(host):
    host.write(SECURE_BOOT, bytes([6, 0, 0, 0, 0]))
    assert problems(host) == {"no-signer", "not-enrolled"}
    host.write(SECURE_BOOT, bytes([6, 0, 0, 0, 1]))
    assert problems(host) == {"no-signer", "not-enrolled", "secure-boot"}


def test_an_odd_folder_name_stays_text(host):
    for form in ([], ["--json"]):
        done = host.run("status", "--state", b"/none/\x1b[2J\xff", *form, text=False)
        assert "x1b[2J" in done.stdout.decode() and b"\x1b" not in done.stdout
