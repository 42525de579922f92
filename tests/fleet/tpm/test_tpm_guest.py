# SPDX-License-Identifier: MIT
"""Debian's kernel with the signer as a module, and QEMU's TPM on swtpm."""

import mmap
import random
import re
import subprocess
import time

import pytest
from guest.targets import SMALL_MACHINE
from qlguest import AuditedHost, Machine, signing_modules, stock_kernel
from qlguest.audited_host import EXPORTED_SEAL
from qlguest.paths import BUILD
from reference.keys import Enrolment, KeyPair
from software_tpm import tree_secrets

LINUX = "6.12"


class TpmHost(AuditedHost):
    def __init__(self, folder, tpm):
        machine = Machine(
            stock_kernel(LINUX),
            modules=signing_modules(LINUX),
            programs=(BUILD / "quicklog-tpm",),
            qemu_arguments=tpm.qemu_arguments("tpm-tis"),
            memory_mib=320,
            disk_mib=SMALL_MACHINE["disk_mib"],
        )
        super().__init__(folder, machine, SMALL_MACHINE["settings"])
        self.tpm = tpm

    def boot(self, wait=True):
        self.tpm.restart()
        super().boot(wait)

    def enroll(self):
        self.write("/tmp/auditor.pub", self.auditor.public_key.read_bytes())
        line = self.run("quicklog enroll --force --tpm --name guest /tmp/auditor.pub").stdout
        self.auditor.trust(line)
        self.enrolment = Enrolment.parse(KeyPair.load(self.auditor.key), line)
        self.enrolled = True

    def stream(self):
        return int(self.signer_status()["stream"])


@pytest.fixture
def host(tmp_path, tpm):
    with TpmHost(tmp_path / "host", tpm) as guest:
        guest.start()
        yield guest


def found_in(path, values):
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ) as content:
        return {value for value in values if content.find(value) >= 0}


def assert_holds_no_cursor(path, host):
    """The public key shows that the search works."""
    public = host.enrolment.public
    secrets = {host.enrolment.root, *tree_secrets(host.enrolment, range(5))}
    assert found_in(path, {public, *secrets}) == {public}


def copy_disk(source, target):
    subprocess.run(["cp", "--sparse=always", source, target], check=True)


def test_memory_and_disk_hold_no_cursor_and_a_rollback_repeats_no_stream(host, tmp_path):
    assert_holds_no_cursor(host.dump_memory(tmp_path / "memory"), host)
    (tmp_path / "memory").unlink()
    host.workload(100)
    assert host.verify().verdict == "intact"
    host.stop()
    assert_holds_no_cursor(host.disk, host)
    copy_disk(host.disk, tmp_path / "backup")

    host.start(open_stream=False)
    late_driver = "mv /dev/tpmrm0 /dev/late; (sleep 3; mv /dev/late /dev/tpmrm0) &"
    host.run(f"{late_driver} quicklog open")
    host.wait_for(f"grep -q ' stream=1 ' {EXPORTED_SEAL}")
    (tmp_path / "witness").write_bytes(host.read(EXPORTED_SEAL))
    host.power_cut()
    copy_disk(tmp_path / "backup", host.disk)

    host.start()
    assert host.stream() == 2
    assert "missing-stream" in host.verify().kinds
    assert "duplicate" not in host.verify("--witness", tmp_path / "witness").kinds


def test_power_cuts_among_opens_and_a_cleared_tpm(host, tpm):
    rng, reopen = random.Random(3), "while quicklog close --reopen >/dev/null; do :; done"

    def opened():
        return [int(number) for number in re.findall(r"opened stream (\d+) ", host.console())]

    for cut in range(4):
        before, deadline = len(opened()), time.monotonic() + 300
        host.spawn(reopen)
        while len(opened()) < before + 2:
            assert time.monotonic() < deadline, host.console()
            time.sleep(0.05)
        # Half of the cuts come just as the TPM has written, and the others at any moment.
        written = tpm.storage.read_bytes()
        while tpm.storage.read_bytes() == written:
            assert time.monotonic() < deadline, host.console()
            time.sleep(0.001)
        time.sleep(rng.random() * (cut % 2))
        tpm.power_cut()
        host.power_cut()
        host.start()
        assert host.stream() > max(opened())
    assert opened() == sorted(set(opened()))
    report = host.verify()
    assert report.verdict == "incomplete" and "unclosed" in report.kinds, report
    assert report.kinds <= {"unclosed", "missing-stream", "lost"}, report

    host.stop()
    tpm.power_cut()
    tpm.storage.unlink()
    host.start(open_stream=False)
    refused = host.run("quicklog open", check=False)
    assert refused.status == 1 and "the TPM was cleared" in refused.stderr
    assert host.signer_status()["state"] == "unopened"
    host.enroll()
    assert "opened stream 0 " in host.run("quicklog open").stdout
