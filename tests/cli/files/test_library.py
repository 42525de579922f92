# SPDX-License-Identifier: MIT
"""libquicklog, as a program that was built against an installed copy sees it."""

import random
import re
import subprocess

import pytest
from reference.machine import Machine, joined
from signed_files import NONCE, Signer, lines


@pytest.fixture
def use(site, library_user):
    def run(*arguments):
        command = [library_user, *arguments]
        done = subprocess.run(command, cwd=site.folder, input=b"", capture_output=True, timeout=60)
        assert (done.returncode, done.stderr) == (0, b"")
        site.ask()
        report, printed = site.cat()
        assert (report.outcome, report["uncovered"]) == ("intact", 0)
        return done.stdout, printed

    return run


def test_the_example(site, installed, compile_against_installed):
    example = compile_against_installed(next(installed.rglob("example.c")))
    command = [example, "state", "app.log", "auditor.key", "hosts", NONCE]
    assert subprocess.check_output(command, cwd=site.folder).startswith(b"Verdict: intact")


def test_it_exports_its_headers_names_alone_and_cannot_exit(installed):
    library = installed / "lib/libquicklog.so.0"
    symbols = subprocess.check_output(["nm", "-D", library], text=True)
    header = re.sub(r"(?s)/\*.*?\*/", "", (installed / "include/quicklog.h").read_text())
    exported = re.findall(r"(?m)^\w+ [^A] (\S+)", symbols)
    assert set(exported) == {
        f"{name}@@QUICKLOG_0" for name in re.findall(r"(quicklog_\w+)\(", header)
    }
    assert not {"exit", "_exit", "abort", "signal"} & set(re.findall(r" U (\w+)", symbols))
    assert "[libquicklog.so.0]" in subprocess.check_output(["readelf", "-d", library], text=True)


def test_threads_share_a_log(use, mode):
    rows = use("threads", *mode)[1].splitlines(True)
    for name in (b"a", b"b", b"c", b"d"):
        assert b"".join(row for row in rows if row.startswith(name)) == lines(0, 500, name)


def test_a_child_must_open_the_log_again(use):
    assert use("fork")[1] == b"before\nchild\nafter\n"


def test_the_log_goes_on_after_failed_writes(site, use, mode):
    taken, printed = use("limit", *mode)
    assert printed == taken and taken.count(b"\n") == 497
    # The keys of a refused record go with its segment, and encrypt nothing else.
    assert not mode or [seal["n"] for seal in site.seals()][2:4] == ["0", "0"]


def test_mistakes_and_an_audit(use, mode):
    assert use("audit", *mode)[0] == b"got web01 app.log one\n"


def test_an_idle_program_answers_a_nonce_after_a_rotation(site, library_user):
    site.signers.append(Signer([library_user, "copy"], site.folder))
    site.signers[0].confirmed().send(lines(0, 3))
    site.rotate("create", "compress")
    site.ask()
    report, printed = site.cat()
    assert (report.outcome, printed, site.seals()[-1]["stream"]) == ("intact", lines(0, 3), "0")


@pytest.fixture(scope="session")
def library_auditor(compile_against_installed, repository):
    return compile_against_installed(repository / "tests/cli/files/library_auditor.c")


@pytest.fixture
def audit(site, library_auditor):
    def run(key="auditor.key", log="app.log", receipt="", kind=""):
        command = [library_auditor, key, log, NONCE, receipt, kind]
        done = subprocess.run(command, cwd=site.folder, capture_output=True, text=True, timeout=60)
        return done.returncode, " ".join(done.stdout.split())

    site.sign(b"a\n")
    site.ask()
    return run


def test_its_receipt_replaces_only_a_receipt(site, audit):
    for name in ("app.log", "app.log.seals", "auditor.key", "hosts", "state/quicklog-parent.log"):
        before = (site / name).read_bytes()
        status, report = audit(receipt=name)
        assert (status, "would overwrite" in report, (site / name).read_bytes()) == (
            2,
            True,
            before,
        )
    (site / "receipt").touch(0o600)
    assert [audit(receipt="receipt")[0] for _ in range(2)] == [0, 0]
    assert (site / "receipt").stat().st_mode & 0o777 == 0o600
    status, report = audit(receipt="absent/receipt")
    assert (status, "cannot write" in report) == (2, True)


def test_it_reports_no_key_that_is_given_as_a_path(site, audit):
    pem = (site / "auditor.key").read_text()
    body = pem.splitlines()[1]
    for status, report in (audit(key=pem), audit(key=body), audit(log=pem), audit(receipt=pem)):
        assert (status, "looks like a key" in report, body[-20:] in report) == (2, True, False)


def test_an_audit_log_in_a_file_log_s_place(site, audit):
    """All signers of a host answer the same nonce."""
    kernel = Machine(site.enrolment, random.Random(0))
    kernel.boot()
    kernel.seal("ask", NONCE)
    file_seals = (site / "app.log.seals").read_bytes()
    (site / "app.log.seals").unlink()
    for name in ("app.log", "old-audit.txt"):
        site.write(name, joined(kernel.lines))
    status, report = audit()
    assert (status, "it was renamed" in report, "were removed" in report) == (2, True, True)
    assert [audit(kind=kind)[0] for kind in ("audit", "no-such-format")] == [0, 2]
    assert audit(log="old-audit.txt")[0] == 0

    assert site.verify().outcome == "unverifiable usage"
    assert site.cat()[0].outcome == "unverifiable usage"
    site.write("witness", joined(kernel.lines[-1:]))
    for words in (["--format", "audit"], ["--witness", "witness"]):
        assert site.verify(*words, "app.log").outcome == "intact"
    # A collector's log holds the seals of all of a host's logs.
    site.write("witness", joined(kernel.lines[-1:]) + file_seals)
    assert site.verify("--witness", "witness", "app.log").outcome == "unverifiable usage"
    site.write("web01.txt", joined(kernel.lines))
    assert site.verify("--witness", "witness", "web01.txt").outcome == "intact"
    site.run(
        "verify",
        "--key",
        "auditor.key",
        "--hosts",
        "hosts",
        "--nonce",
        NONCE,
        "-",
        input=joined(kernel.lines),
    )
