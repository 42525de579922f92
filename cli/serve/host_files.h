/* SPDX-License-Identifier: MIT */
/* A host's live and rotated logs, as auditd or logrotate left them. */
#ifndef QL_CLI_SERVE_HOST_FILES_H
#define QL_CLI_SERVE_HOST_FILES_H

#include "host/audit/auditd_process.h"
#include "verifier/input/files.h"

/* Opens them at one instant: oldest first, each once, and none that is empty. Close in any case. */
bool ql_host_files_open(struct ql_files *files, const char *live_path,
			const struct ql_auditd_process *auditd, struct ql_error *error);

#endif
