# SPDX-License-Identifier: MIT
"""The exporter, the host's rsyslog and the collector's, through outages of each. No kernel."""

import os
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

import pytest
from fleet.witness.daemons import PATIENCE, Authority, Collector, Forwarder, text_of, wait_until
from mock_host import RECORD, MockHost, seal_line, seal_text
from qlguest.network import PEER_NAME, free_port
from qlguest.paths import BUILD


class Sender:
    """A host whose /dev/log takes nothing, as under journald's rate limit."""

    def __init__(self, root, files, port, cleanup):
        self.host = MockHost(root, None)
        self.rsyslog = Forwarder(root, files, port)
        self.outbox = root / "var/log/quicklog"
        self.count = 0
        cleanup.callback(self.rsyslog.stop)

    def seal(self, count):
        """One run of auditd. It fails if the plugin stops reading."""
        text = "".join(RECORD + seal_line(self.count + n) for n in range(count))
        self.count += count
        self.host.append_to_log(text)
        plugin = [BUILD / "quicklog-plugin"]
        subprocess.run(plugin, input=text.encode(), env=self.host.env, timeout=PATIENCE, check=True)

    @property
    def seals(self):
        return {seal_text(n).encode() for n in range(self.count)}

    def states(self):
        return list(self.rsyslog.queue.glob("imfile-state*"))

    def has_queued_all(self):
        last = seal_text(self.count - 1).encode()
        index = text_of(self.rsyslog.queue / "quicklog.qi")
        return any(
            last in text and b":%d:" % len(text) in index
            for text in map(text_of, self.rsyslog.queue.glob("quicklog.0*"))
        )


@pytest.fixture
def sender(tmp_path, authority, collector, cleanup):
    files = authority.files("web01.example.org")
    return Sender(tmp_path / "web01", files, collector.port, cleanup)


def assert_all_arrive(sender, collector):
    wait_until(lambda: collector.seals() >= sender.seals)
    assert collector.seals() == sender.seals


@pytest.mark.parametrize("kill", [False, True], ids=["host-stops", "host-dies"])
@pytest.mark.parametrize("outage", ["stopped", "killed", "silent"])
def test_an_outage_of_the_collector_loses_no_seal(sender, collector, outage, kill):
    collector.start()
    sender.rsyslog.start()
    sender.seal(5)
    assert_all_arrive(sender, collector)
    assert sender.rsyslog.errors == ""
    if outage == "silent":
        collector.process.send_signal(signal.SIGSTOP)
    else:
        collector.stop(kill=outage == "killed")

    for _ in range(4):
        sender.seal(3)
        wait_until(sender.has_queued_all)
        sender.rsyslog.stop(kill)
        shutil.rmtree(sender.outbox)  # so that only the disk queue has them
        sender.outbox.mkdir()
        for state in sender.states():
            state.unlink()
        sender.rsyslog.start()
    collector.stop()
    collector.start()
    assert_all_arrive(sender, collector)


def test_an_outage_of_the_hosts_rsyslog_loses_no_seal(sender, collector):
    """Over two runs of auditd, and a change of the outbox's file."""
    collector.start()
    sender.rsyslog.start()
    sender.seal(1)
    assert_all_arrive(sender, collector)
    sender.rsyslog.stop(kill=False)
    sender.seal(5)
    with (sender.outbox / "seals-00000001.log").open("a") as file:
        file.write(("-" * 8191 + "\n") * 128)
    sender.seal(5)
    assert len(list(sender.outbox.iterdir())) == 2
    sender.rsyslog.start()
    assert_all_arrive(sender, collector)


def test_a_burst_does_not_wait_for_the_slow_way(sender, collector):
    collector.start()
    sender.rsyslog.start()
    sender.seal(900)
    assert_all_arrive(sender, collector)
    assert text_of(collector.file).count(b"\n") < 2 * 900


def test_both_daemons_are_killed_while_seals_flow(sender, collector):
    collector.start()
    sender.rsyslog.start()
    for victims in [(collector,), (sender.rsyslog,), (collector, sender.rsyslog)] * 2:
        before = len(collector.seals())
        sender.seal(10)
        wait_until(lambda before=before: len(collector.seals()) > before)
        for victim in victims:
            victim.stop()
        for victim in victims:
            victim.start()
    assert_all_arrive(sender, collector)


@pytest.mark.parametrize("fault", ["authority", "name"])
def test_the_collector_takes_nothing_from_a_stranger(
    tmp_path, authority, collector, cleanup, fault
):
    files = authority.files("web01.example.net")
    if fault == "authority":
        trusted = "/etc/quicklog/tls/ca.pem"
        files = Authority(tmp_path).files("web01.example.org") | {trusted: files[trusted]}
    stranger = Sender(tmp_path / "stranger", files, collector.port, cleanup)
    collector.start()
    stranger.seal(1)
    stranger.rsyslog.start()
    wait_until(lambda: collector.seals() or "authentication error" in collector.errors)
    assert not collector.seals()


@pytest.mark.parametrize("was_connected", [False, True])
def test_a_refused_collector_gets_nothing_and_costs_no_seal(
    tmp_path, authority, sender, collector, cleanup, was_connected
):
    sender.rsyslog.start()
    if was_connected:
        collector.start()
        sender.seal(1)
        assert_all_arrive(sender, collector)
        collector.stop()
    impostor = Collector(tmp_path / "impostor", authority.files("db01.example.org"), collector.port)
    cleanup.callback(impostor.stop)
    impostor.start()
    sender.seal(5)
    wait_until(lambda: impostor.seals() or "authentication error" in sender.rsyslog.errors)
    sender.seal(5)
    wait_until(sender.has_queued_all)
    assert not impostor.seals()
    impostor.stop()

    collector.start()
    sender.rsyslog.stop(kill=False)
    sender.rsyslog.start()
    assert_all_arrive(sender, collector)


@pytest.mark.parametrize("restarts", [False, True])
def test_a_full_collector_loses_no_seal(sender, collector, restarts):
    collector.file.parent.mkdir(parents=True)
    collector.file.symlink_to("/dev/full")
    collector.start()
    sender.rsyslog.start()
    sender.seal(10)
    wait_until(lambda: b"cannot write" in text_of(collector.root / "var/log/messages"))
    if restarts:
        collector.stop(kill=False)
    collector.file.unlink()
    if restarts:
        collector.start()
    assert_all_arrive(sender, collector)


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can have rsyslog drop its privileges")
def test_both_run_without_privileges(authority, cleanup):
    folder = Path(cleanup.enter_context(tempfile.TemporaryDirectory()))
    folder.chmod(0o755)
    collector = Collector(folder / "collector", authority.files(PEER_NAME), free_port())
    cleanup.callback(collector.stop)
    sender = Sender(folder / "web01", authority.files("web01.example.org"), collector.port, cleanup)
    for daemon in (collector, sender.rsyslog):
        daemon.drop_privileges()
        daemon.start()
    sender.seal(5)
    assert_all_arrive(sender, collector)
    assert collector.file.owner() == "nobody"
