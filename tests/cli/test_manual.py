# SPDX-License-Identifier: MIT
"""Option parsing, and that --help, the man pages and shell completion say the same."""

import os
import pty
import re
import select
import subprocess

import pytest

OPTION = r"--[a-z][a-z-]*"


def section(text, start, end):
    return text.partition(start)[2].partition(end)[0]


def listed_options(help_text):
    return set(re.findall(f"(?m)^  ({OPTION})", section(help_text, "Options:", "Examples:")))


def documented_options(page):
    text = section(page.read_text().replace("\\-", "-"), ".SH OPTIONS", "\n.SH")
    own = set(re.findall(rf"\.TP\n\.BI? ({OPTION})", text))
    if "Those of\n.BR quicklog-verify" in text:
        return own | documented_options(page.with_name("quicklog-verify.1"))
    return own


def first_words(helps):
    return {name.split()[0] for name in helps}


@pytest.fixture(scope="module")
def helps(quicklog):
    listing = section(quicklog("--help").stdout, "Commands:", "Options:")
    names = re.findall(r"(?m)^  (\w+(?: \w+)?)  ", listing)
    assert {"keygen", "enroll", "open", "close", "seal", "status", "verify", "cat"} <= set(names)
    return {name: quicklog(*name.split(), "--help").stdout for name in names}


def test_every_command_and_option_has_its_man_page(helps, repository):
    pages = repository / "docs/man"
    overview = (pages / "quicklog.1").read_text()
    for name, text in helps.items():
        page = f"quicklog {name}".replace(" ", "-")
        assert f"{page} (1)" in overview.replace("\\-", "-")
        assert documented_options(pages / f"{page}.1") == listed_options(text) - {"--help"}


def test_the_plugin_has_its_man_page(build, repository):
    text = subprocess.check_output([build / "quicklog-plugin", "--help"], text=True)
    assert documented_options(repository / "docs/man/quicklog-plugin.8") == listed_options(text)


def test_man_pages_are_well_formed(repository):
    pages = sorted((repository / "docs/man").iterdir())
    subprocess.run(["mandoc", "-Tlint", "-Wwarning", *pages], check=True)


def test_examples_use_options_that_exist(helps, repository):
    names = "|".join(sorted(helps, key=len, reverse=True))
    texts = [*helps.values(), *(p.read_text() for p in (repository / "docs/man").iterdir())]
    for text in texts:
        for name, rest in re.findall(
            rf"quicklog ({names})\b([^|;&\n`]*)", text.replace("\\-", "-")
        ):
            assert set(re.findall(OPTION, rest)) <= listed_options(helps[name])
    assert all(f"quicklog {name}" in text.partition("Examples:")[2] for name, text in helps.items())


@pytest.fixture
def complete_in_bash(quicklog, repository):
    script = """source "$1"; shift; COMP_WORDS=("$@") COMP_CWORD=$(($# - 1))
        _quicklog "$1" "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"; echo "${COMPREPLY[@]}" """
    source = repository / "cli/completion/quicklog.bash"

    def complete(*words):
        command = ["bash", "-c", script, "-", source, quicklog.path, *words]
        return set(subprocess.check_output(command, text=True, cwd=repository).split())

    return complete


def test_bash_completion(helps, complete_in_bash):
    assert complete_in_bash("") == first_words(helps) | {"--help", "--version"}
    for name, text in helps.items():
        assert name.split()[-1] in complete_in_bash(*name.split()[:-1], "")
        assert complete_in_bash(*name.split(), "--") == listed_options(text)
    assert complete_in_bash("enroll", "tests/vec") == {"tests/vectors.txt"}
    assert complete_in_bash("open", "--state", "=", "docs/m") == {"docs/man"}
    assert complete_in_bash("seal", "--nonce", "") == set()


def test_zsh_completion(helps, quicklog, repository):
    """Types into a real shell, and reads what it lists."""
    ours, theirs = pty.openpty()
    settings = {"PATH": f"{quicklog.path.parent}:{os.environ['PATH']}", "TERM": "dumb"}
    streams = {"stdin": theirs, "stdout": theirs, "stderr": theirs}
    shell = subprocess.Popen(["zsh", "-fi"], env=settings, start_new_session=True, **streams)

    def type_and_expect(keys, words):
        os.write(ours, keys.encode())
        seen = ""
        while not all(word in seen for word in words):
            assert select.select([ours], [], [], 30)[0], seen
            seen += os.read(ours, 4096).decode(errors="replace")

    try:
        setup = f"fpath+=('{repository}/cli/completion'); autoload compinit; compinit -uD"
        type_and_expect(f"{setup}; LISTMAX=999; LINES=999; echo $((6*7))ready\n", ["42ready"])
        type_and_expect("quicklog \t", first_words(helps))
        for name, text in helps.items():
            type_and_expect(f"\x15quicklog {name} --\t", listed_options(text))
    finally:
        shell.kill()
        shell.wait()
        os.close(ours)
        os.close(theirs)


@pytest.mark.parametrize(
    ("words", "complaint"),
    [
        ("", "Usage"),
        ("frobnicate", "unknown command"),
        ("public", "second word"),
        ("public frobnicate", "public verify"),
        ("open --stat x", "unknown option"),
        ("open -x", "unknown option"),
        ("open --state", "needs a value"),
        ("open --state=", "needs a value"),
        ("open --state a --state=b", "twice"),
        ("status --json=yes", "takes no value"),
        ("open now", "unexpected argument"),
        ("keygen", "needs NAME"),
        ("seal --wait -1", "takes a number"),
        ("seal --wait 99999999999999999999", "takes a number"),
    ],
)
def test_usage_errors(host, words, complaint):
    done = host.run(*words.split())
    assert (done.returncode, done.stdout) == (2, "")
    assert complaint in done.stderr


def test_lost_output_is_an_error(quicklog):
    assert re.fullmatch(r"quicklog \d+\.\d+\.\d+\n", quicklog("--version").stdout)
    with open("/dev/full", "w") as full:
        assert quicklog("--version", stdout=full).returncode == 2
    closed = ["sh", "-c", 'exec "$0" --version >&-', quicklog.path]
    assert subprocess.run(closed, check=False, capture_output=True).returncode == 2
