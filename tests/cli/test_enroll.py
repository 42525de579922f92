# SPDX-License-Identifier: MIT
"""keygen and enroll."""

import os
import stat
import subprocess

import pytest
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from cryptography.hazmat.primitives.asymmetric.x25519 import X25519PublicKey
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat
from mock_host import CASES, seal_text
from reference.keys import Enrolment, KeyPair


def pem(public):
    return public.public_bytes(Encoding.PEM, PublicFormat.SubjectPublicKeyInfo)


def test_keygen_writes_a_pair_that_others_can_read(quicklog, tmp_path):
    done = quicklog("keygen", tmp_path / "a", umask=0)
    pair = KeyPair.load(tmp_path / "a.key")
    assert done.returncode == 0
    assert pair.id in done.stdout
    assert (tmp_path / "a.pub").read_bytes() == pem(pair.private.public_key())
    assert stat.S_IMODE((tmp_path / "a.key").stat().st_mode) == 0o600


@pytest.mark.parametrize("existing", ["a.key", "a.pub"])
def test_keygen_never_overwrites_and_leaves_no_half(quicklog, tmp_path, existing):
    (tmp_path / existing).write_text("precious")
    done = quicklog("keygen", tmp_path / "a")
    assert (done.returncode, os.listdir(tmp_path)) == (1, [existing])
    assert "exists" in done.stderr
    assert (tmp_path / existing).read_text() == "precious"


def test_enroll_prints_the_line_alone_and_discards_the_unopened_stream(host, auditor, public_key):
    host.signer()
    done = host.run("enroll", "--name", "web01", public_key, umask=0)
    assert done.stdout == Enrolment.parse(auditor, done.stdout).line
    assert (host.written("discard"), host.written("close")) == ("1", "")
    assert stat.S_IMODE(host.cursor.stat().st_mode) == 0o600


@pytest.mark.parametrize("name", [["--name", "web01"], []])
def test_a_second_enroll_prints_the_same_line(host, enrolment, public_key, name):
    before = host.cursor.read_bytes()
    done = host.run("enroll", *name, public_key)
    assert (done.returncode, done.stdout) == (0, enrolment.line)
    assert (host.cursor.read_bytes(), host.written("discard")) == (before, "")


def test_another_key_or_name_needs_force(host, enrolment, public_key, tmp_path):
    before = host.cursor.read_bytes()
    host.run("keygen", tmp_path / "other")
    for words in ("web02", public_key), ("web01", tmp_path / "other.pub"):
        done = host.run("enroll", "--name", *words)
        assert (done.returncode, done.stdout) == (1, "")
        assert enrolment.host in done.stderr and "--force" in done.stderr
    assert (host.cursor.read_bytes(), host.written("discard")) == (before, "")


def test_force_closes_the_stream_and_overwrites_in_place(host, enrolment, public_key):
    host.signer(state="open")
    host.answer("close", "1", seal_text(4, why="close"))
    with host.cursor.open("rb", buffering=0) as same_inode:
        before = same_inode.read()
        done = host.run("enroll", "--force", "--name", "web01", public_key)
        same_inode.seek(0)
        assert before != same_inode.read() == host.cursor.read_bytes()
    assert done.returncode == 0 and done.stdout != enrolment.line
    assert host.written("close").startswith("1audit(")


def test_force_mends_a_damaged_cursor_of_any_size(host, enrolment, public_key):
    host.cursor.write_bytes(b"x" * 2000)
    assert "damaged" in host.run("enroll", "--name", "web01", public_key).stderr
    assert host.run("enroll", "--force", "--name", "web01", public_key).returncode == 0
    assert host.run("open").returncode == 0


@pytest.mark.parametrize("left", [b"", bytes(512)], ids=["empty", "zeros"])
def test_a_first_enrolment_cut_by_a_power_cut_can_be_repeated(host, public_key, left):
    host.write(host.cursor, left)
    assert host.run("enroll", "--name", "web01", public_key).returncode == 0


def test_enroll_without_a_signer_says_so(host, public_key):
    done = host.run("enroll", "--name", "web01", public_key)
    assert done.returncode == 0
    assert "no QuickLog signer" in done.stderr and "modprobe" in done.stderr


@pytest.mark.parametrize("name", ["a b", "a:b", "x" * 65, "\x1b[2J"])
def test_a_bad_name_is_a_usage_error(host, public_key, name):
    done = host.run("enroll", "--name", name, public_key)
    assert done.returncode == 2 and "\x1b" not in done.stderr
    assert not host.cursor.exists()


def test_the_longest_name_survives_the_cursor(host, public_key):
    host.signer()
    line = host.run("enroll", "--name", "n" * 64, public_key).stdout
    assert "n" * 64 in line and line in host.run("status").stdout


SAVED_AS = {
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "bom": lambda text: text.encode("utf-8-sig"),
    "utf-16": lambda text: text.encode("utf-16"),
    "no final newline": lambda text: text.strip().encode(),
    "indented in a mail": lambda text: ("Hi,\n\n  " + text.replace("\n", " \n  ") + "bye").encode(),
}


@pytest.mark.parametrize("form", SAVED_AS)
def test_a_key_as_people_save_it(host, auditor, public_key, form):
    saved = SAVED_AS[form](public_key.read_text())
    done = host.run("enroll", "--name", "web01", "/dev/stdin", input=saved, text=False)
    assert done.stdout.decode().split()[-1] == auditor.id


WRONG_KEYS = {
    "private key": (CASES / "auditor.key").read_bytes(),
    "ED25519": pem(Ed25519PrivateKey.generate().public_key()),
    "weak": pem(X25519PublicKey.from_public_bytes(bytes(32))),
    "damaged": b"-----BEGIN PUBLIC KEY-----\nMCowBQYDK2VuAyEA\n-----END PUBLIC KEY-----\n",
    "cut short": b"-----BEGIN PUBLIC KEY-----\nMCowBQYDK2VuAyEA",
    "SSH key": b"ssh-ed25519 AAAAC3NzaC1lZDI1NTE5 a@b\n",
    "hosts file": (CASES / "hosts").read_bytes(),
    "empty": b"",
    "too large": b"x" * 100_000,
    "cannot read": None,
}


@pytest.mark.parametrize("cause", WRONG_KEYS)
def test_a_wrong_key_is_named_and_changes_nothing(host, cause):
    host.signer()
    if WRONG_KEYS[cause] is not None:
        host.write("k", WRONG_KEYS[cause])
    done = host.run("enroll", "--name", "web01", "k", cwd=host.root)
    assert done.returncode == 1
    assert cause in done.stderr and "hint: " in done.stderr
    assert not host.cursor.exists() and not host.written("discard")


def test_of_two_enrolments_at_once_one_wins(host, public_key, quicklog):
    command = [quicklog.path, "enroll", "--name", "web01", public_key]
    output = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL, "text": True}
    racers = [subprocess.Popen(command, env=host.env, **output) for _ in range(4)]
    lines = [line for racer in racers if (line := racer.communicate()[0])]
    assert lines == lines[:1] * 4 and lines[0] in host.run("status").stdout


@pytest.mark.parametrize("state", ["open", "unopened"])
def test_another_state_folder_leaves_the_kernel_alone(host, public_key, tmp_path, state):
    host.signer(state=state)
    for force in ([], ["--force"]):
        done = host.run("enroll", "--name", "web01", "--state", tmp_path / "s", *force, public_key)
        assert done.returncode == 0 and "left alone" in done.stderr
    assert (host.written("discard"), host.written("close")) == ("", "")
    assert not host.cursor.exists()


def test_another_state_folder_needs_no_root(host, public_key, quicklog, tmp_path):
    host.signer()
    for path in host.control.iterdir():
        path.chmod(0)
    powerless = ["setpriv", "--bounding-set=-all", "--inh-caps=-all"] if os.getuid() == 0 else []
    words = [quicklog.path, "enroll", "--name", "app", "--state", tmp_path / "s", public_key]
    done = subprocess.run([*powerless, *words], env=host.env, capture_output=True, check=True)
    assert done.stdout.startswith(b"quicklog-host-v1 app:") and b"signer" not in done.stderr


@pytest.mark.parametrize("exists", [False, True])
@pytest.mark.parametrize("folder", ["var/lib/quicklog/", "link/quicklog", "other --kernel"])
def test_the_kernels_folder_by_any_name_restarts_the_stream(host, public_key, folder, exists):
    host.signer()
    (host.root / "link").symlink_to("var/lib")
    if exists:
        host.cursor.parent.mkdir()
    done = host.run("enroll", "--name", "w", "--state", *folder.split(), public_key, cwd=host.root)
    assert (done.returncode, host.written("discard")) == (0, "1")


def test_replacing_the_open_streams_enrolment_closes_it(host, public_key, tmp_path):
    words = ["enroll", "--force", "--name", "web01", "--state", tmp_path / "s", public_key]
    host.signer(state="open", host=host.run(*words).stdout.split()[1])
    host.answer("close", "1", seal_text(4, why="close"))
    assert host.run(*words).returncode == 0
    assert host.written("close").startswith("1audit(")
