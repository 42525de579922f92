# SPDX-License-Identifier: MIT
"""The shipped timers and services, in their sandbox, under a Debian guest's systemd."""

import json
import time

import mock_fleet
from install.debian_host import DebianHost
from install.staging import stage, unpack_in
from mock_fleet import DAY, Fleet

STATE = "/var/lib/quicklog-audit"
EXPORTER = "/var/lib/prometheus/node-exporter"


def test_the_timers_audit_a_fleet(tmp_path, monkeypatch):
    monkeypatch.setattr(mock_fleet, "FIRST_SECOND", int(time.time()) - DAY - 3600)
    (tmp_path / "fleet").mkdir()
    fleet = Fleet(tmp_path / "fleet")
    machine = fleet.enrol("a")
    fleet.live()
    staging = stage("install-auditor", tmp_path / "staging")

    with DebianHost(tmp_path / "host") as host:

        def audit(unit):
            host.run(f"systemctl start {unit}", check=False, timeout=600)
            journal = host.shell(f"journalctl -u {unit}")
            return host.shell(f"systemctl show --value -p Result {unit}").strip(), journal

        host.boot()
        unpack_in(host, staging)
        unpack_in(host, fleet.folder, "/root")
        # As rsyslog, a collecting user and the exporter's package leave them: not root's.
        host.shell(
            f"mkdir -p /etc/quicklog {EXPORTER} && mv auditor.key hosts /etc/quicklog"
            " && mv archive /srv/audit && mv witness /var/log/quicklog-witness"
            f" && chown -R nobody /srv/audit /var/log/quicklog-witness {EXPORTER}"
            " && chmod -R go= /srv/audit /var/log/quicklog-witness"
        )
        host.shell("systemctl enable --now quicklog-audit.timer")
        timers = host.shell("systemctl list-timers --no-legend 'quicklog-*'")
        assert "quicklog-audit.service" in timers and "quicklog-audit-full.service" in timers

        result, journal = audit("quicklog-audit")
        assert result == "success", journal
        assert "quicklog_audit_verdict 0" in host.shell(f"cat {STATE}/quicklog.prom"), journal
        assert "<html" in host.shell(f"cat {STATE}/fleet.html")

        fleet.rewrite(machine.lines[6])
        host.write("/srv/audit/a/audit.log", fleet.log("a").read_bytes())
        host.write("/etc/quicklog/audit.conf", f"METRICS={EXPORTER}/quicklog.prom\n")
        result, journal = audit("quicklog-audit-full")
        assert result == "success", journal
        as_exporter = f"setpriv --reuid=nobody --regid=nogroup --clear-groups cat {EXPORTER}/*.prom"
        assert 'kind="missing"' in host.shell(as_exporter)

        results = host.shell(f"cat {STATE}/results/*").splitlines()
        (finding,) = (line for line in map(json.loads, results) if line["type"] == "finding")
        host.shell(f"quicklog audit accept --state {STATE} --reason test {finding['id']}")
        audit("quicklog-audit")
        assert "quicklog_audit_verdict 0" in host.shell(as_exporter)

        host.shell("rm /etc/quicklog/auditor.key")
        result, journal = audit("quicklog-audit")
        assert result == "exit-code" and "auditor.key" in journal
    host.disk.unlink()
