/* SPDX-License-Identifier: MIT */
/*
 * The files that a copy of a sealed folder has. They are found by a walk that follows no link: a
 * path from the journal is only ever compared with theirs, and never opened.
 */
#ifndef QL_VERIFIER_MOUNT_COPY_H
#define QL_VERIFIER_MOUNT_COPY_H

#include "verifier/mount/replay.h"

#define QL_COPY_FILES_MAX (2 * QL_MOUNT_NAMES_MAX)

struct ql_found_file {
	char *path; /* below the folder */
	int fd; /* -1 for a link, a pipe or a device */
	uint64_t size;
	uint64_t bytes_read;
	size_t window; /* in which it is read ahead */
	const struct ql_signed_file *holds; /* once that is known */
	bool is_doubtful; /* it may as well be another, which had that path or begins alike */
};

struct ql_read_ahead;

/* Set result and folder, and zero the rest. */
struct ql_copy {
	struct ql_result *result;
	const char *folder;
	struct ql_found_file *files; /* by path */
	size_t count;
	struct ql_sha256 sha256;
	struct ql_read_ahead *windows;
	uint8_t *long_write;
};

/* A file that cannot be read stops the run, here and below. */
bool ql_copy_open(struct ql_copy *copy);
void ql_copy_close(struct ql_copy *copy);

/* Only regular files. */
struct ql_found_file *ql_copy_find(const struct ql_copy *copy, const char *path);

/*
 * The file's bytes at the stretch's place, at most QL_MOUNT_WRITE_MAX, until the next call. NULL
 * if it is too short. It may read ahead up to offset limit.
 */
const uint8_t *ql_copy_read(struct ql_copy *copy, struct ql_found_file *file,
			    const struct ql_stretch *write, uint64_t limit);
/* The same, but NULL unless they are those that were written. */
const uint8_t *ql_copy_match(struct ql_copy *copy, struct ql_found_file *file,
			     const struct ql_stretch *write, uint64_t limit);
/* Call before freeing a file that was read, and is not one of the copy's own. */
void ql_copy_forget(struct ql_copy *copy, const struct ql_found_file *file);

#endif
