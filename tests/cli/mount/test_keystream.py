# SPDX-License-Identifier: MIT
"""Keystreams, with `quicklog sign`: these tests need no FUSE."""

import hashlib
import os
import random
import re
import shutil
import stat
import subprocess

import pytest
from reference.keystream import HEADER, Keystream, derive
from sealed_folder import PATIENCE, SEED, Site, append, needs_fuse, report_of, wait_for


class Rover(Site):
    def __init__(self, root, **options):
        super().__init__(root, "keystream", **options)
        self.log, self.seals = root / "a.log", root / "a.log.seals"
        self.original = Keystream((root / "auditor.keys").read_bytes())

    def sign(self, data, *options, check=True):
        arguments = [*self.signer_options, *options, self.log]
        return self.quicklog("sign", *arguments, input=data, check=check)

    def signer(self, data, *options):
        """One that is still running, and has written the data."""
        size = self.log.stat().st_size if self.log.exists() else 0
        words = [self.program, "sign", *self.signer_options, *options, self.log]
        signer = subprocess.Popen([str(word) for word in words], stdin=subprocess.PIPE)
        signer.stdin.write(data)
        signer.stdin.flush()
        wait_for(lambda: self.log.exists() and self.log.stat().st_size == size + len(data))
        return signer

    def crash(self, data, *options):
        with self.signer(data, *options) as signer:
            signer.kill()

    def verify(self, *options, burnt=True):
        proof = ["--burnt", self.keys] if burnt else []
        arguments = [*self.auditor_options, *proof, *options, self.log]
        return report_of(self.quicklog("verify", "--json", *arguments, check=False))

    def cut(self, seals):
        """Keeps so many seals, and just the records that they cover."""
        kept = self.seals.read_bytes().splitlines(True)[:seals]
        self.seals.write_bytes(b"".join(kept))
        offset, length = re.search(rb" offset=(\d+) length=(\d+)", kept[-1]).groups()
        os.truncate(self.log, int(offset) + int(length))

    def overwrite(self, piece, data):
        with self.keys.open("r+b") as file:
            file.seek(HEADER + 16 * piece)
            file.write(data)

    @property
    def marks(self):
        return self.original.marks(self.keys.read_bytes())


@pytest.fixture
def rover(tmp_path):
    return Rover(tmp_path, size="16K")


def lines(count, start=0):
    return b"".join(b"line %d\n" % number for number in range(start, start + count))


def test_the_copies_are_equal_private_and_never_overwritten(rover):
    copies = [rover.keys, rover.root / "auditor.keys"]
    assert [stat.S_IMODE(copy.stat().st_mode) for copy in copies] == [0o600, 0o600]
    assert rover.marks == "." * 1024 and len(set(rover.original.pieces)) == 1024
    done = rover.quicklog("keystream", "new", "auditor.keys", check=False)
    assert b"never overwritten" in done.stderr and not (rover.root / "new").exists()
    for size in ["0", "255", "17T", "1.5G", "-1", "1KB", "99999999999999999999"]:
        assert rover.quicklog("keystream", "--size", size, "a", "b", check=False).returncode == 2


@pytest.mark.parametrize("ratchet", [1, 3, 65536])
def test_seals_and_marks_are_as_specified(tmp_path, ratchet):
    rover = Rover(tmp_path, size="16K", ratchet=ratchet)
    rover.sign(lines(20), "--segment", 9)
    rover.sign(lines(1))
    rover.original.check(rover.log.read_bytes(), rover.seals.read_bytes())
    assert re.fullmatch(r"s+u*s+u*\.+ll", rover.marks)
    left = rover.marks.count(".")
    assert f"{left} pieces left".encode() in rover.quicklog("keystream", rover.keys).stdout
    report = rover.verify()
    assert (report.outcome, report.json["hosts"][0]["end_proof"]) == ("intact", "keystream")
    assert rover.verify(burnt=False).outcome == "incomplete end-unproven"


def test_the_burnt_copy_shows_every_cut(rover):
    rover.sign(lines(8), "--segment", 4)
    rover.sign(lines(8), "--segment", 4)
    for seals in range(len(rover.seals.read_bytes().splitlines()) - 1, 0, -1):
        rover.cut(seals)
        assert rover.verify("--partial").outcome == "tampered pieces-sealed"
    rover.seals.write_bytes(b"")
    rover.log.write_bytes(b"")
    assert rover.verify().verdict == "tampered"


def test_root_cannot_hide_a_cut(rover):
    rover.sign(lines(8), "--segment", 4)
    kept, first = len(rover.seals.read_bytes().splitlines()), rover.marks.index(".")
    header = rover.keys.read_bytes()[:HEADER]
    rover.sign(lines(8), "--segment", 4)
    rover.cut(kept)
    used, burnt = rover.marks.index(".") - first, rover.keys.read_bytes()
    for filling in [bytes(16 * used), os.urandom(16 * used), burnt[HEADER:][: 16 * used]]:
        rover.overwrite(first, filling)
        assert rover.verify().outcome == "tampered pieces-destroyed"
    rover.keys.write_bytes(header + burnt[HEADER:])
    assert rover.verify().outcome == "tampered pieces-sealed"
    rover.keys.write_bytes(burnt)
    rover.sign(lines(3))
    assert rover.verify().outcome == "tampered pieces-sealed skipped-streams"


def test_later_pieces_cannot_sign_an_old_segment(rover):
    rover.sign(lines(4), "--segment", 4)
    honest = rover.seals.read_bytes().splitlines(True)
    future = rover.marks.index(".")
    forged = lines(4).replace(b"2", b"7")
    rover.log.write_bytes(forged)
    # The control knows the stream's root, which the intruder does not.
    for root, verdict in [(None, "intact"), (bytes(16), "tampered")]:
        seal = rover.original.sign(honest[1], forged, future, root)
        rover.seals.write_bytes(b"".join([honest[0], seal, *honest[2:]]))
        assert rover.verify("--partial", burnt=False).verdict == verdict


def test_crashes_are_incomplete_and_reuse_no_piece(rover):
    for number in range(3):
        # However many of these are sealed by the kill, they do not use a batch up exactly.
        rover.crash(lines(9, number), "--segment", 2)
        assert rover.verify().verdict == "incomplete"
    assert "pieces-taken" in rover.verify().outcome
    rover.sign(lines(2))
    assert rover.verify().outcome == "incomplete no-close"
    used = rover.original.check(rover.log.read_bytes(), rover.seals.read_bytes())
    assert used == sorted(set(used))


def test_a_keystream_outlives_more_streams_than_one_log_can_have(tmp_path):
    rover, used = Rover(tmp_path, size="9M"), 2 * (4 * 65536 + 1)
    marks = (derive("su"[at % 2], rover.original.pieces[at])[:16] for at in range(used))
    rover.overwrite(0, b"".join(marks))
    with rover.keys.open("r+b") as file:
        text = file.readline().split(b" check=")[0].replace(b" burnt=0", b" burnt=%d" % used)
        file.seek(0)
        file.write(text + b" check=%b\n" % hashlib.sha256(text).hexdigest()[:8].encode())
    rover.sign(lines(8), "--segment", 4)
    assert rover.verify().outcome == "intact"
    rover.cut(2)
    assert rover.verify().outcome == "tampered pieces-sealed"


def test_an_older_burnt_copy_proves_no_end(rover):
    rover.sign(lines(2))
    shutil.copy(rover.keys, rover.root / "older")
    rover.sign(lines(2))
    assert rover.verify("--burnt", "older", burnt=False).outcome == "incomplete end-unproven"


@pytest.mark.parametrize("ratchet", [1, 4])
def test_it_warns_then_refuses_and_still_closes(tmp_path, ratchet):
    rover = Rover(tmp_path, size="2K", ratchet=ratchet)
    done = rover.sign(lines(1000), check=False)
    assert done.returncode == 1
    assert re.search(rb"(?s)running out: 24 of 128 .*used up", done.stderr)
    written = rover.log.read_bytes()
    assert lines(1000).startswith(written) and written.count(b"\n") > 120 * ratchet
    assert b"used up" in rover.sign(lines(1), check=False).stderr
    report = rover.verify()
    assert (report.outcome, report.ranges()) == ("intact", [])


def test_wrong_files_are_named(rover, tmp_path):
    def problem(*options):
        done = rover.quicklog("verify", *options, rover.log, check=False)
        assert done.returncode == 2
        return b" ".join((done.stdout + done.stderr).split()).decode()

    rover.sign(lines(2))
    other = Rover(tmp_path / "other", size="16K")
    original = (rover.root / "auditor.keys").read_bytes()
    for content, message in {
        b"": "is not a keystream",
        original[:-1]: "should have",
        original.replace(b"-v1 ", b"-v2 ", 1): "unknown version",
        original.replace(b"rover", b"rower", 1): "is damaged",
        rover.keys.read_bytes(): "is the host's copy",
    }.items():
        (rover.root / "bad").write_bytes(content)
        assert message in problem("--keystream", "bad")
    ours = rover.auditor_options
    assert "not enrolled" in problem("--keystream", "other/auditor.keys", "--burnt", other.keys)
    assert "not copies of one keystream" in problem(*ours, "--burnt", other.keys)
    assert "is the auditor's copy" in problem(*ours, "--burnt", "auditor.keys")
    assert "would overwrite" in problem(*ours, "--partial", "--receipt", "auditor.keys")
    assert "needs --keystream" in problem("--key", "k", "--hosts", "h", "--burnt", rover.keys)
    done = rover.quicklog("sign", "--keystream", "auditor.keys", "b.log", input=b"", check=False)
    assert b"keep it off the host" in done.stderr
    with rover.signer(lines(1)) as signer:
        done = rover.quicklog("sign", *rover.signer_options, "b.log", input=b"", check=False)
        signer.stdin.close()
        assert signer.wait(PATIENCE) == 0
    assert b"another signer is using" in done.stderr
    done = rover.quicklog("sign", *rover.signer_options, "b.log", input=b"", check=False)
    assert b"belongs to the log a.log" in done.stderr


@pytest.mark.parametrize("number", range(4))
def test_random_histories_and_tampering(tmp_path, number):
    rng = random.Random(f"{SEED} {number}")
    rover, crashes = Rover(tmp_path, size="16K"), number % 2
    for run in range(4):
        rover.ratchet = rng.choice([1, 2, 7, 64])
        data = b"".join(
            rng.randbytes(rng.randrange(60)) + b"\n" for _ in range(rng.randrange(1, 20))
        )
        (rover.crash if crashes and run < 3 else rover.sign)(data, "--segment", rng.randrange(1, 9))
    assert rover.verify().outcome == ("incomplete no-close" if crashes else "intact")
    for _ in range(0 if crashes else 60):
        path = rng.choice([rover.log, rover.seals])
        honest = path.read_bytes()
        at = rng.randrange(len(honest) - 1)
        changed = [bytes([honest[at] ^ 1]) + honest[at + 1 :], b"", honest[at + 1 :]]
        path.unlink()
        path.write_bytes(honest[:at] + rng.choice(changed))
        assert rover.verify().verdict != "intact", (path, at)
        path.unlink()
        path.write_bytes(honest)


def test_the_frozen_sample_verifies(quicklog, repository):
    sample = repository / "tests/samples/mount-v1"
    keys = ["--keystream", sample / "auditor.keys", "--burnt", sample / "host.keys"]
    done = quicklog("cat", *keys, "--mount", "logs", "--range", "a.log.1", sample / "logs")
    assert (done.returncode, done.stdout) == (0, "one\ntwo\n")
    assert quicklog("verify", *keys, "--mount", "logs", sample / "logs").returncode == 0
    entries = (sample / "logs/.quicklog/journal").read_text()
    assert f"write 0 4 4 {hashlib.sha256(b'two' + bytes([10])).hexdigest()}" in entries


def test_encrypted_records_come_back(rover):
    rover.sign(lines(10), "--encrypt", "--segment", 4)
    done = rover.quicklog("cat", *rover.auditor_options, "--burnt", rover.keys, rover.log)
    assert done.stdout == lines(10) and b"line" not in rover.log.read_bytes()


@pytest.mark.parametrize("version", [1, 2])
def test_seals_of_each_version_verify_and_are_continued(rover, repository, version):
    shutil.copytree(
        repository / f"tests/samples/keystream-v{version}", rover.root, dirs_exist_ok=True
    )
    stored = rover.seals.read_bytes()
    assert set(re.findall(rb" v=(\d) ", stored)) == {b"%d" % version}
    Keystream((rover.root / "auditor.keys").read_bytes()).check(rover.log.read_bytes(), stored)
    assert rover.verify().outcome == "intact"
    rover.sign(lines(2, 5))
    done = rover.quicklog("cat", *rover.auditor_options, "--burnt", rover.keys, rover.log)
    assert done.stdout == lines(7) and b" v=2 " in rover.seals.read_bytes()


def test_a_restored_keystream_repeats_no_key(rover):
    backup, runs = rover.keys.read_bytes(), []
    for _ in range(2):
        rover.keys.write_bytes(backup)
        rover.sign(lines(1) * 7, "--encrypt")
        seals = rover.seals.read_bytes().splitlines()
        keys = {key for seal in seals for _, _, key in rover.original.steps(seal)}
        runs.append(keys | set(rover.log.read_bytes().splitlines()))
        assert rover.verify().outcome == "intact"
        rover.log.unlink()
        rover.seals.unlink()
    assert len(runs[0]) > 14 and not runs[0] & runs[1]


def test_the_salt_and_the_version_cannot_be_changed(rover):
    rover.sign(lines(2))
    honest = rover.seals.read_bytes()
    salt = re.search(rb" eph=\w{32}(\w{32}) ", honest)[1]
    as_v1 = honest.replace(b" v=2 ", b" v=1 ")
    for seals in (as_v1, as_v1.replace(salt, b"0" * 32), honest.replace(salt, salt[::-1])):
        rover.seals.write_bytes(seals)
        assert rover.verify().json["verified"] == 0


@pytest.mark.parametrize("sidecar", ["live", "torn", "rotated"])
@pytest.mark.parametrize("backed_up", ["before a stream", "during a stream"])
def test_a_keystream_that_is_behind_its_sidecar_is_refused(rover, sidecar, backed_up):
    rover.sign(lines(1))
    backup = rover.keys.read_bytes()
    with rover.signer(lines(1), "--segment", 1) as signer:
        wait_for(lambda: b" stream=1 " in rover.seals.read_bytes())
        if backed_up == "during a stream":
            backup = rover.keys.read_bytes()
        signer.communicate(lines(30), PATIENCE)
    current, log = rover.keys.read_bytes(), rover.log.read_bytes()
    if sidecar == "torn":
        append(rover.seals, b"audit(17" + bytes(4096))
    elif sidecar == "rotated":
        rover.seals.rename(f"{rover.seals}.1")
    rover.keys.write_bytes(backup)
    done = rover.sign(lines(1), check=False)
    assert (done.returncode, b"is older than the seals" in done.stderr) == (1, True)
    assert (rover.keys.read_bytes(), rover.log.read_bytes()) == (backup, log)
    rover.keys.write_bytes(current)
    rover.sign(lines(1))


@needs_fuse
def test_a_mount_refuses_a_keystream_that_is_behind_its_journal(tmp_path):
    with Site(tmp_path, "keystream") as site:
        backup = site.keys.read_bytes()
        with site.mounted():
            site.rotate_journal()
        site.seals.write_bytes(b"")
        site.keys.write_bytes(backup)
        assert not site.try_start() and "is older than the seals" in site.messages


def test_a_damaged_keystream_is_refused_and_left_alone(rover):
    rover.sign(lines(3))
    whole, log = rover.keys.read_bytes(), rover.log.read_bytes()
    for damaged in (
        b"",
        whole[:40],
        whole[:HEADER],
        whole[:-4096],
        whole + b"\n",
        whole.replace(b"\n", b"\r\n"),
        whole.replace(b" burnt=", b" burnt=1", 1),
        whole.replace(b" check=", b" check=0", 1),
        whole.replace(b" log=a.log", b" log=b.log", 1),
        whole[:HEADER].ljust(len(whole), b"\0"),
        (rover.root / "auditor.keys").read_bytes(),
    ):
        rover.keys.write_bytes(damaged)
        done = rover.sign(lines(1), check=False)
        assert (done.returncode, b"keystream" in done.stderr) == (1, True), done.stderr
        assert (rover.keys.read_bytes(), rover.log.read_bytes()) == (damaged, log)


def test_no_key_is_made_from_a_hole(rover):
    rover.overwrite(0, bytes(16))
    assert b"all zeros" in rover.sign(lines(1), check=False).stderr
    assert rover.log.read_bytes() == b""
    rover.sign(lines(1))
    original = rover.root / "auditor.keys"
    original.write_bytes(original.read_bytes()[:-4096] + bytes(4096))
    for burnt in (False, True):
        report = rover.verify(burnt=burnt)
        assert report.verdict == "unverifiable" and "all zeros" in str(report.json["problems"])


def test_a_log_is_not_written_into_its_keystream(rover):
    before = rover.keys.read_bytes()
    done = rover.quicklog("sign", *rover.signer_options, rover.keys, input=b"a\n", check=False)
    assert (done.returncode, rover.keys.read_bytes()) == (1, before)
