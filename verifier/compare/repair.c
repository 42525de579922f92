// SPDX-License-Identifier: MIT
#include "verifier/compare/repair.h"

#include <string.h>

#include "common/base/array.h"
#include "common/core/secret.h"
#include "verifier/judge/wrapped_roots.h"

#define LINES_MAX (2 * QL_SEGMENT_MAX)
#define DISPUTES_MAX 256U
#define PROPOSALS_MAX 4096U
#define CHECKS_MAX 64U

struct span {
	size_t first, end;
};

enum choice { FIRST, SECOND, FIRST_THEN_SECOND, SECOND_THEN_FIRST, CHOICES };

/* Lines on which the versions differ, between two on which they agree. */
struct dispute {
	struct span sides[2];
	enum choice choice;
};

struct entry {
	uint64_t digest;
	size_t number;
};

struct repair {
	const struct ql_version *versions;
	struct dispute disputes[DISPUTES_MAX];
	size_t dispute_count;
	size_t agreed;
	const struct ql_item **proposal; /* room for both versions */
	size_t count;
};

struct ql_version ql_version_of(const struct ql_log_copy *copy, const struct ql_segment_name *key)
{
	const struct ql_piece *stretch = ql_pieces_find(&copy->stretches, key);
	struct ql_version version = { 0 };

	if (!stretch || stretch->key.stream->enrolment->host != key->stream->enrolment->host ||
	    (stretch->before.stream ? ql_segment_name_compare(&stretch->before, key) >= 0 :
				      ql_segment_name_compare(&stretch->key, key) != 0))
		return version;
	version.ends_with_seal = !ql_segment_name_compare(&stretch->key, key);
	for (uint64_t at = stretch->start; at < stretch->end && version.count < LINES_MAX;
	     at += ql_item_size(ql_item_at(copy, at))) {
		const struct ql_item *item = ql_item_at(copy, at), **lines;

		if (item->status == QL_STATUS_SEAL || !item->type)
			continue;
		lines = ql_array_grow(version.lines, version.count, sizeof(void *));
		if (!lines)
			break;
		version.lines = lines;
		lines[version.count++] = item;
	}
	return version;
}

static int compare_entries(const void *left, const void *right)
{
	const struct entry *a = left, *b = right;

	if (a->digest != b->digest)
		return a->digest < b->digest ? -1 : 1;
	return (a->number > b->number) - (a->number < b->number);
}

/* The number of the line's first twin from that number on, or count. */
static size_t find_twin(const struct entry *entries, size_t count, const struct ql_item *line,
			size_t from)
{
	const struct entry wanted = { ql_item_digest(line), from };
	size_t low = 0, high = count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (compare_entries(&entries[middle], &wanted) < 0)
			low = middle + 1;
		else
			high = middle;
	}
	return low < count && entries[low].digest == wanted.digest ? entries[low].number : count;
}

static bool add_dispute(struct repair *repair, struct span first, struct span second)
{
	if (first.first == first.end && second.first == second.end)
		return true;
	if (repair->dispute_count == DISPUTES_MAX)
		return false;
	repair->disputes[repair->dispute_count++] = (struct dispute){ { first, second }, FIRST };
	return true;
}

/* Audit records are nearly all unique, so the next line that both have is the right one to meet at. */
static bool align(struct repair *repair, struct entry *entries)
{
	const struct ql_version *a = &repair->versions[0], *b = &repair->versions[1];
	size_t a_start = 0, b_start = 0;

	for (size_t i = 0; i < b->count; i++)
		entries[i] = (struct entry){ ql_item_digest(b->lines[i]), i };
	qsort(entries, b->count, sizeof(*entries), compare_entries);
	for (size_t i = 0; i < a->count; i++) {
		size_t twin = find_twin(entries, b->count, a->lines[i], b_start);

		if (twin == b->count)
			continue;
		if (!add_dispute(repair, (struct span){ a_start, i },
				 (struct span){ b_start, twin }))
			return false;
		repair->agreed++;
		a_start = i + 1;
		b_start = twin + 1;
	}
	return add_dispute(repair, (struct span){ a_start, a->count },
			   (struct span){ b_start, b->count });
}

static size_t length_of(struct span span)
{
	return span.end - span.first;
}

/* Lines that only one has are more often gone from the other than made up, so the longer leads. */
static size_t side_of(const struct dispute *dispute, bool is_second)
{
	return (length_of(dispute->sides[1]) > length_of(dispute->sides[0])) != is_second;
}

static size_t lines_proposed(const struct repair *repair)
{
	size_t count = repair->agreed;

	for (const struct dispute *each = repair->disputes;
	     each < repair->disputes + repair->dispute_count; each++)
		count += (each->choice != SECOND ? length_of(each->sides[side_of(each, false)]) :
						   0) +
			 (each->choice != FIRST ? length_of(each->sides[side_of(each, true)]) : 0);
	return count;
}

/* Counts through all choices. False after the last. */
static bool choose_next(struct repair *repair)
{
	for (struct dispute *each = repair->disputes;
	     each < repair->disputes + repair->dispute_count; each++) {
		const bool has_two_sides = length_of(each->sides[0]) && length_of(each->sides[1]);

		if (++each->choice < (has_two_sides ? CHOICES : FIRST_THEN_SECOND))
			return true;
		each->choice = FIRST;
	}
	return false;
}

static void take_span(struct repair *repair, size_t side, struct span span)
{
	for (size_t i = span.first; i < span.end; i++)
		repair->proposal[repair->count++] = repair->versions[side].lines[i];
}

static void propose(struct repair *repair)
{
	size_t agreed = 0;

	repair->count = 0;
	for (const struct dispute *each = repair->disputes;
	     each < repair->disputes + repair->dispute_count; each++) {
		const size_t side =
			side_of(each, each->choice == SECOND || each->choice == SECOND_THEN_FIRST);

		take_span(repair, 0, (struct span){ agreed, each->sides[0].first });
		take_span(repair, side, each->sides[side]);
		if (each->choice >= FIRST_THEN_SECOND)
			take_span(repair, !side, each->sides[!side]);
		agreed = each->sides[0].end;
	}
	take_span(repair, 0, (struct span){ agreed, repair->versions[0].count });
}

static bool is_sound(const struct repair *repair, const struct ql_backend *backend,
		     const struct ql_block *leaf, const struct ql_claim *claim)
{
	struct ql_check check;

	ql_check_start(&check, backend, leaf, claim);
	for (size_t i = 0; i < repair->count && !check.failed; i++) {
		const struct ql_record record = ql_item_record(repair->proposal[i]);

		ql_check_add(&check, &record, 1);
	}
	return ql_check_finish(&check) == QL_SEGMENT_SOUND;
}

static bool search(struct repair *repair, const struct ql_keyring *keyring,
		   const struct ql_stream *stream, const struct ql_claim *claim)
{
	struct ql_cursor cursor = { 0 };
	size_t proposals = 0, checks = 0;
	struct ql_block leaf;
	bool is_found = false;

	ql_stream_leaf(keyring->backend, stream, &cursor, claim->seal.segment, &leaf);
	do {
		if (lines_proposed(repair) != claim->seal.records)
			continue;
		propose(repair);
		is_found = is_sound(repair, keyring->backend, &leaf, claim);
		checks++;
	} while (!is_found && checks < CHECKS_MAX && ++proposals < PROPOSALS_MAX &&
		 choose_next(repair));
	ql_wipe(&cursor, sizeof(cursor));
	ql_wipe(&leaf, sizeof(leaf));
	return is_found;
}

bool ql_repair(struct ql_keyring *keyring, const struct ql_stream *stream,
	       const struct ql_claim *claim, const struct ql_version versions[2],
	       struct ql_slots *slots)
{
	struct repair repair = { .versions = versions };
	struct entry *entries;
	bool is_found;

	if (!versions[0].count || !versions[1].count)
		return false;
	entries = calloc(versions[1].count, sizeof(*entries));
	repair.proposal = calloc(versions[0].count + versions[1].count, sizeof(void *));
	is_found = entries && repair.proposal && align(&repair, entries) &&
		   search(&repair, keyring, stream, claim);
	if (is_found) {
		memcpy(slots->records + 1, repair.proposal, repair.count * sizeof(void *));
		slots->count = QL_MAX(slots->count, (uint32_t)repair.count);
	}
	free(repair.proposal);
	free(entries);
	return is_found;
}
