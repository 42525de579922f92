# SPDX-License-Identifier: MIT
"""Builds what runs in a guest: kernels, modules, the product and small C programs."""

import functools
import hashlib
import os
from pathlib import Path

from .packages import library_folders, output_of, unpack
from .paths import BUILD, CACHE, DEBIAN_ARCH, REPOSITORY, SCRIPTS, is_native, triplet

# The product's libraries: the name to link with, its package, and the package of its headers.
PRODUCT_LIBRARIES = (
    ("libcrypto.so.3", "libssl3", "libssl-dev"),
    ("libaudit.so.1", "libaudit1", "libaudit-dev"),
    ("libz.so.1", "zlib1g", "zlib1g-dev"),
    ("libbz2.so.1.0", "libbz2-1.0", "libbz2-dev"),
    ("liblzma.so.5", "liblzma5", "liblzma-dev"),
    ("libzstd.so.1", "libzstd1", "libzstd-dev"),
    ("liblz4.so.1", "liblz4-1", "liblz4-dev"),
    ("libjansson.so.4", "libjansson4", "libjansson-dev"),
)


def _build_kernel(version: str, arch: str, flavour: str, *more: str | Path) -> list[Path]:
    options = ("--version", version, "--arch", arch, "--flavour", flavour, *more)
    return [Path(line) for line in output_of(SCRIPTS / "build-kernel", *options).splitlines()]


@functools.cache
def build_kernel(version: str = "6.12", arch: str = "x86_64", flavour: str = "default") -> Path:
    """Returns the image. Beside it are config, System.map and vmlinux."""
    return _build_kernel(version, arch, flavour)[0]


def build_modules(
    folder: Path, version: str = "6.12", arch: str = "x86_64", flavour: str = "default"
) -> list[Path]:
    """Builds a folder of sources with a Kbuild file, and returns the .ko files."""
    return _build_kernel(version, arch, flavour, "--module", folder)


def _compiler(arch: str) -> str:
    if is_native(arch):
        return "gcc"
    compiler = f"gcc-{triplet(arch)}".replace("_", "-")
    output_of(SCRIPTS / "need-packages", compiler, f"libc6-dev-{DEBIAN_ARCH[arch]}-cross")
    return f"{triplet(arch)}-gcc"


def compile_program(source: Path, arch: str = "x86_64", flags: tuple[str, ...] = ()) -> Path:
    """Compiles one self-contained C file. The program is named after it."""
    digest = hashlib.sha256(source.read_bytes() + repr(flags).encode()).hexdigest()[:16]
    program = CACHE / "programs" / f"{arch}-{digest}" / source.stem
    if not program.exists():
        program.parent.mkdir(parents=True, exist_ok=True)
        partial = program.with_suffix(f".{os.getpid()}")
        common = ("-std=gnu11", "-D_GNU_SOURCE", "-O2", "-Wall", "-Wextra", "-Werror", "-pthread")
        output_of(_compiler(arch), *common, "-o", partial, source, *flags)
        partial.rename(program)
    return program


def product_libraries(arch: str) -> list[Path]:
    """Returns the folders in which the product finds its libraries on that architecture."""
    packages = [] if is_native(arch) else [package for _, package, _ in PRODUCT_LIBRARIES]
    return library_folders(packages, arch)


def cross_build(arch: str, *programs: str, **more: str) -> Path:
    """Makes those of the Makefile's programs for another architecture, and returns their folder."""
    includes = [unpack(headers, arch) / "usr/include" for _, _, headers in PRODUCT_LIBRARIES]
    folders = product_libraries(arch)
    libraries = [f"-L{folder} -Wl,-rpath-link,{folder}" for folder in folders]
    libraries += [f"-l:{name}" for name, _, _ in PRODUCT_LIBRARIES]
    variables = {
        "BUILD": str(BUILD / arch),
        "CC": _compiler(arch),
        "AR": f"{triplet(arch)}-ar",
        "CPPFLAGS": " ".join(f"-isystem {i} -isystem {i / triplet(arch)}" for i in includes),
        "QL_LIBS": " ".join(libraries),
    }
    for name, value in more.items():
        variables[name] = f"{variables.get(name, '')} {value}"
    settings = (f"{name}={value}" for name, value in variables.items())
    output_of("make", "-s", "-C", REPOSITORY, *settings, *(BUILD / arch / p for p in programs))
    return BUILD / arch


@functools.cache
def product_folder(arch: str = "x86_64") -> Path:
    """Returns the folder of quicklog and its plugin, cross-compiling them if need be."""
    return BUILD if is_native(arch) else cross_build(arch, "quicklog", "quicklog-plugin")
