# SPDX-License-Identifier: MIT
"""The race: an intruder changes records that are logged, but still wait in the kernel."""

import contextlib
import random

import pytest
from guest.signed_log import read_records, write_log
from guest.support import assert_intact, authentic_lines
from guest.targets import on_every_kernel, on_x86, symbol_addresses
from qlguest import Auditor
from reference.keys import Enrolment, KeyPair
from reference.signer import Stream

NONCE = "5a" * 16


@contextlib.contextmanager
def auditd_stopped(host):
    host.stop_auditd()
    yield
    host.start_auditd()


@contextlib.contextmanager
def auditd_stalled(host):
    host.signal_auditd("STOP")
    host.workload(300)  # fills its socket, so that later records wait in the queues
    yield
    host.signal_auditd("CONT")


def log_and_change(host, target, evidence, replacement=None):
    """Logs a message, then edits its record in the queue, or without a replacement removes it."""
    queues = ",".join(map(hex, symbol_addresses(host, target.queues)))
    edit = f"replace={replacement}" if replacement else ""
    host.run(f"auditctl -m {evidence}")
    host.run(f"insmod /usr/bin/queue_editor.ko queues={queues} find={evidence} {edit}")
    host.run("rmmod queue_editor")


def verify_signed_in_user_space(log, folder):
    """Signs the records as auditd got them, with the same scheme, and verifies that log."""
    auditor, rng = Auditor(folder), random.Random(1)
    enrolment = Enrolment.generate(KeyPair.load(auditor.key), "guest", rng)
    auditor.trust(enrolment.line)
    stream = Stream.open(enrolment, 0, rng)
    records = [record for record in read_records(log) if not record.is_seal]
    lines = [b"type=KERNEL_OTHER msg=" + stream.seal("1.000:1", "open")]
    lines += [record.line_with(stream.sign(record.type, record.text)) for record in records]
    lines += [b"type=KERNEL_OTHER msg=" + stream.seal("2.000:2", "ask", NONCE)]
    return auditor.verify(write_log(folder / "audit.log", lines), "--nonce", NONCE)


@on_every_kernel
def test_only_the_kernel_signer_sees_changes_in_the_queue(new_host, target, mode, tmp_path):
    host = target.host(new_host, mode)
    host.start()
    with auditd_stopped(host):
        log_and_change(host, target, "login-by-nobody", "login-by-nobody")
    assert_intact(host.verify())

    with auditd_stopped(host):
        log_and_change(host, target, "login-by-intruder", "login-by-operator")
    report = host.verify()
    assert (report.verdict, report.kinds) == ("tampered", {"altered"})

    with auditd_stalled(host):
        log_and_change(host, target, "backdoor-installed")
    report = host.verify()
    assert (report.verdict, report.kinds) == ("tampered", {"altered", "missing"})
    assert not any(b"login-by-operator" in line for line in authentic_lines(host, report))

    unaware = verify_signed_in_user_space(report.log, tmp_path / "user-space")
    assert_intact(unaware)
    vouched_for = unaware.log.read_bytes()
    assert b"login-by-operator" in vouched_for
    assert b"login-by-intruder" not in vouched_for
    assert b"backdoor-installed" not in vouched_for


@pytest.mark.slow
@on_x86
def test_a_staged_fault_does_not_make_the_log_intact(new_host, target, mode):
    """Killing auditd can make the changes look like a loss, and no better."""
    host = target.host(new_host, mode)
    host.start()
    host.stop_auditd("KILL")
    log_and_change(host, target, "login-by-intruder", "login-by-operator")
    log_and_change(host, target, "backdoor-installed")
    host.start_auditd()
    report = host.verify()
    assert report.verdict != "intact"
    assert "lost" in report.kinds
    assert not any(b"login-by-operator" in line for line in authentic_lines(host, report))
