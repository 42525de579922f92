# SPDX-License-Identifier: MIT
"""The reference signer gives the known answers, so the other tests can rely on it."""

import re
from pathlib import Path

import pytest
from reference import primitives
from reference.keys import Enrolment, KeyPair
from reference.signer import Stream

TESTS = Path(__file__).parents[2]
S = bytes(range(16))


def vectors(kind):
    rows = [line.split() for line in (TESTS / "vectors.txt").read_text().splitlines()]
    found = [row[1:] for row in rows if row[:1] == [kind]]
    assert found
    return found


def message(length):
    return bytes((7 * i + int(length)) % 256 for i in range(int(length)))


@pytest.fixture
def web01():
    line = (TESTS / "cases/hosts").read_text().splitlines()[1]
    host = Enrolment.parse(KeyPair.load(TESTS / "cases/auditor.key"), line)
    assert host.line == line + "\n"
    return host


def test_update():
    for step, key, state in vectors("update"):
        steps = zip(range(int(step)), primitives.chain(S), strict=False)
        assert list(steps)[-1][1] == (bytes.fromhex(key), bytes.fromhex(state))


def test_xmac_and_tag():
    for length, tag in vectors("xmac"):
        assert primitives.xmac(S, message(length)).hex() == tag
    for record_type, length, tag in vectors("tag"):
        assert primitives.tag(S, int(record_type), message(length)).hex() == tag


def test_leaf_and_cursor():
    for index, key in vectors("leaf"):
        assert primitives.leaf(S, int(index)).hex() == key
    for index, *levels in vectors("cursor"):
        assert [level.hex() for level in primitives.cursor(S, int(index))] == levels


def test_trailers():
    for tags, index, trailer in vectors("trailer"):
        stream = Stream(S, "", int(tags))
        texts = [stream.sign(1300, message(i)) for i in range(1, int(index) + 1)]
        assert texts[-1] == message(index) + b" " + trailer.encode()


def test_roots(web01):
    assert vectors("host") == [[web01.host, web01.root.hex()]]
    for number, *fields in vectors("stream"):
        root, ephemeral, wrapped = map(bytes.fromhex, fields)
        assert web01.unwrap(int(number), ephemeral, wrapped) == root
        assert web01.label(int(number), ephemeral, root).endswith(wrapped.hex())


@pytest.mark.parametrize("case", ["honest-raw", "tags-honest-raw"])
def test_signs_a_stored_log_again_byte_for_byte(web01, case):
    types = {b"SYSCALL": 1300, b"PATH": 1302, b"CWD": 1307, b"PROCTITLE": 1327}
    log = (TESTS / "cases" / case / "logs/audit.log").read_bytes()
    label = re.search(r"host=\S+ stream=0 eph=(\w+) root=(\w+)", log.decode())
    root = web01.unwrap(0, bytes.fromhex(label[1]), bytes.fromhex(label[2]))
    stream = Stream(root, label[0], tags=case.startswith("tags"))
    for name, text in re.findall(rb"^type=(\S+) msg=(.*)$", log, re.M):
        if seal := re.match(r"audit\((\S+)\): op=quicklog-seal .* why=(\w+)", text.decode()):
            assert stream.seal(seal[1], seal[2]) == text
        else:
            assert stream.sign(types[name], text.split(b" qtag=")[0]) == text
    assert stream.segment > 5
