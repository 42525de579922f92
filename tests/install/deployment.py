# SPDX-License-Identifier: MIT
"""QuickLog as the manual sets it up, with every setting as it is shipped.

A Debian guest has the packages and the starting rules. Its rsyslog sends the seals to a collector,
`quicklog collect` fetches its log through ssh, and `quicklog audit` judges both. The guest reaches
nothing but that collector.
"""

import dataclasses
import json
import subprocess
from pathlib import Path

from fleet.witness.daemons import Authority, Collector
from install.debian_host import DebianHost
from install.debs import built
from qlguest.audited_host import CONTROL
from qlguest.network import OWN_ADDRESS, PEER_ADDRESS, PEER_NAME, free_port, network_card
from qlguest.packages import unpack
from qlguest.paths import BUILD

LOG = "/var/log/audit/audit.log"
PACKAGES = ("quicklog", "quicklog-host")
# They have no part in logging, and take most of an emulated boot or login.
IDLE_UNITS = """
systemd-udevd.service systemd-udev-trigger.service systemd-udevd-control.socket
systemd-udevd-kernel.socket systemd-logind.service dbus.service dbus.socket kexec.service
kexec-load.service systemd-sysusers.service systemd-random-seed.service systemd-binfmt.service
systemd-update-utmp-runlevel.service systemd-tmpfiles-setup-dev.service systemd-sysctl.service
systemd-modules-load.service kmod-static-nodes.service systemd-tmpfiles-clean.timer
modprobe@configfs.service modprobe@drm.service modprobe@fuse.service modprobe@efi_pstore.service
modprobe@dm_mod.service modprobe@loop.service dev-hugepages.mount dev-mqueue.mount
sys-kernel-debug.mount sys-kernel-tracing.mount
"""
PARAMETERS = (
    *("quiet", "mitigations=off", "cryptomgr.notests"),
    *(f"systemd.mask={unit}" for unit in IDLE_UNITS.split()),
)
NETWORK_UNIT = f"""[Unit]
Before=network-online.target ssh.service
Wants=network-online.target
[Service]
Type=oneshot
RemainAfterExit=yes
ExecStart=/opt/busybox ifconfig eth0 {OWN_ADDRESS} up
[Install]
WantedBy=multi-user.target
"""
SET_UP = f"""
echo {PEER_ADDRESS} {PEER_NAME} >>/etc/hosts
useradd --uid 1337 --create-home guest
systemctl enable --now network
rm /boot/grub/grub.cfg  # the guest boots without GRUB
"""
CONFIGURE = """
cp /usr/share/quicklog/rsyslog/host.conf /etc/rsyslog.d/quicklog.conf
cp /usr/share/quicklog/rules/50-quicklog.rules /etc/audit/rules.d/
augenrules --load
systemctl restart rsyslog
"""
# What a login does.
AS_USER = "echo 1337 >/proc/self/loginuid; exec setpriv --reuid=1337 --regid=1337 --clear-groups"


@dataclasses.dataclass(frozen=True)
class Audit:
    status: int
    findings: list[dict]  # those that are open

    @property
    def kinds(self):
        return {finding["kind"] for finding in self.findings}


def quicklog(*arguments):
    command = [BUILD / "quicklog", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, check=False)


class Deployment:
    def __init__(self, folder: Path):
        self.folder = folder
        self.host = DebianHost(folder / "host")
        self.authority = Authority(folder)
        self.collector = Collector(
            folder / "collector", self.authority.files(PEER_NAME), free_port()
        )
        self.ssh_port = free_port()
        self.host.use_built_signer(network_card({2514: self.collector.port}, {22: self.ssh_port}))
        self.host.machine = dataclasses.replace(self.host.machine, cpus=1, parameters=PARAMETERS)
        self.books = folder / "books"  # the archive and the audit's state

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.host.power_cut()
        self.collector.stop()

    def start(self, debs=None):
        host = self.host
        self.collector.start()
        host.boot()
        busybox = unpack("busybox-static", "x86_64") / "bin/busybox"
        host.write("/opt/busybox", busybox.read_bytes(), 0o755)
        host.write("/etc/systemd/system/network.service", NETWORK_UNIT)
        host.shell(SET_UP)
        self.install(debs or built(*PACKAGES))
        for path, content in self.authority.files("web01.example.org").items():
            host.write(path, content, 0o600)
        self._admit_collector()
        host.put([host.auditor.public_key])
        host.shell(CONFIGURE)
        self.enrol()

    def install(self, debs):
        self.host.shell("rm -rf debs")
        self.host.put(debs, "/root/debs")
        self.host.shell("dpkg -i debs/*.deb; sync")

    def _admit_collector(self):
        key = self.folder / "ssh_key"
        subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key], check=True)
        shipped = self.host.shell("cat /usr/share/quicklog/ssh/authorized_keys")
        line = shipped.replace("ssh-ed25519 AAAA... collector", Path(f"{key}.pub").read_text())
        self.host.write("/root/.ssh/authorized_keys", line, 0o600)
        host_key = self.host.shell("cat /etc/ssh/ssh_host_ed25519_key.pub")
        (self.folder / "known_hosts").write_text(f"web01 {host_key}")
        (self.folder / "ssh_config").write_text(
            f"HostName 127.0.0.1\nPort {self.ssh_port}\nUser root\nHostKeyAlias web01\n"
            f"IdentitiesOnly yes\nIdentityAgent none\nIdentityFile {key}\n"
            f"UserKnownHostsFile {self.folder}/known_hosts\nKexAlgorithms curve25519-sha256\n"
        )

    def enrol(self):
        line = self.host.shell("quicklog enroll --force auditor.pub")
        self.host.auditor.hosts.write_text(line)
        self.host.shell("systemctl start quicklog; sync")

    def as_user(self, command, stdin=b""):
        self.host.run(f"{AS_USER} {command}", stdin)

    def position(self):
        """The signer's stream, and the segment that it is filling."""
        status = dict(line.split("=") for line in self.host.shell(f"cat {CONTROL}/status").split())
        return int(status["stream"]), int(status["segment"])

    @property
    def archive(self):
        return self.books / "archive/web01"

    def collect(self, wait=120):
        self.books.mkdir(exist_ok=True)
        options = ["--archive", self.archive.parent, "--ssh-config", self.folder / "ssh_config"]
        return quicklog("collect", *options, "--wait", wait, "web01")

    def audit(self, *options, witness=None):
        auditor = self.host.auditor
        done = quicklog(
            *("audit", "--key", auditor.key, "--hosts", auditor.hosts, "--json"),
            *("--state", self.books / "state", "--witness", witness or self.collector.file.parent),
            *options,
            self.archive.parent,
        )
        findings = [json.loads(line) for line in done.stdout.splitlines()]
        assert findings or done.returncode == 0, done.stderr
        return Audit(done.returncode, [each for each in findings if not each.get("accepted")])

    def accept(self, finding, reason):
        state = self.books / "state"
        done = quicklog("audit", "accept", "--state", state, "--reason", reason, finding["id"])
        assert done.returncode == 0, done.stderr
