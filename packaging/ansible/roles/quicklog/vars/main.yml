# SPDX-License-Identifier: MIT
---
quicklog_is_rpm: "{{ ansible_facts.pkg_mgr != 'apt' }}"
quicklog_packages: >-
  {{ ['quicklog', 'quicklog-host'] + (['quicklog-dkms'] if quicklog_module | bool else [])
     + (['quicklog-selinux'] if quicklog_is_rpm | bool else []) }}
quicklog_file_pattern: "{{ '-[0-9]*.rpm' if quicklog_is_rpm | bool else '_*.deb' }}"
quicklog_headers: "{{ 'kernel-devel-' if quicklog_is_rpm | bool else 'linux-headers-' }}{{ ansible_facts.kernel }}"
