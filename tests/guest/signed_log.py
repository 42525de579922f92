# SPDX-License-Identifier: MIT
"""Reads an honest log into records and segments, without the verifier."""

import ctypes
import re
from dataclasses import dataclass

from reference.signer import SEAL_TYPE, is_signed

_LINE = re.compile(rb"type=(\S+) msg=(.*?)(?: qtag=\d+\.\d+\.([0-9a-f]{16}))?(?:\x1d.*)?")
_type_number = ctypes.CDLL("libaudit.so.1").audit_name_to_msg_type


@dataclass(frozen=True)
class Record:
    line: bytes
    name: bytes
    type: int
    text: bytes
    has_trailer: bool

    @property
    def is_seal(self):
        return self.type == SEAL_TYPE and b"): op=quicklog-seal " in self.text

    def line_with(self, text):
        return b"type=" + self.name + b" msg=" + text


@dataclass(frozen=True)
class Segment:
    records: list[Record]
    seal: Record
    fields: dict[str, str]

    @property
    def place(self):
        return int(self.fields["stream"]), int(self.fields["seg"])

    @property
    def messages(self):
        """The (type, text) that each of its keys signed."""
        seal = (SEAL_TYPE, self.seal.text.rpartition(b" mac=")[0])
        return [*((record.type, record.text) for record in self.records), seal]


def read_records(folder):
    """The records and seals of a folder of log files, oldest first."""
    files = sorted(folder.glob("audit.log*"), key=lambda f: -int(f.name[len("audit.log.") :] or 0))
    for line in b"".join(file.read_bytes() for file in files).split(b"\n")[:-1]:
        name, text, trailer = _LINE.fullmatch(line).groups()
        if is_signed(number := _type_number(name)):
            yield Record(line, name, number, text, bool(trailer))


def read_segments(folder):
    segments, pending = [], []
    for record in read_records(folder):
        if not record.is_seal:
            pending.append(record)
            continue
        fields = dict(word.split("=") for word in record.text.decode().split()[1:])
        segments.append(Segment(pending[len(pending) - int(fields["n"]) :], record, fields))
        pending = []
    return segments


def write_log(path, lines):
    path.write_bytes(b"".join(line + b"\n" for line in lines))
    return path
