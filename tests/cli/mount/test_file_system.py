# SPDX-License-Identifier: MIT
"""What programs can and cannot do through the mount."""

import errno
import mmap
import os
import stat
import subprocess

import pytest
from sealed_folder import PATIENCE, Site, append, contents, file_system, needs_fuse, needs_root, run

pytestmark = needs_fuse
NOBODY = 65534


def refusal(action, *arguments):
    with pytest.raises(OSError) as caught:
        action(*arguments)
    return errno.errorcode[caught.value.errno]


def test_files_only_grow(site):
    with site.mounted() as mount:
        log = mount / "a.log"
        log.write_bytes(b"")
        log.write_bytes(b"0123456789")
        (mount / "sub").mkdir()
        with log.open("r+b", buffering=0) as file:
            fd = file.fileno()
            assert refusal(os.pwrite, fd, b"x", 9) == "EPERM"
            assert refusal(os.pwrite, fd, b"x", 11) == "EPERM"
            assert refusal(os.ftruncate, fd, 9) == "EPERM"
            assert refusal(os.ftruncate, fd, 11) == "EPERM"
            assert refusal(os.posix_fallocate, fd, 0, 100_000) == "EPERM"
            assert refusal(mmap.mmap, fd, 10) == "ENODEV"
            with mmap.mmap(fd, 10, access=mmap.ACCESS_COPY) as private:
                private[:2] = b"xx"
            os.ftruncate(fd, 10)
            assert os.pwrite(fd, b"!", 10) == 1
        assert run("fallocate", "--punch-hole", "-l", 4, log, check=False).returncode
        assert refusal(log.write_bytes, b"new") == "EPERM"
        assert refusal(os.open, log, os.O_RDONLY | os.O_TRUNC) == "EPERM"
        assert refusal(os.link, log, mount / "hard") == "EPERM"
        assert refusal(os.symlink, "../a.log", mount / "soft") == "EPERM"
        assert refusal(os.mkfifo, mount / "fifo") == "EPERM"
        assert refusal(os.rename, mount / "sub", mount / "other") == "EPERM"
        assert log.read_bytes() == b"0123456789!"
    assert site.verify(*site.witness()).outcome == "intact"


def test_the_journal_can_only_be_read(site):
    with site.mounted() as mount:
        append(mount / "a.log", b"x")
        journal = mount / ".quicklog/journal"
        site.sync()
        assert b"write 0 0 1 " in journal.read_bytes()
        assert refusal(append, journal, b"x") == "EPERM"
        assert refusal(os.truncate, journal, 0) == "EPERM"
        assert refusal(os.unlink, journal) == "EPERM"
        assert refusal(os.rename, journal, mount / "mine") == "EPERM"
        assert refusal(os.rename, mount / "a.log", journal) == "EPERM"
        assert refusal(append, mount / ".quicklog/new", b"x") == "EPERM"


def test_concurrent_and_split_writes_stay_whole(site):
    sizes = {"a": 100, "b": 100, "c": 4000, "d": 2_500_000}
    counts = {"a": 400, "b": 400, "c": 100, "d": 2}
    for letter, size in sizes.items():
        (site.root / letter).write_text((letter * (size - 1) + "\n") * counts[letter])
    with site.mounted() as mount:
        words = ["dd", f"of={mount}/a.log", "oflag=append", "conv=notrunc", "status=none"]
        writers = [
            subprocess.Popen([*words, f"if={site.root / letter}", f"bs={size}"])
            for letter, size in sizes.items()
        ]
        assert [writer.wait(PATIENCE) for writer in writers] == [0] * len(sizes)
    expected = [letter * (sizes[letter] - 1) for letter in sizes for _ in range(counts[letter])]
    assert sorted((site.folder / "a.log").read_text().splitlines()) == expected
    assert site.verify(*site.witness(), folder=site.copy()).outcome == "intact"


def test_an_open_file_follows_its_renaming_and_outlives_its_removal(site):
    with site.mounted() as mount, (mount / "a.log").open("ab", buffering=0) as file:
        file.write(b"one\n")
        (mount / "a.log").rename(mount / "a.log.1")
        append(mount / "a.log", b"new\n")
        file.write(b"two\n")
        assert contents(mount) == {"a.log": b"new\n", "a.log.1": b"one\ntwo\n"}
        (mount / "a.log.1").unlink()
        file.write(b"three\n")
    assert site.verify(*site.witness()).outcome == "incomplete file-removed"


def test_a_long_folder_is_listed_whole(site):
    names = {f"{number}-{'x' * 100}" for number in range(400)}
    with site.mounted() as mount:
        for name in names:
            (mount / name).mkdir()
        assert set(os.listdir(mount)) == names | {".quicklog"}
        deep = mount
        for _ in range(4):
            deep /= "d" * 250
            deep.mkdir()
        assert refusal(append, deep / ("f" * 21), b"x") == "ENAMETOOLONG"
        append(deep / ("f" * 20), b"x")
    assert site.verify(*site.witness()).outcome == "intact"


def test_links_in_the_folder_lead_nowhere(site):
    outside = site.root / "outside"
    outside.mkdir()
    (outside / "file").write_text("kept")
    (site.folder / "file").symlink_to(outside / "file")
    (site.folder / "sub").symlink_to(outside)
    with site.mounted() as mount:
        (site.folder / "late").symlink_to(outside / "made")
        assert os.listdir(mount) == [".quicklog"]
        assert refusal(append, mount / "file", b"x") == "EEXIST"
        assert refusal(append, mount / "late", b"x") == "EEXIST"
        assert refusal(append, mount / "sub/file", b"x") == "ENOENT"
    assert contents(outside) == {"file": b"kept"}
    report = site.verify(*site.witness())
    assert report.outcome == "intact"
    assert {name for name, _, _ in report.ranges()} == {"file", "sub", "late"}


@needs_root
def test_other_users_get_what_the_modes_give(site):
    def as_nobody(script):
        # The way to the test's folder is closed to others, so the shell starts inside it.
        options = {"user": NOBODY, "group": NOBODY, "extra_groups": [], "cwd": site.mountpoint}
        return run("sh", "-c", script, check=False, **options).returncode == 0

    with site.mounted() as mount:
        append(mount / "root.log", b"x")
        (mount / "shared").mkdir()
        os.chown(mount / "shared", NOBODY, 0)
        assert as_nobody("cat root.log")
        for script in ["echo x >>root.log", "rm -f root.log", ": >new", "cat .quicklog/journal"]:
            assert not as_nobody(script), script
        assert as_nobody("echo x >>shared/mine && chmod 4755 shared/mine && echo y >>shared/mine")
    status = (site.folder / "shared/mine").stat()
    assert (status.st_uid, status.st_gid, stat.S_IMODE(status.st_mode)) == (NOBODY, NOBODY, 0o755)
    assert f" {NOBODY} shared/mine".encode() in site.check("cat").stdout


def may(folder, script, user, group):
    options = {"user": user, "group": group, "extra_groups": [], "cwd": folder}
    return run("sh", "-c", script, check=False, **options).returncode == 0


@needs_root
def test_acls_decide_as_they_do_in_the_folder(site):
    def answers(folder):
        scripts = ("cat auth.log", "echo x >>auth.log", "cat open.log", "cat sub/a.log")
        callers = ((4321, 4321), (5000, 1234), (6000, 6000))
        return [[may(folder, script, *caller) for script in scripts] for caller in callers]

    (site.folder / "sub").mkdir(0o750)
    for name in ("auth.log", "open.log", "sub/a.log"):
        append(site.folder / name, b"secret\n")
    os.chown(site.folder / "auth.log", 0, 1234)
    run("setfacl", "--set", "u::rw,u:4321:rw,g::-,o::-", site.folder / "auth.log")
    run("setfacl", "-m", "u:6000:-", site.folder / "open.log")
    run("setfacl", "-m", "g:1234:rx", site.folder / "sub")
    expected = [[True, True, True, False], [False, False, True, True], [False] * 4]
    assert answers(site.folder) == expected
    with site.mounted() as mount:
        assert answers(mount) == expected
        assert not may(mount, "setfacl -m u:5000:r auth.log", 5000, 1234)
        assert run("setfacl", "-m", "u:5000:rx", mount / ".quicklog", check=False).returncode
        assert refusal(os.setxattr, mount / "auth.log", "user.note", b"x") == "ENOTSUP"
        run("setfacl", "-x", "u:4321", "-m", "u:6000:r", mount / "auth.log")
        run("setfacl", "-b", mount / "open.log")
        changed = answers(mount)
    assert changed == answers(site.folder) and [row[0] for row in changed] == [False, False, True]


@pytest.mark.parametrize("default", [None, "u::rwx,g::r,o::-", "u::rwx,u:4321:rwx,g::-,o::r"])
def test_new_files_get_what_they_would_elsewhere(site, default):
    def made_in(folder):
        run("sh", "-c", "umask 023 && : >a && mkdir d && : >d/b && (umask 77; : >c)", cwd=folder)
        return run("getfacl", "-n", "a", "c", "d", "d/b", cwd=folder).stdout

    (site.root / "elsewhere").mkdir()
    if default:
        run("setfacl", "-d", "--set", default, site.folder, site.root / "elsewhere")
    with site.mounted() as mount:
        assert made_in(mount) == made_in(site.root / "elsewhere")


@needs_root
def test_a_disk_without_acls_goes_by_the_modes(tmp_path):
    with (
        file_system(tmp_path / "disk", "-t", "ramfs", "none") as disk,
        Site(tmp_path, disk=disk) as site,
        site.mounted() as mount,
    ):
        append(mount / "a.log", b"x")
        assert may(mount, "cat a.log", NOBODY, NOBODY)


@needs_root
def test_a_file_that_is_opened_for_writing_loses_its_privileges(site):
    append(site.folder / "tool", b"x")
    (site.folder / "tool").chmod(0o6777)
    with site.mounted() as mount:
        run("sh", "-c", "echo x >>tool", user=NOBODY, group=NOBODY, extra_groups=[], cwd=mount)
    assert stat.S_IMODE((site.folder / "tool").stat().st_mode) == 0o777


def test_a_mount_can_cover_its_own_folder_and_answer_a_nonce(site):
    nonce = "0123456789abcdef"
    site.mountpoint = site.folder
    with site.mounted() as mount:
        append(mount / "a.log", b"one\n")
        assert refusal(os.truncate, mount / "a.log", 0) == "EPERM"
        site.quicklog("seal", "--state", site.keys, "--nonce", nonce, mount / ".quicklog/journal")
        assert site.verify("--nonce", nonce, folder=site.copy()).outcome == "intact"
        assert site.verify("--nonce", nonce).outcome == "intact"


def test_in_the_background_it_returns_when_mounted_and_closes_when_unmounted(site):
    done = site.quicklog("mount", "--background", *site.signer_options, "logs", "mnt", text=True)
    try:
        append(site.mountpoint / "a.log", b"one\n")
    finally:
        run("fusermount3", "-u", site.mountpoint)
    run("flock", site.folder / ".quicklog", "true")
    assert done.stdout.startswith(f"mounted logs on {site.mountpoint}, process ")
    assert b" why=close " in site.seals.read_bytes().splitlines()[-1]


def test_the_journal_is_rotated_and_pruned(any_site):
    site = any_site
    with site.mounted() as mount:
        append(mount / "a.log", b"old\n")
        site.rotate_journal()
        append(mount / "a.log", b"new\n")
        site.sync()
        assert site.verify(*site.witness_seal(), folder=site.copy()).outcome == "intact"
        for old in (mount / ".quicklog").glob("*-*"):
            old.unlink()
    report = site.verify(*site.witness())
    assert report.outcome == "incomplete start-unproven"
    assert report.ranges() == [("a.log", 0, 4)]


def test_mistakes_are_refused_with_advice(site, tmp_path):
    def fails(*arguments):
        done = site.quicklog("mount", *arguments, check=False, text=True)
        assert done.returncode
        return done.stderr

    (site.folder / "inner").mkdir()
    state = site.signer_options
    assert "create the folder first" in fails(*state, "absent", "mnt")
    assert "the mount point lies in" in fails(*state, "logs", "logs/inner")
    assert "lies in the sealed folder" in fails("--state", "logs/inner", "logs", "mnt")
    assert "cannot name a mount" in fails(*state, "--name", "a b", "logs", "mnt")
    assert "either --state" in fails(*state, "--keystream", "k", "logs", "mnt")
    with site.mounted():
        assert "mounted already" in fails(*state, "logs", "logs")
    assert "is the log mount/logs" in fails(*state, "--name", "other", "logs", "mnt")
    keystream = Site(tmp_path / "other", "keystream").signer_options
    assert "signed with an enrolment" in fails(*keystream, "logs", "mnt")
    append(site.folder / "one", b"x")
    os.link(site.folder / "one", site.folder / "two")
    assert "are the same file" in fails(*state, "logs", "mnt")
    (site.folder / "two").unlink()
    (site.folder / ".quicklog").chmod(0o777)
    assert "not a folder of this user's alone" in fails(*state, "logs", "mnt")
