# SPDX-License-Identifier: MIT
import itertools
import secrets
from pathlib import Path

import pytest
from guest.support import KERNEL_COMPLAINT
from qlguest import Auditor, compile_program
from qlguest.paths import REPOSITORY
from qlguest.tee import ARCH, TeeGuest, client_flags, tee_machine
from reference.keys import Enrolment, KeyPair


class Device(TeeGuest):
    """Signs in /var/logs, with the enrolment in /var/state. Its auditor is outside."""

    def __init__(self, folder):
        flags = (f"-I{REPOSITORY}", *client_flags())
        client = compile_program(Path(__file__).with_name("odd-calls.c"), ARCH, flags)
        super().__init__(folder, tee_machine((client,)))
        self.auditor = Auditor(self.folder)
        self._copies = itertools.count()

    def enrol(self, state="/var/state", options="--tee --name device"):
        self.write("/var/auditor.pub", self.auditor.public_key.read_bytes())
        line = self.run(f"quicklog enroll --state {state} {options} /var/auditor.pub").stdout
        self.run("mkdir -p /var/logs; sync")
        self.auditor.trust(line)
        return line

    def sign(self, log, data, options="", check=True):
        command = f"quicklog sign --state /var/state {options} /var/logs/{log}"
        return self.run(command, data, check=check)

    def start_signer(self, log, data, options="", state="/var/state"):
        """Leaves it running, with all of the data signed."""
        self.write(f"/tmp/{log}.in", data)
        self.spawn(
            f"(cat /tmp/{log}.in; sleep 9999) |"
            f" quicklog sign --state {state} --confirm {options} /var/logs/{log} >/tmp/{log}.out"
        )
        self.wait_for(f"[ $(wc -l </tmp/{log}.out) -gt {data.count(10)} ]", 60)

    def copy_logs(self):
        return self.fetch("/var/logs", self.folder / f"logs-{next(self._copies)}")

    def seal(self):
        """Returns a fresh nonce, with which each log is now sealed."""
        nonce = secrets.token_hex(16)
        self.run(f"quicklog seal --state /var/state --nonce {nonce}")
        return nonce

    @property
    def enrolments(self):
        pair = KeyPair.load(self.auditor.key)
        lines = self.auditor.hosts.read_text().splitlines()
        return [Enrolment.parse(pair, line) for line in lines]


@pytest.fixture
def device(tmp_path):
    with Device(tmp_path / "device") as guest:
        guest.start()
        yield guest
    assert not KERNEL_COMPLAINT.search(guest.console()), guest.console()
