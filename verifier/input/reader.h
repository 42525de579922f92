/* SPDX-License-Identifier: MIT */
/*
 * A file's text, however it was saved: compressed, with a byte-order mark, or as UTF-16. Every
 * stored byte becomes text, or is framing that can hold no line, or is counted as hidden.
 */
#ifndef QL_VERIFIER_INPUT_READER_H
#define QL_VERIFIER_INPUT_READER_H

#include "verifier/input/lines.h"
#include "verifier/input/stored.h"
#include "verifier/result/result.h"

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

/*
 * A read fails once the text is over QL_EXPANSION_MAX times the stored bytes. Honest logs can
 * compress very well too, so this many bytes of it, which seals have proved, do not count.
 * Any thread may call it.
 */
void ql_reader_credit(struct ql_reader *reader, uint64_t proven_bytes);
/* What a failure of this reader, which may be NULL, counts as. */
enum ql_problem_kind ql_reader_problem(const struct ql_reader *reader);

/* The most text that so many stored bytes may yield without that credit. */
uint64_t ql_expansion_limit(uint64_t stored_bytes);

/* The lines of a reader's text, each of at most longest bytes. Free it with ql_lines_close(). */
bool ql_reader_lines(struct ql_reader *reader, struct ql_line_reader *lines, size_t longest,
		     struct ql_error *error);

#endif
