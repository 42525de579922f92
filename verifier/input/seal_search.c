// SPDX-License-Identifier: MIT
#include "verifier/input/seal_search.h"

#include <errno.h>
#include <fts.h>
#include <string.h>

#include "common/base/array.h"
#include "common/core/text.h"

#define WINDOW_BYTES (256U << 10)
#define JSON_ESCAPE_BYTES 6 /* \u003d */
#define OVERLAP (QL_SEAL_TEXT_MAX + JSON_ESCAPE_BYTES)
#define RECEIPT_BYTES_MAX (256U << 20)

/* One file, searched through a window, because an export may be one endless line. */
struct search {
	struct ql_seal_search *job;
	bool is_stopped;
	char *window;
	size_t size;
	size_t done; /* seals that start before this were dealt with */
	size_t counted; /* line ends before this are in line */
	uint64_t line;
};

bool ql_seal_text_around(const char *text, size_t size, size_t marker, size_t most,
			 struct ql_record *seal)
{
	static const char opening[] = "audit(";
	size_t reach = QL_MIN(marker, QL_STAMP_MAX), room;
	const char *start = memrchr(text + marker - reach, '(', reach), *mac;

	if (!start || (size_t)(start + 1 - text) < strlen(opening))
		return false;
	start -= strlen(opening) - 1;
	room = QL_MIN((size_t)(text + size - start), most);
	mac = memmem(start, room, " mac=", strlen(" mac="));
	if (!mac || (size_t)(mac - start) + QL_SEAL_MAC_FIELD_BYTES > room)
		return false;
	*seal = (struct ql_record){ (const uint8_t *)start,
				    (uint32_t)(mac - start) + QL_SEAL_MAC_FIELD_BYTES,
				    QL_SEAL_TYPE };
	return true;
}

static void count_lines(struct search *search, size_t until)
{
	const char *at = search->window + search->counted, *end = search->window + until;

	for (; at < end && (at = memchr(at, '\n', (size_t)(end - at))); at++)
		search->line++;
	search->counted = until;
}

/* The character that \u00XX stands for, or 0 unless it is one that a seal can hold. */
static char escaped_character(const char *escape)
{
	int high = ql_hex_value(escape[4]), low = ql_hex_value((char)(escape[5] | 0x20));

	if (memcmp(escape, "\\u00", 4) != 0 || high < 2 || high > 7 || low < 0 ||
	    high * 16 + low == '\\')
		return 0;
	return (char)(high * 16 + low);
}

/* Some JSON writers escape "=", and some all punctuation. */
static void unescape(struct search *search)
{
	char *to = memchr(search->window + search->done, '\\', search->size - search->done);
	const char *from = to, *end = search->window + search->size;

	if (!to)
		return;
	while (from < end) {
		char meant = 0;

		if (*from == '\\' && end - from >= JSON_ESCAPE_BYTES)
			meant = escaped_character(from);
		*to++ = (char)(meant ? meant : *from);
		from += meant ? JSON_ESCAPE_BYTES : 1;
	}
	search->size = (size_t)(to - search->window);
}

static void search_window(struct search *search, bool is_last)
{
	const char *marker = search->job->marker;
	size_t limit, keep;
	const char *found;

	unescape(search);
	limit = is_last ? search->size : search->size - OVERLAP;
	while (!search->is_stopped &&
	       (found = memmem(search->window + search->done, search->size - search->done, marker,
			       strlen(marker))) &&
	       found < search->window + limit) {
		search->done = (size_t)(found - search->window);
		count_lines(search, search->done);
		search->is_stopped =
			!search->job->found(search->job->context, search->window, search->size,
					    search->done++, search->line);
	}
	count_lines(search, limit);
	if (is_last)
		return;
	keep = limit - QL_STAMP_MAX;
	memmove(search->window, search->window + keep, search->size - keep);
	search->size -= keep;
	search->done = search->counted = QL_STAMP_MAX;
}

static bool has_more_than_blanks(const char *text, size_t size)
{
	for (size_t i = 0; i < size; i++)
		if (!text[i] || !strchr(" \t\r\n", text[i]))
			return true;
	return false;
}

static bool search_all(struct search *search, struct ql_reader *reader, struct ql_error *error)
{
	struct ql_seal_search *job = search->job;
	uint64_t text_bytes = 0;
	bool is_last = false;
	size_t got;

	while (!is_last && !search->is_stopped) {
		if (!ql_reader_read(reader, search->window + search->size,
				    WINDOW_BYTES - search->size, &got, error))
			return false;
		search->size += got;
		text_bytes += got;
		is_last = search->size < WINDOW_BYTES;
		job->has_text |= has_more_than_blanks(search->window, search->size);
		if (job->is_receipt && text_bytes > RECEIPT_BYTES_MAX)
			return ql_fail(error, "check the path", "%s is too large for a receipt",
				       job->path);
		search_window(search, is_last);
	}
	job->lines = search->line - (!search->size || search->window[search->size - 1] == '\n');
	return true;
}

bool ql_seal_search(struct ql_seal_search *job, struct ql_reader *reader, struct ql_error *error)
{
	struct search search = { .job = job, .window = malloc(WINDOW_BYTES), .line = 1 };
	bool ok = search.window ? search_all(&search, reader, error) :
				  ql_fail(error, NULL, "out of memory");

	free(search.window);
	return ok;
}

static int compare_entries(const FTSENT **a, const FTSENT **b)
{
	return strcmp((*a)->fts_name, (*b)->fts_name);
}

bool ql_witness_walk(const char *path, bool (*visit)(void *context, const char *path),
		     void *context, struct ql_error *error)
{
	char *const roots[] = { (char *)path, NULL };
	FTS *walk = fts_open(roots, FTS_LOGICAL | FTS_NOCHDIR, compare_entries);
	bool ok = true, goes_on = true;
	const FTSENT *entry;

	while (walk && goes_on && (errno = 0, entry = fts_read(walk))) {
		const int kind = entry->fts_info;

		if (kind == FTS_D || kind == FTS_DP)
			continue;
		if (kind == FTS_F || (entry->fts_level == FTS_ROOTLEVEL && kind != FTS_DNR))
			goes_on = visit(context, entry->fts_path);
		else if (kind == FTS_DNR || kind == FTS_ERR || kind == FTS_NS)
			ok = ql_fail(error, "check the path, and who may read it",
				     "cannot read the witness %s: %s", entry->fts_path,
				     strerror(entry->fts_errno));
	}
	if (goes_on && errno)
		ok = ql_fail(error, "check the path", "cannot read the witness %s: %m", path);
	if (walk)
		fts_close(walk);
	return ok;
}
