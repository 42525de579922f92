/* SPDX-License-Identifier: MIT */
/* The names that auditd and logrotate give to a log's older files. */
#ifndef QL_COMMON_BASE_ROTATED_NAME_H
#define QL_COMMON_BASE_ROTATED_NAME_H

#include "common/core/types.h"

/* What a rotated file's name says about its age. */
struct ql_rotation {
	size_t stem_length; /* of the path, up to the number, date or compression suffix */
	bool dated;
	uint64_t number; /* 0 for the live file */
	bool numbered_by_auditd; /* the stem alone, or with ".N" */
};

/* The length of the path without a suffix such as ".gz". */
size_t ql_without_compression(const char *path);
struct ql_rotation ql_rotation_of(const char *path);
/* Oldest first, by their names alone. */
int ql_rotation_compare(const char *a, const char *b);
/* Where the number or date stands in name: behind live, or before its extension. NULL if nowhere. */
const char *ql_rotation_age(const char *name, const char *live, size_t *length);
/* The same for a path, if it is that of some STEM.log or of one of its rotations. */
const char *ql_log_age(const char *path, size_t *length);
/* Whether name is live itself, or what a rotation or a compressor makes of it. */
bool ql_is_rotated_from(const char *name, const char *live);

#endif
