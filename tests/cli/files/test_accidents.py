# SPDX-License-Identifier: MIT
"""A kill or a failed call at any point, and a full disk, lose nothing that was acknowledged."""

import collections
import os
import re
import shutil
import subprocess

import pytest
from signed_files import PARENT, lines

CHANGING = "write,fsync,fdatasync,fallocate,ftruncate,rename,mkdir"


def traced(site, *options, sign=()):
    command = ["strace", "-y", "-o", "trace", "-e", f"trace={CHANGING}", *options]
    command += [site.quicklog.path, "sign", "--state", "state", "--confirm", *sign, "app.log"]
    done = subprocess.run(
        command, cwd=site.folder, input=lines(0, 5), capture_output=True, check=False
    )
    return done, re.findall(r"(?m)^(\w+)\((?:\d+<([^>]*)>)?", (site / "trace").read_text())


def test_a_seal_is_written_only_after_its_bytes_are_synced(site):
    _, calls = traced(site, sign=["--segment", "2"])
    is_synced, seals = True, 0
    for call, path in calls:
        if path.endswith("/app.log"):
            is_synced = call == "fdatasync"
        elif (call, os.path.basename(path)) == ("write", "app.log.seals"):
            assert is_synced
            seals += 1
    assert seals == 3


@pytest.mark.parametrize(
    ("fault", "mode"),
    [("signal=KILL", []), ("error=ENOSPC", ["--encrypt"])],
    ids=["killed", "failed"],
)
def test_at_each_call_that_changes_a_file(site, fault, mode):
    sign = ["--segment", "2", *mode]
    shutil.copytree(site / "state", site / "enrolled")
    counts = collections.Counter(call for call, _ in traced(site, sign=sign)[1])
    assert counts.total() > 30
    for call, count in counts.items():
        for when in range(1, count + 1):
            shutil.rmtree(site / "state")
            shutil.copytree(site / "enrolled", site / "state")
            for path in site.folder.glob("app.log*"):
                path.unlink()
            done, _ = traced(site, "-e", f"inject={call}:{fault}:when={when}", sign=sign)
            acknowledged = lines(0, max(done.stdout.count(b"OK") - 1, 0))
            assert (site / "app.log").exists() or not acknowledged
            site.sign(b"again\n", *mode)
            site.ask()
            report, printed = site.cat("app.log", PARENT)
            assert report["verdict"] in ("intact", "incomplete"), (call, when, report.outcome)
            assert b"again\n" in printed
            # An encrypted record cannot be read without its seal, but it is there.
            stored = (site / "app.log").read_bytes()
            assert stored.count(b"\n") > acknowledged.count(b"\n"), (call, when)
            assert mode or stored.startswith(acknowledged), (call, when)


FILL_A_DISK = """set -e
mount -t tmpfs -o size=256k tmpfs small
"$@" small/app.log <input && exit 9
cp small/* copy
mount -o remount,size=9m small
echo again | "$@" small/app.log
"$1" seal --state state --nonce 0123456789abcdef
cp small/* .
"""


def test_a_full_disk_leaves_an_intact_log(site, mode):
    unshare = ["unshare", "--mount", *["--map-root-user"] * (os.geteuid() != 0)]
    if subprocess.run([*unshare, "true"], check=False).returncode:
        pytest.skip("needs a mount namespace")
    for folder in ("small", "copy"):
        (site / folder).mkdir()
    site.write("input", lines(0, 50_000))
    command = [*unshare, "sh", "-c", FILL_A_DISK, "sh", site.quicklog.path, "sign", *mode]
    done = subprocess.run(
        [*command, "--state", "state"], cwd=site.folder, capture_output=True, check=False
    )
    assert done.returncode == 0 and b"No space left" in done.stderr, done.stderr
    assert site.seals("copy/app.log")[-1]["why"] == "close"
    report, printed = site.cat()
    count = printed.count(b"\n") - 1
    assert (report.outcome, report["uncovered"]) == ("intact", 0)
    assert count > 1000 and printed == lines(0, count) + b"again\n"
