# SPDX-License-Identifier: MIT
"""libquicklog, as a program that was built against an installed copy sees it."""

import re
import subprocess

import pytest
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
