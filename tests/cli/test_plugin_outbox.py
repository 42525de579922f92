# SPDX-License-Identifier: MIT
"""The files from which rsyslog forwards seals. There is no /dev/log in these tests."""

import os
import re
import subprocess
import time

import pytest
from mock_host import seal_line, seal_text


def lines(*segments):
    return "".join(f"{seal_text(segment)}\n" for segment in segments)


@pytest.fixture
def outbox(host):
    return host.root / "var/log/quicklog"


@pytest.fixture
def export(build, host):
    def run(*segments, unwritten=()):
        host.append_to_log("".join(seal_line(n) for n in segments if n not in unwritten))
        text = "".join(map(seal_line, segments)).encode()
        subprocess.run([build / "quicklog-plugin"], input=text, env=host.env, check=True)

    return run


def test_it_has_each_seal_that_the_log_has_and_no_other(export, outbox):
    export(0, 1, 2, unwritten=[1])
    export(3)
    assert (outbox / "seals-00000001.log").read_text() == lines(0, 2, 3)


def test_a_torn_line_does_not_spoil_the_next(export, host, outbox):
    file = host.write(outbox / "seals-00000007.log", lines(0)[:100])
    export(1)
    assert file.read_text() == lines(0)[:100] + "\n" + lines(1)


def test_the_newest_64_files_are_kept(export, host, outbox):
    for number in range(1, 65):
        file = host.write(outbox / f"seals-{number:08}.log", "")
    os.truncate(file, 1 << 20)
    export(0)
    assert sorted(os.listdir(outbox)) == [f"seals-{number:08}.log" for number in range(2, 66)]
    assert (outbox / "seals-00000065.log").read_text() == lines(0)


def test_seals_wait_while_it_cannot_be_written(build, host, outbox):
    obstacle = outbox / "seals-00000001.log"
    obstacle.mkdir(parents=True)
    host.append_to_log("".join(map(seal_line, range(2))))
    command = [build / "quicklog-plugin"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, env=host.env):
        deadline = time.monotonic() + 30
        while not (host.export.exists() and " seg=1 " in host.export.read_text()):
            assert time.monotonic() < deadline
            time.sleep(0.01)
        obstacle.rmdir()
        host.append_to_log(seal_line(2))
    assert obstacle.read_text() == lines(0, 1, 2)


def test_it_is_written_after_the_log_is_synced_and_is_synced_itself(build, host, outbox, tmp_path):
    host.append_to_log(seal_line(0))
    strace = ["strace", "-f", "-y", "-o", tmp_path / "trace", "-e", "trace=write,fdatasync"]
    command = [*strace, build / "quicklog-plugin"]
    subprocess.run(command, input=seal_line(0).encode(), env=host.env, check=True)
    calls = re.findall(r"(\w+)\(\d+<(.*?\.log)>", (tmp_path / "trace").read_text())
    file = str(outbox / "seals-00000001.log")
    assert calls == [("fdatasync", str(host.log)), ("write", file), ("fdatasync", file)]
