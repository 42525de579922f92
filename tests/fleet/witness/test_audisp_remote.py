# SPDX-License-Identifier: MIT
"""One log of three machines, as audisp-remote gathers it."""

from qlguest.network import PEER_NAME, free_port
from qlguest.packages import unpack
from reference.machine import edited

LOG = "/var/log/audit/audit.log"


def shipped_by_debian(path, old, new):
    text = (unpack("audispd-plugins", "x86_64") / path[1:]).read_text()
    assert text.count(old) == 1
    return {path: text.replace(old, new)}


def test_a_combined_log_verifies(new_guest):
    port = free_port()

    def new(name, settings=None, **ports):
        return new_guest(
            name, settings={"name_format": "user", "name": name} | (settings or {}), **ports
        )

    server = new("logs", {"tcp_listen_port": "60", "tcp_max_per_addr": "4"}, incoming={60: port})
    server.start()
    senders = [new(name, outgoing={60: port}) for name in ("web01", "web02")]
    for host in senders:
        host.install("audispd-plugins")
        host.files = {
            **shipped_by_debian(
                "/etc/audit/plugins.d/au-remote.conf", "active = no", "active = yes"
            ),
            **shipped_by_debian(
                "/etc/audit/audisp-remote.conf", "remote_server = ", f"remote_server = {PEER_NAME}"
            ),
        }
        host.start()
    for host in (server, *senders):
        host.spawn("workload /srv/data/file 100; touch /tmp/done")
    nonces = {}
    for host in (server, *senders):
        host.wait_for("test -e /tmp/done")
        nonces[host.name] = host.seal()
        server.wait_for(f"grep -q {nonces[host.name]} {LOG}")

    log = server.fetch_log()
    lines = (log / "audit.log").read_bytes().split(b"\n")
    witness = server.folder / "witness"
    witness.write_bytes(
        b"\n".join(line for line in lines if any(n.encode() in line for n in nonces.values()))
    )
    report = server.auditor.verify(log, "--witness", witness)
    assert (report.verdict, report.findings) == ("intact", []), report
    assert report.verified > 3 * 400

    at = next(
        i
        for i, line in enumerate(lines)
        if line.startswith(b"node=web02 ") and b'key="workload"' in line and b"syscall=257" in line
    )
    lines[at] = edited(lines[at])
    (log / "audit.log").write_bytes(b"\n".join(lines))
    verdicts = {
        name: server.auditor.verify(log, "--host", name, "--nonce", nonce).verdict
        for name, nonce in nonces.items()
    }
    assert verdicts == {"logs": "intact", "web01": "intact", "web02": "tampered"}
