# SPDX-License-Identifier: MIT
"""The packages as files, and the tool outside the checkout."""

import os
import subprocess

from qlguest.paths import BUILD, REPOSITORY

CASES = REPOSITORY / "tests/cases"


def verdicts(program):
    """The exit statuses for an honest log and an edited one."""
    command = [program, "verify", "--key", CASES / "auditor.key", "--hosts", CASES / "hosts"]
    command += ["--host", "web01", "--partial"]
    runs = ([*command, CASES / case / "logs"] for case in ("honest", "edit-byte"))
    return [subprocess.run(words, cwd="/", check=False).returncode for words in runs]


def test_lintian_has_nothing_to_say():
    (changes,) = (BUILD / "deb").glob("quicklog_*.changes")
    subprocess.run(["lintian", "--fail-on", "error,warning", changes], check=True)


def test_the_auditors_package_alone_verifies(packages, tmp_path):
    subprocess.run(["dpkg-deb", "-x", packages["quicklog"], tmp_path], check=True)
    assert verdicts(tmp_path / "usr/bin/quicklog") == [0, 1]


def test_the_library_packages_build_the_example(tmp_path):
    for deb in (BUILD / "deb").glob("libquicklog*.deb"):
        subprocess.run(["dpkg-deb", "-x", deb, tmp_path], check=True)
    (library,) = tmp_path.glob("usr/lib/*/libquicklog.so")
    (example,) = tmp_path.rglob("example.c")
    flags = [f"-I{tmp_path}/usr/include", f"-L{library.parent}", "-lquicklog"]
    subprocess.run(["cc", example, "-o", tmp_path / "example", *flags], check=True)


def test_a_fresh_clone_installs_and_verifies(tmp_path):
    clone, prefix = tmp_path / "clone", tmp_path / "prefix"
    subprocess.run(["git", "clone", "-q", REPOSITORY.as_uri(), clone], check=True)
    make = ["make", "-s", "-C", clone, "install", f"PREFIX={prefix}"]
    subprocess.run(make, check=True, env={"PATH": os.environ["PATH"]})
    subprocess.run(["rm", "-rf", clone], check=True)
    assert verdicts(prefix / "bin/quicklog") == [0, 1]
