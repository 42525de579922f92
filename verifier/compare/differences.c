// SPDX-License-Identifier: MIT
#include "verifier/compare/differences.h"

#include <string.h>

#include "common/base/array.h"
#include "verifier/result/ledger.h"

#define SAME QL_DIFFERENCE_KINDS
#define UNMATCHED UINT64_MAX

/* A line that the copy itself does not prove. */
struct loose {
	uint64_t key; /* its digest; later its event */
	const struct ql_item *item;
	uint64_t record; /* the number of the whole log's record that it stands for, or UNMATCHED */
};

/* The part of one host's log that the copy reaches over, by the numbers of the records. */
struct extent {
	bool is_set;
	uint64_t first, end;
};

struct search {
	const struct ql_log_copy *whole, *copy;
	const struct ql_compare_options *options;
	struct ql_comparison *comparison;
	struct loose *loose;
	size_t loose_count;
	uint8_t *kinds; /* for each record of the whole log */
	uint64_t number;
	struct extent *extents; /* for each host */
	struct ql_slots ours, theirs;
	bool is_stopped;
};

typedef void visit_fn(struct search *search, const struct ql_segment_name *key,
		      const struct ql_item *record);

static int compare_loose(const void *left, const void *right)
{
	const struct loose *a = left, *b = right;

	if (a->key != b->key)
		return a->key < b->key ? -1 : 1;
	return (a->item > b->item) - (a->item < b->item);
}

static void sort_loose(struct search *search)
{
	if (search->loose_count)
		qsort(search->loose, search->loose_count, sizeof(*search->loose), compare_loose);
}

static bool gather_loose(struct search *search)
{
	const struct ql_log_copy *copy = search->copy;

	for (uint64_t at = 0; at < copy->size; at += ql_item_size(ql_item_at(copy, at))) {
		const struct ql_item *item = ql_item_at(copy, at);
		struct loose *loose;

		if (item->status != QL_STATUS_DAMAGED && item->status != QL_STATUS_UNCOVERED)
			continue;
		loose = ql_array_grow(search->loose, search->loose_count, sizeof(*loose));
		if (!loose)
			return false;
		search->loose = loose;
		loose[search->loose_count++] =
			(struct loose){ ql_item_digest(item), item, UNMATCHED };
	}
	sort_loose(search);
	return true;
}

/* Lines with one key are taken in their order, so the records that they stand for rise. */
static struct loose *find_loose(const struct search *search, uint64_t key, uint64_t record)
{
	size_t low = 0, high = search->loose_count;

	while (low < high) {
		const size_t middle = low + (high - low) / 2;
		const struct loose *loose = &search->loose[middle];

		if (loose->key < key || (loose->key == key && loose->record < record))
			low = middle + 1;
		else
			high = middle;
	}
	return low < search->loose_count && search->loose[low].key == key &&
			       search->loose[low].record == record ?
		       &search->loose[low] :
		       NULL;
}

static uint64_t event_of(const struct ql_item *item)
{
	const struct ql_record record = ql_item_record(item);

	return ql_record_time(&record) << 40 ^ (uint64_t)item->type << 24 ^
	       ql_record_serial(&record);
}

/* Visits the whole log's authentic records in their order, and then each seal. */
static void walk(struct search *search, visit_fn *visit)
{
	const struct ql_pieces *pieces = &search->whole->proven;

	search->number = 0;
	for (size_t i = 0; i < pieces->count && !search->is_stopped; i++) {
		const struct ql_segment_name *key = &pieces->items[i].key;

		if (i && !ql_segment_name_compare(key, &pieces->items[i - 1].key))
			continue;
		ql_slots_clear(&search->ours);
		ql_slots_clear(&search->theirs);
		ql_slots_fill(&search->ours, search->whole, key);
		ql_slots_fill(&search->theirs, search->copy, key);
		for (uint32_t index = 1; index <= search->ours.count && !search->is_stopped;
		     index++) {
			if (!search->ours.records[index])
				continue;
			visit(search, key, search->ours.records[index]);
			search->number++;
		}
		visit(search, key, NULL);
	}
}

static void reach(struct search *search, const struct ql_segment_name *key, uint64_t first,
		  uint64_t end)
{
	struct extent *extent = &search->extents[key->stream->enrolment->host];

	*extent = (struct extent){ true, extent->is_set ? extent->first : first, end };
}

static void match_equal(struct search *search, const struct ql_segment_name *key,
			const struct ql_item *record)
{
	const struct ql_item *theirs =
		record ? search->theirs.records[record->index] : search->theirs.seal;
	struct loose *loose;

	if (theirs)
		reach(search, key, search->number, search->number + (record != NULL));
	if (!record)
		return;
	search->kinds[search->number] = SAME;
	if (theirs && ql_items_are_equal(theirs, record))
		return;
	loose = theirs || !search->loose_count ?
			NULL :
			find_loose(search, ql_item_digest(record), UNMATCHED);
	if (loose && ql_items_are_equal(loose->item, record)) {
		loose->record = search->number;
		reach(search, key, search->number, search->number + 1);
	} else {
		search->kinds[search->number] = theirs ? QL_DIFFERS_CHANGED : QL_DIFFERS_LACKS;
	}
}

/* What is left can only be a changed record, which is known by its stamp and type, or an added line. */
static void keep_unmatched(struct search *search)
{
	size_t kept = 0;

	for (size_t i = 0; i < search->loose_count; i++) {
		if (search->loose[i].record != UNMATCHED)
			continue;
		search->loose[kept] = search->loose[i];
		search->loose[kept++].key = event_of(search->loose[i].item);
	}
	search->loose_count = kept;
	sort_loose(search);
}

static void match_changed(struct search *search, const struct ql_segment_name *key,
			  const struct ql_item *record)
{
	const struct extent *extent = &search->extents[key->stream->enrolment->host];
	uint8_t *kind = &search->kinds[search->number];
	struct loose *loose;

	if (!record || *kind == SAME)
		return;
	if (*kind == QL_DIFFERS_LACKS) {
		loose = find_loose(search, event_of(record), UNMATCHED);
		if (loose) {
			loose->record = search->number;
			*kind = QL_DIFFERS_CHANGED;
		} else if (!extent->is_set || search->number >= extent->end) {
			*kind = QL_DIFFERS_AFTER_END;
		} else if (search->number < extent->first) {
			*kind = QL_DIFFERS_BEFORE_START;
		}
	}
	search->comparison->counts[*kind]++;
}

static struct ql_judged judged_of(const struct ql_log_copy *copy, const struct ql_item *item,
				  const struct ql_segment_name *key)
{
	struct ql_judged judged = { .status = item->status,
				    .record = ql_item_record(item),
				    .path = copy->paths[item->path],
				    .line = item->line,
				    .index = item->index };

	judged.record.length -= item->trailer_length;
	if (key) {
		judged.host = key->stream->enrolment->line.name;
		judged.node = copy->session->result->host_count > 1 ? judged.host : NULL;
		judged.stream = key->stream;
		judged.segment = key->segment;
	}
	return judged;
}

static void tell(struct search *search, enum ql_difference_kind kind,
		 const struct ql_segment_name *key, const struct ql_item *record,
		 const struct ql_item *line)
{
	const struct ql_judged authentic =
		record ? judged_of(search->whole, record, key) : (struct ql_judged){ 0 };
	const struct ql_judged own =
		line ? judged_of(search->copy, line, key) : (struct ql_judged){ 0 };
	const struct ql_difference difference = { search->copy->name, kind,
						  record ? &authentic : NULL, line ? &own : NULL };

	search->is_stopped |= !search->options->difference(search->options->context, &difference);
}

static void tell_record(struct search *search, const struct ql_segment_name *key,
			const struct ql_item *record)
{
	const enum ql_difference_kind kind = record ? search->kinds[search->number] : SAME;
	const struct loose *loose;

	if (kind == SAME || !search->comparison->is_shown[kind])
		return;
	loose = kind == QL_DIFFERS_CHANGED ? find_loose(search, event_of(record), search->number) :
					     NULL;
	tell(search, kind, key, record,
	     loose ? loose->item : search->theirs.records[record->index]);
}

static bool is_proven_whole(struct search *search, const struct ql_segment_name *key)
{
	struct ql_slots *slots = &search->ours;
	struct ql_seal seal;

	ql_slots_clear(slots);
	ql_slots_fill(slots, search->whole, key);
	if (!slots->seal)
		return false;
	ql_seal_parse((const char *)(slots->seal + 1), slots->seal->length, &seal);
	return ql_slots_are_whole(slots, seal.records);
}

/* Only a segment that the whole log proves to the last record shows that a line is none of them. */
static void find_added(struct search *search, bool tells)
{
	const struct ql_log_copy *copy = search->copy;

	for (size_t i = 0; search->loose_count && i < copy->stretches.count && !search->is_stopped;
	     i++) {
		const struct ql_piece *stretch = &copy->stretches.items[i];

		if (!is_proven_whole(search, &stretch->key))
			continue;
		for (uint64_t at = stretch->start; at < stretch->end;
		     at += ql_item_size(ql_item_at(copy, at))) {
			const struct ql_item *line = ql_item_at(copy, at);
			const struct loose wanted = { event_of(line), line, UNMATCHED };
			const struct loose *loose =
				line->status == QL_STATUS_DAMAGED ?
					bsearch(&wanted, search->loose, search->loose_count,
						sizeof(wanted), compare_loose) :
					NULL;

			if (!loose || loose->record != UNMATCHED)
				continue;
			if (tells)
				tell(search, QL_DIFFERS_ADDED, &stretch->key, NULL, line);
			else
				search->comparison->counts[QL_DIFFERS_ADDED]++;
		}
	}
}

static void run(struct search *search)
{
	struct ql_comparison *comparison = search->comparison;

	walk(search, match_equal);
	keep_unmatched(search);
	walk(search, match_changed);
	find_added(search, false);
	for (enum ql_difference_kind kind = 0; kind < QL_DIFFERENCE_KINDS; kind++)
		comparison->is_shown[kind] = kind < QL_DIFFERS_BEFORE_START ||
					     search->options->shows_all ||
					     comparison->counts[kind] <= QL_EDGE_SHOWN;
	search->options->comparison(search->options->context, comparison);
	walk(search, tell_record);
	find_added(search, true);
}

bool ql_differences_find(const struct ql_log_copy *whole, const struct ql_log_copy *copy,
			 const struct ql_compare_options *options, struct ql_comparison *comparison)
{
	struct ql_result *result = whole->session->result;
	struct search *search = calloc(1, sizeof(*search));
	struct ql_error error;

	*comparison = (struct ql_comparison){ .copy = copy->name };
	if (!search) {
		ql_ledger_no_memory(result);
		return false;
	}
	search->whole = whole;
	search->copy = copy;
	search->options = options;
	search->comparison = comparison;
	search->kinds = malloc(result->verified + 1);
	search->extents = calloc(result->host_count + 1, sizeof(*search->extents));
	if (search->kinds && search->extents && gather_loose(search))
		run(search);
	else
		ql_ledger_no_memory(result);
	if (search->is_stopped) {
		ql_error_set(&error, "check where they go, and that there is free space",
			     "cannot write the differences: %m");
		ql_ledger_stop(result, QL_PROBLEM_UNREADABLE, &error);
	}
	free(search->kinds);
	free(search->extents);
	free(search->loose);
	free(search);
	return !result->stopped_early;
}
