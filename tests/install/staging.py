# SPDX-License-Identifier: MIT
"""`make install` into a folder, and a folder into a guest."""

import os
import subprocess

from qlguest.paths import BUILD, REPOSITORY


def stage(target, folder):
    make = ["make", "-s", "-C", REPOSITORY, f"BUILD={BUILD}", target, f"DESTDIR={folder}"]
    subprocess.run(make, check=True, env=os.environ | {"MAKEFLAGS": ""}, capture_output=True)
    return folder


def unpack_in(guest, folder, place="/"):
    files = subprocess.check_output(["tar", "-c", "--owner=0", "--group=0", "-C", folder, "."])
    guest.run(f"tar -x --no-overwrite-dir -C {place}", stdin=files)
