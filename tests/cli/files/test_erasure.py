# SPDX-License-Identifier: MIT
"""Neither a signer's memory nor its files hold a past key, or an encrypted log's plain text."""

import os
import re
import subprocess
from pathlib import Path

import pytest
from reference.files import Seal, way_to
from reference.primitives import cursor, leaf, update
from signed_files import PARENT, Signer, wait_for

pytestmark = pytest.mark.skipif(os.geteuid() != 0, reason="only root can read a signer's memory")


def memory_of(pid):
    with open(f"/proc/{pid}/mem", "rb", buffering=0) as memory:
        for low, high in re.findall(r"(?m)^(\w+)-(\w+) rw", Path(f"/proc/{pid}/maps").read_text()):
            memory.seek(int(low, 16))
            yield memory.read(int(high, 16) - int(low, 16))


def dump(site, pid):
    files = [path.read_bytes() for path in site.folder.rglob("*") if path.is_file()]
    return re.sub(rb"\0{64,}", bytes(32), b"".join([*memory_of(pid), *files]))


def past_secrets(site, log, open_records=0):
    """All that leads to a key that was used, and last the one that is to be used next."""
    way = way_to(site.enrolment.root, log.removeprefix("state/"))
    secrets = {site.enrolment.root, *way, *cursor(way[-1], 0)[-1:]}
    for seal in site.seals(log):
        root = seal.stream_root(site.enrolment)
        secrets |= {root, leaf(way[-1], int(seal["stream"]))}
        secrets |= {cursor(root, int(seal["seg"]))[-1], *seal.secrets(root, int(seal["n"]), True)}
    following = Seal(seal.text)
    following["seg"] = str(int(seal["seg"]) + 1)
    secrets |= set(following.secrets(root, open_records, False))
    state = following.chains(root)[0]
    for _ in range(open_records):
        state = update(state)[1]
    return secrets, state


def text_of(count):
    return [b"confidential %s\n" % os.urandom(20).hex().encode() for _ in range(count)]


def check(site, pid, sent, is_encrypted):
    secrets, current = past_secrets(site, "app.log", 3)
    secrets |= past_secrets(site, PARENT)[0]
    assert len(secrets) > 150
    if is_encrypted:
        secrets |= {line[at : at + 12] for line in sent for at in (13, 25, 41)}
    found = dump(site, pid)
    assert current in found
    return [secret for secret in secrets if secret in found]


def test_a_dump_of_the_signer(site, mode):
    site.sign(b"".join(earlier := text_of(2)), *mode)
    signer = site.start("--segment", "8", "--delay", "999", *mode)
    signer.send(b"".join(sent := text_of(17)))
    site.sign(b"".join(relayed := text_of(2)), *mode)
    wait_for(lambda: not check(site, signer.process.pid, earlier + sent + relayed, mode), 10)


def test_a_dump_of_the_newborn_signer(site, mode):
    signer = site.start("--delay", "999", *mode)
    signer.send(b"".join(sent := text_of(3)))
    wait_for(lambda: not check(site, signer.process.pid, sent, mode), 10)


def test_a_dump_of_a_program_right_after_append(site, mode, library_user):
    signer = Signer([library_user, "copy", *mode], site.folder)
    site.signers.append(signer)
    signer.confirmed().send(b"".join(text_of(3)))
    assert not check(site, signer.process.pid, [], False)


def test_a_child_inherits_no_key(site, library_user):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([library_user, "fork"], cwd=site.folder, **pipes) as parent:
        child = int(parent.stdout.readline())
        _, current = past_secrets(site, "app.log", 1)
        assert current in dump(site, parent.pid) and current not in dump(site, child)
