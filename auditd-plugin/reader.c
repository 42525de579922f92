// SPDX-License-Identifier: MIT
#include "auditd-plugin/reader.h"

#include <string.h>
#include <unistd.h>

#include "common/format/seal_line.h"

static void take_lines(struct reader *reader, struct queue *seals)
{
	const char *at = reader->buffer, *end = at + reader->used, *line_end;
	struct ql_seal_text text;
	struct ql_seal seal;

	for (; (line_end = memchr(at, '\n', (size_t)(end - at))); at = line_end + 1) {
		if (!reader->in_long_line &&
		    ql_seal_from_line(at, (size_t)(line_end - at), &text, &seal))
			queue_add(seals, &text);
		reader->in_long_line = false;
	}
	reader->used = (size_t)(end - at);
	memmove(reader->buffer, at, reader->used);
	/* The rest of such a line must not pass for a line of its own. */
	if (reader->used == sizeof(reader->buffer)) {
		reader->in_long_line = true;
		reader->used = 0;
	}
}

ssize_t reader_read(struct reader *reader, int fd, struct queue *seals)
{
	ssize_t count =
		read(fd, reader->buffer + reader->used, sizeof(reader->buffer) - reader->used);

	if (count > 0) {
		reader->used += (size_t)count;
		take_lines(reader, seals);
	}
	return count;
}
