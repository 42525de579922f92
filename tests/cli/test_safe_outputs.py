# SPDX-License-Identifier: MIT
"""No output replaces evidence, no receipt outruns its audit, and no key is printed."""

import base64
import os
import shutil
import stat
import subprocess

import pytest
from mock_host import CASES
from signed_files import NONCE, Site

KEYS = ["--key", "auditor.key", "--hosts", "hosts"]
FILE_LOG = [*KEYS, "--partial", "app.log"]
PUBLIC_LOG = ["--pub", "pub.pub", "--partial", "pub.log"]


@pytest.fixture(scope="module")
def original(quicklog, tmp_path_factory, auditor, public_key):
    """An audit log, a file log, a public log and a sealed folder, with their keys."""
    site = Site(quicklog, tmp_path_factory.mktemp("outputs"), auditor, public_key)
    site.sign(b"quicklog-receipt-v2\n")
    site.write("witness", site.ask("app.log").splitlines(True)[0])
    site.sign(b"", log="idle.log")
    site.run("keystream", "--size", "1K", "host.keys", "auditor.keys")
    site.run("public", "keygen", "--hashes-only", "pub")
    site.run("public", "sign", "--signer", "pub.signer", "pub.log", input=b"a\n")
    for folder in ("archive/web01", "sealed/.quicklog", "sealed/sub"):
        (site / folder).mkdir(parents=True)
    shutil.copy(CASES / "honest-node/logs/audit.log", site / "archive/web01/audit.log.1")
    empty = ["archive/web01/audit.log", "app.log.1", "app.log.seals.1", "pub.log-20260131"]
    for name in (*empty, "sealed/.quicklog/journal", "sealed/sub/a.log"):
        site.write(name, b"")
    site.write("index.html", b"<!DOCTYPE html>\n<title>Our own page</title>\n")
    site.write("receipts.txt", b"not seals\n")
    (site / "link").symlink_to("app.log.seals")
    return site


@pytest.fixture
def site(original, tmp_path):
    copy = object.__new__(Site)
    copy.__dict__ = original.__dict__ | {"folder": tmp_path / "site"}
    ignored = shutil.ignore_patterns("state")
    shutil.copytree(original.folder, copy.folder, symlinks=True, ignore=ignored)
    return copy


def contents(site):
    return {path: path.read_bytes() for path in site.folder.rglob("*") if path.is_file()}


FLEET = ["audit", *KEYS, "--state", "../audit-state", "archive"]
OUTPUTS = [
    ["verify", *FILE_LOG, "--receipt"],
    ["verify", *FILE_LOG, "--html"],
    ["verify", "--key", "absent", "--hosts", "absent", "absent", "--html"],
    ["cat", *FILE_LOG, "--accept", "--receipt"],
    ["public", "verify", *PUBLIC_LOG, "--receipt"],
    ["public", "verify", *PUBLIC_LOG, "--html"],
    [*FLEET, "--html"],
    [*FLEET, "--metrics"],
    [*FLEET, "--results"],
    ["audit", "merge", "--hosts", "hosts", "absent", "--html"],
]


@pytest.mark.parametrize("command", OUTPUTS, ids=lambda words: " ".join(words[:2] + words[-1:]))
def test_no_output_replaces_any_other_file(site, command):
    before = contents(site)
    for path in before:
        done = site.run(*command, path.relative_to(site.folder), status=2)
        assert b"would overwrite" in b" ".join((done.stdout + done.stderr).split()), path
    assert contents(site) == before and len(before) > 20


def test_an_empty_input_is_not_replaced(site):
    site.write("seen", b"")
    site.run("verify", *FILE_LOG, "--witness", "seen", "--receipt", "./seen", status=2)
    site.run(*FLEET, "--witness", "seen", "--metrics", "./seen", status=2)
    with (site / "seen").open() as empty:
        site.run("verify", *KEYS, "--html", "seen", "-", stdin=empty, status=2)
    assert (site / "seen").read_bytes() == b""


def test_one_output_does_not_replace_another(site):
    site.run("verify", *FILE_LOG, "--html", "out", "--receipt", "./out", status=2)
    assert (site / "out").read_bytes().startswith(b"<!DOCTYPE html>")


@pytest.mark.parametrize("command", [OUTPUTS[at] for at in (0, 1, 4, 6, 7, 8)])
def test_an_earlier_output_is_replaced_and_keeps_its_readers(site, command):
    path = site / "last.receipt"
    path.touch(0o600)
    site.write("last.receipt.sig", b"-----BEGIN PGP SIGNATURE-----\n")
    for mode in (0o600, 0o664):
        path.chmod(mode)
        inode = path.stat().st_ino
        site.run(*command, path.name, status=None, umask=0o022)
        after = path.stat()
        assert after.st_size and after.st_ino != inode and stat.S_IMODE(after.st_mode) == mode


@pytest.mark.skipif(os.geteuid() != 0, reason="needs root")
def test_it_keeps_its_owner_and_acl(site):
    def acl():
        return subprocess.check_output(["getfacl", "-n", "case.html"], cwd=site.folder)

    (site / "case.html").touch(0o600)
    os.chown(site / "case.html", 1234, 2345)
    for words in (["-d", "-m", "u:5000:r", "."], ["-m", "u:4321:r", "case.html"]):
        subprocess.run(["setfacl", *words], cwd=site.folder, check=True)
        before = acl()
        site.run("verify", *FILE_LOG, "--html", "case.html")
        assert acl() == before


def test_a_receipt_of_bare_seals_is_replaced_only_if_the_user_says_that_it_is_one(site):
    seal = (site / "witness").read_bytes()
    for name, since, status in (("kept", False, 2), ("kept", True, 0), ("a.receipt", False, 0)):
        site.write(name, seal)
        options = ["--since", name] * since
        site.run("verify", *FILE_LOG, *options, "--receipt", name, status=status)
    for name in ("witness", "app.log.seals"):
        options = ["--witness", "witness", "--since", name, "--receipt", name]
        site.run("verify", *FILE_LOG, *options, status=2)


@pytest.mark.parametrize("command", ["verify", "cat"])
def test_a_receipt_is_written_only_if_all_else_worked(site, command):
    words = [command, *KEYS, "--nonce", NONCE, "--receipt", "receipt", "app.log"]
    with open("/dev/full", "wb") as full:
        site.run(*words, stdout=full, status=2)
    site.run(*words, "--html", "absent/case.html", status=2)
    assert not (site / "receipt").exists()
    site.run(*words)
    assert (site / "receipt").exists()


def test_a_receipt_that_cannot_be_written_fails_the_run(site):
    done = site.run("verify", *FILE_LOG, "--receipt", "absent/receipt", status=2)
    assert b"cannot write absent/receipt" in done.stderr


def pasted_forms(site):
    """(the words that a shell would pass, the part of them that is secret)"""
    pem = (site / "auditor.key").read_bytes()
    body = pem.splitlines()[1]
    der = base64.b64decode(body)
    yield [pem], body
    yield pem.split(), body
    yield [pem.replace(b"\n", b"\\n")], body
    for encoded in (body, base64.b64encode(pem), der.hex().encode()):
        yield [encoded], encoded[-30:-4]
    for name in ("pub.signer", "pub.hashkey", "host.keys"):
        stored = (site / name).read_bytes()
        yield [stored.replace(b"\0", b"")], b"quicklog-"
        yield [base64.b64encode(stored[:512])], b"cXVp"


def test_a_key_in_place_of_any_path_is_never_printed(site):
    for words, secret in pasted_forms(site):
        for before, after in (
            (["verify", "--json", "--html", "case.html", "--hosts", "hosts", "--key"], ["app.log"]),
            (["verify", "--key", "auditor.key", "--hosts"], ["app.log"]),
            (["audit", "--state", "s", "--hosts", "hosts", "--key"], ["archive"]),
            (["enroll", "--state", "s"], []),
            (["sign", "--keystream"], ["new.log"]),
            (["public", "sign", "--signer"], ["new.log"]),
            (["public", "has", "--pub", "pub.pub", "--hash-key"], ["pub.log"]),
            ([], []),
        ):
            done = site.run(*before, *words, *after, status=2)
            assert b"looks like a key" in done.stderr and secret not in done.stdout + done.stderr
    assert not (site / "case.html").exists()


def test_a_bare_secret_is_not_printed_and_a_file_may_have_any_name(site):
    for secret in (os.urandom(32).hex(), "7" + base64.b64encode(os.urandom(32)).decode()):
        done = site.run("verify", f"--key={secret}", "--hosts", "hosts", "app.log", status=2)
        assert b"looks like a key" in done.stderr and secret.encode() not in done.stderr
    name = (site / "auditor.key").rename(site / ("0f" * 32)).name
    site.run("verify", "--key", name, "--hosts", "hosts", "--partial", "app.log")


def test_a_key_file_in_the_place_of_another_file_is_not_printed(site):
    body = (site / "auditor.key").read_bytes().splitlines()[1]
    for words in (
        ["--key", "auditor.key", "--hosts", "auditor.key", "app.log"],
        [*KEYS, "auditor.key"],
        [*KEYS, "--since", "auditor.key", "app.log"],
    ):
        done = site.run("verify", "--json", *words, status=2)
        assert body not in done.stdout + done.stderr
