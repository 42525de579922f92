# SPDX-License-Identifier: MIT
"""Where `quicklog init` puts things, that it replaces nothing, and who finds them there."""

import os
import shutil
import stat
import subprocess
import tempfile
from pathlib import Path

import pytest
from mock_fleet import BUILD

NOBODY = 65534


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture
def as_user():
    """Runs the command as someone other than root, in a folder of theirs."""
    with tempfile.TemporaryDirectory(dir="/tmp") as name:
        user = NOBODY if os.geteuid() == 0 else None
        os.chown(name, user or -1, -1)
        program = shutil.copy(BUILD / "quicklog", f"{name}/program")

        def run(*words, **variables):
            options = {"cwd": name, "env": variables, "user": user, "text": True}
            return subprocess.run([program, *words], capture_output=True, check=False, **options)

        run.folder = Path(name)
        yield run


def test_a_users_files_follow_xdg(as_user):
    home = as_user.folder
    done = as_user("init", HOME=str(home), XDG_DATA_HOME=f"{home}/data", XDG_STATE_HOME="relative")
    assert done.returncode == 0, done.stderr
    assert stat.S_IMODE((home / ".config/quicklog/auditor.key").stat().st_mode) == 0o600
    assert (home / "data/quicklog/archive").is_dir()
    assert (home / ".local/state/quicklog/state").is_dir()
    assert not (home / "relative").exists()


@pytest.mark.parametrize("variable", ["HOME", "XDG_CONFIG_HOME", "QUICKLOG_DIR"])
def test_no_default_comes_from_the_working_directory(as_user, variable):
    for folder in ".", "quicklog", ".config/quicklog":
        assert as_user("init", "--dir", folder).returncode == 0
    for command in "verify", "cat", "audit", "check":
        done = as_user(command, ".", **{variable: "."})
        assert (done.returncode, "needs --key" in done.stderr) == (2, True)


@pytest.mark.skipif(os.geteuid() != 0, reason="only root uses the timers' folders")
def test_roots_files_are_those_of_the_timers(host):
    host.write("etc/quicklog/audit.conf", '# ARCHIVE=/old\nARCHIVE="/data/logs"\r\n')
    assert host.run("init").returncode == 0
    for path in "etc/quicklog/auditor.key", "etc/quicklog/hosts", "var/lib/quicklog-audit":
        assert (host.root / path).exists()
    assert (host.root / "data/logs").is_dir() and not (host.root / "srv").exists()


def test_it_makes_only_what_is_missing(site):
    site.watch("web01")
    before = contents(site.dir)
    (site.dir / "auditor.pub").unlink()
    assert "Kept the key" in site.run("init").stdout
    assert contents(site.dir) == before


def test_it_makes_no_key_beside_the_remains_of_another(site):
    (site.dir / "auditor.key").unlink()
    assert site.run("init").returncode == 1
    assert not (site.dir / "auditor.key").exists()
    site.run("keygen", "other")
    (site.folder / "other.key").rename(site.dir / "auditor.key")
    assert "is not the public half" in site.run("init").stderr


def test_verify_cat_and_audit_need_no_key_or_hosts(site):
    site.watch("web01")
    site.check()
    nonce = (site.archive / "web01/collected").read_text().split()[1]
    for command in "verify", "cat":
        assert site.run(command, "--nonce", nonce, site.archive / "web01").returncode == 0
    assert site.run("audit").returncode == site.run("audit", site.archive).returncode == 0
    other = shutil.copytree(site.archive, site.folder / "copy")
    assert "needs --state" in site.run("audit", other).stderr
    del site.environment["QUICKLOG_DIR"]
    assert site.run("audit", "--dir", "auditor").returncode == 0
