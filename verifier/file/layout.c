// SPDX-License-Identifier: MIT
#include "verifier/file/layout.h"

#include <string.h>

#include "common/base/array.h"
#include "verifier/file/matching.h"
#include "verifier/result/ledger.h"

static bool is_stray(const struct ql_log_entry *entry, const struct ql_log_entry *before)
{
	return entry->stream->enrolment->host == before->stream->enrolment->host &&
	       ql_compare_positions(entry->stream, entry->segment, before->stream,
				    before->segment) <= 0;
}

/* Those may have told of a rotation. Their absence has a finding of its own. */
static bool lacks_seals(const struct ql_log_entry *entry, const struct ql_log_entry *before)
{
	return entry->segment > (entry->stream == before->stream ? before->segment + 1 : 0);
}

/* A new stream cannot know whether its file is the old one, unless it goes on where that ended. */
static bool starts_part(const struct ql_log_entry *entry, const struct ql_log_entry *before)
{
	return entry->range.file != QL_FILE_SAME || lacks_seals(entry, before) ||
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
			*part = (struct ql_part){ .first = i,
						  .first_bytes = QL_NONE,
						  .file = QL_NONE };
			part->follows_gap = before && lacks_seals(entry, before);
		}
		entry->part = layout->part_count - 1;
		part->end = i + 1;
		if (ql_log_entry_has_bytes(entry)) {
			part->first_bytes = QL_MIN(part->first_bytes, i);
			part->last_bytes = i;
		}
		if (!entry->is_stray) {
			part->last = i;
			before = entry;
		}
	}
	return true;
}

/* Whether its signer may have written bytes behind its last seal. */
static bool may_have_tail(const struct ql_layout *layout, size_t index)
{
	const struct ql_part *part = &layout->parts[index];
	const struct ql_log_entry *last = &layout->entries.items[part->last];

	return index + 1 == layout->part_count || part[1].follows_gap ||
	       (!last->closes && layout->entries.items[part->end].stream != last->stream);
}

/* By the signer's word, or before it could notice: it was killed, or its files were copied then. */
bool ql_layout_may_be_cut(const struct ql_layout *layout, size_t end)
{
	const struct ql_log_entry *after = &layout->entries.items[end], *last = after - 1;

	if (end == layout->entries.count)
		return !last->closes;
	return (after->range.file == QL_FILE_CUT && !after->range.offset) ||
	       lacks_seals(after, last) || (after->stream != last->stream && !last->closes);
}

/* Then a file with none of its heads may be a later one, of which nothing was sealed. */
static bool crash_follows(const struct ql_layout *layout, size_t part)
{
	const struct ql_log_entry *entries = layout->entries.items;

	for (size_t i = layout->parts[part].last_bytes + 1; i < layout->entries.count; i++) {
		if (entries[i].stream != entries[i - 1].stream && !entries[i - 1].closes &&
		    entries[i].range.offset < ql_part_end(layout, part))
			return true;
		if (ql_log_entry_has_bytes(&entries[i]))
			break;
	}
	return false;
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
			bool has_bytes = layout->parts[i].first_bytes != QL_NONE;

			if (has_bytes && (is_empty[file] || crash_follows(layout, i)))
				break;
			if ((i && ql_part_start(layout, i) && !layout->parts[i].follows_gap) ||
			    (!has_bytes && !is_empty[file] && !may_have_tail(layout, i)))
				continue;
			layout->parts[i].file = file;
			layout->part_of_file[file] = i;
			end = i;
			break;
		}
	}
}

/* Whether a part is in the file of the one before, if no head tells. */
static bool goes_on_in_file(const struct ql_layout *layout, size_t part)
{
	uint64_t start = ql_part_start(layout, part);

	if (layout->parts[part].follows_gap &&
	    (layout->has_bare_copy || start < ql_part_end(layout, part - 1)))
		return false;
	return start;
}

/* A part that does not start its file goes on after a crash, or in a file that was edited. */
static void share_files(struct ql_layout *layout)
{
	struct ql_part *parts = layout->parts;

	for (size_t i = 1; i < layout->part_count; i++)
		if (parts[i].file == QL_NONE && goes_on_in_file(layout, i))
			parts[i].file = parts[i - 1].file;
	for (size_t i = layout->part_count - 1; i > 0; i--) {
		uint64_t start = ql_part_start(layout, i);

		if (parts[i - 1].file != QL_NONE || !goes_on_in_file(layout, i))
			continue;
		parts[i - 1].file = parts[i].file;
		parts[i - 1].is_tentative =
			!parts[i - 1].is_seen &&
			(parts[i].is_tentative || start != ql_part_end(layout, i - 1));
	}
}

/* The files before the first that has a head are the log's unsigned past. */
static bool has_bare_copy(const struct ql_layout *layout, const bool *is_empty)
{
	bool has_started = false;

	for (size_t i = 0; i < layout->file_count; i++) {
		bool has_head = layout->part_of_file[i] != QL_NONE;

		if (layout->files[i]->file.age[1] && (is_empty[i] || (has_started && !has_head)))
			return true;
		has_started |= has_head;
	}
	return false;
}

bool ql_layout_plan(struct ql_layout *layout, struct ql_result *result)
{
	bool *is_empty = calloc(layout->file_count + 1, sizeof(*is_empty));

	layout->part_of_file = calloc(layout->file_count + 1, sizeof(size_t));
	if (is_empty && layout->part_of_file && cut_parts(layout) &&
	    ql_match_files(layout, is_empty)) {
		layout->has_bare_copy = has_bare_copy(layout, is_empty);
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
