# SPDX-License-Identifier: MIT
"""A guest's root image, an initramfs, and its ext4 disk."""

import functools
import os
import re
import shutil
import stat
import subprocess
from collections.abc import Iterable
from pathlib import Path, PurePosixPath

from .builds import compile_program, product_folder, product_libraries
from .packages import in_suite, library_folders, output_of, unpack
from .paths import FILES, REPOSITORY, SCRIPTS, triplet

LOADERS = {"x86_64": "lib64/ld-linux-x86-64.so.2", "arm64": "lib/ld-linux-aarch64.so.1"}
OWN_PROGRAMS = ("agent.c", "syslog-sink.c", "workload.c")
UNUSED = ("usr/share/", "lib/systemd/", "etc/audit/plugins.d/", "etc/init.d/", "etc/sv/")


@functools.cache
def _needed(program: Path) -> list[str]:
    return re.findall(r"\(NEEDED\).*\[(.+)\]", output_of("readelf", "-dW", program))


class RootImage:
    """Files that belong to root in the guest, whoever builds the image."""

    def __init__(self, arch: str, libraries: list[Path]) -> None:
        self._arch = arch
        self._libraries = libraries
        self._entries: dict[str, tuple[int, bytes]] = {}

    def add(self, name: str, mode: int, content: bytes = b"") -> None:
        for parent in reversed(PurePosixPath(name).parents[:-1]):
            self._entries.setdefault(str(parent), (stat.S_IFDIR | 0o755, b""))
        self._entries[name] = (mode, content)

    def search(self, folder: Path) -> None:
        """Looks for libraries there too."""
        self._libraries.append(folder)

    def add_file(self, name: str, source: Path, permissions: int = 0o755) -> None:
        """Adds a file and, if it is a program, the libraries that it needs."""
        content = source.read_bytes()
        self.add(name, stat.S_IFREG | permissions, content)
        if content.startswith(b"\x7fELF"):
            for library in _needed(source):
                self.add_library(library)

    def add_library(self, name: str, place: str | None = None) -> None:
        place = place or f"lib/{triplet(self._arch)}/{name}"
        if place in self._entries:
            return
        for folder in self._libraries:
            if (folder / name).exists():
                self.add_file(place, folder / name)
                return
        raise FileNotFoundError(f"no {name} for {self._arch}: add its package to the machine")

    def add_package(self, package: str) -> None:
        root = unpack(package, self._arch)
        for path in sorted(root.rglob("*")):
            name = str(path.relative_to(root))
            if name.startswith(UNUSED):
                continue
            if path.is_symlink():
                self.add(name, stat.S_IFLNK | 0o777, os.fsencode(os.readlink(path)))
            elif path.is_file():
                self.add_file(name, path, stat.S_IMODE(path.stat().st_mode))

    def write(self, path: Path) -> None:
        """Writes cpio's "newc" format. Left uncompressed, it unpacks faster under emulation."""
        entries = [*self._entries.items(), ("TRAILER!!!", (0, b""))]
        with path.open("wb") as archive:
            for inode, (name, (mode, content)) in enumerate(entries, 1):
                encoded = os.fsencode(name) + b"\0"
                fields = (inode, mode, 0, 0, 1, 0, len(content), 0, 0, 0, 0, len(encoded), 0)
                header = b"070701" + b"".join(b"%08x" % field for field in fields)
                for part in (header + encoded, content):
                    archive.write(part + bytes(-len(part) % 4))


def write_root_image(
    path: Path,
    arch: str,
    packages: Iterable[str],
    programs: Iterable[Path],
    modules: Iterable[Path],
    product: bool,
    suite: str = "",
) -> None:
    names = ["busybox-static", in_suite("auditd", suite), *packages]
    if suite:
        libraries = [Path(output_of(SCRIPTS / suite)) / "usr/lib" / triplet(arch)]
    else:
        libraries = library_folders(names, arch) + product_libraries(arch)
    image = RootImage(arch, libraries)
    for name in names:
        image.add_package(name)
    image.add_library(PurePosixPath(LOADERS[arch]).name, LOADERS[arch])
    image.add_library("libgcc_s.so.1")  # the C library loads it when a thread exits
    image.add_file("init", FILES / "init")
    own = [compile_program(FILES / source, arch) for source in OWN_PROGRAMS]
    for program in (*own, *programs):
        image.search(program.parent)
        image.add_file(f"usr/bin/{program.name}", program)
    for number, module in enumerate(modules):
        image.add_file(f"lib/boot-modules/{number:02}/{module.name}", module, 0o644)
    if product:
        image.add_file("usr/bin/quicklog", product_folder(arch) / "quicklog")
        image.add_file("usr/sbin/quicklog-plugin", product_folder(arch) / "quicklog-plugin", 0o750)
        plugin_settings = REPOSITORY / "auditd-plugin/quicklog.conf"
        image.add_file("etc/audit/plugins.d/quicklog.conf", plugin_settings, 0o640)
    image.write(path)


def _e2fs_tool(name: str) -> str:
    """These live in sbin, which is not on an ordinary user's path."""
    return shutil.which(name) or f"/sbin/{name}"


def create_disk(path: Path, mebibytes: int) -> None:
    with path.open("xb") as disk:
        disk.truncate(mebibytes << 20)
    options = ("-q", "-t", "ext4", "-b", "4096", "-E", "lazy_itable_init=0")
    output_of(_e2fs_tool("mke2fs"), *options, path)


def extract_from_disk(disk: Path, folder: PurePosixPath, destination: Path) -> None:
    """Copies a folder's files out of a disk that is not in use, and leaves the disk unchanged."""
    copy = disk.with_suffix(".copy")
    output_of("cp", "--sparse=always", disk, copy)
    try:
        replay = [_e2fs_tool("e2fsck"), "-y", "-E", "journal_only", str(copy)]
        subprocess.run(replay, capture_output=True, check=False)
        dump = [_e2fs_tool("debugfs"), "-R", f"rdump /{folder} .", str(copy.resolve())]
        done = subprocess.run(dump, capture_output=True, check=True, cwd=disk.parent, text=True)
        if not (disk.parent / folder.name).is_dir():
            raise FileNotFoundError(f"{disk} has no folder {folder}: {done.stderr}")
        shutil.move(disk.parent / folder.name, destination)
    finally:
        copy.unlink()
