# SPDX-License-Identifier: MIT
"""Making keys, running out of them, refills, and keys that are damaged or malicious."""

import os
import random
import re
import stat
import subprocess

import pytest
from reference.public import ORDER, Bafi, Batch, entries, secret_file

only_logcrypt = pytest.mark.parametrize("scheme", ["logcrypt"])
only_bafi = pytest.mark.parametrize("scheme", ["bafi"])
FIELD = 2**255 - 19
OF_ORDER_8 = 0x05FC536D880238B13933C6D305ACDFD5F098EFF289F4C345B027B2C28F95E826


def problem(report):
    assert report["verdict"] == "unverifiable"
    return report["problems"][0]["message"]


def new_keys(site, *options, name="k"):
    for path in site.folder.glob(f"{name}.*"):
        path.unlink()
    assert site.run("keygen", *options, name).returncode == 0


def small_bafi(site, name="k"):
    new_keys(site, "--scheme", "bafi", "--blocks", "6", "--block-size", "2", name=name)


def test_keygen_makes_secret_files_and_overwrites_none(site, scheme):
    options = ["--scheme", scheme, "--hashes-only", *(["--blocks", "4"] * (scheme == "bafi"))]
    new_keys(site, *options)
    files = {path.name: path.read_bytes() for path in site.folder.glob("k.*")}
    secret = {"k.signer", "k.hashkey"} | ({"k.authority"} if scheme == "bafi" else set())
    assert set(files) == secret | {"k.pub"}
    assert {stat.S_IMODE((site.folder / name).stat().st_mode) for name in secret} == {0o600}
    site.sign(b"one\n", "--nonce", site.nonce)
    assert site.verify_to_nonce().outcome == "intact"
    for name in ("k.pub", "k.signer"):
        assert site.run("keygen", *options, "k").returncode == 1
        (site.folder / name).unlink()
    assert site.run("keygen", *options, "k").returncode == 1
    assert {p.name: p.read_bytes() for p in site.folder.glob("k.*")} == {
        name: files[name] for name in secret - {"k.signer"}
    }


@only_bafi
def test_keys_run_out_after_a_warning_and_a_refill_goes_on(site):
    small_bafi(site)
    old_pub = (site.folder / "k.pub").read_bytes()
    done = site.run("sign", "--signer", "k.signer", "log", input=b"record\n" * 20)
    assert done.returncode == 1
    assert re.search(rb"(?s)only 6 blocks.*after 8 records.*run out.*public refill", done.stderr)
    assert site.log.read_bytes() == b"record\n" * 8
    assert site.run("sign", "--signer", "k.signer", "log").returncode == 1
    assert site.run("refill", "--blocks", "5", "k").returncode == 0
    assert b"move that refill" in site.run("refill", "k").stderr
    signer = site.start()
    assert not (site.folder / "k.refill").exists()
    assert site.run("refill", "--blocks", "20", "k").returncode == 0
    signer.communicate(b"more\n" * 20)
    site.sign(b"", "--nonce", site.nonce)
    report = site.verify_to_nonce()
    assert (report.outcome, report["verified"]) == ("intact", 28)
    assert (site.folder / "k.pub").read_bytes().startswith(old_pub)
    site.desk.write("k.pub", old_pub)
    assert "no keys for it" in problem(site.verify("--partial"))


@only_bafi
def test_only_the_authority_s_refill_counts_and_only_once(site):
    small_bafi(site)
    small_bafi(site, "other")
    own, other = ((site.folder / f"{name}.pub").read_bytes() for name in ("k", "other"))
    for name in ("k", "other"):
        assert site.run("refill", "--blocks", "30", name).returncode == 0
    refill = (site.folder / "k.refill").read_bytes()
    for bad, reason in (
        ((site.folder / "other.refill").read_bytes(), b"not signed by this log's authority"),
        (refill[:-16] + bytes(16), b"secret is damaged"),
    ):
        site.desk.write("k.refill", bad)
        assert reason in site.sign().stderr
    for _ in range(2):
        site.desk.write("k.refill", refill)
        site.sign(b"one\n" * 4)
        assert not (site.folder / "k.refill").exists()
    assert site.verify("--partial").outcome == "intact"
    site.desk.write("k.pub", own + (site.folder / "other.pub").read_bytes()[len(other) :])
    assert "not signed by this log's authority" in problem(site.verify())
    site.desk.write("k.pub", own)
    assert b"does not go with" in site.run("refill", "k").stderr


@pytest.mark.parametrize("scheme", ["bafi"])
@pytest.mark.parametrize("call", ["pwrite64", "fsync", "/^rename"])
def test_a_refill_that_is_killed_hands_out_no_keys_that_the_public_key_lacks(site, call):
    small_bafi(site)
    command = [site.desk.quicklog.path, "public", "refill", "--blocks", "5", "k"]
    for number in range(1, 20):
        tracer = ["strace", "-fo/dev/null", f"-einject={call}:signal=KILL:when={number}"]
        if subprocess.run([*tracer, *command], cwd=site.folder, check=False).returncode == 0:
            break
        if not (site.folder / "k.refill").exists():
            site.run(*command[2:])
        if b"off the names" in site.run(*command[2:]).stderr:
            for staged in site.folder.glob("*.new"):
                staged.rename(staged.with_suffix(""))
        supply = (site.folder / "k.refill").read_bytes().split(b"\n")[0]
        assert supply in (site.folder / "k.pub").read_bytes()
        (site.folder / "k.refill").unlink()
    assert 1 < number < 19


@pytest.mark.parametrize("scheme", ["bafi"])
def test_a_warning_does_not_land_in_the_signer_when_standard_error_is_closed(site):
    small_bafi(site)
    signer = site.start(prefix=["sh", "-c", 'exec "$@" >&- 2>&-', "sh"])
    signer.stdin.write(b"one\n")
    site.wait_for(lambda: site.log.stat().st_size)
    assert os.readlink(f"/proc/{signer.pid}/fd/2") == "/dev/null"
    site.stop(signer)


def test_a_wrong_key_is_never_a_bad_signature(site):
    site.sign(b"one\n")
    new_keys(site)
    assert site.verify().outcome == "unverifiable wrong-key"
    assert b"signed with another key" in site.run("sign", "--signer", "k.signer", "log").stderr


def test_a_damaged_public_key_accuses_nobody(site):
    site.sign(b"one\n")
    pub, rng = (site.folder / "k.pub").read_bytes(), random.Random(0)
    for at in [*rng.sample(range(min(len(pub), 500)), 10), len(pub) - 2]:
        for damaged in (pub[:at], pub[:at] + bytes([pub[at] ^ 1]) + pub[at + 1 :]):
            site.desk.write("k.pub", damaged)
            assert problem(site.verify()).startswith("k.pub: ")


def test_a_damaged_signer_is_refused(site):
    state = site.keys.signer_file()
    for damaged, reason in (
        (state[:200] + bytes([state[200] ^ 1]) + state[201:], b"is damaged"),
        (state[:300], b"is damaged"),
        ((site.folder / "k.pub").read_bytes(), b"is not a NAME.signer"),
        (secret_file("signer", b"\x07" + state[41:480]), b"out of range"),
    ):
        site.desk.write("k.signer", damaged)
        done = site.run("sign", "--signer", "k.signer", "log", input=b"one\n")
        assert (done.returncode, reason in done.stderr, site.log.exists()) == (1, True, False)


@only_logcrypt
@pytest.mark.parametrize("sign", [0, 2**255])
@pytest.mark.parametrize(
    "y", [0, 1, FIELD - 1, FIELD, FIELD + 3, OF_ORDER_8, FIELD - OF_ORDER_8, 2]
)
def test_weak_and_invalid_ed25519_keys(site, y, sign):
    site.lay_out([Batch(0, 0, why="open")])
    site.desk.write("k.pub", site.keys.identity((y + sign).to_bytes(32, "little")))
    assert ("not a point" if y == 2 else "small order") in problem(site.verify())


@only_logcrypt
def test_a_vouched_key_of_small_order_signs_nothing(site):
    """Under the neutral point, R = that point and S = 0 is a signature of every message."""
    neutral = (1).to_bytes(32, "little")
    _, signatures = site.lay_out(batches := site.history(random.Random(0), runs=[2]))
    seal = site.keys.seal(Batch(1, 0, why="open", at=site.log.stat().st_size))
    seal = seal[:-129] + (neutral + bytes(32)).hex().encode() + b"\n"
    site.store(batches[1].records, [*signatures, site.keys.stream_entry(1, neutral), seal])
    assert "small order" in site.verify().finding("forged-seal")["message"]


@only_bafi
@pytest.mark.parametrize("point", [bytes(64), b"\xff" * 64, bytes(63) + b"\x01"])
def test_a_point_that_is_not_on_p256(site, point):
    keys = Bafi(random.Random(0), "k", block_size=2, blocks=2)
    site.store([b"one\n"], entries(keys, [Batch(0, 0, why="open"), Batch(0, 1, [b"one\n"])]))
    site.desk.write("k.pub", keys.pub(keys.points()[:320] + point + keys.points()[384:]))
    assert "point 0 of block 1 in the public key is not on P-256" in problem(site.verify())


@only_bafi
@pytest.mark.parametrize("scalar", [ORDER, 2**256 - 1])
def test_a_scalar_that_is_out_of_range(site, scalar):
    records, signatures = site.lay_out(site.history(random.Random(0)))
    signatures[2] = signatures[2][:-65] + b"%064x\n" % scalar
    site.store(records, signatures)
    assert "not below the order" in site.verify().finding("forged-seal")["message"]


def test_signature_files_that_are_absent_empty_or_newer(site):
    site.append(b"one\n")
    assert "there is no log.sig" in problem(site.verify())
    site.desk.write("log.sig", b"x" * 100_000)
    assert site.verify().outcome == "unverifiable unsigned"
    site.desk.write("log.sig", b"quicklog-public-seal v=2 new\n")
    assert site.verify().outcome == "unverifiable unknown-version"
