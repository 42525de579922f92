# SPDX-License-Identifier: MIT
"""A host in a folder, for QUICKLOG_ROOT. Ordinary files stand in for the kernel's.

The guest tests run the same commands against the real signer.
"""

import os
from pathlib import Path

CASES = Path(__file__).resolve().parent / "cases"
STATUS = {
    "version": 1, "state": "unopened", "backend": "aesni", "tags": 0, "segment_size": 1024,
    "tick": 10, "idle_tick": 600, "host": "-", "stream": "-", "segment": 0, "records": 3,
    "faults": 0, "dropped": 0, "signed": 3, "signed_portable": 0, "last_seal_age": "-",
    "queued": 0, "added_later": "x",
}  # fmt: skip
RECORD = 'type=SYSCALL msg=audit(1798194576.999:7): arch=c000003e syscall=257 comm="cat"\n'


def seal_text(segment, stream=0, why="full", nonce="-"):
    """A well-formed seal. Only the auditor could tell that it is not genuine."""
    return (
        f"audit(1798194576.999:{segment + 1}): op=quicklog-seal v=1 host=web01:8799b245 "
        f"stream={stream} eph={'e' * 64} root={'a' * 48} tags=0 seg={segment} n=5 why={why} "
        f"faults=0 dropped=0 nonce={nonce} sum={'5' * 32} mac={'c' * 32}"
    )


def seal_line(segment, **fields):
    return f"type=KERNEL_OTHER msg={seal_text(segment, **fields)}\n"


class MockHost:
    def __init__(self, root, quicklog):
        self.root = root
        self.env = os.environ | {"QUICKLOG_ROOT": str(root)}
        self._quicklog = quicklog
        self.control = root / "sys/kernel/security/quicklog"
        self.cursor = root / "var/lib/quicklog/cursor"
        self.export = root / "var/lib/quicklog/last-seal"
        (root / "var/lib").mkdir(parents=True)
        self.log = self.write("var/log/audit/audit.log", RECORD)
        self.write("etc/machine-id", "1" * 32 + "\n")

    def write(self, name, content):
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    def append_to_log(self, text):
        with self.log.open("a") as log:
            log.write(text)

    def rotate(self):
        self.log.rename(f"{self.log}.1")
        self.log.touch()

    def run_auditd(self, log=None, state="S", pid_file="run/auditd.pid"):
        """Makes /proc show an auditd that has this file open for appending, if any."""
        self.write(pid_file, "66\n")
        self.write("proc/66/status", f"Name:\tauditd\nState:\t{state} (x)\nUid:\t0\t0\t0\t0\n")
        (self.root / "proc/66/fd").mkdir(exist_ok=True)
        opened = {3: (self.root / "etc/machine-id", "0100000"), 5: (log, "0502001")}
        for number, (file, flags) in opened.items():
            link = self.root / f"proc/66/fd/{number}"
            link.unlink(missing_ok=True)
            if file:
                link.symlink_to(file)
                self.write(f"proc/66/fdinfo/{number}", f"pos:\t0\nflags:\t{flags}\n")

    def signer(self, **status):
        """Puts the signer in a state, with a new root, and forgets what was written to it."""
        if status.get("state") == "open":
            status = {"host": "web01:8799b245", "stream": 0, "last_seal_age": 1} | status
        lines = "".join(f"{key}={value}\n" for key, value in (STATUS | status).items())
        self.write(self.control / "status", lines)
        self.stream_root = os.urandom(16)
        self.write(self.control / "root", self.stream_root)
        for name in ("open", "seal", "close", "discard"):
            self.write(self.control / name, "")

    def answer(self, name, request, seal):
        """A request of that length overwrites the question marks, and the seal is read next."""
        self.write(self.control / name, "?" * len(request) + seal + "\n")

    def written(self, name):
        return (self.control / name).read_text()

    def opened_stream(self, enrolment):
        """Returns the label's stream number, if the auditor can recover the root from it."""
        label = dict(field.split("=") for field in self.written("open").split())
        keys = (bytes.fromhex(label[name]) for name in ("eph", "root"))
        assert label["host"] == enrolment.host
        assert enrolment.unwrap(int(label["stream"]), *keys) == self.stream_root
        return int(label["stream"])

    def run(self, *arguments, **options):
        return self._quicklog(*arguments, env=self.env, **options)
