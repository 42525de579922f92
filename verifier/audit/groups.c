// SPDX-License-Identifier: MIT
#include "verifier/audit/groups.h"

#include <string.h>

#include "common/base/array.h"
#include "verifier/result/ledger.h"

/* What the log gives as the tag of one of the own segment's groups. */
struct published_tag {
	uint8_t bytes[QL_TRAILER_TAG_BYTES];
	bool is_set;
};

struct finder {
	const struct ql_group_search *search;
	struct ql_membership *members;
	struct published_tag *published; /* by group; NULL unless the last group is short */
	uint64_t first; /* the number of the first record in the scan's view */
	uint64_t tried; /* the records before this one have had their free try */
	struct ql_walk scan, back;
};

/* Keys to try on the records before `end`: the last is number last.index. */
struct guess {
	struct ql_key_table *keys;
	struct ql_membership last;
	uint32_t count;
	uint64_t end;
	const uint8_t *tag;
};

static void start_walk(const struct finder *finder, struct ql_walk *walk, uint64_t start,
		       uint64_t end)
{
	const struct ql_group_search *search = finder->search;

	ql_walk_start(walk, &search->judge->store, &search->node->pending, search->selection, start,
		      end);
}

static void add_records(struct ql_group_check *check, const struct ql_walk *walk, size_t from,
			size_t count, int64_t *work)
{
	for (size_t i = from; i < from + count && !check->failed; i++) {
		check->failed = walk->origins[i].form != QL_FORM_PLAIN;
		ql_group_check_add(check, &walk->records[i]);
		*work += 2 + walk->records[i].length / QL_BLOCK_BYTES;
	}
}

static bool is_right(struct finder *finder, const struct guess *guess)
{
	struct ql_keyring *keyring = finder->search->judge->keyring;
	uint64_t start = guess->end - guess->count;
	struct ql_group_check check;
	int64_t work = 0;

	ql_group_check_start(&check, guess->keys, keyring, guess->last.stream, guess->last.segment,
			     guess->last.index, guess->count, guess->last.tags);
	if (start >= finder->first && guess->end <= finder->first + finder->scan.count) {
		add_records(&check, &finder->scan, start - finder->first, guess->count, &work);
	} else {
		start_walk(finder, &finder->back, start, guess->end);
		while (!check.failed && ql_walk_next(&finder->back))
			add_records(&check, &finder->back, 0, finder->back.count, &work);
	}
	/* Made-up trailers on every line would otherwise have each line signed N times over. */
	if (start < finder->tried)
		ql_keyring_charge(keyring, work * (int64_t)(finder->tried - start) / guess->count);
	return ql_group_check_finish(&check, guess->tag);
}

static bool try_guess(struct finder *finder, const struct guess *guess)
{
	struct ql_membership *first;

	if (guess->count > guess->end)
		return false;
	first = &finder->members[guess->end - guess->count];
	/* A group that reaches back into a proven one has lost records. */
	if (first->kinship || !is_right(finder, guess))
		return false;
	for (uint32_t i = 0; i < guess->count; i++) {
		first[i] = guess->last;
		first[i].index -= guess->count - 1 - i;
	}
	return true;
}

/* Whether the trailer, on the record before `end`, ends a right group of that seal's stream. */
static bool try_as(struct finder *finder, enum ql_kinship kinship, const struct ql_sighting *seal,
		   struct ql_key_table *keys, const struct ql_trailer *trailer, uint64_t end)
{
	const struct guess guess = {
		.keys = keys,
		.last = { seal->stream, trailer->segment, trailer->index, (uint16_t)seal->tags,
			  (uint8_t)kinship },
		.count = seal->tags,
		.end = end,
		.tag = trailer->tag,
	};

	return seal->tags && trailer->index % seal->tags == 0 && try_guess(finder, &guess);
}

static bool try_as_own(struct finder *finder, const struct ql_trailer *trailer, uint64_t end)
{
	const struct ql_group_search *search = finder->search;
	const struct ql_seal *own = search->own;
	struct published_tag *published;
	bool right;

	if (!own || trailer->segment != own->segment || trailer->index > own->records)
		return false;
	right = try_as(finder, QL_KIN_OWN, search->next, &search->judge->sealed_keys, trailer, end);
	if (!finder->published || trailer->index % own->tags)
		return right;
	/* The trailer of a damaged group is most often still the signer's. */
	published = &finder->published[trailer->index / own->tags - 1];
	if (right || !published->is_set) {
		memcpy(published->bytes, trailer->tag, sizeof(published->bytes));
		published->is_set = true;
	}
	return right;
}

static bool try_as_unsealed(struct finder *finder, const struct ql_trailer *trailer, uint64_t end)
{
	const struct ql_group_search *search = finder->search;
	const struct ql_sighting *last = &search->node->seal, *next = search->next;
	struct ql_judge *judge = search->judge;

	if (!search->seeks_unsealed || !last->stream)
		return false;
	if (!last->closes && trailer->segment == last->segment + 1 &&
	    try_as(finder, QL_KIN_UNSEALED, last, &judge->tail_keys, trailer, end))
		return true;
	return next && trailer->segment < next->segment &&
	       (next->stream != last->stream || trailer->segment > last->segment) &&
	       try_as(finder, QL_KIN_UNSEALED, next, &judge->other_keys, trailer, end);
}

static void try_trailer(struct finder *finder, const struct ql_trailer *trailer, uint64_t end)
{
	const struct ql_group_search *search = finder->search;

	if (!try_as_own(finder, trailer, end) && !try_as_unsealed(finder, trailer, end) &&
	    search->seeks_strays && trailer->segment != search->next->segment)
		try_as(finder, QL_KIN_STRAY, search->next, &search->judge->other_keys, trailer,
		       end);
	finder->tried = end;
}

/*
 * The records behind the last trailer have none. Their tag is what the trailers leave of the sum.
 * An intruder can change a trailer, but to suit it to other records he would need their tags.
 */
static void try_short_group(struct finder *finder, uint64_t end)
{
	const struct ql_group_search *search = finder->search;
	const struct ql_seal *own = search->own;
	uint8_t tag[QL_TRAILER_TAG_BYTES];
	const struct guess guess = {
		.keys = &search->judge->sealed_keys,
		.last = { search->next->stream, own->segment, own->records, (uint16_t)own->tags,
			  QL_KIN_OWN },
		.count = own->records % own->tags,
		.end = end,
		.tag = tag,
	};

	memcpy(tag, own->sum.bytes, sizeof(tag));
	for (uint32_t group = 0; group < own->records / own->tags; group++) {
		if (!finder->published[group].is_set)
			return;
		for (size_t i = 0; i < sizeof(tag); i++)
			tag[i] ^= finder->published[group].bytes[i];
	}
	try_guess(finder, &guess);
}

static void scan(struct finder *finder, uint32_t largest_group)
{
	const struct ql_group_search *search = finder->search;
	uint64_t count = search->node->pending.count;
	struct ql_walk *walk = &finder->scan;
	struct ql_trailer trailer;

	finder->first = search->start;
	start_walk(finder, walk, search->start, QL_MIN(search->end, count) + largest_group - 1);
	for (; ql_walk_next(walk); finder->first += walk->count)
		for (size_t i = 0; i < walk->count; i++)
			if (ql_trailer_parse(&walk->records[i], &trailer))
				try_trailer(finder, &trailer, finder->first + i + 1);
	if (finder->published)
		try_short_group(finder, finder->first);
}

struct ql_membership *ql_groups_find(const struct ql_group_search *search)
{
	const struct ql_seal *own = search->own;
	uint32_t largest_group =
		QL_MAX(search->node->seal.tags, search->next ? search->next->tags : 0);
	bool has_short_group = own && own->tags && own->records % own->tags;
	struct ql_membership *members;
	struct published_tag *published = NULL;
	struct finder *finder;

	if (!largest_group || search->start >= search->end)
		return NULL;
	members = calloc(search->node->pending.count + 1, sizeof(*members));
	finder = malloc(sizeof(*finder));
	if (has_short_group)
		published = calloc(own->records / own->tags + 1, sizeof(*published));
	if (members && finder && (published || !has_short_group)) {
		finder->search = search;
		finder->members = members;
		finder->published = published;
		finder->tried = 0;
		scan(finder, largest_group);
	} else {
		ql_ledger_no_memory(search->judge->result);
		free(members);
		members = NULL;
	}
	free(published);
	free(finder);
	return members;
}

bool ql_groups_count(struct ql_judge *judge, const struct ql_node *node,
		     const struct ql_membership *member, const struct ql_record *record,
		     const struct ql_origin *origin)
{
	const struct ql_proven_run run = { .stream = member->stream,
					   .segment = member->segment,
					   .index = member->index,
					   .tags = member->tags,
					   .records = record,
					   .count = 1,
					   .origins = origin };

	return ql_node_authentic(judge, node, &run);
}
