# SPDX-License-Identifier: MIT
"""The two ways to patch a kernel tree agree, and can be undone."""

import itertools
import os
import shutil
import subprocess

import pytest
from qlguest.packages import output_of
from qlguest.paths import SCRIPTS

PATCHED = (
    "Makefile",
    "init/Kconfig",
    "kernel/Makefile",
    "kernel/audit.c",
    "kernel/audit.h",
    "kernel/auditsc.c",
    "Documentation/admin-guide",
)
EXTRACT = """
deb=$1 top=linux-source-$2 into=$3; shift 3
dpkg-deb --fsys-tarfile "$deb" | tar -xO "./usr/src/$top.tar.xz" |
    tar -xJ --strip-components=1 -C "$into" "${@/#/$top/}"
"""


# Stands in for a command, and kills the script at the call whose number is in $KILL_AT.
KILLER = """#!/bin/sh
echo >>"$CALLS"
[ "$(wc -l <"$CALLS")" -ne "$KILL_AT" ] || kill -9 0
exec {real} "$@"
"""


def extract(version, tree):
    tree.mkdir()
    suite = "/trixie-backports" if version == "7.3" else ""
    deb = output_of(SCRIPTS / "fetch-package", f"linux-source-{version}{suite}")
    output_of("bash", "-ec", EXTRACT, "extract", deb, version, tree, *PATCHED)


def contents(tree):
    files = (path for path in tree.rglob("*") if path.is_file())
    named = {str(path.relative_to(tree)): path.read_bytes() for path in files}
    return {name: data for name, data in named.items() if not name.startswith(".quicklog")}


@pytest.mark.slow
@pytest.mark.parametrize("version", ["6.12", "6.1", "7.3"])
def test_the_patch_and_the_script_give_one_tree(version, tmp_path):
    by_script, by_patch = tmp_path / "script", tmp_path / "patch"
    extract(version, by_script)
    shutil.copytree(by_script, by_patch)
    pristine = contents(by_script)

    patch = subprocess.run([SCRIPTS / "make-patch", version], check=True, stdout=subprocess.PIPE)
    subprocess.run(
        ["patch", "-sp1", "--no-backup-if-mismatch"], input=patch.stdout, cwd=by_patch, check=True
    )
    for _ in range(2):
        output_of(SCRIPTS / "apply-to-kernel", by_script)
        assert contents(by_script) == contents(by_patch) != pristine

    output_of(SCRIPTS / "apply-to-kernel", "--reverse", by_script)
    assert contents(by_script) == pristine


@pytest.mark.slow
def test_a_run_that_was_killed_is_finished_by_the_next(tmp_path):
    tree, programs, calls = tmp_path / "tree", tmp_path / "bin", tmp_path / "calls"
    extract("6.12", tree)
    programs.mkdir()
    for name in ("cp", "install", "mkdir", "mv", "rm"):
        (programs / name).write_text(KILLER.format(real=shutil.which(name)))
        (programs / name).chmod(0o755)
    apply, undo = (
        [SCRIPTS / "apply-to-kernel", tree],
        [SCRIPTS / "apply-to-kernel", "--reverse", tree],
    )
    pristine = contents(tree)
    output_of(*apply)
    patched = contents(tree)

    for before, killed in ((undo, apply), (apply, apply), (apply, undo)):
        for call in itertools.count(1):
            output_of(*before)
            assert contents(tree) == (patched if before == apply else pristine), call
            calls.write_text("")
            settings = {"PATH": f"{programs}:{os.environ['PATH']}", "CALLS": str(calls)}
            settings["KILL_AT"] = str(call)
            if not subprocess.run(killed, env=settings, start_new_session=True).returncode:
                break
        assert call > 10
