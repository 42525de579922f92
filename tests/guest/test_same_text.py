# SPDX-License-Identifier: MIT
"""The cheaper ways to make a record give the stock kernel's bytes, in the patch and the module."""

import re

import pytest
from guest.support import program
from qlguest import build_kernel, signing_modules, stock_drivers, stock_kernel
from qlguest.audited_host import CONTROL, WORKLOAD_RULE

pytestmark = pytest.mark.slow

VARYING = re.compile(rb"audit\([\d.:]+\)|\b(?:a[0-3]|p?pid|audit_pid|old|inode)=[0-9a-f]+\b")
# Paths on either side of each buffer's size, plain and in hex, and records that outgrow theirs.
SESSION = f"""
auditctl {WORKLOAD_RULE}
auditctl -a always,exit -F arch=b64 -S execve,connect -F exe=/usr/bin/audit-client
taskset 1 workload /srv/data/file 300
for length in 100 116 117 118 119 140 255; do
    for letter in x ' '; do
        name=$(head -c $length /dev/zero | tr '\\0' "$letter")
        for depth in "$name" "$name/$name/$name" "$name/$name/$name/$name/$name/$name/$name"; do
            mkdir -p "/srv/data/$depth"; cd "/srv/data/$depth"
            echo >"$PWD/file"; cat absent 2>/dev/null || true
        done
    done
done
cd /
for length in 1 1500 1650 1700 5000; do
    head -c $length /dev/zero | tr '\\0' m | audit-client message 1005
    printf /absent | audit-client connect "$(head -c $length /dev/zero | tr '\\0' '\\377')"
done
auditctl -m the-end
"""


def symbol_names(kernel):
    lines = (kernel.parent / "System.map").read_text().splitlines()
    return {line.split()[2].partition(".")[0] for line in lines}


def records_of_a_session(new_host, kernel, **options):
    host = new_host(kernel, product=False, programs=(program("audit-client"),), **options)
    host.boot()
    signs = host.run(f"ls {CONTROL}", check=False).status == 0
    host.configure()
    host.start_auditd()
    host.run(SESSION)
    host.wait_for("grep -q the-end /var/log/audit/audit.log")
    log = host.read("/var/log/audit/audit.log")
    host.power_cut()
    # The stock kernel can reorder records, and loses some as auditd starts.
    lines = log[log.index(b"op=add_rule") :].split(b"\n")[1:]
    records = sorted(VARYING.sub(b"", line) for line in lines)
    assert len(records) > 1500
    assert max(map(len, records)) > 5000
    return signs, records


def test_without_the_option_no_signer_and_no_ordered_delivery_remain():
    signing, off = (symbol_names(build_kernel(flavour=name)) for name in ("default", "off"))
    ours = re.compile("quicklog|^ql_|kauditd_ordered_thread")
    assert any(map(ours.search, signing))
    assert not any(map(ours.search, off))
    assert {"kauditd_thread", "audit_format_simple"} <= off


def test_the_patched_kernel_writes_what_the_stock_one_does(new_host):
    stock, off = (
        records_of_a_session(new_host, build_kernel(flavour=name)) for name in ("stock", "off")
    )
    assert off == stock
    assert records_of_a_session(new_host, build_kernel(), mode="aggregate") == (True, stock[1])


@pytest.mark.parametrize("version", ["6.12", "6.1"])
def test_the_module_writes_what_the_stock_kernel_does(new_host, version):
    stock, signed = (
        records_of_a_session(new_host, stock_kernel(version), mode="aggregate", modules=modules)
        for modules in (stock_drivers(version), signing_modules(version))
    )
    assert (stock[0], signed[0]) == (False, True)
    assert signed[1] == stock[1]
