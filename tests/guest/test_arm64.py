# SPDX-License-Identifier: MIT
"""The ARMv8 back end, and logs that cross between x86-64 and arm64."""

import json
import subprocess

import pytest
from guest.support import assert_intact, authentic_lines, count_events
from guest.targets import ARM64, on_x86
from qlguest import product_folder
from qlguest.builds import product_libraries
from qlguest.packages import library_folders, unpack
from qlguest.paths import REPOSITORY, triplet

pytestmark = pytest.mark.slow

UNIT = REPOSITORY / "tests/unit"


def libraries():
    return product_libraries("arm64") + library_folders(["libcmocka0"], "arm64")


def run_on_arm64(program, *arguments):
    folders = libraries()
    loader = next(file for folder in folders for file in folder.glob("ld-linux-aarch64.so.1"))
    command = ["qemu-aarch64", "-cpu", "neoverse-n1", loader]
    command += ["--library-path", ":".join(map(str, folders)), program, *arguments]
    return subprocess.run(command, cwd=REPOSITORY, capture_output=True, text=True, check=False)


def verify_on_arm64(host, log, nonce):
    _, *arguments = host.auditor.command("verify", log, "--json", "--nonce", nonce)
    done = run_on_arm64(product_folder("arm64") / "quicklog", *arguments)
    assert done.stdout, done.stderr
    report = json.loads(done.stdout)
    return done.returncode, report["verdict"], report["verified"]


def check_on_both_architectures(host):
    host.workload(600)
    nonce = host.seal()
    log = host.fetch_log()
    report = host.auditor.verify(log, "--nonce", nonce)
    assert_intact(report)
    assert count_events(authentic_lines(host, report)) == 600
    assert verify_on_arm64(host, log, nonce) == (0, "intact", report.verified)

    file = log / "audit.log"
    file.write_bytes(file.read_bytes().replace(b"/srv/data/file", b"/srv/data/fill", 1))
    report = host.auditor.verify(log, "--nonce", nonce)
    assert report.kinds == {"altered"}
    assert verify_on_arm64(host, log, nonce) == (1, "tampered", report.verified)


def test_an_arm64_log_verifies_on_both_architectures(new_host, mode):
    host = ARM64.host(new_host, mode)
    host.start()
    check_on_both_architectures(host)
    status = host.signer_status()
    assert (status["backend"], status["signed_portable"]) == ("armv8", "0")


@on_x86
def test_an_x86_log_verifies_on_both_architectures(new_host, target, mode):
    host = target.host(new_host, mode)
    host.start()
    check_on_both_architectures(host)


@pytest.mark.parametrize("source", sorted(UNIT.glob("test_core_*.c")), ids=lambda path: path.stem)
def test_the_cores_unit_tests_pass_on_arm64(source, tmp_path):
    archives = [product_folder("arm64") / f"common/{layer}.a" for layer in ("base", "core")]
    command = [f"{triplet('arm64')}-gcc", "-std=c11", "-O1", "-D_GNU_SOURCE", f"-I{REPOSITORY}"]
    for package in ("libssl-dev", "libcmocka-dev"):
        headers = unpack(package, "arm64") / "usr/include"
        command += ["-isystem", headers, "-isystem", headers / triplet("arm64")]
    command += ["-o", tmp_path / "test", source, UNIT / "core_support.c", *archives]
    for folder in libraries():
        command += [f"-L{folder}", f"-Wl,-rpath-link,{folder}"]
    subprocess.run([*command, "-l:libcrypto.so.3", "-l:libcmocka.so.0"], check=True)

    done = run_on_arm64(tmp_path / "test")
    said = done.stdout + done.stderr
    assert done.returncode == 0, said
    assert "PASSED" in said
    assert "SKIPPED" not in said
    if "run_on_each_backend" in source.read_text():
        assert "Back end: armv8" in said
