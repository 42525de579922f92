# SPDX-License-Identifier: MIT
"""Where things are, and the names that each architecture goes by."""

import os
import platform
from pathlib import Path

FILES = Path(__file__).resolve().parent / "files"
REPOSITORY = FILES.parents[2]
SCRIPTS = REPOSITORY / "scripts"
BUILD = Path(os.environ.get("QUICKLOG_BUILD", REPOSITORY / "build")).resolve()
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "quicklog"

DEBIAN_ARCH = {"x86_64": "amd64", "arm64": "arm64"}
GNU_ARCH = {"x86_64": "x86_64", "arm64": "aarch64"}


def triplet(arch: str) -> str:
    return f"{GNU_ARCH[arch]}-linux-gnu"


def is_native(arch: str) -> bool:
    return GNU_ARCH[arch] == platform.machine()
