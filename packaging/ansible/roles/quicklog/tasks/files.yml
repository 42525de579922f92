# SPDX-License-Identifier: MIT
---
- name: Copy the packages
  ansible.builtin.copy:
    src: "{{ query('ansible.builtin.fileglob', quicklog_package_folder ~ '/' ~ item ~ quicklog_file_pattern) | first }}"
    dest: /var/cache/quicklog/
    mode: "0644"
  loop: "{{ quicklog_packages }}"
  register: quicklog_copies

- name: Install the Debian packages
  ansible.builtin.apt:
    deb: "{{ item.dest }}"
  loop: "{{ quicklog_copies.results }}"
  loop_control:
    label: "{{ item.item }}"
  when: not quicklog_is_rpm | bool

# They come from the controller, and no repository has signed them.
- name: Install the RPMs
  ansible.builtin.dnf:
    name: "{{ quicklog_copies.results | map(attribute='dest') | list }}"
    disable_gpg_check: true
  when: quicklog_is_rpm | bool
