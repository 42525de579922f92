# SPDX-License-Identifier: MIT
"""The auditor's key, enrolment, and the wrapping of stream roots."""

import hashlib
import random
from dataclasses import dataclass
from pathlib import Path

from cryptography.hazmat.primitives import hashes, keywrap, serialization
from cryptography.hazmat.primitives.asymmetric.x25519 import X25519PrivateKey, X25519PublicKey
from cryptography.hazmat.primitives.kdf.hkdf import HKDF

from reference.primitives import BLOCK, leaf


def _hkdf(material: bytes, salt: bytes, info: bytes) -> bytes:
    return HKDF(hashes.SHA256(), BLOCK, salt, info).derive(material)


def key_id(public: bytes) -> str:
    return hashlib.sha256(public).hexdigest()[:8]


class KeyPair:
    def __init__(self, private: X25519PrivateKey) -> None:
        self.private = private
        self.public = private.public_key().public_bytes_raw()
        self.id = key_id(self.public)

    @classmethod
    def generate(cls, rng: random.Random) -> "KeyPair":
        return cls(X25519PrivateKey.from_private_bytes(rng.randbytes(32)))

    @classmethod
    def load(cls, path: Path) -> "KeyPair":
        private = serialization.load_pem_private_key(path.read_bytes(), None)
        if not isinstance(private, X25519PrivateKey):
            raise ValueError(f"{path} is not an X25519 key")
        return cls(private)

    def pem(self, passphrase: bytes | None = None) -> bytes:
        encryption: serialization.KeySerializationEncryption = serialization.NoEncryption()
        if passphrase:
            encryption = serialization.BestAvailableEncryption(passphrase)
        return self.private.private_bytes(
            serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, encryption
        )

    def agree(self, public: bytes) -> bytes:
        return self.private.exchange(X25519PublicKey.from_public_bytes(public))


@dataclass(frozen=True)
class Enrolment:
    """One line of a hosts file, with the auditor's key that it was made for."""

    auditor: KeyPair
    name: str
    public: bytes

    @classmethod
    def generate(cls, auditor: KeyPair, name: str, rng: random.Random) -> "Enrolment":
        return cls(auditor, name, KeyPair.generate(rng).public)

    @classmethod
    def parse(cls, auditor: KeyPair, line: str) -> "Enrolment":
        _, host, public, _ = line.split()
        return cls(auditor, host.split(":")[0], bytes.fromhex(public))

    @property
    def host(self) -> str:
        return f"{self.name}:{key_id(self.public)}"

    @property
    def line(self) -> str:
        return f"quicklog-host-v1 {self.host} {self.public.hex()} {self.auditor.id}\n"

    @property
    def root(self) -> bytes:
        salt = self.public + self.auditor.public
        info = b"quicklog v1 host " + self.name.encode()
        return _hkdf(self.auditor.agree(self.public), salt, info)

    def wrapping_key(self, stream: int, ephemeral: bytes) -> bytes:
        material = self.auditor.agree(ephemeral) + leaf(self.root, stream)
        return _hkdf(material, ephemeral + self.auditor.public, b"quicklog v1 stream")

    def label(self, stream: int, ephemeral: bytes, root: bytes) -> str:
        wrapped = keywrap.aes_key_wrap(self.wrapping_key(stream, ephemeral), root)
        return f"host={self.host} stream={stream} eph={ephemeral.hex()} root={wrapped.hex()}"

    def unwrap(self, stream: int, ephemeral: bytes, wrapped: bytes) -> bytes:
        return keywrap.aes_key_unwrap(self.wrapping_key(stream, ephemeral), wrapped)
