# SPDX-License-Identifier: MIT
"""A guest with a network card, which reaches only the loopback ports that it is given.

The guests' own kernel has no network driver, so this boots Debian's, with the signer as a module.
"""

import shlex
import socket
from collections.abc import Mapping
from dataclasses import replace

from .audited_host import AuditedHost
from .packages import unpack
from .qemu import Machine
from .stock import DRIVERS, signer_module, stock_drivers, stock_kernel

OWN_ADDRESS = "10.0.2.15"
PEER_ADDRESS = "10.0.2.100"
PEER_NAME = "collector.example.org"


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])


def network_card(outgoing: Mapping[int, int], incoming: Mapping[int, int]) -> tuple[str, ...]:
    """QEMU's arguments. Both map a port that the guest sees to one on our loopback."""
    busybox = shlex.quote(str(unpack("busybox-static", "x86_64") / "bin/busybox"))
    options = ["user", "id=net", "restrict=on", "ipv6=off"]
    options += [
        f"guestfwd=tcp:{PEER_ADDRESS}:{inside}-cmd:{busybox} nc 127.0.0.1 {outside}"
        for inside, outside in outgoing.items()
    ]
    options += [
        f"hostfwd=tcp:127.0.0.1:{outside}-{OWN_ADDRESS}:{inside}"
        for inside, outside in incoming.items()
    ]
    backend = ",".join(option.replace(",", ",,") for option in options)
    return ("-netdev", backend, "-device", "virtio-net-pci,netdev=net,romfile=")


def networked_machine(
    outgoing: Mapping[int, int], incoming: Mapping[int, int], version: str = "6.12"
) -> Machine:
    return Machine(
        stock_kernel(version),
        modules=(*stock_drivers(version, (*DRIVERS, "virtio_net")), signer_module(version)),
        qemu_arguments=network_card(outgoing, incoming),
    )


class NetworkedHost(AuditedHost):
    """`files` are written at each boot, before auditd starts, because /etc does not last."""

    files: Mapping[str, str | bytes] = {}

    def install(self, *packages: str) -> None:
        self.machine = replace(self.machine, packages=(*self.machine.packages, *packages))

    def configure(self) -> None:
        super().configure()
        self.run(
            f"ip address add {OWN_ADDRESS}/24 dev eth0; ip link set eth0 up\n"
            f"printf '127.0.0.1 localhost guest\\n{PEER_ADDRESS} {PEER_NAME}\\n' >/etc/hosts"
        )
        for path, content in self.files.items():
            self.write(path, content, 0o600)
