# SPDX-License-Identifier: MIT
"""Debian's sshd, run from the cache: installing it would open the build machine to logins."""

import os
import platform
import shlex
from pathlib import Path

from .packages import library_folders, unpack

# Root's sshd needs a user and a folder of its own, and gets them where nobody else sees them.
AS_ROOT = """mount -t tmpfs none /run; mkdir /run/sshd
printf '%s\\n' root:x:0:0::/run:/bin/sh sshd:x:99:99::/run/sshd:/bin/false >/run/passwd
mount --bind /run/passwd /etc/passwd
exec "$@"
"""


def write_sshd(folder: Path) -> Path:
    """Returns a script that takes sshd's arguments, and lets in only the user who runs it."""
    arch = platform.machine()
    libraries = ":".join(map(str, library_folders(["openssh-server"], arch)))
    words = [
        "env",
        f"LD_LIBRARY_PATH={libraries}",
        f"{unpack('openssh-server', arch)}/usr/sbin/sshd",
    ]
    if os.geteuid() == 0:
        words = ["unshare", "--mount", "sh", "-ec", AS_ROOT, "-", *words]
    script = folder / "sshd"
    script.write_text(f'#!/bin/sh\nexec {shlex.join(words)} "$@"\n')
    script.chmod(0o755)
    return script
