# SPDX-License-Identifier: MIT
"""The fixed-key permutation, the key chain, XMAC and the key tree. Every block is 16 bytes."""

from collections.abc import Iterable, Iterator
from itertools import islice

from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes

BLOCK = 16
PIECE = 14
XMAC_MAX = 917_308
LEVELS = 5
LEAVES = 1 << 40

# ECB keeps no state between blocks, so one context serves every call, with any number of blocks.
permute = Cipher(algorithms.AES(bytes(BLOCK)), modes.ECB()).encryptor().update

_COUNTERS = b"".join(i.to_bytes(2, "little") for i in range(1, 1 << 16))
_COUNTER_LOW, _COUNTER_HIGH = _COUNTERS[0::2], _COUNTERS[1::2]


def xor(a: bytes, b: bytes) -> bytes:
    return (int.from_bytes(a) ^ int.from_bytes(b)).to_bytes(len(a))


def fold(blocks: bytes) -> bytes:
    """The XOR of all the blocks."""
    value, count = int.from_bytes(blocks), len(blocks) // BLOCK
    while count > 1:
        count = (count + 1) // 2
        high = value >> (128 * count)
        value ^= (high << (128 * count)) ^ high
    return value.to_bytes(BLOCK)


def update(state: bytes) -> tuple[bytes, bytes]:
    """Returns the next key and the next state."""
    both = xor(permute(bytes([state[0] ^ 1]) + state[1:] + state), state * 2)
    return both[:BLOCK], both[BLOCK:]


def chain(state: bytes) -> Iterator[tuple[bytes, bytes]]:
    """Yields key 1, key 2, ..., each with the state that follows it."""
    while True:
        key, state = update(state)
        yield key, state


def _masked_blocks(key: bytes, message: bytes) -> bytes:
    if not 1 <= len(message) <= XMAC_MAX:
        raise ValueError(f"XMAC takes 1 to {XMAC_MAX} bytes, not {len(message)}")
    padding = -len(message) % PIECE
    message += bytes(padding)
    count = len(message) // PIECE
    blocks = bytearray(count * BLOCK)
    blocks[0::BLOCK] = _COUNTER_LOW[:count]
    blocks[1::BLOCK] = _COUNTER_HIGH[:count]
    for column in range(PIECE):
        blocks[2 + column :: BLOCK] = message[column::PIECE]
    blocks[-BLOCK:-PIECE] = (count + padding).to_bytes(2, "little")
    return xor(bytes(blocks), key * count)


def xmac(key: bytes, message: bytes) -> bytes:
    """All of a message's blocks go through AES in one call."""
    return fold(key + permute(_masked_blocks(key, message)))


def tag(key: bytes, record_type: int, text: bytes) -> bytes:
    return xmac(key, record_type.to_bytes(2, "little") + bytes(12) + text)


def _after(state: bytes, updates: int) -> tuple[bytes, bytes]:
    return next(islice(chain(state), updates - 1, None))


def leaf(root: bytes, index: int) -> bytes:
    node = root
    for digit in index.to_bytes(LEVELS):
        node, _ = _after(node, digit + 1)
    return node


def cursor(root: bytes, index: int) -> list[bytes]:
    """The five states that a signer holds when leaf `index` is next."""
    *upper, last = index.to_bytes(LEVELS)
    node, levels = root, []
    for digit in upper:
        node, state = _after(node, digit + 1)
        levels.append(state)
    return [*levels, _after(node, last)[1] if last else node]


def segment_secrets(
    root: bytes, segment: int, messages: Iterable[tuple[int, bytes]]
) -> Iterator[tuple[bytes, bytes, bytes]]:
    """For each (type, text) of a segment: the state before it, its key and its tag.

    To include the seal, pass its type and its text before " mac=" last.
    """
    state = leaf(root, segment)
    for record_type, text in messages:
        key, following = update(state)
        yield state, key, tag(key, record_type, text)
        state = following
