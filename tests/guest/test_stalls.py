# SPDX-License-Identifier: MIT
"""However auditd fails, the signer neither freezes the host, nor panics it, nor fills its memory.

The guests' clocks count instructions, so their seconds do not depend on this machine's load. Such a
clock leaps ahead between two commands, so whatever is timed is one script.
"""

import pytest
from guest.support import (
    assert_intact,
    authentic_lines,
    count_events,
    program,
    slow,
    verify_with_later_records,
)
from guest.targets import (
    STOCK,
    load_context_logger,
    log_from,
    on_patched_x86,
    on_x86,
)
from qlguest.audited_host import CONTROL, LOG_FOLDER, WATCHED_FILE

DEBIAN_WAIT = "auditctl --backlog_wait_time 60000"  # jiffies, so 240 s
NO_AUDIT_1 = ("audit_backlog_limit=8192",)
PRELUDE = f"""
auditd=$(cat /run/auditd.pid)
now() {{ cut -d. -f1 /proc/uptime; }}
queued() {{ sed -n s/^queued=//p {CONTROL}/status; }}
stop_auditd() {{ kill $auditd; while [ -d /proc/$auditd ]; do sleep 0.05; done; }}
"""
on_each_failure = pytest.mark.parametrize(
    "failure", ["stop_auditd", "kill -STOP $auditd"], ids=["gone", "stalled"]
)
on_modules = pytest.mark.parametrize("target", [*map(slow, STOCK)], ids=str)


def start(new_host, target, **options):
    host = target.host(new_host, icount=True, programs=(program("audit-client"),), **options)
    host.boot()
    # While the guest waits for its disk, its clock leaps too.
    host.run(f"mount -t tmpfs -o mode=700,size=200m log {LOG_FOLDER}")
    host.configure()
    host.start_auditd()
    host.enroll()
    host.run(f"quicklog open; auditctl {host.rules[0]}; {DEBIAN_WAIT}; auditctl -b 256")
    return host


def number_from(host, script):
    return int(host.run(PRELUDE + script).stdout.split()[-1])


def seconds_of_work(host, meanwhile=":"):
    """Stops auditd, and times twenty tasks that each log more than the queues hold."""
    return number_from(
        host,
        f"kill -STOP $auditd; began=$(now); ({meanwhile}) >/dev/null 2>&1 & helper=$!\n"
        f'for _ in $(seq 20); do workload {WATCHED_FILE} 30 & jobs="$jobs $!"; done\n'
        "wait $jobs; ended=$(now); kill $helper 2>/dev/null || true\n"
        "kill -CONT $auditd; sleep 1; echo $((ended - began))",
    )


def assert_lost_and_nothing_worse(host):
    host.run("auditctl -b 8192")
    report = verify_with_later_records(host)
    assert (report.verdict, report.kinds) == ("incomplete", {"lost"}), report


@on_x86
def test_a_stall_holds_tasks_for_15_seconds_and_the_next_stall_as_long(new_host, target):
    host = start(new_host, target)
    for _ in range(2):
        assert 14 <= seconds_of_work(host) <= 16
        host.seal()
    assert int(host.signer_status()["faults"]) > 0
    assert_lost_and_nothing_worse(host)


@pytest.mark.slow
@on_x86
def test_a_daemon_that_reads_now_and_then_gets_no_new_15_seconds(new_host, target):
    host = start(new_host, target)
    # Else the scheduler decides how many records auditd reads, each of which earns it time.
    host.run("renice -20 -p 1; renice 19 -p $(ls /proc/$(cat /run/auditd.pid)/task)")
    trickle = "while sleep 5; do kill -CONT $auditd; usleep 200; kill -STOP $auditd; done"
    assert 14 <= seconds_of_work(host, trickle) <= 22


@on_x86
@pytest.mark.parametrize(
    ("seconds", "parameters"), [(10, ()), slow(50, ("quicklog.max_stall=60",))]
)
def test_a_stall_within_the_bound_is_intact(new_host, target, seconds, parameters):
    host = start(new_host, target, parameters=parameters)
    for _ in range(2):
        assert seconds_of_work(host, f"sleep {seconds}; kill -CONT $auditd") >= seconds
    report = host.verify()
    assert_intact(report)
    assert count_events(authentic_lines(host, report)) == 2 * 20 * 30


@pytest.mark.slow
@on_x86
@on_each_failure
def test_f_2_does_not_panic_where_the_stock_kernel_drops_in_silence(new_host, target, failure):
    """An interrupt cannot wait for room in the backlog, and under -f 2 its loss is a panic."""
    host = start(new_host, target, audit_parameters=NO_AUDIT_1)
    load_context_logger(host, pause_us=10000)
    host.run(f"{PRELUDE}auditctl -f 2; {failure}; {log_from('softirq', 2000)}")
    host.run("kill -CONT $(pidof auditd) 2>/dev/null || auditd")
    assert_lost_and_nothing_worse(host)


@pytest.mark.slow
@on_x86
@on_each_failure
def test_b_0_makes_no_endless_queue_without_audit_1(new_host, target, failure):
    host = start(new_host, target, audit_parameters=NO_AUDIT_1)
    load_context_logger(host, pause_us=300)
    script = f"auditctl -b 0; {failure}; {log_from('softirq', 20000)}; sleep 1; queued"
    assert number_from(host, script) <= 16384 + 10


@on_patched_x86
def test_a_stall_that_begins_while_kauditd_sleeps_is_bounded_too(new_host, target):
    """A lower limit fills the hold queue, as do the unread records of a daemon that stops."""
    host = start(new_host, target)
    script = (
        f"stop_auditd; workload {WATCHED_FILE} 20; auditctl -b 64; began=$(now)\n"
        f"workload {WATCHED_FILE} 20; echo $(($(now) - began))"
    )
    assert 4 <= number_from(host, script) <= 6


@pytest.mark.slow
@on_patched_x86
def test_a_reused_pid_is_not_taken_for_a_starting_daemon(new_host, target):
    """A process that has just set audit up may be the next auditd, and is not made to wait."""
    host = start(new_host, target)
    load_context_logger(host)
    script = """
        echo 400 >/proc/sys/kernel/pid_max
        until [ $(sh -c 'echo $$') -ge 300 ]; do :; done
        stop_auditd
        setter=$(sh -c 'echo $$; exec auditctl -b 64 >/dev/null')
        until sh -c "[ \\$\\$ = $setter ] && >/tmp/reused && echo 1000 >/proc/log-from/task"; do
            :
        done >/dev/null 2>&1 &
        until [ -e /tmp/reused ]; do read -t 0.1 </tmp/silent || true; done
        sleep 1; queued
    """
    host.run("mkfifo /tmp/silent")
    assert 2 * 64 <= number_from(host, "exec 3<>/tmp/silent\n" + script) <= 2 * 64 + 10


@pytest.mark.slow
@on_x86
def test_a_second_daemon_that_is_refused_is_no_fault(new_host, target):
    host = start(new_host, target)
    host.workload(50)
    assert "File exists" in host.run("audit-client register", check=False).stderr
    host.workload(50)
    assert_intact(host.verify())
    assert host.signer_status()["faults"] == "0"


@on_modules
def test_no_seal_is_sent_to_a_daemon_that_may_be_stopping(new_host, target):
    host = start(new_host, target, parameters=("quicklog.tick=1",))
    meanwhile = f"echo - >{CONTROL}/seal; auditctl -m tick; sleep 1.3"
    assert number_from(host, f"stop_auditd; audit-client stopping-daemon '{meanwhile}'") == 0


def unload_during_a_stall(host, seconds):
    """Returns the report on the log, once the module is back and has opened a new stream."""
    took = number_from(
        host,
        f"auditctl -b 2048; kill -STOP $auditd; workload {WATCHED_FILE} 300\n"
        f"(sleep {seconds}; kill -CONT $auditd) & began=$(now); rmmod quicklog; ended=$(now)\n"
        "wait; auditctl -m unsigned; sleep 1; echo $((ended - began))",
    )
    assert took <= 17
    host.run("insmod /lib/boot-modules/*/quicklog.ko; quicklog open")
    return host.verify()


@on_modules
def test_unloading_waits_for_a_stalled_daemon(new_host, target):
    host = start(new_host, target)
    report = unload_during_a_stall(host, 10)
    assert_intact(report)
    assert count_events(authentic_lines(host, report)) == 300


@on_modules
def test_unloading_past_the_bound_leaves_an_unclosed_stream(new_host, target, mode):
    host = start(new_host, target, mode=mode)
    report = unload_during_a_stall(host, 40)
    assert report.verdict == "incomplete", report
    assert "unclosed" in report.kinds
    # Only the seals are withheld. The records arrive, as they would from a stock kernel.
    assert count_events(host.read(f"{LOG_FOLDER}/audit.log").split(b"\n")) == 300
    assert "auditd did not take the stream's end" in host.console()
