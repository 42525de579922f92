# SPDX-License-Identifier: MIT
"""A guest that is run as a real host would be: stock auditd, the exporter and an open stream."""

import itertools
import re
import secrets
from collections.abc import Mapping
from pathlib import Path

from .auditor import Auditor, Report
from .guest import Guest
from .packages import in_suite, unpack
from .qemu import Machine

CONTROL = "/sys/kernel/security/quicklog"
LOG_FOLDER = "/var/log/audit"
RECORD_FOLDER = "/var/log/quicklog-record"
RECORDER_PID = "/run/quicklog/record.pid"
SYSLOG = "/var/log/messages"
EXPORTED_SEAL = "/var/lib/quicklog/last-seal"
PLUGIN_SETTINGS = "/etc/audit/plugins.d/quicklog.conf"
EXPORTER_PID = "/run/quicklog-export.pid"
WATCHED_FILE = "/srv/data/file"
WORKLOAD_RULE = "-a always,exit -F arch=b64 -S openat -F dir=/srv/data -k workload"
RECORDS_PER_EVENT = 4  # SYSCALL, CWD, PATH and PROCTITLE
PATIENCE = 120  # seconds for a seal to reach the log


class AuditedHost(Guest):
    """`settings` override Debian's auditd.conf. They and `rules` apply from the next `start`."""

    def __init__(
        self, folder: Path, machine: Machine, settings: Mapping[str, str] | None = None
    ) -> None:
        super().__init__(folder, machine)
        # By default auditd keeps five files, and a long run would lose its start.
        self.settings = {"num_logs": "99", **(settings or {})}
        self.rules = [WORKLOAD_RULE]
        self.name = "guest"
        self.enrolled = False
        self.record: str | None = None  # record.conf, if `quicklog record` is to write the log
        self.runs_auditd = True
        self.auditor = Auditor(self.folder)

    def start(self, open_stream: bool = True) -> None:
        """Boots, starts auditd, enrols the first time, opens the stream and loads the rules."""
        self.boot()
        self.configure()
        if self.record is not None:
            self.start_recorder()
        if self.runs_auditd:
            self.start_auditd()
        if open_stream:
            if not self.enrolled:
                self.enroll()
            self.run("quicklog open")
        self.run("cat >/etc/audit/audit.rules; auditctl -R /etc/audit/audit.rules", self._rules())

    def stop(self) -> None:
        """Shuts down cleanly."""
        self.run(f"quicklog close --wait {PATIENCE}")
        if self.runs_auditd:
            self.stop_auditd()
        if self.record is not None:
            self.stop_recorder()
        self.stop_exporter()
        self.power_off()

    def _rules(self) -> bytes:
        return "".join(f"{rule}\n" for rule in self.rules).encode()

    def configure(self) -> None:
        package = unpack(in_suite("auditd", self.machine.suite), self.machine.arch)
        text = (package / "etc/audit/auditd.conf").read_text()
        for name, value in self.settings.items():
            text = re.sub(rf"(?m)^{name} *=.*\n", "", text) + f"{name} = {value}\n"
        self.write("/etc/audit/auditd.conf", text, 0o640)

    def start_auditd(self) -> None:
        """Returns once auditd has registered with the kernel. The exporter comes first."""
        self.start_exporter()
        self.run(f"auditd || {{ tail {SYSLOG}; false; }}")

    def start_recorder(self) -> None:
        """Returns once it has attached to the signer. The exporter comes first."""
        self.write("/etc/quicklog/record.conf", self.record or "")
        self.start_exporter()
        self.spawn("renice -4 $$ >/dev/null; exec quicklog record", output="/tmp/record.out")
        self.wait_for(
            f"grep -q recorder=attached {CONTROL}/status && [ -d /proc/$(cat {RECORDER_PID})/fd ]"
        )

    def stop_recorder(self, signal: str = "TERM") -> None:
        self.run(
            f"pid=$(cat {RECORDER_PID}); kill -{signal} $pid\n"
            "while [ -d /proc/$pid ]; do sleep 0.05; done"
        )

    def start_exporter(self) -> None:
        """As quicklog-export.service, on a host with our settings as they are shipped.

        A guest without that file stands for a host without QuickLog, and one that has made it
        active for a host that runs the plugin instead.
        """
        self.run(
            f"grep -qsx 'active = no' {PLUGIN_SETTINGS} || exit 0\n"
            f"if [ -e {EXPORTER_PID} ] && [ -d /proc/$(cat {EXPORTER_PID}) ]; then exit; fi\n"
            f"quicklog-plugin --follow </dev/null >/dev/console 2>&1 & echo $! >{EXPORTER_PID}"
        )

    def stop_exporter(self, signal: str = "TERM") -> None:
        self.run(
            f"[ -e {EXPORTER_PID} ] || exit 0; pid=$(cat {EXPORTER_PID}); rm {EXPORTER_PID}\n"
            f"kill -{signal} $pid || true; while [ -d /proc/$pid ]; do sleep 0.05; done"
        )

    def use_plugin(self) -> None:
        """From auditd's next start or HUP in this boot, it runs the exporter as its plugin."""
        self.run(f"sed -i 's/^active = no/active = yes/' {PLUGIN_SETTINGS}")

    def signal_auditd(self, signal: str) -> None:
        self.run(f"kill -{signal} $(cat /run/auditd.pid)")

    def stop_auditd(self, signal: str = "TERM") -> None:
        self.run(
            f"pid=$(cat /run/auditd.pid); kill -{signal} $pid\n"
            "while [ -d /proc/$pid ]; do sleep 0.05; done"
        )

    def enroll(self) -> None:
        self.write("/tmp/auditor.pub", self.auditor.public_key.read_bytes())
        self.auditor.trust(self.run(f"quicklog enroll --name {self.name} /tmp/auditor.pub").stdout)
        self.enrolled = True

    def workload(self, events: int) -> None:
        """Opens the watched file that many times, shared out among all the CPUs."""
        self.run(f"workload {WATCHED_FILE} {events}")

    def start_workload(self) -> int:
        """Opens the watched file until `stop_workload`, and returns once it has begun."""
        process = self.spawn(f"exec workload {WATCHED_FILE}", output="/tmp/workload")
        self.wait_for("grep -q started /tmp/workload")
        return process

    def stop_workload(self, process: int) -> int:
        """Returns the number of events that the workload caused."""
        self.run(f"kill {process}; while [ -d /proc/{process} ]; do sleep 0.05; done")
        return int(self.run("tail -n 1 /tmp/workload; rm /tmp/workload").stdout)

    def signer_status(self) -> dict[str, str]:
        lines = self.read(f"{CONTROL}/status").decode().splitlines()
        return dict(line.split("=", 1) for line in lines)

    def seal(self) -> str:
        """Asks for a seal, waits until auditd has written it, and returns its fresh nonce."""
        nonce = secrets.token_hex(16)
        self.run(f"quicklog seal --nonce {nonce} --wait {PATIENCE}")
        return nonce

    def fetch_log(self) -> Path:
        """Copies the log's files, from a running guest or from its disk, to a new folder."""
        names = (self.folder / f"log-{number}" for number in itertools.count(1))
        folder = LOG_FOLDER if self.record is None else RECORD_FOLDER
        return self.fetch(folder, next(name for name in names if not name.exists()))

    def verify(self, *options: str | Path) -> Report:
        """Does what an auditor does: asks for a seal, copies the log and verifies it."""
        nonce = self.seal()
        return self.auditor.verify(self.fetch_log(), "--nonce", nonce, *options)
