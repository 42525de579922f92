# SPDX-License-Identifier: MIT
"""Where OpenSSL has no X25519, as under its FIPS provider, commands say so and accuse nobody."""

import pytest
from mock_host import CASES

# Asks for approved algorithms alone, as a host in FIPS mode does.
SETTINGS = """openssl_conf = main
[main]
alg_section = algorithms
[algorithms]
default_properties = fips=yes
"""
KEYS = ["--key", CASES / "auditor.key", "--hosts", CASES / "hosts"]


def enter_fips_mode(host):
    host.env["OPENSSL_CONF"] = str(host.write("etc/openssl.cnf", SETTINGS))


def assert_says_why(done, status):
    said = done.stdout + done.stderr
    assert done.returncode == status and "has no X25519" in said and "FIPS" in said, said
    assert "forged" not in said and "damaged" not in said


@pytest.mark.parametrize("command", ["verify", "cat"])
def test_an_honest_log_is_unverifiable(host, command):
    enter_fips_mode(host)
    assert_says_why(host.run(command, *KEYS, "--partial", CASES / "honest/logs"), 2)


def test_an_audit_remembers_no_finding(host, tmp_path):
    enter_fips_mode(host)
    assert_says_why(host.run("audit", *KEYS, "--state", tmp_path / "state", CASES / "honest"), 2)
    assert not any(path.is_file() for path in (tmp_path / "state").rglob("*"))


def test_no_key_is_made_or_called_damaged(host, public_key, tmp_path):
    host.signer()
    enter_fips_mode(host)
    assert_says_why(host.run("keygen", tmp_path / "new"), 1)
    assert_says_why(host.run("enroll", "--name", "web01", public_key), 1)
    assert not host.cursor.exists() and not (tmp_path / "new.key").exists()
