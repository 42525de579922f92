# SPDX-License-Identifier: MIT
"""Normal memory and the disk hold no key of the TEE's signer, not even the current one."""

from guest.support import program
from qlguest.packages import output_of
from reference.files import Seal, way_to
from reference.primitives import cursor, leaf, update

WORD = 8
UNSEALED = 3


def secrets_of(enrolment, log, seals):
    """All that leads to a key of the log, past or next, and apart from it the current state."""
    way = way_to(enrolment.root, log)
    found = {enrolment.root, *way, *(level for at in (0, 1) for level in cursor(way[-1], at))}
    found |= {enrolment.auditor.agree(enrolment.public)}
    for seal in seals:
        root = seal.stream_root(enrolment)
        found |= {root, leaf(way[-1], int(seal["stream"])), *cursor(root, int(seal["seg"]) + 2)}
        found |= set(seal.secrets(root, int(seal["n"]), True))
    following = Seal(seal.text)
    following["seg"] = str(int(seal["seg"]) + 1)
    found |= set(following.secrets(root, UNSEALED + 2, False))
    state = following.chains(root)[0]
    for _ in range(UNSEALED):
        state = update(state)[1]
    return found, state


def search(secrets, files, folder):
    """Returns the secrets of which any 8 bytes are in one of the files."""
    words = {each[at : at + WORD]: each for each in secrets for at in range(0, len(each), WORD)}
    (folder / "words").write_bytes(b"".join(filter(any, words)))
    hits = (output_of(program("find-words"), folder / "words", file) for file in files)
    return {words[bytes.fromhex(line.split()[1])] for text in hits for line in text.splitlines()}


def test_only_the_ordinary_signer_leaves_a_key_in_a_dump(device, tmp_path):
    device.enrol()
    device.enrol("/var/ordinary", "--name ordinary")
    in_tee, ordinary = device.enrolments
    data = b"".join(b"line %d\n" % number for number in range(16 + UNSEALED))
    signers = {
        "plain.log": (in_tee, "/var/state", ""),
        "secret.log": (in_tee, "/var/state", "--encrypt"),
        "ordinary.log": (ordinary, "/var/ordinary", ""),
    }
    for log, (_, state, options) in signers.items():
        device.start_signer(log, data, f"--segment 8 --delay 999 --tick 999 {options}", state)
    device.run("sync")
    files = [device.dump_memory(tmp_path / "memory"), device.disk]
    assert files[0].stat().st_size > 1000 << 20

    # The full segments' seals still wait in the signers, and only these have to be read.
    device.run("killall quicklog")
    device.wait_for("[ $(cat /var/logs/*.seals | grep -c why=close) = 3 ]")
    copy, keys = device.copy_logs(), {}
    for log, (enrolment, *_) in signers.items():
        seals = [Seal(line) for line in (copy / f"{log}.seals").read_bytes().splitlines()]
        assert [seal["n"] for seal in seals] == ["0", "8", "8", str(UNSEALED)]
        keys[log] = secrets_of(enrolment, log, seals[:-1])
    found = search(set().union(*(every for every, _ in keys.values())), files, tmp_path)
    files[0].unlink()

    assert keys["ordinary.log"][1] in found
    for log in ("plain.log", "secret.log"):
        every, current = keys[log]
        assert current in every and len(every) > 100
        assert not every & found
