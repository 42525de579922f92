# SPDX-License-Identifier: MIT
"""Records that auditd would change, cut or break still verify."""

import re

import pytest
from guest.support import MODES_AND_FORMATS, assert_intact, authentic_lines, program

USER, USER_TTY = 1005, 1124
USER_TYPES = [USER, *range(1100, 1200), *range(2100, 3000)]
LONGEST_TEXT = 8600
LONGEST_ARGUMENT = 131_071
TTY_BUFFER = 4096
FAKE_SEAL = b"type=KERNEL_OTHER msg=audit(1.000:1): op=quicklog-seal v=1 host=guest:00000000"

MESSAGES = [
    b"line one\nline two\n",
    b"carriage\rreturn\r\n",
    b'group\x1dseparator\x1dUID="root"',
    b"high " + bytes(range(0x80, 0x100)),
    b"control " + bytes(range(1, 0x20)),
    b"trailing spaces   ",
    b"quote' res=success ",
    b"like a trailer qtag=0.1.0123456789abcdef",
    b"like a seal\n" + FAKE_SEAL,
]
SOCKET_PATHS = [
    b"/tmp/one\ntwo",
    b"/tmp/ends\n",
    b"/tmp/blank\n\n\nlines",
    b"/tmp/crlf\r\nmore\r",
    b"/tmp/separator\x1d\n\x1d }",
    b"\0abstract\nname",
    b"\0abstract\nwith\0hidden\npart",
    b"\n" * 107,
    b"/" + b"x\n" * 53 + b"y",
    b"/\ntype=USER msg=audit(1.000:1): forged",
    b"/\n" + FAKE_SEAL,
]


def log_odd_records(host):
    for message in MESSAGES:
        host.run(f"audit-client message {USER}", message)
    for size in (8450, 8500, 8560, 20_000):
        host.run(f"audit-client message {USER}", b"L" * size)
    host.run(f"audit-client message {USER}", b"cut among spaces" + b" " * 9000)
    host.run(f"audit-client message {USER_TTY}", b"\x01" * 9000)
    host.run(f"audit-client message {' '.join(map(str, USER_TYPES))}", b"every-type")
    host.run("audit-client type", b"\x02" * (2 * TTY_BUFFER))
    for path in SOCKET_PATHS:
        host.run("audit-client connect", path)
    # The kernel logs a long argument in hex, over many records.
    host.run(
        f"long=$(head -c {LONGEST_ARGUMENT} /dev/zero | tr '\\0' '\\377')\n"
        'auditctl -a always,exit -F arch=b64 -S execve; /bin/true "$long" "$long"; auditctl -D'
    )


def assert_all_are_there(lines):
    def of_type(name):
        return [line for line in lines if line.startswith(b"type=%s " % name)]

    for message in MESSAGES:
        rewritten = re.sub(rb"[\n\r\x1d]", b" ", message)
        assert any(b"msg='" + rewritten in line for line in of_type(b"USER")), message
    assert sum(b"LLLL" in line for line in of_type(b"USER")) == 4
    assert sum(b"every-type" in line for line in lines) == len(USER_TYPES)
    assert sum(b"data=" + b"02" * TTY_BUFFER in line for line in of_type(b"TTY")) == 2
    assert any(b"01" * 4000 in line for line in of_type(b"USER_TTY"))
    for path in SOCKET_PATHS:
        assert any(path.hex().upper().encode() in line for line in of_type(b"SOCKADDR")), path
    arguments = b"".join(of_type(b"EXECVE"))
    assert arguments.count(b"FF") == 2 * LONGEST_ARGUMENT


@pytest.mark.parametrize(("mode", "log_format"), MODES_AND_FORMATS)
def test_odd_records_verify(new_host, kernel, mode, log_format):
    host = new_host(kernel, mode, {"log_format": log_format}, programs=(program("audit-client"),))
    host.rules = ["-a always,exit -F arch=b64 -S connect -F exe=/usr/bin/audit-client"]
    host.start()
    log_odd_records(host)
    report = host.verify()

    assert_intact(report)
    lines = authentic_lines(host, report)
    assert_all_are_there(lines)
    texts = [line.split(b" msg=", 1)[1].rsplit(b" qtag=", 1)[0] for line in lines]
    assert LONGEST_TEXT - 100 < max(map(len, texts)) <= LONGEST_TEXT
    assert not any(line.endswith(b"forged") for line in lines)
