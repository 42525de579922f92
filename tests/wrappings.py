# SPDX-License-Identifier: MIT
"""Compressed files and archives: as real tools write them, and with bytes that yield no text."""

import bz2
import gzip
import io
import lzma
import struct
import subprocess
import tarfile
import zipfile
import zlib


def through(*command):
    return lambda data: subprocess.run(command, input=data, capture_output=True, check=True).stdout


PACKERS = {
    "gz": lambda data: gzip.compress(data, mtime=0),
    "xz": lambda data: lzma.compress(data, preset=0),
    "bz2": bz2.compress,
    "zst": through("zstd", "-c"),
    "lz4": through("lz4", "-c"),
}


def gzip_member(data, *, name=None, comment=None, extra=None, system=3, header_crc=False):
    flags = 2 * header_crc + 4 * (extra is not None)
    flags += 8 * (name is not None) + 16 * (comment is not None)
    header = bytes([0x1F, 0x8B, 8, flags, 0, 0, 0, 0, 0, system])
    header += b"" if extra is None else struct.pack("<H", len(extra)) + extra
    header += b"".join(text + b"\0" for text in (name, comment) if text is not None)
    header += struct.pack("<H", zlib.crc32(header) & 0xFFFF) if header_crc else b""
    return header + PACKERS["gz"](data)[10:]


def skippable(content, kind=0):
    return struct.pack("<II", 0x184D2A50 + kind, len(content)) + content


def hiding_places(data, forged):
    """name: (suffix, a function that makes a file of that text, with the forged line hidden)"""
    gz, zst, lz4 = (PACKERS[suffix] for suffix in ("gz", "zst", "lz4"))
    word = forged.rstrip(b"\n")[:200]
    places = {
        "comment": ("gz", lambda: gzip_member(data, comment=b"\n" + forged)),
        "extra field": ("gz", lambda: gzip_member(data, extra=b"\n" + forged)),
        "name of two lines": ("gz", lambda: gzip_member(data, name=b"log\n" + word)),
        "name that starts a line": ("gz", lambda: gzip_member(data, name=word, system=10)),
        "long name": ("gz", lambda: gzip_member(data, name=b"x" * 256)),
        "later comment": ("gz", lambda: gz(data) + gzip_member(b"", comment=forged)),
        "member behind padding": ("gz", lambda: gz(b"") + bytes(4) + gz(data)),
        "first zstd frame": ("zst", lambda: skippable(forged) + zst(data)),
        "first zstd frame, of another kind": ("zst", lambda: skippable(forged, 14) + zst(data)),
        "last zstd frame": ("zst", lambda: zst(data) + skippable(forged, 3)),
        "last lz4 frame": ("lz4", lambda: lz4(data) + skippable(forged)),
    }
    for suffix, pack in PACKERS.items():
        other = PACKERS["xz" if suffix == "gz" else "gz"]
        places |= {
            f"behind {suffix}": (suffix, lambda p=pack: p(data) + forged),
            f"behind {suffix} and padding": (suffix, lambda p=pack: p(data) + bytes(8) + forged),
            f"another format behind {suffix}": (
                suffix,
                lambda p=pack, o=other: p(data) + o(forged),
            ),
        }
    return places


def tar_of(files):
    """`files` is a list of names with their contents."""
    out = io.BytesIO()
    with tarfile.open(fileobj=out, mode="w") as archive:
        for name, data in files:
            member = tarfile.TarInfo(name)
            member.size = len(data)
            archive.addfile(member, io.BytesIO(data))
    return out.getvalue()


def zip_of(files):
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in files:
            archive.writestr(name, data)
    return out.getvalue()
