# SPDX-License-Identifier: MIT
"""The known answers in tests/samples/public-v*: python -m reference.public_vectors SAMPLES"""

import dataclasses
import random
import sys
from pathlib import Path

from reference.public import Bafi, Batch, Identity, Logcrypt, entries

NONCE = "00112233445566778899aabbccddeeff"
RUNS = [
    [[], [b"first\n"], [b"\n", b"\x00\xff\r\n", b"x" * 200 + b"\n"], [], [b"same\n"] * 4, []],
    [[], [b"second run\n", b"same\n"], [b"no line end"]],
]


def history(keys: Logcrypt | Bafi) -> list[Batch]:
    batches: list[Batch] = []
    at = 0
    for run in RUNS:
        stream = keys.next_stream(batches[-1]) if batches else 0
        for segment, plain in enumerate(run):
            records = keys.keyed_hashes(stream, segment, plain) if keys.hash_root else plain
            why = {0: "open", len(run) - 1: "close"}.get(segment, "tick")
            salt = bytes([len(batches)] * 16)
            batches.append(Batch(stream, segment, records, why, at=at, salt=salt))
            at += sum(map(len, records))
    batches[-2] = dataclasses.replace(batches[-2], why="ask", nonce=NONCE)
    return batches


def vectors() -> dict[str, bytes]:
    rng = random.Random(1)
    files = {}
    all_keys: list[Logcrypt | Bafi] = [
        Logcrypt(rng, "logcrypt"),
        Bafi(rng, "bafi", block_size=4, blocks=12),
        Logcrypt(rng, "private", hashes_only=True),
    ]
    for keys in all_keys:
        batches = history(keys)
        files[f"{keys.name}.pub"] = keys.pub()
        files[f"{keys.name}.signer"] = keys.signer_file()
        files[f"{keys.name}.log"] = b"".join(r for batch in batches for r in batch.records)
        files[f"{keys.name}.log.sig"] = b"".join(entries(keys, batches))
        if keys.hash_root:
            files[f"{keys.name}.hashkey"] = keys.hash_key_file()
        elif isinstance(keys, Logcrypt):
            files["line-4.proof"] = keys.proof(batches[2], 2, batches)
    return files


def vectors_v2() -> dict[str, bytes]:
    """The identity-based scheme, repeated key entries, and proofs of lines 4 to 9."""
    rng = random.Random(2)
    files = {}
    all_keys: list[Logcrypt | Bafi] = [
        Logcrypt(rng, "logcrypt"),
        Identity(rng, "identity", block_size=4),
        Bafi(rng, "bafi", block_size=4, blocks=12),
    ]
    for keys in all_keys:
        batches = history(keys)
        shown = [range(2, 3), range(0), range(4), range(0), range(0), range(1)]
        files[f"{keys.name}.pub"] = keys.pub()
        files[f"{keys.name}.signer"] = keys.signer_file()
        files[f"{keys.name}.log"] = b"".join(r for batch in batches for r in batch.records)
        files[f"{keys.name}.log.sig"] = b"".join(entries(keys, batches, repeats=True))
        parts = list(zip(batches[2:], shown, strict=False))
        files[f"{keys.name}.proof"] = keys.proof_of(parts, batches)
    return files


if __name__ == "__main__":
    for folder, made in (("public-v1", vectors()), ("public-v2", vectors_v2())):
        for name, content in made.items():
            (Path(sys.argv[1]) / folder / name).write_bytes(content)
