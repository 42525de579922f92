# SPDX-License-Identifier: MIT
"""A stream's signer: records in, signed records and seals out."""

import random
from collections.abc import Iterator

from reference.keys import Enrolment, KeyPair
from reference.primitives import BLOCK, chain, leaf, tag, xor

SEAL_TYPE = 1316
RECORD_MAX = 8600
_TO_SPACES = bytes.maketrans(b"\0\n\r\x1d", b"    ")


def is_signed(record_type: int) -> bool:
    ranges = [(1005, 1006), (1100, 1199), (1300, 1899), (2000, 2000), (2100, 2999)]
    return record_type not in (1320, 1329) and any(a <= record_type <= b for a, b in ranges)


def rewrite(text: bytes) -> bytes:
    """What the kernel makes of a record first, but for the mark on a cut one."""
    return text.translate(_TO_SPACES)[:RECORD_MAX].rstrip(b" ")


class Stream:
    """Set `faults` and `dropped` as the kernel would: the next seal reports them."""

    def __init__(self, root: bytes, label: str, tags: int = 0, segment: int = 0) -> None:
        self.root, self.label, self.tags = root, label, int(tags)
        self.faults = self.dropped = 0
        self.start_segment(segment)

    @classmethod
    def open(
        cls, host: Enrolment, number: int, rng: random.Random, tags: int = 0, segment: int = 0
    ) -> "Stream":
        root = rng.randbytes(BLOCK)
        return cls(root, host.label(number, KeyPair.generate(rng).public, root), tags, segment)

    def start_segment(self, segment: int) -> None:
        self.segment, self.count, self.sum = segment, 0, bytes(BLOCK)
        self._group = bytes(BLOCK)
        self._keys: Iterator[tuple[bytes, bytes]] | None = None

    def _tag(self, record_type: int, text: bytes) -> bytes:
        # Made on first use: the tree's last segment has no successor.
        self._keys = self._keys or chain(leaf(self.root, self.segment))
        return tag(next(self._keys)[0], record_type, text)

    def sign(self, record_type: int, text: bytes) -> bytes:
        """Returns the record's text, with its trailer if it ends a group."""
        record_tag = self._tag(record_type, text)
        self.count += 1
        self.sum = xor(self.sum, record_tag)
        self._group = xor(self._group, record_tag)
        if not self.tags or self.count % self.tags:
            return text
        group, self._group = self._group, bytes(BLOCK)
        return text + f" qtag={self.segment}.{self.count}.{group[:8].hex()}".encode()

    def seal(self, stamp: str, why: str, nonce: str = "-") -> bytes:
        """Ends the segment. `stamp` is "seconds.millis:serial". Returns the seal's text."""
        version = 1 if self.tags <= 1 else 2
        text = (
            f"audit({stamp}): op=quicklog-seal v={version} {self.label} tags={self.tags} "
            f"seg={self.segment} n={self.count} why={why} faults={self.faults} "
            f"dropped={self.dropped} nonce={nonce} sum={self.sum.hex()}"
        ).encode()
        mac = self._tag(SEAL_TYPE, text)
        self.start_segment(self.segment + 1)
        return text + b" mac=" + mac.hex().encode()
