// SPDX-License-Identifier: MIT
#include "verifier/sidecar/layout.h"

#include "verifier/array.h"
#include "verifier/ledger.h"
#include "verifier/sidecar/window.h"

struct probe {
	const struct ql_log_range *range;
	size_t part;
};

static bool is_stray(const struct ql_log_entry *entry, const struct ql_log_entry *before)
{
	return entry->stream->enrolment->host == before->stream->enrolment->host &&
	       ql_compare_positions(entry->stream, entry->segment, before->stream,
				    before->segment) <= 0;
}

/* A new stream cannot know whether its file is the old one, unless it goes on where that ended. */
static bool starts_part(const struct ql_log_entry *entry, const struct ql_log_entry *before)
{
	return entry->range.file != QL_FILE_SAME ||
	       entry->range.offset < ql_log_entry_end(before) ||
	       (entry->stream != before->stream && entry->range.offset > ql_log_entry_end(before));
}

static bool cut_parts(struct ql_layout *layout)
{
	const struct ql_log_entry *before = NULL;
	struct ql_part *part = NULL;

	for (size_t i = 0; i < layout->entries.count; i++) {
		struct ql_log_entry *entry = &layout->entries.items[i];

		entry->is_stray = before && is_stray(entry, before);
		if (!before || (!entry->is_stray && starts_part(entry, before))) {
			part = ql_array_grow(layout->parts, layout->part_count, sizeof(*part));
			if (!part)
				return false;
			layout->parts = part;
			part += layout->part_count++;
			*part = (struct ql_part){ .first = i, .probe = QL_NONE, .file = QL_NONE };
		}
		entry->part = layout->part_count - 1;
		part->end = i + 1;
		if (part->probe == QL_NONE && ql_log_entry_has_bytes(entry))
			part->probe = i;
		if (!entry->is_stray) {
			part->last = i;
			before = entry;
		}
	}
	return true;
}

/* Of two that start alike, the newer part goes with the newer file. */
static int compare_probes(const void *left, const void *right)
{
	const struct probe *a = left, *b = right;

	if (a->range->offset != b->range->offset)
		return a->range->offset < b->range->offset ? -1 : 1;
	return a->part > b->part ? -1 : 1;
}

static void match(struct ql_layout *layout, size_t file, size_t part)
{
	layout->parts[part].file = file;
	layout->part_of_file[file] = part;
}

/* Returns whether the file is empty. */
static bool probe_file(struct ql_layout *layout, size_t file, const struct probe *probes,
		       size_t count, struct ql_result *result)
{
	struct ql_window window;
	bool is_empty;

	ql_window_open(&window, layout->files[file], false, result);
	is_empty = !ql_window_peek(&window, 1);
	for (size_t i = 0; i < count && layout->part_of_file[file] == QL_NONE; i++) {
		const struct ql_log_range *range = probes[i].range;
		size_t size;

		if (layout->parts[probes[i].part].file != QL_NONE)
			continue;
		ql_window_skip(&window, range->offset - window.position);
		size = ql_window_peek(&window, QL_MIN(range->length, QL_LOG_HEAD_BYTES));
		if (!size)
			break;
		if (ql_log_head(window.bytes, size) == range->head)
			match(layout, file, probes[i].part);
	}
	ql_window_close(&window, QL_NONE);
	return is_empty;
}

static bool match_by_heads(struct ql_layout *layout, bool *is_empty, struct ql_result *result)
{
	struct probe *probes = calloc(layout->part_count + 1, sizeof(*probes));
	size_t count = 0;

	if (!probes)
		return false;
	for (size_t i = 0; i < layout->part_count; i++)
		if (layout->parts[i].probe != QL_NONE)
			probes[count++] = (struct probe){
				&layout->entries.items[layout->parts[i].probe].range, i
			};
	qsort(probes, count, sizeof(*probes), compare_probes);
	for (size_t file = layout->file_count; file--;) {
		layout->part_of_file[file] = QL_NONE;
		is_empty[file] = probe_file(layout, file, probes, count, result);
		layout->has_empty_copy |= is_empty[file] && layout->files[file]->age[1];
	}
	free(probes);
	return true;
}

static uint64_t start_of(const struct ql_layout *layout, size_t part)
{
	return layout->entries.items[layout->parts[part].first].range.offset;
}

/* Whether its signer may have written bytes behind its last seal. */
static bool may_have_tail(const struct ql_layout *layout, size_t index)
{
	const struct ql_part *part = &layout->parts[index];
	const struct ql_log_entry *last = &layout->entries.items[part->last];

	return index + 1 == layout->part_count ||
	       (!last->closes && layout->entries.items[part->end].stream != last->stream);
}

/* Pairs what is left between the matches, newest first, so that a changed head hides nothing. */
static void match_by_order(struct ql_layout *layout, const bool *is_empty)
{
	size_t end = layout->part_count;

	for (size_t file = layout->file_count; file--;) {
		if (layout->part_of_file[file] != QL_NONE) {
			end = layout->part_of_file[file];
			continue;
		}
		for (size_t i = end; i-- && layout->parts[i].file == QL_NONE;) {
			bool has_bytes = layout->parts[i].probe != QL_NONE;

			if (has_bytes && is_empty[file])
				break;
			if ((i && start_of(layout, i)) ||
			    (!has_bytes && !is_empty[file] && !may_have_tail(layout, i)))
				continue;
			match(layout, file, i);
			end = i;
			break;
		}
	}
}

/* A part that does not start its file goes on after a crash, or in a file that was edited. */
static void share_files(struct ql_layout *layout)
{
	struct ql_part *parts = layout->parts;

	for (size_t i = 1; i < layout->part_count; i++)
		if (parts[i].file == QL_NONE && start_of(layout, i))
			parts[i].file = parts[i - 1].file;
	for (size_t i = layout->part_count - 1; i > 0; i--) {
		uint64_t start = start_of(layout, i);

		if (parts[i - 1].file != QL_NONE || !start)
			continue;
		parts[i - 1].file = parts[i].file;
		parts[i - 1].is_tentative =
			parts[i].is_tentative ||
			start != ql_log_entry_end(&layout->entries.items[parts[i - 1].last]);
	}
}

bool ql_layout_plan(struct ql_layout *layout, struct ql_result *result)
{
	bool *is_empty = calloc(layout->file_count + 1, sizeof(*is_empty));

	layout->part_of_file = calloc(layout->file_count + 1, sizeof(size_t));
	if (is_empty && layout->part_of_file && cut_parts(layout) &&
	    match_by_heads(layout, is_empty, result)) {
		match_by_order(layout, is_empty);
		share_files(layout);
	} else {
		ql_ledger_no_memory(result);
	}
	free(is_empty);
	return !result->stopped_early;
}

void ql_layout_free(struct ql_layout *layout)
{
	ql_log_entries_free(&layout->entries);
	free(layout->files);
	free(layout->parts);
	free(layout->part_of_file);
}
