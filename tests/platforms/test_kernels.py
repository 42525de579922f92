# SPDX-License-Identifier: MIT
"""The signer on the kernels beyond Debian 12's: every kind of record, the race, and erasure."""

import dataclasses
import tempfile
from pathlib import Path

import pytest
from guest import test_contexts, test_erasure, test_race
from guest.support import assert_intact, authentic_lines, count_events
from guest.targets import Target, load_context_logger, log_from_all
from guest.test_erasure import GROUPS, dumps  # noqa: F401
from guest.test_module import refusal
from qlguest import build_stock_modules, stock_drivers, stock_kernel
from qlguest.packages import output_of
from qlguest.paths import SCRIPTS

# QEMU 7.2 computes VAES wrongly, so these also show the fall-back to aesni.
DEBIAN_13 = Target("trixie", flavour="module", suite="trixie")
NEWEST = Target("newest", flavour="module", suite="trixie")
ARM64 = Target("6.12-arm64", "arm64", "module")
NEWEST_PATCHED = Target("7.3", suite="trixie")
VECTOR_CODE = {"x86_64": "aesni", "arm64": "armv8"}

on_each = pytest.mark.parametrize("target", [DEBIAN_13, NEWEST, ARM64, NEWEST_PATCHED], ids=str)


def check_every_kind_is_signed(host, target):
    """LOGIN, USER and CONFIG_CHANGE come from inside audit.c, where a compiler splits functions."""
    host.start()
    host.workload(300)
    host.run("auditctl -m hello; auditctl -b 9000; echo 1000 >/proc/self/loginuid")
    host.run("auditctl -a always,exit -F arch=b64 -S execve -k run; /bin/true " + "x" * 20000)
    host.run("auditctl -D -k run")
    load_context_logger(host)
    log_from_all(host, target.contexts, 50)
    host.seal()  # with the module, a restart loses what auditd has not read
    host.stop_auditd()
    host.start_auditd()
    report = host.verify()
    assert_intact(report)
    lines = authentic_lines(host, report)
    assert count_events(lines) == 300
    kinds = {line.split()[0].removeprefix(b"type=").decode() for line in lines}
    assert {"LOGIN", "USER", "CONFIG_CHANGE", "SYSCALL", "EXECVE", "PATH", "PROCTITLE"} <= kinds
    assert sum(b"op=test context=" in line for line in lines) == 50 * len(target.contexts)
    status = host.signer_status()
    assert (status["faults"], status["dropped"]) == ("0", "0")
    return status


@on_each
def test_every_kind_of_record_is_signed(new_host, target):
    host = target.host(new_host)
    assert check_every_kind_is_signed(host, target)["backend"] == VECTOR_CODE[target.arch]
    assert host.run("auditctl -v").stdout.split()[-1][0] == ("4" if target.suite else "3")
    assert "leaving" not in host.run("dmesg | grep quicklog:").stdout


@on_each
def test_the_race(new_host, target, tmp_path):
    test_race.test_only_the_kernel_signer_sees_changes_in_the_queue(
        new_host, target, "groups", tmp_path
    )


@on_each
def test_keys_are_erased(new_host, target, dumps):  # noqa: F811
    test_erasure.test_no_past_secret_is_left(
        new_host, target, VECTOR_CODE[target.arch], GROUPS, dumps
    )


def test_vaes_signs_inside_a_kernel(new_host):
    target = dataclasses.replace(DEBIAN_13, new_qemu=True)
    status = check_every_kind_is_signed(target.host(new_host), target)
    assert status["backend"] == "vaes"
    assert int(status["signed_portable"]) < int(status["signed"]) / 10


def test_vaes_leaves_no_key(new_host, dumps):  # noqa: F811
    target = dataclasses.replace(DEBIAN_13, new_qemu=True)
    test_erasure.test_no_past_secret_is_left(new_host, target, "vaes", GROUPS, dumps)


def test_the_newest_patched_kernel_passes_its_kunit_suites(new_host):
    test_contexts.test_the_kunit_suites_pass(new_host, NEWEST_PATCHED)


def test_a_module_whose_hook_misses_records_refuses_to_load(new_host):
    with tempfile.TemporaryDirectory() as folder:
        output_of(SCRIPTS / "export-module", folder)
        hooks = Path(folder) / "module/intercept.c"
        hooks.write_text(hooks.read_text().replace('"skb_queue_tail"', '"skb_queue_head"'))
        (module,) = build_stock_modules(Path(folder), "6.1")
    host = new_host(stock_kernel("6.1"), programs=(module,), modules=stock_drivers("6.1"))
    assert "a test record did not reach the signer" in refusal(host, module)
