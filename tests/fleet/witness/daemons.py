# SPDX-License-Identifier: MIT
"""rsyslog on loopback, run from the files that we ship, and the certificates that it needs."""

import os
import pwd
import re
import shutil
import socket
import subprocess
import time

from qlguest.packages import library_folders, unpack
from qlguest.paths import REPOSITORY, triplet

ARCH = "x86_64"
PACKAGES = ("rsyslog", "rsyslog-relp")
SHIPPED = REPOSITORY / "packaging/rsyslog"
PATIENCE = 45
SEAL = re.compile(rb"audit\([0-9.:]+\): op=quicklog-seal [ -~]*? mac=[0-9a-f]{32}")


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def text_of(path):
    return path.read_bytes() if path.exists() else b""


class Authority:
    def __init__(self, folder):
        self.folder = folder
        self._request("ca", "Test CA")

    def _request(self, stem, name, *more):
        key = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes"]
        files = ["-keyout", f"{stem}.key", "-out", f"{stem}.pem", "-subj", f"/CN={name}"]
        command = ["openssl", "req", "-x509", *key, *files, *more]
        subprocess.run(command, cwd=self.folder, check=True, capture_output=True)

    def files(self, name):
        """What goes in /etc/quicklog/tls on the machine of that name."""
        if not (self.folder / f"{name}.pem").exists():
            self._request(
                name,
                name,
                *("-CA", "ca.pem", "-CAkey", "ca.key", "-addext", f"subjectAltName=DNS:{name}"),
                *("-addext", "basicConstraints=CA:FALSE"),
            )
        sources = {"ca.pem": "ca.pem", "cert.pem": f"{name}.pem", "key.pem": f"{name}.key"}
        return {
            f"/etc/quicklog/tls/{file}": (self.folder / source).read_bytes()
            for file, source in sources.items()
        }


class Rsyslog:
    """A shipped file's paths move below `root`, and its address to a port of the loopback."""

    def __init__(self, root, settings, files):
        self.root = root
        self.process = None
        for path, content in files.items():
            (root / path[1:]).parent.mkdir(parents=True, exist_ok=True)
            (root / path[1:]).write_bytes(content)
        self.queue = root / "spool"
        self.queue.mkdir(parents=True)
        settings = re.sub(r'(?<=[" ])/(etc|var)/', rf"{root}/\1/", settings)
        settings = settings.replace("@HELPERDIR@", str(shutil.copytree(SHIPPED, root / "helpers")))
        (root / "rsyslog.conf").write_text(f'global(workDirectory="{self.queue}")\n{settings}')

    def start(self):
        modules = [unpack(name, ARCH) / f"usr/lib/{triplet(ARCH)}/rsyslog" for name in PACKAGES]
        command = ["setpriv", "--pdeathsig", "KILL", unpack("rsyslog", ARCH) / "usr/sbin/rsyslogd"]
        command += ["-n", "-iNONE", "-f", self.root / "rsyslog.conf"]
        command += ["-M", ":".join(f"{folder}/" for folder in modules)]
        libraries = ":".join(map(str, library_folders(PACKAGES, ARCH)))
        environment = {"PATH": os.environ["PATH"], "LD_LIBRARY_PATH": libraries}
        # Its own messages would otherwise go to this machine's syslog.
        environment["RSYSLOG_DFLT_LOG_INTERNAL"] = "1"
        with (self.root / "errors").open("ab") as errors:
            self.process = subprocess.Popen(command, env=environment, stdout=errors, stderr=errors)

    def drop_privileges(self):
        """As Ubuntu's rsyslog.conf does, with the key's owner and mode that the manual gives."""
        nobody = pwd.getpwnam("nobody")
        with (self.root / "rsyslog.conf").open("a") as settings:
            settings.write(
                f"$PrivDropToUserID {nobody.pw_uid}\n$PrivDropToGroupID {nobody.pw_gid}\n"
            )
        (self.root / "var/log").mkdir(parents=True, exist_ok=True)
        key = self.root / "etc/quicklog/tls/key.pem"
        for path, mode in ((key, 0o640), (self.root / "var/log", 0o775), (self.queue, 0o770)):
            os.chown(path, 0, nobody.pw_gid)
            path.chmod(mode)

    def stop(self, kill=True):
        if self.process:
            self.process.kill() if kill else self.process.terminate()
            self.process.wait(PATIENCE)
            self.process = None

    @property
    def errors(self):
        return (self.root / "errors").read_text()


def shipped(name, old, new):
    text = (SHIPPED / name).read_text()
    assert old in text
    return text.replace(old, new)


class Collector(Rsyslog):
    def __init__(self, root, files, port):
        self.port = port
        address = f'address="127.0.0.1" port="{port}"'
        own_messages = 'action(type="omfile" file="/var/log/messages")\n'
        settings = shipped("collector.conf", 'port="2514"', address) + own_messages
        super().__init__(root, settings, files)
        self.file = root / "var/log/quicklog-witness/seals.log"

    def start(self):
        super().start()
        wait_until(self._listens)

    def _listens(self):
        assert self.process.poll() is None, self.errors
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0

    def seals(self):
        return set(SEAL.findall(text_of(self.file)))


class Forwarder(Rsyslog):
    def __init__(self, root, files, port):
        address = 'target="collector.example.org" port="2514"'
        settings = shipped("host.conf", address, f'target="127.0.0.1" port="{port}"')
        super().__init__(root, settings, files)
