/* SPDX-License-Identifier: MIT */
/* Cuts text into lines, in bounded memory however long a line is. */
#ifndef QL_VERIFIER_INPUT_LINES_H
#define QL_VERIFIER_INPUT_LINES_H

#include "verifier/input/stored.h"

#define QL_FILTERED_LINE_MAX (256U << 10)

/* Without its LF or CRLF. Good until the next line is read. */
struct ql_text_line {
	const char *text;
	size_t length;
	bool has_end;
	bool is_cut; /* it was too long, and this is its start */
};

struct ql_line_reader {
	ql_fetch_fn *fetch;
	void *context;
	char *buffer;
	size_t longest;
	size_t at, end; /* of what is fetched, and not handed out */
	bool is_passing; /* over the rest of a line that was cut */
};

struct ql_line_filter {
	/* Writes what the line stands for, which is no longer than the line. Returns its length. */
	size_t (*apply)(const struct ql_line_filter *filter, const struct ql_text_line *line,
			char *out);
};

/* Close it even after a failure. */
bool ql_lines_open(struct ql_line_reader *lines, ql_fetch_fn *fetch, void *context, size_t longest,
		   struct ql_error *error);
void ql_lines_close(struct ql_line_reader *lines);

/* 1 for a line, 0 at the end, or -1. */
int ql_lines_next(struct ql_line_reader *lines, struct ql_text_line *line, struct ql_error *error);

#endif
