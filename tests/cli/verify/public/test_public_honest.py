# SPDX-License-Identifier: MIT
"""Whatever befalls an honest signer, its log is never tampered, and its keys sign once."""

import gzip
import os
import random
import re
import signal

import pytest
from reference.primitives import chain, cursor, leaf
from reference.public import ORDER, Batch

ROUNDS = int(os.environ.get("QUICKLOG_ROUNDS", "12"))


def lines(rng, count):
    return b"".join(rng.randbytes(rng.randint(4, 60)) + b"\n" for _ in range(count))


def positions(site):
    found = [re.search(rb"stream=(\d+) seg=(\d+)", line).groups() for line in site.seals()]
    if site.keys.scheme == "bafi":
        return [int(stream) + int(segment) for stream, segment in found]
    return found


@pytest.mark.parametrize("follows", [False, True], ids=["pipe", "follow"])
@pytest.mark.parametrize("seed", range(ROUNDS // 3))
def test_honest_histories(site, seed, follows):
    rng, options = random.Random(seed), ["--follow"] if follows else []
    site.log.touch()
    signer, written, has_crashed = site.start(*options), b"", False
    for step in range(14):
        event = rng.choice(
            ["write"] * 4 + ["rotate", "rotate", "restart", "ask"] + ["kill"] * (seed % 2)
        )
        if event == "write":
            text = lines(rng, rng.randint(1, 20))
            (site.append if follows else signer.stdin.write)(text)
            written += text
        elif event == "rotate":
            site.rotate()
        elif event == "ask":
            site.ask(f"{step:016x}")
        else:
            has_crashed |= event == "kill"
            (site.kill if event == "kill" else site.stop)(signer)
            if follows:
                site.append(text := lines(rng, 3))
                written += text
            if rng.random() < 0.5:
                site.rotate()
            signer = site.start(*options)
    site.ask()
    site.stop(signer)
    if (oldest := site.folder / "log.1").exists():
        site.desk.write("log.1.gz", gzip.compress(oldest.read_bytes()))
        oldest.unlink()
    report = site.verify_to_nonce()
    assert report.outcome == ("incomplete unclosed" if has_crashed else "intact")
    if follows or not has_crashed:
        assert (report["verified"], report["uncovered"]) == (written.count(b"\n"), 0)
    assert len(set(positions(site))) == len(positions(site))


@pytest.mark.parametrize("call", ["pwrite64", "fdatasync", "write"])
def test_a_kill_at_any_write_or_sync_leaves_a_chain_that_goes_on(site, call):
    site.sign(b"before\n")
    for number in range(1, 20):
        tracer = ["strace", "-fo/dev/null", f"-einject={call}:signal=KILL:when={number}"]
        signer = site.start(prefix=tracer)
        signer.communicate(b"one\ntwo\n" * 5)
        if signer.returncode == 0:
            break
    assert 1 < number < 19
    site.sign(b"after\n", "--nonce", site.nonce)
    report = site.verify_to_nonce()
    assert set(report.outcome.split()) <= {"intact", "incomplete", "unclosed", "missing-stream"}
    assert len(set(positions(site))) == len(positions(site))


def test_keys_are_spent_and_records_are_synced_before_a_seal_is_written(site):
    tracer = ["strace", "-fyqo", "trace", "-etrace=write,pwrite64,fdatasync"]
    site.start(prefix=tracer).communicate(b"one\n")
    calls = re.findall(r"(write|sync)\w*\(\d+<[^>]*/([\w.]+)>", (site.folder / "trace").read_text())
    first, *_, last = (i for i, call in enumerate(calls) if call == ("write", "log.sig"))
    assert calls[:first][-3:] == [("write", "k.signer"), ("sync", "k.signer"), ("sync", "log")]
    assert ("sync", "log") in calls[calls.index(("write", "log")) : last]
    assert calls[-1] == ("sync", "log.sig")


@pytest.mark.parametrize("torn", ["log", "log.sig"])
def test_a_power_cut_that_tears_a_line(site, torn):
    signer = site.start()
    signer.stdin.write(b"one\n")
    site.ask("0" * 16)
    site.kill(signer)
    with (site.folder / torn).open("ab") as file:
        file.write(b"quicklog-public-seal v=1 log=\0\0\0")
    site.sign(b"two\n", "--nonce", site.nonce)
    report = site.verify_to_nonce()
    assert (report.outcome, report["verified"], report["uncovered"]) == (
        "incomplete unclosed",
        2,
        1,
    )


def test_a_full_disk_stops_the_signer_and_leaves_the_log_intact(site):
    signer = site.start(prefix=["prlimit", "--fsize=20000"])
    _, complaint = signer.communicate((b"x" * 999 + b"\n") * 30)
    assert (signer.returncode, b"cannot write log" in complaint) == (1, True)
    site.sign(b"more\n", "--nonce", site.nonce)
    report = site.verify_to_nonce()
    assert (report.outcome, report["verified"], report["uncovered"]) == ("intact", 21, 0)


def test_any_bytes_and_any_length(site):
    text = b"\x1f\x8b\x08\xff\xfe\0\r\n\n\n" + b"x" * 200_000 + b"\n" + b"y" * 65535 + b"\nend"
    site.sign(text)
    assert site.log.read_bytes() == text
    site.sign(b"next\n", "--nonce", site.nonce)
    report = site.verify_to_nonce("--html", "page.html")
    assert (report.outcome, report["verified"], report["uncovered"]) == ("intact", 10, 0)
    assert site.log.read_bytes() == text + b"\nnext\n"


def test_lines_from_before_the_signer_are_uncovered(site):
    site.append(b"old\nolder\n")
    site.sign(b"new\n", "--nonce", site.nonce)
    report = site.verify_to_nonce()
    assert (report.outcome, report["verified"], report["uncovered"]) == ("intact", 1, 2)


def test_a_record_is_sealed_without_more_input_and_logcrypt_ticks(site):
    signer = site.start("--tick", "1")
    signer.stdin.write(b"one\n")
    site.wait_for(lambda: site.seals(" n=1 "))
    if site.keys.scheme != "bafi":
        site.wait_for(lambda: site.seals("why=tick") & site.seals(" n=0 "))
    signer.send_signal(signal.SIGHUP)
    site.desk.write("witness", site.ask())
    assert site.verify("--witness", "witness").outcome == "intact"
    assert not site.seals("why=close")


def test_records_that_come_together_share_a_signature(site):
    site.sign(b"record\n" * 2000, "--delay", "60000")
    assert len(site.seals()) == (252 if site.keys.scheme == "bafi" else 2)


def test_an_old_copy_of_the_signer_is_refused(site):
    site.sign(b"one\n")
    site.desk.write("k.signer", site.keys.signer_file())
    done = site.run("sign", "--signer", "k.signer", "log", input=b"two\n")
    assert (done.returncode, b"is an old copy" in done.stderr) == (1, True)
    assert site.log.read_bytes() == b"one\n"


def secrets_at(keys, stream, segment):
    """All from which that segment's key follows."""
    if keys.scheme == "logcrypt":
        root = keys.stream_root(stream)
        found = [keys.seal_seed(stream, segment), leaf(root, segment), cursor(root, segment)[-1]]
        found += [root, keys.stream_seed(stream), leaf(keys.root, stream)]
    elif keys.scheme == "identity":
        key = keys.extract(stream, segment)[0]
        found = [key.to_bytes(32, order) for order in ("big", "little")]
    else:
        block = stream + segment
        scalars = [number for slot in keys.slots(block) for number in slot]
        found = [n.to_bytes(32, order) for n in scalars for order in ("big", "little")]
        found += [leaf(keys.root, block), cursor(keys.root, block)[-1], *keys.slot_keys(block)]
    if keys.hash_root:
        found += [
            keys.hash_root,
            leaf(keys.hash_root, stream),
            next(keys.hash_keys(stream, segment)),
        ]
    return [keys.root, *found]


def memory_of(process):
    pieces = []
    with open(f"/proc/{process}/maps") as maps, open(f"/proc/{process}/mem", "rb", 0) as memory:
        for start, end in re.findall(r"(?m)^(\w+)-(\w+) rw", maps.read()):
            memory.seek(int(start, 16))
            pieces.append(memory.read(int(end, 16) - int(start, 16)))
    return b"".join(pieces).replace(bytes(4096), b"")


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can read a signer's memory")
@pytest.mark.parametrize(
    "scheme",
    ["logcrypt", "bafi", "identity", "private-logcrypt", "private-bafi", "private-identity"],
)
def test_no_spent_key_remains_in_memory_or_files(site):
    signer = site.start()
    for number in range(3):
        signer.stdin.write(b"confidential\n" * 3)
        site.ask(f"{number:016x}")
    spent = len(site.seals())
    dump = memory_of(signer.pid) + b"".join(
        path.read_bytes() for path in site.folder.iterdir() if path.is_file()
    )
    assert any(secret in dump for secret in secrets_at(site.keys, 0, spent)[1:])
    for segment in range(spent):
        assert not [secret for secret in secrets_at(site.keys, 0, segment) if secret in dump]
    assert (b"confidential" in dump) == (not site.keys.hash_root)


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can read a signer's memory")
@pytest.mark.parametrize("scheme", ["bafi"])
def test_a_record_s_keys_are_gone_before_its_block_is_sealed(site):
    signer = site.start()
    signer.stdin.write(b"one\n" * 3)
    site.wait_for(lambda: site.log.stat().st_size == 12)
    dump, states = memory_of(signer.pid), chain(leaf(site.keys.root, 1))
    (*spent, present) = (secret for _ in range(3) for secret in next(states))
    spent += [n.to_bytes(32, "little") for slot in site.keys.slots(1)[:3] for n in slot]
    assert present in dump
    assert not [secret for secret in spent if secret in dump]


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can read a signer's memory")
@pytest.mark.parametrize("scheme", ["identity"])
def test_nothing_that_made_a_block_s_keys_outlasts_its_first_seal(site):
    signer, keys = site.start(), site.keys
    for number in range(4):
        site.ask(f"{number:016x}")
    dump = memory_of(signer.pid) + (site.folder / "k.signer").read_bytes()
    numbers = [keys.master(0, block) for block in (0, 1)]
    numbers += [keys.randomness(0, segment) for segment in range(8)]
    for line in site.seals():
        field = dict(word.split("=") for word in line.decode().split()[1:])
        time_and_salt = {"time": int(field["time"]), "salt": bytes.fromhex(field["salt"])}
        batch = Batch(0, int(field["seg"]), why=field["why"], nonce=field["nonce"], **time_and_salt)
        assert keys.seal(batch) == line + b"\n"
        a = keys.one_time(batch, keys.extract(0, batch.segment)[0])
        numbers += [a, (int(field["sig"], 16) - a) % ORDER]  # either term gives the key away
    spent = [n.to_bytes(32, order) for n in numbers for order in ("big", "little")]
    spent += [keys.masters_root(0), keys.stream_root(0), keys.stream_seed(0)]
    spent += [s for b in (0, 1) for s in (leaf(keys.masters_root(0), b), keys.seal_seed(0, b))]
    assert keys.extract(0, 5)[0].to_bytes(32, "little") in dump
    assert not [secret for secret in spent if secret in dump]
