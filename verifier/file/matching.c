// SPDX-License-Identifier: MIT
#include "verifier/file/matching.h"

#include <string.h>

#include "common/base/array.h"
#include "verifier/file/window.h"

#define FEW_PARTS 64 /* so many are all tried */
#define RUNS_TRIED 4

enum { FIRST_HEAD = 1, LAST_HEAD = 2, BOTH_HEADS = 3, OVERRUN = 4, SOUND = 8 };

/* What a file must show of a part, from the strongest sign to the weakest. */
enum round { BY_SUM, BY_BOTH_HEADS, BY_ANY_HEAD, ROUNDS };

struct probe {
	const struct ql_log_entry *entry; /* or NULL */
	struct ql_log_range range;
	size_t part;
	uint8_t head;
};

/* A part that starts a file, by the head of that file. */
struct start {
	uint32_t head;
	size_t part;
};

struct known_file {
	const struct ql_member *member;
	uint32_t head;
	bool is_sound; /* it has both heads of its part, and the last segment verifies */
	size_t place; /* among the others: by the file that follows it, and then by its part */
	size_t part;
};

struct prober {
	struct ql_layout *layout;
	struct start *starts; /* sorted */
	size_t start_count;
	struct known_file *files;
	bool *is_empty;

	/* For the current file. */
	size_t *tried; /* parts */
	size_t tried_count;
	bool *is_tried;
	struct probe *probes; /* by offset */
	size_t count;
	uint8_t *hits; /* of each part */
};

static int compare(uint64_t a, uint64_t b)
{
	return (a > b) - (a < b);
}

static int compare_probes(const void *a, const void *b)
{
	return compare(((const struct probe *)a)->range.offset,
		       ((const struct probe *)b)->range.offset);
}

static int compare_starts(const void *left, const void *right)
{
	const struct start *a = left, *b = right;

	return a->head != b->head ? compare(a->head, b->head) : compare(a->part, b->part);
}

static void list_starts(struct prober *prober)
{
	const struct ql_layout *layout = prober->layout;

	for (size_t i = 0; i < layout->part_count; i++) {
		const size_t first = layout->parts[i].first_bytes;

		if (first != QL_NONE && !layout->entries.items[first].range.offset)
			prober->starts[prober->start_count++] =
				(struct start){ layout->entries.items[first].range.head, i };
	}
	qsort(prober->starts, prober->start_count, sizeof(*prober->starts), compare_starts);
}

static void try_part(struct prober *prober, size_t index)
{
	const struct ql_layout *layout = prober->layout;
	const struct ql_log_entry *entries = layout->entries.items;
	const struct ql_part *part = &layout->parts[index];

	if (part->file != QL_NONE || part->first_bytes == QL_NONE || prober->is_tried[index])
		return;
	prober->is_tried[index] = true;
	prober->tried[prober->tried_count++] = index;
	prober->probes[prober->count++] =
		(struct probe){ NULL, entries[part->first_bytes].range, index, FIRST_HEAD };
	prober->probes[prober->count++] =
		(struct probe){ &entries[part->last_bytes], entries[part->last_bytes].range, index,
				LAST_HEAD };
	if (part->end < layout->entries.count && entries[part->end].range.file != QL_FILE_SAME)
		prober->probes[prober->count++] = (struct probe){
			NULL, { .offset = ql_part_end(layout, index), .length = 1 }, index, OVERRUN
		};
}

/* The parts just before end, and those nearest to it that start as the file does. */
static void choose_parts(struct prober *prober, uint32_t head, size_t end)
{
	const struct ql_layout *layout = prober->layout;
	const struct start wanted = { head, end };
	size_t low = 0, runs = 0;

	while (prober->tried_count) {
		const size_t part = prober->tried[--prober->tried_count];

		prober->is_tried[part] = false;
		prober->hits[part] = 0;
	}
	prober->count = 0;
	if (layout->part_count <= FEW_PARTS)
		end = layout->part_count;
	while (end && (runs < RUNS_TRIED || layout->part_count <= FEW_PARTS)) {
		try_part(prober, --end);
		runs += !ql_part_start(layout, end) && layout->parts[end].first_bytes != QL_NONE;
	}
	for (size_t step = QL_ENTRIES_MAX; step; step /= 2)
		if (low + step <= prober->start_count &&
		    compare_starts(&prober->starts[low + step - 1], &wanted) < 0)
			low += step;
	for (size_t i = low - QL_MIN(low, RUNS_TRIED);
	     i < QL_MIN(low + RUNS_TRIED, prober->start_count); i++)
		for (size_t part = prober->starts[i].part; prober->starts[i].head == head;) {
			try_part(prober, part++);
			if (part == layout->part_count || !ql_part_start(layout, part))
				break;
		}
	qsort(prober->probes, prober->count, sizeof(*prober->probes), compare_probes);
}

/* Returns how many bytes there are at that offset. Only a compressed file is read up to it. */
static size_t read_at(struct ql_window *window, uint64_t offset, size_t size)
{
	/* A genuine seal says that the log had that many bytes. */
	window->proven = offset;
	ql_window_seek(window, offset, size);
	return ql_window_peek(window, size);
}

/* A last head that a copytruncate may have lost does not speak against the copy. */
static bool may_be_lost(const struct prober *prober, const struct probe *probe, size_t file)
{
	const struct ql_layout *layout = prober->layout;

	return prober->hits[probe->part] == FIRST_HEAD && layout->files[file]->file.age[1] &&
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

/* Files may share a first line, such as a heading. With one file there is nothing to tell apart. */
static bool is_sound(const struct prober *prober, struct ql_window *window,
		     const struct probe *probe)
{
	const struct ql_log_range *range = &probe->range;

	return prober->layout->file_count == 1 ||
	       (read_at(window, range->offset, range->length) == range->length &&
		ql_log_entry_is_sound(prober->layout->subjects, probe->entry, window->bytes));
}

static void probe_file(struct prober *prober, size_t file, size_t end, enum round round)
{
	const struct ql_layout *layout = prober->layout;
	struct ql_window window;
	size_t size;

	ql_window_open(&window, layout->files[file], false, layout->subjects->session->result);
	size = read_at(&window, 0, QL_LOG_HEAD_BYTES);
	prober->is_empty[file] = !size;
	prober->files[file].head = ql_log_head(window.bytes, size);
	choose_parts(prober, prober->files[file].head, end);
	for (size_t i = 0; i < prober->count; i++) {
		const struct probe *probe = &prober->probes[i];

		size = size ? read_at(&window, probe->range.offset,
				      QL_MIN(probe->range.length, QL_LOG_HEAD_BYTES)) :
			      0;
		if (!is_hit(prober, probe, file, window.bytes, size))
			continue;
		prober->hits[probe->part] |= probe->head;
		if (round == BY_SUM && probe->entry && size && is_sound(prober, &window, probe))
			prober->hits[probe->part] |= SOUND;
	}
	ql_window_close(&window, QL_NONE);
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

static bool is_enough(uint8_t hits, enum round round)
{
	return round == BY_SUM	      ? hits == (BOTH_HEADS | SOUND) :
	       round == BY_BOTH_HEADS ? hits == BOTH_HEADS :
					hits != 0;
}

/* Of two parts that look alike, the newer goes with the newer file. */
static void match_newest(struct prober *prober, size_t file, enum round round)
{
	size_t newest = QL_NONE;

	for (size_t i = 0; i < prober->tried_count; i++)
		if (is_enough(prober->hits[prober->tried[i]], round) &&
		    (newest == QL_NONE || prober->tried[i] > newest))
			newest = prober->tried[i];
	if (newest == QL_NONE)
		return;
	ql_layout_match(prober->layout, file, newest);
	claim_earlier(prober, file, newest);
	prober->files[file].is_sound = round == BY_SUM;
	prober->files[file].part = newest;
}

static void match_range(struct prober *prober, size_t first, size_t end, enum round round)
{
	const struct ql_layout *layout = prober->layout;
	size_t parts_end = layout->part_count;

	for (size_t file = end; file-- > first;) {
		if (layout->part_of_file[file] == QL_NONE && !prober->is_empty[file]) {
			probe_file(prober, file, parts_end, round);
			match_newest(prober, file, round);
		}
		if (layout->part_of_file[file] != QL_NONE)
			parts_end = layout->part_of_file[file];
	}
}

/* From the file first on. */
static void match_afresh(struct prober *prober, size_t first)
{
	struct ql_layout *layout = prober->layout;

	for (size_t i = 0; i < layout->part_count; i++) {
		layout->parts[i].file = QL_NONE;
		layout->parts[i].is_seen = false;
	}
	for (size_t i = 0; i < layout->file_count; i++) {
		layout->part_of_file[i] = QL_NONE;
		prober->is_empty[i] = false;
		prober->files[i] = (struct known_file){ layout->files[i], .part = QL_NONE };
	}
	for (enum round round = 0; round < ROUNDS; round++)
		match_range(prober, first, layout->file_count, round);
}

/* Two days' files can be equal, so only one that no seal has claimed by its sum is a copy. */
static const struct ql_member *original_of(const struct prober *prober, size_t index)
{
	const struct known_file *file = &prober->files[index];

	if (file->is_sound || prober->is_empty[index] || !file->member->file.age[1])
		return NULL;
	for (const struct known_file *other = prober->files;
	     other < prober->files + prober->layout->file_count; other++)
		if (other->is_sound && other->head == file->head &&
		    ql_file_is_copy(&file->member->file, &other->member->file))
			return other->member;
	return NULL;
}

/*
 * A candidate stands before the file of the next part. If that is gone, it is an old backup, and to
 * count it would turn the files that were pruned since into a hole.
 */
static void place_candidates(struct prober *prober, size_t count)
{
	const struct ql_layout *layout = prober->layout;
	size_t place = layout->file_count, oldest_own = layout->part_count;
	bool is_adjacent = true;

	for (size_t i = count; i < layout->file_count; i++)
		oldest_own = QL_MIN(oldest_own, layout->part_of_file[i]);
	for (size_t i = layout->part_count; i--;) {
		const struct ql_part *part = &layout->parts[i];

		if (part->file == QL_NONE)
			is_adjacent &= i > oldest_own || part->first_bytes == QL_NONE ||
				       oldest_own == layout->part_count;
		else if (part->file >= count)
			place = part->file;
		else if (is_adjacent)
			prober->files[part->file].place =
				place - (place == layout->file_count && place > count);
	}
}

static int compare_places(const void *left, const void *right)
{
	const struct known_file *a = left, *b = right;

	if (a->place != b->place)
		return compare(a->place, b->place);
	if (a->member->file.is_candidate != b->member->file.is_candidate)
		return a->member->file.is_candidate ? -1 : 1;
	return compare(a->part, b->part);
}

/* Returns whether the files are others now. */
static bool choose_files(struct prober *prober, size_t candidates)
{
	struct ql_layout *layout = prober->layout;
	const size_t count = layout->file_count;
	size_t kept = 0;

	match_range(prober, 0, candidates, BY_SUM);
	for (size_t i = 0; i < count; i++)
		prober->files[i].place = i < candidates ? QL_NONE : i;
	place_candidates(prober, candidates);
	for (size_t i = 0; i < count; i++) {
		struct known_file *file = &prober->files[i];
		const struct ql_member *original = original_of(prober, i);

		/* What the auditor has named is never left out, unless it is a copy. */
		if (!original && file->place == QL_NONE && file->member->is_operand)
			file->place = 0;
		if (original)
			file->place = QL_NONE;
		if (file->place != QL_NONE)
			continue;
		ql_files_leave_out(layout->listed, &file->member->file,
				   original ? &original->file : NULL);
		ql_gate_file(&layout->subjects->session->gate, 0, 0);
	}
	qsort(prober->files, count, sizeof(*prober->files), compare_places);
	for (; kept < count && prober->files[kept].place != QL_NONE; kept++)
		layout->files[kept] = prober->files[kept].member;
	layout->file_count = kept;
	return candidates || kept < count;
}

bool ql_match_files(struct ql_layout *layout, bool *is_empty)
{
	const size_t parts = layout->part_count + 1;
	struct prober prober = { .layout = layout,
				 .starts = calloc(parts, sizeof(struct start)),
				 .files = calloc(layout->file_count + 1, sizeof(struct known_file)),
				 .is_empty = is_empty,
				 .tried = calloc(parts, sizeof(size_t)),
				 .is_tried = calloc(parts, sizeof(bool)),
				 .probes = calloc(3 * parts, sizeof(struct probe)),
				 .hits = calloc(parts, 1) };
	const bool ok = prober.starts && prober.files && prober.tried && prober.is_tried &&
			prober.probes && prober.hits;
	size_t candidates = 0;

	while (candidates < layout->file_count && layout->files[candidates]->file.is_candidate)
		candidates++;
	if (ok) {
		list_starts(&prober);
		match_afresh(&prober, candidates);
		if (choose_files(&prober, candidates))
			match_afresh(&prober, 0);
	}
	free(prober.starts);
	free(prober.files);
	free(prober.tried);
	free(prober.is_tried);
	free(prober.probes);
	free(prober.hits);
	return ok;
}
