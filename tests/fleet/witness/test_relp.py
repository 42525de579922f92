# SPDX-License-Identifier: MIT
"""The plugin, the host's rsyslog and the collector's, through outages of each. No kernel."""

import shutil
import signal
import subprocess

import pytest
from fleet.witness.daemons import PATIENCE, Authority, Collector, Forwarder, text_of, wait_until
from mock_host import RECORD, MockHost, seal_line, seal_text
from qlguest.paths import BUILD

COPIES = 4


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
        files = self.rsyslog.queue.glob("quicklog-send.0*")
        return sum(text_of(path).count(last) for path in files) >= COPIES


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

    for _ in range(2):
        sender.seal(20)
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
    sender.seal(20)
    with (sender.outbox / "seals-00000001.log").open("a") as file:
        file.write(("-" * 8191 + "\n") * 128)
    sender.seal(20)
    assert len(list(sender.outbox.iterdir())) == 2
    sender.rsyslog.start()
    assert_all_arrive(sender, collector)


def test_both_daemons_are_killed_while_seals_flow(sender, collector):
    collector.start()
    sender.rsyslog.start()
    for victims in [(collector,), (sender.rsyslog,), (collector, sender.rsyslog)] * 2:
        before = len(collector.seals())
        sender.seal(60)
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


def test_a_wrong_collector_gets_nothing_and_the_right_one_gets_a_replay(
    tmp_path, authority, sender, collector, cleanup
):
    impostor = Collector(tmp_path / "impostor", authority.files("db01.example.org"), collector.port)
    cleanup.callback(impostor.stop)
    impostor.start()
    sender.seal(5)
    sender.rsyslog.start()
    wait_until(lambda: impostor.seals() or "authentication error" in sender.rsyslog.errors)
    assert not impostor.seals()
    impostor.stop()

    collector.start()
    sender.rsyslog.stop(kill=False)
    for state in sender.states():
        state.unlink()
    sender.rsyslog.start()
    assert_all_arrive(sender, collector)
