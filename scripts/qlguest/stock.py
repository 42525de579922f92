# SPDX-License-Identifier: MIT
"""Debian's own kernel images, with the signer as a module. No kernel is built.

A `version` is one of the names that scripts/debian-kernel takes.
"""

import functools
import lzma
import re
import tempfile
from pathlib import Path

from .packages import output_of
from .paths import SCRIPTS

# What a guest needs to reach its disk and its agent. Some are built in, depending on the version.
DRIVERS = ("virtio_pci", "virtio_blk", "virtio_console", "crc32c_generic", "ext4")


@functools.cache
def stock_kernel(version: str) -> Path:
    return Path(output_of(SCRIPTS / "debian-kernel", version))


def build_stock_modules(folder: Path, version: str) -> list[Path]:
    """Builds a folder of sources with a Kbuild file, and returns the .ko files."""
    listing = output_of(SCRIPTS / "debian-kernel", version, "--module", folder)
    return [Path(line) for line in listing.splitlines()]


@functools.cache
def signer_module(version: str) -> Path:
    with tempfile.TemporaryDirectory() as sources:
        output_of(SCRIPTS / "export-module", sources)
        return build_stock_modules(Path(sources), version)[0]


def _unpacked(module: Path) -> Path:
    plain = module.with_name(module.name.removesuffix(".xz"))
    if not plain.exists():
        with tempfile.NamedTemporaryFile(dir=module.parent, delete=False) as partial:
            partial.write(lzma.decompress(module.read_bytes()))
        Path(partial.name).rename(plain)
    return plain


@functools.cache
def stock_drivers(version: str, names: tuple[str, ...] = DRIVERS) -> tuple[Path, ...]:
    """Returns those modules and all that they need, in loading order, for `Machine.modules`."""
    files = (stock_kernel(version).parent.parent / "lib/modules").glob("*/kernel/**/*.ko*")
    available = {file.name.split(".")[0].replace("-", "_"): file for file in files}
    ordered: dict[str, Path] = {}

    def add(name: str) -> None:
        if name in available and name not in ordered:
            module = _unpacked(available[name])
            for needed in re.findall(rb"\0depends=([^\0]*)", module.read_bytes())[0].split(b","):
                add(needed.decode().replace("-", "_"))
            ordered[name] = module

    for name in names:
        add(name)
    return tuple(ordered.values())


def signing_modules(version: str) -> tuple[Path, ...]:
    """The drivers, then the signer, which takes its quicklog.* options from the command line."""
    return (*stock_drivers(version), signer_module(version))
