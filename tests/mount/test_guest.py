# SPDX-License-Identifier: MIT
"""The mount on Debian's own kernel, for a user who is not root, through a real power cut."""

import json

from qlguest import Machine, stock_drivers, stock_kernel
from qlguest.guest import Guest
from qlguest.paths import BUILD
from qlguest.stock import DRIVERS

VERSION = "6.1"
# What installing Debian's packages would have done.
HOME = """
chmod 666 /dev/fuse
chmod 4755 $(which fusermount3)
ln -s /proc/self/mounts /etc/mtab
mkdir -p /var/user
chown user /var/user
"""
MOUNT = "quicklog mount --background --state state logs"
WORK = """
for letter in a b c; do
    yes $letter | head -c 6000 | dd bs=100 iflag=fullblock >>logs/a.log 2>/dev/null &
done
wait
mv logs/a.log logs/a.log.1
echo synced >>logs/a.log
sync logs/a.log
if (: >logs/a.log) 2>/dev/null; then exit 1; fi
echo perhaps lost >>logs/a.log
"""


def test_an_ordinary_user_mounts_and_survives_a_power_cut(tmp_path):
    machine = Machine(
        stock_kernel(VERSION),
        packages=("fuse3",),
        programs=(BUILD / "quicklog-mount",),
        modules=stock_drivers(VERSION, (*DRIVERS, "fuse")),
    )
    with Guest(tmp_path, machine) as guest:

        def as_user(script, **options):
            return guest.run("su user -c 'sh -es'", f"cd /var/user\n{script}".encode(), **options)

        guest.boot()
        guest.run(HOME)
        as_user("quicklog keygen auditor; quicklog enroll --state state auditor.pub >hosts")
        as_user(f"mkdir logs; sync; {MOUNT}\n{WORK}")
        guest.power_cut()
        guest.boot()
        guest.run(HOME)
        as_user(f"{MOUNT}; echo later >>logs/a.log; fusermount3 -u logs")
        guest.wait_for("! pidof quicklog-mount")
        assert guest.read("/var/user/logs/a.log").startswith(b"synced\n")
        assert len(guest.read("/var/user/logs/a.log.1")) == 18000
        verify = (
            "quicklog verify --json --partial --key auditor.key --hosts hosts --mount logs logs"
        )
        report = json.loads(as_user(verify, check=False).stdout)
    assert [f["cause"] for f in report["findings"] if "accepted_by" not in f] == ["no-close"]
