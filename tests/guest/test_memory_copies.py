# SPDX-License-Identifier: MIT
"""Hibernation and VM forks copy the kernel's memory. No stream may live on in a copy."""

import dataclasses
import shlex
import shutil
import time

import pytest
from guest.key_history import KeyHistory, Secret, words
from guest.support import assert_intact, authentic_lines, count_events
from guest.targets import SMALL_MACHINE, on_x86
from qlguest.audited_host import CONTROL
from reference.primitives import leaf

pytestmark = pytest.mark.slow

CANARY = bytes.fromhex("9b1c7e52d0a4f368")
NO_TICKS = ("quicklog.tick=86400", "quicklog.idle_tick=86400")


def hibernating_host(new_host, target, swap):
    with swap.open("wb") as file:
        file.truncate(256 << 20)
    drive = ("-drive", f"file={swap},format=raw,if=none,id=swap,cache=unsafe")
    host = target.host(
        new_host,
        parameters=("resume=/dev/vdb", "hibernate=nocompress", *NO_TICKS),
        qemu_arguments=(*drive, "-device", "virtio-blk-pci,drive=swap"),
    )
    host.start()
    host.run("mkswap /dev/vdb; swapon /dev/vdb")
    host.write("/tmp/canary", CANARY)
    host.workload(300)
    return host


def hibernate(host):
    host.spawn("sleep 0.5; echo disk >/sys/power/state; touch /tmp/resumed")
    host.wait_for_exit()


def resume_and_verify(host):
    host.boot()
    host.wait_for("[ -e /tmp/resumed ]")
    status = host.signer_status()
    assert (status["state"], status["segment"], status["host"]) == ("unopened", "0", "-")
    host.workload(100)
    host.run("quicklog open")
    report = host.verify()
    assert count_events(authentic_lines(host, report)) == 400
    return report


@on_x86
def test_hibernation_erases_an_open_stream_first(new_host, target, tmp_path):
    swap = tmp_path / "swap"
    host = hibernating_host(new_host, target, swap)
    history = KeyHistory(host, host.verify().log)
    # Nothing has been signed since that seal, so this is the state that hibernation meets.
    segment = int(host.signer_status()["segment"])
    present = [leaf(history.roots[0], segment), *history.stream_cursor((0, segment))]
    history.secrets |= dict.fromkeys(words(b"".join(present)), Secret(0, "the present state"))
    history.secrets[CANARY] = Secret(0, "the canary")

    def unpublished_in(file):
        found = history.find(file)
        return {secret.name for *_, secret in found} - {"published", "the host's cursor"}

    assert "the present state" in unpublished_in(host.dump_memory(tmp_path / "memory"))
    (tmp_path / "memory").unlink()
    hibernate(host)
    assert unpublished_in(swap) == {"the canary"}

    report = resume_and_verify(host)
    assert (report.verdict, report.kinds) == ("incomplete", {"unclosed"})
    swap.unlink()


@on_x86
def test_closing_before_hibernation_keeps_the_log_intact(new_host, target, tmp_path):
    host = hibernating_host(new_host, target, tmp_path / "swap")
    host.run("quicklog close --wait 120")
    hibernate(host)
    assert_intact(resume_and_verify(host))
    (tmp_path / "swap").unlink()


def with_generation(host, number, *more):
    device = ("-device", f"vmgenid,guid=00000000-0000-4000-8000-{number:012}")
    host.machine = dataclasses.replace(host.machine, qemu_arguments=(*device, *more))


def save_machine(host, folder):
    host.qmp("stop")
    host.qmp("migrate", uri=f"exec:cat >{shlex.quote(str(folder / 'saved-memory'))}")
    while (status := host.qmp("query-migrate")["status"]) != "completed":
        assert status != "failed"
        time.sleep(0.1)
    host.power_cut()
    shutil.copy(host.disk, folder / "saved-disk")


def restore_machine(host, folder, generation):
    host.power_cut()
    shutil.copy(folder / "saved-disk", host.disk)
    source = f"exec:cat {shlex.quote(str(folder / 'saved-memory'))}"
    with_generation(host, generation, "-incoming", source)
    host.boot(wait=False)
    while host.qmp("query-status")["status"] == "inmigrate":
        time.sleep(0.1)
    host.qmp("cont")


@on_x86
def test_each_fork_of_a_machine_gets_a_stream_of_its_own(new_host, target, tmp_path):
    host = target.host(new_host, parameters=NO_TICKS, **SMALL_MACHINE)
    with_generation(host, 1)
    host.start()
    host.workload(300)
    host.seal()
    save_machine(host, tmp_path)

    restore_machine(host, tmp_path, generation=1)  # a migration, which is no fork
    host.workload(100)
    assert_intact(host.verify())

    roots = set()
    for generation in (2, 3):
        restore_machine(host, tmp_path, generation)
        host.wait_for(f"grep -q state=unopened {CONTROL}/status", timeout=60)
        host.workload(100)
        host.run("quicklog open")
        report = host.verify()
        assert (report.verdict, report.kinds) == ("incomplete", {"unclosed"})
        assert count_events(authentic_lines(host, report)) == 400
        roots |= set(KeyHistory(host, report.log).roots.values())
    assert len(roots) == 3
    (tmp_path / "saved-memory").unlink()
