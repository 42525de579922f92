/* SPDX-License-Identifier: MIT */
/*
 * The settings of auditd that bear on seals, and on whether it keeps every record. On a host that
 * has QL_RECORD_CONFIG, `quicklog record` writes the log in auditd's place, and these are its settings.
 */
#ifndef QL_HOST_AUDIT_AUDITD_CONFIG_H
#define QL_HOST_AUDIT_AUDITD_CONFIG_H

#include <limits.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/vfs.h>

#define QL_AUDITD_CONFIG "/etc/audit/auditd.conf"
#define QL_RECORD_CONFIG "/etc/quicklog/record.conf"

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
	bool is_recorder;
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

bool ql_host_records(void);
/* The log's writer, as a message names it. */
const char *ql_writer_name(bool is_recorder);
/* The file that ql_auditd_config_read() reads. Returns out. */
char *ql_auditd_config_path(char out[PATH_MAX]);
/* What cannot be read has its default. */
void ql_auditd_config_read(struct ql_auditd_config *config);
/* auditd's own, even on a host that records. */
void ql_auditd_config_read_daemon(struct ql_auditd_config *config);

/* By auditd's own measure, at which it takes its disk_full_action. */
bool ql_auditd_disk_is_full(const struct statfs *disk);

#endif
