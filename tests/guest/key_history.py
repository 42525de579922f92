# SPDX-License-Identifier: MIT
"""Every secret that a host has held, recomputed from its log with the auditor's key.

Time is counted in steps: one for each record or seal that was signed. Secrets are sought as
8-byte words, which is how general registers hold them. The portable code's bit-sliced
intermediate values cannot be sought this way: tests/unit/test_core_signer.c covers their erasure.
"""

import math
import platform
import subprocess
from dataclasses import dataclass

from guest.signed_log import read_segments
from guest.support import program
from reference.keys import Enrolment, KeyPair
from reference.primitives import (
    BLOCK,
    LEVELS,
    _masked_blocks,
    cursor,
    leaf,
    permute,
    segment_secrets,
    update,
    xor,
)

WORD = 8
NEVER = math.inf


def words(value):
    return [value[at : at + WORD] for at in range(0, len(value), WORD)]


@dataclass(frozen=True)
class Secret:
    last_step: float  # it must be gone once this step is done
    name: str


@dataclass(frozen=True)
class Step:
    state: bytes  # the chain, and the sum, before the step
    sum: bytes
    key: bytes


class KeyHistory:
    def __init__(self, host, log):
        self.folder = host.folder
        auditor = KeyPair.load(host.auditor.key)
        self.enrolment = Enrolment.parse(auditor, host.auditor.hosts.read_text())
        self.segments = read_segments(log)
        self.steps = []
        self.first_step = {}  # by (stream, segment)
        self.roots = {}  # by stream
        self.secrets = {}  # by word
        self._add_tree(self.enrolment.root, "the host's", last_step=-1)
        self._add(auditor.agree(self.enrolment.public), -1, "the enrolment's X25519 result")
        for segment in self.segments:
            if segment.place[0] not in self.roots:
                self._add_stream(segment)
            self._add_segment(segment)
        for level in self.host_cursor(max(self.roots)):
            self._add(level, NEVER, "the host's cursor")

    def host_cursor(self, stream):
        """The stored cursor while that stream is open."""
        return cursor(self.enrolment.root, stream + 1)

    def stream_cursor(self, place):
        return cursor(self.roots[place[0]], place[1] + 1)

    def step_at(self, status):
        """The next step of a signer with this status."""
        place = int(status["stream"]), int(status["segment"])
        return self.first_step[place] + int(status["records"])

    def find(self, file):
        """Returns (offset, word, secret) for each secret word in the file."""
        wanted = self.folder / "words"
        wanted.write_bytes(b"".join(self.secrets))
        finder = program("find-words", "arm64" if platform.machine() == "aarch64" else "x86_64")
        found = subprocess.run([finder, wanted, file], check=True, capture_output=True, text=True)
        pairs = (line.split() for line in found.stdout.splitlines())
        hits = ((int(offset), bytes.fromhex(word)) for offset, word in pairs)
        return [(offset, word, self.secrets[word]) for offset, word in hits]

    def _add(self, value, last_step, name):
        """One value can play several parts, such as a tag and a sum. The longest-lived counts."""
        secret = Secret(last_step, name)
        for word in words(value):
            if any(word) and self.secrets.setdefault(word, secret).last_step < last_step:
                self.secrets[word] = secret

    def _add_tree(self, root, owner, last_step):
        node = root
        for level in range(LEVELS):
            self._add(node, last_step, f"{owner} {f'first node {level}' if level else 'root'}")
            node, _ = update(node)

    def _add_stream(self, segment):
        stream, before = segment.place[0], len(self.steps) - 1
        ephemeral, wrapped = (bytes.fromhex(segment.fields[name]) for name in ("eph", "root"))
        self.roots[stream] = self.enrolment.unwrap(stream, ephemeral, wrapped)
        owner = f"stream {stream}'s"
        self._add_tree(self.roots[stream], owner, before)
        self._add(self.enrolment.auditor.agree(ephemeral), before, f"{owner} X25519 result")
        self._add(self.enrolment.wrapping_key(stream, ephemeral), before, f"{owner} wrapping key")
        self._add(leaf(self.enrolment.root, stream), before, f"{owner} leaf of the host's tree")
        for level in cursor(self.enrolment.root, stream):
            self._add(level, before, f"the host's cursor before stream {stream}")

    def _add_segment(self, segment):
        stream, number = segment.place
        self.first_step[segment.place] = len(self.steps)
        messages, total, before_group = segment.messages, bytes(BLOCK), bytes(BLOCK)
        chain = segment_secrets(self.roots[stream], number, messages)
        for index, (state, key, tag) in enumerate(chain):
            step, where = len(self.steps), f"{stream}.{number}.{index + 1}"
            self.steps.append(Step(state, total, key))
            self._add_step(step, where, messages[index])
            if index == len(segment.records):
                # This also proves that the keys above are the ones that the kernel used.
                assert (total.hex(), tag.hex()) == (segment.fields["sum"], segment.fields["mac"])
                self._add(total + tag, NEVER, "published")
                continue
            self._add(tag, step, f"tag {where}")
            total = xor(total, tag)
            group = xor(total, before_group)
            self._add(group, step, f"the group's XOR at {where}")
            if segment.records[index].has_trailer:
                self._add(group[:WORD] + total[:WORD], NEVER, "published")
                before_group = total
        for level in self.stream_cursor(segment.place):
            self._add(level, len(self.steps) - 1, f"the cursor during {stream}.{number}")

    def _add_step(self, step, where, message):
        """P is public and can be inverted, so its inputs and outputs give the key away too."""
        state, total, key = self.steps[step].state, self.steps[step].sum, self.steps[step].key
        self._add(state, step, f"state {where}")
        self._add(total, step, f"sum before {where}")
        self._add(key, step, f"key {where}")
        masked = _masked_blocks(key, message[0].to_bytes(2, "little") + bytes(12) + message[1])
        inner = masked + permute(masked + state) + xor(key, state)
        self._add(inner, step, f"an AES block of {where}")
