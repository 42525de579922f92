# SPDX-License-Identifier: MIT
"""What others do to a log while its signer runs, or at the edges of what it signed."""

import gzip
from dataclasses import replace

import pytest
from reference.public import Batch, entries

OLD, NEW = b"one\ntwo\nthree\n", b"four\nfive\nsix\nseven\neight\n"


@pytest.mark.parametrize("by", ["nobody", "the signer", "an intruder"])
def test_a_last_line_without_its_end_cannot_be_made_longer(site, by):
    paid = Batch(0, 1, [b"pay 10"], "close", nonce=site.nonce)
    batches, stream = [Batch(0, 0, why="open"), paid], site.keys.next_stream(paid)
    if by == "an intruder":
        batches += [Batch(stream, 0, why="open", at=6), Batch(stream, 1, [b"00\n"], at=6)]
    if by == "the signer":
        site.sign(b"pay 10")
    else:
        site.store([], entries(site.keys, batches))
    site.log.write_bytes(b"pay 1000\n")
    if by == "the signer":
        site.sign(b"next\n", "--nonce", site.nonce)
    assert site.verify_to_nonce().outcome == "tampered altered"


def test_unsigned_bytes_cannot_become_the_start_of_a_signed_line(site):
    site.append(b"old\n")
    site.sign(b"guilty\n", "--nonce", site.nonce)
    site.log.write_bytes(b"not guilty\n")
    assert site.verify_to_nonce().outcome == "tampered altered"


@pytest.mark.parametrize(
    ("options", "outcome"), [([], "tampered missing"), (["--follow"], "incomplete lost")]
)
def test_the_signer_does_not_launder_an_edited_copy(site, options, outcome):
    site.log.touch()
    signer = site.start("--nonce", site.nonce, *options)
    write = site.append if options else signer.stdin.write
    write(OLD)
    site.ask("0" * 16)
    site.desk.write("edited", OLD.replace(b"two\n", b""))
    (site.folder / "edited").rename(site.log)
    write(NEW)
    site.stop(signer)
    assert site.verify_to_nonce("--partial").outcome == outcome


@pytest.mark.parametrize(("copied", "verified"), [(14, 8), (9, 5), (8, 5)])
def test_copytruncate_on_a_piped_log_loses_only_what_the_copy_lacks(site, copied, verified):
    signer = site.start("--nonce", site.nonce, "--delay", "60000")
    signer.stdin.write(OLD)
    site.ask("0" * 16)
    site.desk.write("log.1", OLD[:copied])
    site.log.write_bytes(b"")
    signer.stdin.write(NEW)
    site.stop(signer)
    report = site.verify_to_nonce()
    assert report.outcome == ("intact" if copied == len(OLD) else "incomplete lost")
    assert report["verified"] == verified


@pytest.mark.parametrize("how", ["copytruncate", "compress"])
def test_a_rotation_between_the_signer_s_look_and_its_write(site, how):
    site.sign(OLD)
    site.desk.write("log.1", OLD)
    signer = site.start("--nonce", site.nonce)
    with site.held_at(signer, "write", lambda: signer.stdin.write(NEW), f"-P{site.log}"):
        if how == "compress":
            site.log.unlink()
        site.log.write_bytes(b"")
    signer.communicate(b"")
    # After a truncation the lines land at another offset than their seal names.
    assert site.verify_to_nonce().outcome == "incomplete lost" + " unsealed" * (how != "compress")


def test_copytruncate_under_a_follower_that_is_held_up(site):
    site.append(OLD)
    signer = site.start("--follow", "--nonce", site.nonce)
    site.ask("0" * 16)
    with site.paused(signer):
        site.desk.write("log.1", OLD[:8] + b"th")
        site.log.write_bytes(NEW)
    site.stop(signer)
    report = site.verify_to_nonce()
    assert (report.outcome, report["verified"]) == ("incomplete lost", 5)


class TestAnIntruderWhoPosesAsCopytruncate:
    @pytest.fixture(autouse=True)
    def audited(self, site):
        records = [b"%03d\n" % number for number in range(300)]
        self.site, self.text = site, b"".join(records)
        past = [Batch(0, 0, why="open")]
        past += [Batch(0, 1 + i, [record], at=4 * i) for i, record in enumerate(records)]
        site.lay_out(past)
        assert site.verify("--partial", "--receipt", "receipt").outcome == "intact"
        self.batches = [*past, Batch(0, 301, why="full", file=1, nonce=site.nonce)]

    def outcome(self, copy, **changes):
        batches = [*self.batches[:-1], replace(self.batches[-1], **changes)]
        self.site.store([], entries(self.site.keys, batches))
        self.site.desk.write("log.1", copy)
        return self.site.verify_to_nonce("--since", "receipt").outcome

    def test_can_only_cut_and_is_never_excused_by_an_earlier_receipt(self):
        assert self.outcome(self.text[:10]) == "incomplete lost"
        assert self.outcome(self.text[:10], why="tick") == "tampered missing"
        assert self.outcome(self.text[:-8] + b"xxx\n").startswith("tampered")


def test_a_newer_file_with_the_same_heading_is_not_taken_for_the_signed_one(site):
    site.sign(b"when,what\n1,a\n", "--nonce", site.nonce, "--delay", "60000")
    site.rotate()
    site.append(b"when,what\n2,b\n3,c\n")
    report = site.verify_to_nonce()
    assert (report.outcome, report["verified"], report["uncovered"]) == (
        "incomplete unsealed",
        2,
        3,
    )


def test_nothing_can_be_joined_to_the_first_line_after_a_receipt(site):
    past = [Batch(0, 0, why="open"), Batch(0, 1, [b"old\n"])]
    site.lay_out(past)
    assert site.verify("--partial", "--receipt", "receipt").outcome == "intact"
    own = Batch(0, 2, [b"guilty\n", b"next\n"], at=4, nonce=site.nonce)
    signatures = [*site.keys.trail(own, past), site.keys.seal(own)]
    for before, outcome in ((b"old\n", "intact"), (b"old\n" + b"not " * 16384, "tampered")):
        site.store([before, b"guilty\nnext\n"], signatures)
        assert site.verify_to_nonce("--since", "receipt")["verdict"] == outcome


def test_a_forged_file_cannot_hide_as_the_compressed_twin_of_a_true_one(site):
    site.sign(OLD)
    site.rotate()
    site.sign(NEW, "--nonce", site.nonce)
    assert site.verify_to_nonce().outcome == "intact"
    site.desk.write("log.1.gz", gzip.compress(b"forged\n"))
    report = site.verify_to_nonce()
    assert report.outcome == "incomplete unsealed"
    assert {finding["file"] for finding in report["findings"]} == {"log.1.gz"}
