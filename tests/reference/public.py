# SPDX-License-Identifier: MIT
"""Logcrypt, its identity-based form and BAFi, as docs/specification/public.md defines them."""

import hashlib
import itertools
import random
import struct
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import IntEnum

from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from reference.primitives import cursor, leaf, update

ORDER = 0xFFFFFFFF00000000FFFFFFFFFFFFFFFFBCE6FAADA7179E84F3B9CAC2FC632551

For = IntEnum(
    "For",
    "LEAF NODE LEAF_SALT DETAILS BODY SEAL_LINK STREAM_LINK STREAM_KEY STREAM_ROOT SEAL_KEY"
    " FACTOR BLINDER DIGEST HEAD KEYED_HASH SUPPLY MASTER EXTRACTION IDENTITY COMMITMENT CHALLENGE",
    start=0,
)


def sha256(data: bytes) -> bytes:
    return hashlib.sha256(data).digest()


def public_half(seed: bytes) -> bytes:
    return Ed25519PrivateKey.from_private_bytes(seed).public_key().public_bytes_raw()


def signature(seed: bytes, message: bytes) -> bytes:
    return Ed25519PrivateKey.from_private_bytes(seed).sign(message)


def point(scalar: int) -> bytes:
    numbers = ec.derive_private_key(scalar % ORDER, ec.SECP256R1()).public_key().public_numbers()
    return numbers.x.to_bytes(32) + numbers.y.to_bytes(32)


def compressed(scalar: int) -> bytes:
    both = point(scalar)
    return bytes([2 + both[-1] % 2]) + both[:32]


def keys_of(state: bytes) -> Iterator[bytes]:
    while True:
        key, state = update(state)
        yield key


def skip(index: int) -> int:
    height = (index + 1).bit_length() - 1
    root = 1 << height
    if index == root - 1:
        return index + root
    while root != index:
        height -= 1
        root += 1 << height if index >= root + (1 << height) else 1
    return index + (1 << height - 1)


def way_to(target: int) -> Iterator[int]:
    """The keys that lead to key number `target`, without that one."""
    index = 0
    while index < target:
        yield index
        index = skip(index) if skip(index) <= target else index + 1


def secret_file(kind: str, secret: bytes) -> bytes:
    sector = struct.pack("<32sQ440s", f"quicklog-public-{kind}\n".encode(), 1, secret)
    return sector + sha256(sector)


@dataclass(frozen=True)
class Batch:
    stream: int
    segment: int
    records: Sequence[bytes] = ()
    why: str = "tick"
    time: int = 1_800_000_000_000
    lost: int = 0
    file: int = 0
    at: int = 0
    nonce: str = "-"
    salt: bytes = bytes(range(16))


class Keys:
    """What both schemes share. It can sign at any position, because it keeps the root."""

    scheme: str
    block_size = 0

    def __init__(self, rng: random.Random, name: str, hashes_only: bool = False) -> None:
        self.name = name
        self.log = rng.randbytes(16)
        self.root = rng.randbytes(16)
        self.hash_root = rng.randbytes(16) if hashes_only else None

    def hash(self, purpose: int, stream: int, segment: int, index: int, data: bytes) -> bytes:
        return sha256(struct.pack("<B16sQQI", purpose, self.log, stream, segment, index) + data)

    def identity(self, key: bytes) -> bytes:
        line = (
            f"quicklog-public-log v={1 + (self.scheme == 'identity')} scheme={self.scheme}"
            f" name={self.name} log={self.log.hex()}"
            f" hashes={int(bool(self.hash_root))} block={self.block_size} key={key.hex()}"
        )
        return f"{line} check={sha256(line.encode())[:8].hex()}\n".encode()

    def state(self, key: bytes, end: int) -> bytes:
        cursors = (
            bytes(8) + (b"".join(cursor(root, 0)) if root else bytes(80))
            for root in (self.root, self.hash_root)
        )
        number = ("logcrypt", "bafi", "identity").index(self.scheme)
        kind = (number, bool(self.hash_root), self.block_size)
        head = struct.pack("<HHI64s16s32s", *kind, self.name.encode(), self.log, key)
        return secret_file("signer", head + b"".join(cursors) + struct.pack("<QQ", end, end))

    def hash_key_file(self) -> bytes:
        assert self.hash_root
        return secret_file("hashkey", self.log + self.hash_root)

    def hash_keys(self, stream: int, segment: int) -> Iterator[bytes]:
        assert self.hash_root
        return keys_of(leaf(leaf(self.hash_root, stream), segment))

    def keyed_hashes(self, stream: int, segment: int, records: Sequence[bytes]) -> list[bytes]:
        digests = (sha256(record.removesuffix(b"\n")) for record in records)
        keyed = map(bytes.__add__, self.hash_keys(stream, segment), digests)
        return [
            self.hash(For.KEYED_HASH, stream, segment, index, data).hex().encode() + b"\n"
            for index, data in enumerate(keyed)
        ]

    def position(self, stream: int, segment: int | str) -> str:
        return f" log={self.log[:4].hex()} stream={stream} seg={segment}"

    def statement(self, batch: Batch, total: bytes) -> str:
        fields = f" why={batch.why} time={batch.time} n={len(batch.records)} sum={total.hex()}"
        return self.position(batch.stream, batch.segment) + fields

    def details(self, batch: Batch) -> str:
        head = self.hash(For.HEAD, 0, 0, 0, batch.records[0]) if batch.records else bytes(4)
        return (
            f" lost={batch.lost} file={batch.file} at={batch.at}"
            f" bytes={sum(map(len, batch.records))} nonce={batch.nonce}"
            f" salt={batch.salt.hex()} head={head[:4].hex()}"
        )

    def details_hash(self, batch: Batch) -> bytes:
        return self.hash(For.DETAILS, batch.stream, batch.segment, 0, self.details(batch).encode())

    def body(self, batch: Batch, total: bytes) -> bytes:
        data = self.details_hash(batch) + self.statement(batch, total).encode()
        return self.hash(For.BODY, batch.stream, batch.segment, 0, data)

    def seal_line(self, batch: Batch, total: bytes, ending: str) -> bytes:
        fields = self.statement(batch, total) + self.details(batch) + ending
        return f"quicklog-public-seal v=1{fields}\n".encode()

    def batch_lines(self, batch: Batch, indices: range) -> bytes:
        """Its part of a proof, behind the key entries."""
        raise NotImplementedError

    def way(self, batch: Batch, batches: Sequence[Batch]) -> list[bytes]:
        """The key entries that a proof of the batch needs."""
        return []

    def batch_line(self, batch: Batch, total: bytes, ending: str = "") -> str:
        details = self.details_hash(batch).hex()
        return f"batch{self.statement(batch, total)} details={details}{ending}\n"

    def proof(self, batch: Batch, index: int, batches: Sequence[Batch]) -> bytes:
        return self.proof_of([(batch, range(index, index + 1))], batches)

    def proof_of(self, parts: Sequence[tuple[Batch, range]], batches: Sequence[Batch]) -> bytes:
        is_simple = self.scheme == "logcrypt" and sum(len(each) for _, each in parts) == 1
        text = b"quicklog-proof v=%d\n" % (1 if is_simple else 2)
        before: list[bytes] = []
        for batch, indices in parts:
            way = self.way(batch, batches)
            text += b"".join(line for line in way if line not in before)
            text, before = text + self.batch_lines(batch, indices), way
        return text


class Logcrypt(Keys):
    scheme = "logcrypt"

    def stream_seed(self, stream: int) -> bytes:
        return self.hash(For.STREAM_KEY, stream, 0, 0, leaf(self.root, stream))

    def stream_root(self, stream: int) -> bytes:
        return self.hash(For.STREAM_ROOT, stream, 0, 0, leaf(self.root, stream))[:16]

    def seal_seed(self, stream: int, segment: int) -> bytes:
        return self.hash(For.SEAL_KEY, stream, segment, 0, leaf(self.stream_root(stream), segment))

    def pub(self) -> bytes:
        return self.identity(public_half(self.stream_seed(0)))

    def signer_file(self) -> bytes:
        return self.state(public_half(self.stream_seed(0)), 0)

    def vouch(
        self, purpose: int, place: tuple[int, int], body: bytes, seed: bytes, *keys: bytes
    ) -> str:
        signed = signature(seed, self.hash(purpose, *place, 0, body + b"".join(keys)))
        return f" next={keys[0].hex()} skip={keys[1].hex()} sig={signed.hex()}"

    def key_line(self, position: str, body: bytes, ending: str) -> bytes:
        return f"quicklog-public-key v=1{position} body={body.hex()}{ending}\n".encode()

    def stream_entry(self, stream: int, body: bytes | None = None) -> bytes:
        body = body or public_half(self.seal_seed(stream, 0))
        later = (public_half(self.stream_seed(each)) for each in (stream + 1, skip(stream)))
        ending = self.vouch(For.STREAM_LINK, (stream, 0), body, self.stream_seed(stream), *later)
        return self.key_line(self.position(stream, "-"), body, ending)

    def leaf_salt(self, batch: Batch, index: int) -> bytes:
        return self.hash(For.LEAF_SALT, batch.stream, batch.segment, index, batch.salt)[:16]

    def tree(self, batch: Batch, part: range) -> bytes:
        if len(part) == 1:
            data = self.leaf_salt(batch, part[0]) + batch.records[part[0]]
            return self.hash(For.LEAF, batch.stream, batch.segment, part[0], data)
        pair = b"".join(self.tree(batch, half) for half in _halves(part))
        return self.hash(For.NODE, batch.stream, batch.segment, 0, pair)

    def path(self, batch: Batch, part: range, index: int) -> bytes:
        if len(part) == 1:
            return b""
        left, right = _halves(part)
        near, far = (left, right) if index in left else (right, left)
        return self.path(batch, near, index) + self.tree(batch, far)

    def sum(self, batch: Batch) -> bytes:
        return self.tree(batch, range(len(batch.records))) if batch.records else bytes(32)

    def _ending(self, batch: Batch, key_at: tuple[int, int] | None) -> str:
        stream, segment = place = batch.stream, batch.segment
        later = (public_half(self.seal_seed(stream, each)) for each in (segment + 1, skip(segment)))
        seed = self.seal_seed(*(key_at or place))
        return self.vouch(For.SEAL_LINK, place, self.body(batch, self.sum(batch)), seed, *later)

    def seal(self, batch: Batch, key_at: tuple[int, int] | None = None) -> bytes:
        """With `key_at`, signs with the key of that other position."""
        return self.seal_line(batch, self.sum(batch), self._ending(batch, key_at))

    def seal_entry(self, batch: Batch, key_at: tuple[int, int] | None = None) -> bytes:
        position, body = (
            self.position(batch.stream, batch.segment),
            self.body(batch, self.sum(batch)),
        )
        return self.key_line(position, body, self._ending(batch, key_at))

    def trail(self, batch: Batch, batches: Sequence[Batch]) -> list[bytes]:
        """The key entries before `batch`. `batches` holds those on the way."""
        known = {b.segment: b for b in batches if b.stream == batch.stream}
        streams = map(self.stream_entry, (*way_to(batch.stream), batch.stream))
        return [*streams, *(self.seal_entry(known[each]) for each in way_to(batch.segment))]

    def needs(self, batch: Batch, batches: Sequence[Batch], repeats: bool) -> list[bytes]:
        """The key entries before a seal that is not among the first of its stream or file."""
        follows_at_once = batch.segment - 1 in way_to(batch.segment)
        return self.trail(batch, batches)[-1:] if repeats and follows_at_once else []

    def way(self, batch: Batch, batches: Sequence[Batch]) -> list[bytes]:
        return [*self.trail(batch, batches), self.seal_entry(batch)]

    def record_lines(self, batch: Batch, indices: range) -> str:
        whole = range(len(batch.records))
        return "".join(
            f"record index={index} salt={self.leaf_salt(batch, index).hex()}"
            f" path={self.path(batch, whole, index).hex()} text={batch.records[index].hex()}\n"
            for index in indices
        )

    def batch_lines(self, batch: Batch, indices: range) -> bytes:
        return (
            self.batch_line(batch, self.sum(batch)) + self.record_lines(batch, indices)
        ).encode()

    def next_stream(self, last: Batch) -> int:
        return last.stream + 1


class Identity(Logcrypt):
    """Galindo and Garcia's signatures. Logcrypt's chain has a link for each block."""

    scheme = "identity"

    def __init__(
        self, rng: random.Random, name: str, block_size: int, hashes_only: bool = False
    ) -> None:
        super().__init__(rng, name, hashes_only)
        self.block_size = block_size

    def number(self, purpose: int, stream: int, segment: int, index: int, data: bytes) -> int:
        return int.from_bytes(self.hash(purpose, stream, segment, index, data)) % ORDER

    def masters_root(self, stream: int) -> bytes:
        return self.hash(For.STREAM_ROOT, stream, 0, 0, leaf(self.root, stream))[16:]

    def master(self, stream: int, block: int) -> int:
        secret = leaf(self.masters_root(stream), block)
        tries = (self.number(For.MASTER, stream, block, i, secret) for i in itertools.count())
        return next(z for z in tries if compressed(z)[0] == 2)

    def master_key(self, stream: int, segment: int) -> bytes:
        return compressed(self.master(stream, segment // self.block_size))[1:]

    def randomness(self, stream: int, segment: int) -> int:
        secret = leaf(self.masters_root(stream), segment // self.block_size)
        return self.number(For.EXTRACTION, stream, segment, 0, secret)

    def extract(self, stream: int, segment: int) -> tuple[int, bytes]:
        r = self.randomness(stream, segment)
        data = self.master_key(stream, segment) + compressed(r)
        c = self.number(For.IDENTITY, stream, segment, 0, data)
        return (r + self.master(stream, segment // self.block_size) * c) % ORDER, compressed(r)

    def one_time(self, batch: Batch, key: int) -> int:
        data = key.to_bytes(32) + self.body(batch, self.sum(batch))
        return self.number(For.COMMITMENT, batch.stream, batch.segment, 0, data)

    def _ending(self, batch: Batch, key_at: tuple[int, int] | None) -> str:
        place = batch.stream, batch.segment
        key, of_key = self.extract(*(key_at or place))
        a = self.one_time(batch, key)
        points = of_key + compressed(a)
        data = self.master_key(*place) + points + self.body(batch, self.sum(batch))
        signed = (a + key * self.number(For.CHALLENGE, *place, 0, data)) % ORDER
        return f" points={points.hex()} sig={signed:064x}"

    def block_entry(self, stream: int, block: int) -> bytes:
        body = compressed(self.master(stream, block))[1:]
        later = (public_half(self.seal_seed(stream, each)) for each in (block + 1, skip(block)))
        seed = self.seal_seed(stream, block)
        ending = self.vouch(For.SEAL_LINK, (stream, block), body, seed, *later)
        return self.key_line(self.position(stream, block), body, ending)

    def trail(self, batch: Batch, batches: Sequence[Batch]) -> list[bytes]:
        block = batch.segment // self.block_size
        streams = map(self.stream_entry, (*way_to(batch.stream), batch.stream))
        return [*streams, *(self.block_entry(batch.stream, b) for b in (*way_to(block), block))]

    def needs(self, batch: Batch, batches: Sequence[Batch], repeats: bool) -> list[bytes]:
        return self.trail(batch, batches)[-1:] if batch.segment % self.block_size <= repeats else []

    def way(self, batch: Batch, batches: Sequence[Batch]) -> list[bytes]:
        return self.trail(batch, batches)

    def batch_lines(self, batch: Batch, indices: range) -> bytes:
        line = self.batch_line(batch, self.sum(batch), self._ending(batch, None))
        return (line + self.record_lines(batch, indices)).encode()


def _halves(part: range) -> tuple[range, range]:
    middle = 2 ** ((len(part) - 1).bit_length() - 1)
    return part[:middle], part[middle:]


class Bafi(Keys):
    scheme = "bafi"

    def __init__(
        self, rng: random.Random, name: str, block_size: int, blocks: int, hashes_only: bool = False
    ) -> None:
        super().__init__(rng, name, hashes_only)
        self.block_size, self.blocks = block_size, blocks
        self.authorities = [rng.randbytes(32), rng.randbytes(32)]

    def slot_keys(self, block: int) -> list[bytes]:
        return list(itertools.islice(keys_of(leaf(self.root, block)), self.block_size + 1))

    def slots(self, block: int) -> list[tuple[int, int]]:
        """The factor and the blinder of each slot. The last is the seal's."""
        return [
            (
                int.from_bytes(self.hash(For.FACTOR, block, 0, slot, key)) % ORDER,
                int.from_bytes(self.hash(For.BLINDER, block, 0, slot, key)) % ORDER,
            )
            for slot, key in enumerate(self.slot_keys(block))
        ]

    def points(self) -> bytes:
        scalars = []
        for block in range(self.blocks):
            *records, seal = self.slots(block)
            scalars += [*(a for a, _ in records), sum(b for _, b in records), *seal]
        return b"".join(map(point, scalars))

    def pub(self, points: bytes | None = None) -> bytes:
        points = points or self.points()
        signed = sha256(points), sha256(self.root), public_half(self.authorities[1])
        message = self.hash(For.SUPPLY, 0, self.blocks, 0, b"".join(signed))
        supply = (
            f"quicklog-public-supply v=1 first=0 end={self.blocks} points={signed[0].hex()}"
            f" root={signed[1].hex()} next={signed[2].hex()}"
            f" sig={signature(self.authorities[0], message).hex()}\n"
        )
        return self.identity(public_half(self.authorities[0])) + supply.encode() + points

    def signer_file(self) -> bytes:
        return self.state(public_half(self.authorities[1]), self.blocks)

    def digest(self, batch: Batch, slot: int, data: bytes) -> int:
        hashed = self.hash(For.DIGEST, batch.stream, batch.segment, slot, batch.salt + data)
        return int.from_bytes(hashed) % 2**255

    def seal(self, batch: Batch, key_at: tuple[int, int] | None = None) -> bytes:
        """With `key_at`, signs with the block of that other position."""
        *slots, (factor, blinder) = self.slots(sum(key_at or (batch.stream, batch.segment)))
        digests = [self.digest(batch, slot, record) for slot, record in enumerate(batch.records)]
        padded = digests + [0] * (self.block_size - len(digests))
        aggregate = sum(a * d + b for (a, b), d in zip(slots, padded, strict=True))
        total = (aggregate % ORDER).to_bytes(32)
        signed = factor * self.digest(batch, self.block_size, self.body(batch, total)) + blinder
        return self.seal_line(batch, total, f" sig={signed % ORDER:064x}")

    def trail(self, batch: Batch, batches: Sequence[Batch]) -> list[bytes]:
        return []

    def needs(self, batch: Batch, batches: Sequence[Batch], repeats: bool) -> list[bytes]:
        return []

    def batch_lines(self, batch: Batch, indices: range) -> bytes:
        fields = dict(word.split("=") for word in self.seal(batch).decode().split()[1:])
        digests = "".join(f"{self.digest(batch, *each):064x}" for each in enumerate(batch.records))
        ending = f" sig={fields['sig']} salt={batch.salt.hex()} digests={digests}"
        records = (f"record index={i} text={batch.records[i].hex()}\n" for i in indices)
        line = self.batch_line(batch, bytes.fromhex(fields["sum"]), ending)
        return (line + "".join(records)).encode()

    def next_stream(self, last: Batch) -> int:
        return last.stream + last.segment + 1


def entries(keys: Logcrypt | Bafi, batches: Sequence[Batch], repeats: bool = False) -> list[bytes]:
    """The lines of the signature files. Without `repeats`, only those that a verifier needs."""
    lines, was_first = [], False
    for before, batch in zip([None, *batches], batches, strict=False):
        is_first = not before or batch.why == "open" or batch.file != before.file
        if is_first or (was_first and repeats):
            lines += keys.trail(batch, batches)
        else:
            lines += keys.needs(batch, batches, repeats)
        lines.append(keys.seal(batch))
        was_first = is_first
    return lines
