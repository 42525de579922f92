# SPDX-License-Identifier: MIT
"""Where a publicly signed log may hold bytes that nobody signed, and under which names."""

import pytest


def rotated(site, names):
    for number in range(len(names)):
        site.sign(b"in file %d\n" % number)
        site.log.rename(site.folder / f"aside{number}")
    site.sign(b"now\n", "--nonce", site.nonce)
    for number, name in enumerate(names):
        (site.folder / f"aside{number}").rename(site.folder / name)


@pytest.mark.parametrize("name", ["log", "log.1"])
def test_nothing_can_be_added_to_a_closed_file(site, name):
    rotated(site, ["log.1"])
    with (site.folder / name).open("ab") as file:
        file.write(b"added\n")
    assert site.verify_to_nonce().outcome == "incomplete unsealed"


@pytest.mark.parametrize(
    "names",
    [
        ("log.1", "log.2"),
        ("log.2", "log.1", "log.3"),
        ("log-20260201", "log-20260131"),
        ("log-2026013110", "log-2026013109"),
    ],
)
def test_rotations_that_were_swapped_are_reordered(site, names):
    rotated(site, names)
    report = site.verify_to_nonce()
    assert (report.outcome, report["verified"]) == ("tampered reordered", len(names) + 1)


def test_a_running_log_cannot_be_set_aside_and_rewritten(site):
    signer = site.start()
    signer.stdin.write(b"true\n")
    site.wait_for(lambda: site.log.read_bytes() == b"true\n")
    site.ask()
    site.kill(signer)
    assert site.verify_to_nonce().outcome == "intact"
    site.rotate()
    site.append(b"false\n")
    assert site.verify_to_nonce().outcome == "incomplete unsealed"


def test_what_was_there_before_a_signer_that_signed_nothing(site):
    site.append(b"before\n")
    site.sign(b"", "--nonce", site.nonce)
    assert site.verify_to_nonce().outcome == "intact"
    site.rotate()
    site.sign(b"first\n")
    assert site.verify_to_nonce().outcome == "intact"


def test_the_line_end_that_a_signer_adds_is_no_finding(site):
    site.sign(b"unended")
    site.sign(b"next\n", "--nonce", site.nonce)
    assert site.verify_to_nonce().outcome == "intact"


def test_unsigned_bytes_are_accepted_as_they_were(site):
    site.sign(b"first\n")
    site.append(b"unsigned\n")
    site.sign(b"next\n", "--nonce", site.nonce)
    assert site.verify_to_nonce("--receipt", "r", "--accept").outcome == "incomplete unsealed"
    assert site.verify_to_nonce("--since", "r").outcome == "intact"
    site.desk.write("log", site.log.read_bytes().replace(b"unsigned", b"invented"))
    assert site.verify_to_nonce("--since", "r").outcome == "incomplete unsealed"
