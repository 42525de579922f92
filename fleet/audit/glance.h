/* SPDX-License-Identifier: MIT */
/* Tells logs that were being rewritten, as by rsync or gzip, from those that grew or rotated. */
#ifndef QL_FLEET_AUDIT_GLANCE_H
#define QL_FLEET_AUDIT_GLANCE_H

#include <stdbool.h>
#include <stddef.h>
#include <sys/stat.h>

struct ql_glance {
	struct stat *files; /* oldest first */
	size_t count;
	bool has_draft; /* a file that rsync is still writing */
};

enum ql_stir { QL_STILL, QL_GROWN, QL_REWRITTEN };

/* At a log, or a folder of them. What cannot be seen is left out: the reading reports it. */
struct ql_glance ql_glance_at(const char *path);
enum ql_stir ql_stir_since(const struct ql_glance *before, const char *path);
void ql_glance_free(struct ql_glance *glance);

#endif
