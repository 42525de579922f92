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
from signed_files import wait_for

ARCH = os.uname().machine.replace("aarch64", "arm64")

RSYSLOG = """
module(load="imuxsock" SysSock.Use="off")
module(load="omprog")
input(type="imuxsock" Socket="{folder}/log.socket" ruleset="sealed")
ruleset(name="sealed") {{
  action(type="omprog" binary="{sign} --confirm {folder}/app.log" confirmMessages="on"
         action.resumeRetryCount="-1" action.resumeInterval="1")
}}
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
CustomLog "|{sign} --linger 3600 {folder}/app.log" "%h %t %r"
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
    paths = [path for path in site.folder.glob("app.log*") if "seals" not in path.name]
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


def test_as_rsyslogs_omprog(site):
    site.write("rsyslog.conf", RSYSLOG.format(**names_for(site)).encode())
    modules = next(unpack("rsyslog", ARCH).rglob("omprog.so")).parent
    options = ["-n", "-iNONE", "-f", site / "rsyslog.conf", "-M", modules]
    with (
        daemon(site, "rsyslog", "usr/sbin/rsyslogd", *options) as process,
        socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as sender,
    ):
        wait_for(lambda: sender.connect_ex(str(site / "log.socket")) == 0)
        exercise(
            site,
            process,
            lambda number: sender.send(b"<38>sshd[1]: event-%d" % number),
            lambda: process.send_signal(signal.SIGHUP),
        )
    wait_for(lambda: site.seals()[-1]["why"] == "close")


def is_read(link):
    """Whether the server has read all that was sent on the connection."""
    ours, theirs = (f"0100007F:{end[1]:04X}" for end in (link.getsockname(), link.getpeername()))
    sockets = [line.split() for line in Path("/proc/net/tcp").read_text().splitlines()]
    queues = [each[4] for each in sockets if {*each[1:3]} == {ours, theirs}]
    return queues == ["00000000:00000000"] * 2


def test_as_apaches_piped_log(site):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    user = "" if os.geteuid() else "User #65534\nGroup #65534"
    text = APACHE.format(port=port, root=unpack("apache2-bin", ARCH), user=user, **names_for(site))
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
        exercise(site, process, request, restart_gracefully)
    wait_for(lambda: site.seals()[-1]["why"] == "close")
