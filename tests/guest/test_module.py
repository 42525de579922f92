# SPDX-License-Identifier: MIT
"""The signer as a module on Debian's own kernels. The race and erasure tests run on it too."""

import tempfile
import time
from pathlib import Path

import pytest
from guest.support import (
    assert_intact,
    authentic_lines,
    count_events,
    program,
    slow,
    verify_with_later_records,
)
from qlguest import (
    AuditedHost,
    Machine,
    build_kernel,
    build_modules,
    signer_module,
    signing_modules,
    stock_drivers,
    stock_kernel,
)
from qlguest.audited_host import CONTROL
from qlguest.packages import output_of
from qlguest.paths import SCRIPTS

on_both = pytest.mark.parametrize("version", [slow("6.1"), slow("6.12")])
LOAD = "insmod /lib/boot-modules/*/quicklog.ko"


def module_host(new_host, version, mode="groups", **options):
    return new_host(stock_kernel(version), mode, modules=signing_modules(version), **options)


@pytest.mark.parametrize("version", ["6.1", slow("6.12")])
def test_ordinary_boots_are_intact_and_grouped_by_default(version, tmp_path):
    with AuditedHost(
        tmp_path, Machine(stock_kernel(version), modules=signing_modules(version))
    ) as host:
        host.start()
        host.workload(1000)
        host.stop()
        host.start()
        # Records that audit.c logs itself would go round the signer if it had inlined the hook.
        host.run("auditctl -m hello; auditctl -b 9000; auditctl --reset-lost")
        host.run("auditctl --loginuid-immutable; echo 1000 >/proc/self/loginuid")
        host.workload(1000)
        host.signal_auditd("USR1")
        host.workload(100)
        report = host.verify()
        status = host.signer_status()
    assert_intact(report)
    assert count_events(authentic_lines(host, report)) == 2100
    wanted = {"provider": "module", "tags": "32", "backend": "aesni", "faults": "0", "dropped": "0"}
    assert {key: status[key] for key in wanted} == wanted


@on_both
def test_a_quiet_restart_and_a_stall_lose_nothing(new_host, version):
    host = module_host(new_host, version, "aggregate")
    host.start()
    host.workload(200)
    host.seal()
    host.stop_auditd()
    host.start_auditd()
    workload = host.start_workload()
    host.signal_auditd("STOP")
    time.sleep(10)
    host.signal_auditd("CONT")
    events = host.stop_workload(workload)
    report = host.verify()
    assert_intact(report)
    assert count_events(authentic_lines(host, report)) == 200 + events


@on_both
@pytest.mark.parametrize("signal", ["TERM", "KILL"])
def test_records_that_die_with_the_daemon_are_lost_not_tampered(new_host, version, signal):
    host = module_host(new_host, version)
    host.start()
    host.signal_auditd("STOP")
    host.workload(300)
    host.signal_auditd(signal)
    host.run("kill -CONT $(cat /run/auditd.pid) || true")
    host.wait_for("! pidof auditd")
    host.start_auditd()
    report = verify_with_later_records(host)
    assert (report.verdict, report.kinds) == ("incomplete", {"lost"})


@on_both
def test_silent_drops_and_the_rate_limit_are_counted(new_host, version):
    """Without audit=1, the stock kernel frees records while auditd is away, and counts none."""
    host = module_host(new_host, version, audit_parameters=("audit_backlog_limit=8192",))
    host.start()
    host.seal()
    host.stop_auditd()
    host.workload(50)
    host.start_auditd()
    host.seal()
    assert int(host.signer_status()["faults"]) > 0
    assert host.signer_status()["dropped"] == "0"
    host.run("auditctl -r 10; workload /srv/data/file 50; auditctl -r 0")
    assert int(host.signer_status()["dropped"]) > 100
    report = verify_with_later_records(host)
    assert (report.verdict, report.kinds) == ("incomplete", {"lost"})


@on_both
def test_unloading_closes_the_stream(new_host, version):
    host = module_host(new_host, version)
    host.start()
    host.workload(100)
    assert host.run("echo 0 >/proc/sys/kernel/ftrace_enabled", check=False).status != 0
    host.run("rmmod quicklog; [ ! -e /sys/kernel/security/quicklog ]")
    host.wait_for("grep -q why=close /var/log/audit/audit.log")
    # A guest that is starved of CPU can need more than the default 15 s to drain its backlog.
    reopen = f"{LOAD} max_stall=600; quicklog open"
    host.run(reopen)
    host.workload(100)
    assert_intact(host.verify())

    workload = host.start_workload()
    host.run(f"for round in 1 2 3; do rmmod quicklog; {reopen}; done")
    host.stop_workload(workload)
    assert verify_with_later_records(host).kinds <= {"unsealed"}


@on_both
def test_a_path_descriptor_outlives_the_module_harmlessly(new_host, version):
    host = module_host(new_host, version, programs=(program("audit-client"),))
    host.boot()
    said = host.run(f"audit-client reopen {CONTROL}/status 'rmmod quicklog'").stdout
    assert said == "Input/output error\n"


def refusal(host, module):
    host.boot()
    assert host.run(f"insmod /usr/bin/{module.name}", check=False).status != 0
    return host.run("dmesg | grep 'quicklog: not loading'").stdout


@pytest.mark.slow
@pytest.mark.parametrize(
    ("flavour", "reason"), [("default", "has QuickLog built in"), ("stock", "lacks KPROBES")]
)
def test_it_refuses_a_kernel_that_it_cannot_serve(new_host, flavour, reason):
    with tempfile.TemporaryDirectory() as sources:
        output_of(SCRIPTS / "export-module", sources)
        (module,) = build_modules(Path(sources), flavour=flavour)
    assert reason in refusal(new_host(build_kernel(flavour=flavour), programs=(module,)), module)


@pytest.mark.slow
def test_it_refuses_when_audit_is_disabled(new_host):
    module = signer_module("6.1")
    options = {"modules": stock_drivers("6.1"), "audit_parameters": ("audit=0",)}
    host = new_host(stock_kernel("6.1"), programs=(module,), **options)
    assert "boot with audit=1" in refusal(host, module)
