# SPDX-License-Identifier: MIT
"""Records are signed wherever the kernel logs them, and on whatever CPU."""

import re

import pytest
from guest.support import assert_intact, authentic_lines, count_events, program, slow
from guest.targets import (
    ARM64,
    DEFAULT,
    OLDER,
    authentic_contexts,
    load_context_logger,
    log_from,
    log_from_all,
    on_every_kernel,
    on_x86,
)

COUNT = 200


def portable_records(host):
    return int(host.signer_status()["signed_portable"])


@on_every_kernel
def test_each_context_is_signed(new_host, target, mode):
    host = target.host(new_host, mode, parallel=True)
    host.start()
    load_context_logger(host)
    assert host.signer_status()["backend"] in ("aesni", "vaes", "armv8")

    before = portable_records(host)
    host.run(log_from("task", COUNT))
    assert portable_records(host) == before
    # Vector registers are out of bounds there, so the portable code must step in.
    without_vectors = "fpu-busy" if target.arch == "x86_64" else "hardirq"
    host.run(log_from(without_vectors, COUNT))
    assert portable_records(host) == before + COUNT
    log_from_all(host, target.contexts, COUNT)

    report = host.verify()
    assert_intact(report)
    expected = dict.fromkeys(target.contexts, COUNT) | {"task": 2 * COUNT}
    assert authentic_contexts(host, report) == expected | {without_vectors: 2 * COUNT}


@pytest.mark.slow
@on_every_kernel
def test_a_programs_vector_registers_are_unharmed(new_host, target):
    host = target.host(new_host, programs=(program("hold-vectors", target.arch),))
    host.start()
    load_context_logger(host, pause_us=1000)
    # Signing happens in the program's own system calls, and in interrupts on its CPU.
    loggers = [host.spawn(f"exec {log_from(name, 10**9, 1)}") for name in ("softirq", "hardirq")]
    host.run("taskset 2 hold-vectors /srv/data/file 300")
    host.run(f"kill {loggers[0]} {loggers[1]}")
    host.wait_for(f"[ ! -d /proc/{loggers[0]} -a ! -d /proc/{loggers[1]} ]")

    report = host.verify()
    assert_intact(report)
    assert count_events(authentic_lines(host, report)) == 300
    contexts = authentic_contexts(host, report)
    assert min(contexts["softirq"], contexts["hardirq"]) >= 10


@pytest.mark.slow
@on_x86
def test_netfilter_logs_packets_from_softirq(new_host, target):
    host = target.host(new_host, packages=("iptables",), drivers=("iptable_filter", "xt_AUDIT"))
    host.start()
    host.run("iptables-legacy -A INPUT -i lo -p icmp -j AUDIT --type accept")
    host.run(f"workload /srv/data/file 300 & ping -q -A -c {COUNT} 127.0.0.1; wait $!")
    report = host.verify()
    assert_intact(report)
    lines = authentic_lines(host, report)
    assert sum(line.startswith(b"type=NETFILTER_PKT ") for line in lines) == 2 * COUNT
    assert count_events(lines) == 300


@pytest.mark.slow
@on_x86
def test_a_cpu_without_aes(new_host, target):
    host = target.host(new_host, cpu="max,-aes,-vaes", parameters=("quicklog.backend=aesni",))
    host.start()
    host.workload(COUNT)
    report = host.verify()
    assert_intact(report)
    assert count_events(authentic_lines(host, report)) == COUNT
    status = host.signer_status()
    assert (status["backend"], status["signed_portable"]) == ("portable", status["signed"])
    assert "ignoring backend=aesni" in host.console()


@pytest.mark.slow
@on_every_kernel
def test_cpus_come_and_go_under_load(new_host, target):
    host = target.host(new_host, cpus=3, parallel=True, parameters=("quicklog.tick=1",))
    host.start()
    load_context_logger(host, pause_us=10000)
    # In all, fewer records than the backlog holds: an interrupt cannot wait for room.
    host.spawn(
        f"{log_from('hardirq', 1000, 1)} & {log_from('softirq', 1000, 2)} &\n"
        "taskset 1 workload /srv/data/file 1000; wait; touch /tmp/done"
    )
    # A timer starts on its CPU, and moves when that goes away.
    for context in ("hardirq", "softirq"):
        host.wait_for(f"grep -q context={context} /var/log/audit/audit.log")
    for cpu in [1, 2] * 5:
        switch = f"/sys/devices/system/cpu/cpu{cpu}/online"
        host.run(f"echo 0 >{switch}; sleep 0.1; echo 1 >{switch}; workload /srv/data/file 30")
    host.wait_for("[ -e /tmp/done ]")

    report = host.verify()
    assert_intact(report)
    assert count_events(authentic_lines(host, report)) == 1300
    assert authentic_contexts(host, report) == {"hardirq": 1000, "softirq": 1000}


@pytest.mark.parametrize("target", [DEFAULT, slow(OLDER), slow(ARM64)], ids=str)
def test_the_kunit_suites_pass(new_host, target):
    host = target.host(new_host, parameters=("kunit.enable=1", "kunit.autorun=1"))
    host.boot()
    messages = host.run("dmesg").stdout
    assert not re.search(r"\bnot ok\b", messages), messages
    for suite in ("quicklog", "audit-text"):
        assert re.search(rf"# {suite}: pass:[1-9]\d* fail:0 skip:0 ", messages), messages
