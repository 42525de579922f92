# SPDX-License-Identifier: MIT
"""A client that replays, reorders and garbles requests, from docs/specification/tee.md alone."""

import base64
import itertools
import random
import struct

from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from reference.files import RECORD_TYPE, SEAL_TYPE, Seal
from reference.primitives import BLOCK, chain, tag, xor

ENROL, FIND, FORGET, OPEN, SIGN, ENCRYPT, SEAL = range(7)
WHY_OPEN, WHY_CLOSE = 0, 4
FROM_APPLICATION = 4
BAD_PARAMETERS, BAD_STATE, EXCESS_DATA = 0xFFFF0006, 0xFFFF0007, 0xFFFF0004


def open_request(enrolment, log):
    return OPEN, struct.pack("<32s129sB", enrolment.public, log.encode(), 4)


def seal_request(why, encrypted):
    return SEAL, struct.pack("<QQQIBBB65s", 1000, 0, 0, 0, why, 0, encrypted, b"")


def pack(records):
    return b"".join(struct.pack("<I", len(record)) + record for record in records)


def unpack(data):
    while data:
        end = 4 + int.from_bytes(data[:4], "little")
        assert 4 < end <= len(data), "a malformed batch was accepted"
        yield data[4:end]
        data = data[end:]


def converse(device, requests):
    """Sends them in one session, and returns each one's result and answer."""
    sent = b"".join(struct.pack("<II", command, len(data)) + data for command, data in requests)
    said, answers = device.run("quicklog-tee", sent).output, []
    while said:
        result, origin, size = struct.unpack_from("<III", said)
        assert origin == FROM_APPLICATION, f"the application died: {result:#x}"
        answers.append((result, said[12 : 12 + size]))
        said = said[12 + size :]
    assert len(answers) == len(requests)
    return answers


def honest_stream(enrolment, rng):
    encrypted = rng.randrange(2)
    requests = [open_request(enrolment, "a.log"), seal_request(WHY_OPEN, encrypted)]
    for _ in range(12):
        records = pack(rng.randbytes(rng.randrange(1, 90)) for _ in range(rng.randrange(4)))
        requests += [(rng.choice([SIGN, SIGN, ENCRYPT]), records)]
        requests += [seal_request(rng.randrange(1, 4), encrypted)] * rng.randrange(2)
    return [*requests, seal_request(WHY_CLOSE, encrypted)]


def mistreat(requests, rng):
    for at in rng.sample(range(len(requests)), 8):
        command, data = requests[at]
        place = rng.randrange(len(data) + 1)
        garbled = data[:place] + rng.randbytes(rng.randrange(3)) + data[place + rng.randrange(3) :]
        choices = [(command, data), (command, garbled), (rng.randrange(OPEN, 9), data)]
        requests.insert(rng.randrange(len(requests) + 1), rng.choice(choices))
    one, other = rng.sample(range(2, len(requests)), 2)
    requests[one], requests[other] = requests[other], requests[one]
    return requests


class Observer:
    """Knows every key, and checks that each answer is the one use of its position."""

    def __init__(self, enrolment):
        self.enrolment = enrolment
        self.positions = set()
        self.next_stream = {}
        self.records, self.lines = [], []

    def see(self, command, data, answer):
        if command == OPEN:
            log, stream = data[32:161].partition(b"\0")[0], int.from_bytes(answer[:8], "little")
            assert stream == self.next_stream.get(log, 0)
            self.next_stream[log] = stream + 1
            self.records, self.lines, self.segment = [], [], 0
        elif command == SIGN:
            assert answer == b""
            self.records += unpack(data)
        elif command == ENCRYPT:
            self.lines += zip(unpack(data), answer.splitlines(), strict=True)
        else:
            assert command == SEAL
            self.see_seal(Seal(answer))

    def see_seal(self, seal):
        position = (seal["log"], seal["stream"], seal["seg"])
        assert position not in self.positions and int(seal["seg"]) == self.segment
        self.positions.add(position)
        signing, cipher = seal.chains(seal.stream_root(self.enrolment))
        keys, total = chain(signing), bytes(BLOCK)
        for record in self.records:
            total = xor(total, tag(next(keys)[0], RECORD_TYPE, record))
        mac = tag(next(keys)[0], SEAL_TYPE, seal.text.partition(b" mac=")[0])
        expected = (len(self.records), sum(map(len, self.records)), total.hex(), mac.hex())
        assert (int(seal["n"]), int(seal["length"]), seal["sum"], seal["mac"]) == expected
        for (plain, line), (key, _) in zip(self.lines, chain(cipher or b""), strict=False):
            assert base64.b64decode(line) == AESGCM(key).encrypt(bytes(12), plain, None)
        self.records, self.lines, self.segment = [], [], self.segment + 1


def test_no_position_is_signed_twice(device):
    device.enrol()
    (enrolment,) = device.enrolments
    rng, observer, refusals = random.Random(21), Observer(enrolment), set()
    for session in range(6):
        streams = (mistreat(honest_stream(enrolment, rng), rng) for _ in range(8))
        requests = list(itertools.chain(*streams))
        # The second round replays the whole session.
        for _ in range(2):
            for request, (result, answer) in zip(requests, converse(device, requests), strict=True):
                if result:
                    assert answer == b""
                    refusals.add(result)
                else:
                    observer.see(*request, answer)
        if session == 2:
            device.power_cut()
            device.start()
    assert len(observer.positions) > 300
    assert {BAD_PARAMETERS, BAD_STATE} <= refusals


def test_limits_and_odd_parameters_are_refused(device):
    device.enrol()
    (enrolment,) = device.enrolments
    assert set(device.run("odd-calls").stdout.split()) == {f"{BAD_PARAMETERS:08x}"}

    start = [open_request(enrolment, "a.log"), seal_request(WHY_OPEN, 1)]
    too_much = [
        (SIGN, pack([b"x" * 917_295])),
        (SIGN, pack([b"x"] * 65_537)),
        (SIGN, struct.pack("<I", 0xFFFFFFFF) + b"x"),
        (ENCRYPT, pack([b"x" * 65_537])),
        (ENCRYPT, pack([b"x" * 65_536] * 3)),
    ]
    *answers, (_, seal) = converse(device, [*start, *too_much, seal_request(WHY_CLOSE, 1)])
    assert [result for result, _ in answers] == [0, 0, *[BAD_PARAMETERS] * len(too_much)]
    assert Seal(seal)["n"] == "0"

    def visit(log):
        return [open_request(enrolment, log), seal_request(WHY_OPEN, 0), seal_request(WHY_CLOSE, 0)]

    answers = converse(device, [r for number in range(64) for r in visit(f"{number}.log")])
    assert [result for result, _ in answers[::3]] == [0] * 63 + [EXCESS_DATA]
    last = Seal(answers[-4][1])
    assert last.open(last.stream_root(enrolment), b"") == b""
