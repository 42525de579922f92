# SPDX-License-Identifier: MIT
"""No change to a sealed log passes, and `cat` prints only what went in."""

import os
import random
import shutil
import signal

import pytest
from reference.files import RECORD_TYPE, SEAL_TYPE
from reference.primitives import chain, leaf, tag
from reference.signer import Stream
from signed_files import NONCE, PARENT, lines

ROUNDS = 5 * int(os.environ.get("QUICKLOG_ROUNDS", "14"))
FILES = ["app.log.2", "app.log.1", "app.log"]


def flip(rng, data):
    at = rng.randrange(len(data))
    return data[:at] + bytes([data[at] ^ 1 << rng.randrange(8)]) + data[at + 1 :]


def insert_bytes(rng, data):
    at = rng.randrange(len(data) + 1)
    return data[:at] + rng.choice([b"x", b"forged\n", b"\0" * 50]) + data[at:]


def delete_bytes(rng, data):
    at = rng.randrange(len(data) - 1)
    return data[:at] + data[at + rng.randrange(1, 30) :]


def on_lines(change):
    def apply(rng, data):
        rows = data.splitlines(True)
        change(rows, *rng.sample(range(len(rows)), 2))
        return b"".join(rows)

    return apply


def swap(rows, a, b):
    rows[a], rows[b] = rows[b], rows[a]


CHANGES = [flip, insert_bytes, delete_bytes, on_lines(swap)]
CHANGES += [on_lines(lambda rows, a, b: rows.pop(a))]
CHANGES += [on_lines(lambda rows, a, b: rows.insert(a, rows[b]))]
CHANGES += [lambda rng, data: data[: rng.randrange(len(data) - 1)]]


@pytest.fixture
def rotated(site, mode):
    """Three files of twelve lines, in segments of three, with a restart in the second."""
    signer = site.start("--segment", "3", *mode)
    for number in range(0, 36, 6):
        if number == 18:
            signer.finish()
            signer = site.start("--segment", "3", *mode)
        elif number in (12, 24):
            site.rotate("create")
        signer.send(lines(number, 6))
    site.ask()
    signer.finish()
    assert site.verify().outcome == "intact"
    return site


def is_subsequence(printed, sent):
    rest = iter(sent.splitlines(True))
    return all(line in rest for line in printed.splitlines(True))


def test_no_change_to_the_log_passes(rotated):
    for seed in range(ROUNDS):
        rng = random.Random(seed)
        name, change = rng.choice(FILES), rng.choice(CHANGES)
        before = (rotated / name).read_bytes()
        after = change(rng, before)
        rotated.write(name, after)
        report, printed = rotated.cat()
        if name == "app.log" and after.startswith(before):
            assert report.outcome == "incomplete unsealed", seed
        elif name == FILES[0] and not after:
            assert report.outcome == "incomplete open-start", seed
        else:
            assert report["verdict"] == "tampered", seed
        assert is_subsequence(printed, lines(0, 36)), seed
        if change is not CHANGES[-1]:
            assert printed.count(b"\n") >= 27, seed
        rotated.write(name, before)


def test_no_change_to_the_seals_passes(rotated):
    seals = (rotated / "app.log.seals").read_bytes()
    close = seals.rindex(b"audit(")
    for seed in range(ROUNDS):
        rng = random.Random(seed)
        changed = rng.choice(CHANGES)(rng, seals[:close])
        if [line.rstrip(b"\0") for line in changed.splitlines()] == seals[:close].splitlines():
            continue
        rotated.write("app.log.seals", changed + seals[close:])
        report, printed = rotated.cat()
        # A line between two streams is what a crash leaves, and changes no seal.
        if not set(seals.splitlines()) < set((changed + seals[close:]).splitlines()):
            assert report["verdict"] != "intact", seed
        assert is_subsequence(printed, lines(0, 36)), seed


@pytest.mark.parametrize("is_running", [False, True])
@pytest.mark.parametrize("line", [0, 4, 8])
@pytest.mark.parametrize("new", [[], [b"LINE x\n"], [b"longer than before\n"]])
def test_an_edit_stays_tampered_when_signing_goes_on(site, is_running, line, new):
    signer = site.start("--segment", "3")
    signer.send(lines(0, 9))
    if not is_running:
        signer.finish()
    rows = lines(0, 9).splitlines(True)
    site.write("edited", b"".join(rows[:line] + new + rows[line + 1 :]))
    (site / "edited").replace(site / "app.log")
    site.sign(lines(9, 2))
    site.ask()
    report = site.verify()
    assert (report["verdict"], report["verified"]) == ("tampered", 8)


@pytest.mark.parametrize("kept", [lines(0, 4) + lines(5, 4), lines(0, 6), b""])
def test_a_closed_log_that_was_shortened_in_place_is_tampered(site, kept):
    """The next signer sees a truncation, but no copytruncate leaves the files like this."""
    site.sign(b"first\n")
    site.rotate("create")
    site.sign(lines(0, 9), "--segment", "3")
    (site / "app.log").write_bytes(kept)
    site.sign(lines(9, 2))
    site.ask()
    assert site.verify()["verdict"] == "tampered"


def test_whole_files(rotated):
    def outcome_with(change):
        shutil.rmtree(rotated / "copy", ignore_errors=True)
        (rotated / "copy").mkdir()
        for path in rotated.folder.glob("app.log*"):
            shutil.copy(path, rotated / "copy")
        change(rotated / "copy")
        return rotated.verify("copy/app.log").outcome

    assert outcome_with(lambda at: (at / "app.log.1").unlink()) == "tampered missing"
    assert outcome_with(lambda at: (at / "app.log").unlink()) == "tampered missing"
    assert outcome_with(lambda at: (at / "app.log.2").unlink()) == "incomplete open-start"
    assert outcome_with(lambda at: shutil.copy(at / "app.log.1", at / "app.log")).startswith("tamp")
    assert outcome_with(lambda at: (at / "app.log.1.gz").write_text("x\n")) == "incomplete unsealed"


def test_a_cut_of_log_and_seals_shows_by_nonce_witness_and_receipt(site):
    signer = site.start("--segment", "3")
    signer.send(lines(0, 3))
    kept = {name: (site / name).read_bytes() for name in ("app.log", "app.log.seals")}
    signer.send(lines(3, 3))
    site.write("witness", b"Jan  1 00:00:00 web01 seals: " + site.ask())
    assert site.verify("--receipt", "receipt", "app.log").outcome == "intact"
    signer.finish()
    for name, data in kept.items():
        site.write(name, data)
    assert site.verify().outcome == "tampered truncated"
    for proof in (["--witness", "witness"], ["--since", "receipt"]):
        assert site.verify(*proof, "app.log", nonce=None).outcome == "tampered truncated"
    site.ask(nonce="f" * 16)
    assert site.verify(nonce="f" * 16).outcome == "incomplete unclosed"


def test_bytes_after_a_close_never_pass(site):
    site.sign(lines(0, 3))
    site.ask()
    assert site.verify("--receipt", "receipt", "app.log").outcome == "intact"
    site.append("app.log", b"x")
    assert site.verify("--since", "receipt", "app.log").outcome == "incomplete unsealed"
    site.sign(lines(3, 3))
    assert site.verify("--since", "receipt", "app.log").outcome == "incomplete unsealed"


def test_a_fault_of_the_sidecar_excuses_no_edit(site):
    signer = site.start("--segment", "3")
    signer.send(lines(0, 9))
    site.rotate("copytruncate", files="app.log.seals")
    site.ask()
    assert (site.seals()[-1]["faults"], site.verify().outcome) == ("1", "intact")
    site.write("app.log", lines(0, 4) + lines(5, 4))
    assert site.verify().outcome == "tampered missing"


@pytest.mark.parametrize("has_fault", [False, True])
def test_removed_seals_excuse_no_cut_of_an_audited_file(site, has_fault):
    signer = site.start("--segment", "3")
    signer.send(lines(0, 9))
    site.rotate("create")
    signer.send(lines(9, 3))
    site.ask()
    assert site.verify("--receipt", "receipt", "app.log").outcome == "intact"
    site.write("app.log.1", lines(0, 3))
    kept = [seal.text + b"\n" for seal in site.seals() if seal["file"] != "new"]
    if not has_fault:
        signer.finish(signal.SIGKILL)
    (site / "app.log.seals").write_bytes(b"".join(kept))
    if has_fault:
        site.ask()
    report = site.verify("--since", "receipt", "app.log")
    assert report.outcome == ("incomplete lost" if has_fault else "tampered lost missing")


@pytest.mark.parametrize(("segment", "verdict"), [(1, "intact"), (3, "tampered")])
def test_only_the_segments_own_keys_sign_it(site, segment, verdict):
    site.sign(b"true\n", "--segment", "1")
    site.ask()
    seal = site.seals()[1]
    keys = chain(leaf(seal.stream_root(site.enrolment), segment))
    total = tag(next(keys)[0], RECORD_TYPE, b"true\n")
    text = seal.text.partition(b" sum=")[0].replace(b"why=full", b"why=tick")
    text += b" sum=" + total.hex().encode()
    text += b" mac=" + tag(next(keys)[0], SEAL_TYPE, text).hex().encode()
    site.write("app.log.seals", (site / "app.log.seals").read_bytes().replace(seal.text, text))
    assert site.verify()["verdict"] == verdict


def test_many_like_segments_cannot_make_the_search_endless(site):
    site.sign(b"same\n" * 200_000, "--segment", "2000")
    site.write("app.log", (b"same\n" * 1999 + b"SAME\n") * 100)
    assert site.verify("--partial", "app.log", nonce=None).outcome == "tampered altered"


def test_a_receipt_accepts_no_loss_that_was_staged_after_it(site):
    signer = site.start("--segment", "3")
    signer.send(lines(0, 9))
    site.ask()
    assert site.verify("--receipt", "receipt", "app.log").outcome == "intact"
    os.truncate(site / "app.log", len(lines(0, 3)))
    shutil.copy(site / "app.log", site / "app.log.1")
    os.truncate(site / "app.log", 0)
    site.ask(nonce="f" * 16)
    again = ["--since", "receipt", "--receipt", "receipt", "app.log"]
    assert site.verify("--accept", *again, nonce="f" * 16).outcome == "incomplete lost"
    assert site.verify(*again, nonce="f" * 16).outcome == "intact"


def test_a_receipt_accepts_no_cut_of_the_live_file(site):
    signer = site.start("--segment", "3")
    signer.send(lines(0, 9))
    site.ask()
    assert site.verify("--receipt", "receipt", "app.log").outcome == "intact"
    signer.finish(signal.SIGKILL)
    site.write("app.log", lines(0, 3))
    report = site.verify("--since", "receipt", "--partial", "app.log", nonce=None)
    assert report.outcome == "incomplete lost"


@pytest.mark.parametrize(
    "names",
    [
        ("app.log.1", "app.log.2", "app.log"),
        ("app.log.2", "app.log", "app.log.1"),
        ("app.log-20260130", "app.log-2026-01-29", "app.log"),
        ("app.log.1", "app.log-20260130", "app.log.2"),
    ],
)
def test_a_later_file_cannot_be_named_into_the_past(site, names):
    for number in range(3):
        site.sign(lines(number, 1))
        (site / "app.log").rename(site / f"aside{number}")
    site.ask()
    for number, name in enumerate(names):
        (site / f"aside{number}").rename(site / name)
    report, printed = site.cat()
    assert (report.outcome, printed) == ("tampered reordered", lines(0, 3))


@pytest.mark.parametrize("named", ["app.log.seals", PARENT])
@pytest.mark.parametrize("is_folder", [False, True])
def test_a_kernel_stream_cannot_stand_in_for_a_file_log(site, named, is_folder):
    """The same enrolment has keys for the kernel, so root can sign an audit log too."""
    site.sign(lines(0, 3))
    for name in ("app.log.seals", PARENT, f"{PARENT}.seals"):
        (site / name).unlink()
    site.write("app.log", b"type=USER msg=audit(1798194574.000:1): forged\n")
    stream = Stream.open(site.enrolment, 0, random.Random(0))
    seals = [stream.seal("1798194575.000:2", "open")]
    seals += [stream.seal("1798194576.000:3", "ask", NONCE)]
    if is_folder:
        (site / named).mkdir()
    log = b"".join(b"type=KERNEL_OTHER msg=%b\n" % seal for seal in seals)
    site.write(f"{named}/audit.log" if is_folder else named, log)
    assert site.verify("app.log", named)["verdict"] == "unverifiable"
