# SPDX-License-Identifier: MIT
"""What root finds in a signer's memory and files: future keys, and no past one."""

import contextlib
import hashlib
import hmac
import re
from itertools import islice
from pathlib import Path

import pytest
from reference.keys import Enrolment, KeyPair
from reference.keystream import Keystream, derive
from reference.primitives import chain, cursor, leaf, update
from sealed_folder import Site, append, needs_fuse, needs_root

pytestmark = [needs_fuse, needs_root]


def dump(site):
    """All that the mount can write to, also what a core dump leaves out; and the host's files."""
    parts = [path.read_bytes() for path in [site.keys, *site.keys.glob("**/*")] if path.is_file()]
    parts += [path.read_bytes() for path in site.folder.rglob("*") if path.is_file()]
    maps = Path(f"/proc/{site.pid}/maps").read_text()
    with open(f"/proc/{site.pid}/mem", "rb", buffering=0) as memory:
        for start, end in re.findall(r"(?m)^(\w+)-(\w+) rw", maps):
            with contextlib.suppress(OSError):
                memory.seek(int(start, 16))
                parts.append(memory.read(int(end, 16) - int(start, 16)))
    return re.sub(rb"\0{64,}", bytes(32), b"".join(parts))


def field(seal, name):
    return re.search(rb" %b=(\w+)" % name, seal)[1].decode()


def reaches_future_keys(found, root, current):
    """The stream's cursor is only in memory: without it, the dump would prove nothing."""
    segment = int(field(current, b"seg"))
    return any(state in found for n in (1, 2) for state in cursor(root, segment + n))


def log_root(host_root, name):
    node = hmac.digest(host_root, b"quicklog v1 logs", "sha256")[:16]
    for bit in f"{int.from_bytes(hashlib.sha256(name).digest()[:8]):064b}":
        node = update(node)[bit == "0"]
    return hmac.digest(node, b"quicklog v1 log " + name, "sha256")[:16]


class Log(Enrolment):
    @property
    def root(self):
        return log_root(super().root, b"mount/logs")


def work_and_dump(site):
    """Returns the dump, the seals made before it, and the seal of the segment that was open."""
    with site.mounted() as mount:
        for number in range(40):
            append(mount / "a.log", b"line %d\n" % number)
            if number == 20:
                site.rotate_journal()
        site.sync()
        before = len(site.seals.read_bytes().splitlines())
        append(mount / "a.log", b"signed, and perhaps not sealed\n")
        found = dump(site)
    seals = site.seals.read_bytes().splitlines(True)
    (old,) = site.seals.parent.glob("journal.seals-*")
    return found, old.read_bytes().splitlines(True) + seals[:before], seals[before]


@pytest.mark.parametrize("ratchet", [1, 5])
def test_no_past_piece_key_or_mark_of_a_keystream(tmp_path, ratchet):
    with Site(tmp_path, "keystream", size="64K", ratchet=ratchet) as site:
        original = Keystream((tmp_path / "auditor.keys").read_bytes())
        found, seals, current = work_and_dump(site)
    past = list(next(original.steps(current))[1:])
    for seal in seals:
        first = leaf(original.root(seal), int(field(seal, b"seg")))
        past += [original.pieces[-1 - int(field(seal, b"stream"))]]
        past += [original.root(seal), first, next(chain(first))[0]]
        for number, state, key in original.steps(seal):
            piece = original.pieces[number]
            past += [piece, state, key, derive("t", piece)[:16], derive("u", piece)[:16]]
    assert len(past) > 200 and not [secret.hex() for secret in past if secret in found]
    assert reaches_future_keys(found, original.root(current), current)


def test_an_idle_signer_keeps_nothing_of_its_last_segment(tmp_path):
    def as_words(digest):
        """As SHA-256 holds it on a little-endian machine."""
        return b"".join(digest[at : at + 4][::-1] for at in range(0, 16, 4))

    with Site(tmp_path, "keystream", ratchet=64) as site, site.mounted("--sync") as mount:
        original = Keystream((tmp_path / "auditor.keys").read_bytes())
        append(mount / "a.log", b"first\n")
        # With the batch used up, nothing of it has a reason to stay.
        while "t" in (marks := original.marks(site.keys.read_bytes())):
            append(mount / "a.log", b"another segment\n")
        found, last = dump(site), site.seals.read_bytes().splitlines(True)[-1]
    _, masks = next(chain(leaf(original.root(last), int(field(last, b"seg")))))
    taken = [derive("t", piece)[:16] for piece in original.pieces[: marks.index(".")]]
    secrets = {"masks": [masks], "marks": taken, "hash state": map(as_words, taken)}
    assert not [name for name, values in secrets.items() if any(v in found for v in values)]


def test_no_past_key_of_an_enrolment(site):
    line = KeyPair.load(site.root / "auditor.key"), (site.root / "hosts").read_text()
    host, log = Enrolment.parse(*line), Log.parse(*line)
    found, seals, current = work_and_dump(site)
    past = [host.root, log.root]
    for seal in [*seals, current]:
        label = (bytes.fromhex(field(seal, name)) for name in (b"eph", b"root"))
        root = log.unwrap(int(field(seal, b"stream")), *label)
        state = leaf(root, int(field(seal, b"seg")))
        steps = list(islice(chain(state), 1 if seal is current else int(field(seal, b"n")) + 1))
        past += [root, state, *(key for key, _ in steps), *(state for _, state in steps[:-1])]
    assert len(past) > 100 and not [secret.hex() for secret in past if secret in found]
    assert reaches_future_keys(found, root, current)
