# SPDX-License-Identifier: MIT
"""`quicklog record` in auditd's place: alone, and beside a daemon that holds the audit socket."""

import json
import os
import re
import subprocess

import pytest
from cli.collect.conftest import SSH, Call
from guest.support import assert_intact, authentic_lines, count_events, verify_with_later_records
from guest.targets import DEFAULT, STOCK
from qlguest.audited_host import EXPORTED_SEAL, RECORD_FOLDER
from qlguest.paths import BUILD

on_both = pytest.mark.parametrize("target", [DEFAULT, STOCK[0]], ids=str)
alone_and_beside = pytest.mark.parametrize("beside", [False, True], ids=["alone", "beside"])
LOAD = 12000  # events: more than the socket holds, and than the kernel holds for a daemon
RECORDER = "$(cat /run/quicklog/record.pid)"


def recording_host(new_host, target, beside=False, settings="", **options):
    host = target.host(new_host, **options)
    host.record, host.runs_auditd = settings, beside
    host.start()
    return host


def problems(host):
    report = json.loads(host.run("quicklog status --json", check=False).stdout)
    assert report["log"]["writer"] == "record"
    return {problem["id"] for problem in report["problems"] if problem["level"] == "error"}


@on_both
@alone_and_beside
def test_intact_under_load_and_across_a_reboot_until_an_edit(new_host, target, beside):
    host = recording_host(new_host, target, beside, "max_log_file = 1\nnum_logs = 99\n")
    host.workload(LOAD)
    assert "audit_lost" not in host.run("dmesg").stdout
    host.stop()
    host.start()
    host.spawn("for round in $(seq 20); do workload /srv/data/file 100; done; touch /tmp/done")
    for _ in range(2):
        host.stop_recorder()
        host.start_recorder()
    host.wait_for("[ -e /tmp/done ]")
    report = host.verify()
    assert_intact(report)
    assert count_events(authentic_lines(host, report)) == LOAD + 2000
    assert host.signer_status()["faults"] == "0"
    assert problems(host) == set()
    assert re.search(r"CapPrm:\s0+\n", host.run(f"cat /proc/{RECORDER}/status").stdout)
    host.wait_for(f"grep -q why=ask {EXPORTED_SEAL}")
    sizes = [file.stat().st_size for file in report.log.iterdir()]
    assert len(sizes) > 2 and max(sizes) <= 1 << 20
    if beside:
        assert int(host.run("cat /var/log/audit/* | grep -c type=SYSCALL").stdout) > LOAD

    host.run(f"sed -i '100d' {RECORD_FOLDER}/audit.log.1")
    report = host.verify()
    assert (report.verdict, report.kinds) == ("tampered", {"missing"})


@on_both
def test_a_daemon_that_stalls_or_dies_is_no_fault(new_host, target):
    host = recording_host(new_host, target, beside=True, parameters=("quicklog.max_stall=600",))
    host.run("auditctl -b 1024")
    host.signal_auditd("STOP")
    host.workload(2000)  # would wait for 600 s if the log depended on the daemon
    host.stop_auditd("KILL")
    host.workload(100)
    host.start_auditd()
    assert_intact(host.verify())
    assert host.signer_status()["faults"] == "0"


@on_both
def test_an_overflow_is_lost_and_not_tampered(new_host, target):
    host = recording_host(new_host, target, memory_mib=512)
    host.seal()
    host.run(f"kill -STOP {RECORDER}")
    assert problems(host) == {"auditd-stopped"}
    host.workload(LOAD)
    assert host.signer_status()["faults"] != "0"
    host.run(f"kill -CONT {RECORDER}")
    # Until its socket is empty, the kernel gives it nothing more, not even a seal.
    host.wait_for("quicklog seal --wait 2")
    report = verify_with_later_records(host)
    assert (report.verdict, report.kinds) == ("incomplete", {"lost"})


@on_both
def test_a_kill_counts_and_a_full_disk_only_delays(new_host, target):
    host = recording_host(new_host, target, disk_mib=32)
    host.run("cat /dev/zero >/var/filler || true; sync; cat /dev/zero >>/var/filler || true")
    host.workload(500)
    host.wait_for("grep -q 'No space left' /tmp/record.out")
    host.run("rm /var/filler")
    report = host.verify()
    assert_intact(report)
    assert count_events(authentic_lines(host, report)) == 500

    host.stop_recorder("KILL")
    assert host.signer_status()["faults"] == "1"
    assert problems(host) == {"no-recorder"}


def test_collect_fetches_its_log_and_rescues_a_replaced_one(new_host, tmp_path):
    def collect_and_audit():
        environment = {"PATH": f"{tmp_path}:{os.environ['PATH']}", "BEFORE_REPLY": ""}
        call = Call([BUILD / "quicklog", "collect", "--archive", archive, "guest"], environment)
        call.finish(host.run("quicklog serve", call.request, check=False).output)
        command = host.auditor.command("audit", archive, "--state", tmp_path / "state")
        return subprocess.run(command, capture_output=True, text=True)

    (tmp_path / "ssh").write_text(SSH)
    (tmp_path / "ssh").chmod(0o755)
    archive = tmp_path / "archive"
    host = recording_host(new_host, DEFAULT, settings="max_log_file = 1\n")
    host.workload(2000)
    assert collect_and_audit().returncode == 0

    host.run("auditctl -m evidence; quicklog seal")
    host.run(f"sed -i /evidence/d {RECORD_FOLDER}/audit.log")
    assert problems(host) == {"log-replaced"}
    advice = " ".join(host.run("quicklog status", check=False).stdout.split())
    assert "do not restart `quicklog record`" in advice
    done = collect_and_audit()
    assert done.returncode != 0 and "replaced" in done.stdout
    assert any(b"evidence" in file.read_bytes() for file in archive.glob("guest/audit.log*"))


def test_refusals_name_the_next_step(new_host):
    def refusal():
        done = host.run("quicklog record", check=False)
        assert done.status == 1
        return done.stderr

    host = DEFAULT.host(new_host)
    host.start()
    assert "may be empty" in refusal()
    host.write("/etc/quicklog/record.conf", "log_file = /var/log/audit/audit.log\n")
    assert "auditd is set to write" in refusal()
    host.write("/etc/quicklog/record.conf", "num_logs = many\n")
    assert "quicklog close --wait 0" in refusal()
    host.run("quicklog close --wait 0")
    assert "from 2 to 999" in refusal()
    assert "systemctl start quicklog-record" in host.run("quicklog open", check=False).stderr
    host.record = ""
    host.start_recorder()
    assert "another `quicklog record`" in refusal()
    host.run("quicklog open")
    assert host.verify("--partial").verdict == "intact"  # stream 0 is in auditd's log
