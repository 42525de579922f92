# SPDX-License-Identifier: MIT
"""The auditd plugin, fed as auditd feeds it, with a syslog socket of the test's own."""

import os
import re
import signal
import socket
import subprocess
import time

import pytest
from mock_host import RECORD, seal_line, seal_text

PATIENCE = 30


class Plugin:
    def __init__(self, program, host):
        self.host = host
        self.program = program
        self.process = None
        self.syslog = None
        (host.root / "dev").mkdir()

    def listen(self, kind=socket.SOCK_DGRAM):
        (self.host.root / "dev/log").unlink(missing_ok=True)
        self.syslog = socket.socket(socket.AF_UNIX, kind)
        self.syslog.bind(str(self.host.root / "dev/log"))
        self.syslog.settimeout(PATIENCE)

    def start(self, *arguments):
        self.input, theirs = socket.socketpair()
        self.input.settimeout(PATIENCE)
        with theirs:
            command = [self.program, *arguments]
            self.process = subprocess.Popen(command, stdin=theirs, env=self.host.env)

    def dispatch(self, text):
        self.input.sendall(text.encode())

    def write_and_dispatch(self, text):
        self.host.append_to_log(text)
        self.dispatch(text)

    def message(self):
        """Returns the next message's priority and text."""
        form = r"<(\d+)>\w{3} [ \d]\d \d\d:\d\d:\d\d quicklog\[\d+\]: (.*)"
        priority, text = re.fullmatch(form, self.syslog.recv(4096).decode()).groups()
        return int(priority), text

    def expect_export(self, segment):
        assert self.message() == (86, seal_text(segment))  # authpriv.info

    def end(self):
        self.input.close()
        assert self.process.wait(PATIENCE) == 0


@pytest.fixture
def unstarted(build, host):
    plugin = Plugin(build / "quicklog-plugin", host)
    yield plugin
    if plugin.process:
        plugin.process.kill()
        plugin.process.wait()


@pytest.fixture
def plugin(unstarted):
    unstarted.listen()
    unstarted.start()
    return unstarted


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def test_each_seal_goes_to_syslog_and_the_newest_to_the_file(plugin, host):
    plugin.write_and_dispatch("".join(RECORD * 50 + seal_line(n) for n in range(200)))
    for segment in range(200):
        plugin.expect_export(segment)
    plugin.end()
    assert host.export.read_text() == seal_text(199) + "\n"
    assert os.listdir(host.export.parent) == ["last-seal"]


def test_node_names_enrichment_and_split_reads(plugin, host):
    line = f"node=web01 type=KERNEL_OTHER msg={seal_text(0)}\x1d\n"
    host.append_to_log(line)
    for character in line:
        plugin.dispatch(character)
    plugin.expect_export(0)


def test_a_seal_that_auditd_did_not_write_is_withheld(plugin, host):
    plugin.write_and_dispatch(seal_line(0))
    plugin.expect_export(0)
    plugin.dispatch(seal_line(1) + seal_line(2))
    priority, text = plugin.message()
    assert priority == 84 and "withheld" in text and "quicklog-seal" not in text
    assert host.export.read_text() == seal_text(0) + "\n"
    plugin.write_and_dispatch(seal_line(3))
    plugin.expect_export(3)


def test_a_seal_is_found_after_a_rotation(plugin, host):
    host.append_to_log(seal_line(0))
    host.rotate()
    host.append_to_log(RECORD * 3000)
    plugin.dispatch(seal_line(0))
    plugin.expect_export(0)


def test_text_that_a_user_can_log_is_never_exported(plugin):
    forged = seal_line(7)
    path = "type=SOCKADDR msg=audit(1.000:1): saddr=0100\x1dSADDR={ saddr_fam=local path=/tmp/a"
    plugin.write_and_dispatch(
        f"type=USER msg=audit(1.000:1): msg='{forged}"
        f"type=USER msg={seal_text(7)}\n"
        f"{path} {forged}"
        f"{path}\n{forged[:100]} }}\n"
        f"{path}\n{forged[:-1]} }}\n" + "x" * 65536 + forged + seal_line(8)
    )
    plugin.expect_export(8)


def test_input_is_drained_while_syslog_is_stuck(plugin, host):
    for segment in range(1000):
        plugin.write_and_dispatch(RECORD * 20 + seal_line(segment))
    wait_until(lambda: host.export.exists() and "seg=999 " in host.export.read_text())
    for segment in range(1000):
        plugin.expect_export(segment)


def test_input_is_drained_while_the_disk_is_stuck(plugin, host):
    host.log.unlink()
    os.mkfifo(host.log)  # opening it blocks, as a sync may
    for segment in range(3000):
        plugin.dispatch(RECORD * 20 + seal_line(segment))
    assert plugin.process.poll() is None and not host.export.exists()


def test_seals_wait_for_a_syslog_daemon_that_is_away(unstarted, host):
    unstarted.start()
    unstarted.write_and_dispatch(seal_line(0))
    wait_until(host.export.exists)
    unstarted.listen()
    unstarted.expect_export(0)
    unstarted.syslog.close()
    unstarted.listen(socket.SOCK_STREAM)
    unstarted.syslog.listen()
    unstarted.write_and_dispatch(seal_line(1))
    connection, _ = unstarted.syslog.accept()
    with connection:
        assert connection.recv(4096).endswith(seal_text(1).encode() + b"\0")


def test_hup_reads_auditd_conf_again(plugin, host):
    plugin.write_and_dispatch(seal_line(0))
    plugin.expect_export(0)
    host.write("etc/audit/auditd.conf", "log_file = /srv/new.log\n")
    host.log = host.write("srv/new.log", "")
    plugin.process.send_signal(signal.SIGHUP)
    plugin.write_and_dispatch(seal_line(1))
    plugin.expect_export(1)


def test_term_first_exports_what_was_sent(plugin, host):
    plugin.write_and_dispatch(seal_line(0))
    plugin.expect_export(0)
    plugin.process.send_signal(signal.SIGSTOP)
    plugin.write_and_dispatch(seal_line(1))
    plugin.process.terminate()
    plugin.process.send_signal(signal.SIGCONT)
    assert plugin.process.wait(PATIENCE) == 0
    plugin.expect_export(1)


def test_syslog_gets_the_seal_when_the_file_cannot(unstarted, host):
    unstarted.listen()
    unstarted.start(f"--export={host.root}/no/such/folder/seal", f"--log={host.log}")
    unstarted.write_and_dispatch(seal_line(0))
    unstarted.expect_export(0)
    assert "cannot write" in unstarted.message()[1]


def test_the_log_and_its_rotated_file_are_synced_before_any_export(unstarted, host, tmp_path):
    host.rotate()
    trace = tmp_path / "trace"
    unstarted.listen()
    calls = "trace=fsync,fdatasync,rename,renameat,renameat2,sendto"
    program, unstarted.program = unstarted.program, "strace"
    unstarted.start("-f", "-y", "-o", trace, "-e", calls, program)
    unstarted.write_and_dispatch(seal_line(0))
    unstarted.end()
    before_export, _ = re.split(r"rename\w*\(|sendto\(", trace.read_text(), maxsplit=1)
    synced = set(re.findall(r"sync\(\d+<(.*?)>", before_export))
    assert synced >= {str(host.log), f"{host.log}.1", str(host.log.parent)}


def test_the_folder_is_synced_for_a_log_that_was_made_after_the_last_sync(
    unstarted, host, tmp_path
):
    trace = tmp_path / "trace"
    unstarted.listen()
    program, unstarted.program = unstarted.program, "strace"
    unstarted.start("-f", "-y", "-o", trace, "-e", "trace=fsync,fdatasync,sendto", program)
    host.append_to_log(seal_line(0))
    host.log.rename(f"{host.log}.1")
    unstarted.dispatch(seal_line(0))
    unstarted.expect_export(0)
    unstarted.write_and_dispatch(seal_line(1))
    unstarted.end()
    between_exports = trace.read_text().split("sendto(")[1]
    assert str(host.log.parent) in re.findall(r"sync\(\d+<(.*?)>", between_exports)
