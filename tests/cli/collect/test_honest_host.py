# SPDX-License-Identifier: MIT
"""Whatever befalls an honest host or its collector, the folder has each byte of the log once."""

import gzip
import os
import re
import shutil
import subprocess

import pytest
from reference.machine import edited, joined


def compress(path):
    path.with_name(f"{path.name}.gz").write_bytes(gzip.compress(path.read_bytes()))
    path.unlink()


def test_each_collection_adds_only_what_is_new(site):
    done = site.collect()
    site.assert_complete()
    first = site.pieces()
    assert re.search(r"--nonce (\w+)", done.stdout)[1].encode() in site.sealed
    site.work(3, size=200)
    site.collect()
    site.assert_complete()
    assert site.pieces().items() > first.items()
    names = ["audit.log-00000001", "audit.log-00000002", "collected", "position"]
    assert sorted(os.listdir(site.folder)) == names


def test_any_run_of_rotations_reboots_and_broken_connections(site):
    for _ in range(25):
        for _ in range(site.rng.randrange(4)):
            site.machine.records(site.rng.randrange(6))
            site.write()
            site.rotate()
        if site.rng.random() < 0.2:
            site.machine.shut_down()
            site.machine.boot()
        site.work(site.rng.randrange(3), size=site.rng.choice([4, 300]))
        call = site.call()
        reply = site.serve(call.request)
        if site.rng.random() < 0.5:
            assert call.finish(reply[: site.rng.randrange(len(reply))]).status == 1
            assert site.sealed.startswith(site.archived())
        else:
            assert call.finish(reply).status == 0
            site.assert_complete()


def test_a_rotation_in_the_middle_of_a_copy(site):
    site.work(4, size=500)
    site.rotate()
    site.work(1)
    call = site.call()
    site.seal(call.request)
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([site.quicklog.path, "serve"], env=site.host.env, **pipes) as serve:
        serve.stdin.write(call.request)
        serve.stdin.close()
        reply = serve.stdout.read(1000)  # the rest does not fit in the pipe
        site.rotate(keep=1)
        site.work(1)
        assert call.finish(reply + serve.stdout.read()).status == 0
    site.assert_complete()
    site.collect()
    site.assert_complete()


@pytest.mark.parametrize("name", ["audit.log.1", "audit.log-20260131", "audit-20260131.log"])
def test_the_position_is_found_after_logrotate(site, name):
    site.collect()
    site.work(2, size=300)
    rotated = site.host.log.rename(site.host.log.with_name(name))
    site.work()
    partial = site.host.write(f"{rotated}.gz", gzip.compress(rotated.read_bytes())[:-50])
    shutil.copytree(site.folder, site.archive / "saved")
    site.collect()
    site.assert_complete()

    partial.unlink()
    compress(rotated)
    shutil.rmtree(site.folder)
    (site.archive / "saved").rename(site.folder)
    site.collect()
    site.assert_complete()


def test_a_position_in_an_unreadable_file_is_not_gone(site):
    site.rotate()
    site.work()
    site.collect()
    before = site.pieces()
    site.rotate()
    compress(site.host.log.with_name("audit.log.1"))
    packed = site.host.log.with_name("audit.log.1.gz")
    whole = packed.read_bytes()
    packed.write_bytes(whole[:100])
    assert "cannot decompress" in site.collect(status=1).stderr and site.pieces() == before
    packed.write_bytes(whole)
    site.collect()
    site.assert_complete()


def test_numbered_files_from_before_logrotate_took_over(site):
    for age, name in enumerate(["audit.log.2", "audit.log.1", "audit.log-20260131"]):
        os.utime(site.host.log.rename(site.host.log.with_name(name)), (age, age))
        site.work()
    for _ in range(2):
        site.collect()
        site.assert_complete()


def gzip_as_its_owner_would(path, *options):
    subprocess.run(["gzip", *options, path], check=True)


@pytest.mark.parametrize("collected_before", [False, True])
@pytest.mark.parametrize(
    ("name", "options"),
    [("audit.log.1", []), ("audit.log.1", ["-k"]), ("audit.log.2", []), ("audit.log", [])],
)
def test_auditd_uses_the_name_of_a_compressed_file_again(site, name, options, collected_before):
    for turn in range(5):
        if collected_before and turn == 1:
            site.collect()
        site.work()
        os.utime(site.host.log, (turn, turn))
        if turn == (1 + ["audit.log", "audit.log.1", "audit.log.2"].index(name)):
            gzip_as_its_owner_would(site.host.log.with_name(name), *options)
        site.rotate()
    for _ in range(2):
        site.collect()
        site.assert_complete()


def bind(site, path):
    """auditd writes a socket's path with its line breaks, and any user can choose one."""
    body = b"saddr=0100" + path.hex().upper().encode()
    enrichment = b"SADDR={ saddr_fam=local path=" + path + b" }"
    return site.machine.record("SOCKADDR", 1306, body, enrichment) + b"\n"


def inner_line_ends(record):
    return [match.end() for match in re.finditer(b"\n", record[:-1])]


PATHS = [b"/a\nBZh\n\nb", b"/\ntype=SOCKADDR msg=audit(1.000:1): saddr=01000A\x1d\nx"]


@pytest.mark.parametrize("path", [*PATHS, PATHS[1][:-2]], ids=range(3))
def test_a_connection_that_breaks_in_a_record_of_several_lines(site, path):
    for turn in range(path.count(b"\n") + 1):
        site.machine.records(2)
        record = bind(site, path)
        site.work(1)
        call = site.call()
        reply = site.serve(call.request)
        end = reply.index(record) + [*inner_line_ends(record), len(record)][turn]
        assert call.finish(reply[:end]).status == 1
        assert site.sealed.index(record) <= len(site.archived())
        site.collect()
        site.assert_complete()


def test_a_record_of_several_lines_that_auditd_is_still_writing(site):
    site.collect()
    site.signs = False
    record = bind(site, PATHS[0])
    site.written += 1
    for line in record.splitlines(keepends=True):
        site.host.append_to_log(line.decode())
        site.collect(status=3)
    assert site.archived().endswith(record)
    site.signs = True
    site.collect()
    site.assert_complete()


def test_only_the_log_is_sent_from_a_shared_folder(site):
    site.host.write("etc/audit/auditd.conf", "log_file = /var/log/trail.log\n")
    site.host.log = site.host.log.rename(site.host.root / "var/log/trail.log")
    site.rotate()
    for name in ["auth.log", "trail.log.key", "trail.logger.1", "trail2.log", "audit.log"]:
        site.host.write(f"var/log/{name}", "secret\n")
    site.collect()
    site.assert_complete()


def test_a_host_that_cannot_seal_still_gives_its_whole_lines(site):
    site.collect()
    answered = (site.folder / "collected").read_text()
    site.signs = False
    site.machine.records(3)
    site.write()
    line = site.machine.records(1)[0] + b"\n"
    site.host.append_to_log(line[:30].decode())
    done = site.collect(status=3)
    assert "the nonce was not answered: the host says:" in done.stderr
    assert site.archived() == joined(site.machine.lines[:-1])
    assert (site.folder / "collected").read_text() == answered
    assert site.verify() == "intact"

    site.host.append_to_log(line[30:].decode())
    site.written += 1
    site.signs = True
    site.collect()
    site.assert_complete()


def test_a_seal_that_auditd_does_not_write_is_no_answer(site):
    site.write = lambda: None
    done = site.collect("--wait", "1", "web01", status=3)
    assert "is not in" in done.stderr and not (site.folder / "collected").exists()
    assert site.archived() == site.host.log.read_bytes()


def test_records_that_rotated_away_are_reported(site):
    site.collect()
    for _ in range(2):
        site.work()
        site.rotate(keep=1)
    assert "gone or changed" in site.collect(status=3).stderr
    assert site.verify() == "tampered missing"
    site.collect()


def test_a_host_that_changes_what_was_collected(site):
    site.collect()
    before = site.pieces()
    line = site.machine.lines[6]
    site.host.log.write_bytes(site.host.log.read_bytes().replace(line, edited(line) + b"x"))
    assert "gone or changed" in site.collect(status=3).stderr
    assert site.pieces().items() > before.items()
    assert site.verify().startswith("tampered")


def test_a_host_that_changes_what_was_not_collected_yet(site):
    site.collect()
    line = site.machine.lines[-2]
    site.host.log.write_bytes(site.host.log.read_bytes().replace(line, edited(line)))
    site.collect()
    assert site.verify() == "tampered altered"


def test_a_limit_only_spreads_a_collection_over_several_runs(site):
    site.work(8, size=1000)
    assert "over 1 MiB" in site.collect("--max-size", "1", "web01", status=1).stderr
    assert 900_000 < len(site.archived()) <= 1 << 20
    site.collect("--max-size", "1", "web01")
    site.assert_complete()


@pytest.mark.parametrize("call_name", ["fsync", "rename", "renameat"])
def test_a_collector_that_is_killed_at_any_step_loses_nothing(site, call_name):
    site.collect()
    for step in range(1, 40):
        site.rotate()
        kill = f"inject=?{call_name}:signal=KILL:when={step}"
        call = site.call(wrapper=["strace", "-o", "/dev/null", "-e", kill])
        call.finish(site.serve(call.request))
        assert site.sealed.startswith(site.archived())
        assert site.verify() == "intact"
        site.collect()
        site.assert_complete()
        if call.status == 0:
            break
    assert call.status == 0
    assert step > 1 or call_name == "rename"  # which arm64 lacks
    assert not list(site.folder.glob(".incoming*"))


def test_the_host_syncs_what_it_sends(site, tmp_path):
    site.signs = False  # so that the wait for a seal syncs nothing
    site.rotate()
    site.work()
    site.seal(b"")
    request = f"quicklog-collect-v1 nonce={'a' * 32} wait=1 after=-\n"
    trace = ["strace", "-y", "-o", tmp_path / "trace", "-e", "trace=fdatasync,fsync,pread64"]
    command = [*trace, site.quicklog.path, "serve"]
    subprocess.run(command, input=request.encode(), env=site.host.env, capture_output=True)
    calls = re.findall(r"(?m)^(\w+)\(\d+<(.*?)>", (tmp_path / "trace").read_text())
    for path in (f"{site.host.log}.1", str(site.host.log)):
        assert calls.index(("fdatasync", path)) < calls.index(("pread64", path))


def test_old_pieces_may_be_compressed_or_moved_away(site, tmp_path):
    site.collect()
    compress(site.folder / "audit.log-00000001")
    site.collect()
    assert site.verify() == "intact"
    moved = [path.rename(tmp_path / path.name) for path in site.folder.glob("audit*")]
    site.collect()
    for path in moved:
        path.rename(site.folder / path.name)
    assert site.verify() == "intact"


def test_a_login_script_that_prints(site):
    site.collect(before_reply="echo Welcome; echo; echo Authorised use only >&2")
    site.assert_complete()


def test_a_folder_whose_position_is_wrong_is_left_alone(site):
    site.collect()
    position = site.folder / "position"
    old = position.read_bytes()
    site.collect()
    before = site.pieces()
    position.write_bytes(old)
    assert "is newer than" in site.collect(status=1).stderr
    position.write_bytes(old[:-9])
    assert "is damaged" in site.call().wait().stderr
    position.unlink()
    assert "no `position` file" in site.call().wait().stderr
    assert site.pieces() == before


def test_one_collection_at_a_time(site):
    first = site.call()
    second = site.call().wait()
    assert second.status == 1 and "another `quicklog collect`" in second.stderr
    assert first.finish(site.serve(first.request)).status == 0
    site.assert_complete()


def test_the_sample_folder_verifies_and_is_continued(site, repository):
    sample = repository / "tests/samples/collected-v1"
    shutil.copytree(sample, site.folder)
    site.hosts = sample.with_suffix(".hosts")
    assert site.verify() == "intact"
    site.host.log.write_bytes(site.archived() + b"one more line\n")
    site.signs = False
    site.collect(status=3)
    assert site.pieces()["audit.log-00000003"] == b"one more line\n"
