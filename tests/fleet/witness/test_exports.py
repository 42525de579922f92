# SPDX-License-Identifier: MIT
"""The verifier takes the plugin's seals as the real rsyslog and journalctl write them."""

import gzip
import json
import random
import subprocess

import pytest
from fleet.witness.daemons import ARCH, Rsyslog, text_of, wait_until
from mock_host import MockHost
from qlguest import Auditor, Guest, Machine, stock_drivers, stock_kernel
from qlguest.packages import unpack
from qlguest.paths import BUILD
from reference.keys import Enrolment, KeyPair
from reference.machine import Machine as Signer
from reference.machine import is_seal, joined

RSYSLOG_FORMATS = {
    "RSYSLOG_FileFormat": None,
    "RSYSLOG_TraditionalFileFormat": None,
    "RSYSLOG_SyslogProtocol23Format": None,
    "RSYSLOG_DebugFormat": None,
    "json-lines": "%jsonmesg%\\n",
    "csv": "%timereported:::csv%,%hostname:::csv%,%msg:::csv%\\n",
}
JOURNAL_FORMATS = [
    "short",
    "short-iso",
    "verbose",
    "export",
    "json",
    "json-pretty",
    "json-seq",
    "json-sse",
    "cat",
]


class Signed:
    """A host whose log has eight seals, all of which the plugin will export."""

    def __init__(self, root):
        self.root = root
        self.host = MockHost(root, None)
        self.auditor = Auditor(root / "auditor")
        rng = random.Random(0)
        machine = Signer(Enrolment.generate(KeyPair.load(self.auditor.key), "web01", rng), rng)
        self.auditor.trust(machine.host.line)
        machine.boot()
        self.last_mac = machine.segments(7)[-32:]
        self.lines = machine.lines
        self.host.log.write_bytes(joined(self.lines))
        (root / "dev").mkdir()

    def assert_is_a_witness(self, path):
        command = self.auditor.command("verify", self.host.log, "--json", "--witness", path)
        report = json.loads(subprocess.run(command, capture_output=True, check=False).stdout)
        assert report["verdict"] == "intact", path
        (witness,) = (each for each in report["inputs"] if each["role"] == "witness")
        assert witness["genuine_seals"] >= 8 and witness["ignored_seals"] == 0, path

        copied = self.lines[:-5]
        assert is_seal(copied[-1])
        cut = self.host.write("cut.log", joined(copied))
        assert self.auditor.verify(cut, "--witness", path).kinds == {"truncated"}, path
        stamp = copied[-1].partition(b"audit(")[2].partition(b":")[0].decode()
        until = ("--until", f"@{stamp}")
        assert self.auditor.verify(cut, "--witness", path, *until).verdict == "intact", path


@pytest.fixture
def signed(tmp_path):
    return Signed(tmp_path / "h")


def test_rsyslogs_formats(signed, cleanup):
    settings = 'module(load="imuxsock" sysSock.use="off")\n'
    settings += f'input(type="imuxsock" socket="{signed.root}/dev/log")\n'
    for name, template in RSYSLOG_FORMATS.items():
        if template:
            settings += f'template(name="{name}" type="string" string="{template}")\n'
        settings += f'action(type="omfile" file="/var/log/{name}" template="{name}")\n'
    rsyslog = Rsyslog(signed.root, settings, {})
    cleanup.callback(rsyslog.stop)
    rsyslog.start()
    wait_until((signed.root / "dev/log").exists)
    with signed.host.log.open() as log:
        subprocess.run([BUILD / "quicklog-plugin"], stdin=log, env=signed.host.env, check=True)
    for path in (signed.root / "var/log" / name for name in RSYSLOG_FORMATS):
        wait_until(lambda path=path: signed.last_mac in text_of(path))
        signed.assert_is_a_witness(path)
    signed.assert_is_a_witness(signed.host.write("rotated.gz", gzip.compress(path.read_bytes())))


def test_journalctls_formats(signed, tmp_path):
    """In a guest, because journald reaches for the kernel's audit socket."""
    systemd = unpack("systemd", ARCH)
    programs = (systemd / "lib/systemd/systemd-journald", systemd / "bin/journalctl")
    machine = Machine(
        stock_kernel("6.12"),
        modules=stock_drivers("6.12"),
        programs=programs,
        packages=("libsystemd-shared",),
    )
    with Guest(tmp_path / "guest", machine) as guest:
        guest.boot()
        guest.write("/etc/machine-id", "1" * 32 + "\n")
        guest.write("/var/log/audit/audit.log", signed.host.log.read_bytes())
        guest.run("mkdir -p /run/systemd/journal; mount -t cgroup2 none /sys/fs/cgroup")
        guest.spawn("exec systemd-journald")
        guest.wait_for("test -S /run/systemd/journal/dev-log")
        guest.run("ln -sf /run/systemd/journal/dev-log /dev/log")
        guest.run("quicklog-plugin </var/log/audit/audit.log")
        guest.wait_for(f"journalctl -t quicklog | grep -q {signed.last_mac.decode()}")
        for name in JOURNAL_FORMATS:
            export = guest.run(f"journalctl -t quicklog -o {name}").output
            signed.assert_is_a_witness(signed.host.write(name, export))
