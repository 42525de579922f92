# SPDX-License-Identifier: MIT
"""Logs and keys as an incident responder finds them."""

import bz2
import gzip
import lzma
import os
import re
import shutil
import subprocess
import tempfile
import threading
import time
from itertools import permutations
from pathlib import Path

import pytest
from reference.machine import edited, is_seal, joined

BOM = b"\xef\xbb\xbf"
NOBODY = 65534


def zstd(data):
    return subprocess.run(["zstd", "-c"], input=data, capture_output=True, check=True).stdout


COMPRESSORS = {"gz": gzip.compress, "xz": lzma.compress, "bz2": bz2.compress, "zst": zstd}


def write_parts(desk, lines, cuts, names):
    edges = [0, *cuts, len(lines)]
    for name, start, end in zip(names, edges, edges[1:], strict=False):
        desk.write(name, lines[start:end])


def assert_whole(report, records=16):
    assert (report.outcome, report["verified"]) == ("intact", records)


def test_files_in_any_order_under_any_names(desk, host):
    write_parts(desk, host.lines, [7, 13], "cab")
    for names in permutations("abc"):
        assert_whole(desk.verify(*names, witness=host.lines[-1:]))


@pytest.mark.parametrize(
    "names",
    [
        ["audit.log.10", "audit.log.9", "audit.log.2", "audit.log"],
        ["audit.log-20261223", "audit.log-20261224", "audit.log-20261225", "audit.log"],
        ["audit.log.2026-12-23", "audit.log.2026-12-24", "audit.log.2026-12-25", "audit.log"],
    ],
)
def test_rotated_names_place_a_file_that_holds_no_seal(desk, host, names):
    paths = [f"logs/{name}" for name in names]
    write_parts(desk, host.lines, [6, 8, 17], paths)
    desk.write("logs/notes.txt", b"not a log\n")
    for arguments in (["logs"], ["logs/"], sorted(paths), paths):
        assert_whole(desk.verify(*arguments, witness=host.lines[-1:]))


@pytest.mark.parametrize("compressed", [0, 1, 2])
def test_a_compressed_file_whose_number_auditd_has_used_again(desk, host, compressed):
    """auditd does not renumber a compressed file, so the name no longer tells its age."""
    paths = ["logs/audit.log.2", "logs/audit.log.1", "logs/audit.log"]
    paths.insert(compressed, "logs/audit.log.1.gz")
    write_parts(desk, host.lines, [5, 10, 15], paths)
    plain = (desk.folder / paths[compressed]).read_bytes()
    desk.write(paths[compressed], gzip.compress(plain))
    assert_whole(desk.verify("logs", witness=host.lines[-1:]))


def test_the_newest_file_may_hold_no_seal_yet(desk, host):
    last = host.lines[-1]
    host.records(2)
    write_parts(desk, host.lines, [7, 20], ["audit.log.2", "audit.log.1", "audit.log"])
    report = desk.verify("audit.log", "audit.log.1", "audit.log.2", witness=[last])
    assert_whole(report, 18 if host.tags else 16)


def test_files_of_several_hosts(desk):
    web, db = desk.enrol("web", node="web"), desk.enrol("db", node="db")
    witness = [web.boot(), db.boot(), web.segments(3), db.segments(3)]
    write_parts(desk, web.lines, [7], "ad")
    write_parts(desk, db.lines, [12], "cb")
    for names in ("abcd", "dcba", "bdac"):
        assert_whole(desk.verify(*names, witness=witness), 32)


def test_ordering_files_hides_no_reordering(desk, host):
    log = host.lines
    desk.write("a", log[:5] + log[10:15])
    desk.write("b", log[5:10] + log[15:])
    for names in ("ab", "ba"):
        assert "reordered" in desk.verify(*names, witness=log[-1:]).outcome


def test_a_copy_of_a_part_of_a_file_is_a_duplicate(desk, host):
    desk.write("copy", host.lines[:15])
    report = desk.check(host.lines, "copy")
    assert (report.outcome, report["verified"]) == ("tampered duplicate", 16)


@pytest.mark.parametrize("suffix", COMPRESSORS)
def test_compressed(desk, host, suffix):
    compress, witness = COMPRESSORS[suffix], host.lines[-1:]
    desk.write(f"logs/audit.log.1.{suffix}", compress(joined(host.lines[:7])))
    desk.write("logs/audit.log", host.lines[7:])
    assert_whole(desk.verify("logs", witness=witness))
    members = compress(joined(host.lines[:7])) + compress(joined(host.lines[7:]))
    assert_whole(desk.verify(desk.write("no-suffix", members), witness=witness))
    assert_whole(desk.verify("-", input=members, witness=witness))
    desk.write("packed-witness", compress(joined(witness)))
    assert_whole(desk.verify("no-suffix", "--witness", "packed-witness"))
    desk.write("logs/audit.log.2." + suffix, compress(b""))
    assert_whole(desk.verify("logs", witness=witness))


@pytest.mark.parametrize("suffix", COMPRESSORS)
def test_a_cut_archive_is_unreadable_not_tampered(desk, host, suffix):
    last = host.segments(1500)
    packed = COMPRESSORS[suffix](joined(host.lines))
    report = desk.verify(desk.write("cut", packed[: len(packed) * 2 // 3]).name, witness=[last])
    assert report["verdict"] == "unverifiable"
    assert "cut" in report["problems"][0]["message"]


def test_standard_input_and_pipes(desk, host):
    witness = host.lines[-1:]
    assert_whole(desk.verify("-", input=joined(host.lines), witness=witness))
    assert_whole(desk.verify("/dev/stdin", input=joined(host.lines), witness=witness))
    assert_whole(desk.verify("--witness", "/dev/stdin", input=joined(witness), log=host.lines))
    desk.write("older", host.lines[:7])
    assert_whole(desk.verify("older", "-", input=joined(host.lines[7:]), witness=witness))


@pytest.mark.parametrize(
    "save",
    [
        lambda data: data.replace(b"\n", b"\r\n"),
        lambda data: BOM + data,
        lambda data: BOM + data.replace(b"\n", b"\r\n").removesuffix(b"\r\n"),
        lambda data: b"\n" + data + b"\n\n",
    ],
    ids=["crlf", "bom", "notepad", "blank-lines"],
)
def test_files_as_editors_save_them(desk, host, save):
    for name in ("hosts", "auditor.key"):
        desk.write(name, save((desk.folder / name).read_bytes()))
    desk.write("logs/audit.log.1", save(joined(host.lines[5:7])))
    desk.write("logs/audit.log", save(joined(host.lines[7:])))
    desk.write("receipt", save(joined(host.lines[4:5])))
    assert_whole(
        desk.verify("logs", "--since", "receipt", witness=save(joined(host.lines[-1:]))), 12
    )


@pytest.mark.parametrize(
    "remains",
    [bytes(4096), bytes(1 << 20), b"type=SYS", b"type=CWD msg=audit(1" + bytes(99)],
    ids=len,
)
def test_what_a_power_cut_leaves(desk, host, remains):
    before, host.lines = joined(host.lines), []
    assert_whole(desk.verify(log=before + remains, witness=before))
    host.daemon()
    last = host.boot()
    report = desk.verify(log=before + remains + joined(host.lines), witness=[last])
    assert (report.outcome, report["verified"]) == ("incomplete unclosed", 20)


def test_a_hole_before_a_seal_is_pointed_out(desk, host):
    host.lines[6:8] = [bytes(300) + host.lines[7][-9:]]
    report = desk.check(host.lines)
    assert report["verdict"] == "tampered"
    assert "NUL" in report["findings"][0]["message"]


def test_an_ordinary_user_on_read_only_files(desk, host):
    # pytest's own folders are closed to other users.
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        arguments = desk.arguments("--json", log=host.lines, witness=host.lines[-1:])
        shutil.copytree(desk.folder, folder, dirs_exist_ok=True)
        shutil.copy(desk.quicklog.path, folder)
        for path in [*folder.iterdir(), folder]:
            path.chmod(0o555)
        user = {"user": NOBODY, "group": NOBODY, "extra_groups": []} if os.geteuid() == 0 else {}
        run = subprocess.run(
            ["./quicklog", "verify", *arguments], cwd=folder, capture_output=True, **user
        )
        assert_whole(desk.parse(run))
        (folder / "audit.log").chmod(0)
        run = subprocess.run(
            ["./quicklog", "verify", *arguments], cwd=folder, capture_output=True, **user
        )
        assert "audit.log: Permission denied" in desk.parse(run)["problems"][0]["message"]


def test_a_live_log_that_rotates_while_it_is_read(desk):
    host = desk.enrol()
    host.boot()
    host.segments(1500)
    pending = iter(host.lines)
    logs = desk.write("logs/audit.log", [next(pending) for _ in range(50)]).parent

    def write_and_rotate():
        for count in range(1, 100):
            with (logs / "audit.log").open("ab", buffering=0) as log:
                for _ in range(73):
                    log.write(next(pending) + b"\n")
            for age in range(min(count, 4), 0, -1):
                (logs / ("audit.log" + f".{age - 1}" * (age > 1))).rename(logs / f"audit.log.{age}")
            (logs / "audit.log").touch()
            time.sleep(0.005)

    desk.validator = None
    auditd = threading.Thread(target=write_and_rotate)
    auditd.start()
    outcomes = [desk.verify("--partial", "logs").outcome]
    while auditd.is_alive():
        outcomes.append(desk.verify("--partial", "logs").outcome)
    assert set(outcomes) == {"intact"}


@pytest.mark.parametrize("name", ["absent", "empty-folder"])
def test_a_path_without_a_log(desk, host, name):
    (desk.folder / "empty-folder").mkdir()
    report = desk.verify(name, witness=host.lines[-1:])
    assert report["verdict"] == "unverifiable"
    assert name in report["problems"][0]["message"]


@pytest.mark.parametrize("option", ["--key", "--hosts", "--witness", "--since"])
def test_an_absent_file_is_named(desk, host, option):
    report = desk.check(host.lines, option, "absent")
    assert report["verdict"] == "unverifiable"
    assert "absent" in report["problems"][0]["message"]


def test_a_damaged_hosts_line_is_named(desk, host):
    desk.write("hosts", b"# fleet\n\n" + host.host.line.encode()[:-20] + b"\n")
    report = desk.check(host.lines)
    assert report["verdict"] == "unverifiable"
    assert "hosts: line 3" in report["problems"][0]["message"]


def test_a_repeated_hosts_line_changes_nothing(desk, host):
    desk.write("hosts", host.host.line.encode() * 2)
    host.seal("ask", "ab" * 8)
    assert_whole(desk.verify("--nonce", "ab" * 8, log=host.lines))


@pytest.mark.parametrize("option", ["--html", "--receipt"])
@pytest.mark.parametrize("victim", ["audit.log", "auditor.key", "hosts", "witness"])
def test_an_output_never_replaces_an_input(desk, host, option, victim):
    arguments = desk.arguments(option, f"./{victim}", log=host.lines, witness=host.lines[-1:])
    before = (desk.folder / victim).read_bytes()
    assert desk.quicklog("verify", *arguments, cwd=desk.folder).returncode == 2
    assert (desk.folder / victim).read_bytes() == before


@pytest.mark.parametrize("option", ["--html", "--receipt"])
def test_an_output_that_cannot_be_written_is_no_success(desk, host, option):
    run = desk.run("verify", option, "absent/out", log=host.lines, witness=host.lines[-1:])
    assert run.returncode == 2
    assert b"absent/out" in run.stdout + run.stderr


@pytest.mark.parametrize("command", [["verify"], ["verify", "--json"], ["cat"]], ids=" ".join)
def test_a_full_disk_is_no_success(desk, host, command):
    with open("/dev/full", "wb") as full:
        run = desk.run(*command, log=host.lines, witness=host.lines[-1:], stdout=full)
    assert run.returncode == 2
    assert b"cannot write" in run.stderr


def test_no_computed_tag_is_ever_shown(desk, host):
    """Any 16 hex digits in any output must already stand in an input."""
    host.lines[6] = edited(host.lines[6])
    host.lines[14] = edited(host.lines[14])
    known = joined([line for line in host.lines if is_seal(line) or host.tags])
    for command in (["verify"], ["verify", "--json"], ["cat"]):
        run = desk.run(*command, log=host.lines)
        assert run.returncode == 1
        assert all(word in known for word in re.findall(rb"[0-9a-f]{16}", run.stdout + run.stderr))
