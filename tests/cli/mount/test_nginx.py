# SPDX-License-Identifier: MIT
"""Stock nginx, with unprivileged workers under load, and stock logrotate."""

import contextlib
import http.client
import os
import platform
import re
import signal
import socket
import subprocess
import tempfile
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from qlguest.packages import library_folders, unpack
from sealed_folder import PATIENCE, SOURCES, Site, needs_fuse, needs_root, run, wait_for

pytestmark = [needs_fuse, needs_root]
ARCH = platform.machine().replace("aarch64", "arm64")
CLIENTS, REQUESTS = 8, 1500

NGINX = """daemon off; user nobody nogroup; worker_processes 4;
pid {root}/nginx.pid; error_log {mount}/error.log notice;
events {{}}
http {{
    client_body_temp_path {root}/t; proxy_temp_path {root}/t; fastcgi_temp_path {root}/t;
    uwsgi_temp_path {root}/t; scgi_temp_path {root}/t;
    log_format short "$pid $request";
    access_log {mount}/access.log short;
    keepalive_requests 50;
    server {{ listen 127.0.0.1:{port} reuseport; return 200; }}
}}
"""
LOGROTATE = """{mount}/access.log {{
    rotate 5
    compress
    delaycompress
    create 0640 nobody root
    postrotate
        kill -USR1 {pid}
    endscript
}}
"""


def stock(package):
    libraries = ":".join(map(str, library_folders([package], ARCH)))
    return ["env", f"LD_LIBRARY_PATH={libraries}", unpack(package, ARCH) / "usr/sbin" / package]


@contextlib.contextmanager
def reserved_port():
    """nginx shares it, and no other test is given it meanwhile."""
    with socket.socket() as holder:
        holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEPORT, 1)
        holder.bind(("127.0.0.1", 0))
        yield holder.getsockname()[1]


def request(port, client, enough):
    """Returns the paths that it asked for."""
    connection = http.client.HTTPConnection("127.0.0.1", port, timeout=PATIENCE)
    sent = []
    while len(sent) < REQUESTS or not enough.is_set():
        sent.append(f"/{client}/{len(sent)}")
        connection.request("GET", sent[-1])
        response = connection.getresponse()
        assert (response.status, response.read()) == (200, b"")
    connection.close()
    return sent


def serve_through_a_rotation(site, mount, port):
    root, log, enough = site.root, mount / "access.log", threading.Event()
    (root / "nginx.conf").write_text(NGINX.format(root=root, mount=mount, port=port))
    options = ["-e", mount / "error.log", "-p", root, "-c", root / "nginx.conf"]
    with (
        subprocess.Popen([*stock("nginx"), *options]) as nginx,
        ThreadPoolExecutor(CLIENTS) as pool,
    ):
        try:
            wait_for((root / "nginx.pid").exists)
            (root / "rotate.conf").write_text(LOGROTATE.format(mount=mount, pid=nginx.pid))
            clients = [pool.submit(request, port, client, enough) for client in range(CLIENTS)]
            wait_for(lambda: log.stat().st_size > 20_000)
            rotate(site)
            wait_for(lambda: log.stat().st_size > 20_000)
            enough.set()
            return [path for client in clients for path in client.result()]
        finally:
            enough.set()
            # A request is logged after its answer, and this signal lets the workers finish.
            nginx.send_signal(signal.SIGQUIT)


def rotate(site):
    run(*stock("logrotate"), "-f", "-s", site.root / "rotate.state", site.root / "rotate.conf")


@pytest.mark.parametrize("source", SOURCES)
def test_nginx_logs_through_the_mount(source):
    with tempfile.TemporaryDirectory() as folder, Site(Path(folder), source) as site:
        os.chmod(folder, 0o755)
        with site.mounted() as mount, reserved_port() as port:
            sent = serve_through_a_rotation(site, mount, port)
        logs = [(site.folder / name).read_text() for name in ["access.log.1", "access.log"]]
        found = re.findall(r"(?m)^(\d+) GET (\S+) HTTP/1.1$", "".join(logs))
        assert sorted(path for _, path in found) == sorted(sent)
        assert all(logs) and len({worker for worker, _ in found}) > 1
        assert not re.search(r"\[(alert|crit|emerg)\]", (site.folder / "error.log").read_text())
        report = site.verify(*site.witness(), "--receipt", "receipt", folder=site.copy())
        assert (report.outcome, report.ranges()) == ("intact", [])

        # The next rotation compresses, and so removes, the older file.
        configuration = site.root / "rotate.conf"
        configuration.write_text(re.sub("kill .*", "true", configuration.read_text()))
        with site.mounted():
            rotate(site)
        assert (site.folder / "access.log.2.gz").exists()
        assert site.verify(*site.witness()).outcome == "intact"
        assert site.verify(*site.witness(), "--since", "receipt").outcome == "intact"
