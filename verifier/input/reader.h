/* SPDX-License-Identifier: MIT */
/*
 * A file's text, however it was saved: compressed, with a byte-order mark, or as UTF-16. Every
 * stored byte becomes text, or is framing that can hold no line, or is counted as hidden.
 */
#ifndef QL_VERIFIER_INPUT_READER_H
#define QL_VERIFIER_INPUT_READER_H

#include <sys/types.h>

#include "common/base/error.h"
#include "verifier/result/result.h"

struct ql_file {
	char *path; /* "-" for standard input */
	int fd;
	bool seekable; /* then it can be read again, and is read from start to end only */
	uint64_t start;
	uint64_t end;
	uint64_t skip; /* bytes of its text that a reader passes over */
	uint64_t lines_skipped;
	dev_t device;
	ino_t inode;
};

bool ql_source_open(struct ql_file *file, const char *path, struct ql_error *error);
/* Moves end to where the file ends now. */
void ql_source_measure(struct ql_file *file);
void ql_source_close(struct ql_file *file);
/* Reads exactly size bytes of a seekable file. Thread-safe. */
bool ql_source_read_at(const struct ql_file *file, void *data, size_t size, uint64_t offset,
		       struct ql_error *error);

struct ql_reader;

struct ql_reader *ql_reader_open(const struct ql_file *file, bool hash, struct ql_error *error);
/* The bytes as they are. Compression is looked for only if it may be there. */
struct ql_reader *ql_reader_open_raw(const struct ql_file *file, bool hash, bool may_be_compressed,
				     struct ql_error *error);
void ql_reader_close(struct ql_reader *reader);

/* Fills data, unless the text ends first. After a failure, *size is what could be read. */
bool ql_reader_read(struct ql_reader *reader, void *data, size_t capacity, size_t *size,
		    struct ql_error *error);

/*
 * Where the text is the file's own bytes, skips up to capacity of them, for the caller to fetch
 * with ql_source_read_at() while others go on. Otherwise returns false.
 */
bool ql_reader_reserve(struct ql_reader *reader, size_t capacity, uint64_t *offset, size_t *size);

/* The bytes consumed so far, as stored. */
uint64_t ql_reader_stored(const struct ql_reader *reader);

/*
 * Sets the input's compression, its three counts of bytes and its SHA-256. Fails unless the text has
 * ended, which a read or a reservation shows by giving less than was asked for.
 */
bool ql_reader_describe(struct ql_reader *reader, struct ql_input *input, struct ql_error *error);

/* Whether so much text from so few stored bytes is past QL_EXPANSION_MAX. */
bool ql_is_overexpanded(uint64_t text_bytes, uint64_t stored_bytes);

#endif
