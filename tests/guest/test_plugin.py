# SPDX-License-Identifier: MIT
"""The exporter beside stock auditd: as the service, and as its plugin."""

import re

import pytest
from guest.support import assert_intact, slow
from qlguest.audited_host import EXPORTED_SEAL, SYSLOG

SEAL = re.compile(rb"audit\([0-9.:]+\): op=quicklog-seal .* mac=[0-9a-f]{32}")


def wait_for_export(host):
    nonce = host.seal()
    host.wait_for(f"grep -q {nonce} {EXPORTED_SEAL} && grep -q {nonce} {SYSLOG}", timeout=60)


def start(host, way_in):
    host.start()
    if way_in != "service":
        host.use_plugin()
        host.stop_auditd()
        host.start_auditd()
    if way_in == "plugin":
        host.stop_exporter()
    host.wait_for(f"[ $(pidof quicklog-plugin | wc -w) = {2 if way_in == 'both' else 1} ]")


def logged_seals(log):
    files = sorted(log.iterdir(), reverse=True)
    return SEAL.findall(b"".join(file.read_bytes() for file in files))


@pytest.mark.parametrize("way_in", ["service", slow("plugin"), slow("both")])
def test_every_seal_reaches_the_file_and_syslog(new_host, way_in):
    host = new_host(parameters=("quicklog.segment_size=100",))
    start(host, way_in)
    host.workload(200)
    host.signal_auditd("HUP")
    host.wait_for("grep -q DAEMON_CONFIG /var/log/audit/audit.log")
    host.signal_auditd("USR1")
    host.workload(200)
    wait_for_export(host)

    witnesses = {name: host.folder / name for name in ("file", "syslog")}
    witnesses["file"].write_bytes(host.read(EXPORTED_SEAL))
    witnesses["syslog"].write_bytes(host.read(SYSLOG))
    log = host.fetch_log()
    logged = logged_seals(log)
    exported = SEAL.findall(witnesses["syslog"].read_bytes())
    assert len(exported) > 16
    assert exported == logged[: len(exported)]
    assert SEAL.fullmatch(witnesses["file"].read_bytes().rstrip(b"\n"))
    for witness in witnesses.values():
        assert_intact(host.auditor.verify(log, "--witness", witness))

    (log / "audit.log").unlink()
    for witness in witnesses.values():
        report = host.auditor.verify(log, "--witness", witness)
        assert (report.verdict, report.kinds) == ("tampered", {"truncated"})


def test_restarts_of_the_service_and_a_shutdown_lose_no_seal(new_host):
    host = new_host(parameters=("quicklog.segment_size=100",))
    host.start()
    for signal in ("TERM", "KILL"):
        host.stop_exporter(signal)
        host.workload(100)
        host.signal_auditd("USR1")
        host.workload(100)
        host.start_exporter()
        wait_for_export(host)
    host.stop()
    outbox = host.fetch("/var/log/quicklog", host.folder / "outbox")
    assert logged_seals(outbox) == logged_seals(host.fetch_log())
    assert b" why=close " in logged_seals(outbox)[-1]


def test_the_plugin_ends_with_auditd_and_returns_with_it(new_host):
    host = new_host()
    start(host, "plugin")
    for signal in ("TERM", "KILL"):
        host.run("pidof quicklog-plugin")
        host.stop_auditd(signal)
        host.wait_for("! pidof quicklog-plugin", timeout=60)
        host.start_auditd()
        wait_for_export(host)


@pytest.mark.parametrize("way_in", ["service", slow("plugin")])
def test_an_exported_seal_survives_a_power_cut(new_host, way_in):
    """Otherwise a witness would accuse a host that only lost power."""
    host = new_host(settings={"flush": "none"})
    start(host, way_in)
    # From here on, only the exporter's sync puts the log on the disk.
    host.run("mount -o remount,commit=600 /var; echo 0 >/proc/sys/vm/dirty_writeback_centisecs")
    host.start_workload()
    host.wait_for(f"grep -q ' seg=[4-9] ' {SYSLOG}")
    witness = host.folder / "witness"
    witness.write_bytes(host.read(SYSLOG))
    host.power_cut()

    report = host.auditor.verify(host.fetch_log(), "--witness", witness)
    assert_intact(report)
    assert report.verified >= 4 * 1024
