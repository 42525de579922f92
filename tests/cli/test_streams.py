# SPDX-License-Identifier: MIT
"""open, close and seal."""

import os
import random
import select
import shutil
import subprocess
import time

import pytest
from mock_host import CASES, RECORD, seal_line, seal_text
from reference.keys import Enrolment

NONCE = "0123456789abcdef"


def test_streams_count_from_zero(host, enrolment):
    for number in range(3):
        host.signer()
        assert host.run("open").returncode == 0
        assert (host.opened_stream(enrolment), host.written("discard")) == (number, "")


def test_the_sample_cursor_still_opens(host, auditor):
    samples = CASES.parent / "samples"
    host.signer()
    host.write(host.cursor, (samples / "cursor-v1").read_bytes())
    assert host.run("open").returncode == 0
    enrolment = Enrolment.parse(auditor, (samples / "cursor-v1.hosts").read_text())
    assert host.opened_stream(enrolment) == 255
    host.signer()
    assert host.run("open").returncode == 0
    assert host.opened_stream(enrolment) == 256


def test_open_is_harmless_when_open(host, enrolment):
    host.signer(state="open")
    before = host.cursor.read_bytes()
    done = host.run("open")
    assert done.returncode == 0 and "already open" in done.stdout
    assert (host.cursor.read_bytes(), host.written("open")) == (before, "")


def test_open_recovers_from_an_interrupted_one(host, enrolment):
    host.signer(state="opening")
    assert "interrupted" in host.run("open").stderr
    assert (host.written("discard"), host.opened_stream(enrolment)) == ("1", 0)


def test_watch_opens_again_after_the_kernel_discards_a_stream(host, enrolment, quicklog):
    host.signer(state="open")
    command = [quicklog.path, "open", "--watch"]
    with subprocess.Popen(command, env=host.env, stdout=subprocess.PIPE, text=True) as process:
        try:
            with pytest.raises(subprocess.TimeoutExpired):
                process.wait(0.3)
            host.signer()
            assert select.select([process.stdout], [], [], 30)[0]
            assert process.stdout.readline().startswith("opened stream 0 ")
        finally:
            process.kill()


def test_watch_slows_down_while_it_spends_numbers_in_vain(host, enrolment, quicklog):
    (host.control / "open").unlink()
    started = time.monotonic()
    with subprocess.Popen([quicklog.path, "open", "--watch"], env=host.env) as process:
        while host.cursor.read_bytes()[24] < 2 and time.monotonic() < started + 60:
            time.sleep(0.05)
        process.kill()
    assert 4 <= time.monotonic() - started < 60


def test_a_number_is_spent_before_the_kernel_hears_it(host, enrolment):
    (host.control / "open").unlink()
    assert host.run("open").returncode == 1
    host.signer()
    host.run("open")
    assert host.opened_stream(enrolment) == 1


def test_kills_never_repeat_a_number_or_damage_the_cursor(host, enrolment, quicklog):
    started = time.monotonic()
    host.run("open")
    duration, rng, numbers = time.monotonic() - started, random.Random(1), [0]
    for _ in range(40):
        host.signer()
        with subprocess.Popen([quicklog.path, "open"], env=host.env) as process:
            time.sleep(rng.uniform(0, duration))
            process.kill()
        if host.written("open"):
            numbers.append(host.opened_stream(enrolment))
    host.signer()
    assert host.run("open").returncode == 0
    numbers.append(host.opened_stream(enrolment))
    assert numbers == sorted(set(numbers))


@pytest.mark.parametrize("offset", [0, 16, 24, 40, 130, 170, 200, 300, 511])
def test_a_damaged_cursor_is_refused_before_the_root_is_read(host, enrolment, offset):
    content = bytearray(host.cursor.read_bytes())
    content[offset] ^= 1
    host.cursor.write_bytes(content)
    (host.control / "root").unlink()
    done = host.run("open")
    assert done.returncode == 1 and "damaged" in done.stderr and "--force" in done.stderr


@pytest.mark.parametrize("source", ["etc/machine-id", "sys/class/dmi/id/product_uuid"])
def test_a_cursor_from_another_machine_is_refused(host, public_key, source):
    host.signer()
    host.write(source, "a" * 32)
    host.run("enroll", "--name", "web01", public_key)
    host.write(source, "b" * 32)
    done = host.run("open")
    assert done.returncode == 1 and "another machine" in done.stderr
    host.write(source, "AAAAAAAA-AAAA-AAAA-AAAA-AAAAAAAAAAAA\n")
    assert host.run("open").returncode == 0


def test_state_names_another_folder(host, enrolment, tmp_path):
    shutil.move(host.cursor.parent, tmp_path / "state")
    assert "not enrolled" in host.run("open").stderr
    assert host.run("open", "--state", tmp_path / "state").returncode == 0


def no_securityfs(host):
    host.write("proc/filesystems", "nodev\tsysfs\nnodev\tsecurityfs\n")
    host.write("proc/mounts", "sysfs /sys sysfs rw 0 0\n")


@pytest.mark.parametrize("command", ["open", "close", "close --reopen", "seal", "status"])
@pytest.mark.parametrize(
    ("arrange", "cause", "fix"),
    [
        (lambda host: None, "no QuickLog signer", "CONFIG_QUICKLOG"),
        (no_securityfs, "not mounted", "mount -t securityfs"),
        (lambda host: host.signer(state="disabled"), "disabled", "audit=1"),
        (lambda host: host.signer(version=2), "unknown version", "install"),
    ],
)
def test_a_kernel_that_cannot_sign(host, command, arrange, cause, fix):
    arrange(host)
    done = host.run(*command.split())
    assert done.returncode == 1
    assert cause in done.stdout + done.stderr and fix in done.stdout + done.stderr


@pytest.mark.parametrize("command", ["enroll", "open", "close", "seal", "status"])
def test_without_permission(host, enrolment, public_key, quicklog, command):
    for path in (host.cursor, *host.control.iterdir()):
        path.chmod(0)
    powerless = ["setpriv", "--bounding-set=-all", "--inh-caps=-all"] if os.getuid() == 0 else []
    operands = ["--name", "web01", public_key] if command == "enroll" else []
    words = [*powerless, quicklog.path, command, *operands]
    done = subprocess.run(words, env=host.env, capture_output=True, text=True, check=False)
    assert done.returncode == 1 and "as root" in done.stdout + done.stderr


@pytest.fixture
def seal(host):
    """The kernel's answer to a request with NONCE."""
    host.signer(state="open")
    text = seal_text(9, why="ask", nonce=NONCE)
    host.answer("seal", NONCE, text)
    return text


def test_seal_waits_for_the_log_across_a_rotation(host, seal, quicklog):
    command = [quicklog.path, "seal", "--nonce", NONCE.upper()]
    with subprocess.Popen(command, env=host.env, stdout=subprocess.PIPE, text=True) as process:
        with pytest.raises(subprocess.TimeoutExpired):
            process.wait(0.3)
        host.append_to_log(f"node=web01 type=KERNEL_OTHER msg={seal}\n" + RECORD * 5000)
        host.rotate()
        assert (process.communicate()[0], process.returncode) == (seal + "\n", 0)
    assert host.written("seal").startswith(NONCE)


def test_seal_says_when_the_log_lacks_it(host, seal):
    quoted = f"type=USER msg=audit(1.000:1): msg='type=KERNEL_OTHER msg={seal}\n"
    host.append_to_log(seal_line(8) + quoted + f"type=KERNEL_OTHER msg={seal}")
    done = host.run("seal", "--nonce", NONCE, "--wait", 1)
    assert (done.returncode, done.stdout) == (1, seal + "\n")
    assert f"not in {host.log} after 1 s" in done.stderr


def test_seal_follows_auditd_conf(host, seal):
    host.write("etc/audit/auditd.conf", "# log_file = /no\nlog_file = /srv/a.log\n")
    host.write("srv/a.log", f"type=KERNEL_OTHER msg={seal}\n")
    assert host.run("seal", "--nonce", NONCE).returncode == 0


@pytest.mark.parametrize("nonce", ["abc", "g" * 16, "a" * 65, "a" * 16 + "\n"])
def test_a_bad_nonce_never_reaches_the_kernel(host, nonce):
    host.signer(state="open")
    assert (host.run("seal", "--nonce", nonce).returncode, host.written("seal")) == (2, "")


@pytest.mark.parametrize("reopen", [False, True])
def test_close_opens_the_next_stream_only_if_asked(host, enrolment, reopen):
    host.signer(state="open")
    host.answer("close", "1", seal_text(4, why="close"))
    host.append_to_log(seal_line(4, why="close"))
    done = host.run("close", *["--reopen"] * reopen)
    assert (done.returncode, done.stdout) == (0, seal_text(4, why="close") + "\n")
    assert bool(host.written("open")) == reopen


def test_reopen_keeps_the_stream_if_no_other_could_follow(host):
    host.signer(state="open")
    assert "not enrolled" in host.run("close", "--reopen").stderr
    assert host.written("close") == ""
