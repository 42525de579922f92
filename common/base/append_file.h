/* SPDX-License-Identifier: MIT */
/* A file that is only appended to, and that a rotation may rename or truncate at any time. */
#ifndef QL_COMMON_BASE_APPEND_FILE_H
#define QL_COMMON_BASE_APPEND_FILE_H

#include <limits.h>
#include <stdint.h>
#include <sys/types.h>

#include "common/base/error.h"

struct ql_output {
	char path[PATH_MAX];
	int fd;
	dev_t device;
	ino_t inode;
	uint64_t end; /* as far as this writer knows */
	uint64_t reserved; /* it has disk space up to here */
};

enum ql_output_change {
	QL_OUTPUT_UNCHANGED,
	QL_OUTPUT_GREW, /* by another writer */
	QL_OUTPUT_SHRANK,
	QL_OUTPUT_REPLACED,
	QL_OUTPUT_GONE,
};

/* Opens or creates path with suffix behind it. Sets fd to -1 if it fails. */
bool ql_output_open(struct ql_output *output, const char *path, const char *suffix,
		    struct ql_error *error);
/* Moves on to the file that has the path now. Keeps the old one if it fails. */
bool ql_output_reopen(struct ql_output *output, struct ql_error *error);
void ql_output_close(struct ql_output *output);

/* What has become of the path. *size is that of the file there. */
enum ql_output_change ql_output_look(const struct ql_output *output, uint64_t *size);

/* Of the open file, whatever name it has now. */
uint64_t ql_output_size(const struct ql_output *output);

/*
 * Notes end on the file itself, so that the next writer can tell a truncated file from a new one.
 * Where the file system takes no such note, a truncation goes unnoticed.
 */
void ql_output_note_end(const struct ql_output *output);
bool ql_output_ends_before_note(const struct ql_output *output);

bool ql_output_ends_mid_line(const struct ql_output *output);

/*
 * Makes sure that the file can grow from offset start by size bytes, and takes step more if it has
 * to ask the disk. Sets errno if not. A file system that cannot set space aside is used as it is.
 */
bool ql_output_reserve(struct ql_output *output, uint64_t start, uint64_t size, uint64_t step);

/* Returns the number of bytes written, and sets error if that is not all. Leaves end alone. */
size_t ql_output_write(const struct ql_output *output, const void *bytes, size_t size,
		       struct ql_error *error);
/* Where the last write ended. */
uint64_t ql_output_position(const struct ql_output *output);
/* Removes the last size bytes that were written, if nothing follows them and the file allows it. */
bool ql_output_take_back(const struct ql_output *output, size_t size);

/* Lets the disk work meanwhile, so that the next sync has less to do. */
void ql_output_start_sync(const struct ql_output *output);
bool ql_output_sync(const struct ql_output *output, struct ql_error *error);

#endif
