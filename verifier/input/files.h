/* SPDX-License-Identifier: MIT */
/* Opens all the logs at one instant, so that a rotation under way neither hides nor repeats one. */
#ifndef QL_VERIFIER_INPUT_FILES_H
#define QL_VERIFIER_INPUT_FILES_H

#include "common/base/rotated_name.h"
#include "verifier/input/reader.h"

struct ql_files {
	struct ql_file *items;
	size_t count;
	bool order_is_fixed; /* by auditd's numbering of one directory */
};

/* The logs in a folder, oldest first by their names alone. Free each, and the array. */
char **ql_files_list(const char *folder, size_t *count, struct ql_error *error);

/* A path is a file, a directory or "-". A file that is named twice is opened once. */
bool ql_files_open(struct ql_files *files, const char *const *paths, size_t count,
		   struct ql_error *error);
/* A live log and the files that it was rotated to, in the order of ql_rotation_compare(). */
bool ql_files_open_rotated(struct ql_files *files, const char *live_path, struct ql_error *error);
void ql_files_close(struct ql_files *files);

#endif
