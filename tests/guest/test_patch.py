# SPDX-License-Identifier: MIT
"""The two ways to patch a kernel tree agree, and can be undone."""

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
    "Documentation/admin-guide",
)
EXTRACT = """
deb=$1 top=linux-source-$2 into=$3; shift 3
dpkg-deb --fsys-tarfile "$deb" | tar -xO "./usr/src/$top.tar.xz" |
    tar -xJ --strip-components=1 -C "$into" "${@/#/$top/}"
"""


def contents(tree):
    files = (path for path in tree.rglob("*") if path.is_file())
    named = {str(path.relative_to(tree)): path.read_bytes() for path in files}
    return {name: data for name, data in named.items() if not name.startswith(".quicklog")}


@pytest.mark.slow
@pytest.mark.parametrize("version", ["6.12", "6.1"])
def test_the_patch_and_the_script_give_one_tree(version, tmp_path):
    by_script, by_patch = tmp_path / "script", tmp_path / "patch"
    by_script.mkdir()
    deb = output_of(SCRIPTS / "fetch-package", f"linux-source-{version}")
    output_of("bash", "-ec", EXTRACT, "extract", deb, version, by_script, *PATCHED)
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
