# SPDX-License-Identifier: MIT
"""A host that signs file logs with the real programs, and its auditor."""

import json
import os
import shutil
import subprocess
import time
from pathlib import Path

from mock_host import CASES
from reference.files import Seal
from reference.keys import Enrolment

NONCE = "0123456789abcdef"
PARENT = "state/quicklog-parent.log"
VERDICTS = ["intact", "tampered", "unverifiable", "incomplete"]


def wait_for(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.005)
    return result


def lines(first, count, text=b"line"):
    return b"".join(b"%s %d\n" % (text, number) for number in range(first, first + count))


class Signer:
    """A running `quicklog sign --confirm`."""

    def __init__(self, command, folder, **keywords):
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        self.process = subprocess.Popen(command, cwd=folder, bufsize=0, **pipes, **keywords)

    def confirmed(self):
        assert self.process.stdout.readline() == b"OK\n", self.process.stderr.read()
        return self

    def send(self, data):
        """Returns once each whole line is acknowledged."""
        self.process.stdin.write(data)
        for _ in range(data.count(b"\n")):
            self.confirmed()

    def finish(self, signal=None):
        if signal is not None:
            self.process.send_signal(signal)
            self.process.wait(60)
        _, errors = self.process.communicate(timeout=60)
        return self.process.returncode, errors


class Report(dict):
    @property
    def outcome(self):
        """The verdict, then the kinds of the findings that count and of the problems."""
        counting = [each for each in self["findings"] if "accepted_by" not in each]
        kinds = {each["kind"] for each in counting + self["problems"]}
        return " ".join([self["verdict"], *sorted(kinds)])


class Site:
    def __init__(self, quicklog, folder: Path, auditor, public_key):
        self.quicklog, self.folder, self.auditor = quicklog, folder, auditor
        self.public_key = public_key
        self.signers = []
        folder.mkdir(exist_ok=True)
        shutil.copy(CASES / "auditor.key", folder)
        (folder / "auditor.key").chmod(0o600)
        self.enrol()

    def __truediv__(self, name):
        return self.folder / name

    def run(self, *arguments, status=0, **options):
        done = self.quicklog(*arguments, **({"cwd": self.folder, "text": False} | options))
        assert status is None or done.returncode == status, done.stderr
        return done

    def enrol(self, *options, name="web01", state="state"):
        done = self.run("enroll", "--state", state, "--name", name, *options, self.public_key)
        self.append("hosts", done.stdout)
        self.enrolment = Enrolment.parse(self.auditor, done.stdout.decode())

    def append(self, name, data):
        with (self / name).open("ab") as file:
            file.write(data)

    def write(self, name, data):
        (self / name).unlink(missing_ok=True)  # ext4 syncs a file that was truncated
        (self / name).write_bytes(data)

    def sign(self, data, *options, log="app.log", **keywords):
        return self.run("sign", "--state", "state", *options, log, input=data, **keywords)

    def launch(self, *options, log="app.log", **keywords):
        command = [self.quicklog.path, "sign", "--state", "state", "--confirm", *options, log]
        self.signers.append(Signer(command, self.folder, **keywords))
        return self.signers[-1]

    def start(self, *options, log="app.log", **keywords):
        return self.launch(*options, log=log, **keywords).confirmed()

    def ask(self, *logs, nonce=NONCE):
        return self.run("seal", "--state", "state", "--nonce", nonce, *logs).stdout

    def seals(self, log="app.log"):
        """Without a last line that is still being written."""
        return [Seal(line) for line in (self / f"{log}.seals").read_bytes().split(b"\n")[:-1]]

    def _audit(self, command, arguments, nonce):
        keys = ["--key", "auditor.key", "--hosts", "hosts", *(["--nonce", nonce] if nonce else [])]
        done = self.run(command, "--json", *keys, *(arguments or ["app.log"]), status=None)
        assert done.returncode in range(4), done.stderr
        report = Report(json.loads(done.stderr if command == "cat" else done.stdout))
        assert report["verdict"] == VERDICTS[done.returncode]
        return report, done.stdout

    def verify(self, *arguments, nonce=NONCE):
        return self._audit("verify", arguments, nonce)[0]

    def cat(self, *arguments, nonce=NONCE):
        """The report, and what was printed."""
        return self._audit("cat", arguments, nonce)

    def rotate(self, *directives, files="app.log"):
        """Runs logrotate once."""
        paths = " ".join(str(self / name) for name in files.split())
        body = "\n".join(("rotate 99", "missingok", *directives))
        self.write("logrotate.conf", f"{paths} {{\n{body}\n}}\n".encode())
        (self / "logrotate.conf").chmod(0o644)
        program = shutil.which("logrotate", path=f"{os.environ['PATH']}:/usr/sbin")
        command = [program, "--force", "--state", "/dev/null", "logrotate.conf"]
        done = subprocess.run(command, cwd=self.folder, capture_output=True, check=False)
        assert (done.returncode, done.stderr) == (0, b"")

    def close(self):
        for signer in self.signers:
            signer.process.kill()
            signer.process.wait()
