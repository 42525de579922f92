# SPDX-License-Identifier: MIT
"""The whole path: the kernel signs, stock auditd writes, and the verifier checks outside."""

import shutil

import pytest
from guest.signed_log import read_segments
from guest.support import MODES, assert_intact, authentic_lines, count_events, slow
from qlguest.audited_host import LOG_FOLDER, RECORDS_PER_EVENT

RECORDS = 50_000
EVENTS_PER_PHASE = -(-RECORDS // RECORDS_PER_EVENT // 3)


def assert_signed_with_aesni_and_no_loss(host, mode):
    status = host.signer_status()
    assert status["backend"] == "aesni"
    assert int(status["signed"]) > EVENTS_PER_PHASE * RECORDS_PER_EVENT
    assert status["tags"] == str(MODES[mode])
    assert [status[name] for name in ("signed_portable", "faults", "dropped")] == ["0", "0", "0"]
    assert "lost 0\n" in host.run("auditctl -s").stdout
    assert "aesni" in host.run("quicklog status").stdout.lower().replace("-", "")


def assert_an_edited_copy_is_tampered(host, log):
    copy = shutil.copytree(log, host.folder / "edited")
    file = copy / "audit.log.1"
    file.write_bytes(file.read_bytes().replace(b"success=yes", b"success=yeS", 1))
    report = host.auditor.verify(copy, "--partial")
    assert (report.verdict, report.status) == ("tampered", 1)
    assert "altered" in report.kinds


@pytest.mark.parametrize(
    ("mode", "log_format"), [("groups", "ENRICHED"), slow("aggregate", "RAW"), slow("tags", "RAW")]
)
def test_50000_records_across_rotation_restart_and_reboot(new_host, kernel, mode, log_format):
    host = new_host(kernel, mode, {"log_format": log_format, "max_log_file": "3"}, parallel=True)
    host.start()
    assert host.run("nproc").stdout == "2\n"
    host.workload(EVENTS_PER_PHASE)
    host.seal()
    host.stop_auditd()
    host.start_auditd()
    host.workload(EVENTS_PER_PHASE)
    host.seal()
    assert_signed_with_aesni_and_no_loss(host, mode)
    host.stop()

    host.start()
    host.workload(EVENTS_PER_PHASE)
    report = host.verify()

    assert_intact(report)
    assert_signed_with_aesni_and_no_loss(host, mode)
    assert host.signer_status()["stream"] == "1"
    assert report.verified >= RECORDS
    assert count_events(authentic_lines(host, report)) == 3 * EVENTS_PER_PHASE
    rotated = (report.log / "audit.log.1").read_bytes()
    assert (b"\x1d" in rotated) == (log_format == "ENRICHED")
    assert (b" qtag=" in rotated) == (mode != "aggregate")
    assert_an_edited_copy_is_tampered(host, report.log)


def test_boot_parameters_set_segment_size_and_both_intervals(new_host, kernel):
    parameters = ("quicklog.segment_size=50", "quicklog.tick=1", "quicklog.idle_tick=3")
    host = new_host(kernel, parameters=parameters)
    host.start()
    host.workload(101)
    log = f"{LOG_FOLDER}/audit.log"
    host.wait_for(f"grep -q ' n=50 why=full ' {log}")
    # With the default of ten minutes, this would time out.
    host.wait_for(f"grep -q ' n=0 why=tick ' {log}", timeout=60)
    host.run("auditctl -m 'alone in its segment'")
    host.wait_for(f"grep -A 9 alone {log} | grep -q ' n=[1-9] why=tick '")
    status = host.signer_status()
    assert [status[name] for name in ("segment_size", "tick", "idle_tick")] == ["50", "1", "3"]
    assert_intact(host.verify())


@pytest.mark.parametrize("size", [32, slow(2), slow(1024)])
def test_an_edit_leaves_only_its_group_unproven(new_host, size):
    host = new_host(parameters=() if size == 32 else (f"quicklog.tags={size}",))
    host.start()
    host.seal()
    host.run("auditctl -m first-of-its-segment")
    host.workload(600)
    whole = host.verify()
    assert_intact(whole)
    segments = read_segments(whole.log)
    assert {(each.fields["v"], each.fields["tags"]) for each in segments} == {("2", str(size))}
    for segment in segments:
        tagged = [i for i, record in enumerate(segment.records, 1) if record.has_trailer]
        assert tagged == list(range(size, len(segment.records) + 1, size))

    file = whole.log / "audit.log"
    file.write_bytes(file.read_bytes().replace(b"first-of-its", b"first-of-her"))
    report = host.auditor.verify(whole.log, "--partial")
    assert (report.verdict, report.verified) == ("tampered", whole.verified - size)
