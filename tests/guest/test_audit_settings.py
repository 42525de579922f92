# SPDX-License-Identifier: MIT
"""The signer under each way of configuring audit, at boot and with auditctl.

Where the module differs, by refusing to load or by counting a loss, test_module.py has its test.
"""

import pytest
from guest.signed_log import read_segments
from guest.support import assert_intact, authentic_lines, count_events
from guest.targets import on_patched_x86, on_x86
from qlguest.audited_host import CONTROL

DEFAULTS = {
    "tags": "32",
    "segment_size": "1024",
    "tick": "10",
    "idle_tick": "600",
    "max_stall": "15",
}


@pytest.mark.slow
@on_patched_x86
def test_audit_0_disables_the_signer(new_host, target):
    host = target.host(new_host, audit_parameters=("audit=0",))
    host.boot()
    assert host.signer_status()["state"] == "disabled"
    for command in (f"cat {CONTROL}/root", f"echo - >{CONTROL}/seal", f"echo 1 >{CONTROL}/discard"):
        assert "No such device" in host.run(command, check=False).stderr
    host.write("/tmp/auditor.pub", host.auditor.public_key.read_bytes())
    refusal = host.run("quicklog enroll /tmp/auditor.pub; quicklog open", check=False)
    assert refusal.status != 0
    assert "audit=" in refusal.stderr


@pytest.mark.slow
@on_patched_x86
def test_records_are_held_without_audit_1(new_host, target):
    host = target.host(new_host, audit_parameters=())
    host.start()
    host.run("auditctl -b 8192")
    host.stop_auditd()
    host.run("workload /srv/data/file 300")
    host.start_auditd()
    report = host.verify()
    assert_intact(report)
    assert count_events(authentic_lines(host, report)) == 300


@on_x86
def test_seals_pass_exclude_rules_and_a_locked_configuration(new_host, target):
    host = target.host(new_host)
    host.rules += [f"-a always,exclude -F msgtype={name}" for name in ("KERNEL_OTHER", "CWD")]
    host.rules += ["-e 2"]
    host.start()
    assert "enabled 2" in host.run("auditctl -s").stdout
    host.workload(400)
    host.run("quicklog close; quicklog open")
    host.workload(100)
    report = host.verify()
    assert_intact(report)
    lines = authentic_lines(host, report)
    assert count_events(lines) == 500
    assert not any(line.startswith(b"type=CWD ") for line in lines)
    whys = [segment.fields["why"] for segment in read_segments(report.log)]
    assert whys == ["open", "full", "close", "open", "ask"]


@pytest.mark.slow
@on_x86
def test_a_rate_limit_drops_records_but_no_seal(new_host, target):
    host = target.host(new_host, parameters=("quicklog.segment_size=4",))
    host.start()
    host.run("auditctl -r 20")
    host.workload(300)
    report = host.verify()
    assert (report.verdict, report.kinds) == ("incomplete", {"lost"})
    status = host.signer_status()
    assert status["faults"] == "0"
    assert int(status["dropped"]) > 0
    assert f"lost {status['dropped']}\n" in host.run("auditctl -s").stdout
    numbers = [segment.place[1] for segment in read_segments(report.log)]
    assert numbers == list(range(len(numbers)))


@pytest.mark.slow
@on_x86
def test_ticks_seal_a_waiting_record_and_an_idle_stream(new_host, target):
    host = target.host(new_host, parameters=("quicklog.tick=1", "quicklog.idle_tick=3"))
    host.start()
    host.run("auditctl -m waiting")
    host.wait_for("sed '1,/waiting/d' /var/log/audit/audit.log | grep -q ' n=0 why=tick '")
    report = host.verify()
    assert_intact(report)

    def seconds(record):
        return float(record.text[len(b"audit(") :].partition(b":")[0])

    segments = read_segments(report.log)
    at = next(i for i, each in enumerate(segments) if b"waiting" in repr(each.records).encode())
    filled, empty = segments[at : at + 2]
    assert (filled.fields["why"], empty.fields["why"], empty.records) == ("tick", "tick", [])
    # Only lower bounds: a busy machine can delay a timer for any time.
    assert seconds(filled.seal) - seconds(filled.records[0]) > 0.9
    assert seconds(empty.seal) - seconds(filled.seal) > 2.9


@pytest.mark.slow
@on_patched_x86
def test_bad_boot_parameters_leave_the_defaults(new_host, target):
    bad = ("tags=maybe", "segment_size=0", "segment_size=65537", "tick=0", "idle_tick=86401")
    bad += ("tick=-1", "tags=1025", "max_stall=0", "max_stall=601", "backend=rot13")
    host = target.host(new_host, parameters=tuple(f"quicklog.{each}" for each in bad))
    host.start()
    status = host.signer_status()
    assert {name: status[name] for name in DEFAULTS} == DEFAULTS
    assert host.console().count("invalid for parameter `quicklog.") == len(bad) - 1
    assert "ignoring backend=rot13" in host.console()
    assert_intact(host.verify())


@pytest.mark.slow
@on_x86
def test_no_stream_starts_before_the_rng_is_ready(new_host, target):
    distrust = ("random.trust_cpu=off", "random.trust_bootloader=off")
    host = target.host(new_host, parameters=distrust, cpu="max,-rdrand,-rdseed")
    host.boot()
    host.run("auditctl -m too-early")
    assert "temporarily unavailable" in host.run(f"cat {CONTROL}/root", check=False).stderr
    status = host.signer_status()
    assert "crng init done" not in host.run("dmesg").stdout
    assert (status["state"], status["signed"]) == ("waiting", "0")

    host.configure()
    host.start_auditd()
    host.enroll()  # waits for the generator
    host.run("quicklog open; auditctl -m in-time")
    report = host.verify()
    assert_intact(report)
    authentic = b"\n".join(authentic_lines(host, report))
    assert b"too-early" in (report.log / "audit.log").read_bytes()
    assert b"too-early" not in authentic
    assert b"in-time" in authentic
