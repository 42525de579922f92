# SPDX-License-Identifier: MIT
"""status. tests/unit/test_host_diagnosis.c has the checks that need the kernel's audit settings."""

import json
import os
import re
import shutil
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
    host.run_auditd(host.log)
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


def never_exported(host):
    host.signer(state="open", segment=1, last_seal_age=100)
    host.export.unlink()


def rename_log(host, name, age=0):
    """auditd writes on to the file under its new name."""
    host.run_auditd(host.log.rename(host.log.with_name(name)))
    os.utime(host.log.parent, (time.time() - age,) * 2)


def new_log_file(host):
    os.utime(host.root / "run/auditd.pid", (time.time() - 100,) * 2)
    configure(host, "log_file = /var/log/audit/new.log")


def configure(host, lines):
    host.write("etc/audit/auditd.conf", f"disk_full_action = halt\n{lines}\n")


def fast_log(host):
    """2 MiB in 1,000 s, and room for 5 MiB behind the live file."""
    configure(host, "max_log_file = 1\nnum_logs = 6\nmax_log_file_action = ROTATE")
    for file, age in ((f"{host.log}.1", 1000), (host.log, 500)):
        start = f"type=CWD msg=audit({time.time() - age:.3f}:1): "
        host.write(file, start.ljust((1 << 20) - 1) + "\n")


def suspended_auditd_4(host):
    (host.root / "run/auditd.pid").unlink()
    host.run_auditd(pid_file="run/audit/auditd.pid")


TROUBLE = [
    ("not-open", 1, lambda host: host.signer()),
    ("not-enrolled", 1, lambda host: host.cursor.unlink()),
    ("cursor-unreadable", 1, lambda host: host.cursor.write_text("x")),
    ("cursor-foreign", 1, lambda host: host.write("etc/machine-id", "2" * 32)),
    ("faults", 3, lambda host: host.signer(state="open", faults=1)),
    ("dropped", 3, lambda host: host.signer(state="open", dropped=1)),
    ("no-audit-parameter", 3, lambda host: host.write("proc/cmdline", "xaudit=1 -- audit=1")),
    ("no-log", 1, lambda host: host.write("etc/audit/auditd.conf", "write_logs = no\n")),
    ("disk-full-action", 3, lambda host: host.write("etc/audit/auditd.conf", "")),
    ("plugin-inactive", 3, inactive_plugin),
    ("plugin-dead", 3, lambda host: host.write("proc/77/status", PLUGIN.format("Z", 0))),
    ("plugin-dead", 3, lambda host: host.write("proc/77/status", PLUGIN.format("S", 1000))),
    ("plugin-behind", 3, stale_export),
    ("plugin-behind", 3, never_exported),
    ("overflow-action", 3, lambda host: configure(host, "overflow_action = halt")),
    ("log-disk-low", 3, lambda host: configure(host, "space_left = 100%")),
    ("short-reach", 3, fast_log),
    ("auditd-suspended", 1, lambda host: host.run_auditd()),
    ("auditd-suspended", 1, suspended_auditd_4),
    ("auditd-stopped", 1, lambda host: host.run_auditd(host.log, state="T")),
    ("log-replaced", 1, lambda host: rename_log(host, "hidden")),
    ("log-replaced", 1, lambda host: rename_log(host, "audit.log.1", age=70)),
    ("log-file-changed", 1, new_log_file),
]


@pytest.mark.parametrize(("problem", "strict_status", "arrange"), TROUBLE)
def test_each_trouble_is_named_alone(healthy, problem, strict_status, arrange):
    arrange(healthy)
    assert problems(healthy) == {problem}
    assert healthy.run("status", "--strict").returncode == strict_status
    assert healthy.run("status").returncode == (1 if strict_status == 1 else 0)


@pytest.mark.parametrize("name", ["audit.log.1", "audit.log-20260131"])
def test_a_rotation_under_way_is_no_problem(healthy, name):
    rename_log(healthy, name, age=30)
    assert problems(healthy) == set()


def test_a_replaced_log_is_located_with_a_warning_against_a_restart(healthy):
    rename_log(healthy, "hidden")
    said = healthy.run("status").stdout
    assert "/proc/66/fd/5" in said and "do not restart auditd" in said


def test_the_reach_of_the_kept_files(healthy):
    fast_log(healthy)
    assert 2490 < json.loads(healthy.run("status", "--json").stdout)["log"]["reach"] < 2990
    assert re.search(r"reach back 4\d minutes", healthy.run("status").stdout)


ACTIONS = {
    "space_left_action": ("suspend exec rotate", "ignore syslog email single"),
    "admin_space_left_action": ("suspend exec rotate", "ignore syslog email single halt"),
    "disk_full_action": ("suspend exec rotate ignore syslog", "single halt"),
    "disk_error_action": ("suspend exec", "ignore syslog single halt"),
    "max_log_file_action": ("suspend exec", "ignore syslog rotate keep_logs"),
}


@pytest.mark.parametrize("setting", ACTIONS)
def test_each_action_is_judged(healthy, setting):
    harmful, harmless = map(str.split, ACTIONS[setting])
    for action in harmful + harmless:
        configure(healthy, f"{setting} = {action.upper()}" + " /bin/true" * (action == "exec"))
        found = json.loads(healthy.run("status", "--json").stdout)["problems"]
        found = [problem for problem in found if problem["id"] == "disk-full-action"]
        assert len(found) == (action in harmful), action
        for problem in found:
            assert problem["cause"].endswith(f"under {setting} = {action}")
            assert "rotate" not in problem["fix"]


def test_a_host_that_signs_only_files_needs_no_kernel(host, enrolment):
    log = host.root / "app.log"
    shutil.rmtree(host.control)
    assert host.run("status").returncode == 1
    assert host.run("sign", log, input="line\n").returncode == 0
    done = host.run("status")
    assert (done.returncode, problems(host)) == (0, set())
    assert str(log) in done.stdout and "auditd" not in done.stdout

    host.write(host.export, seal_text(4) + "\n")  # so its kernel has signed before
    assert problems(host) == {"no-signer"}


def test_secure_boot_explains_a_missing_module(host):
    host.write(SECURE_BOOT, bytes([6, 0, 0, 0, 0]))
    assert problems(host) == {"no-signer", "not-enrolled"}
    host.write(SECURE_BOOT, bytes([6, 0, 0, 0, 1]))
    assert problems(host) == {"no-signer", "not-enrolled", "secure-boot"}
    assert "mokutil --import /var/lib/dkms/mok.pub" in host.run("status").stdout
    host.write("var/lib/shim-signed/mok/MOK.der", "Ubuntu's")
    assert "mokutil --import /var/lib/shim-signed/mok/MOK.der" in host.run("status").stdout


def test_an_odd_folder_name_stays_text(host):
    for form in ([], ["--json"]):
        done = host.run("status", "--state", b"/none/\x1b[2J\xff", *form, text=False)
        assert "x1b[2J" in done.stdout.decode() and b"\x1b" not in done.stdout
