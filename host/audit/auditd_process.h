/* SPDX-License-Identifier: MIT */
/*
 * The running auditd, and the file that it really writes. After `sed -i`, `rm`, `mv` or a bind mount
 * that is no longer the file with the log's name, and only auditd's descriptor keeps it alive.
 * On a host that records, the recorder stands in for auditd here.
 */
#ifndef QL_HOST_AUDIT_AUDITD_PROCESS_H
#define QL_HOST_AUDIT_AUDITD_PROCESS_H

#include "common/base/file.h"

#define QL_RECORDER_PID "/run/quicklog/record.pid"
#define QL_RECORDER_NAME "quicklog-record"
#define QL_ROTATION_SECONDS 60 /* from the rename until auditd must have opened the new file */

enum ql_auditd_state {
	QL_AUDITD_UNKNOWN, /* it does not run, or this process may not look into it */
	QL_AUDITD_WRITES, /* to the log, or to a file that is being rotated */
	QL_AUDITD_HAS_NO_LOG, /* so it discards each record */
	QL_AUDITD_REPLACED, /* it writes to a file that has lost the log's name */
	QL_AUDITD_UNRELOADED, /* log_file was changed, and auditd was not told */
};

struct ql_auditd_process {
	enum ql_auditd_state state;
	pid_t pid;
	bool is_stopped; /* by a signal or a debugger */
	char original[PATH_MAX]; /* opens the file that it writes, if that is not the live log */
	struct stat file;
};

/* Whether a folder in /proc is that of a living process of root's with this name. */
bool ql_process_is(const char *pid, const char *name, bool *is_stopped);

/* 0 if none runs. */
pid_t ql_auditd_pid(void);
void ql_auditd_inspect(struct ql_auditd_process *auditd, const char *log_path);

/* Whether the file behind a link in /proc has a name that a rotation of log_path would give it. */
bool ql_has_rotated_name(const char *link, const char *log_path);

/* Words for a replaced log. The cause stays the same for as long as this replacement lasts. */
void ql_replacement_describe(const char *log_path, const struct stat *original,
			     struct ql_error *error);
/* Logs a signed record of it. auditd writes that to the original. */
bool ql_replacement_state(const struct stat *original, struct ql_error *error);

#endif
