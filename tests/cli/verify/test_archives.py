# SPDX-License-Identifier: MIT
"""Logs in tar and zip archives: as bundles, and as rotated files."""

import gzip
import io
import tarfile
import zipfile

import pytest
from reference.machine import edited, joined
from wrappings import PACKERS, tar_of, zip_of

KINDS = {
    "tar": tar_of,
    "zip": zip_of,
    "tgz": lambda files: gzip.compress(tar_of(files)),
    **{f"tar.{end}": lambda files, p=pack: p(tar_of(files)) for end, pack in PACKERS.items()},
}
OTHERS = [("case/etc/passwd", b"root:x:0:0\n"), ("case/var/log/syslog.log", b"hello\n")]


def bundle(lines, folder="case/var/log/audit"):
    older = (f"{folder}/audit.log.1.gz", gzip.compress(joined(lines[:8])))
    return [*OTHERS, (f"./{folder}//audit.log", joined(lines[8:])), older]


def verify(desk, host, name, stored, *operands):
    desk.write(name, stored)
    return desk.verify(*(operands or [name]), witness=host.lines[-1:])


def message(report):
    assert report["verdict"] == "unverifiable"
    return report["problems"][0]["message"]


@pytest.mark.parametrize("kind", KINDS)
def test_the_log_deep_in_a_bundle(desk, host, kind):
    name = f"case.{kind}"
    report = verify(desk, host, name, KINDS[kind](bundle(host.lines)))
    assert (report.outcome, report["verified"]) == ("intact", 16)
    host.lines[11] = edited(host.lines[11])
    finding = verify(desk, host, name, KINDS[kind](bundle(host.lines))).finding("altered")
    assert finding["file"] == f"{name}/case/var/log/audit/audit.log"
    assert not (desk.folder / "case").exists()


def test_several_logs_are_listed_and_each_can_be_named(desk, host):
    stored = zip_of(bundle(host.lines) + bundle(host.lines[:15], "backup")[2:])
    said = message(verify(desk, host, "case.zip", stored))
    assert "case.zip/backup/, case.zip/case/var/log/audit/" in said
    for folder, outcome in (("case/var/log/audit", "intact"), ("backup/", "tampered truncated")):
        assert verify(desk, host, "case.zip", stored, f"case.zip/{folder}").outcome == outcome


def test_nesting_has_a_limit(desk, host):
    stored = tar_of(bundle(host.lines))
    for _ in range(2):
        stored = tar_of([*OTHERS, ("inner.tar", stored)])
        assert verify(desk, host, "case.tar", stored).outcome == "intact"
    stored = tar_of([("inner.tar", stored)])
    assert "within 3 others" in message(verify(desk, host, "case.tar", stored))


@pytest.mark.parametrize("kind", ["zip", "tar.xz"])
def test_expansion_has_a_limit(desk, host, kind):
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w", zipfile.ZIP_BZIP2) as archive:
        archive.writestr("audit.log", bytes(80 << 20))
    stored = out.getvalue() if kind == "zip" else KINDS[kind]([("audit.log", bytes(80 << 20))])
    assert "expands to over" in message(verify(desk, host, f"case.{kind}", stored))


@pytest.mark.parametrize("twin", ["logs/audit.log", "./logs/audit.log", "logs/x/../audit.log"])
@pytest.mark.filterwarnings("ignore:Duplicate name")
@pytest.mark.parametrize("pack", [tar_of, zip_of])
def test_a_member_that_is_there_twice_is_refused(desk, host, pack, twin):
    files = [("logs/audit.log", joined(host.lines)), (twin, b"forged\n")]
    for order in (files, files[::-1]):
        assert "twice" in message(verify(desk, host, "case.zip", pack(order)))


def test_a_link_is_followed_within_the_archive_alone(desk, host):
    def linked(target):
        out = io.BytesIO(tar_of([("logs/audit.log-20260131", joined(host.lines))]))
        with tarfile.open(fileobj=out, mode="a") as archive:
            link = tarfile.TarInfo("logs/audit.log")
            link.type, link.linkname = tarfile.SYMTYPE, target
            archive.addfile(link)
        return verify(desk, host, "case.tar", out.getvalue())

    assert linked("audit.log-20260131").outcome == "intact"
    assert "leads to no file" in message(linked(str(desk.write("outside", host.lines))))


@pytest.mark.parametrize("kind", ["zip", "tar", "tar.gz"])
def test_a_rotated_file_that_is_an_archive(desk, host, kind):
    name, old = f"logs/audit.log.1.{kind}", ("any name", joined(host.lines[:8]))
    desk.write("logs/audit.log", host.lines[8:])
    assert verify(desk, host, name, KINDS[kind]([old]), "logs").outcome == "intact"
    assert desk.verify(name, "logs/audit.log", witness=host.lines[-1:]).outcome == "intact"
    forged = joined([edited(host.lines[1])])
    for stored in (KINDS[kind]([old]) + forged, KINDS[kind]([old, ("more", forged)])):
        assert verify(desk, host, name, stored, "logs")["verdict"] != "intact"


def test_an_archive_under_the_log_s_own_name_is_refused(desk, host):
    stored = tar_of([("audit.log", joined(host.lines)), ("x", joined([edited(host.lines[1])]))])
    assert "is an archive" in message(verify(desk, host, "audit.log", stored))


@pytest.mark.parametrize("kind", ["zip", "tar", "tgz"])
def test_one_that_is_cut_short_accuses_nobody(desk, host, kind):
    stored = KINDS[kind](bundle(host.lines))
    said = message(verify(desk, host, f"case.{kind}", stored[: len(stored.rstrip(b"\0")) - 200]))
    assert f"case.{kind}" in said
