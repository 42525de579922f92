# SPDX-License-Identifier: MIT
"""Keystreams: their masks, marks and labels, and the seals that are made with them."""

import hashlib
import re
from collections.abc import Iterator

from reference.primitives import BLOCK, chain, leaf, tag, update, xor

HEADER = 4096
RECORD_TYPE, SEAL_TYPE = 65534, 65535


def _field(seal: bytes, name: str) -> int:
    found = re.search(rb" %b=(\d+) " % name.encode(), seal)
    assert found
    return int(found[1])


def derive(letter: str, piece: bytes) -> bytes:
    return hashlib.sha256(b"quicklog v1 keystream " + letter.encode() + piece).digest()


def _pieces(copy: bytes) -> list[bytes]:
    return [copy[at : at + BLOCK] for at in range(HEADER, len(copy), BLOCK)]


class Keystream:
    """The auditor's copy."""

    def __init__(self, copy: bytes) -> None:
        self.pieces = _pieces(copy)

    def marks(self, burnt: bytes) -> str:
        """A letter for each mark, "." for each piece that is unburnt, and "?" for anything else."""
        return "".join(
            "."
            if found == piece
            else next((c for c in "stul" if derive(c, piece)[:BLOCK] == found), "?")
            for piece, found in zip(self.pieces, _pieces(burnt), strict=True)
        )

    def root(self, seal: bytes) -> bytes:
        piece = self.pieces[-1 - _field(seal, "stream")]
        salt = bytes.fromhex(seal.partition(b" eph=")[2][32:64].decode())
        return piece if _field(seal, "v") == 1 else derive("k", piece + salt)[:BLOCK]

    def steps(self, seal: bytes, root: bytes | None = None) -> Iterator[tuple[int, bytes, bytes]]:
        """For each record, and then the seal: its piece's number, the state before it, its key."""
        masks = chain(leaf(root or self.root(seal), _field(seal, "seg")))
        ratchet, state = _field(seal, "ratchet"), b""
        for index in range(_field(seal, "n") + 1):
            number = _field(seal, "piece") + index // ratchet
            if index % ratchet == 0:
                state = xor(self.pieces[number], next(masks)[0])
            key, following = update(state)
            yield number, state, key
            state = following

    def sign(self, seal: bytes, data: bytes, piece: int, root: bytes | None = None) -> bytes:
        """That seal, for these records, with pieces from that one on."""
        seal = re.sub(rb" piece=\d+", b" piece=%d" % piece, seal)
        *keys, last = (key for _, _, key in self.steps(seal, root))
        total = bytes(BLOCK)
        for key, record in zip(keys, re.findall(rb"[^\n]*\n|[^\n]+", data), strict=True):
            total = xor(total, tag(key, RECORD_TYPE, record))
        text = seal[: seal.index(b" sum=")] + b" sum=" + total.hex().encode()
        return text + b" mac=" + tag(last, SEAL_TYPE, text).hex().encode() + b"\n"

    def check(self, log: bytes, seals: bytes) -> list[int]:
        """Makes each seal anew, and compares. Returns the pieces that they used, in order."""
        used = []
        for seal in seals.splitlines(keepends=True):
            data = log[_field(seal, "offset") :][: _field(seal, "length")]
            assert self.sign(seal, data, _field(seal, "piece")) == seal
            assert f" root={derive('r', self.root(seal))[:24].hex()} ".encode() in seal
            used += sorted({number for number, _, _ in self.steps(seal)})
        return used
