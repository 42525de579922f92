# SPDX-License-Identifier: MIT
"""Where a file log may hold bytes that nobody signed, and what a receipt accepts of them."""

import gzip
import signal

import pytest
from signed_files import lines

SINCE = ("--since", "receipt", "app.log")
ACCEPT = ("--receipt", "receipt", "--accept", "app.log")


@pytest.mark.parametrize("original", ["app.log.gz", "app.log.1", "app.log-20260131"])
@pytest.mark.parametrize("is_running", [False, True])
def test_a_forged_file_cannot_take_the_place_of_its_original(site, original, is_running):
    signer = site.start()
    signer.send(lines(0, 9))
    if not is_running:
        signer.finish()
    site.ask()
    if is_running:
        signer.finish(signal.SIGKILL)
    assert site.verify().outcome == "intact"
    site.write(original, gzip.compress(lines(0, 9)) if ".gz" in original else lines(0, 9))
    site.write("app.log", lines(0, 9, b"lies"))
    assert site.verify().outcome == "incomplete unsealed"


def test_a_new_file_may_hold_only_a_tail_once_a_seal_marks_the_rotation(site):
    signer = site.start()
    signer.send(lines(0, 9))
    site.rotate("create")
    signer.send(lines(9, 1))
    site.ask()
    signer.finish(signal.SIGKILL)
    site.append("app.log", b"not sealed yet\n")
    assert site.verify().outcome == "intact"


@pytest.mark.parametrize("name", ["app.log", "app.log.1"])
def test_nothing_can_be_added_to_a_closed_file(site, name):
    site.sign(lines(0, 3))
    (site / "app.log").rename(site / "app.log.1")
    site.sign(lines(3, 3))
    site.ask()
    site.append(name, b"\n")
    assert site.verify().outcome == "incomplete unsealed"


def test_a_run_of_the_signer_cannot_go_from_behind_a_receipt(site):
    for number in (3, 2, 1):
        site.sign(lines(number, 3))
        (site / "app.log").rename(site / f"app.log.{number}")
    site.ask()
    assert site.verify("--receipt", "receipt", "app.log").outcome == "intact"
    (site / "app.log.2").unlink()
    kept = [seal.text + b"\n" for seal in site.seals() if seal["stream"] != "1"]
    site.write("app.log.seals", b"".join(kept))
    assert site.verify(*SINCE).outcome == "incomplete missing-stream"


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGTERM], ids=["crash", "past the signer"])
def test_unsigned_bytes_are_accepted_as_they_were(site, how):
    signer = site.start("--linger", "0")
    signer.send(lines(0, 3))
    site.ask(nonce="f" * 16)
    signer.finish(how)
    site.append("app.log", b"unsigned\n")
    site.sign(lines(3, 3))
    site.ask()
    outcome = site.verify(*ACCEPT).outcome
    assert outcome == ("incomplete unclosed" if how == signal.SIGKILL else "incomplete unsealed")
    assert site.verify(*SINCE).outcome == "intact"
    site.write("app.log", (site / "app.log").read_bytes().replace(b"unsigned", b"invented"))
    assert site.verify(*SINCE).outcome == outcome


def test_the_past_cannot_be_replaced_by_unsealed_lines(site):
    site.sign(lines(0, 30), "--segment", "3")
    site.ask()
    assert site.verify("--receipt", "receipt", "app.log").outcome == "intact"
    site.write("app.log", lines(0, 15, b"lies") + lines(15, 15))
    start = len(lines(0, 15))
    kept = [seal.text + b"\n" for seal in site.seals() if int(seal["offset"]) >= start]
    site.write("app.log.seals", b"".join(kept))
    assert site.verify(*SINCE).outcome == "incomplete unsealed"
