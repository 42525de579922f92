# SPDX-License-Identifier: MIT
"""File logs, from docs/specification/files.md alone: their keys, records and seals."""

import base64
import hashlib
import hmac
import re
from collections.abc import Iterator
from dataclasses import dataclass

from cryptography.hazmat.primitives.ciphers.aead import AESGCM

from reference.keys import Enrolment
from reference.primitives import BLOCK, chain, leaf, tag, update, xor

RECORD_TYPE, SEAL_TYPE = 65534, 65535
RECORD_MAX = 917_294


def _derive(key: bytes, text: str) -> bytes:
    return hmac.digest(key, text.encode(), "sha256")[:BLOCK]


def way_to(host_root: bytes, name: str) -> list[bytes]:
    """The top, each node down to the name, and last the log's root."""
    nodes = [_derive(host_root, "quicklog v1 logs")]
    for bit in f"{int.from_bytes(hashlib.sha256(name.encode()).digest()[:8]):064b}":
        key, state = update(nodes[-1])
        nodes.append(key if bit == "1" else state)
    return [*nodes, _derive(nodes[-1], f"quicklog v1 log {name}")]


@dataclass(frozen=True)
class LogEnrolment(Enrolment):
    """An enrolment whose streams are those of one log."""

    log: str

    @property
    def root(self) -> bytes:
        return way_to(super().root, self.log)[-1]


def records_of(segment: bytes) -> list[bytes]:
    return re.findall(rb"[^\n]{0,%d}\n|[^\n]{1,%d}" % (RECORD_MAX - 1, RECORD_MAX), segment)


def head_of(segment: bytes) -> int:
    value = 2166136261
    for byte in records_of(segment[:256])[0]:
        value = (value ^ byte) * 16777619 % 2**32
    return value


class Seal(dict[str, str]):
    def __init__(self, text: bytes) -> None:
        super().__init__(field.split("=") for field in text.decode().split()[1:])
        self.text = text
        self.start = int(self["offset"])
        self.end = self.start + int(self["length"])

    def stream_root(self, host: Enrolment) -> bytes:
        log = LogEnrolment(host.auditor, host.name, host.public, self["log"])
        ephemeral, wrapped = bytes.fromhex(self["eph"]), bytes.fromhex(self["root"])
        return log.unwrap(int(self["stream"]), ephemeral, wrapped)

    def chains(self, root: bytes) -> tuple[bytes, bytes | None]:
        """The states that start the chain that signs, and the cipher chain."""
        piece = leaf(root, int(self["seg"]))
        return update(piece)[::-1] if self["enc"] == "1" else (piece, None)

    def open(self, root: bytes, log: bytes) -> bytes:
        """Checks the seal and its range of the log, and returns what went in."""
        segment = log[self.start : self.end]
        records = records_of(segment)
        signing, cipher = self.chains(root)
        keys, total = chain(signing), bytes(BLOCK)
        for record in records:
            total = xor(total, tag(next(keys)[0], RECORD_TYPE, record))
        mac = tag(next(keys)[0], SEAL_TYPE, self.text.partition(b" mac=")[0])
        found = (len(records), head_of(segment) if segment else 0, total.hex(), mac.hex())
        if found != (int(self["n"]), int(self["head"]), self["sum"], self["mac"]):
            raise ValueError(f"segment {self['seg']} does not verify")
        if cipher is None:
            return segment
        return b"".join(
            AESGCM(key).decrypt(bytes(12), base64.b64decode(record[:-1], validate=True), None)
            for record, (key, _) in zip(records, chain(cipher), strict=False)
        )

    def secrets(self, root: bytes, records: int, is_sealed: bool) -> Iterator[bytes]:
        """What the signer must have erased after so many records of this segment."""
        signing, cipher = self.chains(root)
        if records or is_sealed:
            yield leaf(root, int(self["seg"]))
        for state, uses in ((signing, records + is_sealed), (cipher, records)):
            for _ in range(uses if state else 0):
                yield state
                key, state = update(state)
                yield key
