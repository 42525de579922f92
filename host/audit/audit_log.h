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

struct ql_audit_log {
	char path[PATH_MAX];
	bool is_written; /* false under write_logs = no */
	ino_t named_live; /* the live file when the folder was last synced; 0 if none */
	struct stat synced_rotated; /* this file and all older ones need no further sync */
};

/* path is the live log, or NULL for the one that auditd.conf names. */
void ql_audit_log_init(struct ql_audit_log *log, const char *path);

/*
 * Sets found[i] if seals[i] is a line of the log or a recently rotated file, then syncs those
 * files. seals are in the kernel's order. False, with none found, if a sync or read failed.
 */
bool ql_audit_log_confirm(struct ql_audit_log *log, const struct ql_seal_text *seals, size_t count,
			  bool *found, struct ql_error *error);

/* Tries to confirm one seal until it succeeds or the time is up. */
bool ql_audit_log_await(struct ql_audit_log *log, const struct ql_seal_text *seal, uint64_t seconds,
			struct ql_error *error);

#endif
