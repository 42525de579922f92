# SPDX-License-Identifier: MIT
"""What the signer does when it has no memory, or no keys left in a segment."""

import pytest
from guest.signed_log import read_segments
from guest.support import assert_intact
from guest.targets import DEBUG, authentic_contexts, load_context_logger, log_from, on_x86
from qlguest.audited_host import CONTROL

pytestmark = pytest.mark.slow

SEGMENT_MAX = 65536
FAILSLAB = "/sys/kernel/debug/failslab"


def start_with_failslab(new_host, mode, parameters, probability, atomic_only):
    """Allocations then fail in the tasks that ask for it."""
    parameters += ("quicklog.tick=86400",)
    host = DEBUG.host(new_host, mode, parameters=parameters, memory_mib=768)
    host.start()
    load_context_logger(host)
    host.run(
        f"mount -t debugfs debugfs /sys/kernel/debug; cd {FAILSLAB}\n"
        f"echo 0 >verbose; echo Y >task-filter; echo {int(atomic_only)} >ignore-gfp-wait\n"
        f"echo -1 >times; echo {probability} >probability"
    )
    host.seal()
    return host


def log_with_failures(host, count):
    """The files are opened first, so that only logging meets the failures."""
    host.run(
        "exec 3>/proc/log-from/task 4>/proc/self/make-it-fail\n"
        f"echo 1 >&4; echo {count} >&3; echo 0 >&4",
        timeout=1200,
    )


def test_a_segment_goes_on_when_its_seal_has_no_buffer(new_host, mode):
    host = start_with_failslab(new_host, mode, ("quicklog.segment_size=16",), 100, atomic_only=True)
    log_with_failures(host, 100)
    assert host.signer_status()["records"] == "100"
    host.run(log_from("task", 1))
    report = host.verify()
    assert_intact(report)
    fields = read_segments(report.log)[-2].fields
    assert (fields["n"], fields["why"]) == ("101", "full")


def test_records_without_memory_are_counted_as_dropped(new_host, mode):
    host = start_with_failslab(new_host, mode, ("quicklog.segment_size=8",), 15, atomic_only=False)
    log_with_failures(host, 500)
    report = host.verify()
    assert (report.verdict, report.kinds) == ("incomplete", {"lost"})
    status = host.signer_status()
    assert status["faults"] == "0"
    assert authentic_contexts(host, report)["task"] + int(status["dropped"]) == 500


def test_a_request_without_memory_changes_nothing(new_host):
    host = start_with_failslab(new_host, "groups", (), 0, atomic_only=False)
    first, refused = int(host.signer_status()["segment"]), 0
    for nth in range(1, 13):
        script = f"exec 3>{CONTROL}/seal; echo {nth} >/proc/self/fail-nth; echo - >&3"
        result = host.run(script, check=False)
        refused += result.status != 0
        assert result.status == 0 or "allocate memory" in result.stderr
    # A seal and its EOE take two allocations each.
    assert 4 <= refused < 12
    assert int(host.signer_status()["segment"]) == first + 12 - refused
    assert_intact(host.verify())


@on_x86
def test_an_unopened_stream_outlasts_a_segments_keys(new_host, target):
    host = target.host(new_host)
    host.start(open_stream=False)
    load_context_logger(host)
    host.enroll()
    assert host.signer_status()["records"] == "0"
    host.run(log_from("task", SEGMENT_MAX))
    status = host.signer_status()
    assert (status["segment"], status["records"], status["faults"]) == ("0", "65536", "0")
    host.run(log_from("task", 10))
    status = host.signer_status()
    assert (status["segment"], status["records"], status["faults"]) == ("1", "10", "1")

    host.run("quicklog open")
    report = host.verify()
    # Segment 0 was never sealed, so nothing proves the log's start, or those records.
    assert (report.verdict, report.kinds) == ("incomplete", {"open-start", "unsealed"})
    assert authentic_contexts(host, report) == {"task": 10}
