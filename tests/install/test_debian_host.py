# SPDX-License-Identifier: MIT
"""One host's life with each signer, from an enrolment by hand to a purge.

The tests share the guest, and run in this order.
"""

import shutil
import subprocess
from pathlib import Path

import pytest
from install.debian_host import DebianHost, quick_start
from install.debs import repack
from qlguest.paths import SCRIPTS

DEBIANS_DEFAULTS = {"disk-full-action", "no-rules"}


def kernel_package(folder):
    command = [SCRIPTS / "build-kernel-deb", "--config", "guest", "--output", folder]
    return Path(subprocess.check_output(command, text=True).strip())


@pytest.fixture(scope="module", params=["module", "builtin"])
def provider(request):
    return request.param


@pytest.fixture(scope="module")
def ours(provider, packages):
    return [deb for name, deb in packages.items() if provider == "module" or "dkms" not in name]


@pytest.fixture(scope="module")
def host(provider, ours, tmp_path_factory, request):
    folder = tmp_path_factory.mktemp(provider)
    kernel = [kernel_package(folder)] if provider == "builtin" else []
    with DebianHost(folder) as guest:
        guest.boot()
        guest.put([*ours, *kernel, guest.auditor.public_key])
        guest.write(
            "/etc/default/grub.d/resume.cfg", 'GRUB_CMDLINE_LINUX_DEFAULT="resume=/dev/vdb"'
        )
        guest.follow(quick_start())
        guest.auditor.trust(guest.shell("cat hosts"))
        yield guest
    if not request.session.testsfailed:
        (folder / "disk.img").unlink()


def stream(host):
    return host.status()["signer"]["stream"]


def await_stream(host, number):
    host.wait_for(f"grep -qx stream={number} /sys/kernel/security/quicklog/status")


def assert_nothing_but_losses(host, provider):
    """The module cannot keep auditd from losing records as it stops, and says so."""
    report = host.verify()
    assert report.kinds <= ({"lost"} if provider == "module" else set()), report.findings
    assert report.verdict == ("incomplete" if report.kinds else "intact")


def test_the_quick_start_leaves_a_healthy_host(host, provider):
    assert host.status()["signer"]["provider"] == provider
    assert host.problems() == DEBIANS_DEFAULTS
    assert "audit=1 audit_backlog_limit=8192" in host.shell("cat /proc/cmdline")
    host.wait_for("journalctl -t quicklog | grep -q op=quicklog-seal")
    assert "op=quicklog-seal" in host.shell("cat /var/lib/quicklog/last-seal")


def test_the_stream_opens_before_ordinary_services(host):
    def active_at(unit):
        return int(host.shell(f"systemctl show -P ActiveEnterTimestampMonotonic {unit}"))

    assert 0 < active_at("quicklog.service") < active_at("sysinit.target")


def test_three_reboots_are_intact(host):
    first = stream(host)
    for boot in range(3):
        host.work(f"boot{boot}")
        host.restart()
    report = host.verify()
    assert (report.verdict, stream(host)) == ("intact", first + 3), report.findings
    assert report.verified > 1200


def test_an_upgrade_keeps_the_stream(host, ours, tmp_path):
    before = stream(host)
    host.put([repack(deb, tmp_path, "+next") for deb in ours], "/root/next")
    host.shell("apt install -y ./next/*.deb")
    assert host.shell("dpkg-query -W 'quicklog*'").count("+next") == len(ours)
    assert (stream(host), host.problems()) == (before, DEBIANS_DEFAULTS)
    assert host.verify().verdict == "intact"


def test_an_auditd_restart(host, provider):
    host.shell("systemctl restart auditd")
    host.work("restarted")
    assert_nothing_but_losses(host, provider)


def test_an_edited_copy_is_tampered(host, tmp_path):
    log, nonce = host.collect()
    edited = shutil.copytree(log, tmp_path / "edited") / "audit.log"
    edited.write_bytes(edited.read_bytes().replace(b"/boot1-50", b"/boot1-05"))
    report = host.auditor.verify(edited.parent, "--nonce", nonce)
    assert report.verdict == "tampered" and "altered" in report.kinds


def test_the_service_opens_a_stream_when_none_is_open(host, provider):
    before = stream(host)
    host.shell("quicklog close")
    await_stream(host, before + 1)
    assert_nothing_but_losses(host, provider)


def test_hibernation_closes_and_opens(host, provider):
    before, boot = stream(host), host.shell("cat /proc/sys/kernel/random/boot_id")
    host.shell("mkswap /dev/vdb; swapon /dev/vdb")
    host.restart("systemctl start --no-block hibernate.target")
    assert host.shell("cat /proc/sys/kernel/random/boot_id") == boot
    await_stream(host, before + 1)
    assert_nothing_but_losses(host, provider)


def test_kexec_closes_first(host, provider):
    if provider == "builtin":
        pytest.skip("the small guest configuration has no kexec")
    before = stream(host)
    host.kexec()
    assert stream(host) == before + 1
    assert_nothing_but_losses(host, provider)


def test_a_clone_refuses_the_cursor(host):
    host.shell("echo 0123456789abcdef0123456789abcdef >/etc/machine-id")
    host.restart()
    assert {"cursor-foreign", "not-open"} <= host.problems()


def test_an_image_enrols_at_first_boot(host):
    host.shell("cp auditor.pub /etc/quicklog/; rm /var/lib/quicklog/cursor; : >/etc/machine-id")
    host.restart()
    status = host.status()
    assert status["enrolment"]["name"] == "web01-" + host.shell("cat /etc/machine-id").strip()
    assert (status["signer"]["state"], status["signer"]["stream"]) == ("open", 0)
    assert status["enrolment"]["line"] in host.console()


def test_a_purge_closes_the_stream_and_keeps_logs_and_keys(host, ours):
    cursor = host.read("/var/lib/quicklog/cursor")
    host.shell("apt purge -y " + " ".join(deb.name.split("_")[0] for deb in ours))
    assert host.read("/var/lib/quicklog/cursor") == cursor
    assert "why=close" in host.shell("grep op=quicklog-seal /var/log/audit/audit.log | tail -n 1")
    assert "audit=1" not in host.shell("cat /boot/grub/grub.cfg")
    host.shell(
        "test -f /etc/quicklog/auditor.pub; test ! -e /usr/bin/quicklog; systemctl is-active auditd"
    )
