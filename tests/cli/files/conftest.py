# SPDX-License-Identifier: MIT
import os
import subprocess

import pytest
from signed_files import Site


@pytest.fixture
def site(quicklog, tmp_path, auditor, public_key):
    made = Site(quicklog, tmp_path, auditor, public_key)
    yield made
    made.close()


@pytest.fixture(params=[[], ["--encrypt"]], ids=["plain", "encrypted"])
def mode(request):
    return request.param


@pytest.fixture(scope="session")
def installed(repository, build, tmp_path_factory):
    """A prefix that holds the library alone."""
    prefix = tmp_path_factory.mktemp("prefix")
    built = f"--old-file={(build / 'libquicklog.so').resolve()}"
    command = ["make", "-s", "-C", repository, f"BUILD={build}", built, f"PREFIX={prefix}"]
    subprocess.run([*command, "install-library"], check=True, env=os.environ | {"MAKEFLAGS": ""})
    return prefix


@pytest.fixture(scope="session")
def compile_against_installed(installed):
    def compile_(source):
        settings = os.environ | {"PKG_CONFIG_PATH": str(installed / "lib/pkgconfig")}
        flags = subprocess.check_output(
            ["pkg-config", "--cflags", "--libs", "quicklog"], env=settings
        )
        program = installed / source.stem
        command = ["cc", "-D_GNU_SOURCE", "-Wall", "-Werror", "-pthread", "-o", program, source]
        subprocess.run([*command, *flags.split(), f"-Wl,-rpath,{installed}/lib"], check=True)
        return program

    return compile_


@pytest.fixture(scope="session")
def library_user(compile_against_installed, repository):
    return compile_against_installed(repository / "tests/cli/files/library_user.c")
