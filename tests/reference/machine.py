# SPDX-License-Identifier: MIT
"""A simulated host: a kernel that signs, and an auditd that writes the log."""

import random

from reference.keys import Enrolment
from reference.signer import Stream

_EVENT = [
    (
        "SYSCALL",
        1300,
        "arch=c000003e syscall=257 success=yes exit=3 a0=ffffff9c a1={r:x} a2=0 a3=0 items=1 "
        'ppid=63 pid=65 auid=1000 uid=0 gid=0 tty=(none) ses=4 comm="cat" exe="/bin/cat" key="r"',
        'ARCH=x86_64 SYSCALL=openat AUID="user" UID="root" GID="root"',
    ),
    ("CWD", 1307, 'cwd="/srv/{r:x}"', ""),
    ("PATH", 1302, 'item=0 name="/etc/{r:x}" inode=24 dev=00:02 mode=0100644', 'OUID="root"'),
    ("PROCTITLE", 1327, "proctitle=636174002F{r:08X}", ""),
]
_MESSAGES = {"USER": 1005, "USER_START": 1105, "USER_END": 1106, "USER_LOGIN": 1112}


def is_seal(line: bytes) -> bool:
    return b"): op=quicklog-seal " in line


def joined(lines: list[bytes]) -> bytes:
    return b"".join(line + b"\n" for line in lines)


def edited(line: bytes) -> bytes:
    """The line with one signed byte changed: the first digit of its stamp's milliseconds."""
    at = line.index(b".", line.index(b"audit(")) + 1
    return line[:at] + bytes([line[at] ^ 1]) + line[at + 1 :]


class Machine:
    """Each method appends to `lines`, which have no line ends, and returns what it appended."""

    def __init__(
        self,
        host: Enrolment,
        rng: random.Random,
        tags: int = 0,
        node: str | None = None,
        enriched: bool = True,
    ) -> None:
        self.host, self.rng, self.tags, self.node, self.enriched = host, rng, tags, node, enriched
        self.lines: list[bytes] = []
        self.next_stream = 0
        self.clock_ms = 1_798_000_000_000
        self.serial = self._position = 0
        self._event_stamp = ""
        self.stream: Stream

    def stamp(self) -> str:
        self.serial = (self.serial + 1) % 2**32
        self.clock_ms += self.rng.randrange(2000)
        return f"{self.clock_ms // 1000}.{self.clock_ms % 1000:03}:{self.serial}"

    def write(self, name: str, text: bytes, enrichment: bytes = b"") -> bytes:
        line = f"node={self.node} ".encode() if self.node else b""
        line += f"type={name} msg=".encode() + text
        self.lines.append(line + b"\x1d" + enrichment if enrichment and self.enriched else line)
        return self.lines[-1]

    def record(self, name: str, number: int, body: bytes, enrichment: bytes = b"") -> bytes:
        text = f"audit({self.stamp()}): ".encode() + body
        return self.write(name, self.stream.sign(number, text), enrichment)

    def records(self, count: int, signed: bool = True) -> list[bytes]:
        """The next records of a run of four-record events."""
        for _ in range(count):
            name, number, body, enrichment = _EVENT[self._position % len(_EVENT)]
            if name == "SYSCALL":
                self._event_stamp = self.stamp()
            self._position += 1
            text = f"audit({self._event_stamp}): {body.format(r=self.rng.getrandbits(32))}".encode()
            self.write(
                name, self.stream.sign(number, text) if signed else text, enrichment.encode()
            )
        return self.lines[len(self.lines) - count :]

    def daemon(self, name: str = "DAEMON_START") -> bytes:
        return self.write(name, f"audit({self.stamp()}): op=start ver=3.0.9 res=success".encode())

    def seal(self, why: str = "full", nonce: str = "-") -> bytes:
        return self.write("KERNEL_OTHER", self.stream.seal(self.stamp(), why, nonce))

    def segments(self, count: int, size: int = 4) -> bytes:
        """Returns the last seal."""
        for _ in range(count):
            self.records(size)
            self.seal()
        return self.lines[-1]

    def start(self, segment: int = 0) -> None:
        """Starts the next stream. It stays unopened until its first seal."""
        self.stream = Stream.open(self.host, self.next_stream, self.rng, self.tags, segment)
        self.next_stream += 1

    def shut_down(self, late_records: int = 0) -> bytes:
        """Returns the close seal. Later records are signed by a stream that is never opened."""
        seal = self.seal("close")
        self.stream = Stream(self.rng.randbytes(16), "", self.tags)
        self.records(late_records)
        return seal

    def boot(self, records: int = 4) -> bytes:
        """Returns the open seal."""
        self.start()
        self.records(records)
        return self.seal("open")

    def reboot(self, records: int = 4) -> bytes:
        """As `boot`, where the kernel also counts its serials from 1 again."""
        self.serial = self._position = 0
        return self.boot(records)

    def message(self, name: str, text: str, auid: int = 1000, ses: int = 4, pid: int = 70) -> bytes:
        """A record that a program sends."""
        body = f"pid={pid} uid=0 auid={auid} ses={ses} subj=unconfined msg='{text}'"
        return self.record(name, _MESSAGES[name], body.encode())
