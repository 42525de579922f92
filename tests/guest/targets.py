# SPDX-License-Identifier: MIT
"""The kernels that the signer is tested on, and the test-only modules in module/."""

import collections
import functools
import re
from dataclasses import dataclass
from pathlib import Path

import pytest
from guest.support import authentic_lines, slow
from qlguest import (
    build_kernel,
    build_modules,
    build_stock_modules,
    signing_modules,
    stock_drivers,
    stock_kernel,
)

MODULES = Path(__file__).parent / "module"
# Quick to dump. With Debian's settings, auditd would find such a disk too full to log to.
SMALL_MACHINE = {
    "memory_mib": 288,
    "disk_mib": 32,
    "settings": {"space_left": "2", "admin_space_left": "1"},
}


@dataclass(frozen=True)
class Target:
    version: str = "6.12"
    arch: str = "x86_64"
    flavour: str = "default"
    # Where a signed record can wait for the daemon.
    queues: tuple[str, ...] = ("audit_queue", "audit_retry_queue", "audit_hold_queue")

    suite: str = ""  # of auditd and the libraries, if not this machine's
    new_qemu: bool = False

    def __str__(self):
        return f"{self.version}-{self.arch}-{self.flavour}"

    @property
    def contexts(self):
        return ("task", "softirq", "hardirq", *(["fpu-busy"] if self.arch == "x86_64" else []))

    def host(self, new_host, mode="groups", programs=(), drivers=(), **options):
        """A host, not booted yet, with the modules in /usr/bin. Our kernels build drivers in."""
        if self.flavour == "module":
            kernel = stock_kernel(self.version)
            options["modules"] = signing_modules(self.version) + stock_drivers(
                self.version, drivers
            )
            options["memory_mib"] = max(options.get("memory_mib", 0), 320)
        else:
            kernel = build_kernel(self.version, self.arch, self.flavour)
        programs = (*_modules(self), *programs)
        options |= {"suite": self.suite, "new_qemu": self.new_qemu}
        return new_host(kernel, mode, arch=self.arch, programs=programs, **options)


@functools.cache
def _modules(target):
    if target.flavour == "module":
        return build_stock_modules(MODULES, target.version)
    return build_modules(MODULES, target.version, target.arch, target.flavour)


DEFAULT = Target()
OLDER = Target(version="6.1")
ARM64 = Target(arch="arm64")
DEBUG = Target(flavour="debug")
# Debian's own images, with the signer as a module.
STOCK = (Target(flavour="module"), Target(version="6.1", flavour="module"))

on_x86 = pytest.mark.parametrize("target", [DEFAULT, *map(slow, (OLDER, *STOCK))], ids=str)
on_patched_x86 = pytest.mark.parametrize("target", [DEFAULT, slow(OLDER)], ids=str)
on_every_kernel = pytest.mark.parametrize(
    "target", [DEFAULT, *map(slow, (OLDER, ARM64, *STOCK))], ids=str
)


def _symbols(listing):
    return {name: int(address, 16) for address, _, name, *_ in map(str.split, listing.splitlines())}


def symbol_addresses(host, names):
    """Without CONFIG_KALLSYMS_ALL, kallsyms has no variables; System.map then fills in."""
    wanted = "|".join(("_stext", *names))
    live = _symbols(host.run(f"grep -wE '{wanted}' /proc/kallsyms").stdout)
    if all(name in live for name in names):
        return [live[name] for name in names]
    built = _symbols((host.machine.kernel.parent / "System.map").read_text())
    return [built[name] - built["_stext"] + live["_stext"] for name in names]


def load_context_logger(host, pause_us=200):
    host.run(f"insmod /usr/bin/context_logger.ko pause_us={pause_us}")


def log_from(context, count, cpu=0):
    """A shell command, for a host that has the context logger."""
    return f"taskset {1 << cpu} sh -c 'echo {count} >/proc/log-from/{context}'"


def log_from_all(host, contexts, count):
    """Logs `count` records from each context, all at once and on both CPUs."""
    jobs = (f"{log_from(context, count, i % 2)} &\n" for i, context in enumerate(contexts))
    host.run("".join(jobs) + "wait")


def authentic_contexts(host, report):
    """Counts the context logger's authentic records by the context that they ran in."""
    text = b"\n".join(authentic_lines(host, report)).decode(errors="replace")
    return collections.Counter(re.findall(r"op=test context=(\S+)", text))
