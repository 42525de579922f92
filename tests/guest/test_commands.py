# SPDX-License-Identifier: MIT
"""On a real host, a command that cannot work says what is wrong and what to do."""

import re

import pytest
from guest.support import assert_intact, slow
from qlguest import Auditor, build_kernel

CURSOR = "/var/lib/quicklog/cursor"
PUBLIC_KEY = "/tmp/auditor.pub"


def assert_explained(host, command, cause, remedy, status=1):
    result = host.run(command, check=False)
    said = result.stdout + result.stderr
    assert result.status == status, (command, said)
    assert re.search(rf"{cause}.*\nhint: .*{remedy}", said), (command, said)


@pytest.mark.parametrize("flavour", ["stock", slow("off")])
def test_on_a_kernel_without_the_signer(new_host, flavour):
    host = new_host(build_kernel(flavour=flavour))
    host.start(open_stream=False)
    host.write(PUBLIC_KEY, host.auditor.public_key.read_bytes())
    cause, remedy = "kernel has no QuickLog signer", "CONFIG_QUICKLOG"
    assert_explained(host, f"quicklog enroll {PUBLIC_KEY} >/tmp/line", cause, remedy, status=0)
    for command in ("open", "close", "seal", "status"):
        assert_explained(host, f"quicklog {command}", cause, remedy)

    host.auditor.trust(host.read("/tmp/line").decode())
    host.workload(10)
    host.stop_auditd()
    report = host.auditor.verify(host.fetch_log())
    assert (report.verdict, report.status, report.verified) == ("unverifiable", 2, 0)


def test_without_root(new_host):
    host = new_host()
    host.start()
    for command in (f"enroll --force {PUBLIC_KEY}", "open", "close", "seal", "status"):
        as_user = f"su user -c 'quicklog {command}'"
        assert_explained(host, as_user, "(not permitted|Permission denied)", "as root")
    assert host.signer_status()["state"] == "open"
    assert_intact(host.verify())


def test_with_a_missing_damaged_or_wrong_key(new_host):
    host = new_host()
    host.start(open_stream=False)
    public = host.auditor.public_key.read_bytes()
    host.write("/tmp/cut.pub", public[:50])
    host.write("/tmp/private.pub", host.auditor.key.read_bytes())
    for key, cause, remedy in (
        ("/tmp/absent.pub", "No such file", "quicklog keygen"),
        ("/tmp/cut.pub", "damaged", "copy the key again"),
        ("/tmp/private.pub", "this is a private key", "give the public key"),
        ("/etc/passwd", "not an X25519 key", "quicklog keygen"),
    ):
        assert_explained(host, f"quicklog enroll {key}", cause, remedy)
    assert_explained(host, "quicklog open", "not enrolled", "quicklog enroll")
    assert_explained(host, "quicklog seal", "no stream is open", "quicklog open")
    assert_explained(host, "quicklog close", "no stream is open", "quicklog open")

    host.enroll()
    cursor = host.read(CURSOR)
    for damaged in (cursor[:100], cursor[:200] + bytes([cursor[200] ^ 1]) + cursor[201:]):
        host.write(CURSOR, damaged, 0o600)
        assert_explained(host, "quicklog open", "cursor .* is damaged", "enroll --force")
    # A refusal must not have cost the stream its root.
    assert host.signer_status()["state"] == "unopened"
    host.write(CURSOR, cursor, 0o600)
    host.run("quicklog open")
    report = host.verify()
    assert_intact(report)

    stranger = Auditor(host.folder / "stranger")
    stranger.trust(host.auditor.hosts.read_text())
    report = stranger.verify(report.log)
    assert (report.verdict, report.status) == ("unverifiable", 2)


def test_a_second_enroll_replaces_the_first_only_when_told_to(new_host):
    host = new_host()
    host.start()
    cursor, first = host.read(CURSOR), host.signer_status()["host"]
    host.write("/tmp/other.pub", Auditor(host.folder / "other").public_key.read_bytes())
    assert_explained(host, "quicklog enroll /tmp/other.pub", "already enrolled", "--force")
    assert host.read(CURSOR) == cursor
    assert host.signer_status()["host"] == first
    assert_intact(host.verify())

    line = host.run(f"quicklog enroll --force --name {host.name} {PUBLIC_KEY}").stdout
    host.auditor.trust(line)
    host.run("quicklog open")
    assert first != host.signer_status()["host"] == line.split()[1]
    # The new keys prove nothing about how the old ones' log ended.
    report = host.verify()
    assert (report.verdict, report.kinds) == ("incomplete", {"open-start"})
