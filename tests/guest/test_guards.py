# SPDX-License-Identifier: MIT
"""Who may use the kernel's control files, and what they refuse."""

import errno
import os
import shlex

import pytest
from guest.support import assert_intact, program
from qlguest.audited_host import CONTROL

OUTSIDERS = {
    "an ordinary user": "su user -c",
    "that user as root of a user namespace": "su user -c 'exec unshare -Ur sh -c \"$0\"'",
    "root in a user namespace": "unshare -Ur sh -c",
    "root in a PID namespace": "unshare -pf sh -c",
    "root without CAP_AUDIT_CONTROL": "audit-client without-capability sh -c",
}
LABEL = f"host=guest:0123abcd stream=0 eph={'a' * 64} root={'b' * 48}"
BAD_LABELS = [
    "\n",
    LABEL[:-1],
    LABEL + "b",
    LABEL + " tags=1",
    LABEL + "\n\n",
    LABEL + "\0",
    " " + LABEL,
    LABEL.replace(" ", "  ", 1),
    LABEL.replace(" ", "\n", 1),
    LABEL.replace("guest", ""),
    LABEL.replace("guest", "g" * 65),
    LABEL.replace("guest", "gu\x1dest"),
    LABEL.replace("guest", "gu est"),
    LABEL.replace(":0123abcd", ""),
    LABEL.replace("abcd", "ABCD"),
    LABEL.replace("stream=0", "stream=00"),
    LABEL.replace("stream=0", "stream=-1"),
    LABEL.replace("stream=0", f"stream={2**40}"),
    LABEL.replace("stream=0", f"stream={2**64}"),
    LABEL.replace("eph=a", "eph=g"),
    "x" * 10_000,
]
BAD_NONCES = [
    *("\n", "a" * 15, "a" * 65, "A" * 16, "g" * 16, "--", "0x" + "a" * 16, "a" * 10_000),
    *("a" * 16 + tail for tail in (" ", "\0", "\n\n", "\nb", " sum=0")),
]


@pytest.fixture
def host(new_host, kernel):
    """Enrolled, with its stream not yet open."""
    host = new_host(kernel, programs=(program("audit-client"),))
    host.start(open_stream=False)
    host.enroll()
    return host


def read_root(size=16):
    return f"dd if={CONTROL}/root bs={size} count=1"


def write_to(name):
    """One write(2) of all standard input."""
    return f"dd of={CONTROL}/{name} bs=65536 count=1 conv=notrunc"


def assert_refused(host, command, text, *errors):
    result = host.run(command, text.encode(), check=False)
    assert result.status != 0, (command, text)
    assert result.output == b""
    assert any(os.strerror(error) in result.stderr for error in errors), (command, text, result)


def assert_outsiders_refused(host, command, text=""):
    for wrapper in OUTSIDERS.values():
        wrapped = f"{wrapper} {shlex.quote(command)}"
        assert_refused(host, wrapped, text, errno.EPERM, errno.EACCES)


def test_outsiders_cannot_use_the_control_files(host):
    for who, wrapper in OUTSIDERS.items():
        assert host.run(f"{wrapper} 'echo ran'").stdout == "ran\n", who
    # The file modes must not be the only guard.
    host.run(f"chmod 755 {CONTROL}; chmod 666 {CONTROL}/*")

    assert_outsiders_refused(host, read_root())
    assert_outsiders_refused(host, write_to("discard"), "1")
    assert host.signer_status()["state"] == "unopened"
    host.run(read_root())
    assert_outsiders_refused(host, write_to("open"), LABEL)
    assert host.signer_status()["state"] == "opening"

    host.run(write_to("discard"), b"1")
    host.run("quicklog open")
    assert_outsiders_refused(host, write_to("seal"), "-")
    assert_outsiders_refused(host, write_to("close"), "1")
    # Nor does a descriptor that root opened lend its rights.
    assert_refused(host, f"su user -c 'dd bs=1 count=1' >{CONTROL}/close", "1", errno.EPERM)
    report = host.verify()
    assert_intact(report)
    log = (report.log / "audit.log").read_bytes()
    assert (log.count(b" why=ask "), log.count(b" why=close ")) == (1, 0)


def test_the_root_is_read_once_and_bad_input_is_refused(host):
    assert_refused(host, write_to("open"), LABEL, errno.ESTALE)
    assert_refused(host, write_to("seal"), "-", errno.ENOTCONN)
    assert_refused(host, write_to("close"), "1", errno.ENOTCONN)
    assert_refused(host, read_root(15), "", errno.EINVAL)
    root = host.run(read_root()).output
    assert len(root) == 16
    assert_refused(host, read_root(), "", errno.EALREADY)

    for label in BAD_LABELS:
        assert_refused(host, write_to("open"), label, errno.EINVAL)
    assert host.signer_status()["state"] == "opening"
    host.run(write_to("open"), LABEL.encode())
    assert_refused(host, read_root(), "", errno.EBUSY)
    assert_refused(host, write_to("open"), LABEL, errno.EBUSY)
    assert_refused(host, write_to("discard"), "1", errno.EBUSY)

    for nonce in BAD_NONCES:
        assert_refused(host, write_to("seal"), nonce, errno.EINVAL)
    assert_refused(host, write_to("close"), "0", errno.EINVAL)
    for nonce in ("a" * 16, "b" * 64 + "\n"):
        host.run(write_to("seal"), nonce.encode())
    host.seal()
    assert host.run("grep -c ' why=ask ' /var/log/audit/audit.log").stdout == "3\n"

    host.run(write_to("close"), b"1")
    assert host.run(read_root()).output not in (root, bytes(16))
