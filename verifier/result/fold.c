// SPDX-License-Identifier: MIT
#include "verifier/result/fold.h"

#include "common/base/array.h"
#include "verifier/result/hole.h"
#include "verifier/result/ledger.h"

#define GONE QL_KIND_COUNT

_Static_assert(QL_CAUSE_COUNT <= 64, "a finding's other causes are the bits of one word");

static bool is_removal(enum ql_cause cause)
{
	return cause == QL_CAUSE_FEWER_RECORDS || cause == QL_CAUSE_SKIPPED_SEGMENTS;
}

static bool goes_on_from(const struct ql_finding *next, const struct ql_finding *listed)
{
	if (next->waiver != listed->waiver || next->was_discarded != listed->was_discarded ||
	    next->was_unsynced != listed->was_unsynced ||
	    ql_kind_class(next->kind) != ql_kind_class(listed->kind))
		return false;
	if (next->is_sequel && is_removal(listed->cause))
		return true;
	return next->kind == listed->kind && next->cause <= QL_CAUSE_SEGMENT_TWICE &&
	       (next->cause == listed->cause ||
		(is_removal(next->cause) && is_removal(listed->cause)));
}

static bool is_earlier(size_t input, uint64_t line, size_t other_input, uint64_t other_line)
{
	return input != other_input ? input < other_input : line < other_line;
}

static void cover(struct ql_place *place, struct ql_place other)
{
	struct ql_place first = *place;

	if (other.input == QL_NONE)
		return;
	if (is_earlier(other.start_input, other.start_line, first.start_input, first.start_line)) {
		*place = other;
		other = first;
	}
	if (other.input != QL_NONE &&
	    is_earlier(place->input, place->last_line, other.input, other.last_line))
		ql_place_extend(place, &other);
}

static void take_records(struct ql_finding *whole, const struct ql_finding *part)
{
	for (size_t i = 0; i < part->record_count; i++) {
		struct ql_named_record *records =
			whole->record_count < QL_RECORDS_NAMED_MAX ?
				ql_array_grow(whole->records, whole->record_count,
					      sizeof(*records)) :
				NULL;

		if (records) {
			whole->records = records;
			records[whole->record_count++] = part->records[i];
		} else {
			whole->records_left_out += part->records[i].count;
		}
	}
	whole->records_left_out += part->records_left_out;
	for (size_t i = 0; whole->records && i < whole->record_count; i++)
		whole->records[i].is_among_segments = true;
}

static void take_in(struct ql_result *result, struct ql_finding *whole, struct ql_finding *part)
{
	const unsigned int kinds = (part->other_kinds | 1U << part->kind) & ~(1U << whole->kind);

	for (enum ql_kind kind = 0; kind < QL_KIND_COUNT; kind++) {
		result->folded_counts[kind] += (kinds & ~whole->other_kinds) >> kind & 1;
		result->folded_counts[kind] -= part->other_kinds >> kind & 1;
	}
	whole->other_kinds |= kinds;
	part->other_kinds = 0;
	whole->other_causes |= part->other_causes | 1ULL << part->cause;
	whole->other_causes &= ~(1ULL << whole->cause);
	whole->has_nul_bytes |= part->has_nul_bytes;
	take_records(whole, part);
}

static struct ql_finding *find_whole(struct ql_result *result, const struct ql_finding *next)
{
	const struct ql_hole *hole = ql_hole_of(result, next);
	struct ql_finding *last = &result->findings[result->finding_count - 1];

	/* Two names that are swapped across a third file are out of order twice. */
	if (next->cause == QL_CAUSE_FILE_ORDER)
		return last->cause == next->cause && last->host == next->host ? last : NULL;
	for (size_t i = 0; hole && i < hole->finding_count; i++)
		if (goes_on_from(next, &result->findings[hole->findings[i]]))
			return &result->findings[hole->findings[i]];
	return NULL;
}

bool ql_fold_new(struct ql_result *result, struct ql_finding *finding)
{
	struct ql_finding *whole = result->finding_count ? find_whole(result, finding) : NULL;

	if (!whole)
		return false;
	/* Counts of records add up. Once a seal is gone they no longer do, and its number speaks. */
	if (whole->cause == finding->cause && whole->cause != QL_CAUSE_SKIPPED_SEGMENTS) {
		whole->expected += finding->expected;
		whole->found += finding->found;
	} else if (whole->cause != QL_CAUSE_SKIPPED_SEGMENTS &&
		   finding->cause == QL_CAUSE_SKIPPED_SEGMENTS) {
		whole->other_causes |= 1ULL << whole->cause;
		whole->cause = finding->cause;
		whole->position = finding->position;
		whole->expected = finding->expected;
		whole->found = finding->found;
	}
	if (finding->cause != QL_CAUSE_FILE_ORDER)
		cover(&whole->place, finding->place);
	whole->stamps_are_grouped &= finding->stamps_are_grouped;
	whole->recurrences++;
	take_in(result, whole, finding);
	ql_finding_free(finding);
	return true;
}

void ql_fold_listed(struct ql_result *result, struct ql_finding *whole, struct ql_finding *part)
{
	if (part->hole == whole->hole)
		cover(&whole->place, part->place);
	if (!whole->has_other && part->has_other) {
		whole->other = part->other;
		whole->has_other = true;
	}
	take_in(result, whole, part);
	/* Only these say which numbers are skipped. */
	if (whole->kind != QL_MISSING &&
	    (part->cause == QL_CAUSE_SKIPPED_SEGMENTS || part->cause == QL_CAUSE_SKIPPED_STREAMS)) {
		part->is_folded = true;
		result->kind_counts[part->kind]--;
	} else {
		ql_fold_away(result, part);
	}
}

void ql_fold_away(struct ql_result *result, struct ql_finding *finding)
{
	ql_finding_free(finding);
	result->kind_counts[finding->kind]--;
	finding->kind = GONE;
}

bool ql_is_folded(const struct ql_finding *finding)
{
	return finding->kind == GONE || finding->is_folded;
}

void ql_fold_sweep(struct ql_result *result)
{
	size_t kept = 0;

	for (size_t i = 0; i < result->finding_count; i++)
		if (result->findings[i].kind != GONE)
			result->findings[kept++] = result->findings[i];
	result->finding_count = kept;
	for (size_t i = 0; i < result->hole_count; i++)
		result->holes[i]->finding_count = 0;
}
