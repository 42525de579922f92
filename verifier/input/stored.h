/* SPDX-License-Identifier: MIT */
/*
 * A file's bytes as they are stored, and what its name suggests. The bytes are those that it had
 * when it was last measured, even if it grows or is renamed later.
 */
#ifndef QL_VERIFIER_INPUT_STORED_H
#define QL_VERIFIER_INPUT_STORED_H

#include <sys/types.h>

#include "common/base/error.h"
#include "common/core/types.h"

struct ql_line_filter;

struct ql_file {
	char *path; /* "-" for standard input */
	int fd;
	bool seekable; /* then it can be read again, and is read from start to end only */
	bool is_parked; /* to spare descriptors, each read opens it again */
	bool is_spooled; /* it lies in a spool, and fd is the spool's */
	uint64_t start; /* in fd */
	uint64_t end; /* its size. Like all offsets, this counts from start */
	uint64_t hidden_bytes; /* of an archive that it stands for */
	uint64_t skip; /* bytes of its text that a reader passes over */
	uint64_t lines_skipped;
	const struct ql_line_filter *filter; /* takes a shipper's wrapping off its lines; or NULL */
	dev_t device;
	ino_t inode;

	/* From whoever listed it. */
	char *stem; /* the path of the live file that it is named after, or NULL */
	char *age; /* with stem: what a rotation added to that name, behind one letter */
	bool is_compressed; /* by its name: a file log may hold any bytes */
	bool is_candidate; /* its name is only near the log's, so it counts only if its bytes fit */
};

/* Returns some bytes, 0 at their end, or -1. */
typedef ssize_t ql_fetch_fn(void *context, uint8_t *data, size_t capacity, struct ql_error *error);

bool ql_source_open(struct ql_file *file, const char *path, struct ql_error *error);
/* Moves end to where the file ends now. */
void ql_source_measure(struct ql_file *file);
/* Gives up its descriptor, if it can be opened again. A read then fails if it was renamed. */
void ql_source_park(struct ql_file *file);
void ql_source_close(struct ql_file *file);

/* Reads exactly size bytes of a seekable file. Thread-safe. */
bool ql_source_read_at(const struct ql_file *file, void *data, size_t size, uint64_t offset,
		       struct ql_error *error);
/* A descriptor for the caller to close, or -1. */
int ql_source_duplicate(const struct ql_file *file, struct ql_error *error);

/* Sets an error from errno. Returns false. */
bool ql_source_cannot(struct ql_error *error, const char *verb, const char *path);

#endif
