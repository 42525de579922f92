# SPDX-License-Identifier: MIT
"""The host is stopped at each of its looks at the log's files, and the log rotates just then."""

import itertools
import os
import re
import signal
import subprocess
import time

import pytest
from reference.machine import joined


def serve_around(site, request, syscall, step, change):
    """The reply, and whether the host got as far as that step."""
    log, trace, reply = site.host.log, site.host.root / "trace", site.host.root / "reply"
    trace.write_text("")
    command = ["strace", "-f", "-o", trace, "-e", f"inject={syscall}:signal=STOP:when={step}"]
    for path in log.parent, log, f"{log}.1", f"{log}.2":
        command += ["-P", path]
    command += [site.quicklog.path, "serve"]
    with reply.open("wb") as out:
        serve = subprocess.Popen(command, env=site.host.env, stdin=subprocess.PIPE, stdout=out)
    with serve.stdin:
        serve.stdin.write(request)
    deadline, stopped = time.monotonic() + 60, None
    while not stopped and serve.poll() is None:
        assert time.monotonic() < deadline
        time.sleep(0.002)
        stopped = re.search(r"(\d+) +--- stopped by SIGSTOP", trace.read_text())
    if stopped:
        try:
            change()
        finally:
            os.kill(int(stopped[1]), signal.SIGCONT)
    assert serve.wait(60) == 0
    return reply.read_bytes(), bool(stopped)


def start_afresh(site):
    """Leaves a live log that holds the position, and one older file."""
    site.signs = True
    site.rotate()
    site.collect()
    site.assert_complete()
    for path in site.host.log.parent.glob("audit.log.[2-9]"):
        path.unlink()


@pytest.mark.parametrize("syscall", ["openat", "getdents64"])
def test_auditd_rotates_at_any_step(site, syscall):
    def rotate():
        site.work(1)
        site.rotate()
        site.work(1)

    for step in itertools.count(1):
        start_afresh(site)
        call = site.call()
        site.seal(call.request)
        reply, stopped = serve_around(site, call.request, syscall, step, rotate)
        assert call.finish(reply).status == 0, call.stderr
        site.assert_complete()
        if not stopped:
            break
    assert step > 4


def test_auditd_leaves_a_file_that_logrotate_renamed_at_any_step(site):
    """With no seal to end at, the sizes of the files decide what is sent."""

    def reopen():
        with open(f"{site.host.log}.1", "ab") as renamed:
            renamed.write(joined(site.machine.records(2)))
        site.written += 2
        site.work(1)

    for step in itertools.count(1):
        start_afresh(site)
        site.rotate(keep=1)
        site.signs = False
        call = site.call()
        site.seal(call.request)
        reply, stopped = serve_around(site, call.request, "%fstat", step, reopen)
        assert call.finish(reply).status == 3
        assert joined(site.machine.lines).startswith(site.archived())
        if not stopped:
            break
    assert step > 4
