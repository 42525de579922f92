# SPDX-License-Identifier: MIT
"""Boots kernels in QEMU, for the demo, the tests and the benchmarks.

`Guest` is a machine with busybox, auditd's programs and ours. Its root is in memory, and /var is
an ext4 disk that survives reboots. `AuditedHost` is a Guest that runs auditd and signs its log:

    with AuditedHost(folder, Machine(build_kernel("6.1"), parameters=("quicklog.tags=1",))) as host:
        host.start()                     # boot, auditd, enrol (the first time), open
        host.workload(events=1000)       # four records an event, from every CPU
        host.run("auditctl -s").stdout   # raises on failure, unless check=False
        host.stop()                      # close, stop auditd, power off
        host.start()
        assert host.verify().verdict == "intact"   # nonce, copy of the log, verify outside

More programs go in with `Machine(programs=(compile_program(source),), packages=("laurel",))`.
Guest also has write, read, fetch, spawn, wait_for, power_cut, dump_memory, qmp and console.
Only network.py gives a guest a network. A guest lives no longer than the thread that booted it.
"""

from .audited_host import AuditedHost
from .auditor import Auditor, Report
from .builds import build_kernel, build_modules, compile_program, product_folder
from .guest import Guest, Result
from .qemu import GuestError, Machine
from .stock import build_stock_modules, signer_module, signing_modules, stock_drivers, stock_kernel

__all__ = [
    "AuditedHost",
    "Auditor",
    "Guest",
    "GuestError",
    "Machine",
    "Report",
    "Result",
    "build_kernel",
    "build_modules",
    "build_stock_modules",
    "compile_program",
    "product_folder",
    "signer_module",
    "signing_modules",
    "stock_drivers",
    "stock_kernel",
]
