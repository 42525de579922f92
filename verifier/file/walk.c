// SPDX-License-Identifier: MIT
#include "verifier/file/walk.h"

#include <string.h>

#include "common/base/array.h"
#include "verifier/file/window.h"
#include "verifier/judge/file_names.h"
#include "verifier/result/ledger.h"

/* Failed guesses may cost this many bytes of checking, and so many more for each byte passed. */
#define GUESSING_BYTES (64LL << 20)
#define GUESSING_FACTOR 8
#define GUESS_MIN_BYTES 16384
#define GUESSES_A_LINE 4

struct clue {
	uint64_t value; /* an entry's head, or its offset */
	size_t entry;
};

struct clues {
	struct clue *items;
	size_t count;
};

/* One file, and the entries before end that are to be in it. */
struct walk {
	struct ql_file_findings *findings;
	const struct ql_log_entry *entries;
	size_t next, end;
	size_t next_with_bytes;
	struct ql_window window;
	size_t input;
	uint64_t unsealed_from, unsealed_line;
	uint64_t shift; /* of the last segment found, modulo 2^64 */
	bool is_damaged;
	struct clues heads, offsets; /* once it is */
	uint64_t wasted;
};

static struct ql_place place_of(const struct walk *walk, uint64_t first_line, uint64_t last_line,
				uint64_t first_byte, uint64_t end_byte)
{
	return (struct ql_place){ .input = walk->input,
				  .start_input = walk->input,
				  .start_line = first_line,
				  .first_line = first_line,
				  .last_line = QL_MAX(first_line, last_line),
				  .has_bytes = true,
				  .first_byte = first_byte,
				  .end_byte = end_byte };
}

static struct ql_extent unsealed_of(const struct walk *walk)
{
	const struct ql_window *window = &walk->window;
	uint64_t last_line = window->line_ends + window->is_mid_line;

	return (struct ql_extent){
		window->position > walk->unsealed_from ? last_line - walk->unsealed_line : 0,
		place_of(walk, walk->unsealed_line + 1, last_line, walk->unsealed_from,
			 window->position),
	};
}

static bool has_head(struct walk *walk, const struct ql_log_entry *entry)
{
	size_t size = ql_window_peek(&walk->window, QL_MIN(entry->range.length, QL_LOG_HEAD_BYTES));

	return size && ql_log_head(walk->window.bytes, size) == entry->range.head;
}

static bool is_here(struct walk *walk, const struct ql_log_entry *entry)
{
	const struct ql_log_range *range = &entry->range;
	bool is_sound;

	if (!has_head(walk, entry) || ql_window_peek(&walk->window, range->length) < range->length)
		return false;
	is_sound = ql_log_entry_is_sound(walk->findings->subjects, entry, walk->window.bytes);
	if (!is_sound)
		walk->wasted += QL_MAX(range->length, GUESS_MIN_BYTES);
	return is_sound;
}

/* From the next entry on; or end, if there is none. */
static size_t first_with_bytes(struct walk *walk)
{
	size_t *index = &walk->next_with_bytes;

	for (*index = QL_MAX(*index, walk->next);
	     *index < walk->end && !ql_log_entry_has_bytes(&walk->entries[*index]);)
		++*index;
	return *index;
}

static bool take(struct walk *walk, size_t index)
{
	const struct ql_log_entry *entry = &walk->entries[index];
	struct ql_window *window = &walk->window;
	struct ql_extent unsealed = unsealed_of(walk);
	uint64_t start = window->position, line = window->line_ends + 1;
	const uint8_t *bytes;
	struct ql_place place;

	if (index < walk->next || !is_here(walk, entry))
		return false;
	/* They are all in the buffer, so that passing them reads nothing and moves nothing. */
	bytes = window->bytes;
	window->proven += entry->range.length;
	ql_interludes_place(&walk->findings->interludes, first_with_bytes(walk));
	window->gatherer = NULL;
	ql_window_skip(window, entry->range.length);
	window->gatherer = &walk->findings->interludes.gatherer;
	place = place_of(walk, line, window->line_ends + window->is_mid_line, start,
			 window->position);
	ql_file_findings_found(walk->findings, index, &unsealed, &place, bytes);
	walk->shift = start - entry->range.offset;
	walk->unsealed_from = window->position;
	walk->unsealed_line = window->line_ends;
	walk->next = index + 1;
	return true;
}

static int compare_clues(const void *left, const void *right)
{
	const struct clue *a = left, *b = right;

	if (a->value != b->value)
		return a->value < b->value ? -1 : 1;
	return (a->entry > b->entry) - (a->entry < b->entry);
}

static void gather(struct walk *walk, struct clues *clues)
{
	clues->items = calloc(walk->end - walk->next, sizeof(*clues->items));
	if (!clues->items) {
		ql_ledger_no_memory(walk->window.result);
		return;
	}
	for (size_t i = walk->next; i < walk->end; i++) {
		const struct ql_log_range *range = &walk->entries[i].range;

		if (ql_log_entry_has_bytes(&walk->entries[i]))
			clues->items[clues->count++] =
				(struct clue){ clues == &walk->heads ? range->head : range->offset,
					       i };
	}
	qsort(clues->items, clues->count, sizeof(*clues->items), compare_clues);
}

/* The first that is not below value, and for that value not before the next entry. */
static size_t first_clue(const struct walk *walk, const struct clues *clues, uint64_t value)
{
	const struct clue wanted = { value, walk->next };
	size_t low = 0, high = clues->count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (compare_clues(&clues->items[middle], &wanted) < 0)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static bool follow_clues(struct walk *walk, const struct clues *clues, uint64_t value)
{
	size_t first = first_clue(walk, clues, value);

	for (size_t i = first; i < QL_MIN(clues->count, first + GUESSES_A_LINE); i++)
		if (clues->items[i].value == value && take(walk, clues->items[i].entry))
			return true;
	return false;
}

/* Tries what belongs at this very byte, and what starts with this line; else passes the line. */
static void search(struct walk *walk)
{
	struct ql_window *window = &walk->window;
	uint64_t offset = window->position - walk->shift;
	size_t size, ahead;

	if (follow_clues(walk, &walk->offsets, offset))
		return;
	size = ql_window_peek(window, QL_LOG_HEAD_BYTES);
	if (size && walk->wasted < GUESSING_BYTES + GUESSING_FACTOR * window->position &&
	    follow_clues(walk, &walk->heads, ql_log_head(window->bytes, size)))
		return;
	ahead = first_clue(walk, &walk->offsets, offset + 1);
	ql_window_skip_line(window, ahead < walk->offsets.count ?
					    walk->offsets.items[ahead].value - offset :
					    UINT64_MAX);
}

/* A seal without bytes still says where it stands, and so which bytes precede it. */
static void pass_empty(struct walk *walk)
{
	const struct ql_log_entry *entry = &walk->entries[walk->next];
	struct ql_window *window = &walk->window;
	size_t ahead = first_with_bytes(walk);

	if (!entry->is_stray && !walk->is_damaged && entry->range.offset > window->position &&
	    (ahead == walk->end || entry->range.offset <= walk->entries[ahead].range.offset)) {
		ql_window_skip(window, entry->range.offset - window->position);
		ql_interludes_place(&walk->findings->interludes, walk->next);
	}
	walk->next++;
}

/* Until damage shows, only the seals' offsets count: a repeated line must mislead no honest log. */
static void find_segments(struct walk *walk)
{
	struct ql_window *window = &walk->window;

	while (walk->next < walk->end && ql_window_peek(window, 1)) {
		const struct ql_log_entry *entry = &walk->entries[walk->next];

		if (!ql_log_entry_has_bytes(entry)) {
			pass_empty(walk);
		} else if (walk->is_damaged) {
			if (window->position != walk->unsealed_from || !take(walk, walk->next))
				search(walk);
		} else if (entry->range.offset > window->position) {
			ql_window_skip(window, entry->range.offset - window->position);
		} else if (!take(walk, walk->next)) {
			walk->is_damaged = true;
			walk->findings->lacks_start = !window->position && !has_head(walk, entry);
			gather(walk, &walk->heads);
			gather(walk, &walk->offsets);
		}
	}
}

/* One log's files, in the order in which they were walked. */
struct tour {
	struct ql_file_findings *findings;
	struct ql_named_file *files;
	size_t count;
};

static void note_name(struct tour *tour, const struct ql_member *member, const struct walk *walk)
{
	struct ql_named_file *files = ql_array_grow(tour->files, tour->count, sizeof(*files));

	if (!files) {
		ql_ledger_no_memory(walk->window.result);
		return;
	}
	tour->files = files;
	/* A file in whose place seals have bytes is damaged, and has a finding for that. */
	if (walk->unsealed_from || (walk->window.position && !walk->end))
		files[tour->count++] = (struct ql_named_file){
			.input = walk->input,
			.host = walk->entries->stream->enrolment->host,
			.is_signed = walk->unsealed_from,
			.age = member->file.is_candidate ? NULL : member->file.age,
			.age_length = strlen(member->file.age),
		};
}

/* Returns the bytes behind the last segment that was found. */
static struct ql_extent walk_file(struct tour *tour, size_t file, size_t first, size_t end)
{
	struct ql_file_findings *findings = tour->findings;
	const struct ql_member *member = findings->layout->files[file];
	struct ql_session *session = findings->subjects->session;
	struct walk walk = { .findings = findings,
			     .entries = findings->layout->entries.items,
			     .next = first,
			     .end = end,
			     .input = ql_ledger_input(session->result, member->file.path,
						      QL_ROLE_LOG) };
	struct ql_extent unsealed;

	ql_window_open(&walk.window, member, session->options->hash_inputs, session->result);
	walk.window.gatherer = &findings->interludes.gatherer;
	walk.window.input = walk.input;
	find_segments(&walk);
	ql_window_skip(&walk.window, UINT64_MAX);
	/* What is left stands in place of the first bytes that were not found. */
	if (first_with_bytes(&walk) < end)
		ql_interludes_place(&findings->interludes, first_with_bytes(&walk));
	unsealed = unsealed_of(&walk);
	ql_window_close(&walk.window, walk.input);
	ql_session_file_read(session, walk.input, walk.window.position);
	note_name(tour, member, &walk);
	free(walk.heads.items);
	free(walk.offsets.items);
	return unsealed;
}

static bool goes_on(const struct ql_file_findings *findings)
{
	return !findings->subjects->session->result->stopped_early;
}

/* From that file up to the next that was matched. */
static void walk_stray_files(struct tour *tour, size_t file)
{
	struct ql_file_findings *findings = tour->findings;
	const struct ql_layout *layout = findings->layout;
	bool are_oldest = !file;

	for (; file < layout->file_count && layout->part_of_file[file] == QL_NONE; file++) {
		struct ql_extent unsealed = walk_file(tour, file, 0, 0);
		size_t after = ql_file_findings_after_stray_file(findings);

		ql_interludes_place(&findings->interludes, after);
		findings->has_tail_apart |= unsealed.count && after == layout->entries.count;
		if (goes_on(findings))
			ql_file_findings_stray_file(findings, &unsealed, are_oldest);
	}
}

/* Parts without a file are taken together while they may all have been pruned. */
static size_t end_of_run(const struct ql_file_findings *findings, size_t first)
{
	const struct ql_layout *layout = findings->layout;
	size_t file = layout->parts[first].file, end = first + 1;

	while (end < layout->part_count && layout->parts[end].file == file &&
	       (file != QL_NONE || !findings->has_started))
		end++;
	return end;
}

static enum ql_file_end end_of(const struct ql_layout *layout, size_t file)
{
	if (file == QL_NONE)
		return QL_END_ABSENT;
	return layout->files[file]->file.age[1] ? QL_END_ROTATED : QL_END_LIVE;
}

void ql_walk_log(struct ql_file_findings *findings)
{
	const struct ql_layout *layout = findings->layout;
	struct tour tour = { .findings = findings };

	walk_stray_files(&tour, 0);
	for (size_t first = 0, end; first < layout->part_count && goes_on(findings); first = end) {
		struct ql_extent unsealed = { .place = QL_NOWHERE };
		size_t file = layout->parts[first].file, entries_end;

		end = end_of_run(findings, first);
		entries_end = layout->parts[end - 1].end;
		if (file != QL_NONE)
			unsealed = walk_file(&tour, file, layout->parts[first].first, entries_end);
		ql_interludes_place(&findings->interludes, entries_end);
		if (goes_on(findings))
			ql_file_findings_end_file(findings, entries_end, &unsealed,
						  end_of(layout, file));
		if (file != QL_NONE)
			walk_stray_files(&tour, file + 1);
	}
	ql_file_names_check(findings->subjects->session, tour.files, tour.count, NULL);
	free(tour.files);
}
