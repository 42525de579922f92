// SPDX-License-Identifier: MIT
#include "verifier/file/window.h"

#include <string.h>

#include "common/base/array.h"
#include "common/format/file/seal.h"
#include "verifier/result/ledger.h"

#define READ_BYTES (128U << 10)
#define BUFFER_BYTES (2 * (size_t)QL_LOG_SEGMENT_BYTES_MAX)

void ql_window_open(struct ql_window *window, const struct ql_member *member, bool hash,
		    struct ql_result *result)
{
	struct ql_error error;

	*window = (struct ql_window){ .result = result, .member = member };
	window->bytes = window->buffer = malloc(BUFFER_BYTES + READ_BYTES);
	window->reader =
		ql_reader_open_raw(&member->file, hash, member->file.is_compressed, &error);
	if (!window->buffer)
		ql_ledger_no_memory(result);
	else if (!window->reader)
		ql_ledger_stop(result, QL_PROBLEM_UNREADABLE, &error);
}

void ql_window_close(struct ql_window *window, size_t input)
{
	struct ql_result *result = window->result;
	struct ql_error error;

	if (input != QL_NONE && window->has_ended && !result->stopped_early) {
		result->inputs[input].lines = window->line_ends + window->is_mid_line;
		if (!ql_reader_describe(window->reader, &result->inputs[input], &error))
			ql_ledger_stop(result, QL_PROBLEM_UNREADABLE, &error);
	}
	ql_reader_close(window->reader);
	free(window->buffer);
}

static void read_more(struct ql_window *window)
{
	size_t used = (size_t)(window->bytes - window->buffer), got;
	struct ql_error error;

	/* Never more is moved than was passed over, and small segments stay in the cache. */
	if (used >= window->size) {
		window->bytes = memmove(window->buffer, window->bytes, window->size);
		used = 0;
	}
	ql_reader_credit(window->reader, window->proven + QL_LOG_SEGMENT_BYTES_MAX);
	if (!ql_reader_read(window->reader, window->buffer + used + window->size, READ_BYTES, &got,
			    &error))
		ql_ledger_stop(window->result, ql_reader_problem(window->reader), &error);
	window->size += got;
	window->has_ended = got < READ_BYTES;
}

size_t ql_window_peek(struct ql_window *window, size_t size)
{
	size = QL_MIN(size, QL_LOG_SEGMENT_BYTES_MAX);
	while (window->size < size && !window->has_ended && !window->result->stopped_early)
		read_more(window);
	return window->result->stopped_early ? 0 : QL_MIN(size, window->size);
}

static void gather(const struct ql_window *window, const uint8_t *bytes, size_t size,
		   uint64_t line_ends_before, bool was_mid_line)
{
	struct ql_interlude *so_far = &window->gatherer->so_far;
	uint64_t last_line = window->line_ends + window->is_mid_line;
	struct ql_extent lines = { .count = last_line - line_ends_before,
				   .place = { .input = window->input,
					      .start_input = window->input,
					      .start_line = line_ends_before + 1,
					      .first_line = line_ends_before + 1,
					      .last_line = last_line,
					      .has_bytes = true,
					      .first_byte = window->position - size,
					      .end_byte = window->position } };

	/* A line that came in two pieces counts once. */
	lines.count -= was_mid_line && so_far->unproven.size;
	ql_gather_bytes(window->gatherer, bytes, size);
	ql_gather_count(window->gatherer, lines.count, size);
	if (so_far->lines.count)
		ql_place_extend(&so_far->lines.place, &lines.place);
	else
		so_far->lines.place = lines.place;
	so_far->lines.count += lines.count;
}

static void advance(struct ql_window *window, size_t size)
{
	const uint8_t *at = window->bytes, *end = at + size;
	const uint64_t line_ends = window->line_ends;
	const bool was_mid_line = window->is_mid_line;

	for (; (at = memchr(at, '\n', (size_t)(end - at))); at++)
		window->line_ends++;
	window->is_mid_line = end[-1] != '\n';
	window->bytes = end;
	window->size -= size;
	window->position += size;
	if (window->gatherer)
		gather(window, end - size, size, line_ends, was_mid_line);
}

void ql_window_skip(struct ql_window *window, uint64_t size)
{
	while (size && ql_window_peek(window, 1)) {
		size_t step = (size_t)QL_MIN(size, window->size);

		advance(window, step);
		size -= step;
	}
}

void ql_window_seek(struct ql_window *window, uint64_t offset, size_t size)
{
	const struct ql_file *file = &window->member->file;
	struct ql_error error;

	if (file->is_compressed || !window->buffer) {
		ql_window_skip(window, offset - window->position);
		return;
	}
	size = QL_MIN(size, QL_LOG_SEGMENT_BYTES_MAX);
	window->bytes = window->buffer;
	window->size = offset < file->end ? QL_MIN(size, file->end - offset) : 0;
	window->position = offset;
	window->has_ended = true;
	if (!ql_source_read_at(file, window->buffer, window->size, offset, &error))
		window->size = 0;
}

void ql_window_skip_line(struct ql_window *window, uint64_t limit)
{
	while (limit && ql_window_peek(window, 1)) {
		size_t step = ql_log_record_length(window->bytes, window->size,
						   (size_t)QL_MIN(limit, window->size));

		advance(window, step);
		limit = window->is_mid_line ? limit - step : 0;
	}
}
