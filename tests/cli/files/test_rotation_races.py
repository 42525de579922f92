# SPDX-License-Identifier: MIT
"""Whatever a signer does between the steps of a rotation, its log is not tampered."""

import os
import random
import signal
import subprocess
from pathlib import Path

import pytest
from signed_files import lines

ROUNDS = 3 * int(os.environ.get("QUICKLOG_ROUNDS", "14"))
FILES = {"log": "app.log", "seals": "app.log.seals"}


class Race:
    """Plays logrotate one step at a time, so that each order of events can be forced."""

    def __init__(self, site, *options):
        self.site, self.options = site, ("--delay", "999", *options)
        self.signer, self.sent, self.age = None, 0, 99

    def play(self, steps):
        """Returns the outcome of an audit after them."""
        for step in ["write 3", "ask", *steps.split(", ")]:
            name, *arguments = step.split()
            getattr(self, name)(*(FILES.get(each, each) for each in arguments))
        self.site.ask("app.log")
        return self.site.verify().outcome

    def write(self, count):
        self.signer = self.signer or self.site.start(*self.options)
        self.signer.send(lines(self.sent, int(count)))
        self.sent += int(count)

    def ask(self):
        self.site.ask("app.log", nonce="f" * 16)

    def stop(self):
        assert not self.signer or self.signer.finish() == (0, b"")
        self.signer = None

    def kill(self):
        if self.signer:
            self.signer.finish(signal.SIGKILL)
        self.signer = None

    def aside(self, name):
        self.age -= 1
        return self.site / f"{name}.{self.age}"

    def copy(self, name, missed="0"):
        """A copy that races with a write ends in the middle of that write."""
        content = (self.site / name).read_bytes()
        self.aside(name).write_bytes(content[: len(content) - int(missed)])

    def truncate(self, name):
        os.truncate(self.site / name, 0)

    def rename(self, name):
        (self.site / name).rename(self.aside(name))
        (self.site / name).touch()


@pytest.fixture
def attributes(tmp_path):
    try:
        os.setxattr(tmp_path, "user.test", b"")
    except OSError:
        pytest.skip("needs a file system with extended attributes")


CUT_LOG = "copy log, write 2, truncate log"


@pytest.mark.parametrize(
    ("steps", "kinds"),
    [
        (f"{CUT_LOG}, copy seals, write 1, truncate seals", "lost"),
        (f"{CUT_LOG}, copy seals, write 12, truncate seals, write 2", "lost"),
        (f"{CUT_LOG}, copy seals, write 12, truncate seals, {CUT_LOG}", "lost"),
        (f"{CUT_LOG}, rename log", "lost"),
        ("copy seals, write 2, truncate seals, rename seals", "lost"),
        ("copy log, write 2, stop, truncate log", "lost"),
        ("stop, copy log, write 2, stop, truncate log, write 2", "lost"),
        ("write 4, copy log 3, kill, ask, truncate log, write 1", "lost unclosed"),
        (f"rename log, write 1, kill, {CUT_LOG}, write 1, kill, rename log", "lost unclosed"),
    ],
)
def test_known_races(site, attributes, steps, kinds):
    assert Race(site, "--segment", "2").play(steps) == f"incomplete {kinds}"


def random_steps(rng):
    """Leaves out the accidents that docs/files.md says cannot be told from tampering."""

    def meanwhile(*more):
        events = [*(f"write {count}" for count in (1, 2, 5, 12)), "ask", *more]
        return rng.choices(events, k=rng.randrange(3))

    steps = []
    for _ in range(rng.randrange(1, 4)):
        is_renamed = rng.random() < 0.25
        for name in rng.choice([["log"], ["log", "seals"], ["log", "seals"], ["seals", "log"]]):
            steps += meanwhile("stop", "kill")
            if is_renamed:
                steps += ["ask", f"rename {name}"]
                continue
            steps += ["write 1", "ask"] if name == "seals" else []
            steps += rng.choice([[f"copy {name}"], ["write 4", f"copy {name} 3"]])
            steps += meanwhile() if name == "seals" else meanwhile("stop", "kill")
            steps += [f"truncate {name}"]
    return ", ".join(steps + meanwhile("stop", "kill"))


@pytest.mark.parametrize("seed", range(ROUNDS))
def test_random_races(site, attributes, seed):
    rng = random.Random(seed)
    race = Race(site, "--segment", rng.choice("1249"), *["--encrypt"] * rng.randrange(2))
    steps = random_steps(rng)
    assert set(race.play(steps).split()[1:]) <= {"lost", "unclosed"}, steps


@pytest.fixture(scope="session")
def interrupter(tmp_path_factory):
    library = tmp_path_factory.mktemp("interrupt") / "interrupt.so"
    command = ["cc", "-D_GNU_SOURCE", "-D_FILE_OFFSET_BITS=64", "-shared", "-fPIC", "-o", library]
    subprocess.run([*command, Path(__file__).with_name("interrupt.c")], check=True)
    return library


ROTATIONS = {
    "copytruncate": ("cp {0} {0}.1", ": >{0}"),
    "create": ("mv {0} {0}.1 && touch {0}", "gzip {0}.1"),
}


@pytest.mark.parametrize("name", FILES.values())
@pytest.mark.parametrize("how", ROTATIONS)
@pytest.mark.parametrize("call", range(4, 24))
def test_a_rotation_between_two_system_calls(site, interrupter, name, how, call):
    rng = random.Random(f"{ROUNDS} {name} {how} {call}")
    first, second = (command.format(name) for command in ROTATIONS[how])
    settings = os.environ | {
        "LD_PRELOAD": str(interrupter),
        "ROTATED": name,
        f"BEFORE_CALL_{max(0, call - rng.randrange(1, 12))}": first,
        f"BEFORE_CALL_{call}": f"{second} && rm armed",
    }
    options = ["--segment", "2", "--delay", "999", *["--encrypt"] * rng.randrange(2)]
    signer = site.start(*options, env=settings)
    signer.send(lines(0, 2))
    site.write("armed", b"")
    for number in range(1, 99):
        signer.send(lines(3 * number, 3))
        site.ask("app.log", nonce=f"{number:016}")
        if not (site / "armed").exists():
            break
    assert number < 98
    assert site.verify(nonce=f"{number:016}").outcome in ("intact", "incomplete lost")
