# SPDX-License-Identifier: MIT
"""Everything at once, under lockdep, KASAN and DEBUG_ATOMIC_SLEEP."""

import pytest
from guest.support import KERNEL_COMPLAINT, verify_with_later_records
from guest.targets import DEBUG, authentic_contexts, load_context_logger, log_from
from qlguest.audited_host import CONTROL

ROUNDS = 2


def disturb(host):
    host.run(f"echo - >{CONTROL}/seal; cat {CONTROL}/status; auditctl -s; auditctl -l")
    host.stop_auditd()
    host.start_auditd()
    host.signal_auditd("STOP")
    host.run(f"sleep 2; echo - >{CONTROL}/seal")
    host.signal_auditd("CONT")
    host.run("quicklog close --wait 300; quicklog open")
    host.stop_auditd("KILL")
    host.start_auditd()
    host.signal_auditd("HUP")
    host.run("cd /sys/devices/system/cpu/cpu1; echo 0 >online; echo 1 >online")


@pytest.mark.slow
def test_the_debug_kernel_stays_silent(new_host, mode):
    parameters = ("quicklog.segment_size=64", "quicklog.tick=1", "kunit.enable=1")
    host = DEBUG.host(
        new_host, mode, parameters=parameters, memory_mib=768, parallel=True, packages=("iptables",)
    )
    host.rules += ["-b 256"]  # low enough for writers to wait, and for interrupts to drop records
    host.start()
    load_context_logger(host, pause_us=200000)
    host.run("iptables-legacy -A INPUT -i lo -p icmp -j AUDIT --type accept")
    bursts = f"{log_from('task', 5)}; {log_from('fpu-busy', 5)}; workload /srv/data/file 10"
    jobs = [
        f"exec {log_from('hardirq', 10**9, 1)}",
        f"exec {log_from('softirq', 10**9, 0)}",
        "exec ping -q -i 0.5 127.0.0.1",
        f"while sleep 2; do {bursts}; done",
    ]
    processes = [host.spawn(job, output="/dev/null") for job in jobs]
    for _ in range(ROUNDS):
        disturb(host)
    for process in processes:
        host.run(f"kill {process}; while [ -d /proc/{process} ]; do sleep 0.1; done")
    host.wait_for(f"grep -q queued=0 {CONTROL}/status")
    host.run("auditctl -b 8192")

    report = verify_with_later_records(host)
    assert report.verdict in ("intact", "incomplete"), report
    assert set(authentic_contexts(host, report)) == set(DEBUG.contexts)
    assert not KERNEL_COMPLAINT.search(host.run("dmesg").stdout)
    # Lockdep turns itself off at its first finding, or when its tables are full.
    assert host.run("grep debug_locks: /proc/lockdep_stats").stdout.split() == ["debug_locks:", "1"]
    assert "CONFIG_KASAN=y" in (host.machine.kernel.parent / "config").read_text()
