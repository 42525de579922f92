# SPDX-License-Identifier: MIT
"""The report for people, in a pipe and on a terminal."""

import fcntl
import os
import pty
import re
import select
import subprocess
import termios
import time
import unicodedata

import pytest
from reference.machine import edited, joined

PASSPHRASE = b"correct horse"
COLOUR = re.compile(rb"\x1b\[[0-9;]*m")


class Terminal:
    """`quicklog verify` with a controlling terminal, which is also its output."""

    def __init__(self, desk, arguments, columns=80, **environment):
        self.master, self.slave = pty.openpty()
        termios.tcsetwinsize(self.slave, (24, columns))
        self.shown = b""
        self.process = subprocess.Popen(
            [desk.quicklog.path, "verify", *arguments],
            cwd=desk.folder,
            env={"TERM": "xterm"} | environment,
            stdin=subprocess.PIPE,
            stdout=self.slave,
            stderr=self.slave,
            start_new_session=True,
            preexec_fn=lambda: fcntl.ioctl(1, termios.TIOCSCTTY, 0),
        )

    def read(self, seconds=0.02):
        while select.select([self.master], [], [], seconds)[0]:
            self.shown += os.read(self.master, 65536)

    def wait_until(self, condition):
        deadline = time.monotonic() + 60
        while not condition():
            assert time.monotonic() < deadline, self.shown
            self.read()

    def finish(self):
        self.process.stdin.close()
        self.wait_until(lambda: self.process.poll() is not None)
        self.read()
        assert termios.tcgetattr(self.slave)[3] & termios.ECHO
        os.close(self.master)
        os.close(self.slave)
        return self.process.returncode, self.shown.replace(b"\r\n", b"\n")


def test_an_intact_report_says_what_is_proven_and_by_what(desk, host):
    host.shut_down(late_records=2)
    host.clock_ms = 1_800_000_000_000
    last = host.reboot()
    text = desk.run("verify", log=host.lines, witness=[last]).stdout.decode()
    assert re.match(r"Verdict: intact through 2027-01-15 08:00:0\d\.\d{3} UTC\n", text)
    assert "20 authentic, 0 damaged, 2 uncovered" in text
    assert re.search(r"From +2026-12-23 .* enrolment\n +Through +2027-01-15 .* witness\n", text)
    assert re.search(r"Unprotected .* between stream 0 \(closed\) and stream 1", text)
    assert "audit.log, lines 22-23: 2 lines between two streams" in text


def test_a_finding_says_where_when_how_many_and_what_next(desk, host):
    host.stream.dropped = 1
    host.segments(2)
    del host.lines[-2]
    text = desk.run("verify", log=host.lines).stdout.decode()
    assert text.startswith("Verdict: tampered\n")
    first = text.split("Finding 1: ")[1].split("\n\n")[0]
    assert first.startswith("missing (tampered)")  # ahead of the earlier, lesser finding
    for wanted in [
        "web01, stream 0, segment 5",
        "audit.log, line",
        "2026-12-23",
        "expected 4, found 3",
        "disk was full",
        "Next step",
    ]:
        assert wanted in first


def test_an_excerpt_is_not_called_proven(desk, host):
    text = desk.run("verify", "--partial", log=host.lines[7:]).stdout.decode()
    assert text.splitlines()[0].endswith("(an excerpt)")
    assert (text.count(", not proven"), text.count("accepted by --partial")) == (2, 2)


def test_a_loss_before_the_receipt_is_not_called_whole(desk, host):
    last = host.boot()
    text = desk.run("verify", log=host.lines, witness=[last], since=last).stdout.decode()
    assert text.splitlines()[1].startswith("From the receipt to the proven end")
    assert "unclosed (accepted with the receipt)" in text


def test_colour_only_where_it_is_wanted(desk, host):
    arguments = desk.arguments(log=[edited(host.lines[0]), *host.lines[1:]])
    status, coloured = Terminal(desk, arguments).finish()
    assert status == 1 and coloured.startswith(b"\x1b[1;31mVerdict: tampered\x1b[0m\n")
    for environment in ({"NO_COLOR": "1"}, {"TERM": "dumb"}):
        assert Terminal(desk, arguments, **environment).finish()[1] == COLOUR.sub(b"", coloured)
    assert b"\x1b" not in Terminal(desk, [*arguments, "--json"]).finish()[1]


def test_lines_wrap_on_a_terminal_and_lose_nothing(desk, host):
    arguments = desk.arguments(log=host.lines[:6] + host.lines[7:])
    _, shown = Terminal(desk, arguments, columns=60, NO_COLOR="1").finish()
    assert max(map(len, shown.splitlines())) < 60
    assert (
        shown.split()
        == desk.quicklog("verify", *arguments, cwd=desk.folder, text=False).stdout.split()
    )


def test_a_long_run_shows_progress_and_erases_it(desk, host):
    terminal = Terminal(desk, desk.arguments("--partial", "-"), NO_COLOR="1")
    terminal.process.stdin.write(joined(host.lines))

    def is_shown():
        terminal.process.stdin.write(b"\n" * 200_000)
        return b"Verifying" in terminal.shown

    terminal.wait_until(is_shown)
    status, shown = terminal.finish()
    assert status == 0 and b"\r\x1b[KVerdict: intact" in shown


@pytest.mark.parametrize(("typed", "wanted"), [(PASSPHRASE, 0), (b"wrong guess", 2)])
def test_an_encrypted_key_asks_on_the_terminal(desk, host, typed, wanted):
    desk.write("auditor.key", desk.auditor.pem(PASSPHRASE))
    terminal = Terminal(desk, desk.arguments("-", witness=host.lines[-1:]))
    terminal.process.stdin.write(joined(host.lines))
    terminal.process.stdin.flush()
    terminal.wait_until(lambda: b"passphrase" in terminal.shown.lower())
    os.write(terminal.master, typed + b"\n")
    status, shown = terminal.finish()
    assert status == wanted and typed not in shown


def test_an_encrypted_key_without_a_terminal_says_so(desk, host):
    desk.write("auditor.key", desk.auditor.pem(PASSPHRASE))
    assert "terminal" in desk.check(host.lines)["problems"][0]["message"]


@pytest.mark.parametrize("command", [["verify"], ["verify", "--json"], ["cat"]], ids=" ".join)
def test_hostile_names_stay_text(desk, hostile_arguments, command):
    for arguments in (
        hostile_arguments,
        [*hostile_arguments, "absent\x1b[2J\n\udcff"],
        ["--bad\x1b[2J"],
    ):
        run = desk.run(*command, *arguments)
        shown = (run.stderr + (b"" if command == ["cat"] else run.stdout)).decode()
        assert "\\x1b" in shown
        assert all(c == "\n" or unicodedata.category(c) not in ("Cc", "Cf") for c in shown)
        assert "\nVerdict: intact" not in shown


def test_json_gives_names_in_their_escaped_form(desk, hostile_arguments):
    finding = desk.verify(*hostile_arguments).finding("altered")
    assert finding["file"].startswith("é\\x1b[2J\\xe2\\x80\\xae\\xc2\\x9b\\xff")
    assert finding["node"].startswith("é\\x1b[2J")


@pytest.mark.parametrize(("name", "is_noted"), [("auth.log", True), ("audit.log.1", False)])
def test_an_audit_log_under_another_name_is_pointed_out(desk, host, name, is_noted):
    desk.write(name, host.lines)
    run = desk.run("verify", name, witness=host.lines[-1:])
    assert (run.returncode, b"was read as the kernel's audit log" in run.stdout) == (0, is_noted)
