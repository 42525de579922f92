# SPDX-License-Identifier: MIT
"""One audit log, checked with the auditor's key and with a public key alone."""

import json
import secrets
import subprocess

from guest.support import assert_intact
from qlguest.paths import BUILD

SIGNER = "--signer /var/audit.signer /var/log/audit/audit.log"


def public(*words):
    return subprocess.run([BUILD / "quicklog", "public", *words], capture_output=True, check=False)


def follow(host, name):
    process = host.spawn(f"exec quicklog public sign --follow {SIGNER}")
    host.wait_for(f"grep -q 'stream={name} seg=0 ' /var/log/audit/audit.log.sig*")
    return process


def test_the_kernel_s_seals_and_public_signatures_combine(new_host, tmp_path):
    host = new_host(settings={"log_format": "ENRICHED", "flush": "none"})
    assert public("keygen", tmp_path / "audit").returncode == 0
    host.start()
    host.write("/var/audit.signer", (tmp_path / "audit.signer").read_bytes(), 0o600)

    def verify(log, *options):
        done = public("verify", "--pub", tmp_path / "audit.pub", "--json", *options, log)
        report = json.loads(done.stdout)
        return report, [report["verdict"], *sorted({f["kind"] for f in report["findings"]})]

    def work_and_rotate(number):
        host.workload(100)
        host.signal_auditd("USR1")
        host.wait_for(f"test -e /var/log/audit/audit.log.{number}")

    signer = follow(host, 0)
    work_and_rotate(1)
    host.run(f"kill {signer}; while [ -d /proc/{signer} ]; do sleep 0.05; done")
    work_and_rotate(2)
    work_and_rotate(3)
    signer = follow(host, 1)
    work_and_rotate(4)
    kernel_nonce, nonce = host.seal(), secrets.token_hex(16)
    host.run(f"quicklog public seal --wait 120 --nonce {nonce} {SIGNER}")
    # Else the copy could get the seal of a line that came after the log was copied.
    host.run(f"kill -STOP {signer}; until grep -q ') T ' /proc/{signer}/stat; do sleep 0.05; done")
    log = host.fetch_log()
    host.run(f"kill -CONT {signer}")

    by_auditor = host.auditor.verify(log, "--nonce", kernel_nonce)
    assert_intact(by_auditor)
    report, outcome = verify(log, "--nonce", nonce)
    assert outcome == ["intact"]
    assert report["verified"] > by_auditor.verified >= 1600

    # The kernel never sees the enrichment, or auditd's own lines.
    oldest = log / "audit.log.4"
    original = oldest.read_bytes()
    for before, after in ((b'UID="root"', b'UID="mail"'), (b"op=start", b"op=begin")):
        assert before in original
        oldest.write_bytes(original.replace(before, after, 1))
        assert_intact(host.auditor.verify(log, "--nonce", kernel_nonce))
        assert verify(log, "--nonce", nonce)[1] == ["tampered", "altered"]

    # Only the signer's syncs put the log on the disk before its signatures.
    host.run("mount -o remount,commit=600 /var; echo 0 >/proc/sys/vm/dirty_writeback_centisecs")
    host.start_workload()
    witness = tmp_path / "witness"
    witness.write_bytes(host.run(f"quicklog public seal --wait 120 {SIGNER}").output)
    host.power_cut()
    assert verify(host.fetch_log(), "--witness", witness)[1] == ["intact"]
    host.start()
    follow(host, 2)
    host.run(f"quicklog public seal --wait 120 --nonce {nonce[::-1]} {SIGNER}")
    assert verify(host.fetch_log(), "--nonce", nonce[::-1])[1] == ["incomplete", "unclosed"]
