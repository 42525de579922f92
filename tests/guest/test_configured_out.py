# SPDX-License-Identifier: MIT
"""With CONFIG_QUICKLOG=n, the patched kernel is the stock one."""

import re

import pytest
from qlguest import build_kernel
from qlguest.audited_host import CONTROL, WORKLOAD_RULE

pytestmark = pytest.mark.slow

VARYING = re.compile(rb"audit\([\d.:]+\)|\b(?:a[0-3]|p?pid|audit_pid|old|inode)=\w+")


def symbol_names(kernel):
    lines = (kernel.parent / "System.map").read_text().splitlines()
    # The compiler and the build number their own symbols.
    names = {line.split()[2].partition(".")[0] for line in lines}
    return {name for name in names if not name.startswith("__")}


def records_of_a_session(host):
    host.boot()
    assert host.run(f"ls {CONTROL}", check=False).status != 0
    host.configure()
    host.start_auditd()
    host.run(f"auditctl {WORKLOAD_RULE}; taskset 1 workload /srv/data/file 300")
    host.run("auditctl -m 'trailing spaces   '; auditctl -m the-end")
    host.wait_for("grep -q the-end /var/log/audit/audit.log")
    log = host.read("/var/log/audit/audit.log")
    host.power_cut()
    # The stock kernel can reorder records, and loses some as auditd starts.
    since_rule = log[log.index(b"op=add_rule") :].split(b"\n")
    return sorted(
        VARYING.sub(b"", line)
        for line in since_rule
        if b"workload" in line or b"type=USER " in line
    )


def test_no_code_of_the_patches_remains():
    stock, off = (symbol_names(build_kernel(flavour=name)) for name in ("stock", "off"))
    assert {name for name in off - stock if re.search("audit|quicklog|^ql_", name)} <= {
        "audit_count_lost"  # the body of audit_log_lost()
    }
    assert "kauditd_thread" in off


def test_the_log_is_as_on_the_stock_kernel(new_host):
    kernels = (build_kernel(flavour=name) for name in ("stock", "off"))
    stock, off = (records_of_a_session(new_host(kernel, product=False)) for kernel in kernels)
    assert len(stock) > 300
    assert off == stock
