# SPDX-License-Identifier: MIT
"""Rewrites the end of a log with stolen keys, as an intruder would, and has it verified."""

import re

from guest.signed_log import write_log
from reference.primitives import BLOCK, chain, tag, xor
from reference.signer import SEAL_TYPE

NONCE = "5a" * 16


class Forger:
    """Each forgery keeps the log up to the segment at `place`, and ends it with a fresh seal."""

    def __init__(self, host, history, place):
        self.host = host
        index = [segment.place for segment in history.segments].index(place)
        self.segment = history.segments[index]
        earlier = history.segments[:index]
        self.kept = [record.line for each in earlier for record in (*each.records, each.seal)]

    def verdict_of_cut(self, count, total, key):
        """Keeps the segment's first records as they are, and seals them with this sum and key."""
        return self._verdict([record.line for record in self.segment.records[:count]], total, key)

    def verdict_of_edit(self, state):
        """Changes the segment's first record, and signs all of it with the chain of `state`."""
        keys, lines, total = (key for key, _ in chain(state)), [], bytes(BLOCK)
        before_group = total
        for index, record in enumerate(self.segment.records, 1):
            text = record.text + (b" forged=yes" if index == 1 else b"")
            total = xor(total, tag(next(keys), record.type, text))
            if record.has_trailer:
                group, before_group = xor(total, before_group), total
                text += f" qtag={self.segment.place[1]}.{index}.{group[:8].hex()}".encode()
            lines.append(record.line_with(text))
        return self._verdict(lines, total, next(keys))

    def _verdict(self, lines, total, key):
        fields = f" n={len(lines)} why=ask faults=0 dropped=0 nonce={NONCE} sum={total.hex()}"
        text = re.sub(rb" n=\d+ why=.*", fields.encode(), self.segment.seal.text)
        text += b" mac=" + tag(key, SEAL_TYPE, text).hex().encode()
        lines = [*self.kept, *lines, self.segment.seal.line_with(text)]
        log = write_log(self.host.folder / "forged-audit.log", lines)
        return self.host.auditor.verify(log, "--nonce", NONCE).verdict
