// SPDX-License-Identifier: MIT
#include "fleet/collect/record_end.h"

#include <string.h>

#include "verifier/source/line.h"

/* Whether the line is a socket's address, and the text after it stops short of the path's end. */
static bool is_unfinished(const char *start, const char *feed, const char *end)
{
	const char *mark = memchr(start, QL_ENRICHMENT_MARK, (size_t)(feed - start));
	size_t present = (size_t)(end - feed) - 1, length;
	uint8_t wanted[QL_CONTINUATION_MAX];
	struct ql_line line;
	struct ql_seal seal;

	if (!mark)
		return false;
	ql_line_parse((const uint8_t *)start, (size_t)(mark - start), &line, &seal);
	if (line.kind != QL_LINE_RECORD || line.record.type != QL_SOCKADDR_TYPE)
		return false;
	length = ql_line_continuation(&line.record, wanted);
	return present < length && memcmp(feed + 1, wanted, present) == 0;
}

static const char *unfinished_record(const char *text, const char *end)
{
	for (const char *feed; (feed = memchr(text, '\n', (size_t)(end - text))); text = feed + 1)
		if (is_unfinished(text, feed, end))
			return text;
	return NULL;
}

size_t ql_whole_records(const char *text, size_t size)
{
	const char *start;

	/* A path can hold what looks like such a record, and then the real one must go as well. */
	while ((start = unfinished_record(text, text + size)))
		size = (size_t)(start - text);
	return size;
}
