# SPDX-License-Identifier: MIT
"""`make install` and `make uninstall`. tests/install has the Debian packages' tests."""

import os
import subprocess

import pytest


@pytest.fixture
def make(repository, build):
    def run(*arguments):
        built = [f"--old-file={build / name}" for name in ("quicklog", "quicklog-plugin")]
        command = ["make", "-s", "-C", repository, f"BUILD={build}", *built, *arguments]
        subprocess.run(command, check=True, env=os.environ | {"MAKEFLAGS": ""})

    return run


def files_in(folder):
    return {str(path.relative_to(folder)) for path in folder.rglob("*") if path.is_file()}


def test_install_fills_in_paths_and_uninstall_keeps_the_cursor(make, tmp_path):
    make("install", f"DESTDIR={tmp_path}")
    unit = (tmp_path / "usr/local/lib/systemd/system/quicklog.service").read_text()
    assert "=/usr/local/bin/quicklog open\n" in unit and "ProtectSystem=strict" in unit
    settings = tmp_path / "etc/audit/plugins.d/quicklog.conf"
    assert "path = /usr/local/sbin/quicklog-plugin\n" in settings.read_text()
    subprocess.run([tmp_path / "usr/local/sbin/quicklog-plugin", "--version"], check=True)

    settings.write_text("edited")
    make("install", f"DESTDIR={tmp_path}")
    assert settings.read_text() == "edited"

    (tmp_path / "var/lib/quicklog").mkdir(parents=True)
    (tmp_path / "var/lib/quicklog/cursor").touch()
    make("uninstall", f"DESTDIR={tmp_path}")
    assert files_in(tmp_path) == {"var/lib/quicklog/cursor"}


def test_a_private_prefix_holds_everything(make, tmp_path):
    make("install", f"DESTDIR={tmp_path}", "PREFIX=/opt/q")
    assert "opt/q/bin/quicklog" in files_in(tmp_path)
    assert all(name.startswith("opt/q/") for name in files_in(tmp_path))
