// SPDX-License-Identifier: MIT
#include "verifier/public/text.h"

#include <string.h>

#include "common/base/array.h"
#include "common/base/file.h"
#include "verifier/result/ledger.h"

#define PIECE_BYTES (4 * (size_t)QL_PUBLIC_RECORD_MAX)
#define GLANCE_BYTES 512U

static bool stop(const struct ql_desk *desk, const struct ql_error *error)
{
	ql_ledger_stop(desk->session->result, QL_PROBLEM_UNREADABLE, error);
	return false;
}

/* Reads it through, for its description. A compressed file's text goes to the spool. */
static bool read_whole(const struct ql_desk *desk, struct ql_text *text, struct ql_error *error)
{
	const struct ql_file *stored = text->stored;
	struct ql_reader *reader = ql_reader_open_raw(stored, desk->session->options->hash_inputs,
						      stored->is_compressed, error);
	bool ok = reader && (!stored->is_compressed ||
			     ql_archives_spool(&desk->session->archives, &text->file, error));

	for (size_t size = PIECE_BYTES; ok && size == PIECE_BYTES;) {
		ok = ql_reader_read(reader, desk->buffer, PIECE_BYTES, &size, error);
		if (!ok || !stored->is_compressed)
			continue;
		text->file.end += size;
		ok = ql_write_all(text->file.fd, desk->buffer, size) ||
		     ql_fail(error, "set TMPDIR to a writable folder with free space",
			     "cannot decompress %s into a temporary file: %m", stored->path);
	}
	ok = ok && ql_reader_describe(reader, &text->description, error);
	ql_reader_close(reader);
	return ok;
}

static bool make_room(struct ql_desk *desk, uint64_t size, struct ql_error *error)
{
	size = QL_MIN(size, QL_BATCH_BYTES_MAX);
	if (size <= desk->capacity)
		return true;
	free(desk->buffer);
	desk->buffer = malloc(size);
	desk->capacity = desk->buffer ? size : 0;
	return desk->buffer || ql_fail(error, NULL, "out of memory");
}

bool ql_text_prepare(struct ql_desk *desk, struct ql_text *text, const struct ql_file *stored,
		     struct ql_error *error)
{
	*text = (struct ql_text){ .stored = stored,
				  .file = *stored,
				  .description = { .bytes = stored->end,
						   .text_bytes = stored->end,
						   .hidden_bytes = stored->hidden_bytes },
				  .is_live = strcmp(stored->path, stored->stem) == 0 };
	if ((stored->is_compressed || desk->session->options->hash_inputs) &&
	    (!make_room(desk, PIECE_BYTES, error) || !read_whole(desk, text, error)))
		return false;
	return make_room(desk, text->file.end, error);
}

void ql_text_enter(const struct ql_desk *desk, struct ql_text *text)
{
	struct ql_result *result = desk->session->result;

	text->input = ql_ledger_input(result, text->file.path, QL_ROLE_LOG);
	if (text->input == QL_NONE)
		return;
	text->description.path = result->inputs[text->input].path;
	result->inputs[text->input] = text->description;
}

void ql_text_drop_index(struct ql_text *text)
{
	free(text->index);
	text->index = NULL;
	text->indexed = 0;
}

bool ql_text_read(const struct ql_desk *desk, const struct ql_text *text, uint64_t offset,
		  size_t size)
{
	struct ql_error error;

	return ql_source_read_at(&text->file, desk->buffer, size, offset, &error) ||
	       stop(desk, &error);
}

bool ql_text_head(const struct ql_desk *desk, const struct ql_text *text, uint64_t offset,
		  uint64_t length, uint32_t *head)
{
	const size_t most = offset < text->file.end ? QL_MIN(length, text->file.end - offset) : 0;
	size_t size = QL_MIN(most, GLANCE_BYTES);

	if (!size || !ql_text_read(desk, text, offset, size))
		return false;
	if (!memchr(desk->buffer, '\n', size)) {
		size = QL_MIN(most, QL_PUBLIC_RECORD_MAX);
		if (!ql_text_read(desk, text, offset, size))
			return false;
	}
	*head = ql_head_of(desk->log, desk->buffer, ql_record_length(desk->buffer, size));
	return true;
}

bool ql_text_has_head(const struct ql_desk *desk, const struct ql_text *text, uint64_t offset,
		      const struct ql_public_seal *seal)
{
	uint32_t head;

	return ql_text_head(desk, text, offset, seal->bytes, &head) && head == seal->head;
}

enum ql_judgement ql_text_check(const struct ql_desk *desk, const struct ql_text *text,
				uint64_t offset, const struct ql_public_seal *seal)
{
	if (!ql_text_has_head(desk, text, offset, seal) || seal->bytes > text->file.end - offset ||
	    !ql_text_read(desk, text, offset, seal->bytes))
		return QL_FORGED;
	return ql_check_batch(desk->checker, seal, desk->buffer);
}

bool ql_text_ends_line(const struct ql_desk *desk, const struct ql_text *text, uint64_t offset)
{
	struct ql_error error;
	uint8_t byte = '\n';

	if (offset < text->file.end && !ql_source_read_at(&text->file, &byte, 1, offset, &error))
		return stop(desk, &error);
	return byte == '\n';
}

struct ql_place ql_text_place(const struct ql_text *text, struct ql_mark from, struct ql_mark to,
			      bool ends_line)
{
	struct ql_place place = ql_place_at(
		&(struct ql_origin){ .line = from.line, .input = (uint32_t)text->input }, 0);

	place.last_line = QL_MAX(from.line, to.line - ends_line);
	place.has_bytes = true;
	place.first_byte = from.offset;
	place.end_byte = to.offset;
	return place;
}

/* Returns false to hear no more. */
typedef bool record_fn(void *context, struct ql_mark mark, const uint8_t *record, size_t length);

static void each_record(const struct ql_desk *desk, const struct ql_text *text,
			struct ql_mark *mark, uint64_t end, record_fn *visit, void *context)
{
	while (mark->offset < end) {
		size_t size = QL_MIN(PIECE_BYTES, end - mark->offset), length;
		size_t last_start = mark->offset + size == end ? size : size - QL_PUBLIC_RECORD_MAX;

		if (!ql_text_read(desk, text, mark->offset, size))
			return;
		for (size_t at = 0; at < last_start; at += length) {
			length = ql_record_length(desk->buffer + at, size - at);
			if (!visit(context, *mark, desk->buffer + at, length))
				return;
			mark->offset += length;
			mark->line += desk->buffer[at + length - 1] == '\n';
		}
	}
}

struct tally {
	struct ql_gatherer *gatherer;
	uint64_t count, most;
	bool ends_line;
};

static bool count_record(void *context, struct ql_mark mark, const uint8_t *record, size_t length)
{
	struct tally *tally = context;

	(void)mark;
	if (tally->count == tally->most)
		return false;
	tally->count++;
	ql_gather_bytes(tally->gatherer, record, length);
	tally->ends_line = record[length - 1] == '\n';
	return true;
}

struct ql_extent ql_text_pass(const struct ql_desk *desk, const struct ql_text *text,
			      struct ql_mark *mark, uint64_t end, uint64_t most)
{
	const struct ql_mark from = *mark;
	struct tally tally = { .gatherer = desk->gatherer, .most = most };
	struct ql_extent passed;

	each_record(desk, text, mark, QL_MIN(end, text->file.end), count_record, &tally);
	passed = (struct ql_extent){ tally.count,
				     ql_text_place(text, from, *mark, tally.ends_line) };
	ql_gather_count(desk->gatherer, passed.count, mark->offset - from.offset);
	ql_extent_join(&desk->gatherer->so_far.lines, &passed);
	return passed;
}

struct indexer {
	const struct ql_desk *desk;
	struct ql_text *text;
};

/* Where memory or the limit ends the index, batches that moved are reported as damaged. */
static bool index_record(void *context, struct ql_mark mark, const uint8_t *record, size_t length)
{
	const struct indexer *indexer = context;
	struct ql_text *text = indexer->text;
	struct ql_indexed *index = NULL;

	if (text->indexed < QL_INDEXED_MAX && mark.line <= UINT32_MAX)
		index = ql_array_grow(text->index, text->indexed, sizeof(*index));
	if (!index)
		return false;
	text->index = index;
	index[text->indexed++] =
		(struct ql_indexed){ ql_head_of(indexer->desk->log, record, length),
				     (uint32_t)mark.line, mark.offset };
	return true;
}

static int compare_indexed(const void *left, const void *right)
{
	const struct ql_indexed *a = left, *b = right;

	if (a->head != b->head)
		return a->head < b->head ? -1 : 1;
	return (a->offset > b->offset) - (a->offset < b->offset);
}

size_t ql_text_look_up(const struct ql_desk *desk, struct ql_text *text, uint32_t head,
		       uint64_t offset)
{
	const struct ql_indexed wanted = { .head = head, .offset = offset };
	size_t before = 0;

	if (!text->has_index) {
		each_record(desk, text, &(struct ql_mark){ .line = 1 }, text->file.end,
			    index_record, &(struct indexer){ desk, text });
		if (text->indexed)
			qsort(text->index, text->indexed, sizeof(wanted), compare_indexed);
		text->has_index = true;
	}
	for (size_t step = QL_INDEXED_MAX; step; step /= 2)
		if (before + step <= text->indexed &&
		    compare_indexed(&text->index[before + step - 1], &wanted) < 0)
			before += step;
	return before;
}
