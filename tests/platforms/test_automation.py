# SPDX-License-Identifier: MIT
"""The Ansible role, on a system that is its own controller, and the AppArmor rules' syntax."""

import re
import shutil

from install.debs import built
from qlguest import Auditor
from qlguest.paths import REPOSITORY

PLAYBOOK = """
- hosts: localhost
  connection: local
  roles:
    - role: quicklog
      quicklog_package_folder: /root
      quicklog_public_key: /root/auditor.pub
      quicklog_hosts_file: /root/hosts
      quicklog_module: false
      quicklog_record: true
      quicklog_name: web01
"""


def test_the_role_changes_nothing_on_a_second_run(root, tmp_path):
    def changes():
        return int(re.search(r"changed=(\d+)", root.run("ansible-playbook play.yml").stdout)[1])

    root.put([*built("quicklog", "quicklog-host"), Auditor(tmp_path).public_key])
    shutil.copytree(REPOSITORY / "packaging/ansible/roles", root.path / "root/roles")
    (root.path / "root/play.yml").write_text(PLAYBOOK)
    assert changes() > 0
    line = (root.path / "root/hosts").read_text()
    assert line == root.run("quicklog enroll auditor.pub").stdout and " web01:" in line
    assert (root.path / "etc/quicklog/record.conf").exists()
    assert changes() == 0

    root.run("quicklog enroll --force auditor.pub")
    done = root.run("ansible-playbook play.yml", check=False)
    assert done.returncode and "with another key" in done.stdout
    assert (root.path / "root/hosts").read_text() == line

    rules = (root.path / "usr/share/quicklog/rsyslog/apparmor").read_text()
    (root.path / "root/profile").write_text(f"profile rsyslogd {{\n{rules}}}\n")
    root.run("apparmor_parser --skip-kernel-load --skip-cache profile")
