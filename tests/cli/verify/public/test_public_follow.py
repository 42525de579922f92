# SPDX-License-Identifier: MIT
"""Rotated sets: pruned, missed, compressed, and tampered with."""

import pytest


def text(number):
    return b"".join(b"file %d line %d\n" % (number, line) for line in range(10))


@pytest.fixture
def rotated(site):
    """log.3 to log, each with its own signature file."""
    site.append(text(0))
    signer = site.start("--follow", "--nonce", site.nonce)
    for number in range(1, 4):
        site.rotate()
        site.append(text(number))
    site.stop(signer)
    assert len(list(site.folder.glob("log.sig*"))) == 4
    return site


def test_the_set_verifies(rotated):
    report = rotated.verify_to_nonce()
    assert (report.outcome, report["verified"]) == ("intact", 40)


@pytest.mark.parametrize("gone", ["log.3 log.2", "log.3 log.2 log.sig.00000000 log.sig.00000001"])
def test_pruned_files_leave_only_the_start_unproven(rotated, gone):
    for name in gone.split():
        (rotated.folder / name).unlink()
    assert rotated.verify_to_nonce().outcome == "incomplete open-start"
    report = rotated.verify_to_nonce("--partial")
    assert (report.outcome, report["verified"], report["uncovered"]) == ("intact", 20, 0)


@pytest.mark.parametrize("gone", ["log.1", "log.sig.00000002", "log.1 log.sig.00000002", "log"])
def test_a_file_from_the_middle_or_end_is_missing(rotated, gone):
    for name in gone.split():
        (rotated.folder / name).unlink()
    assert rotated.verify_to_nonce().outcome == "tampered missing"


@pytest.mark.parametrize("name", ["log.2", "log.1", "log"])
def test_a_file_that_is_replaced_whole_is_altered(rotated, name):
    rotated.desk.write(name, text(9))
    report = rotated.verify_to_nonce()
    assert (report.outcome, report["verified"]) == ("tampered altered", 30)


def test_a_file_or_lines_between_two_files_are_inserted(rotated):
    with (rotated.folder / "log.2").open("ab") as log:
        log.write(b"made up\n")
    assert rotated.verify_to_nonce().outcome == "tampered inserted"
    rotated.desk.write("log.2", text(1))
    (rotated.folder / "log.3").rename(rotated.folder / "log.4")
    rotated.desk.write("log.3", text(9))
    assert rotated.verify_to_nonce().outcome == "tampered inserted"


def test_swapped_files_are_tampered(rotated):
    rotated.desk.write("log.1", text(1))
    rotated.desk.write("log.2", text(2))
    assert rotated.verify_to_nonce()["verdict"] == "tampered"


def test_a_receipt_proves_the_start_after_pruning(rotated):
    assert rotated.verify_to_nonce("--receipt", "receipt").outcome == "intact"
    signer = rotated.start("--follow", "--prune")
    for number in range(4, 7):
        rotated.rotate(keep=3)
        rotated.append(text(number))
        rotated.desk.write("witness", rotated.ask(f"{number:016x}"))
    rotated.stop(signer)
    assert len(list(rotated.folder.glob("log.sig*"))) == 5
    report = rotated.verify("--witness", "witness", "--since", "receipt")
    assert (report.outcome, report["verified"]) == ("intact", 40)


def test_files_that_went_by_while_the_signer_was_away_are_lost(rotated):
    assert rotated.verify_to_nonce("--receipt", "receipt").outcome == "intact"
    rotated.let_file_times_pass()
    for number in range(4, 10):
        rotated.rotate(keep=3)
        rotated.append(text(number))
    signer = rotated.start("--follow")
    rotated.desk.write("witness", rotated.ask("0" * 16))
    rotated.stop(signer)
    assert b"rotated away unsigned" in signer.stderr.read()
    report = rotated.verify("--witness", "witness", "--since", "receipt", "--partial")
    assert (report.outcome, report["verified"]) == ("incomplete lost", 40)


def test_half_a_line_waits_for_its_end_across_a_restart(site):
    site.append(b"whole\nhal")
    site.stop(site.start("--follow"))
    site.append(b"f\n")
    site.stop(site.start("--follow", "--nonce", site.nonce))
    report = site.verify_to_nonce()
    assert (report.outcome, report["verified"], report["uncovered"]) == ("intact", 2, 0)


def test_files_with_the_same_lines_are_told_apart(site):
    site.log.touch()
    signer = site.start("--follow", "--nonce", site.nonce)
    for count in (3, 5, 3, 3):
        site.rotate()
        site.append(b"alive\n" * count)
    site.stop(signer)
    assert site.verify_to_nonce().outcome == "intact"
    (site.folder / "log.3").unlink()
    assert site.verify_to_nonce().outcome == "incomplete open-start"


def test_copytruncate_is_lost_and_not_tampered(site):
    site.append(text(0))
    signer = site.start("--follow", "--nonce", site.nonce)
    site.ask("0" * 16)
    site.desk.write("log.1", text(0) + b"unseen\n")
    site.log.write_bytes(b"new\n")
    site.stop(signer)
    assert site.verify_to_nonce().outcome == "incomplete lost"


def test_dated_names_belong_to_the_log_and_its_neighbours_do_not(rotated):
    for old, new in (("log.3", "log-20260131"), ("log.2", "log.2026-02-01"), ("log.1", "log.0")):
        (rotated.folder / old).rename(rotated.folder / new)
    for name in ("log-2", "log2", "log.log", "log.1.bak", "log.", "logs.1"):
        rotated.desk.write(name, text(9))
    report = rotated.verify_to_nonce()
    assert (report.outcome, report["verified"], report["uncovered"]) == ("intact", 40, 0)


def test_a_file_that_is_created_during_the_look_for_it_is_not_entered_while_empty(site):
    site.append(text(0))
    signer = site.start("--follow", "--nonce", site.nonce)
    site.ask("1" * 16)
    with site.held_at(signer, "getdents64", lambda: site.log.rename(site.folder / "log.1")):
        site.log.touch()
    site.ask("0" * 16)
    with (site.folder / "log.1").open("ab") as log:
        log.write(b"its writer had not been told yet\n")
    site.append(text(1))
    site.stop(signer)
    report = site.verify_to_nonce()
    assert (report.outcome, report["verified"]) == ("intact", 21)
