/* SPDX-License-Identifier: MIT */
/* A file's bytes, read once from start to end, with room to look at one whole segment. */
#ifndef QL_VERIFIER_FILE_WINDOW_H
#define QL_VERIFIER_FILE_WINDOW_H

#include "verifier/file/folder.h"
#include "verifier/judge/unproven.h"

/* A failure stops the run, and looks like the end of the file. */
struct ql_window {
	struct ql_result *result;
	const struct ql_member *member;
	struct ql_reader *reader;
	uint8_t *buffer;
	const uint8_t *bytes; /* at position */
	size_t size;
	bool has_ended;
	uint64_t position;
	uint64_t line_ends; /* before position */
	bool is_mid_line;
	struct ql_gatherer *gatherer; /* gets the bytes that are passed; or NULL */
	size_t input; /* for the gatherer's places */
	uint64_t proven; /* bytes that do not count towards the limit on expansion */
};

void ql_window_open(struct ql_window *window, const struct ql_member *member, bool hash,
		    struct ql_result *result);
/* If the file was read to its end, and input is not QL_NONE, describes that input. */
void ql_window_close(struct ql_window *window, size_t input);

/* Makes size bytes readable, up to a segment's most. Returns how many of them there are. */
size_t ql_window_peek(struct ql_window *window, size_t size);
/* Moves on by size bytes, or to the end. */
void ql_window_skip(struct ql_window *window, uint64_t size);
/* Moves on to offset, for a look at size bytes. Afterwards only this and a peek may be called. */
void ql_window_seek(struct ql_window *window, uint64_t offset, size_t size);
/* Moves past the next LF, but by at most limit bytes. */
void ql_window_skip_line(struct ql_window *window, uint64_t limit);

#endif
