# SPDX-License-Identifier: MIT
"""`quicklog collect` against a guest's sshd, with the forced command that we ship."""

import subprocess

import pytest
from fleet.witness.daemons import PATIENCE
from qlguest.network import free_port
from qlguest.paths import BUILD, REPOSITORY

SSHD_CONFIG = """HostKey /etc/ssh/host_key
PermitRootLogin forced-commands-only
Subsystem sftp internal-sftp
"""


def run(*command, **options):
    return subprocess.run(
        command, capture_output=True, text=True, timeout=PATIENCE, check=False, **options
    )


def new_key(path):
    assert run("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", path).returncode == 0
    return path.with_suffix(".pub").read_text()


@pytest.fixture
def ssh_config(tmp_path):
    return tmp_path / "ssh_config"


@pytest.fixture
def host(new_guest, tmp_path, ssh_config):
    port = free_port()
    host = new_guest("web01", incoming={22: port}, settings={"max_log_file": "1"})
    host.install("openssh-server")
    shipped = (REPOSITORY / "packaging/ssh/authorized_keys").read_text()
    line = shipped.replace("ssh-ed25519 AAAA... collector\n", new_key(tmp_path / "collector"))
    (tmp_path / "known_hosts").write_text(f"web01 {new_key(tmp_path / 'host_key')}")
    host.files = {
        "/root/.ssh/authorized_keys": line.replace("@BINDIR@", "/usr/bin"),
        "/etc/ssh/host_key": (tmp_path / "host_key").read_text(),
        "/etc/ssh/sshd_config": SSHD_CONFIG,
    }
    ssh_config.write_text(
        f"HostName 127.0.0.1\nPort {port}\nUser root\nHostKeyAlias web01\nIdentitiesOnly yes\n"
        f"IdentityAgent none\nIdentityFile {tmp_path}/collector\n"
        f"UserKnownHostsFile {tmp_path}/known_hosts\n"
    )
    return host


def start(host):
    host.start()
    host.run("echo sshd:x:100:100::/:/bin/false >>/etc/passwd; mkdir /run/sshd; /usr/sbin/sshd")
    host.wait_for("netstat -ltn | grep -q ':22 '")


def test_collections_under_load_and_across_a_reboot(host, ssh_config, tmp_path):
    folder = tmp_path / "archive/web01"

    def collect(status=0):
        options = ["--archive", folder.parent, "--ssh-config", ssh_config, "--wait", "120"]
        done = run(BUILD / "quicklog", "collect", *options, "web01")
        assert done.returncode == status, done.stderr
        report = host.auditor.verify(
            folder, "--nonce", (folder / "collected").read_text().split()[1]
        )
        assert report.verdict == "intact", report
        return done

    start(host)
    collect()
    rotations = "while :; do workload /srv/data/file 100; kill -USR1 $(pidof auditd); sleep 1; done"
    load = host.spawn(rotations)
    host.wait_for("test -e /var/log/audit/audit.log.2")
    for _ in range(3):
        collect()
    host.run(f"kill {load}; while pidof workload; do sleep 0.1; done")
    host.seal()
    host.run("quicklog close")
    assert "the nonce was not answered" in collect(status=3).stderr
    host.stop_auditd()
    host.power_off()
    assert "the connection ended early" in collect(status=1).stderr

    start(host)
    collect()
    files = sorted(host.fetch_log().iterdir(), key=lambda file: -int(file.name[10:] or 0))
    archived = b"".join(piece.read_bytes() for piece in sorted(folder.glob("audit*")))
    assert b"".join(file.read_bytes() for file in files).startswith(archived)

    # The same key can do nothing else.
    ssh = ["ssh", "-F", ssh_config, "-oBatchMode=yes"]
    for words in (["web01", "touch /tmp/ran"], ["-s", "web01", "sftp"], ["web01"]):
        done = run(*ssh, *words, input="touch /tmp/ran\n")
        assert (done.returncode, done.stdout) == (1, "")
        assert "quicklog collect" in done.stderr or "-s" in words  # sshd drops a subsystem's errors
    assert "prohibited" in run(*ssh, "-W", "127.0.0.1:22", "web01", input="").stderr
    host.run("test ! -e /tmp/ran")
