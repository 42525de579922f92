# SPDX-License-Identifier: MIT
"""`quicklog add` can be repeated, and takes no change that the operator has not asked for."""

import shutil

import pytest


def kept(site):
    paths = site.hosts_file, site.dir / "addresses", *(h.cursor for h in site.hosts.values())
    return [path.read_bytes() if path.exists() else None for path in paths]


def enrol(host, *options):
    done = host.run("enroll", "--name", host.root.name, *options, host.site.dir / "auditor.pub")
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_it_says_what_is_lacking_and_can_be_repeated(site):
    host = site.host("web01")
    first = site.run("add", "--name", "web01", "root@web01")
    assert (first.returncode, "Reboot it" in first.stdout) == (0, True), first.stderr
    assert "no QuickLog signer" in first.stdout
    host.boot()
    before = kept(site)
    again = site.run("add", "root@web01")
    assert "already added" in again.stdout and "Reboot it" not in again.stdout
    assert (again.returncode, kept(site)) == (0, before)


def test_a_host_that_fails_keeps_no_other_from_being_added(site):
    lines = [enrol(site.host(name)) for name in "abc"]
    site.hosts["b"].write("login", "echo Permission denied >&2; exit 255")
    site.hosts["c"].write("login", "echo Welcome; printf 'no line end'")
    done = site.run("add", "root@a", "root@b", "root@gone", "root@c")
    assert done.returncode == 1
    assert "root@b: ssh ran no shell there: Permission denied" in done.stderr
    assert site.hosts_file.read_text().endswith("\n" + lines[0] + lines[2])


def test_through_sudo(site):
    host = site.watch("web01", user="admin")
    assert site.check().verdict == "intact"
    assert (host.root / "sudo.log").read_text().endswith("quicklog serve\n")
    site.host("web02")
    assert "a password is required" in site.run("add", "guest@web02").stderr


def test_a_host_without_the_packages(site):
    site.host("web01")
    (site.folder / "host-bin/quicklog").unlink()
    if shutil.which("quicklog", path="/usr/local/bin:/usr/bin:/bin"):
        pytest.skip("quicklog is installed on this machine")
    assert "not installed" in site.run("add", "root@web01").stderr


@pytest.mark.parametrize("change", ["enrolled again", "wiped", "renamed"])
def test_a_changed_enrolment_needs_replace(site, change):
    host = site.watch("web01")
    old = site.hosts_file.read_text()
    host.signer()
    if change == "wiped":
        shutil.rmtree(host.cursor.parent)
    else:
        name = "web02" if change == "renamed" else "web01"
        host.run("enroll", "--force", "--name", name, site.dir / "auditor.pub")
    before = kept(site)
    done = site.run("add", "root@web01")
    assert (done.returncode, "--replace" in done.stderr, kept(site)) == (1, True, before)
    assert site.run("add", "--replace", "root@web01").returncode == 0
    assert site.hosts_file.read_text().removeprefix(old).count("quicklog-host-v1") == 1
    assert (site.dir / "addresses").read_text().count("root@web01") == 1


def test_no_other_machine_takes_a_known_name_or_address(site):
    original = site.watch("web01")
    site.host("twin")
    shutil.copytree(original.cursor.parent, site.host("clone").cursor.parent)
    before = kept(site)[:2]
    assert "has changed" in site.run("add", "--name", "web01", "root@twin").stderr
    assert "was added as root@web01" in site.run("add", "root@clone").stderr
    assert kept(site)[:2] == before
    assert site.run("add", "--force", "--name", "clone", "root@clone").returncode == 0


def test_a_host_of_another_auditor_is_left_alone(site):
    host = site.host("web01")
    site.run("keygen", "other")
    host.run("enroll", "other.pub")
    before = kept(site)
    assert "--force" in site.run("add", "root@web01").stderr
    assert kept(site) == before


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_hosts_file_that_was_kept_by_hand(site, encoding):
    lines = [enrol(site.host(name)) for name in "ab"]
    site.hosts_file.write_bytes((lines[0] + lines[0].strip()).encode(encoding))
    assert site.run("add", "root@a", "root@b").returncode == 0
    assert site.hosts_file.read_text() == lines[0] * 2 + lines[1]
    for host in site.hosts.values():
        host.boot()
    results = site.check()
    assert (results.verdict, sorted(results.hosts)) == ("intact", ["a", "b"])


def test_a_collectors_key_is_installed_once_and_never_beside_a_wider_line(site):
    key, admin = site.ssh_keygen("collector"), site.ssh_keygen("admin")
    host = site.host("web01")
    theirs = admin.with_suffix(".pub").read_text().strip()
    authorized = host.write("home/.ssh/authorized_keys", theirs)
    for given in key, key.with_suffix(".pub"):
        done = site.run("add", "--name", "web01", "--collector-key", given, "admin@web01")
        assert done.returncode == 0, done.stderr
    first, second = authorized.read_text().splitlines()
    forced = f'restrict,command="sudo -n {site.folder}/host-bin/quicklog serve" ssh-ed25519 AAAA'
    assert (first, second.startswith(forced)) == (theirs, True)
    assert "more than collect" in site.run("add", "--collector-key", admin, "admin@web01").stderr
    assert site.run("add", "admin@web01").returncode == 0
    host.boot()
    assert site.check().verdict == "intact"
    assert f"-i\n{key}\n-oIdentitiesOnly=yes\n" in (host.root / "arguments").read_text()


@pytest.mark.parametrize(
    "words",
    [
        ["--", "-oProxyCommand=touch ran"],
        ["web01;touch ran"],
        ["$(touch ran)@web01"],
        ["--name", "a;touch ran", "root@web01"],
        ["--name", "..", "root@web01"],
    ],
)
def test_names_and_addresses_stay_text(site, words):
    host = site.host("web01")
    assert site.run("add", *words).returncode == 2
    assert not (host.root / "arguments").exists()


def test_what_a_key_file_or_a_host_says_stays_text(site):
    host = site.host("web01")
    (site.folder / "odd.pub").write_text("ssh-ed25519 AAAAC3';touch ran;' $(touch ran)\n")
    assert site.run("add", "--collector-key", "odd", "root@web01").returncode == 0
    host.write("login", r"printf '\033[2J' >&2; exit 1")
    assert r"\x1b[2J" in site.run("add", "root@web01").stderr
    assert not (site.folder / "ran").exists()
