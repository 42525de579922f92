# SPDX-License-Identifier: MIT
"""No change goes unseen, even by one who holds the signer's present state."""

import os
import random
from dataclasses import replace

import pytest
from reference.public import ORDER, Batch, Logcrypt, entries

ROUNDS = int(os.environ.get("QUICKLOG_ROUNDS", "12"))


def flip(rng, lines):
    at = rng.randrange(len(lines))
    line = bytearray(lines[at])
    line[rng.randrange(len(line) - 1)] ^= 1 << rng.randrange(8)
    lines[at] = bytes(line)


def delete(rng, lines):
    at = rng.randrange(len(lines))
    del lines[at : at + rng.randint(1, 3)]


def insert(rng, lines):
    lines.insert(rng.randrange(1, len(lines)), b"made up\n")


def repeat(rng, lines):
    lines.insert(rng.randrange(len(lines)), rng.choice([x for x in lines if b"-key " not in x]))


def swap(rng, lines):
    a, b = rng.sample(range(len(lines)), 2)
    lines[a], lines[b] = lines[b], lines[a]


def cut(rng, lines):
    del lines[rng.randrange(len(lines)) :]


@pytest.mark.parametrize("change", [flip, delete, insert, repeat, swap, cut])
def test_any_change_to_the_records_is_tampered(site, change):
    rng = random.Random(change.__name__)
    records, signatures = site.lay_out(site.history(rng))
    assert site.verify_to_nonce().outcome == "intact"
    for _ in range(ROUNDS):
        changed = list(records)
        change(rng, changed)
        site.store(changed, signatures)
        # A repeat of the last record that lands before it only adds an uncovered line at the end.
        if changed[: len(records)] != records:
            assert site.verify_to_nonce()["verdict"] == "tampered", changed


@pytest.mark.parametrize("change", [flip, delete, repeat, swap, cut])
def test_no_change_to_the_signatures_is_intact(site, change):
    rng = random.Random(change.__name__)
    records, signatures = site.lay_out(site.history(rng, runs=[9]))
    for _ in range(ROUNDS):
        changed = list(signatures)
        change(rng, changed)
        site.store(records, changed)
        assert site.verify_to_nonce()["verdict"] != "intact", changed


@pytest.mark.parametrize(
    ("edit", "kind", "lost"),
    [
        (lambda records: [], "missing", 0),
        (lambda records: records[1:], "missing", -1),
        (lambda records: [b"x" + records[0], *records[1:]], "altered", 0),
        (lambda records: [records[0], b"x\n", *records[1:]], "inserted", 1),
    ],
)
@pytest.mark.parametrize("victim", [1, 5])
def test_damage_is_named_and_the_other_batches_still_verify(site, victim, edit, kind, lost):
    batches = [b for b in site.history(random.Random(12), runs=[6])]
    assert all(len(batch.records) > 1 for batch in batches[1::2])
    records, signatures = site.lay_out(batches)
    first = sum(len(batch.records) for batch in batches[:victim])
    own = batches[victim].records
    site.store([*records[:first], *edit(own), *records[first + len(own) :]], signatures)
    report = site.verify_to_nonce()
    assert report.outcome == f"tampered {kind}"
    assert (report["verified"], report["damaged"]) == (len(records) - len(own), len(edit(own)))
    assert report.finding(kind)["first_line"] == first + 1


@pytest.mark.parametrize(
    "damage", [lambda line: b"", lambda line: line[:90] + b"#" + line[91:]], ids=["gone", "garbled"]
)
def test_any_one_line_of_the_signatures_costs_one_batch_at_most(site, damage):
    batches = site.history(random.Random(7), runs=[17, 3])
    records, signatures = site.lay_out(batches)[0], entries(site.keys, batches, repeats=True)
    for at, line in enumerate(signatures):
        site.store(records, [*signatures[:at], damage(line), *signatures[at + 1 :]])
        report = site.verify_to_nonce()
        assert report["verified"] >= len(records) - 4, line
        assert report["verdict"] != "intact" or b"-key " in line


@pytest.mark.parametrize("scheme", ["identity"])
class TestSealsByIdentity:
    def test_each_verifies_with_its_block_s_entry_alone(self, site):
        batches = site.history(random.Random(8), runs=[8])
        records = site.lay_out(batches)[0]
        for batch in batches[1:]:
            site.store(records, [*site.keys.trail(batch, batches), site.keys.seal(batch)])
            assert site.verify("--partial")["verified"] == len(batch.records)

    def test_a_link_of_the_chain_is_no_seal(self, site):
        """An intruder in block 0 has the chain's key 1, which must not sign segment 1."""
        batches = site.history(random.Random(9), runs=[2])
        forged = replace(batches[1], records=[b"forged\n"])
        seal = site.keys.seal_line(
            forged, site.keys.sum(forged), Logcrypt._ending(site.keys, forged, None)
        )
        site.store(forged.records, [*entries(site.keys, batches[:1]), seal])
        assert "of another scheme" in site.verify().finding("forged-seal")["message"]

    @pytest.mark.parametrize(
        ("start", "value", "flaw"),
        [
            (-65, b"%064x" % ORDER, "not below the order"),
            (-202, b"02" + b"f" * 64, "not on P-256"),
            (-202, b"00" * 33, "not on P-256"),
            (-136, b"00" * 33, "is wrong"),
        ],
    )
    def test_values_that_are_out_of_range(self, site, start, value, flaw):
        records, signatures = site.lay_out(site.history(random.Random(10), runs=[3]))
        seal = signatures[-2]
        signatures[-2] = seal[:start] + value + seal[start + len(value) :]
        site.store(records, signatures)
        assert flaw in site.verify().finding("forged-seal")["message"]


def test_a_batch_that_goes_with_its_seal_is_missing(site):
    batches = site.history(random.Random(1), runs=[9])
    _, signatures = site.lay_out(batches)
    signatures.remove(site.keys.seal(batches[2]))
    kept = [record for batch in batches[:2] + batches[3:] for record in batch.records]
    site.store(kept, signatures)
    report = site.verify_to_nonce()
    assert (report.outcome, report["verified"]) == ("tampered missing", len(kept))


class TestAnIntruderWithTheSigner:
    """The break-in comes in stream two, before its segment 4. All keys from there on are theirs."""

    @pytest.fixture(autouse=True)
    def break_in(self, site):
        self.site, self.keys = site, site.keys
        self.batches = site.history(random.Random(2), runs=[4, 5])
        self.past, self.own = self.batches[:-1], self.batches[-1]
        self.key = self.own.stream, self.own.segment

    def outcome(self, batches, signatures):
        self.site.store([r for batch in batches for r in batch.records], signatures)
        return self.site.verify_to_nonce().outcome

    def end_of(self, batches):
        return sum(len(record) for batch in batches for record in batch.records)

    def test_can_go_on(self):
        assert self.outcome(self.batches, entries(self.keys, self.batches)) == "intact"

    @pytest.mark.parametrize("victim", [1, 3, 5, 7])
    def test_cannot_sign_an_earlier_batch_again(self, victim):
        batch = self.batches[victim]
        forged = replace(batch, records=[record.upper() for record in batch.records])
        signatures = entries(self.keys, self.batches)
        signatures[signatures.index(self.keys.seal(batch))] = self.keys.seal(forged, self.key)
        changed = [forged if each is batch else each for each in self.batches]
        assert self.outcome(changed, signatures).startswith("tampered forged-seal")

    @pytest.mark.parametrize("kept", range(1, 8))
    def test_cannot_cut_and_continue(self, kept):
        past = self.past[:kept]
        own = replace(self.own, at=self.end_of(past))
        signatures = [*entries(self.keys, past), *self.keys.trail(own, self.batches)]
        outcome = self.outcome([*past, own], [*signatures, self.keys.seal(own)])
        assert outcome.startswith("tampered missing")

    @pytest.mark.parametrize("kept", range(9))
    def test_who_poses_as_a_crash_gets_incomplete_at_best(self, kept):
        past, stream = self.past[:kept], self.keys.next_stream(self.own)
        at = self.end_of(past)
        own = [Batch(stream, 0, why="open", at=at), Batch(stream, 1, at=at, nonce=self.site.nonce)]
        signatures = entries(self.keys, past) + entries(self.keys, own)
        assert self.outcome(past, signatures).startswith("incomplete")
        self.site.desk.write("witness", b"".join(entries(self.keys, self.past)))
        if 0 < kept < 8:
            assert "tampered" in self.site.verify("--witness", "witness", "--partial").outcome

    def test_cannot_cover_old_bytes_with_a_new_seal(self):
        records = [record.upper() for record in self.past[-1].records]
        own = replace(self.own, records=records, at=self.past[-1].at)
        signatures = [*entries(self.keys, self.past), self.keys.seal(own)]
        assert self.outcome([*self.past[:-1], own], signatures).startswith("tampered")

    def test_cannot_call_the_past_a_pruned_file(self):
        own = replace(self.own, at=0, file=1)
        assert self.outcome([own], entries(self.keys, [*self.past, own])) == "incomplete open-start"


@pytest.mark.parametrize("scheme", ["bafi"])
@pytest.mark.parametrize("kept", range(4))
def test_an_intruder_cannot_shorten_the_open_block(site, kept):
    """Three records are signed. The aggregate so far and all later slots are the intruder's."""
    keys, records = site.keys, [b"one\n", b"two\n", b"three\n"]
    batch = Batch(0, 1, records[:kept], nonce=site.nonce)
    *slots, (factor, blinder) = keys.slots(1)
    so_far = sum(a * keys.digest(batch, i, records[i]) + b for i, (a, b) in enumerate(slots[:3]))
    total = ((so_far + sum(b for _, b in slots[3:])) % ORDER).to_bytes(32)
    signed = factor * keys.digest(batch, len(slots), keys.body(batch, total)) + blinder
    seal = keys.seal_line(batch, total, f" sig={signed % ORDER:064x}")
    site.store(batch.records, [keys.seal(Batch(0, 0, why="open")), seal])
    assert site.verify_to_nonce()["verdict"] == ("intact" if kept == 3 else "tampered")


def test_a_cut_needs_a_witness_a_receipt_or_a_nonce_to_be_seen(site):
    batches = site.history(random.Random(3))
    _, signatures = site.lay_out(batches)
    site.desk.write("witness", b"".join(b"Jan 1 host tag: " + line for line in signatures))
    assert site.verify("--witness", "witness", "--receipt", "receipt").outcome == "intact"
    site.lay_out(batches[:5])
    assert site.verify().outcome == "incomplete open-end"
    assert site.verify("--partial").outcome == "intact"
    for proof in (["--witness", "witness"], ["--since", "receipt"], ["--nonce", site.nonce]):
        assert site.verify("--partial", *proof).outcome == "tampered truncated"


def test_a_run_that_is_removed_whole_is_seen(site):
    batches = site.history(random.Random(4), runs=[2, 3, 2])
    gone = sum(len(record) for batch in batches[2:5] for record in batch.records)
    site.lay_out(batches[:2] + [replace(batch, at=batch.at - gone) for batch in batches[5:]])
    assert site.verify_to_nonce().outcome == "incomplete missing-stream"


@pytest.mark.parametrize(("first", "outcome"), [(3, "intact"), (6, "incomplete open-start")])
def test_a_receipt_of_a_close_proves_only_the_very_next_run(site, first, outcome):
    batches = site.history(random.Random(5), runs=[3, 3, 3])
    site.lay_out(batches[:3])
    assert site.verify("--partial", "--receipt", "receipt").outcome == "intact"
    site.lay_out([replace(b, file=1, at=b.at - batches[first].at) for b in batches[first:]])
    assert site.verify_to_nonce("--since", "receipt").outcome == outcome


def test_a_restart_does_not_cover_up_a_deletion(site):
    site.sign(b"one\ntwo\nthree\n")
    site.desk.write("log", b"two\nthree\n")
    site.sign(b"four\n", "--nonce", site.nonce)
    assert site.verify_to_nonce()["verdict"] == "tampered"


@pytest.mark.parametrize("text", [b"", None])
def test_a_log_that_is_emptied_or_deleted_is_missing(site, text):
    site.sign(b"one\n", "--nonce", site.nonce)
    site.log.unlink()
    if text is not None:
        site.log.write_bytes(text)
    assert site.verify_to_nonce().outcome == "tampered missing"
