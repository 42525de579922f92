/* SPDX-License-Identifier: MIT */
/* Small files, read and written whole, durably, and with no copy in a library's buffer. */
#ifndef QL_COMMON_BASE_FILE_H
#define QL_COMMON_BASE_FILE_H

#include <limits.h>
#include <sys/stat.h>
#include <sys/types.h>

#include "common/base/error.h"

/* These seven set errno when they fail. */

/* Reads up to capacity bytes. Pipes work too. */
bool ql_file_read(const char *path, void *data, size_t capacity, size_t *size);
/* The same, as a string of less than capacity bytes. */
bool ql_file_read_text(const char *path, char *text, size_t capacity);
bool ql_read_all(int fd, void *data, size_t capacity, size_t *size);
bool ql_write_all(int fd, const void *data, size_t size);
/* Makes the name durable, by syncing the folder that holds it. */
bool ql_sync_parent(const char *path);
/* Makes the folder that is to hold path, durably, unless it exists. */
bool ql_make_parent(const char *path);
/* Writes "folder/name". */
bool ql_path_join(char out[PATH_MAX], const char *folder, const char *name);

bool ql_is_same_file(const struct stat *a, const struct stat *b);

/*
 * Opens /dev/null for each closed one. Else a log or a key would get its number, and its messages.
 * Writing there still fails, so that lost output is noticed.
 */
bool ql_fill_standard_streams(struct ql_error *error);

/* Fails if path exists. The umask applies to mode, here and below. */
bool ql_file_create(const char *path, const void *data, size_t size, mode_t mode,
		    struct ql_error *error);

/*
 * After a crash at any point, path has either its old content or the new. A file that was there
 * keeps its mode and ACL, and its owner and group as far as this user may give them.
 */
bool ql_file_replace(const char *path, const void *data, size_t size, mode_t mode,
		     struct ql_error *error);
/* The same, for a text that is too large to hold in memory. */
typedef void ql_draw_fn(FILE *out, const void *context);
bool ql_file_replace_drawn(const char *path, ql_draw_fn *draw, const void *context, mode_t mode,
			   struct ql_error *error);

/* A file with no name, in the first of the folders that takes one. They end in NULL. Sets errno. */
int ql_file_open_unlinked(const char *const *folders);

/* For a new, empty file whose secret is to be overwritten. */
void ql_ask_for_writes_in_place(int fd);

/* Raises the limit on open files as far as it may. For programs, not for the library. */
void ql_allow_many_files(void);

#endif
