/* SPDX-License-Identifier: MIT */
/*
 * The names that auditd, logrotate and their like give to a log's older files. A name proves
 * nothing: it proposes a file and an order, and the seals decide.
 */
#ifndef QL_COMMON_BASE_ROTATED_NAME_H
#define QL_COMMON_BASE_ROTATED_NAME_H

#include "common/base/folder.h"
#include "common/core/types.h"

#define QL_TAI64N_DIGITS 24
#define QL_TAI64N_LIVE "current"

/* What a rotated file's name says about its age. */
struct ql_rotation {
	size_t stem_length; /* of the path, up to the number, date or compression suffix */
	bool dated;
	uint64_t number; /* 0 for the live file */
	bool numbered_by_auditd; /* the stem alone, or with ".N" */
};

/* The length of the path without a suffix such as ".gz", ".zip" or ".tar.xz". */
size_t ql_without_compression(const char *path);
bool ql_is_archive_name(const char *path);
/* 2 for "audit.log.1.gz.1.gz", as a logrotate pattern that matches its own output makes it. */
unsigned int ql_compressions_named(const char *path);
struct ql_rotation ql_rotation_of(const char *path);
/* Oldest first, by their names alone. */
int ql_rotation_compare(const char *a, const char *b);
/* Where the number or date stands in name: behind live, or before its extension. NULL if nowhere. */
const char *ql_rotation_age(const char *name, const char *live, size_t *length);
/* The same for a path, if it is that of some STEM.log or of one of its rotations. */
const char *ql_log_age(const char *path, size_t *length);
/* Whether name is live itself, or what a rotation or a compressor makes of it. */
bool ql_is_rotated_from(const char *name, const char *live);
/* Whether it is near enough to be worth a look, as "app.log.1.old" or "app-30Jan2026.log" is. */
bool ql_may_be_kin(const char *name, const char *live);
/* The index of the longest of the sorted names that fits name, or their count. */
size_t ql_live_name_of(const struct ql_folder *lives, const char *name,
		       bool (*fits)(const char *name, const char *live));

#endif
