/* SPDX-License-Identifier: MIT */
/* Where the host's own files are. */
#ifndef QL_COMMON_BASE_SYSTEM_PATH_H
#define QL_COMMON_BASE_SYSTEM_PATH_H

#include <limits.h>
#include <stdbool.h>

#define QL_STATE_FOLDER "/var/lib/quicklog"
#define QL_EXPORT_FILE QL_STATE_FOLDER "/last-seal"

/* path, below the folder that QUICKLOG_ROOT names if that is set. Empty if too long. Returns out. */
char *ql_system_path(char out[PATH_MAX], const char *path);

/* False if QUICKLOG_ROOT is set: the running kernel then says nothing about those files. */
bool ql_system_is_live(void);

#endif
