/* SPDX-License-Identifier: MIT */
/* The names in a folder, sorted, so that nothing depends on the order in which a disk gives them. */
#ifndef QL_COMMON_BASE_FOLDER_H
#define QL_COMMON_BASE_FOLDER_H

#include <stdbool.h>
#include <stddef.h>

struct ql_folder {
	char **names;
	size_t count;
};

/* An empty path is the working directory. Sets errno. Free the folder even after a failure. */
bool ql_folder_read(struct ql_folder *folder, const char *path);
void ql_folder_free(struct ql_folder *folder);

/* For a set of names from elsewhere. Sort it after the last. */
bool ql_folder_add(struct ql_folder *folder, const char *name, size_t length);
/* Also drops repeats. */
void ql_folder_sort(struct ql_folder *folder);
/* The index of that name, or the count. */
size_t ql_folder_find(const struct ql_folder *folder, const char *name);

#endif
