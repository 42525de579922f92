# SPDX-License-Identifier: MIT
"""What `sign` and `public sign` share: no signal, overlap, full disk or attribute loses a line."""

import contextlib
import json
import os
import re
import signal
import subprocess

import pytest
from signed_files import NONCE, Signer, lines, wait_for


class Piped:
    """One of the two signers, for the log logs/app.log."""

    def __init__(self, site, kind):
        self.site, self.is_public = site, kind != "sign"
        self.log = site / "logs/app.log"
        self.seals = site / f"logs/app.log.{'sig' if self.is_public else 'seals'}"
        self.log.parent.mkdir()
        words = ["sign", "--state", "state"]
        if self.is_public:
            blocks = ["--blocks", "700", "--block-size", "4"] * (kind == "bafi")
            site.run("public", "keygen", "--scheme", kind, *blocks, "k")
            words = ["public", "sign", "--signer", "k.signer"]
        self.command = [site.quicklog.path, *words]

    def start(self, *options):
        command = [*self.command, "--confirm", *options, "logs/app.log"]
        self.site.signers.append(Signer(command, self.site.folder))
        return self.site.signers[-1].confirmed()

    def sign(self, text, *options, prefix=()):
        command = [*prefix, *self.command, *options, "logs/app.log"]
        return subprocess.run(
            command, cwd=self.site.folder, input=text, capture_output=True, check=False
        )

    def count(self, why):
        return self.seals.read_text().count(f" why={why} ")

    def verdict(self):
        if self.is_public:
            assert self.sign(b"", "--nonce", NONCE).returncode == 0
            words = ["public", "verify", "--pub", "k.pub", "--nonce", NONCE, "--json"]
            report = json.loads(self.site.run(*words, "logs/app.log", status=None).stdout)
        else:
            self.site.ask()
            report = self.site.verify("logs/app.log")
        return report["verdict"], report["uncovered"]


@pytest.fixture(params=["sign", "logcrypt", "bafi"])
def piped(site, request):
    return Piped(site, request.param)


def test_an_old_signer_hands_late_lines_to_its_successor(piped):
    old = piped.start()
    old.send(b"one\n")
    new = piped.start()
    new.send(b"two\n")
    old.process.terminate()
    wait_for(lambda: piped.count("open") == 2)
    old.send(b"three\n")
    new.send(b"four\n")
    old.process.stdin.write(b"unfinished")
    assert old.finish() == (0, b"")
    new.send(b"five\n")
    assert new.finish() == (0, b"")
    assert piped.log.read_bytes() == b"one\ntwo\nthree\nfour\nunfinished\nfive\n"
    assert (piped.count("open"), piped.verdict()) == (2, ("intact", 0))


@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGQUIT])
def test_a_kill_after_a_stop_finds_the_stream_closed(piped, stop):
    signer = piped.start()
    signer.send(b"one\n")
    signer.process.send_signal(stop)
    wait_for(lambda: piped.count("close") == 1)
    signer.send(b"last words\n")
    wait_for(lambda: piped.count("close") == 2)
    signer.finish(signal.SIGKILL)
    assert (piped.log.read_bytes(), piped.verdict()) == (b"one\nlast words\n", ("intact", 0))


def test_no_signal_of_a_rotation_script_ends_a_signer(piped):
    signer = piped.start()
    for number in (signal.SIGHUP, signal.SIGUSR1, signal.SIGUSR2, signal.SIGALRM, signal.SIGWINCH):
        signer.process.send_signal(number)
        signer.send(b"still here\n")
    assert (piped.count("close"), signer.finish()) == (0, (0, b""))


def test_a_line_is_never_joined_to_an_earlier_run_s(piped):
    for text in (b"pay 10", b"00 more\n"):
        assert piped.sign(text).returncode == 0
    assert (piped.log.read_bytes(), piped.verdict()) == (b"pay 10\n00 more\n", ("intact", 0))


@contextlib.contextmanager
def append_only(*paths):
    if subprocess.run(["chattr", "+a", *paths], check=False).returncode:
        pytest.skip("needs root, and a file system that has chattr +a")
    try:
        yield
    finally:
        subprocess.run(["chattr", "-a", *paths], check=True)


def test_an_append_only_log_that_cannot_grow(piped):
    piped.sign(b"first\n")
    with append_only(piped.log, piped.seals, piped.log.parent):
        done = piped.sign(lines(0, 900, b"x" * 300), prefix=["prlimit", "--fsize=100001"])
        assert done.returncode == 1, done.stderr
        assert piped.sign(b"alice logged in\n").returncode == 0
        assert piped.verdict() == ("intact", 0)
    assert piped.log.read_bytes().endswith(b"\nalice logged in\n")


def test_append_only_seals_outlast_a_rotation(piped):
    signer = piped.start()
    signer.send(b"old\n")
    with append_only(piped.seals):
        piped.log.rename(piped.log.with_name("app.log.1"))
        wait_for(lambda: signer.send(b"new\n") or piped.log.exists())
        assert signer.finish() == (0, b"")
    assert piped.verdict() == ("intact", 0)


FILL_A_DISK = """set -e
mount -t tmpfs -o size=$0 tmpfs logs
"$@" logs/app.log <input && exit 9
cp logs/* copy
"""


@pytest.mark.parametrize("size", ["64k", "300k"])
def test_a_full_disk_leaves_a_closed_and_intact_log(piped, size):
    site = piped.site
    unshare = ["unshare", "--mount", *["--map-root-user"] * (os.geteuid() != 0)]
    if subprocess.run([*unshare, "true"], check=False).returncode:
        pytest.skip("needs a mount namespace")
    (site / "copy").mkdir()
    site.write("input", text := lines(0, 2000, b"y" * 500))
    command = [*unshare, "sh", "-c", FILL_A_DISK, size, *piped.command]
    done = subprocess.run(command, cwd=site.folder, capture_output=True, check=False)
    assert done.returncode == 0 and b"No space left" in done.stderr, done.stderr
    (site / "copy").replace(site / "logs")
    stored = piped.log.read_bytes()
    assert stored.endswith(b"\n") and text.startswith(stored)
    assert (piped.count("close"), piped.verdict()) == (1, ("intact", 0))


def test_a_public_signer_takes_no_lines_of_another_log(site):
    piped = Piped(site, "logcrypt")
    piped.start()
    done = site.run(*piped.command[1:], "other.log", input=b"astray\n", status=1)
    assert (b"is in use" in done.stderr, piped.log.read_bytes()) == (True, b"")


def test_a_nonce_is_handed_to_the_running_public_signer(site):
    piped = Piped(site, "logcrypt")
    piped.start()
    assert piped.sign(b"line\n", "--nonce", NONCE).returncode == 0
    assert re.search(f"why=ask .* nonce={NONCE}", piped.seals.read_text())
