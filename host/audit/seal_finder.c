// SPDX-License-Identifier: MIT
#include "host/audit/seal_finder.h"

#include <string.h>
#include <unistd.h>

#define CHUNK_BYTES 65536
#define UNSEALED_BYTES (256L << 20)
#define OLDER_SEALS 2 /* after which the search ends; one alone may have been overtaken */

void ql_seal_finder_init(struct ql_seal_finder *finder, const struct ql_seal_text *wanted)
{
	*finder = (struct ql_seal_finder){ .wanted = wanted, .budget = UNSEALED_BYTES };
	ql_seal_parse(wanted->text, strlen(wanted->text), &finder->fields);
}

static bool is_older(const struct ql_seal *seal, const struct ql_seal *than)
{
	if (memcmp(seal->label.id, than->label.id, sizeof(seal->label.id)) != 0)
		return false;
	if (seal->label.stream != than->label.stream)
		return seal->label.stream < than->label.stream;
	return seal->segment < than->segment;
}

static void search_line(struct ql_seal_finder *finder, const char *line, size_t length)
{
	struct ql_seal_text text;
	struct ql_seal seal;

	if (!ql_seal_from_line(line, length, &text, &seal))
		return;
	finder->budget = UNSEALED_BYTES;
	if (strcmp(text.text, finder->wanted->text) == 0)
		finder->state = QL_FINDER_FOUND;
	else if (is_older(&seal, &finder->fields) && ++finder->older_seals == OLDER_SEALS)
		finder->state = QL_FINDER_PASSED;
}

/*
 * Returns where the first line that was searched starts, or size if the chunk holds no whole line.
 * A last line without its line end may be torn, and does not count.
 */
static size_t search_chunk(struct ql_seal_finder *finder, const char *chunk, size_t size,
			   off_t start)
{
	const char *line_end = memrchr(chunk, '\n', size);

	while (line_end && finder->state == QL_FINDER_SEARCHING) {
		const char *before = memrchr(chunk, '\n', (size_t)(line_end - chunk));
		const char *line = before ? before + 1 : chunk;

		if (!before && start > 0)
			return (size_t)(line_end - chunk) + 1;
		search_line(finder, line, (size_t)(line_end - line));
		finder->end = start + (line_end - chunk) + 1;
		line_end = before;
	}
	return size;
}

bool ql_seal_finder_search(struct ql_seal_finder *finder, int fd, off_t size)
{
	char chunk[CHUNK_BYTES];

	for (off_t end = size; end > 0 && finder->state == QL_FINDER_SEARCHING;) {
		const off_t start = end > CHUNK_BYTES ? end - CHUNK_BYTES : 0;
		const ssize_t count = pread(fd, chunk, (size_t)(end - start), start);
		size_t left;

		if (count < 0)
			return false;
		finder->budget -= end - start;
		/* The chunk's first line may be partial: leave it to the next, unless it fills this one. */
		left = search_chunk(finder, chunk, (size_t)count, start);
		end = left < (size_t)count ? start + (off_t)left : start;
		if (finder->budget <= 0 && finder->state == QL_FINDER_SEARCHING)
			finder->state = QL_FINDER_GAVE_UP;
	}
	return true;
}
