/* SPDX-License-Identifier: MIT */
/*
 * Making sure that seals are in auditd's log, and on the disk. A seal that is shown to anyone
 * while the log may still lack it makes an honest host look truncated.
 */
#ifndef QL_HOST_AUDIT_AUDIT_LOG_H
#define QL_HOST_AUDIT_AUDIT_LOG_H

#include <limits.h>
#include <sys/stat.h>

#include "common/base/error.h"
#include "common/format/seal_line.h"
#include "host/audit/auditd_process.h"

struct ql_audit_log {
	char path[PATH_MAX];
	bool is_written; /* false under write_logs = no */
	struct ql_auditd_process auditd; /* unknown unless path is the log that auditd.conf names */
};

/* path is the live log, or NULL for the one that auditd.conf names. */
void ql_audit_log_init(struct ql_audit_log *log, const char *path);

/* Waits until the file that auditd writes, or a recently rotated one, holds the seal, and syncs them. */
bool ql_audit_log_await(const struct ql_audit_log *log, const struct ql_seal_text *seal,
			uint64_t seconds, struct ql_error *error);

#endif
