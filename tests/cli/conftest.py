# SPDX-License-Identifier: MIT
"""Fixtures for the tests that run the built programs."""

import os
import subprocess
from pathlib import Path

import pytest
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat
from mock_host import CASES, MockHost
from reference.keys import Enrolment, KeyPair

REPOSITORY = Path(__file__).resolve().parents[2]


@pytest.fixture(scope="session")
def repository():
    return REPOSITORY


@pytest.fixture(scope="session")
def build():
    """The folder that holds the programs."""
    return Path(os.environ.get("QUICKLOG_BUILD", REPOSITORY / "build")).resolve()


@pytest.fixture(scope="session")
def quicklog(build):
    """quicklog("verify", path, ...) runs the command and returns its CompletedProcess.

    Keywords go to subprocess.run. Output is captured as text, or as bytes with text=False.
    The command has no terminal, so it never waits for a passphrase.
    """

    def run(*arguments, text=True, **options):
        defaults = {
            "stdout": subprocess.PIPE,
            "stderr": subprocess.PIPE,
            "timeout": 60,
            "start_new_session": True,
        }
        if "input" not in options:
            defaults["stdin"] = subprocess.DEVNULL
        if text:
            defaults |= {"encoding": "utf-8", "errors": "surrogateescape"}
        command = [build / "quicklog", *(a if isinstance(a, bytes) else str(a) for a in arguments)]
        return subprocess.run(command, check=False, **(defaults | options))

    run.path = build / "quicklog"
    return run


@pytest.fixture
def host(tmp_path, quicklog):
    """A host with no signer yet."""
    return MockHost(tmp_path / "host", quicklog)


@pytest.fixture(scope="session")
def auditor():
    return KeyPair.load(CASES / "auditor.key")


@pytest.fixture(scope="session")
def public_key(auditor, tmp_path_factory):
    path = tmp_path_factory.mktemp("auditor") / "auditor.pub"
    public = auditor.private.public_key()
    path.write_bytes(public.public_bytes(Encoding.PEM, PublicFormat.SubjectPublicKeyInfo))
    return path


@pytest.fixture
def enrolment(host, auditor, public_key):
    """Gives `host` a signer and enrols it."""
    host.signer()
    done = host.run("enroll", "--name", "web01", public_key)
    assert done.returncode == 0, done.stderr
    host.signer()
    return Enrolment.parse(auditor, done.stdout)
