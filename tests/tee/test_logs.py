# SPDX-License-Identifier: MIT
"""Logs that were signed in the TEE have the usual format, and a TEE that is gone is an error."""

import json
import shutil
import subprocess

import pytest
from qlguest.paths import REPOSITORY
from qlguest.tee import STORAGE
from reference.files import RECORD_MAX

MODES = {"plain.log": "", "secret.log": "--encrypt"}


def lines(count, word):
    return b"".join(b"%s %d\n" % (word, number) for number in range(count))


def cat(device, log, *options):
    command = device.auditor.command("cat", log, *options)
    return subprocess.run(command, capture_output=True, check=False).stdout


def test_logs_verify_across_a_reboot_and_a_power_cut(device):
    device.enrol()
    # Lines of each size, and more of them than one crossing takes.
    first = lines(3000, b"first") + b"x" * (RECORD_MAX + 70000) + b"\n" + lines(30, b"y" * 40000)
    for log, options in MODES.items():
        device.sign(log, first, options)
    device.power_off()
    device.start()
    for log, options in MODES.items():
        device.sign(log, lines(10, b"second"), options)
    nonce, copy = device.seal(), device.copy_logs()
    for log in MODES:
        assert device.auditor.verify(copy / log, "--nonce", nonce).verdict == "intact"
        assert cat(device, copy / log, "--nonce", nonce) == first + lines(10, b"second")
    assert b"second" not in (copy / "secret.log").read_bytes()

    for log, options in MODES.items():
        device.start_signer(log, lines(10, b"third"), options)
    device.seal()
    device.power_cut()
    device.start()
    for log, options in MODES.items():
        device.sign(log, lines(10, b"fourth"), options)
    nonce, copy = device.seal(), device.copy_logs()
    for log in MODES:
        report = device.auditor.verify(copy / log, "--nonce", nonce)
        assert (report.verdict, report.kinds) == ("incomplete", {"unclosed"})
        assert cat(device, copy / log, "--nonce", nonce).endswith(
            lines(10, b"third") + lines(10, b"fourth")
        )
        changed = bytearray((copy / log).read_bytes())
        changed[1] ^= 1
        (copy / log).write_bytes(changed)
        report = device.auditor.verify(copy / log, "--nonce", nonce)
        assert report.verdict == "tampered" and "altered" in report.kinds


def test_the_mount_and_the_library_use_it_too(device):
    device.enrol()
    nonce = "5a" * 16
    device.write("/tmp/auditor.key", device.auditor.key.read_bytes(), 0o600)
    device.write("/tmp/hosts", device.auditor.hosts.read_bytes())
    said = device.run(f"example /var/state /var/logs/app.log /tmp/auditor.key /tmp/hosts {nonce}")
    assert "intact" in said.stdout.lower()

    device.run("mkdir /var/sealed; quicklog mount --background --state /var/state /var/sealed")
    device.run("seq 100 >>/var/sealed/a.log; umount /var/sealed")
    device.wait_for("! pidof quicklog-mount")
    device.power_off()
    copy = device.fetch("/var/sealed", device.folder / "sealed")
    report = device.auditor.verify(copy, "--partial", "--mount", "sealed")
    assert report.verdict == "intact" and report.verified


def test_the_sample_still_opens(device):
    sample = REPOSITORY / "tests/samples/tee-v1"
    device.run("tar -x -C /var", subprocess.check_output(["tar", "-c", "-C", sample, "."]))
    shutil.copyfile(sample / "hosts", device.auditor.hosts)
    shutil.copyfile(REPOSITORY / "tests/cases/auditor.key", device.auditor.key)
    device.sign("a.log", b"later\n")
    device.sign("b.log", b"newborn\n")
    nonce, copy = device.seal(), device.copy_logs()
    for log, text in (("a.log", b"sample\nlater\n"), ("b.log", b"newborn\n")):
        assert device.auditor.verify(copy / log, "--nonce", nonce).verdict == "intact"
        assert cat(device, copy / log, "--nonce", nonce) == text


def test_a_deleted_state_folder_cannot_start_a_log_again(device):
    device.enrol()
    device.sign("a.log", b"evidence\n")
    device.run("for log in $(dirname $(grep -l a.log /var/state/logs/*/path)); do rm -r $log; done")
    device.run("rm /var/logs/*")
    device.sign("a.log", b"nothing happened\n")
    nonce = device.seal()
    assert device.auditor.verify(device.copy_logs() / "a.log", "--nonce", nonce).status != 0


def test_a_missing_or_reset_tee_is_an_error(device):
    def check_refusal(cause):
        done = device.sign("a.log", b"unsigned\n", check=False)
        assert done.status != 0 and cause in done.stderr, done
        assert device.read("/var/logs/a.log") == b"signed\n"
        status = device.run("quicklog status --json --state /var/state", check=False)
        assert [p["id"] for p in json.loads(status.stdout)["problems"]] == ["no-tee"]

    line = device.enrol()
    device.sign("a.log", b"signed\n")
    status = json.loads(device.run("quicklog status --json --state /var/state").stdout)
    assert (status["health"], status["store"]) == ("ok", {"kind": "tee"})
    again = "quicklog enroll --state /var/state --name device /var/auditor.pub"
    assert device.run(again).stdout == line

    device.run("mv /dev/tee0 /dev/away")
    check_refusal("cannot reach a TEE")
    device.run("mv /dev/away /dev/tee0; mv /usr/bin/quicklog-tee /tmp")
    check_refusal("quicklog-tee is not installed")
    device.run("mv /tmp/quicklog-tee /usr/bin; rm /lib/optee_armtz/*")
    check_refusal("cannot run QuickLog's trusted application")

    device.run(f"rm -r {STORAGE}")
    device.power_off()
    device.start()
    check_refusal("its secure storage was reset")
    assert "are in the TEE" in device.run(f"{again} --force").stderr
    device.sign("b.log", b"signed\n")


@pytest.mark.parametrize("options", ["", "--encrypt"])
def test_a_signer_whose_session_dies_leaves_no_unsigned_line(device, options):
    device.enrol()
    done = device.run(
        "(echo one; until grep -qs why=tick /var/logs/a.log.seals; do sleep 0.1; done\n"
        " killall -9 quicklog-tee; echo two) |"
        f" timeout 60 quicklog sign --state /var/state {options} /var/logs/a.log",
        check=False,
    )
    assert done.status == 1 and "quicklog-tee ended" in done.stderr, done
    assert device.read("/var/logs/a.log").count(b"\n") == 1
