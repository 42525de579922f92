# SPDX-License-Identifier: MIT
"""What a host can do to its collector, and a collector's key to its host."""

import os
import re
import signal
import subprocess
import time

import pytest

GREETING = b"quicklog-logs-v1\n"
REQUEST = f"quicklog-collect-v1 nonce={'a' * 32} wait=1 after=-\n"
HOSTILE = b"\x1b[2J\x1b]0;x\x07\x9b\xe2\x80\xae\r%s%n\xff"


def data(content):
    return b"data %d\n%s" % (len(content), content)


def assert_printable(call):
    assert re.fullmatch(r"[ -~\n]*", call.stdout + call.stderr)


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


@pytest.mark.parametrize(
    "reply",
    [
        b"file ../../escape\n",
        b"file 0 audit.log-00000001\n",
        b"file -1\n",
        b"file 18446744073709551615\n",
        data(b"before any file\n"),
        b"file 0\ndata 65537\n",
        b"x" * 100_000,
        HOSTILE + b"\n",
    ],
    ids=range(8),
)
def test_a_malformed_reply_changes_nothing(site, tmp_path, reply):
    site.collect()
    before = {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()}
    call = site.call().finish(GREETING + reply + b"end\n")
    assert call.status == 1 and "malformed" in call.stderr
    assert_printable(call)
    (site.folder / "unanswered").unlink()
    assert {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()} == before


def test_mangled_replies_only_ever_add_pieces(site):
    call = site.call()
    site.rotate()
    honest = site.serve(call.request)
    call.finish(honest)
    answered = (site.folder / "collected").read_bytes()
    items = [match.start() for match in re.finditer(rb"(?m)^(file|data|end)", honest)]
    for _ in range(60):
        before = site.pieces()
        at = site.rng.choice(items) + site.rng.randrange(10)
        junk = site.rng.choice([site.rng.randbytes(3), b"9", b"\n", b"", b"file 0\n"])
        call = site.call().finish(honest[:at] + junk + honest[at + site.rng.randrange(3) :])
        assert call.status in (1, 3)  # the seal in it answers an old nonce
        assert site.pieces().items() >= before.items()
        assert set(os.listdir(site.folder)) == {
            *site.pieces(),
            "collected",
            "position",
            "unanswered",
        }
    assert (site.folder / "collected").read_bytes() == answered


def test_nothing_reaches_the_terminal_raw(site):
    noise = r"printf '\033[2J\233\0\r' >&2"
    for word in (b"unsealed ", b"failed ", b"\0"):
        reply = GREETING + word + HOSTILE + b"\t" + HOSTILE + b"\nend\n"
        assert_printable(site.call(before_reply=noise).finish(reply))
    call = site.call(before_reply=noise).finish(b"")
    assert_printable(call)
    assert r"ended early: \x1b[2J" in call.stderr
    assert set(os.listdir(site.folder)) == {"unanswered", "unreachable"}
    for note in site.folder.iterdir():
        assert note.read_text()[:-1].isprintable()


@pytest.mark.parametrize(
    "stalling",
    [
        "",
        "exec sleep 100 >&-",
        "exec yes >&2",
        "echo quicklog-logs-v1; exec yes gone",
        "trap '' TERM; sleep 100 & wait",
    ],
)
def test_a_host_cannot_hold_the_collector(site, stalling):
    call = site.call("--timeout", "1", "web01", before_reply=stalling)
    assert call.wire.recv(1) == b""  # ssh and its children are gone
    assert call.wait().status == 1 and "after 1 s" in call.stderr


def test_a_host_that_stays_connected_after_its_reply(site):
    call = site.call()
    call.send(site.serve(call.request))
    assert call.wait().status == 0


def test_endless_data_and_endless_files_are_cut_off(site):
    flood = "echo quicklog-logs-v1; echo file 0; exec yes $'data 4000\\n'$(printf %03999d 0)"
    call = site.call("--max-size", "1", "web01", before_reply=flood).wait()
    assert call.status == 1 and len(site.archived()) == (1 << 20) // 4000 * 4000
    call = site.call(before_reply="echo quicklog-logs-v1; exec yes file 0").wait()
    assert call.status == 1 and "over 1000 files" in call.stderr


def test_the_file_system_keeps_a_reserve(site):
    if subprocess.run(["unshare", "-rm", "true"], check=False).returncode:
        pytest.skip("no user namespaces, so no small file system")
    site.archive.mkdir()
    script = 'mount -t tmpfs -o size=4m none "$0"; "$@"; stat -f -c "free=%a/%b" "$0"'
    flood = "echo quicklog-logs-v1; echo file 0; exec yes $'data 4000\\n'$(printf %03999d 0)"
    wrapper = ["unshare", "-rm", "sh", "-c", script, site.archive]
    call = site.call(wrapper=wrapper, before_reply=flood).wait()
    free, total = map(int, re.search(r"free=(\d+)/(\d+)", call.stdout).groups())
    assert "nearly full" in call.stderr and 0.04 < free / total < 0.06


def test_a_signal_keeps_the_whole_lines_that_arrived(site):
    call = site.call()
    call.send(GREETING + b"file 0\n" + data(b"one\ntwo\nthr"))
    incoming = site.folder / ".incoming-00000001"
    wait_until(lambda: incoming.exists() and incoming.stat().st_size == 11)
    call.process.send_signal(signal.SIGTERM)
    assert call.wait().status == 1 and site.archived() == b"one\ntwo\n"


def test_an_answer_under_another_name(site):
    done = site.collect("--name", "db01", "web01", status=3)
    assert "answered by web01" in done.stderr and "--host db01 " in done.stdout


@pytest.mark.parametrize(
    "words",
    [
        ["--", "-oProxyCommand=x"],
        ["--name", "a", "--", "-v"],
        ["--name", "a", "root@-v"],
        ["--name", "a", "a b"],
        ["--name", "a", "$(x)"],
        ["--name", "a", "root@"],
        [".."],
        ["::1"],
        ["--name", "../a", "web01"],
        ["--name", ".", "web01"],
    ],
    ids=" ".join,
)
def test_names_that_could_be_options_or_paths(site, words):
    assert site.call(*words).wait().status == 2
    assert not site.archive.exists() and not site.ssh.with_suffix(".arguments").exists()


def test_no_option_lends_the_host_an_agent_or_a_prompt(site):
    site.collect("--ssh-option", "ForwardAgent=yes", "--ssh-option", "Port=2222", "root@web01")
    arguments = site.ssh.with_suffix(".arguments").read_text().splitlines()
    assert arguments[-3:] == ["--", "root@web01", "quicklog serve"]
    settings = subprocess.check_output(["ssh", "-G", "-F", "none", *arguments], text=True)
    assert {"forwardagent no", "batchmode yes", "port 2222"} <= set(settings.splitlines())


@pytest.mark.parametrize(
    ("command", "line"),
    [
        ("sh", REQUEST),
        ("", REQUEST),
        ("quicklog serve --log /etc/shadow", REQUEST),
        ("quicklog serve; id", REQUEST),
        ("quicklog serve", ""),
        ("quicklog serve", REQUEST[:-1]),
        ("quicklog serve", REQUEST * 2),
        ("quicklog serve", REQUEST.replace("v1", "v2")),
        ("quicklog serve", REQUEST.replace("aaaa", "a" * 100)),
        ("quicklog serve", REQUEST.replace("wait=1", "wait=3601")),
        ("quicklog serve", REQUEST.replace("=-", "=/etc/shadow")),
        ("quicklog serve", REQUEST.replace("=-", f"=9000:4097:{'0' * 64}")),
        ("quicklog serve", REQUEST.replace("=-", f"=1:2:{'0' * 64}")),
    ],
    ids=range(13),
)
def test_the_forced_command_takes_nothing_but_its_request(host, command, line):
    host.signer(state="open")
    host.env["SSH_ORIGINAL_COMMAND"] = command
    done = host.run("serve", input=line)
    assert (done.returncode, done.stdout, host.written("seal")) == (1, "", "")
    assert "quicklog collect" in done.stderr
