/* SPDX-License-Identifier: MIT */
/* Tells logs that were being rewritten, as by rsync or gzip, from those that grew or rotated. */
#ifndef QL_VERIFIER_FLEET_AUDIT_SNAPSHOT_H
#define QL_VERIFIER_FLEET_AUDIT_SNAPSHOT_H

#include <stdbool.h>
#include <stddef.h>
#include <sys/stat.h>

struct ql_snapshot {
	struct stat *files; /* oldest first */
	size_t count;
	bool has_draft; /* a file that rsync is still writing */
};

enum ql_stir { QL_STILL, QL_GROWN, QL_REWRITTEN };

/* At a log, or a folder of them. What cannot be seen is left out: the reading reports it. */
struct ql_snapshot ql_snapshot_take(const char *path);
enum ql_stir ql_stir_since(const struct ql_snapshot *before, const char *path);
void ql_snapshot_free(struct ql_snapshot *snapshot);

#endif
