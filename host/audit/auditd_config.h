/* SPDX-License-Identifier: MIT */
/* The settings of auditd that bear on seals. */
#ifndef QL_HOST_AUDIT_AUDITD_CONFIG_H
#define QL_HOST_AUDIT_AUDITD_CONFIG_H

#include <limits.h>
#include <stdbool.h>

#define QL_AUDITD_CONFIG "/etc/audit/auditd.conf"

struct ql_auditd_config {
	bool found;
	bool writes_logs;
	char log_file[PATH_MAX];
	bool hides_remote_events; /* it logs other hosts' records, and keeps them from its plugins */
	char disk_full_action[32]; /* in lower case */
	bool plugin_is_active;
};

/* What cannot be read has auditd's default. */
void ql_auditd_config_read(struct ql_auditd_config *config);

#endif
