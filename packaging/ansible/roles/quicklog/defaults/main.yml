# SPDX-License-Identifier: MIT
---
# These two are on the controller. `quicklog init` makes them.
quicklog_public_key: /etc/quicklog/auditor.pub
quicklog_hosts_file: /etc/quicklog/hosts

# A folder on the controller with the output of `make deb` or `make rpm`. If empty, the packages
# come from the host's own repositories.
quicklog_package_folder: ""
# Set to false on a kernel that has the patch.
quicklog_module: true
# Set to true on a host without auditd. It takes effect at the next boot.
quicklog_record: false
# The host's name in the hosts file. If empty, it keeps the name that it is enrolled with, or
# takes its host name.
quicklog_name: ""
# Such as ["--tpm"].
quicklog_enroll_options: []
