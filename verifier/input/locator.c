// SPDX-License-Identifier: MIT
#include "verifier/input/locator.h"

#include "common/base/array.h"

#define FEW_STRETCHES 64 /* so many are all tried */
#define FILES_TRIED 4 /* beyond that, the stretches of so many files */

enum { FIRST_HEAD = 1, LAST_HEAD = 2, BOTH_HEADS = 3, OVERRUN = 4, SOUND = 8 };

/* What a file must show of a stretch, from the strongest sign to the weakest. */
enum round { BY_CHECK, BY_BOTH_HEADS, BY_ANY_HEAD, ROUNDS };

struct probe {
	struct ql_sealed_range range;
	size_t stretch;
	uint8_t sign;
};

/* A stretch that starts a file, by the head of that file. */
struct start {
	uint32_t head;
	size_t stretch;
};

struct known_file {
	struct ql_located given;
	uint32_t head;
	bool is_sound; /* it has both heads of its stretch, and the last segment verifies */
	size_t place; /* among the others: by the file that follows it, and then by its stretch */
};

struct search {
	struct ql_locator *locator;
	struct start *starts; /* sorted */
	size_t start_count;
	struct known_file *files;

	/* For the current file. */
	size_t *tried; /* stretches */
	size_t tried_count;
	bool *is_tried;
	struct probe *probes; /* by offset */
	size_t count;
	uint8_t *hits; /* of each stretch */
};

static int compare(uint64_t a, uint64_t b)
{
	return (a > b) - (a < b);
}

static int compare_probes(const void *left, const void *right)
{
	const struct probe *a = left, *b = right;

	return a->range.offset != b->range.offset ? compare(a->range.offset, b->range.offset) :
						    compare(a->sign, b->sign);
}

static int compare_starts(const void *left, const void *right)
{
	const struct start *a = left, *b = right;

	return a->head != b->head ? compare(a->head, b->head) : compare(a->stretch, b->stretch);
}

static bool is_rotated(const struct known_file *file)
{
	return file->given.file->age[1];
}

static void list_starts(struct search *search)
{
	for (size_t i = 0; i < search->locator->stretch_count; i++) {
		const struct ql_sealed_range *first = &search->locator->stretches[i].first;

		if (first->length && !first->offset)
			search->starts[search->start_count++] = (struct start){ first->head, i };
	}
	qsort(search->starts, search->start_count, sizeof(*search->starts), compare_starts);
}

static void try_stretch(struct search *search, size_t index)
{
	const struct ql_stretch *stretch = &search->locator->stretches[index];

	if (stretch->file != QL_NONE || !stretch->first.length || search->is_tried[index])
		return;
	search->is_tried[index] = true;
	search->tried[search->tried_count++] = index;
	search->probes[search->count++] = (struct probe){ stretch->first, index, FIRST_HEAD };
	search->probes[search->count++] = (struct probe){ stretch->last, index, LAST_HEAD };
	if (stretch->ends_file)
		search->probes[search->count++] =
			(struct probe){ { .offset = stretch->end, .length = 1 }, index, OVERRUN };
}

/* The stretches just before end, and those nearest to it that start as the file does. */
static void choose_stretches(struct search *search, uint32_t head, size_t end)
{
	const struct ql_stretch *stretches = search->locator->stretches;
	const size_t count = search->locator->stretch_count;
	const struct start wanted = { head, end };
	size_t low = 0, files = 0;

	while (search->tried_count) {
		const size_t stretch = search->tried[--search->tried_count];

		search->is_tried[stretch] = false;
		search->hits[stretch] = 0;
	}
	search->count = 0;
	if (count <= FEW_STRETCHES)
		end = count;
	while (end && (files < FILES_TRIED || count <= FEW_STRETCHES)) {
		try_stretch(search, --end);
		files += !stretches[end].may_go_on && stretches[end].first.length;
	}
	for (size_t step = (size_t)1 << 31; step; step /= 2)
		if (low + step <= search->start_count &&
		    compare_starts(&search->starts[low + step - 1], &wanted) < 0)
			low += step;
	for (size_t i = low - QL_MIN(low, FILES_TRIED);
	     i < QL_MIN(low + FILES_TRIED, search->start_count); i++)
		for (size_t next = search->starts[i].stretch; search->starts[i].head == head;) {
			try_stretch(search, next++);
			if (next == count || !stretches[next].may_go_on)
				break;
		}
	qsort(search->probes, search->count, sizeof(*search->probes), compare_probes);
}

static bool is_hit(const struct search *search, const struct probe *probe,
		   const struct known_file *file, bool is_there, uint32_t head)
{
	const uint8_t so_far = search->hits[probe->stretch];

	/* A file that goes on where its signer left it matches only if no other does. */
	if (probe->sign == OVERRUN)
		return is_there && so_far;
	/* A last head that a copytruncate may have lost does not speak against the copy. */
	if (!is_there)
		return so_far == FIRST_HEAD && is_rotated(file) &&
		       search->locator->stretches[probe->stretch].may_be_cut;
	return head == probe->range.head;
}

/* Files may share a first line, such as a heading. With one file there is nothing to tell apart. */
static void probe_file(struct search *search, struct known_file *file, size_t end, enum round round)
{
	const struct ql_locator *locator = search->locator;
	const struct ql_prober *prober = locator->prober;
	bool is_there;

	prober->open(locator->context, file->given.owner);
	is_there = prober->head(locator->context, 0, UINT64_MAX, &file->head);
	file->given.is_empty = !is_there;
	choose_stretches(search, file->head, end);
	for (const struct probe *probe = search->probes; probe < search->probes + search->count;
	     probe++) {
		uint32_t head = 0;

		is_there = is_there && prober->head(locator->context, probe->range.offset,
						    probe->range.length, &head);
		if (!is_hit(search, probe, file, is_there, head))
			continue;
		search->hits[probe->stretch] |= probe->sign;
		if (round == BY_CHECK && probe->sign == LAST_HEAD && is_there &&
		    (locator->file_count == 1 || prober->check(locator->context, probe->stretch)))
			search->hits[probe->stretch] |= SOUND;
	}
	if (prober->close)
		prober->close(locator->context);
}

/* Before a stretch that goes on in its file, that file holds those that crashed or were edited. */
static void match(struct search *search, size_t file, size_t index)
{
	struct ql_stretch *stretches = search->locator->stretches;

	for (;; index--) {
		struct ql_stretch *earlier;

		stretches[index].file = file;
		search->files[file].given.stretch = index;
		if (!index || !stretches[index].may_go_on || stretches[index - 1].file != QL_NONE)
			return;
		earlier = &stretches[index - 1];
		earlier->is_seen = search->hits[index - 1];
		if (earlier->end > stretches[index].start ||
		    (!earlier->is_seen && earlier->first.length))
			return;
	}
}

static bool is_enough(uint8_t hits, enum round round)
{
	return round == BY_CHECK      ? hits == (BOTH_HEADS | SOUND) :
	       round == BY_BOTH_HEADS ? hits == BOTH_HEADS :
					hits != 0;
}

/* Of two stretches that look alike, the newer goes with the newer file. */
static void match_newest(struct search *search, size_t file, size_t first, size_t end,
			 enum round round)
{
	size_t newest = QL_NONE;

	for (size_t i = 0; i < search->tried_count; i++) {
		const size_t stretch = search->tried[i];

		/*
		 * One head alone must not overrule the names. Else a new file's heading, which no
		 * seal covers yet, would pass for the remains of a file that was pruned.
		 */
		if (round == BY_ANY_HEAD && (stretch < first || stretch >= end))
			continue;
		if (is_enough(search->hits[stretch], round) &&
		    (newest == QL_NONE || stretch > newest))
			newest = stretch;
	}
	if (newest == QL_NONE)
		return;
	match(search, file, newest);
	search->files[file].is_sound = round == BY_CHECK;
}

static void match_range(struct search *search, size_t first, size_t end, enum round round)
{
	struct known_file *files = search->files;
	size_t stretches_end = search->locator->stretch_count;

	for (size_t file = end, older = end; file-- > first;) {
		/* The nearest older file that has a stretch is the one before older. */
		for (older = QL_MIN(older, file);
		     older > first && files[older - 1].given.stretch == QL_NONE;)
			older--;
		if (files[file].given.stretch == QL_NONE && !files[file].given.is_empty) {
			probe_file(search, &files[file], stretches_end, round);
			match_newest(search, file,
				     older > first ? files[older - 1].given.stretch : 0,
				     stretches_end, round);
		}
		if (files[file].given.stretch != QL_NONE)
			stretches_end = files[file].given.stretch;
	}
}

/* From the file first on. */
static void match_afresh(struct search *search, size_t first)
{
	struct ql_locator *locator = search->locator;

	for (size_t i = 0; i < locator->stretch_count; i++) {
		locator->stretches[i].file = QL_NONE;
		locator->stretches[i].is_seen = false;
	}
	for (struct known_file *file = search->files; file < search->files + locator->file_count;
	     file++) {
		file->given.stretch = QL_NONE;
		file->given.is_empty = file->is_sound = false;
	}
	for (enum round round = 0; round < ROUNDS; round++)
		match_range(search, first, locator->file_count, round);
}

/* Two days' files can be equal, so only one that no seal has claimed by its check is a copy. */
static const struct ql_file *original_of(const struct search *search, const struct known_file *file)
{
	if (file->is_sound || file->given.is_empty || !is_rotated(file))
		return NULL;
	for (const struct known_file *other = search->files;
	     other < search->files + search->locator->file_count; other++)
		if (other->is_sound && other->head == file->head &&
		    ql_file_is_copy(file->given.file, other->given.file))
			return other->given.file;
	return NULL;
}

/*
 * A candidate stands before the file of the next stretch. If that is gone, it is an old backup, and
 * to count it would turn the files that were pruned since into a hole.
 */
static void place_candidates(struct search *search, size_t count)
{
	const struct ql_locator *locator = search->locator;
	size_t place = locator->file_count, oldest_own = locator->stretch_count;
	bool is_adjacent = true;

	for (size_t i = count; i < locator->file_count; i++)
		oldest_own = QL_MIN(oldest_own, search->files[i].given.stretch);
	for (size_t i = locator->stretch_count; i--;) {
		const struct ql_stretch *stretch = &locator->stretches[i];

		if (stretch->file == QL_NONE)
			is_adjacent &= i > oldest_own || !stretch->first.length ||
				       oldest_own == locator->stretch_count;
		else if (stretch->file >= count)
			place = stretch->file;
		else if (is_adjacent)
			search->files[stretch->file].place =
				place - (place == locator->file_count && place > count);
	}
}

static int compare_places(const void *left, const void *right)
{
	const struct known_file *a = left, *b = right;

	if (a->place != b->place)
		return compare(a->place, b->place);
	if (a->given.file->is_candidate != b->given.file->is_candidate)
		return a->given.file->is_candidate ? -1 : 1;
	return compare(a->given.stretch, b->given.stretch);
}

/* Returns whether the files are others now. Then they must be matched afresh. */
static bool choose_files(struct search *search, size_t candidates)
{
	struct ql_locator *locator = search->locator;
	const size_t count = locator->file_count;
	size_t kept = 0;

	match_range(search, 0, candidates, BY_CHECK);
	for (size_t i = 0; i < count; i++)
		search->files[i].place = i < candidates ? QL_NONE : i;
	place_candidates(search, candidates);
	for (struct known_file *file = search->files; file < search->files + count; file++) {
		const struct ql_file *original = original_of(search, file);

		/* What the auditor has named is never left out, unless it is a copy. */
		if (!original && file->place == QL_NONE && file->given.is_operand)
			file->place = 0;
		if (original)
			file->place = QL_NONE;
		if (file->place == QL_NONE)
			ql_files_leave_out(locator->listed, file->given.file, original);
		else
			kept++;
	}
	qsort(search->files, count, sizeof(*search->files), compare_places);
	locator->file_count = kept;
	return candidates || kept < count;
}

static void run(struct search *search)
{
	struct ql_locator *locator = search->locator;
	size_t candidates = 0;

	for (size_t i = 0; i < locator->file_count; i++)
		search->files[i].given = locator->files[i];
	while (candidates < locator->file_count && locator->files[candidates].file->is_candidate)
		candidates++;
	list_starts(search);
	match_afresh(search, candidates);
	if (choose_files(search, candidates))
		match_afresh(search, 0);
	for (size_t i = 0; i < locator->file_count; i++)
		locator->files[i] = search->files[i].given;
}

bool ql_locate(struct ql_locator *locator)
{
	const size_t count = locator->stretch_count + 1;
	struct search search = {
		.locator = locator,
		.starts = calloc(count, sizeof(struct start)),
		.files = calloc(locator->file_count + 1, sizeof(struct known_file)),
		.tried = calloc(count, sizeof(size_t)),
		.is_tried = calloc(count, sizeof(bool)),
		.probes = calloc(3 * count, sizeof(struct probe)),
		.hits = calloc(count, 1),
	};
	const bool ok = search.starts && search.files && search.tried && search.is_tried &&
			search.probes && search.hits;

	if (ok)
		run(&search);
	free(search.starts);
	free(search.files);
	free(search.tried);
	free(search.is_tried);
	free(search.probes);
	free(search.hits);
	return ok;
}
