# SPDX-License-Identifier: MIT
---
- name: Install the kernel's headers
  ansible.builtin.package:
    name: "{{ quicklog_headers }}"
  when: quicklog_module | bool

- name: Install QuickLog from the host's repositories
  ansible.builtin.package:
    name: "{{ quicklog_packages }}"
  when: quicklog_package_folder | length == 0

- name: Install QuickLog from the controller's files
  ansible.builtin.include_tasks: files.yml
  when: quicklog_package_folder | length > 0

- name: Let QuickLog write the log in auditd's place
  ansible.builtin.copy:
    dest: /etc/quicklog/
    src: record.conf
    force: false
    mode: "0644"
  when: quicklog_record | bool

# The host's keys reach no file of Ansible's: this prints only the public line. On a host that is
# enrolled with this key it changes nothing, and with another key it fails.
- name: Enrol the host
  ansible.builtin.command:
    argv: >-
      {{ ['quicklog', 'enroll'] + (['--name', quicklog_name] if quicklog_name else [])
         + quicklog_enroll_options + ['/dev/stdin'] }}
    stdin: "{{ lookup('ansible.builtin.file', quicklog_public_key) }}"
  register: quicklog_enrolment
  changed_when: "'Nothing was changed' not in quicklog_enrolment.stderr"

# One host must not be able to add a second line, and so speak for another.
- name: Check that the host gave one line, with the name that was asked for
  ansible.builtin.assert:
    that:
      - quicklog_enrolment.stdout is match('quicklog-host-v1 [A-Za-z0-9._-]+:[0-9a-f]+ [!-~]+ [0-9a-f]+\\Z')
      - not quicklog_name or quicklog_enrolment.stdout.split()[1].split(':')[0] == quicklog_name
    quiet: true
  when: not ansible_check_mode

# A known name with a new key may be an intruder's enrolment, so a person has to add that line.
- name: Check that the name is not known under another key
  vars:
    quicklog_known: "{{ (lookup('ansible.builtin.file', quicklog_hosts_file, errors='ignore') or '').split() }}"
    quicklog_host: "{{ quicklog_enrolment.stdout.split()[1] }}"
  ansible.builtin.assert:
    that: >-
      quicklog_host in quicklog_known
      or quicklog_known | select('match', quicklog_host.split(':')[0] | regex_escape ~ ':') | list | length == 0
    fail_msg: >-
      {{ quicklog_hosts_file }} has this name with another key. If the host was enrolled again
      on purpose, append its line yourself: {{ quicklog_enrolment.stdout }}
    quiet: true
  when: not ansible_check_mode

- name: Add the host's line to the hosts file
  ansible.builtin.lineinfile:
    path: "{{ quicklog_hosts_file }}"
    line: "{{ quicklog_enrolment.stdout }}"
    create: true
    mode: "0644"
  delegate_to: localhost
  become: false
  throttle: 1
  when: not ansible_check_mode
