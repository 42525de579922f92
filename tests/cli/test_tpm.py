# SPDX-License-Identifier: MIT
"""enroll --tpm, on swtpm. The mock host's /dev/tpmrm0 is a socket, so no real TPM is reached."""

import fcntl
import hashlib
import json
import random
import shutil
import struct
import subprocess
import threading

import pytest
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from mock_host import CASES
from reference.files import way_to
from reference.keys import Enrolment
from reference.primitives import cursor, leaf, update
from software_tpm import (
    NV_DEFINE,
    NV_READ,
    NV_WRITE,
    Bus,
    SoftwareTpm,
    refusal,
    sleepy_device,
    tree_secrets,
)

HANDLES = [hex(0x01A51C00 + i) for i in range(8)]
FIRST, SECOND, THIRD, FOURTH = HANDLES[:4]
OUR_ATTRIBUTES = "authread|authwrite|writeall|no_da"
FAILURE, LOCKOUT, NV_SPACE, NV_RATE, NV_UNAVAILABLE = 0x101, 0x921, 0x14B, 0x920, 0x923
YIELDED, TESTING, RETRY = 0x908, 0x90A, 0x922


@pytest.fixture
def tpm(tmp_path):
    chip = SoftwareTpm(tmp_path / "t")
    chip.power_on()
    yield chip
    chip.power_cut()


@pytest.fixture
def bus(host, tpm):
    with Bus(host.root / "dev/tpmrm0", tpm) as server:
        yield server


@pytest.fixture
def try_enroll(host, public_key):
    def run(*options):
        host.signer()
        return host.run("enroll", "--name", "web01", *options, public_key)

    return run


@pytest.fixture
def enroll(try_enroll, auditor):
    def run(*options):
        done = try_enroll(*options)
        assert done.returncode == 0 and "remain" not in done.stderr, done.stderr
        return Enrolment.parse(auditor, done.stdout)

    return run


@pytest.fixture
def enrolled(bus, enroll):
    enrolment = enroll("--tpm")
    bus.changes()
    return enrolment


def next_stream(host, enrolment):
    host.signer()
    done = host.run("open")
    assert done.returncode == 0, done.stderr
    return host.opened_stream(enrolment)


def assert_open_fails(host, *words):
    """Nor is anything spent in the kernel, or put in the file."""
    host.signer()
    (host.control / "root").unlink()
    before = host.cursor.read_bytes()
    done = host.run("open")
    assert done.returncode == 1 and "hint: " in done.stderr
    assert all(word in done.stderr for word in words), done.stderr
    assert (host.written("open"), host.written("discard")) == ("", "")
    assert host.cursor.read_bytes() == before


def status(host):
    return json.loads(host.run("status", "--json").stdout)


def problems(host):
    return {problem["id"] for problem in status(host)["problems"]}


def password(host):
    return "hex:" + host.cursor.read_bytes()[280:312].hex()


def record(enrolment, stream, alone=0):
    levels = b"".join(cursor(enrolment.root, stream))
    body = struct.pack("<Q80sQ", stream, levels, alone)
    return body + hashlib.sha256(body).digest()


def read_index(host, tpm, index):
    return tpm.tool("nvread", index, "-P", password(host), "-s", 128).stdout


def write_index(host, tpm, index, content):
    tpm.tool("nvwrite", index, "-P", password(host), "-i-", input=content)


def on_disk(folder):
    return b"".join(path.read_bytes() for path in folder.rglob("*") if path.is_file())


def test_a_stream_costs_one_write_and_leaves_only_later_cursors(host, tpm, bus, enrolled):
    for number in range(4):
        assert next_stream(host, enrolled) == number
        assert bus.changes() == [NV_WRITE]
        held = {read_index(host, tpm, index) for index in (FIRST, SECOND)}
        assert held == {record(enrolled, number + 1), record(enrolled, number + 2)}


def test_status_names_the_store_and_writes_nothing(host, bus, enrolled):
    next_stream(host, enrolled)
    bus.changes()
    host.signer(state="open")
    report = status(host)
    indices = ["0x01a51c00", "0x01a51c01"]
    assert report["store"] == {
        "kind": "tpm",
        "device": "/dev/tpmrm0",
        "indices": indices,
        "file_log_indices": ["0x01a51c02", "0x01a51c03"],
    }
    assert report["enrolment"]["next_stream"] == 1
    assert "in the TPM /dev/tpmrm0" in host.run("status").stdout
    assert "already open" in host.run("open").stdout
    assert bus.changes() == []


def test_no_secret_reaches_the_disk_the_bus_or_a_log(host, tpm, bus, enroll):
    log = host.root / "tss.log"
    host.env |= {"TSS2_LOG": "all+trace", "TSS2_LOGFILE": str(log)}
    tpm.tool("changeauth", "-c", "o", "the owner's password")
    owner = host.write("../owner", "the owner's password")
    enrolment = enroll("--tpm", "--tpm-owner-auth", owner)
    next_stream(host, enrolment)
    host.signer()
    assert host.run("open").stderr == "" and not log.exists()
    assert cursor(enrolment.root, 2)[-1] in tpm.storage.read_bytes()
    for secret in (*tree_secrets(enrolment, range(4)), enrolment.root, owner.read_bytes()):
        assert secret not in on_disk(host.root) + bus.traffic
    assert host.cursor.read_bytes()[280:312] not in bus.traffic


def test_neither_the_owner_nor_another_user_of_the_tpm_can_read_it(tpm, enrolled):
    for hierarchy in ("o", "p", FIRST):
        assert tpm.tool("nvread", FIRST, "-C", hierarchy, "-s", 128, check=False).returncode


def test_a_rolled_back_disk_cannot_repeat_a_number(host, tpm, enrolled, tmp_path):
    shutil.copytree(host.cursor.parent, tmp_path / "backup")
    for number in range(3):
        assert next_stream(host, enrolled) == number
        tpm.restart()
        shutil.copytree(tmp_path / "backup", host.cursor.parent, dirs_exist_ok=True)


def test_the_sample_still_opens(host, tpm, bus, auditor):
    sample = CASES.parent / "samples/tpm-v2"
    host.write(host.cursor, (sample / "cursor").read_bytes())
    for index in (FIRST, SECOND):
        tpm.tool("nvdefine", index, "-s", 128, "-a", OUR_ATTRIBUTES, "-p", password(host))
        write_index(host, tpm, index, (sample / index).read_bytes())
    enrolment = Enrolment.parse(auditor, (sample / "hosts").read_text())
    assert [next_stream(host, enrolment) for _ in range(3)] == [255, 256, 257]


def test_the_last_stream_is_opened_once(host, tpm, enrolled):
    last = 2**40 - 1
    write_index(host, tpm, FIRST, record(enrolled, last - 1))
    write_index(host, tpm, SECOND, record(enrolled, last))
    assert [next_stream(host, enrolled) for _ in range(2)] == [last - 1, last]
    assert_open_fails(host, "no stream left")


def test_a_number_is_spent_before_the_kernel_hears_it(host, bus, enrolled):
    heard = []
    bus.faults[NV_WRITE] = [lambda send: (send(), heard.append(host.written("open")))[0]]
    assert (next_stream(host, enrolled), heard) == (0, [""])


def test_power_cuts_in_a_write_never_repeat_a_number_or_lose_the_cursor(host, tpm, bus, enrolled):
    """swtpm's writes are atomic, so the test does the damage that a chip is allowed to do."""
    rng, numbers = random.Random(7), []
    for outcome in rng.sample(["old", "new", "garbage", "gone"] * 4, 16):
        before = {index: read_index(host, tpm, index) for index in tpm.indices()[:-2]}
        cut = (lambda send: b"") if outcome == "old" else (lambda send: send()[:0])
        bus.faults[NV_WRITE] = [cut]
        assert_open_fails(host, "cannot write to the TPM")
        tpm.restart()
        for index in tpm.indices()[:-2]:  # the last two are the vault's
            if outcome == "old" or read_index(host, tpm, index) == before.get(index):
                continue
            if outcome == "garbage":
                write_index(host, tpm, index, rng.randbytes(128))
            elif outcome == "gone":
                tpm.tool("nvundefine", index)
        if outcome == "old" or rng.random() < 0.5:
            numbers.append(next_stream(host, enrolled))
    numbers.append(next_stream(host, enrolled))
    assert numbers == sorted(set(numbers)) and numbers[-1] < len(numbers) + 16
    bus.changes()
    assert (next_stream(host, enrolled), bus.changes()) == (numbers[-1] + 1, [NV_WRITE])


@pytest.mark.parametrize(("outcome", "number"), [("old", 1), ("new", 2), ("garbage", 2)])
def test_a_power_cut_in_the_second_write_of_a_repair(host, tpm, bus, enrolled, outcome, number):
    write_index(host, tpm, FIRST, b"x" * 128)
    cut = (lambda send: b"") if outcome == "old" else (lambda send: send()[:0])
    bus.faults[NV_WRITE] = [lambda send: send(), cut]
    assert_open_fails(host, "cannot write to the TPM")
    tpm.restart()
    if outcome == "garbage":
        write_index(host, tpm, SECOND, b"x" * 128)
    assert next_stream(host, enrolled) == number
    held = {read_index(host, tpm, index) for index in (FIRST, SECOND)}
    assert held == {record(enrolled, number + 1), record(enrolled, number + 2)}


def test_a_password_that_ends_in_zeros(host, tpm, enrolled):
    """One in 256 that are drawn does, and a TPM drops them."""
    body = bytearray(host.cursor.read_bytes()[:480])
    body[310:312] = bytes(2)
    host.cursor.write_bytes(body + hashlib.sha256(body).digest())
    for stream, index in enumerate((FIRST, SECOND)):
        tpm.tool("nvundefine", index)
        tpm.tool("nvdefine", index, "-s", 128, "-a", OUR_ATTRIBUTES, "-p", password(host))
        write_index(host, tpm, index, record(enrolled, stream))
    tpm.tool("nvundefine", SECOND)
    assert [next_stream(host, enrolled) for _ in range(3)] == [0, 1, 2]
    assert "tpm-no-spare" not in problems(host)


def test_a_spare_that_cannot_be_made_again_is_a_warning(host, tpm, bus, enrolled):
    tpm.tool("nvundefine", SECOND)
    tpm.tool("changeauth", "-c", "o", "secret")
    assert [next_stream(host, enrolled) for _ in range(2)] == [0, 1]
    assert "tpm-no-spare" in problems(host)
    tpm.tool("changeauth", "-c", "o", "-p", "secret")
    assert [next_stream(host, enrolled) for _ in range(3)] == [2, 3, 4]
    assert "tpm-no-spare" not in problems(host)


@pytest.mark.parametrize("streams", [1, 2, 3])
def test_a_spare_that_was_unreadable_for_a_while_is_not_believed(host, bus, enrolled, streams):
    for number in range(streams):
        bus.faults[NV_READ] = [lambda send: send(), lambda send: refusal(0x9A2)] * 2
        assert next_stream(host, enrolled) == number
    assert [next_stream(host, enrolled) for _ in range(2)] == [streams, streams + 1]


def test_a_helper_that_outlives_its_caller_keeps_the_lock(host, bus, enrolled, quicklog):
    writing, go_on = threading.Event(), threading.Event()
    bus.faults[NV_WRITE] = [lambda send: (writing.set(), go_on.wait(60), send())[2]]
    host.signer()
    with subprocess.Popen([quicklog.path, "open"], env=host.env) as caller:
        assert writing.wait(60)
        caller.kill()
    try:
        with host.cursor.open() as file, pytest.raises(BlockingIOError):
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    finally:
        go_on.set()
    assert next_stream(host, enrolled) == 1


@pytest.mark.parametrize("code", [NV_RATE, NV_UNAVAILABLE, RETRY, YIELDED, TESTING], ids=hex)
def test_a_busy_tpm_is_asked_again(host, bus, enrolled, code):
    bus.faults = {command: [lambda send: refusal(code)] * 7 for command in (NV_READ, NV_WRITE)}
    assert (next_stream(host, enrolled), bus.changes()) == (0, [NV_WRITE])
    assert not any(bus.faults.values())


@pytest.mark.parametrize(
    ("code", "cause"), [(FAILURE, "has failed"), (LOCKOUT, "locked out"), (NV_RATE, "limiting")]
)
def test_a_refused_write_costs_neither_a_number_nor_the_kernels_root(
    host, bus, enrolled, code, cause
):
    bus.faults[NV_WRITE] = [lambda send: refusal(code)] * 1000
    assert_open_fails(host, cause)
    bus.faults.clear()
    assert next_stream(host, enrolled) == 0


def test_a_write_that_the_tpm_did_not_acknowledge_does_not_count(host, bus, enrolled):
    bus.faults[NV_WRITE] = [lambda send: send()[:-8] + bytes(8)]
    assert_open_fails(host, "cannot write to the TPM")


def test_a_dictionary_lock_out_stops_neither_enrolment_nor_a_stream(host, tpm, bus, enroll):
    tpm.tool("dictionarylockout", "--setup-parameters", "--max-tries=1", "--recovery-time=9999")
    tpm.tool("nvdefine", "0x1000001", "-s", 8, "-a", "authread|authwrite", "-p", "right")
    tpm.tool("nvread", "0x1000001", "-P", "wrong", "-s", 8, check=False)
    assert b"inLockout: 1" in b" ".join(tpm.tool("getcap", "properties-variable").stdout.split())
    assert next_stream(host, enroll("--tpm")) == 0


def clear_and_reuse(tpm, attributes):
    tpm.tool("clear")
    for index in (FIRST, SECOND):
        tpm.tool("nvdefine", index, "-s", 128, "-a", attributes, "-p", "theirs")
        tpm.tool("nvwrite", index, "-P", "theirs", "-i-", input=b"t" * 128)


def test_a_tpm_that_misses_the_probe_is_asked_again(host, bus, enrolled):
    with sleepy_device(bus.path, bus.tpm, missed=2) as commands:
        assert next_stream(host, enrolled) == 0
    assert commands[0] == commands[1] == commands[2]


def disable_storage(tpm):
    tpm.tool("hierarchycontrol", "-C", "p", "shEnable", "clear")


@pytest.mark.parametrize(
    ("cause", "arrange"),
    [
        ("no TPM at /dev/tpmrm0: No such file", lambda bus: bus.path.unlink()),
        ("no TPM at /dev/tpmrm0 that answers", lambda bus: bus.tpm.power_cut()),
        ("are gone: the TPM was cleared", lambda bus: bus.tpm.tool("clear")),
        ("someone else", lambda bus: clear_and_reuse(bus.tpm, OUR_ATTRIBUTES)),
        ("someone else", lambda bus: clear_and_reuse(bus.tpm, "authread|authwrite")),
        ("hierarchy is disabled", lambda bus: disable_storage(bus.tpm)),
    ],
)
def test_without_its_tpm_a_host_says_why(host, bus, enrolled, try_enroll, enroll, cause, arrange):
    arrange(bus)
    assert_open_fails(host, cause)
    assert "cursor-unreadable" in problems(host) and status(host)["store"]["kind"] == "tpm"
    assert cause in try_enroll().stderr
    assert not bus.changes()
    done = try_enroll("--force", "--no-tpm")
    assert done.returncode == 0 and status(host)["store"] == {"kind": "file"}
    assert ("remain" in done.stderr) == ("no TPM" in cause or "disabled" in cause)
    assert not bus.changes()


def test_someone_elses_indices_are_passed_over_and_left_alone(host, tpm, enrolled, enroll):
    clear_and_reuse(tpm, "authread|authwrite")
    assert next_stream(host, enroll("--force")) == 0
    assert tpm.indices() == HANDLES[:6]
    assert tpm.tool("nvread", FIRST, "-P", "theirs", "-s", 128).stdout == b"t" * 128
    assert b"LOCKOUT_COUNTER: 0x0" in tpm.tool("getcap", "properties-variable").stdout


def failing(command, *codes):
    faults = [lambda send, code=code: refusal(code) if code else send() for code in codes]
    return lambda bus: bus.faults.update({command: list(faults)})


@pytest.mark.parametrize(
    ("cause", "arrange"),
    [
        ("there is no TPM", lambda bus: bus.path.unlink()),
        ("is not a TPM", lambda bus: (bus.path.unlink(), bus.path.touch())),
        ("--tpm-owner-auth", lambda bus: bus.tpm.tool("changeauth", "-c", "o", "secret")),
        ("storage is full", failing(NV_DEFINE, 0, NV_SPACE)),
        ("storage is full", failing(NV_DEFINE, 0, 0, 0, NV_SPACE)),
        ("has failed", failing(NV_WRITE, 0, FAILURE)),
    ],
)
def test_a_failed_move_keeps_the_old_enrolment(host, bus, enrolment, try_enroll, cause, arrange):
    arrange(bus)
    done = try_enroll("--force", "--tpm")
    assert (done.returncode, done.stdout) == (1, "") and cause in done.stderr
    assert bus.tpm.indices() == []
    assert cause == "has failed" or not host.written("discard")
    assert next_stream(host, enrolment) == 0


def test_a_first_enrolment_without_a_tpm_makes_no_file_cursor(host, try_enroll):
    assert "there is no TPM" in try_enroll("--tpm").stderr
    assert not on_disk(host.cursor.parent) and "not enrolled" in host.run("open").stderr


def test_moving_to_the_tpm_overwrites_the_old_cursor(host, bus, enrolment, try_enroll, enroll):
    assert "--force" in try_enroll("--tpm").stderr and not bus.changes()
    with host.cursor.open("rb", buffering=0) as same_inode:
        assert cursor(enrolment.root, 0)[-1] in same_inode.read()
        new = enroll("--force", "--tpm")
        same_inode.seek(0)
        assert same_inode.read() == host.cursor.read_bytes()
    assert not any(secret in on_disk(host.root) for secret in tree_secrets(enrolment, [0]))
    assert new != enrolment and next_stream(host, new) == 0


def test_moving_back_erases_the_indices(host, tpm, enrolled, enroll):
    assert next_stream(host, enroll("--force", "--no-tpm")) == 0
    assert tpm.indices() == []
    assert not any(secret in tpm.storage.read_bytes() for secret in tree_secrets(enrolled, [0, 1]))


def test_without_the_owners_password_they_are_still_blanked(host, tpm, enrolled, try_enroll):
    tpm.tool("changeauth", "-c", "o", "secret")
    done = try_enroll("--force", "--no-tpm")
    assert done.returncode == 0 and "tpm2_nvundefine 0x01a51c01" in done.stderr
    assert not any(secret in tpm.storage.read_bytes() for secret in tree_secrets(enrolled, [0, 1]))


def test_enrolling_again_stays_in_the_tpm_and_ends_the_old_file(host, tpm, enrolled, enroll):
    old = host.cursor.read_bytes()
    assert next_stream(host, enroll("--force")) == 0
    assert tpm.indices() == HANDLES[4:]
    host.cursor.write_bytes(old)
    assert_open_fails(host, "older than the enrolment")


@pytest.mark.parametrize("offset", [16, 290], ids=["version", "levels"])
def test_a_damaged_file_is_no_way_out_of_the_tpm(host, enrolled, try_enroll, offset):
    content = bytearray(host.cursor.read_bytes())
    content[offset] ^= 1
    host.cursor.write_bytes(content)
    assert_open_fails(host, "damaged")
    assert "remain" in try_enroll("--force").stderr
    assert status(host)["store"]["kind"] == "tpm"


@pytest.mark.parametrize("saved", [b"p w", b"p w\n", b"\xef\xbb\xbfp w\r\n", b"hex:702077\n"])
def test_the_owners_password_is_needed_only_to_enrol(host, tpm, bus, enroll, saved):
    tpm.tool("changeauth", "-c", "o", "p w")
    assert next_stream(host, enroll("--tpm", "--tpm-owner-auth", host.write("pw", saved))) == 0


def test_a_long_owners_password_that_ends_in_zero(host, tpm, bus, enroll):
    saved = "hex:" + "70" * 47 + "00"
    tpm.tool("changeauth", "-c", "o", saved)
    assert next_stream(host, enroll("--tpm", "--tpm-owner-auth", host.write("pw", saved))) == 0


@pytest.mark.parametrize("saved", [b"x" * 65, b"a\nb", "pw".encode("utf-16"), b"hex:7", b"x" * 999])
def test_a_file_that_is_no_password_is_refused(host, try_enroll, saved):
    done = try_enroll("--tpm", "--tpm-owner-auth", host.write("pw", saved))
    assert done.returncode == 1 and "holds no TPM password" in done.stderr


def test_another_device_is_remembered(host, tpm, enroll, try_enroll):
    assert "absolute" in try_enroll("--tpm-device", "tpmrm1").stderr
    assert try_enroll("--tpm", "--no-tpm").returncode == 2
    with Bus(host.root / "dev/tpmrm1", tpm):
        enroll("--tpm-device", "/dev/tpmrm1")
        assert next_stream(host, enroll("--force", "--tpm")) == 0


def test_quicklog_links_no_tss_and_names_a_missing_helper(host, enrolled, quicklog, tmp_path):
    assert b"libtss2" not in subprocess.check_output(["ldd", quicklog.path])
    host.signer()
    alone = shutil.copy(quicklog.path, tmp_path)
    done = subprocess.run([alone, "open"], env=host.env, capture_output=True, check=False)
    assert done.returncode == 1 and b"quicklog-tpm is not installed" in done.stderr


class TestFileLogs:
    @pytest.fixture(autouse=True)
    def set_up(self, host, bus, enrolled, quicklog):
        self.host, self.enrolment, self.quicklog = host, enrolled, quicklog
        self.state, self.log = host.cursor.parent, host.root / "app.log"
        self.vault = self.state / "vault/keys"
        (host.root / "hosts").write_text(enrolled.line)

    def sign(self, text="line\n"):
        return self.quicklog("sign", self.log, input=text, env=self.host.env)

    def outcome(self):
        done = self.quicklog("seal", "--nonce", "ab" * 8, self.log, env=self.host.env)
        assert done.returncode == 0, done.stderr
        keys = ["--key", CASES / "auditor.key", "--hosts", self.host.root / "hosts"]
        logs = [self.log, self.state / "quicklog-parent.log"]
        report = json.loads(
            self.quicklog("verify", "--json", *keys, "--nonce", "ab" * 8, *logs).stdout
        )
        return " ".join([report["verdict"], *sorted({f["kind"] for f in report["findings"]})])

    def present_key(self, tpm):
        """What root can get from the TPM: the number of the next leaf, and that leaf."""
        secret = "hex:" + (self.state / "vault/cursor").read_bytes()[280:312].hex()
        held = [
            tpm.tool("nvread", each, "-P", secret, "-s", 128).stdout for each in (THIRD, FOURTH)
        ]
        lower = min(held, key=lambda record: int.from_bytes(record[:8], "little"))
        return int.from_bytes(lower[:8], "little"), update(lower[72:88])[0]

    def test_no_disk_holds_a_key_and_no_old_copy_opens(self, tpm, bus):
        copies, keys = [], []
        for _ in range(3):
            assert self.sign().returncode == 0
            copies.append(on_disk(self.host.root))
            keys.append(self.present_key(tpm)[1])
        stored, (number, key) = self.vault.read_bytes(), self.present_key(tpm)
        plain = AESGCM(key).decrypt(stored[40:52], stored[56:], stored[:56])
        assert struct.unpack_from("<16sQQQ", stored) == (b"quicklog-vault\n\0", 1, number, 2)
        root = way_to(self.enrolment.root, "app.log")[-1]
        assert cursor(root, 3)[-1] in plain
        secrets = [plain[at : at + 16] for at in range(2 * 96 + 16, len(plain), 32)]
        secrets += [s for stream in range(5) for s in (leaf(root, stream), *cursor(root, stream))]
        seen = b"".join(copies) + bus.traffic
        assert not [secret for secret in (*secrets, *keys) if any(secret) and secret in seen]
        assert len(set(keys)) == 3 and self.outcome() == "intact"

    def test_a_stream_costs_one_write(self, bus):
        self.sign()
        bus.changes()
        assert (self.sign().returncode, bus.changes()) == (0, [NV_WRITE])

    def test_an_old_or_damaged_vault_is_refused(self):
        self.sign()
        old = self.vault.read_bytes()
        self.sign()
        new = self.vault.read_bytes()
        flips = (new[:at] + bytes([new[at] ^ 0x40]) + new[at + 1 :] for at in (0, 31, 39, 40, 99))
        for stored, cause in (
            (old, "old copy"),
            (b"", "damaged"),
            *((f, "damaged") for f in flips),
        ):
            self.vault.write_bytes(stored)
            done = self.sign()
            assert (done.returncode, cause in done.stderr) == (1, True), done.stderr
        self.vault.write_bytes(new)
        assert self.outcome() == "intact"

    @pytest.mark.parametrize("fate", ["refused", "unacknowledged", "torn"])
    def test_a_failed_write_skips_a_number_and_loses_no_key(self, tpm, bus, fate):
        self.sign()
        number = self.present_key(tpm)[0]
        bus.faults[NV_WRITE] = [
            lambda send: (fate == "unacknowledged" and send(), refusal(FAILURE))[1]
        ]
        assert self.sign("never\n").returncode == 1
        if fate == "torn":
            secret = "hex:" + (self.state / "vault/cursor").read_bytes()[280:312].hex()
            tpm.tool("nvwrite", (THIRD, FOURTH)[number % 2], "-P", secret, "-i-", input=b"x" * 128)
        assert self.sign().returncode == 0
        assert self.present_key(tpm)[0] == number + 2
        assert (self.log.read_text(), self.outcome()) == ("line\n" * 2, "incomplete missing-stream")

    def test_they_leave_the_tpm_with_the_cursor(self, tpm, enroll):
        (self.host.root / "hosts").write_text(enroll("--force", "--no-tpm").line)
        assert (self.sign().returncode, tpm.indices(), self.vault.parent.exists()) == (0, [], False)
        assert self.outcome() == "intact"

    def test_an_enrolment_from_before_vaults_keeps_its_files(self, enroll, tmp_path):
        """Its kernel's cursor is in the TPM, and its logs' cursors are files."""
        (self.host.root / "hosts").write_text(enroll("--force", "--no-tpm").line)
        shutil.copy(CASES / "../samples/tpm-v2/cursor", self.host.cursor)
        assert (self.sign().returncode, self.outcome()) == (0, "intact")
