# SPDX-License-Identifier: MIT
"""Debian packages for guests: unpacked in the cache, never installed on the build machine."""

import functools
import os
import subprocess
import tempfile
from collections.abc import Iterable
from pathlib import Path

from .paths import CACHE, DEBIAN_ARCH, SCRIPTS, is_native, triplet


def output_of(*command: str | Path) -> str:
    """Runs a command on the build machine. Its progress and errors go to the terminal."""
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout.strip()


def in_suite(name: str, suite: str) -> str:
    """The name by which `unpack` takes a package from another suite than this machine's."""
    return f"{name}/{suite}" if suite else name


@functools.cache
def _download(name: str, arch: str) -> Path:
    return Path(output_of(SCRIPTS / "fetch-package", name, DEBIAN_ARCH[arch]))


def unpack(name: str, arch: str) -> Path:
    """Returns a folder with the package's files."""
    deb = _download(name, arch)
    # Compilers and linkers split their path options at "%" and ":".
    folder = CACHE / "packages" / deb.stem.replace("%3a", "-")
    if not folder.exists():
        folder.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
            output_of("dpkg-deb", "-x", deb, f"{scratch}/files")
            try:
                os.rename(f"{scratch}/files", folder)
            except OSError:
                if not folder.exists():  # else another process unpacked it first
                    raise
    return folder


@functools.cache
def _installed() -> frozenset[str]:
    listing = output_of("dpkg-query", "-W", "-f", "${db:Status-Status}:${Package}\n")
    return frozenset(
        line.removeprefix("installed:") for line in listing.split() if line.startswith("installed:")
    )


@functools.cache
def _needed_libraries(name: str, arch: str) -> list[str]:
    depends = output_of("dpkg-deb", "-f", _download(name, arch), "Depends")
    names = [entry.split()[0] for entry in depends.split(",") if entry]
    libraries = [each for each in names if each.startswith(("lib", "zlib"))]
    return [each for each in libraries if not (is_native(arch) and each in _installed())]


def library_folders(packages: Iterable[str], arch: str) -> list[Path]:
    """Returns folders that hold the shared libraries of these packages, and those they need."""
    names = list(packages)
    for name in names:
        if "/" not in name:  # another suite's libraries are named by the caller
            names += [each for each in _needed_libraries(name, arch) if each not in names]
    roots = [Path("/")] if is_native(arch) else []
    roots += [unpack(name, arch) for name in names]
    folders = [root / lib / triplet(arch) for root in roots for lib in ("lib", "usr/lib")]
    folders += [folder / "systemd" for folder in folders]  # its programs' private libraries
    return [folder for folder in folders if folder.is_dir()]
