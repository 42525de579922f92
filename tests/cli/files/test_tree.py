# SPDX-License-Identifier: MIT
"""One enrolment for all of a host's logs: none can vanish, be born again or take another's name."""

import hashlib
import shutil

import pytest
from signed_files import NONCE, PARENT, lines

BOTH = ["auth.log", "web.log"]


@pytest.fixture
def two(site):
    for log in BOTH:
        site.sign(lines(0, 3, log.encode()), log=log)
    return site


def move(site, old, new):
    for suffix in ("", ".seals"):
        (site / f"{old}{suffix}").rename(site / f"{new}{suffix}")


def remove(site, log):
    for path in site.folder.glob(f"{log}*"):
        path.unlink()
    shutil.rmtree(site / "state/logs" / hashlib.sha256(log.encode()).hexdigest()[:16])


def test_each_log_is_a_subject_and_the_kernels_cursor_is_untouched(site):
    cursor = (site / "state/cursor").read_bytes()
    for log in BOTH:
        site.sign(b"a\n", log=log)
    site.ask()
    report = site.verify(*BOTH, PARENT)
    assert report.outcome == "intact"
    assert sorted(host["log"] for host in report["hosts"]) == sorted([*BOTH, PARENT[6:]])
    assert [site.seals(log)[0]["stream"] for log in BOTH] == ["0", "0"]
    assert (site / "state/cursor").read_bytes() == cursor


def test_a_log_that_was_deleted_whole_is_found(two):
    remove(two, "auth.log")
    two.ask()
    report = two.verify("web.log", PARENT)
    assert report.outcome == "incomplete open-end"
    assert [host["log"] for host in report["hosts"] if not host["present"]] == ["auth.log"]


def test_a_name_is_born_once(two):
    remove(two, "auth.log")
    assert b"born only once" in two.sign(b"clean\n", log="auth.log", status=1).stderr


def test_a_log_that_starts_over_has_no_proven_start(two):
    for path in two.folder.glob("auth.log*"):
        path.unlink()
    two.sign(b"clean\n", log="auth.log")
    two.ask()
    assert two.verify("auth.log").outcome == "incomplete open-start"


def test_a_birth_cannot_be_cut_from_the_parent(two):
    remove(two, "web.log")
    two.write(PARENT, b"born log=auth.log\n")
    kept = [seal.text + b"\n" for seal in two.seals(PARENT) if seal["stream"] == "0"]
    two.write(f"{PARENT}.seals", b"".join(kept))
    two.ask()
    assert two.verify("auth.log", PARENT).outcome == "incomplete missing-stream"


def test_a_receipt_does_not_let_the_parents_start_go(two):
    two.ask()
    assert two.verify("--receipt", "receipt", *BOTH, PARENT).outcome == "intact"
    remove(two, "web.log")
    (two / PARENT).unlink()
    two.ask(nonce="f" * 16)
    report = two.verify("--since", "receipt", "auth.log", PARENT, nonce="f" * 16)
    assert report.outcome == "incomplete open-end open-start"


def test_swapped_logs_are_found(two):
    two.ask()
    move(two, "auth.log", "spare")
    move(two, "web.log", "auth.log")
    move(two, "spare", "web.log")
    assert two.verify(*BOTH).outcome == "tampered altered"
    assert two.verify("--partial", "auth.log").outcome == "incomplete open-start"


def test_a_seal_cannot_be_given_another_name(two):
    two.ask()
    shutil.copy(two / "web.log", two / "auth.log")
    two.write("auth.log.seals", (two / "web.log.seals").read_bytes().replace(b"=web.", b"=auth."))
    assert two.verify("auth.log").outcome == "unverifiable no-genuine-seal"


def test_a_fresh_name_cannot_stand_in_for_a_log(two):
    (two / "elsewhere" / two.folder.name).mkdir(parents=True)
    name = f"{two.folder.name}/auth.log"
    two.sign(b"clean\n", "--name", name, log=f"elsewhere/{name}")
    two.ask()
    move(two, f"elsewhere/{name}", "auth.log")
    assert two.verify("auth.log").outcome == "incomplete open-start"
    assert two.verify(*BOTH, PARENT).outcome == "incomplete open-end"


def test_a_log_cannot_stand_in_for_one_that_is_named_like_its_rotation(two):
    two.ask()
    move(two, "web.log", "web.log-20260131")
    assert two.verify("web.log-20260131").outcome == "incomplete open-start"
    assert two.verify("--partial", "web.log-20260131").outcome == "intact"


def test_a_file_log_cannot_stand_in_for_the_kernels(two):
    two.ask()
    (two / "logs").mkdir()
    move(two, "auth.log", "logs/audit.log")
    move(two, "web.log", "logs/web.log")
    for operand in ("logs", "logs/audit.log"):
        assert two.verify(operand)["verdict"] == "unverifiable"


def test_two_files_of_one_name(site):
    for folder in ("blog", "shop"):
        (site / folder).mkdir()
    site.sign(b"blog\n", log="blog/access.log")
    assert b"--name" in site.sign(b"shop\n", log="shop/access.log", status=1).stderr
    site.sign(b"shop\n", "--name", "shop/access.log", log="shop/access.log")
    site.ask()
    logs = ["blog/access.log", "shop/access.log", PARENT]
    assert site.verify(*logs).outcome == "intact"
    move(site, logs[0], "spare")
    move(site, logs[1], logs[0])
    move(site, "spare", logs[1])
    assert site.verify(*logs).outcome == "incomplete open-start"


def test_a_log_may_move_to_another_folder(two):
    (two / "new").mkdir()
    move(two, "auth.log", "new/auth.log")
    two.sign(b"more\n", log="new/auth.log")
    two.ask()
    assert two.verify("new/auth.log", "web.log", PARENT).outcome == "intact"


def test_one_hosts_log_cannot_stand_in_for_anothers(two):
    two.write("witness", two.ask())
    two.enrol(name="web02", state="other")
    witnessed = ["--witness", "witness", "auth.log"]
    assert two.verify(*witnessed, nonce=None).outcome == "incomplete open-end"
    assert two.verify("auth.log").outcome == "unverifiable usage"
    assert two.verify("--host", "web01", "auth.log").outcome == "intact"
    assert two.verify("--host", "web02", "auth.log").outcome == "unverifiable host-not-enrolled"


def test_enrolling_again(two):
    two.ask(nonce="f" * 16)
    two.enrol("--force")
    two.sign(b"more\n", log="auth.log")
    two.ask("auth.log", nonce=NONCE)
    report = two.verify("auth.log")
    assert (report.outcome, report["verified"]) == ("incomplete open-start", 4)
    assert two.verify("auth.log", nonce="f" * 16)["verdict"] == "tampered"


def test_a_receipt_does_not_let_a_birth_go(two):
    two.ask()
    assert two.verify("--receipt", "receipt", *BOTH, PARENT).outcome == "intact"
    remove(two, "web.log")
    kept = [seal.text + b"\n" for seal in two.seals(PARENT) if seal["stream"] != "1"]
    two.write(f"{PARENT}.seals", b"".join(kept))
    two.ask(nonce="f" * 16)
    report = two.verify("--since", "receipt", "auth.log", PARENT, nonce="f" * 16)
    assert report.outcome == "incomplete missing-stream open-end unsealed"
    assert [host["log"] for host in report["hosts"] if not host["present"]] == ["web.log"]
    assert two.verify("--since", "receipt", "auth.log", nonce="f" * 16).outcome == "intact"


@pytest.mark.parametrize("place", [0, 1, 2])
def test_a_newborn_log_cannot_be_spliced_into_the_past(site, mode, place):
    site.sign(lines(0, 2), "--segment", "1", *mode)
    rows = (site / "app.log").read_bytes().splitlines(True)
    site.write("new.log", b"".join(rows[:place]))
    site.sign(b"forged\n", log="new.log")
    site.ask()
    seals = (site / "app.log.seals").read_bytes().splitlines(True)
    seals.insert(place and place + 1, (site / "new.log.seals").read_bytes())
    site.write("app.log.seals", b"".join(seals))
    site.write("app.log", (site / "new.log").read_bytes() + b"".join(rows[place:]))
    report, printed = site.cat()
    assert (report["verdict"], printed) == ("tampered" if place < 2 else "incomplete", lines(0, 2))


def test_a_newborn_logs_sidecar_cannot_pass_for_a_rotated_one(site):
    site.sign(lines(0, 2))
    site.sign(b"forged\n", log="new.log")
    site.ask()
    (site / "new.log").rename(site / "app.log.1")
    (site / "new.log.seals").rename(site / "app.log.seals.1")
    report, printed = site.cat()
    assert (report.outcome, printed) == ("incomplete open-end open-start", lines(0, 2))


@pytest.mark.parametrize("name", ["app.log.1", "app-20260131.log"])
def test_a_newborn_log_cannot_pass_for_a_rotation(site, name):
    site.sign(lines(0, 2))
    site.sign(b"other\n", log=name)
    site.ask()
    report, printed = site.cat()
    assert (report.outcome, printed) == ("unverifiable open-end usage", lines(0, 2))
    assert site.verify("app.log", name).outcome == "intact"


def test_a_dated_log_cannot_be_replaced_by_the_rotation_of_a_newborn_one(site):
    site.sign(b"true\n", log="app-20260131.log")
    remove(site, "app-20260131.log")
    site.sign(b"forged\n")
    site.ask()
    assert site.verify("app-20260131.log").outcome == "incomplete open-start"
    (site / "app.log").rename(site / "app-20260131.log")
    assert site.verify("app-20260131.log").outcome == "incomplete open-start"
    assert site.verify("--partial", "app-20260131.log").outcome == "intact"
    assert site.verify("app-20260131.log", "app.log").outcome == "intact"


def test_a_log_that_goes_on_under_a_new_name_is_not_accused(site):
    site.sign(lines(0, 2), log="old.log")
    move(site, "old.log", "app.log")
    site.sign(lines(2, 2))
    site.ask("app.log")
    report, printed = site.cat()
    assert (report.outcome, printed) == ("incomplete open-end open-start", lines(2, 2))
