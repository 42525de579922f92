# SPDX-License-Identifier: MIT
"""Debian's rsyslog and Apache, unpacked and not installed, through logrotate and kill -9."""

import contextlib
import gzip
import http.client
import os
import re
import signal
import socket
import subprocess
from pathlib import Path

from qlguest.packages import library_folders, unpack
from signed_files import NONCE, wait_for

ARCH = os.uname().machine.replace("aarch64", "arm64")

RSYSLOG = """
global(workDirectory="{folder}")
module(load="imuxsock" SysSock.Use="off")
input(type="imuxsock" Socket="{folder}/log.socket")
"""

APACHE = """
ServerName localhost
Listen 127.0.0.1:{port}
LoadModule mpm_prefork_module {root}/usr/lib/apache2/modules/mod_mpm_prefork.so
LoadModule authz_core_module {root}/usr/lib/apache2/modules/mod_authz_core.so
StartServers 2
{user}
PidFile pid
DocumentRoot .
ErrorLog errors
CustomLog "|{sign} {folder}/app.log" "%h %t %r"
"""


@contextlib.contextmanager
def daemon(site, package, program, *arguments):
    settings = {"LD_LIBRARY_PATH": ":".join(map(str, library_folders([package], ARCH)))}
    command = [unpack(package, ARCH) / program, *arguments]
    process = subprocess.Popen(command, cwd=site.folder, env=settings, start_new_session=True)
    try:
        yield process
    finally:
        process.terminate()
        process.wait(60)


def signers_of(process):
    found = []
    for children in Path(f"/proc/{process.pid}/task").glob("*/children"):
        with contextlib.suppress(OSError):
            for pid in children.read_text().split():
                if b"sign" in Path(f"/proc/{pid}/cmdline").read_bytes().split(b"\0"):
                    found.append(int(pid))
    return found


def numbers_in(data):
    return {int(number) for number in re.findall(rb"event-(\d+)", data)}


def logged(site):
    paths = [path for path in site.folder.glob("app.log*") if not re.search("seals|sig", path.name)]
    return numbers_in(
        b"".join((gzip.open if p.suffix == ".gz" else open)(p, "rb").read() for p in paths)
    )


def exercise(site, process, emit, restart):
    """Returns once events 0 to 59 are logged, with the daemon running."""

    def burst(first):
        for number in range(first, first + 15):
            emit(number)
        wait_for(lambda: logged(site) >= set(range(first + 15)))

    burst(0)
    site.rotate("create", "compress", "delaycompress", files="app.log app.log.seals")
    burst(15)
    site.rotate("create", "compress", "delaycompress", files="app.log app.log.seals")
    restart()
    burst(30)
    site.ask()
    report, printed = site.cat()
    assert (report.outcome, numbers_in(printed)) == ("intact", set(range(45)))

    (killed,) = wait_for(lambda: len(pids := signers_of(process)) == 1 and pids)
    os.kill(killed, signal.SIGKILL)
    wait_for(lambda: killed not in signers_of(process))
    burst(45)
    site.ask(nonce="f" * 16)
    report, printed = site.cat(nonce="f" * 16)
    assert (report.outcome, numbers_in(printed)) == ("incomplete unclosed", set(range(60)))


def names_for(site):
    return {"folder": site.folder, "sign": f"{site.quicklog.path} sign --state {site / 'state'}"}


@contextlib.contextmanager
def rsyslog(site, page):
    """Runs the manual's own settings, with this site's paths. Yields it, and a way to log."""
    ours = re.search(r'(?s)```\n(module\(load="omprog"\).*?)```', page.read_text())[1]
    ours = ours.replace("/usr/bin/quicklog sign", names_for(site)["sign"])
    ours = ours.replace("/var/log/auth-sealed.log", str(site / "app.log"))
    ours = ours.replace("/var/log/", f"{site.folder}/")
    site.write("rsyslog.conf", (RSYSLOG.format(folder=site.folder) + ours).encode())
    modules = next(unpack("rsyslog", ARCH).rglob("omprog.so")).parent
    options = ["-n", "-iNONE", "-f", site / "rsyslog.conf", "-M", modules]
    with (
        daemon(site, "rsyslog", "usr/sbin/rsyslogd", *options) as process,
        socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as sender,
    ):
        wait_for(lambda: sender.connect_ex(str(site / "log.socket")) == 0)
        yield process, lambda number: sender.send(b"<38>sshd[1]: event-%d" % number)


def test_as_rsyslogs_omprog(site, repository):
    with rsyslog(site, repository / "docs/files.md") as (process, emit):
        exercise(site, process, emit, lambda: process.send_signal(signal.SIGHUP))
    wait_for(lambda: site.seals()[-1]["why"] == "close")


def test_rsyslog_keeps_what_comes_while_the_signer_fails(site, repository):
    complaints = site / "quicklog-sign.errors"
    (site / "state").rename(site / "away")
    # The second run finds many lines in its queue, and is stopped with some of them in hand.
    for first in (0, 10):
        complaints.write_text("")
        with rsyslog(site, repository / "docs/files.md") as (_, emit):
            for number in range(first, first + 10):
                emit(number)
            wait_for(lambda: complaints.read_text().count("state") > 3)
    with rsyslog(site, repository / "docs/files.md") as (_, emit):
        for number in range(20, 45):
            emit(number)
        (site / "away").rename(site / "state")
        wait_for(lambda: logged(site) == set(range(45)), 15)
    site.ask()
    report, printed = site.cat()
    assert (report.outcome, numbers_in(printed)) == ("intact", set(range(45)))


def is_read(link):
    """Whether the server has read all that was sent on the connection."""
    ours, theirs = (f"0100007F:{end[1]:04X}" for end in (link.getsockname(), link.getpeername()))
    sockets = [line.split() for line in Path("/proc/net/tcp").read_text().splitlines()]
    queues = [each[4] for each in sockets if {*each[1:3]} == {ours, theirs}]
    return queues == ["00000000:00000000"] * 2


@contextlib.contextmanager
def apache(site, sign):
    """Yields it, a way to have an event logged, and one to restart it."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    user = "" if os.geteuid() else "User #65534\nGroup #65534"
    root = unpack("apache2-bin", ARCH)
    text = APACHE.format(port=port, root=root, user=user, folder=site.folder, sign=sign)
    site.write("apache.conf", text.encode())

    def has_resumed(times):
        errors = site / "errors"
        return errors.exists() and errors.read_text().count("resuming normal") == times

    def request(number):
        with contextlib.closing(http.client.HTTPConnection("127.0.0.1", port, timeout=60)) as link:
            link.request("GET", f"/event-{number}")
            link.getresponse().read()

    def restart_gracefully():
        """An old worker is in the middle of a request, and logs it after the restart."""
        with socket.create_connection(("127.0.0.1", port), timeout=60) as link:
            link.sendall(b"POST /straggler HTTP/1.1\r\nHost: localhost\r\n")
            wait_for(lambda: is_read(link))
            process.send_signal(signal.SIGUSR1)
            wait_for(lambda: has_resumed(2))
            link.sendall(b"Connection: close\r\n\r\n")
            assert link.makefile("rb").read().startswith(b"HTTP/1.1 4")
        wait_for(lambda: b"/straggler" in (site / "app.log").read_bytes())
        wait_for(lambda: len(signers_of(process)) == 1)

    options = ["-DFOREGROUND", "-d", site.folder, "-f", "apache.conf"]
    with daemon(site, "apache2-bin", "usr/sbin/apache2", *options) as process:
        wait_for(lambda: has_resumed(1))
        yield process, request, restart_gracefully


def test_as_apaches_piped_log(site):
    with apache(site, names_for(site)["sign"]) as running:
        exercise(site, *running)
    wait_for(lambda: site.seals()[-1]["why"] == "close")


def test_as_apaches_piped_public_log(site):
    site.run("public", "keygen", "k")
    keys = ["--signer", site / "k.signer"]
    with apache(site, f"{site.quicklog.path} public sign --signer {keys[1]}") as running:
        _, request, restart_gracefully = running
        request(0)
        restart_gracefully()
        request(1)
        wait_for(lambda: logged(site) == {0, 1})
    site.run("public", "sign", *keys, "--nonce", NONCE, "app.log")
    done = site.run("public", "verify", "--pub", "k.pub", "--nonce", NONCE, "app.log")
    assert b"Records: 3 authentic, 0 damaged, 0 uncovered" in done.stdout
