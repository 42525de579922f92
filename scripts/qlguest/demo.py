# SPDX-License-Identifier: MIT
"""`make demo`: a kernel signs, auditd writes, and the auditor checks the log and forged copies."""

import re
import shlex
import shutil
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

from .audited_host import WORKLOAD_RULE, AuditedHost
from .auditor import Auditor
from .builds import build_kernel
from .paths import BUILD
from .qemu import GuestError, Machine
from .stock import signing_modules, stock_kernel

RULES = [
    "-a always,exit -F arch=b64 -S execve -k programs",
    "-a always,exit -F arch=b64 -S fchmodat,fchownat -k permissions",
    "-w /etc/passwd -p wa -k identity",
    WORKLOAD_RULE,
]
SETTINGS = {"disk_full_action": "halt", "admin_space_left_action": "halt"}
INTRUSION = "echo 'backdoor:x:0:0::/root:/bin/sh' | tee -a /etc/passwd"
EVENTS = 1000
INTACT, TAMPERED = 0, 1

Lines = list[bytes]


def intrusion_at(lines: Lines) -> int:
    return next(i for i, line in enumerate(lines) if b'comm="tee"' in line and b"identity" in line)


def edit_record(lines: Lines) -> Lines:
    at = intrusion_at(lines)
    return [*lines[:at], lines[at].replace(b"success=yes", b"success=no"), *lines[at + 1 :]]


def delete_event(lines: Lines) -> Lines:
    stamp = re.findall(rb"audit\([0-9.:]+\)", lines[intrusion_at(lines)])[0]
    return [line for line in lines if stamp not in line]


def cut_tail(lines: Lines) -> Lines:
    return lines[: intrusion_at(lines)]


FORGERIES: dict[str, tuple[str, Callable[[Lines], Lines]]] = {
    "edited": ("Edit one record, so that the write to /etc/passwd seems to fail", edit_record),
    "deleted": ("Delete that whole event", delete_event),
    "cut": ("Cut the log just before it", cut_tail),
}


def step(title: str) -> None:
    print(f"\n== {title}", flush=True)


def for_shell(command: list[str]) -> str:
    return shlex.join(word.removeprefix(f"{Path.cwd()}/") for word in command)


def show(host: AuditedHost, command: str) -> None:
    print(f"guest# {command}\n{host.run(command).stdout}", end="", flush=True)


def record_a_log(host: AuditedHost) -> str:
    """Leaves the log in the host's folder, and returns the nonce that ends it."""
    step("Boot it in QEMU with stock auditd and the plugin, enrol, and open a stream")
    host.rules = RULES
    host.start()
    print(f"The auditor's hosts file:\n{host.auditor.hosts.read_text()}", end="")
    show(host, "auditctl -l")

    step(f"Open a watched file {2 * EVENTS} times. Half-way, someone adds an account")
    host.workload(EVENTS)
    show(host, INTRUSION)
    host.workload(EVENTS)
    show(host, "quicklog status")

    step("Ask for a seal with a fresh nonce, and copy the log out of the guest")
    nonce = host.seal()
    log = host.fetch("/var/log/audit", host.folder / "honest") / "audit.log"
    lines = log.read_text(errors="replace").split("\n")
    print(next(line for line in lines if f" nonce={nonce} " in line))
    host.stop()
    return nonce


def verify(auditor: Auditor, log: Path, nonce: str, expected: int) -> None:
    command = auditor.command("verify", log, "--nonce", nonce)
    print(f"$ {for_shell(command)}", flush=True)
    status = subprocess.run(shlex.split(for_shell(command)), check=False).returncode
    print(f"(exit status {status})")
    if status != expected:
        sys.exit(f"demo: verify should have exited with {expected}. This is a bug in QuickLog.")


def suggest_commands(auditor: Auditor, folder: Path, nonce: str) -> None:
    step("Try it by hand")
    honest = folder / "honest"
    print(f"The keys and the four logs are in {folder}.")
    for comment, command in (
        ("The honest log", auditor.command("verify", honest, "--nonce", nonce)),
        ("Without the nonce, nothing proves where it ends", auditor.command("verify", honest)),
        ("For programs", auditor.command("verify", folder / "edited", "--nonce", nonce, "--json")),
        ("The authentic records alone", auditor.command("cat", folder / "cut", "--partial")),
    ):
        print(f"\n# {comment}\n{for_shell(command)}")


def choose_machine(kernel: str) -> Machine:
    if kernel == "patched":
        step("Build Linux 6.12 with QuickLog (slow only the first time)")
        return Machine(build_kernel())
    if kernel == "stock":
        step("Fetch Debian's own Linux 6.1, and build QuickLog's module for it")
        return Machine(stock_kernel("6.1"), modules=signing_modules("6.1"))
    sys.exit(f"demo: there is no KERNEL={kernel}. Choose patched or stock.")


def main() -> None:
    folder = BUILD / "demo"
    shutil.rmtree(folder, ignore_errors=True)
    machine = choose_machine(sys.argv[1])
    print(machine.kernel)
    with AuditedHost(folder, machine, SETTINGS) as host:
        nonce = record_a_log(host)
    host.disk.unlink()

    step("Verify the log as it is")
    verify(host.auditor, folder / "honest", nonce, INTACT)
    lines = (folder / "honest/audit.log").read_bytes().splitlines(keepends=True)
    for name, (title, forge) in FORGERIES.items():
        step(title)
        (folder / name).mkdir()
        (folder / name / "audit.log").write_bytes(b"".join(forge(lines)))
        verify(host.auditor, folder / name, nonce, TAMPERED)
    suggest_commands(host.auditor, folder, nonce)


if __name__ == "__main__":
    try:
        main()
    except (GuestError, subprocess.CalledProcessError) as error:
        sys.exit(f"demo: {error}")
