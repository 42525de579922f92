/* SPDX-License-Identifier: MIT */
/* A host's live and rotated logs, as auditd or logrotate left them. */
#ifndef QL_COLLECT_HOST_FILES_H
#define QL_COLLECT_HOST_FILES_H

#include "verifier/source/files.h"

/* Opens them at one instant: oldest first, each once, and none that is empty. Close in any case. */
bool ql_host_files_open(struct ql_files *files, const char *live_path, struct ql_error *error);

#endif
