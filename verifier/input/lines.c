// SPDX-License-Identifier: MIT
#include "verifier/input/lines.h"

#include <string.h>

#include "common/base/array.h"

#define PIECE_BYTES 32768U

bool ql_lines_open(struct ql_line_reader *lines, ql_fetch_fn *fetch, void *context, size_t longest,
		   struct ql_error *error)
{
	*lines = (struct ql_line_reader){ fetch, context, malloc(longest + PIECE_BYTES),
					  .longest = longest };
	return lines->buffer || ql_fail(error, NULL, "out of memory");
}

void ql_lines_close(struct ql_line_reader *lines)
{
	free(lines->buffer);
	lines->buffer = NULL;
}

static void hand_out(struct ql_line_reader *lines, const char *feed, struct ql_text_line *line)
{
	const char *text = lines->buffer + lines->at;
	size_t length = feed ? (size_t)(feed - text) : lines->end - lines->at;

	lines->at += length + (feed != NULL);
	length -= feed && length && text[length - 1] == '\r';
	*line = (struct ql_text_line){ text, QL_MIN(length, lines->longest),
				       feed || length > lines->longest, length > lines->longest };
	lines->is_passing = !feed && line->is_cut;
}

int ql_lines_next(struct ql_line_reader *lines, struct ql_text_line *line, struct ql_error *error)
{
	for (ssize_t got = 1;; lines->end += (size_t)got) {
		size_t held = lines->end - lines->at;
		const char *feed = memchr(lines->buffer + lines->at, '\n', held);

		if (lines->is_passing) {
			lines->at = feed ? (size_t)(feed + 1 - lines->buffer) : lines->end;
			lines->is_passing = !feed;
			held = lines->end - lines->at;
			feed = memchr(lines->buffer + lines->at, '\n', held);
		}
		if (feed || held > lines->longest || (held && !got)) {
			hand_out(lines, feed, line);
			return 1;
		}
		if (!got)
			return 0;
		memmove(lines->buffer, lines->buffer + lines->at, held);
		lines->at = 0;
		lines->end = held;
		got = lines->fetch(lines->context, (uint8_t *)lines->buffer + held, PIECE_BYTES,
				   error);
		if (got < 0)
			return -1;
	}
}
