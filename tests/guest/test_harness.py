# SPDX-License-Identifier: MIT
"""Only a crash of QEMU itself earns a guest a second boot."""

import signal

import pytest
from qlguest import guest
from qlguest.qemu import GuestError, Qemu


@pytest.fixture
def deaths(monkeypatch):
    """The signals that end the next runs of QEMU."""
    signals = []

    def start(*arguments):
        qemu = Qemu(*arguments)
        if signals:
            qemu.process.send_signal(signals.pop(0))
        return qemu

    monkeypatch.setattr(guest, "Qemu", start)
    return signals


def test_a_crash_of_qemu_is_announced_and_the_guest_boots(new_host, deaths):
    host = new_host()
    deaths.append(signal.SIGSEGV)
    with pytest.warns(UserWarning, match="QEMU crashed"):
        host.boot()
    assert host.run("echo up").stdout == "up\n"


def test_any_other_death_fails(new_host, deaths):
    deaths.append(signal.SIGKILL)
    with pytest.raises(GuestError, match="status is -9"):
        new_host().boot()
