# SPDX-License-Identifier: MIT
"""The exporter, as a service and as a plugin, with a syslog socket of the test's own."""

import gzip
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
    def __init__(self, program, host, way_in):
        self.options = ["--follow"] if way_in == "service" else []
        self.host = host
        self.program = program
        self.process = None
        self.syslog = None
        (host.root / "dev").mkdir(exist_ok=True)
        (host.root / "run").mkdir(exist_ok=True)

    def listen(self, kind=socket.SOCK_DGRAM):
        (self.host.root / "dev/log").unlink(missing_ok=True)
        self.syslog = socket.socket(socket.AF_UNIX, kind)
        self.syslog.bind(str(self.host.root / "dev/log"))
        self.syslog.settimeout(PATIENCE)

    def start(self, *arguments):
        self.input, theirs = socket.socketpair()
        self.input.settimeout(PATIENCE)
        with theirs:
            command = [self.program, *arguments, *self.options]
            self.process = subprocess.Popen(command, stdin=theirs, env=self.host.env)

    def dispatch(self, text):
        if not self.options:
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

    def expect_no_more(self):
        self.end()
        self.syslog.setblocking(False)
        with pytest.raises(BlockingIOError):
            self.message()
        self.syslog.settimeout(PATIENCE)

    def end(self):
        self.input.close()
        if self.options:
            self.process.terminate()
        assert self.process.wait(PATIENCE) == 0

    def kill(self):
        if self.process:
            self.process.kill()
            self.process.wait()


either_way = pytest.mark.parametrize("way_in", ["service", "plugin"])
as_plugin = pytest.mark.parametrize("way_in", ["plugin"])


@pytest.fixture
def way_in():
    return "service"


@pytest.fixture
def unstarted(build, host, way_in):
    plugin = Plugin(build / "quicklog-plugin", host, way_in)
    yield plugin
    plugin.kill()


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


@either_way
def test_each_seal_goes_to_syslog_and_the_newest_to_the_file(plugin, host):
    plugin.write_and_dispatch("".join(RECORD * 50 + seal_line(n) for n in range(200)))
    for segment in range(200):
        plugin.expect_export(segment)
    plugin.end()
    assert host.export.read_text() == seal_text(199) + "\n"
    assert os.listdir(host.export.parent) == ["last-seal"]


def test_node_names_enrichment_and_a_line_in_pieces(plugin, host):
    line = f"node=web01 type=KERNEL_OTHER msg={seal_text(1)}\x1d\n"
    host.append_to_log(seal_line(0) + line[:200])
    plugin.expect_export(0)
    host.append_to_log(line[200:])
    plugin.expect_export(1)


@as_plugin
def test_only_the_log_counts_and_not_what_auditd_dispatches(plugin, host):
    plugin.dispatch(seal_line(0))  # as on a full disk
    host.append_to_log(seal_line(1))
    plugin.dispatch(seal_line(1)[:-17] + "\n")  # as auditd 4.2 cuts it
    plugin.expect_export(1)
    plugin.expect_no_more()


def shift(host):
    """As auditd rotates: every file gets another name."""
    for number in range(len(list(host.log.parent.iterdir())) - 1, 0, -1):
        os.rename(f"{host.log}.{number}", f"{host.log}.{number + 1}")
    host.rotate()


@either_way
def test_many_rotations_between_two_looks_lose_no_seal(plugin, host):
    host.append_to_log(seal_line(0))
    plugin.expect_export(0)
    plugin.process.send_signal(signal.SIGSTOP)
    for segment in range(1, 13):
        host.append_to_log(RECORD * 700 + seal_line(segment))
        shift(host)
    shift(host)
    host.append_to_log(seal_line(13))
    plugin.process.send_signal(signal.SIGCONT)
    for segment in range(1, 14):
        plugin.expect_export(segment)
    plugin.expect_no_more()


@either_way
@pytest.mark.parametrize(
    "removed", ["var/log/quicklog/seals-00000001.log", "var/lib/quicklog/last-seal"]
)
def test_a_restart_goes_on_behind_the_last_seal_that_left(plugin, host, removed):
    host.append_to_log(seal_line(0) + seal_line(1))
    plugin.expect_export(0)
    plugin.expect_export(1)
    plugin.kill()
    (host.root / removed).unlink()
    host.append_to_log(RECORD * 2000 + seal_line(2))
    shift(host)
    host.append_to_log(seal_line(0, stream=1))
    plugin.start()
    plugin.expect_export(2)
    assert plugin.message()[1] == seal_text(0, stream=1)
    plugin.expect_no_more()


def test_it_waits_for_a_log_that_does_not_exist_yet(unstarted, host):
    host.log.unlink()
    host.log.parent.rmdir()
    unstarted.listen()
    unstarted.start()
    wait_until((host.root / "run/quicklog/exporter.lock").exists)
    host.write(host.log, seal_line(0))
    unstarted.expect_export(0)


def test_it_stays_with_a_renamed_file_for_as_long_as_that_is_written(plugin, host):
    with host.log.open("a", buffering=1) as auditd:
        auditd.write(seal_line(0))
        plugin.expect_export(0)
        host.rotate()
        host.append_to_log(RECORD)
        for segment in (1, 2, 3):
            auditd.write(seal_line(segment))
            plugin.expect_export(segment)
    host.append_to_log(seal_line(4))
    plugin.expect_export(4)


def test_copytruncate_loses_no_seal_that_is_in_the_copy(plugin, host):
    host.append_to_log(seal_line(0))
    plugin.expect_export(0)
    plugin.process.send_signal(signal.SIGSTOP)
    host.write(f"{host.log}.1", host.log.read_text() + seal_line(1))
    host.log.write_text(RECORD * 100 + seal_line(2))
    plugin.process.send_signal(signal.SIGCONT)
    plugin.expect_export(1)
    plugin.expect_export(2)
    plugin.expect_no_more()


def test_two_at_once_export_each_seal_once_and_either_may_end(plugin, build, host, tmp_path):
    host.append_to_log(seal_line(0))
    plugin.expect_export(0)
    second, own_file = Plugin(build / "quicklog-plugin", host, "plugin"), tmp_path / "own"
    second.syslog = plugin.syslog
    second.start(f"--export={own_file}")
    host.append_to_log(seal_line(1))
    plugin.expect_export(1)
    wait_until(lambda: own_file.exists() and own_file.read_text() == seal_text(1) + "\n")
    plugin.kill()
    host.append_to_log(seal_line(2))
    second.expect_export(2)
    second.expect_no_more()
    outbox = host.root / "var/log/quicklog/seals-00000001.log"
    assert outbox.read_text().splitlines() == [seal_text(n) for n in range(3)]
    assert (host.root / "run/quicklog/exporter.lock").stat().st_mode & 0o077 == 0


@pytest.mark.parametrize(("distributes", "exported"), [("no", 1), ("yes", 2)])
def test_other_hosts_seals_leave_only_if_auditd_distributes_them(
    unstarted, host, distributes, exported
):
    host.write("etc/audit/auditd.conf", f"tcp_listen_port = 60\ndistribute_network = {distributes}")
    host.signer(state="open", segment=1)
    host.append_to_log(seal_line(0) + "node=db " + seal_line(5).replace("web01", "db"))
    unstarted.listen()
    unstarted.start()
    seals = [seal_text(0), seal_text(5).replace("web01", "db")]
    assert [unstarted.message()[1] for _ in range(exported)] == seals[:exported]
    unstarted.expect_no_more()


def next_statement(plugin):
    while not (text := plugin.message()[1]).startswith("op="):
        pass
    return text


RESUME = "type=DAEMON_RESUME msg=audit(1798194576.999:8): op=resume-logging res=success\n"


def test_a_suspension_is_stated_once_auditd_writes_again(plugin, host):
    host.signer(state="open", segment=7)
    host.append_to_log(seal_line(2))
    plugin.expect_export(2)
    host.run_auditd()
    assert "auditd discards records" in plugin.message()[1]
    with host.log.open("a"):
        statement = next_statement(plugin)
    assert statement == "op=quicklog-discarded cause=suspended stream=0 first=3 last=7"


def test_a_suspension_that_no_look_saw_is_stated_for_its_own_segments(unstarted, host):
    host.signer(state="open", segment=30)
    host.append_to_log(seal_line(2) + RESUME + seal_line(5) + seal_line(9))
    unstarted.listen()
    unstarted.start()
    assert next_statement(unstarted).endswith(" stream=0 first=3 last=5")


def test_a_socket_address_that_poses_as_a_resumption_states_nothing(unstarted, host):
    host.signer(state="open", segment=30)
    path = f"{'x' * 20}\n{RESUME}"
    record = f"type=SOCKADDR msg=audit(1798194576.999:7): saddr=0100{path.encode().hex().upper()}"
    shown = f"\x1dSADDR={{ saddr_fam=local path={path} }}\n"
    host.append_to_log(seal_line(2) + record + shown + seal_line(3))
    unstarted.listen()
    unstarted.start()
    assert [unstarted.message()[0] for _ in range(2)] == [86] * 2
    unstarted.expect_no_more()


def test_a_hole_alone_is_never_stated_nor_one_of_an_earlier_stream(unstarted, host):
    host.signer(state="open", stream=1, segment=30)
    old, new = seal_line(2) + RESUME + seal_line(5), seal_line(0, stream=1) + seal_line(9, stream=1)
    host.append_to_log(old + new)
    unstarted.listen()
    unstarted.start()
    assert [unstarted.message()[0] for _ in range(4)] == [86] * 4
    unstarted.expect_no_more()


@either_way
@pytest.mark.parametrize(
    "clean_up", ["sed -i /SYSCALL/d $0", "rm $0", "mv $0 $0.old", "rm -r ${0%/*}"]
)
def test_a_replaced_log_is_reported_and_its_seals_still_leave(plugin, host, clean_up):
    with host.log.open("a", buffering=1) as auditd:
        auditd.write(seal_line(0))
        plugin.expect_export(0)
        subprocess.run(["sh", "-c", clean_up, host.log], check=True)
        priority, text = plugin.message()
        assert priority == 84 and "was replaced" in text
        auditd.write(seal_line(1))
        plugin.expect_export(1)
    host.log.parent.mkdir(exist_ok=True)
    host.append_to_log(seal_line(2))  # auditd was restarted
    while plugin.message()[1] != seal_text(2):
        pass


def test_a_compressed_file_between_two_others_is_passed_over(plugin, host):
    host.append_to_log(seal_line(0))
    plugin.expect_export(0)
    plugin.process.send_signal(signal.SIGSTOP)
    host.log.rename(f"{host.log}.2")
    host.write(f"{host.log}.1.gz", gzip.compress(RECORD.encode()))
    host.append_to_log(seal_line(1))
    plugin.process.send_signal(signal.SIGCONT)
    plugin.expect_export(1)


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


@as_plugin
def test_input_is_drained_while_syslog_is_stuck(plugin, host):
    for segment in range(1000):
        plugin.write_and_dispatch(RECORD * 20 + seal_line(segment))
    wait_until(lambda: host.export.exists() and "seg=999 " in host.export.read_text())
    for segment in range(1000):
        plugin.expect_export(segment)


@as_plugin
def test_input_is_drained_while_the_disk_is_stuck(unstarted, host):
    (host.root / "etc/audit").mkdir()
    os.mkfifo(host.root / "etc/audit/auditd.conf")  # opening it blocks, as a sync may
    unstarted.start()
    for segment in range(3000):
        unstarted.write_and_dispatch(RECORD * 20 + seal_line(segment))
    assert unstarted.process.poll() is None and not host.export.exists()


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


@either_way
def test_a_new_log_file_is_followed_once_auditd_has_left_the_old_one(plugin, host):
    with host.log.open("a", buffering=1) as auditd:
        auditd.write(seal_line(0))
        plugin.expect_export(0)
        host.write("etc/audit/auditd.conf", "log_file = /srv/new.log\n")
        for segment in (1, 2):
            auditd.write(seal_line(segment))
            plugin.expect_export(segment)
        plugin.process.send_signal(signal.SIGHUP)
    host.write("srv/new.log", seal_line(3))
    plugin.expect_export(3)


@either_way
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


@as_plugin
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


@as_plugin
def test_the_folder_is_synced_for_a_log_that_was_made_after_the_last_sync(
    unstarted, host, tmp_path
):
    trace = tmp_path / "trace"
    unstarted.listen()
    program, unstarted.program = unstarted.program, "strace"
    host.append_to_log(seal_line(0))
    host.log.rename(f"{host.log}.1")
    unstarted.start("-f", "-y", "-o", trace, "-e", "trace=fsync,fdatasync,sendto", program)
    unstarted.expect_export(0)
    unstarted.write_and_dispatch(seal_line(1))
    unstarted.end()
    between_exports = trace.read_text().split("sendto(")[1]
    assert str(host.log.parent) in re.findall(r"sync\(\d+<(.*?)>", between_exports)
