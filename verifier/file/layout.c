// SPDX-License-Identifier: MIT
#include "verifier/file/layout.h"

#include <string.h>

#include "common/base/array.h"
#include "verifier/file/window.h"
#include "verifier/result/ledger.h"

enum { FIRST_HEAD = 1, LAST_HEAD = 2, BOTH_HEADS = 3, OVERRUN = 4 };

struct probe {
	struct ql_log_range range;
	size_t part;
	uint8_t head;
};

struct prober {
	struct ql_layout *layout;
	struct ql_result *result;
	struct probe *probes; /* by offset */
	size_t count;
	uint8_t *hits; /* of each part, in the current file */
};

static int compare_probes(const void *left, const void *right)
{
	const struct probe *a = left, *b = right;

	return (a->range.offset > b->range.offset) - (a->range.offset < b->range.offset);
}

static void list_probes(struct prober *prober)
{
	const struct ql_layout *layout = prober->layout;
	const struct ql_log_entry *entries = layout->entries.items;

	for (size_t i = 0; i < layout->part_count; i++) {
		const struct ql_part *part = &layout->parts[i];

		if (part->first_bytes == QL_NONE)
			continue;
		prober->probes[prober->count++] =
			(struct probe){ entries[part->first_bytes].range, i, FIRST_HEAD };
		prober->probes[prober->count++] =
			(struct probe){ entries[part->last_bytes].range, i, LAST_HEAD };
		if (part->end < layout->entries.count &&
		    entries[part->end].range.file != QL_FILE_SAME)
			prober->probes[prober->count++] = (struct probe){
				{ .offset = ql_part_end(layout, i), .length = 1 }, i, OVERRUN
			};
	}
	qsort(prober->probes, prober->count, sizeof(*prober->probes), compare_probes);
}

/* Returns how many bytes there are at that offset. Only a compressed file is read up to it. */
static size_t read_head(struct ql_window *window, const struct ql_log_range *range, uint8_t *head)
{
	const struct ql_file *file = &window->member->file;
	size_t size = QL_MIN(range->length, QL_LOG_HEAD_BYTES);
	struct ql_error ignored;

	if (!window->member->is_compressed) {
		size = range->offset < file->end ? QL_MIN(size, file->end - range->offset) : 0;
		return ql_source_read_at(file, head, size, range->offset, &ignored) ? size : 0;
	}
	/* A genuine seal says that the log had that many bytes. */
	window->proven = range->offset;
	ql_window_skip(window, range->offset - window->position);
	size = ql_window_peek(window, size);
	if (size)
		memcpy(head, window->bytes, size);
	return size;
}

/* A last head that a copytruncate may have lost does not speak against the copy. */
static bool may_be_lost(const struct prober *prober, const struct probe *probe, size_t file)
{
	const struct ql_layout *layout = prober->layout;

	return prober->hits[probe->part] == FIRST_HEAD && layout->files[file]->age[1] &&
	       ql_layout_may_be_cut(layout, layout->parts[probe->part].end);
}

/* A file that goes on where its signer left it matches only if no other does. */
static bool is_hit(const struct prober *prober, const struct probe *probe, size_t file,
		   const uint8_t *head, size_t size)
{
	if (probe->head == OVERRUN)
		return size && prober->hits[probe->part];
	return size ? ql_log_head(head, size) == probe->range.head :
		      may_be_lost(prober, probe, file);
}

/* Returns whether the file is empty. */
static bool probe_file(struct prober *prober, size_t file)
{
	const struct ql_layout *layout = prober->layout;
	uint8_t head[QL_LOG_HEAD_BYTES];
	struct ql_window window;
	bool is_empty;

	memset(prober->hits, 0, layout->part_count);
	ql_window_open(&window, layout->files[file], false, prober->result);
	is_empty = !ql_window_peek(&window, 1);
	for (size_t i = 0, size = 1; i < prober->count; i++) {
		const struct probe *probe = &prober->probes[i];

		if (layout->parts[probe->part].file != QL_NONE)
			continue;
		size = size ? read_head(&window, &probe->range, head) : 0;
		if (is_hit(prober, probe, file, head, size))
			prober->hits[probe->part] |= probe->head;
	}
	ql_window_close(&window, QL_NONE);
	return is_empty;
}

/* Before a part that does not start its file, that file holds those that crashed or were edited. */
static void claim_earlier(const struct prober *prober, size_t file, size_t part)
{
	struct ql_layout *layout = prober->layout;

	for (; part && ql_part_start(layout, part) && layout->parts[part - 1].file == QL_NONE;
	     part--) {
		struct ql_part *earlier = &layout->parts[part - 1];

		earlier->is_seen = prober->hits[part - 1];
		if (ql_part_end(layout, part - 1) > ql_part_start(layout, part) ||
		    (!earlier->is_seen && earlier->first_bytes != QL_NONE))
			break;
		ql_layout_match(layout, file, part - 1);
	}
}

/* Of two parts that look alike, the newer goes with the newer file. */
static void match_newest(const struct prober *prober, size_t file, bool needs_both)
{
	for (size_t part = prober->layout->part_count; part--;) {
		if (needs_both ? prober->hits[part] != BOTH_HEADS : !prober->hits[part])
			continue;
		ql_layout_match(prober->layout, file, part);
		claim_earlier(prober, file, part);
		return;
	}
}

/*
 * Matches files with parts by the heads of the parts' first and last segments, and sets is_empty
 * for each file. False if memory ran out.
 */
static bool probe_files(struct ql_layout *layout, bool *is_empty, struct ql_result *result)
{
	struct prober prober = { .layout = layout,
				 .result = result,
				 .probes = calloc(3 * layout->part_count + 1, sizeof(struct probe)),
				 .hits = malloc(layout->part_count + 1) };
	bool ok = prober.probes && prober.hits;

	if (ok)
		list_probes(&prober);
	for (int round = 0; ok && round < 2; round++) {
		for (size_t file = layout->file_count; file--;) {
			if (layout->part_of_file[file] != QL_NONE)
				continue;
			is_empty[file] = probe_file(&prober, file);
			match_newest(&prober, file, round == 0);
		}
	}
	free(prober.probes);
	free(prober.hits);
	return ok;
}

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
			ql_layout_match(layout, file, i);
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

		if (layout->files[i]->age[1] && (is_empty[i] || (has_started && !has_head)))
			return true;
		has_started |= has_head;
	}
	return false;
}

bool ql_layout_plan(struct ql_layout *layout, struct ql_result *result)
{
	bool *is_empty = calloc(layout->file_count + 1, sizeof(*is_empty));

	layout->part_of_file = calloc(layout->file_count + 1, sizeof(size_t));
	for (size_t i = 0; layout->part_of_file && i < layout->file_count; i++)
		layout->part_of_file[i] = QL_NONE;
	if (is_empty && layout->part_of_file && cut_parts(layout) &&
	    probe_files(layout, is_empty, result)) {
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
