/* SPDX-License-Identifier: MIT */
/* The settings of auditd that bear on seals, and on whether it keeps every record. */
#ifndef QL_HOST_AUDIT_AUDITD_CONFIG_H
#define QL_HOST_AUDIT_AUDITD_CONFIG_H

#include <limits.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/vfs.h>

#define QL_AUDITD_CONFIG "/etc/audit/auditd.conf"

enum ql_auditd_trouble {
	QL_ON_SPACE_LEFT,
	QL_ON_ADMIN_SPACE_LEFT,
	QL_ON_DISK_FULL,
	QL_ON_DISK_ERROR,
	QL_ON_MAX_LOG_FILE,
	QL_ON_OVERFLOW, /* of the queue for plugins */
	QL_AUDITD_TROUBLES,
};

struct ql_auditd_action {
	const char *setting;
	char word[32]; /* in lower case */
};

/* In mebibytes, or in hundredths of the file system. */
struct ql_auditd_space {
	uint64_t amount;
	bool is_percentage;
};

struct ql_auditd_config {
	bool found;
	bool writes_logs;
	char log_file[PATH_MAX];
	bool logs_remote_events;
	bool hides_remote_events; /* from its plugins */
	struct ql_auditd_action actions[QL_AUDITD_TROUBLES];
	struct ql_auditd_space space_left;
	uint64_t max_log_file; /* in mebibytes */
	uint64_t num_logs;
	bool plugin_is_active;
};

/* What cannot be read has auditd's default. */
void ql_auditd_config_read(struct ql_auditd_config *config);

/* By auditd's own measure, at which it takes its disk_full_action. */
bool ql_auditd_disk_is_full(const struct statfs *disk);

#endif
