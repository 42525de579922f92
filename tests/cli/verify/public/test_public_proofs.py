# SPDX-License-Identifier: MIT
"""Proofs of lines, and private logs."""

import hashlib
import random
import re
from dataclasses import replace

import pytest
from reference.public import Batch, way_to

only_logcrypt = pytest.mark.parametrize("scheme", ["logcrypt"])
private = pytest.mark.parametrize(
    "scheme", ["private-logcrypt", "private-bafi", "private-identity"]
)


def prove(site, line, *options):
    return site.run("prove", "--pub", "k.pub", "--line", line, *options, "log")


def check(site, proof):
    return site.run("check", "--pub", "k.pub", "-", input=proof)


@pytest.mark.parametrize("scheme", ["logcrypt", "identity"])
def test_each_record_has_a_proof_that_shows_no_other(site):
    records, _ = site.lay_out(site.history(random.Random(0)))
    for line, record in enumerate(records, 1):
        proof = prove(site, line).stdout
        assert check(site, proof).stdout == record
        assert [other for other in records if other.hex().encode() in proof] == [record]
        assert not re.search(b" (bytes|head|at)=|" + Batch.salt.hex().encode(), proof)
    assert (prove(site, line + 1).returncode, prove(site, line + 1).stdout) == (1, b"")


def test_damage_prevents_only_its_own_batch_s_proofs(site):
    records, signatures = site.lay_out(site.history(random.Random(0)))
    site.store([b"changed\n", *records[1:]], signatures)
    assert (prove(site, 1).returncode, b"altered" in prove(site, 1).stderr) == (1, True)
    assert check(site, prove(site, len(records)).stdout).stdout == records[-1]


def test_a_record_in_a_rotated_file(site):
    site.sign(b"old\n")
    site.rotate()
    site.sign(b"new\n")
    assert check(site, prove(site, 1).stdout).stdout == b"new\n"
    assert check(site, prove(site, 1, "--in", "log.1").stdout).stdout == b"old\n"


@only_logcrypt
def test_a_proof_is_short_after_a_million_batches(site):
    batches = [Batch(0, segment) for segment in way_to(10**6)] + [Batch(0, 10**6, [b"late\n"])]
    site.store([b"late\n"], [*site.keys.trail(batches[-1], batches), site.keys.seal(batches[-1])])
    proof = prove(site, 1).stdout
    assert check(site, proof).stdout == b"late\n"
    assert len(proof) < 17_000


@pytest.mark.parametrize("several", [False, True])
def test_no_changed_proof_passes(site, several):
    rng = random.Random(1)
    batches = site.history(rng)
    parts = [(batches[-2], range(len(batches[-2].records)))] * several + [(batches[-1], range(1))]
    proof = site.keys.proof_of(parts, batches)
    assert check(site, proof).returncode == 0
    for value in re.finditer(rb"=([0-9a-f]+)\b", proof):
        at = rng.randrange(*value.span(1))
        done = check(site, proof[:at] + (b"2" if proof[at] == ord("1") else b"1") + proof[at + 1 :])
        assert done.returncode in (1, 2) and not done.stdout, value


@only_logcrypt
def test_a_later_key_cannot_prove_an_earlier_record(site):
    keys, batches = site.keys, site.history(random.Random(2), runs=[4])
    forged, own = replace(batches[1], records=[b"forged\n"]), batches[3]
    ending = keys.proof(forged, 0, batches).splitlines(keepends=True)[-2:]
    body = keys.body(forged, keys.sum(forged))
    vouched = keys.vouch(5, (0, 3), body, keys.seal_seed(0, 3), b"\x09" * 32, b"\x09" * 32)
    for entry in (
        keys.seal_entry(forged, (0, 3)),
        keys.key_line(keys.position(0, 3), body, vouched),
    ):
        proof = b"".join([b"quicklog-proof v=1\n", *keys.trail(own, batches), entry, *ending])
        assert check(site, proof).returncode == 1


def test_any_run_of_lines_has_a_proof_across_batches_and_streams(site):
    rng = random.Random(3)
    records, _ = site.lay_out(site.history(rng))
    spans = [(1, len(records)), *(sorted(rng.sample(range(1, len(records)), 2)) for _ in range(6))]
    for first, last in spans:
        proof, shown = prove(site, f"{first}-{last}").stdout, records[first - 1 : last]
        assert check(site, proof).stdout == b"".join(shown)
        assert [record for record in records if record.hex().encode() in proof] == shown
    assert prove(site, f"2-{len(records) + 1}").returncode == 1


def test_no_record_can_be_left_out_of_the_middle_moved_or_repeated(site):
    records = [[], [b"a\n", b"b\n"], [], [b"c\n"], [b"d\n", b"e\n"]]
    batches = [Batch(0, segment, each) for segment, each in enumerate(records)]

    def status(*parts):
        proof = site.keys.proof_of([(batches[at], shown) for at, shown in parts], batches)
        return check(site, proof).returncode

    assert status((1, [1]), (2, []), (3, [0]), (4, [0])) == 0
    assert status((1, [0]), (2, []), (3, [0])) == 1
    assert status((1, [1]), (3, [0])) == 1
    assert status((1, [1]), (2, []), (3, []), (4, [0])) == 1
    assert status((3, [0]), (4, [1])) == 1
    assert status((4, [1, 0])) == status((4, [0, 0])) == status((3, [0]), (3, [0])) == 1


def test_lines_on_both_sides_of_a_crash_or_of_damage_have_no_one_proof(site):
    signer = site.start()
    signer.stdin.write(b"one\n")
    site.ask()
    site.kill(signer)
    for text in (b"two\n", b"three\n", b"four\n"):
        site.sign(text)
    site.desk.write("log", b"one\ntwo\nthree!\nfour\n")
    for lines in ("1-2", "2-4"):
        done = prove(site, lines)
        assert (done.returncode, done.stdout, b"no proof" in done.stderr) == (1, b"", True)


def test_a_long_line_and_an_unfinished_one_are_proven_whole(site):
    site.sign(b"first\n" + (long := b"x" * 200_000 + b"\n") + b"end")
    site.sign(b"next\n")
    assert check(site, prove(site, 2).stdout).stdout == long
    assert check(site, prove(site, "3-4").stdout).stdout == b"end\nnext\n"


@only_logcrypt
@pytest.mark.parametrize("lines", ["0", "3-2", "1-", "-1", "1-2-3", "x"])
def test_a_bad_range_is_refused(site, lines):
    assert prove(site, lines).returncode == 2


def test_only_bafi_s_proof_lets_other_records_be_guessed_and_says_so(site):
    site.lay_out([Batch(0, 0, why="open"), batch := Batch(0, 1, [b"one\n", b"two\n"])])
    done, is_bafi = prove(site, 1), site.keys.scheme == "bafi"
    assert (b"test guesses" in done.stderr, batch.salt.hex().encode() in done.stdout) == (
        is_bafi,
    ) * 2
    assert not prove(site, "1-2").stderr


def has(site, record, *options):
    site.desk.write("k.hashkey", site.keys.hash_key_file())
    words = ["has", "--pub", "k.pub", "--hash-key", "k.hashkey", *options, "log"]
    done = site.run(*words, input=record)
    return done.returncode, done.stdout.decode()


@private
def test_a_private_log_holds_unlinkable_hashes_and_answers_for_one_record(site):
    site.sign(b"yes\n" * 9 + b"no\n", "--hashes-only")
    site.sign(b"yes\nno", "--nonce", site.nonce)
    stored = site.log.read_bytes()
    assert re.fullmatch(rb"([0-9a-f]{64}\n){12}", stored) and len(set(stored.split())) == 12
    assert site.verify_to_nonce().outcome == "intact"
    for record in (b"no", b"no\n"):
        assert has(site, record) == (0, "logged: log, line 10\nlogged: log, line 12\n")
    assert has(site, b"maybe", "--nonce", site.nonce) == (1, "not logged\n")
    assert has(site, b"maybe")[0] == 3
    assert has(site, b"yes\nno\n")[0] == 2


@private
def test_bytes_that_an_editor_adds_to_the_record_are_pointed_out(site):
    site.sign(b"yes\n", "--nonce", site.nonce)
    assert has(site, b"yes")[0] == 0
    words = ["has", "--pub", "k.pub", "--hash-key", "k.hashkey", "--nonce", site.nonce, "log"]
    for record, note in ((b"yes\r\n", b"ends in CR"), (b"\xef\xbb\xbfyes", b"byte-order mark")):
        done = site.run(*words, input=record)
        assert (done.returncode, note in done.stderr) == (1, True)


@private
def test_a_record_that_was_taken_out_or_put_in_is_not_answered_for(site):
    site.sign(b"one\ntwo\n", "--nonce", site.nonce, "--delay", "60000")
    first, _ = site.log.read_bytes().splitlines(keepends=True)
    segment = int(re.search(rb"seg=(\d+)", min(site.seals(" n=2 ")))[1])
    site.desk.write("log", first + site.keys.keyed_hashes(0, segment, [b"", b"forged"])[1])
    for record in (b"two", b"forged"):
        assert has(site, record, "--nonce", site.nonce)[0] == 3


@private
def test_a_part_of_a_line_is_not_answered_for(site):
    filler = b"x" * 65536
    site.sign(filler + b"yes\n" + filler + b"\n" + filler[1:] + b"\nafter\n")
    signer = site.start()
    signer.stdin.write(b"paid 10")
    site.stop(signer)
    site.sign(b"", "--nonce", site.nonce)
    answers = {b"yes": 1, b"\n": 1, b"paid 10": 1, filler: 2, filler[1:]: 0, b"after": 0}
    assert {r: has(site, r, "--nonce", site.nonce)[0] for r in answers} == answers
    lines = site.log.read_bytes().splitlines(keepends=True)
    (seal,) = site.seals(f" at={6 * 65}") & site.seals(" n=1 ")
    stream, segment = map(int, re.search(rb"stream=(\d+) seg=(\d+)", seal).groups())
    fragment = b"\n" + hashlib.sha256(b"paid 10").digest() + b"\n"
    assert lines[6:] == site.keys.keyed_hashes(stream, segment, [fragment])


@private
def test_no_is_said_only_of_a_whole_log(site):
    site.sign(b"early\n")
    site.rotate()
    site.sign(b"late\n", "--nonce", site.nonce)
    proven = ["--nonce", site.nonce, "--since", "receipt"]
    assert site.verify_to_nonce("--receipt", "receipt").outcome == "intact"
    assert [has(site, record, *proven)[0] for record in (b"early", b"never")] == [0, 1]
    assert has(site, b"never", "--partial")[0] == 3
    for pruned in ("log.1", *(path.name for path in site.folder.glob("log.sig.*"))):
        (site.folder / pruned).unlink()
        for options in (proven, ["--nonce", site.nonce, "--partial"]):
            assert has(site, b"early", *options) == (
                3,
                "not found, but the log is not proven whole\n",
            )
        assert has(site, b"late", *proven)[0] == 0


@private
def test_yes_is_not_said_of_a_tampered_log(site):
    site.sign(b"one\n")
    site.sign(b"two\n")
    site.desk.write("log", site.log.read_bytes()[:65] + b"0" * 64 + b"\n")
    assert has(site, b"one") == (3, "logged: log, line 1\nfound, but the log is not intact\n")


@private
def test_another_log_s_hash_key_is_refused(site):
    site.sign(b"one\n")
    assert site.run("keygen", "--hashes-only", "other").returncode == 0
    done = site.run("has", "--pub", "k.pub", "--hash-key", "other.hashkey", "log", input=b"one")
    assert (done.returncode, b"of another log" in done.stderr) == (2, True)
    assert b"--follow" in site.run("sign", "--follow", "--signer", "k.signer", "log").stderr


def test_hashes_only_never_falls_back_to_records(site):
    done = site.run("sign", "--hashes-only", "--signer", "k.signer", "log", input=b"secret\n")
    assert (done.returncode, site.log.exists()) == (1, False)
