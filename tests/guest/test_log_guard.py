# SPDX-License-Identifier: MIT
"""What only the host can know: that auditd discards records, or that its log was replaced."""

import json
from dataclasses import replace

import pytest
from guest.support import assert_intact, slow
from qlguest.audited_host import EXPORTED_SEAL, LOG_FOLDER, SYSLOG

LOG = f"{LOG_FOLDER}/audit.log"


def problems(host, level="error"):
    report = json.loads(host.run("quicklog status --json", check=False).stdout)
    return {problem["id"] for problem in report["problems"] if problem["level"] == level}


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
