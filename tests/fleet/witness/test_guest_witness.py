# SPDX-License-Identifier: MIT
"""A guest whose rsyslog, with the file that we ship, sends its seals to a collector."""

from dataclasses import replace

import pytest
from fleet.witness.daemons import PACKAGES, SEAL, SHIPPED, wait_until
from qlguest.audited_host import EXPORTED_SEAL, LOG_FOLDER

LOG = f"{LOG_FOLDER}/audit.log"
# From here on, only a sync puts anything on the disk.
NO_WRITEBACK = "mount -o remount,commit=600 /var; echo 0 >/proc/sys/vm/dirty_writeback_centisecs"


@pytest.fixture
def host(new_guest, collector, authority):
    collector.start()
    host = new_guest("web01", outgoing={2514: collector.port}, settings={"flush": "none"})
    host.install(*PACKAGES)
    host.files = authority.files("web01.example.org")
    host.files["/etc/rsyslog.d/quicklog.conf"] = (SHIPPED / "host.conf").read_text()
    return host


def start(host):
    """rsyslog comes last, as it does under systemd."""
    host.start()
    host.run("mkdir -p /var/spool/rsyslog; rsyslogd")


def seals_in(folder):
    return {seal for file in folder.iterdir() for seal in SEAL.findall(file.read_bytes())}


def wait_for_witness(host, collector):
    nonce = host.seal().encode()
    wait_until(lambda: any(nonce in seal for seal in collector.seals()))


def verdicts(host, collector):
    """Without the collector's file and with it, as it was before the log was copied."""
    wait_for_witness(host, collector)
    witness = host.folder / "witness"
    witness.write_bytes(collector.file.read_bytes())
    alone = host.verify()
    witnessed = host.auditor.verify(alone.log, "--witness", witness)
    return [(report.verdict, report.kinds) for report in (alone, witnessed)]


def test_a_cut_log_behind_a_faked_power_cut_is_tampered(host, collector):
    start(host)
    host.workload(100)
    host.seal()
    size = int(host.run(f"stat -c %s {LOG}").stdout)
    host.workload(100)  # the intruder's traces
    wait_for_witness(host, collector)
    host.run(
        "kill -9 $(pidof auditd quicklog-plugin rsyslogd)\n"
        f"truncate -s {size} {LOG}\n"
        f"rm -r {EXPORTED_SEAL} /var/log/quicklog /var/log/messages /var/log/*.log /var/spool\n"
        "sync"
    )
    host.power_cut()

    start(host)
    assert verdicts(host, collector) == [
        ("incomplete", {"unclosed"}),
        ("tampered", {"truncated"}),
    ]


def test_an_honest_power_cut_is_incomplete(host, collector):
    """The power fails under load, while auditd syncs nothing and rotates often."""
    start(host)
    host.run(NO_WRITEBACK)
    wait_for_witness(host, collector)
    before = len(collector.seals())
    # No `quicklog seal` from now on, which would sync the log itself.
    host.spawn(
        "for i in $(seq 50); do workload /srv/data/file 100; kill -USR1 $(pidof auditd); done"
    )
    wait_until(lambda: len(collector.seals()) > before + 12)
    host.power_cut()
    assert collector.seals() <= seals_in(host.fetch_log())

    start(host)
    assert verdicts(host, collector) == [("incomplete", {"unclosed"})] * 2


def test_a_full_disk_and_then_a_power_cut_is_incomplete(host, collector):
    """The kernel makes seals that auditd cannot write. The outbox has room for them."""
    host.machine = replace(host.machine, disk_mib=32)
    host.settings |= {
        "space_left": "2",
        "admin_space_left": "1",
        "admin_space_left_action": "ignore",
    }
    host.start()
    host.run(
        "mkdir -p /var/spool/rsyslog /var/log/quicklog\n"
        "mount -t tmpfs none /var/spool/rsyslog; mount -t tmpfs none /var/log/quicklog; rsyslogd"
    )
    host.run(NO_WRITEBACK)
    wait_for_witness(host, collector)
    host.run("cat /dev/zero >/var/filler", check=False)
    host.workload(500)
    withheld = host.run("quicklog seal --wait 1", check=False)
    assert withheld.status == 1 and SEAL.match(withheld.output)
    host.stop_exporter()  # it exports what it has before it exits
    exported = set(SEAL.findall(host.run("cat /var/log/quicklog/*").output))
    wait_until(lambda: collector.seals() >= exported)
    host.power_cut()
    assert collector.seals() <= seals_in(host.fetch_log())

    host.boot()
    host.run("rm -f /var/filler")  # it was never synced, so the power cut may have taken it
    host.power_off()
    start(host)
    assert verdicts(host, collector) == [("incomplete", {"unclosed"})] * 2


def test_a_reboot_while_the_collector_is_away_loses_no_seal(host, collector):
    start(host)
    wait_for_witness(host, collector)
    collector.stop()
    host.workload(300)
    host.seal()
    assert "\nlost 0\n" in host.run("auditctl -s").stdout
    host.run("kill $(pidof rsyslogd); while pidof rsyslogd; do sleep 0.1; done")
    host.stop()  # so the close seal comes after rsyslog has gone

    start(host)
    host.seal()
    logged = seals_in(host.fetch_log())
    assert sum(b" why=close " in seal for seal in logged) == 1
    collector.start()
    wait_until(lambda: collector.seals() >= logged)
    assert verdicts(host, collector) == [("intact", set())] * 2
