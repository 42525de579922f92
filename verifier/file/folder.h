/* SPDX-License-Identifier: MIT */
/* Finds a log's rotated files and its sidecars by their names, and opens them at one instant. */
#ifndef QL_VERIFIER_FILE_FOLDER_H
#define QL_VERIFIER_FILE_FOLDER_H

#include "verifier/input/reader.h"

struct ql_member {
	struct ql_file file;
	char *stem; /* the path of the log that it belongs to by its name */
	char *age; /* what a rotation added to its name, behind one letter */
	const char
		*named_as; /* the stem, or the rotation given for it; NULL if no operand has it */
	bool is_sidecar;
	bool is_compressed; /* by its name: a log may hold any bytes */
};

struct ql_members {
	struct ql_member *items; /* oldest first, by their names */
	size_t count;
};

/* Whether one is a file that has a sidecar, or was rotated from a log that has one. */
bool ql_any_has_sidecar(const char *const *paths, size_t count);

/* Sidecars are measured first, so that the logs hold every byte that they seal. */
bool ql_members_open(struct ql_members *members, const char *const *paths, size_t count,
		     struct ql_error *error);
void ql_members_close(struct ql_members *members);

#endif
