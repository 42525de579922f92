# SPDX-License-Identifier: MIT
"""What only the host can know: that auditd discards records, or that its log was replaced."""

import json
from dataclasses import replace

import pytest
from guest.support import assert_intact, slow
from qlguest.audited_host import EXPORTED_SEAL, LOG_FOLDER, SYSLOG

LOG = f"{LOG_FOLDER}/audit.log"
FILL_DISK = "dd if=/dev/zero of=/var/filler bs=1M; dd if=/dev/zero of=/var/filler2 bs=1k"


def problems(host, level="error"):
    report = json.loads(host.run("quicklog status --json", check=False).stdout)
    return {problem["id"] for problem in report["problems"] if problem["level"] == level}


def resume(host):
    count = f"$(cat {LOG}* | grep -c DAEMON_RESUME)"
    before = host.run(f"echo {count}").stdout.strip()
    host.signal_auditd("USR2")
    host.wait_for(f"[ {count} -gt {before} ]")


def assert_lost(host, cause):
    report = host.verify()
    assert (report.verdict, report.kinds) == ("incomplete", {"lost"}), report.findings
    host.run(f"grep -qE 'op=quicklog-discarded cause=({cause}) ' {LOG}*")
    return report


@pytest.mark.parametrize("events", [1000, slow(5)])
def test_a_full_disk_under_debians_settings_is_incomplete(new_host, events):
    host = new_host(disk_mib=128)
    host.start()
    host.workload(300)
    assert_intact(host.verify())
    host.run(FILL_DISK, check=False)
    host.workload(20)
    host.workload(events)
    host.run("rm /var/filler*")
    done = host.run("quicklog status", check=False)
    assert done.status == 1 and "kill -USR2" in done.stdout
    assert problems(host) == {"auditd-suspended"}

    resume(host)
    report = assert_lost(host, "disk-full|suspended")  # whichever the exporter saw first
    assert problems(host) == set()

    # The statement excuses its own hole, and no other.
    lines = (report.log / "audit.log").read_bytes().splitlines(keepends=True)
    (report.log / "audit.log").write_bytes(b"".join(lines[:100] + lines[101:]))
    assert host.auditor.verify(report.log, "--partial").verdict == "tampered"


@pytest.mark.slow
@pytest.mark.parametrize("action", ["ignore", "rotate"])
def test_a_full_disk_on_which_auditd_tries_on_is_incomplete(new_host, action):
    settings = {"disk_full_action": action, "admin_space_left_action": "ignore"}
    host = new_host(disk_mib=128, settings=settings | {"num_logs": "999"})
    host.start()
    host.workload(100)
    host.run(FILL_DISK, check=False)
    host.workload(30)
    assert "log-disk-full" in problems(host)
    host.run("quicklog seal --wait 0; rm /var/filler*")
    host.workload(100)
    assert_lost(host, "disk-full")


@pytest.mark.slow
def test_a_suspension_that_a_restart_of_auditd_ends_is_incomplete(new_host):
    host = new_host(settings={"max_log_file": "1", "max_log_file_action": "suspend"})
    host.start()
    host.workload(2000)
    host.wait_for(f"grep -q 'auditd discards records' {SYSLOG}")
    host.stop_auditd()
    host.run(f"mv {LOG} {LOG}.1")
    host.start_auditd()
    assert_lost(host, "suspended")


@pytest.mark.slow
def test_a_time_without_write_logs_is_incomplete(new_host):
    host = new_host()
    host.start()
    host.workload(100)
    for setting in ("no", "yes"):
        host.settings["write_logs"] = setting
        host.configure()
        host.stop_auditd()
        host.start_auditd()
        host.workload(400)
        if setting == "no":
            assert problems(host) == {"no-log"}
            host.wait_for(f"grep -q 'auditd discards records' {SYSLOG}")
    assert_lost(host, "no-log")


@pytest.mark.parametrize("way_in", ["service", slow("plugin")])
def test_after_sed_the_witness_exposes_the_cut(new_host, way_in):
    host = new_host()
    host.start()
    if way_in == "plugin":
        host.stop_exporter()
        host.use_plugin()
        host.signal_auditd("HUP")
    host.wait_for(f"grep -q {host.seal()} {EXPORTED_SEAL}")
    host.workload(10)
    host.run(f"sed -i /workload/d {LOG}")
    host.wait_for(f"grep -q 'was replaced' {SYSLOG}")

    done = host.run("quicklog status --json", check=False)
    assert (done.status, problems(host)) == (1, {"log-replaced"})
    refused = host.run("quicklog seal --nonce 0123456789abcdef", check=False)
    assert refused.status == 1 and "do not restart auditd" in refused.stderr
    host.wait_for(f"grep -q 0123456789abcdef {EXPORTED_SEAL}")
    witness, original = host.folder / "witness", host.folder / "original.log"
    witness.write_bytes(host.read(EXPORTED_SEAL))
    original.write_bytes(host.read(json.loads(done.stdout)["log"]["original"]))

    assert "truncated" in host.auditor.verify(host.fetch_log(), "--witness", witness).kinds
    assert_intact(host.auditor.verify(original, "--witness", witness))
    assert original.read_bytes().count(b"op=quicklog-log-replaced") == 1


@pytest.mark.slow
def test_a_rotation_by_renaming_is_no_finding_unless_auditd_never_reopens(new_host):
    host = new_host()
    host.machine = replace(host.machine, icount=True)  # its clock skips what it sleeps
    host.start()
    host.run(f"mv {LOG} {LOG}-20260101; touch {LOG}; sleep 5")
    host.workload(10)
    assert problems(host) == set()
    host.stop_auditd()
    host.start_auditd()
    report = host.verify()
    assert_intact(report)
    assert not any(b"op=quicklog-log" in file.read_bytes() for file in report.log.iterdir())

    host.run(f"mv {LOG} {LOG}-20260102; sleep 65")
    host.workload(10)
    host.wait_for(f"grep -q op=quicklog-log-replaced {LOG}-20260102")
    assert problems(host) == {"log-replaced"}


def test_status_warns_of_a_host_without_rules(new_host):
    host = new_host()
    host.start()
    assert "no-rules" not in problems(host, "warning")
    for rule in ("-a never,task", "-D", "-a always,exclude -F msgtype=CWD"):
        host.run(f"auditctl {rule}")
        assert "no-rules" in problems(host, "warning")
