# SPDX-License-Identifier: MIT
"""An auditor and hosts in folders, for `init`, `add` and `check`.

The hosts run the real `quicklog`, and a thread here does their kernels' part. ssh is a script, or
the real one with a real sshd behind a pipe. Neither way opens a socket to anything.
"""

import os
import random
import re
import subprocess
import threading
import time
from pathlib import Path

from mock_fleet import BUILD, Results
from mock_host import MockHost
from qlguest.sshd import write_sshd
from reference.keys import Enrolment, KeyPair
from reference.machine import Machine, joined

# On each host's PATH. Before `serve` runs, the kernel's answer must be ready.
QUICKLOG = """#!/bin/sh
[ "$1" = serve ] || exec {program} "$@"
read -r request
echo "$QUICKLOG_ROOT $request" >{asked}
read -r _ <"$QUICKLOG_ROOT/answered"
exec {program} serve <<END
$request
END
"""
# The last two arguments are [USER@]HOST and the command.
SSH = """#!/bin/bash
destination=${{*: -2:1}}
root={hosts}/${{destination##*@}}
[ -d "$root" ] || {{ echo "ssh: connect to host: No route to host" >&2; exit 255; }}
printf '%s\\n' "$@" >"$root/arguments"
[ ! -e "$root/login" ] || . "$root/login"
export QUICKLOG_ROOT=$root HOME=$root/home PATH={host_path} MOCK_USER=${{destination%@*}}
exec sh -c "${{*: -1}}"
"""
ID = '#!/bin/sh\n[ "${MOCK_USER:-root}" = root ] && echo 0 || echo 1000\n'
SUDO = """#!/bin/sh
[ "$1 $MOCK_USER" = "-n admin" ] || { echo "sudo: a password is required" >&2; exit 1; }
shift
echo "$*" >>"$QUICKLOG_ROOT/sudo.log"
exec "$@"
"""


def write_program(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    path.chmod(0o755)


class SiteHost(MockHost):
    """It has the packages, and no signer until it boots."""

    def __init__(self, root, site):
        super().__init__(root, site.execute)
        self.site, self.machine, self.written_lines = site, None, 0
        self.log.write_bytes(b"")
        (root / "home").mkdir()
        os.mkfifo(root / "answered")

    def boot(self, line=None):
        lines = [line] if line else self.site.hosts_file.read_text().splitlines()
        line = [each for each in lines if f" {self.root.name}:" in each][-1]
        self.machine = Machine(Enrolment.parse(self.site.key, line), self.site.rng)
        self.machine.clock_ms, self.written_lines = int(time.time() * 1000), 0
        self.machine.boot()
        self.signer(state="open", host=self.machine.host.host)
        self.work()

    def flush(self):
        with self.log.open("ab") as log:
            log.write(joined(self.machine.lines[self.written_lines :]))
        self.written_lines = len(self.machine.lines)

    def work(self):
        self.machine.segments(2)
        self.flush()

    def seal(self, request):
        if self.machine and (found := re.search(r"nonce=(\w+)", request)):
            nonce = found[1]
            seal = self.machine.seal("ask", nonce).partition(b"msg=")[2]
            self.answer("seal", nonce, seal.decode())
            self.flush()


class Site:
    def __init__(self, folder):
        self.folder, self.dir = folder, folder / "auditor"
        self.hosts_file, self.archive = self.dir / "hosts", self.dir / "archive"
        self.hosts, self.rng = {}, random.Random(0)
        self.host_path = f"{folder}/host-bin:/usr/bin:/bin"
        self.environment = os.environ | {
            "PATH": f"{folder}/bin:{os.environ['PATH']}",
            "QUICKLOG_DIR": str(self.dir),
            "QUICKLOG_ROOT": str(folder),  # so that no alert reaches this machine's syslog
        }
        self.asked = folder / "asked"
        os.mkfifo(self.asked)
        write_program(
            folder / "bin/ssh", SSH.format(hosts=folder / "hosts", host_path=self.host_path)
        )
        write_program(
            folder / "host-bin/quicklog",
            QUICKLOG.format(program=BUILD / "quicklog", asked=self.asked),
        )
        write_program(folder / "host-bin/id", ID)
        write_program(folder / "host-bin/sudo", SUDO)
        self.kernels = threading.Thread(target=self.answer_nonces, daemon=True)

    def __enter__(self):
        self.kernels.start()
        assert self.run("init").returncode == 0
        self.key = KeyPair.load(self.dir / "auditor.key")
        return self

    def __exit__(self, *_):
        self.asked.write_text("stop\n")
        self.kernels.join()

    def answer_nonces(self):
        with open(os.open(self.asked, os.O_RDWR)) as requests:
            for line in iter(requests.readline, "stop\n"):
                root = Path(line.split()[0])
                self.hosts[root.name].seal(line)
                (root / "answered").write_text("\n")

    def host(self, name):
        self.hosts[name] = SiteHost(self.folder / "hosts" / name, self)
        return self.hosts[name]

    def watch(self, name, *options, user="root"):
        """A new host, added and booted."""
        host = self.host(name)
        done = self.run("add", "--name", name, *options, f"{user}@{name}")
        assert done.returncode == 0, done.stderr
        host.boot()
        return host

    def execute(self, *words, **options):
        command = [BUILD / "quicklog", *map(str, words)]
        options = {"cwd": self.folder, "timeout": 600, "stdin": subprocess.DEVNULL} | options
        return subprocess.run(command, capture_output=True, text=True, check=False, **options)

    def run(self, *words, **options):
        return self.execute(*words, **({"env": self.environment} | options))

    def check(self, *words):
        return Results(self.run("check", "--results", "-", *words))

    def use_real_ssh(self):
        """Returns an ssh configuration whose key `admin` logs in to any host, as this user."""
        (self.folder / "bin/ssh").unlink()
        for name in "host_key", "admin":
            self.ssh_keygen(name)
        sshd = write_sshd(self.folder)
        root = f"{self.folder}/hosts/%h"
        keys = f"{self.folder}/admin.pub {root}/home/.ssh/authorized_keys"
        variables = f"QUICKLOG_ROOT={root} HOME={root}/home PATH={self.host_path}"
        (self.folder / "known_hosts").write_text("* " + (self.folder / "host_key.pub").read_text())
        (self.folder / "ssh_config").write_text(
            f"UserKnownHostsFile {self.folder}/known_hosts\nIdentityAgent none\n"
            f"IdentityFile {self.folder}/admin\n"
            f"ProxyCommand {sshd} -i -E /dev/null -f /dev/null -h {self.folder}/host_key"
            f" -o StrictModes=no -o 'AuthorizedKeysFile {keys}' -o 'SetEnv {variables}'\n"
        )
        return self.folder / "ssh_config"

    def ssh_keygen(self, name):
        path = self.folder / name
        subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", path], check=True)
        return path
