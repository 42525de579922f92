# SPDX-License-Identifier: MIT
"""The static build works where there is nothing else: no library, /etc, /proc, /dev or /tmp."""

import bz2
import gzip
import lzma
import os
import shutil
import subprocess
from pathlib import Path

import pytest
from reference.machine import edited, joined

TESTS = Path(__file__).parents[1]
STATIC = Path(os.environ.get("QUICKLOG_BUILD", TESTS.parent / "build")) / "static/quicklog"


def zstd(data):
    return subprocess.run(["zstd", "-c"], input=data, capture_output=True, check=True).stdout


@pytest.fixture
def alone(tmp_path):
    unshare = ["unshare", *["--map-root-user"] * (os.geteuid() != 0)]
    if subprocess.run([*unshare, "--root=/", "true"], check=False).returncode:
        pytest.skip("this user may not change the root folder")
    for source in (
        STATIC,
        TESTS / "cases/auditor.key",
        TESTS / "cases/hosts",
        TESTS / "cases/honest/witness",
    ):
        shutil.copy(source, tmp_path)

    def run(command, log, *options):
        (tmp_path / "log").write_bytes(log)
        keys = [
            "--key",
            "auditor.key",
            "--hosts",
            "hosts",
            "--host",
            "web01",
            "--witness",
            "witness",
        ]
        return subprocess.run(
            [*unshare, f"--root={tmp_path}", "/quicklog", command, *keys, *options, "log"],
            capture_output=True,
            check=False,
        )

    return run


@pytest.fixture
def lines():
    return (TESTS / "cases/honest/logs/audit.log").read_bytes().split(b"\n")[:-1]


@pytest.mark.parametrize("compress", [bytes, gzip.compress, lzma.compress, bz2.compress, zstd])
def test_verifies(alone, lines, compress):
    assert alone("verify", compress(joined(lines))).stdout.startswith(b"Verdict: intact")
    lines[9] = edited(lines[9])
    assert alone("verify", compress(joined(lines))).returncode == 1


def test_writes_every_output(alone, lines, tmp_path):
    run = alone("cat", joined(lines), "--html", "page", "--receipt", "receipt", "--jobs", "2")
    assert (run.returncode, run.stdout.count(b"\n")) == (0, 48)
    assert "<h1>Verdict: intact" in (tmp_path / "page").read_text()
    assert (
        b'"verdict": "intact"'
        in alone("verify", joined(lines), "--json", "--since", "receipt").stdout
    )
