# SPDX-License-Identifier: MIT
"""Shards under GNU parallel, over ssh, between network namespaces that only this test can reach."""

import contextlib
import os
import platform
import shlex
import shutil
import subprocess
import time

import pytest
from mock_fleet import BUILD, Fleet, Results
from qlguest.packages import library_folders, unpack

pytestmark = pytest.mark.skipif(os.geteuid() != 0, reason="network namespaces and sshd need root")

ARCH = platform.machine()
PATIENCE = 120
# What a worker has to itself is in /run/own. Its first process is sshd, so all ends with that.
BOOT = """set -e
mount -t tmpfs none /run; mkdir /run/sshd /run/own
mount --bind "$1" /run/own
mount --bind "$1/passwd" /etc/passwd; mount --bind "$1/shadow" /etc/shadow
echo; read -r _
ip address add "$2/24" dev eth0; ip link set eth0 up
exec "$3" -D -E /run/own/log -f /run/own/sshd_config"""
SSHD_CONFIG = """ListenAddress {address}
HostKey {folder}/host_key
AuthorizedKeysFile {folder}/user_key.pub
StrictModes no
PasswordAuthentication no
PidFile none
"""
SSH_CONFIG = """IdentityFile {folder}/user_key
IdentitiesOnly yes
IdentityAgent none
UserKnownHostsFile {folder}/known_hosts
BatchMode yes
ConnectTimeout 60
ServerAliveInterval 10
"""


def wait_for(condition):
    deadline = time.monotonic() + PATIENCE
    while not (result := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return result


class Cluster:
    def __init__(self, fleet, stack):
        self.fleet, self.stack = fleet, stack
        self.folder = fleet.folder / "cluster"
        self.folder.mkdir()
        self.workers = {}
        for key in "host_key", "user_key":
            subprocess.run(
                ["ssh-keygen", "-qN", "", "-ted25519", "-f", self.folder / key], check=True
            )
        (self.folder / "known_hosts").write_text("* " + (self.folder / "host_key.pub").read_text())
        (self.folder / "config").write_text(SSH_CONFIG.format(folder=self.folder))
        self.controller = self.start(["unshare", "--net", "sh", "-c", "echo; read -r _"])
        self.inside = ["nsenter", "--net", "--target", str(self.controller.pid)]

    def start(self, command, **options):
        """Returns once the process is in its namespaces."""
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        process = self.stack.enter_context(subprocess.Popen(command, **pipes, **options))
        self.stack.callback(process.kill)
        assert process.stdout.readline() == b"\n"
        return process

    def add_worker(self, key):
        number = len(self.workers) + 1
        own, address = self.folder / f"worker{number}", f"10.0.{number}.2"
        own.mkdir()
        shutil.copy(self.fleet.folder / key, own / "key")
        (own / "witness").touch()
        (own / "passwd").write_text(
            "root:x:0:0::/run/own:/bin/sh\nsshd:x:99:99::/run/sshd:/bin/false\n"
        )
        (own / "shadow").write_text("root:*:::::::\n")
        (own / "sshd_config").write_text(SSHD_CONFIG.format(address=address, folder=self.folder))
        sshd = unpack("openssh-server", ARCH) / "usr/sbin/sshd"
        libraries = library_folders(["openssh-server"], ARCH)
        worker = self.start(
            [
                "unshare",
                "--net",
                "--mount",
                "--pid",
                "--kill-child",
                "sh",
                "-c",
                BOOT,
                "-",
                own,
                address,
                sshd,
            ],
            env={"PATH": os.environ["PATH"], "LD_LIBRARY_PATH": ":".join(map(str, libraries))},
        )
        for words in (
            f"link add to{number} type veth peer name eth0 netns {worker.pid}",
            f"address add 10.0.{number}.1/24 dev to{number}",
            f"link set to{number} up",
        ):
            subprocess.run([*self.inside, "ip", *words.split()], check=True)
        os.write(worker.stdin.fileno(), b"\n")
        wait_for(lambda: (own / "log").exists() and "listening" in (own / "log").read_text())
        self.workers[address] = worker, own
        return address

    def audit(self, addresses, shards, victim=None):
        """The victim is killed in the middle of its first shard, which then holds its lock."""
        fleet = self.fleet
        audit = shlex.join(map(str, [
            BUILD / "quicklog", "audit", "--key", "/run/own/key", "--hosts", fleet.folder / "hosts",
            "--state", fleet.state, "--now", f"@{fleet.now}", "--witness", fleet.witness,
            "--witness", "/run/own/witness", fleet.archive,
        ]))  # fmt: skip
        command = [*self.inside, unpack("parallel", ARCH) / "usr/bin/parallel", "--plain"]
        command += ["--retries", "3", "--ssh", f"ssh -F {self.folder}/config"]
        command += ["-S", ",".join(f"1/root@{address}" for address in addresses)]
        command += [f"{audit} --shard {{}}/{shards}; [ $? -le 3 ]", ":::"]
        command += map(str, range(1, shards + 1))
        if victim:
            worker, own = self.workers[victim]
            (own / "witness").unlink()
            os.mkfifo(own / "witness")
        environment = {"PATH": os.environ["PATH"], "HOME": str(self.folder)}
        with subprocess.Popen(command, env=environment, stdout=subprocess.DEVNULL) as parallel:
            self.stack.callback(parallel.kill)
            if victim:
                pipe = wait_for(lambda: writer_of(own / "witness"))
                self.stack.callback(os.close, pipe)
                worker.kill()
            return parallel.wait(PATIENCE * 2)


def writer_of(fifo):
    with contextlib.suppress(OSError):  # until it has a reader
        return os.open(fifo, os.O_WRONLY | os.O_NONBLOCK)


def test_two_groups_on_three_workers_of_which_two_die(tmp_path):
    fleet = Fleet(tmp_path)
    other = fleet.keygen("other.key")
    for number in range(60):
        fleet.enrol(f"h{number}", other if number % 3 == 0 else None)
    fleet.live(3)
    for name in "h7", "h9":
        fleet.rewrite(fleet.hosts[name].lines[6])

    def merged():
        return Results(fleet.merge("--json", *fleet.state.glob("results/*.json")))

    with contextlib.ExitStack() as stack:
        cluster = Cluster(fleet, stack)
        first, second, third = map(cluster.add_worker, ["auditor.key", "auditor.key", "other.key"])
        for key in "auditor.key", "other.key":
            (tmp_path / key).unlink()

        assert cluster.audit([first, second], 6, victim=first) == 0
        assert merged().open == ["- unaudited", "h7 missing"]
        assert cluster.audit([third], 2) == 0
        assert merged().open == ["h7 missing", "h9 missing"]

        fleet.live()
        assert cluster.audit([second], 6) == 0
        assert cluster.audit([third], 2, victim=third) != 0
        assert merged().open == ["- stale", "- stale", "h7 missing", "h9 missing"]
