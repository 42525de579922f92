# SPDX-License-Identifier: MIT
"""The README, word for word: two honest days, and then an edit that reaches the operator.

One Debian guest is both the host and its auditor, which meet only through its sshd. So the timer
and syslog are real too. The tests share the guest, and run in this order.
"""

import json

import pytest
from install.debian_host import DebianHost, blocks

LOG = "/var/log/audit/audit.log"
# What the README takes as given: ssh without a prompt, and a program that sends mail.
PREPARE = """
echo 127.0.0.1 web01 >>/etc/hosts
ssh-keygen -q -t ed25519 -N '' -f /root/.ssh/id_ed25519
cp /root/.ssh/id_ed25519.pub /root/.ssh/authorized_keys
echo "web01 $(cat /etc/ssh/ssh_host_ed25519_key.pub)" >/root/.ssh/known_hosts
echo KexAlgorithms curve25519-sha256 >/root/.ssh/config
printf '#!/bin/sh\\ncat >>/var/mail/root\\n' >/usr/local/bin/mail; chmod +x /usr/local/bin/mail
"""
(INSTALL,) = blocks("README.md", "Install")
(*SET_UP, CHECK), TIMER = blocks("README.md", "Watch a host")


@pytest.fixture(scope="module")
def host(packages, tmp_path_factory, request):
    folder = tmp_path_factory.mktemp("readme")
    with DebianHost(folder) as guest:
        guest.boot()
        guest.put(packages.values())
        guest.shell(f"mkdir -p -m 700 /root/.ssh /var/mail; {PREPARE}")
        guest.shell("systemctl start ssh")
        guest.follow(INSTALL + SET_UP)
        guest.shell("systemctl start ssh")
        yield guest
    if not request.session.testsfailed:
        (folder / "disk.img").unlink()


def check(host):
    done = host.run(CHECK, check=False, timeout=600)
    return done.status, done.stdout


def assert_intact(host):
    status, said = check(host)
    assert (status, "1 host: 1 intact" in said) == (0, True), said


def test_the_first_day(host):
    host.work("monday")
    assert_intact(host)
    host.shell("grep -q monday-100 /srv/audit/web01/audit.log-*")


def test_the_second_day(host):
    host.shell("date -s tomorrow; kill -USR1 $(pidof auditd)")
    host.wait_for(f"test -e {LOG}.1")
    host.work("tuesday")
    assert_intact(host)
    host.shell("grep -q tuesday-100 /srv/audit/web01/audit.log-*")


def test_the_way_by_hand_works_on_both_days(host):
    (commands,) = blocks("docs/by-hand.md", "Verify its log")
    for _ in range(2):
        assert "intact" in host.shell("cd /etc/quicklog; set -e\n" + "\n".join(commands))
        host.shell("kill -USR1 $(pidof auditd)")


def test_an_edit_reaches_the_command_through_the_timer(host):
    host.work("secret")
    host.shell("quicklog seal")
    offset = host.shell(f"grep -abo secret-50 {LOG} | head -n 1 | cut -d: -f1").strip()
    host.shell(f"printf boring | dd of={LOG} bs=1 seek={offset} conv=notrunc")
    host.follow(TIMER)
    host.shell("date -s '5 minutes'")
    host.wait_for("test -s /var/mail/root", timeout=600)
    for _ in range(2):
        host.shell("systemctl start quicklog-check.service")
    (line,) = host.shell("cat /var/mail/root").splitlines()
    finding = json.loads(line)
    assert (finding["host"], finding["kind"], finding["class"]) == ("web01", "altered", "tampered")
    assert host.shell(f"journalctl -t quicklog | grep -c 'finding id={finding['id']}'") == "1\n"
    assert check(host)[0] == 1
