# SPDX-License-Identifier: MIT
"""The product and the second implementation agree, byte for byte and in both directions."""

import gzip
import json
import re

import pytest
from reference.public import Batch, entries
from reference.public_vectors import NONCE, vectors, vectors_v2


@pytest.fixture(scope="module")
def samples(repository):
    return repository / "tests/samples/public-v1"


def test_the_samples_are_the_reference_s(samples):
    assert {path.name: path.read_bytes() for path in samples.iterdir()} == vectors()


@pytest.mark.parametrize("name", ["logcrypt", "bafi", "private"])
def test_the_samples_verify(quicklog, samples, name):
    options = ["--pub", f"{name}.pub", "--nonce", NONCE, "--json", f"{name}.log"]
    report = json.loads(quicklog("public", "verify", *options, cwd=samples).stdout)
    assert (report["verdict"], report["verified"], report["uncovered"]) == ("intact", 11, 0)


def test_the_sample_proof_is_made_and_accepted(quicklog, samples):
    def run(*words):
        return quicklog("public", *words, "--pub", "logcrypt.pub", cwd=samples).stdout

    assert run("prove", "--line", "4", "logcrypt.log") == (samples / "line-4.proof").read_text()
    assert run("check", "line-4.proof") == "x" * 200 + "\n"


@pytest.mark.parametrize("name", ["logcrypt", "identity", "bafi"])
def test_the_samples_of_version_2(quicklog, samples, name):
    samples = samples.with_name("public-v2")
    assert {path.name: path.read_bytes() for path in samples.iterdir()} == vectors_v2()

    def run(*words):
        done = quicklog("public", *words, "--pub", f"{name}.pub", cwd=samples, text=False)
        assert done.returncode == 0, done.stderr
        return done.stdout

    assert b"11 authentic" in run("verify", "--nonce", NONCE, f"{name}.log")
    assert run("prove", "--line", "4-9", f"{name}.log") == (samples / f"{name}.proof").read_bytes()
    assert run("check", f"{name}.proof") == b"x" * 200 + b"\n" + b"same\n" * 4 + b"second run\n"


@pytest.mark.parametrize(
    "scheme", ["logcrypt", "bafi", "identity", "private-logcrypt", "private-bafi"]
)
def test_the_reference_signs_as_the_signer_does(site):
    # Each length of record that ends a SHA-256 block in another way, and those around 1 KiB.
    lengths = [*range(70), *range(890, 930)]
    plain = [b"y" * length + b"\n" for length in lengths]
    for part in (plain[:100], [], plain[100:], []):
        site.sign(b"".join(part), "--delay", "0")
    signer = site.start()
    for number in range(13):  # over several blocks, and along a trail that skips
        site.ask(f"{number:016x}")
    site.stop(signer)
    batches = []
    for line in re.findall(r"-seal (.*)", site.signatures.read_text()):
        field = dict(word.split("=") for word in line.split())
        stream, segment, count, time, at = (
            int(field[name]) for name in ("stream", "seg", "n", "time", "at")
        )
        records, plain = plain[:count], plain[count:]
        if site.keys.hash_root:
            records = site.keys.keyed_hashes(stream, segment, records)
        salt = bytes.fromhex(field["salt"])
        place = {"at": at, "salt": salt, "nonce": field["nonce"]}
        batches.append(Batch(stream, segment, records, field["why"], time, **place))
    assert not plain
    assert site.signatures.read_bytes() == b"".join(entries(site.keys, batches, repeats=True))
    assert site.log.read_bytes() == b"".join(r for batch in batches for r in batch.records)


@pytest.mark.parametrize(
    "save",
    [
        lambda text: text.replace(b"\n", b"\r\n"),
        lambda text: b"\xef\xbb\xbf" + text,
        lambda text: text.rstrip(b"\n"),
        lambda text: text.replace(b"\n", b" \n \n"),
    ],
    ids=["crlf", "bom", "no-final-lf", "blanks"],
)
def test_text_files_as_people_save_them(desk, samples, save):
    for name in ("logcrypt.pub", "logcrypt.log.sig", "line-4.proof"):
        desk.write(name, save((samples / name).read_bytes()))
    desk.write("logcrypt.log.gz", gzip.compress((samples / "logcrypt.log").read_bytes()))
    for words in (
        ["verify", "--witness", "logcrypt.log.sig", "logcrypt.log.gz"],
        ["check", "line-4.proof"],
    ):
        done = desk.quicklog("public", *words, "--pub", "logcrypt.pub", cwd=desk.folder)
        assert done.returncode == 0, done


def test_signatures_whose_lines_end_in_cr_alone_are_named(site):
    site.sign(b"one\n")
    site.desk.write("log.sig", site.signatures.read_bytes().replace(b"\n", b"\r"))
    report = site.verify()
    assert report["verdict"] == "unverifiable"
    assert "the lines of log.sig end in CR alone" in report["problems"][0]["message"]
