# SPDX-License-Identifier: MIT
"""The packages that `make deb` built, and other versions of them to upgrade from and to."""

import re
import subprocess

from qlguest.paths import BUILD


def built(*names):
    return [next((BUILD / "deb").glob(f"{name}_*.deb")) for name in names]


def repack(deb, folder, suffix, change=None):
    """The same package with a suffix to its version. `change` may edit its unpacked tree."""
    tree = folder / deb.stem
    folder.mkdir(parents=True, exist_ok=True)
    subprocess.run(["dpkg-deb", "-R", deb, tree], check=True)
    control = (tree / "DEBIAN/control").read_text()
    version = re.search(r"(?m)^Version: (.*)", control)[1]
    (tree / "DEBIAN/control").write_text(control.replace(version, version + suffix))
    if change:
        change(tree)
    pack = ["dpkg-deb", "--root-owner-group", "-Zgzip", "-b", tree, folder / deb.name]
    subprocess.run(pack, check=True, capture_output=True)
    return folder / deb.name
