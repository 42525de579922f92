# SPDX-License-Identifier: MIT
"""What `quicklog sign` writes, against the specification, and what it refuses."""

import gzip
import json
import os
import random
import shutil
import signal

import jsonschema
import pytest
from reference.files import RECORD_MAX
from signed_files import NONCE, PARENT, lines, wait_for

INPUTS = {
    "nothing": b"",
    "lines": lines(0, 2500),
    "no-last-lf": b"one\ntwo",
    "blank-crlf-nul": b"\n\n\r\n\0\0\n \n",
    "bom": b"\xef\xbb\xbfa\n",
    "utf-16": "a\nb\n".encode("utf-16"),
    "gzip": gzip.compress(lines(0, 500)),
    "random": random.Random(1).randbytes(200_000),
    "longest": b"x" * (RECORD_MAX - 1) + b"\n" + b"y" * RECORD_MAX + b"\nz\n",
    "endless": b"x" * 5_000_000,
}


@pytest.mark.parametrize("name", INPUTS)
def test_any_bytes_come_back_and_match_the_reference(site, mode, name):
    data = INPUTS[name]
    site.sign(data, *mode)
    stored = (site / "app.log").read_bytes()
    assert mode or stored == data
    root = site.seals()[0].stream_root(site.enrolment)
    assert b"".join(seal.open(root, stored) for seal in site.seals()) == data
    site.ask()
    report, printed = site.cat()
    assert (report.outcome, report["uncovered"], printed) == ("intact", 0, data)


def test_the_frozen_sample_still_opens(site, repository):
    shutil.copytree(repository / "tests/samples/files-v1", site.folder, dirs_exist_ok=True)
    report, printed = site.cat("app.log", "secret.log", PARENT)
    assert report.outcome == "intact"
    assert set(printed.splitlines()) == {
        *lines(0, 9).splitlines(),
        *(b"top secret", b"born log=app.log", b"born log=secret.log"),
    }


def test_a_damaged_logs_report_fits_the_schema(site, repository):
    site.sign(lines(0, 9), "--segment", "3")
    site.write("app.log", lines(0, 4) + lines(5, 4) + b"more\n")
    report = site.verify()
    jsonschema.validate(report, json.loads((repository / "docs/verify.schema.json").read_text()))
    (missing,) = (each for each in report["findings"] if each["kind"] == "missing")
    place = [missing[key] for key in ("first_line", "last_line", "first_byte", "end_byte")]
    assert (place, report["verified"]) == ([4, 5, 21, 35], 6)


def test_a_running_signer_seals_ticks_and_signs_half_a_line(site):
    signer = site.start("--tick", "1")
    signer.send(b"whole\nhal")
    wait_for(lambda: sum(int(seal["n"]) for seal in site.seals()) == 2)
    wait_for(lambda: (site.seals()[-1]["why"], site.seals()[-1]["n"]) == ("tick", "0"))
    signer.send(b"f\n")
    site.write("witness", site.ask("app.log"))
    report, printed = site.cat("--witness", "witness", "app.log", nonce=None)
    assert (report.outcome, printed) == ("intact", b"whole\nhalf\n")
    assert site.verify(nonce=None).outcome == "incomplete open-end"
    assert site.verify(nonce="f" * 16).outcome == "tampered truncated"


def test_sigterm_signs_what_the_pipe_holds(site):
    signer = site.start("--linger", "0")
    signer.process.send_signal(signal.SIGHUP)
    signer.process.send_signal(signal.SIGSTOP)
    signer.process.stdin.write(lines(0, 100) + b"half")
    signer.process.send_signal(signal.SIGTERM)
    assert signer.finish(signal.SIGCONT) == (0, b"")
    site.ask()
    report, printed = site.cat()
    assert (report.outcome, printed) == ("intact", lines(0, 100) + b"half")


@pytest.mark.parametrize("ending", ["input", "signal", "time"])
def test_linger_outlasts_sigterm(site, ending):
    signer = site.start("--linger", "1" if ending == "time" else "3600")
    signer.process.send_signal(signal.SIGTERM)
    sent = b"" if ending == "time" else lines(0, 3)
    signer.send(sent)
    # Signal 0 does nothing, but the input stays open.
    assert signer.finish({"input": None, "signal": signal.SIGINT, "time": 0}[ending]) == (0, b"")
    site.ask()
    report, printed = site.cat()
    assert (report.outcome, printed) == ("intact", sent)


def test_a_sidecar_as_users_save_it(site):
    site.sign(lines(0, 9))
    site.ask()
    text = (site / "app.log.seals").read_text()
    for saved in (text.replace("\n", "\r\n\r\n").encode("utf-8-sig"), text.encode("utf-16")):
        site.write("app.log.seals", saved)
        assert site.verify().outcome == "intact"
    site.write("app.log.seals", text.replace(" v=1 ", " v=2 ").encode())
    assert site.verify().outcome == "unverifiable unknown-version"
    site.write("app.log.seals", b"")
    assert site.verify().outcome == "unverifiable unsigned"


def test_the_wrong_key_or_host_accuses_nobody(site):
    site.sign(b"a\n")
    (site / "hosts").unlink()
    site.enrol(name="other", state="other")
    assert site.verify().outcome == "unverifiable host-not-enrolled"
    site.run("keygen", "second")
    (site / "second.key").replace(site / "auditor.key")
    assert site.verify().outcome == "unverifiable wrong-key"


def test_neither_the_receipt_nor_the_page_overwrites_a_sidecar(site):
    site.sign(b"a\n")
    site.ask()
    before = (site / "app.log.seals").read_bytes()
    for option in ("--receipt", "--html"):
        assert site.verify(option, "app.log.seals", "app.log")["verdict"] == "unverifiable"
    assert (site / "app.log.seals").read_bytes() == before


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        (["absent/app.log"], b"create the log's folder"),
        (["folder"], b"cannot open"),
        (["fifo"], b"regular file"),
        (["audit.log"], b"kernel's log"),
        (["app.log.seals"], b"sidecar"),
        (["quicklog-parent.log"], b"parent log"),
        (["x" * 129], b"1 to 128"),
        (["--name", "other.log", "app.log"], b"not the end of"),
    ],
)
def test_a_refusal_spends_no_name(site, arguments, complaint):
    (site / "folder").mkdir()
    os.mkfifo(site / "fifo")
    assert complaint in site.run("sign", "--state", "state", *arguments, status=1).stderr
    assert not (site / PARENT).exists()
    assert b"knows no log" in site.run("seal", "--state", "state", status=1).stderr


def test_other_mistakes(site):
    assert b"enroll --state" in site.run("sign", "--state", "absent", "a.log", status=1).stderr
    assert b"not enrolled" in site.run("sign", "--state", ".", "a.log", status=1).stderr
    site.sign(b"a\n")
    with (site / "app.log").open("rb") as log:
        done = site.run("sign", "--state", "state", "app.log", stdin=log, status=1)
    assert b"its own input" in done.stderr
    site.start()
    assert b"without --encrypt" in site.sign(b"secret\n", "--encrypt", status=1).stderr
    assert (site / "app.log").read_bytes() == b"a\n"


def test_an_odd_name(site):
    name = "é \x1b[2J%s\n.log"
    site.sign(b"a\n", log=name)
    site.ask(name)
    report = site.verify(name, PARENT)
    assert report.outcome == "intact"
    assert "%c3%a9%20%1b%5b2J%25s%0a.log" in [host["log"] for host in report["hosts"]]


def test_root_seals_as_the_states_owner(site):
    if os.geteuid():
        pytest.skip("needs root")
    site.sign(b"a\n")
    (site / "app.log").chmod(0o600)
    for path in [site / "state", *(site / "state").rglob("*")]:
        os.chown(path, 65534, 65534)
    before = (site / "app.log.seals").read_bytes()
    done = site.run("seal", "--state", "state", "--nonce", NONCE, status=1)
    assert b"Permission denied" in done.stderr
    assert (site / "app.log.seals").read_bytes() == before
