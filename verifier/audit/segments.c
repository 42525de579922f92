// SPDX-License-Identifier: MIT
#include "verifier/audit/segments.h"

#include <string.h>

#include "common/base/array.h"
#include "common/core/secret.h"
#include "verifier/audit/absence.h"
#include "verifier/audit/coverage.h"
#include "verifier/audit/damage.h"
#include "verifier/audit/forgeries.h"
#include "verifier/audit/labels.h"
#include "verifier/audit/unsealed.h"
#include "verifier/result/ledger.h"
#include "verifier/judge/wrapped_roots.h"

#define TORN_TRIED_SINGLY 4U
#define WORK_EARNED_BY_A_RECORD 8
#define FOREIGN_RECORDS_KEPT 256U

/* One seal being judged. */
struct segment_check {
	struct ql_judge *judge;
	struct ql_node *node;
	struct ql_segment segment;
	struct ql_stretch_found stretch;
	enum ql_outcome outcome;
	int64_t work;
};

static void shed(struct ql_judge *judge, struct ql_node *node, uint64_t keep)
{
	uint64_t surplus;

	while ((surplus = ql_pending_surplus(&node->pending, keep))) {
		ql_coverage_drop(judge, node, surplus);
		ql_unsealed_settle(judge, node, NULL, QL_SELECT_ALL, surplus);
		ql_pending_drop_surplus(&judge->store, &node->pending);
		node->shed += surplus;
	}
}

void ql_segments_add_records(struct ql_judge *judge, struct ql_node *node,
			     const struct ql_lines *lines)
{
	node->has_records |= !lines->origin.torn;
	ql_keyring_charge(judge->keyring, -WORK_EARNED_BY_A_RECORD * (int64_t)lines->count);
	ql_pending_add(&judge->store, &node->pending, lines->records, lines->count, lines->origin);
	shed(judge, node, QL_SEGMENT_MAX);
}

static struct ql_walk *walk_last(struct segment_check *segment_check, uint64_t count)
{
	struct ql_judge *judge = segment_check->judge;
	uint64_t end = ql_pending_count(&segment_check->node->pending);

	ql_walk_start(&judge->walk, &judge->store, &segment_check->node->pending,
		      QL_SELECT_ADMITTED, end - count, end);
	return &judge->walk;
}

static void add_view(struct ql_check *check, const struct ql_walk *walk, int64_t *bytes)
{
	for (size_t i = 0; i < walk->count; i++) {
		check->failed |= walk->origins[i].form != QL_FORM_PLAIN;
		*bytes += walk->records[i].length;
	}
	ql_check_add(check, walk->records, walk->count);
}

static void check_last_n(struct segment_check *segment_check, const struct ql_block *leaf)
{
	const struct ql_claim *claim = segment_check->segment.claim;
	struct ql_extent extent = { 0 };
	struct ql_check check;
	int64_t bytes = 0;

	ql_check_start(&check, segment_check->judge->keyring->backend, leaf, claim);
	if (ql_pending_count(&segment_check->node->pending) >= claim->seal.records) {
		struct ql_walk *walk = walk_last(segment_check, claim->seal.records);

		while (!check.failed && ql_walk_next(walk)) {
			add_view(&check, walk, &bytes);
			ql_walk_extent(walk, &extent);
		}
	}
	segment_check->outcome = ql_check_finish(&check);
	segment_check->work += check.work;
	/* A genuine seal uses its records up, but a forged one leaves them for the next to cost again. */
	if (segment_check->outcome == QL_SEAL_FORGED)
		segment_check->work += bytes / QL_BLOCK_BYTES + (int64_t)extent.count;
	if (segment_check->outcome == QL_SEGMENT_SOUND && extent.count) {
		segment_check->segment.place = extent.place;
		ql_place_extend(&segment_check->segment.place, &segment_check->segment.seal.place);
	}
}

/* Finds the fewest torn records, if any, with which the segment verifies. */
static void check_pending(struct segment_check *segment_check)
{
	struct ql_pending *pending = &segment_check->node->pending;
	struct ql_stream *stream = segment_check->segment.seal.stream;
	bool singly = pending->torn <= TORN_TRIED_SINGLY;
	uint64_t choices = singly ? 1U << pending->torn : 2;
	struct ql_block leaf;

	segment_check->work =
		ql_stream_leaf(segment_check->judge->keyring->backend, stream, &stream->cursor,
			       segment_check->segment.seal.segment, &leaf);
	segment_check->outcome = QL_SEGMENT_UNSOUND;
	for (uint64_t i = 0; i < choices && segment_check->outcome == QL_SEGMENT_UNSOUND; i++) {
		pending->admitted = singly || !i ? i : UINT64_MAX;
		check_last_n(segment_check, &leaf);
	}
	if (segment_check->outcome != QL_SEGMENT_SOUND)
		pending->admitted = 0;
	ql_wipe(&leaf, sizeof(leaf));
}

static size_t host_of(const struct ql_sighting *seal)
{
	return seal->stream ? seal->stream->enrolment->host : QL_NONE;
}

/* They are from one input. */
static void count_sound(struct segment_check *segment_check, uint32_t index,
			const struct ql_record *records, size_t count,
			const struct ql_origin *origins, bool are_adjacent)
{
	const struct ql_sighting *seal = &segment_check->segment.seal;
	const struct ql_proven_run run = { seal->stream, seal->segment, index,	 seal->tags,
					   records,	 count,		origins, are_adjacent };

	ql_node_authentic(segment_check->judge, segment_check->node, &run);
	ql_coverage_signed(segment_check->judge, segment_check->node, host_of(seal), records, count,
			   origins->input);
	/* An honest log has no damage that waits for an excuse, and is spared the search. */
	if (segment_check->judge->continuity->histories[host_of(seal)].suspicions ||
	    segment_check->node->seal.stream != seal->stream ||
	    segment_check->node->seal.segment + 1 != seal->segment)
		ql_absence_find_statements(&segment_check->segment, records, count);
}

static void count_last_n(struct segment_check *segment_check)
{
	struct ql_walk *walk = walk_last(segment_check, segment_check->segment.claim->seal.records);

	for (uint32_t index = 1; ql_walk_next(walk); index += (uint32_t)walk->count) {
		for (size_t first = 0, end; first < walk->count; first = end) {
			uint32_t input = walk->origins[first].input;

			for (end = walk->count; walk->origins[end - 1].input != input;)
				end--;
			count_sound(segment_check, index + (uint32_t)first, walk->records + first,
				    end - first, walk->origins + first, false);
		}
	}
}

static const struct ql_sighting *latest_of_host(const struct segment_check *segment_check)
{
	return &segment_check->judge->continuity->histories[host_of(&segment_check->segment.seal)]
			.latest;
}

/* A renamed node leaves the start of a segment behind in the old one. Returns its records. */
static uint64_t leave_old_node(struct segment_check *segment_check)
{
	const struct ql_sighting *latest = latest_of_host(segment_check);
	struct ql_node *old;

	if (!latest->stream || latest->node == segment_check->node->name)
		return 0;
	old = ql_node_find(segment_check->judge, (const uint8_t *)latest->node,
			   latest->node ? strlen(latest->node) : 0);
	if (host_of(&old->seal) != host_of(latest))
		return 0;
	ql_coverage_drop(segment_check->judge, old, old->pending.count);
	ql_coverage_hand_over(segment_check->judge, old, &segment_check->segment);
	return ql_unsealed_end(segment_check->judge, old, QL_UNCOVERED_AFTER_END);
}

static bool follows_directly(const struct segment_check *segment_check)
{
	const struct ql_sighting *before = &segment_check->node->seal,
				 *seal = &segment_check->segment.seal;
	const struct ql_receipt_seal *receipt;

	if (before->stream)
		return before->stream == seal->stream && before->segment + 1 == seal->segment;
	receipt = ql_continuity_receipt_before(segment_check->judge->continuity, seal);
	return receipt && receipt->stream == seal->stream;
}

/* Whether the last n records reach back into the file of another host's log. */
static bool spans_two_logs(struct segment_check *segment_check)
{
	struct ql_walk *walk;

	if (latest_of_host(segment_check)->stream || !segment_check->node->seal.stream)
		return false;
	walk = walk_last(segment_check, segment_check->segment.claim->seal.records);
	return ql_walk_next(walk) &&
	       walk->origins[0].input != segment_check->segment.seal.place.input;
}

/* Whether rotation, or a node's new name, explains why the segment's start is not here. */
static bool is_cut_at_start(struct segment_check *segment_check, uint64_t found,
			    uint64_t left_behind)
{
	const struct ql_sighting *latest = latest_of_host(segment_check);
	uint32_t expected = segment_check->segment.claim->seal.records;

	/* What is left of a record that an excerpt has cut is no record. */
	found -= found && segment_check->judge->starts_mid_line && !latest->stream &&
		 segment_check->outcome != QL_SEGMENT_SOUND;
	if (found >= expected)
		return segment_check->outcome != QL_SEGMENT_SOUND && spans_two_logs(segment_check);
	if (!latest->stream)
		return true;
	return latest->node != segment_check->node->name &&
	       (!segment_check->node->seal.stream || found + left_behind >= expected);
}

static void settle_lead(struct segment_check *segment_check, uint64_t count)
{
	const struct ql_sighting *before = &segment_check->node->seal,
				 *seal = &segment_check->segment.seal;
	enum ql_uncovered_reason reason = QL_UNCOVERED_BETWEEN_STREAMS;

	if (!before->stream)
		reason = QL_UNCOVERED_BEFORE_START;
	else if (before->stream == seal->stream)
		reason = QL_UNCOVERED_SEAL_ABSENT;
	ql_unsealed_settle(segment_check->judge, segment_check->node,
			   segment_check->segment.claim->seal.tags ? seal : NULL,
			   QL_SELECT_ADMITTED, count);
	ql_unsealed_list(segment_check->judge, segment_check->node,
			 host_of(before->stream ? before : seal), reason);
}

/* A torn record whose type is unknown cannot be tried, but the count can vouch for it. */
static void admit_torn(struct segment_check *segment_check, struct ql_case *open_case)
{
	struct ql_pending *pending = &segment_check->node->pending;

	if (!pending->torn || segment_check->outcome == QL_SEGMENT_SOUND)
		return;
	if (segment_check->node->unknown_types.lines.count &&
	    pending->count == segment_check->segment.claim->seal.records)
		pending->admitted = UINT64_MAX;
	else if (segment_check->segment.claim->seal.tags)
		ql_damage_admit_torn(open_case);
}

static void announce(struct segment_check *segment_check, uint64_t lines)
{
	struct ql_node *node = segment_check->node;

	node->signer = segment_check->segment.seal.stream->enrolment;
	segment_check->stretch.lines = lines;
	segment_check->stretch.signs = (node->was_reconfigured ? QL_SIGN_RECONFIGURED : 0) |
				       (node->malformed.count ? QL_SIGN_TORN : 0);
	node->was_reconfigured = false;
	ql_incident_announce(&segment_check->judge->incident, &segment_check->segment, lines);
}

static void judge_pending(struct segment_check *segment_check, uint64_t left_behind)
{
	struct ql_node *node = segment_check->node;
	const struct ql_seal *fields = &segment_check->segment.claim->seal;
	struct ql_case open_case = {
		.judge = segment_check->judge,
		.node = node,
		.segment = &segment_check->segment,
		.stretch = &segment_check->stretch,
		.follows_directly = follows_directly(segment_check),
		.last_n_are_sound = segment_check->outcome == QL_SEGMENT_SOUND,
	};

	admit_torn(segment_check, &open_case);
	announce(segment_check, node->shed + ql_pending_count(&node->pending));
	ql_unsealed_list_torn(segment_check->judge, node);
	open_case.end = ql_pending_count(&node->pending);
	segment_check->segment.whole = open_case.end >= fields->records;
	if (is_cut_at_start(segment_check, open_case.end, left_behind)) {
		settle_lead(segment_check, open_case.end);
		segment_check->segment.whole = false;
		segment_check->segment.state = QL_SPAN_UNPROVEN;
		segment_check->segment.records = 0;
		return;
	}
	if (open_case.follows_directly) {
		open_case.shed = node->shed;
	} else {
		open_case.start = open_case.end - QL_MIN(open_case.end, fields->records);
		if (fields->tags && !open_case.last_n_are_sound)
			ql_damage_find_start(&open_case);
		settle_lead(segment_check, open_case.start);
	}
	if (!open_case.last_n_are_sound ||
	    open_case.shed + open_case.end - open_case.start != fields->records)
		ql_damage_assess(&open_case);
	/* Before a sound segment too, there may be the lines of one whose seal is gone. */
	if (segment_check->segment.damage_count ||
	    (!open_case.follows_directly && node->seal.stream && fields->segment))
		segment_check->segment.has_changed_lines = !ql_absence_explains(&open_case);
	if (open_case.last_n_are_sound)
		count_last_n(segment_check);
	node->unsealed.count = 0;
}

static void conclude(struct segment_check *segment_check)
{
	struct ql_judge *judge = segment_check->judge;
	struct ql_node *node = segment_check->node;
	const struct ql_sighting *seal = &segment_check->segment.seal;
	const struct ql_seal *fields = &segment_check->segment.claim->seal;

	if (!ql_ranges_overlap(&seal->stream->sealed, seal->segment, seal->segment + 1))
		segment_check->work -= 4 * (QL_SEEK_WORK + fields->records);
	ql_node_segment_ends(judge, seal->stream, seal->segment, fields->records);
	ql_node_seal(judge, node, &segment_check->segment);
	ql_incident_seal(&judge->incident, &segment_check->segment, &segment_check->stretch);
	ql_forgeries_report(judge, node, seal, segment_check->segment.hole);
	ql_coverage_hand_over(judge, node, &segment_check->segment);
	ql_coverage_signed(judge, node, host_of(seal), NULL, 0, seal->place.input);
	segment_check->segment.size = 1 + (segment_check->segment.is_sound ? fields->records : 0);
	ql_labels_check(judge, node, seal);
	ql_session_add(judge->session, &segment_check->segment);
	ql_pending_clear(&judge->store, &node->pending);
	node->shed = 0;
	node->seal = *seal;
	judge->result->inputs[seal->place.input].genuine_seals++;
}

/* The honest path: the records were checked where they lay, and nothing else is pending. */
static void accept_proven(struct segment_check *segment_check, const struct ql_lines *run)
{
	leave_old_node(segment_check);
	segment_check->segment.is_sound = true;
	announce(segment_check, segment_check->segment.claim->seal.records);
	if (run) {
		segment_check->segment.place =
			ql_place_at(&run->origin, ql_record_time(run->records));
		ql_place_extend(&segment_check->segment.place, &segment_check->segment.seal.place);
		count_sound(segment_check, 1, run->records, run->count, &run->origin, true);
	}
	conclude(segment_check);
}

static void reject(struct segment_check *segment_check, const struct ql_origin *origin,
		   enum ql_refusal refusal)
{
	struct ql_node *node = segment_check->node;

	ql_forgeries_add(segment_check->judge, node, segment_check->segment.claim, origin, refusal);
	ql_coverage_odd_line(segment_check->judge, node, &segment_check->segment.claim->text,
			     origin, true);
	/* The nodes that --host leaves out would otherwise each keep a full segment's records. */
	if (refusal <= QL_REFUSED_KEY && !node->seal.stream &&
	    node->pending.count > FOREIGN_RECORDS_KEPT) {
		ql_coverage_drop(segment_check->judge, node, node->pending.count);
		ql_unsealed_settle(segment_check->judge, node, NULL, QL_SELECT_ALL,
				   node->pending.count);
		node->shed += node->pending.count;
		ql_pending_clear(&segment_check->judge->store, &node->pending);
	}
}

static void hear(struct segment_check *segment_check, const struct ql_origin *origin)
{
	struct ql_judge *judge = segment_check->judge;
	struct ql_sighting *seal = &segment_check->segment.seal;
	enum ql_refusal refusal;

	seal->stream = ql_keyring_open(judge->keyring, &segment_check->segment.claim->seal.label,
				       &refusal);
	if (seal->stream)
		check_pending(segment_check);
	if (judge->result->stopped_early)
		return;
	if (!seal->stream || segment_check->outcome == QL_SEAL_FORGED) {
		reject(segment_check, origin, refusal);
		return;
	}
	segment_check->segment.is_sound = segment_check->outcome == QL_SEGMENT_SOUND;
	ql_coverage_pending(judge, segment_check->node, &segment_check->segment);
	judge_pending(segment_check, leave_old_node(segment_check));
	/* A diagnosis that a limit cut short would accuse records that it never checked. */
	for (; judge->result->stopped_early && segment_check->segment.damage_count;)
		ql_finding_free(
			&segment_check->segment.damages[--segment_check->segment.damage_count]
				 .finding);
	conclude(segment_check);
}

void ql_segments_add_seal(struct ql_judge *judge, struct ql_node *node, const struct ql_lines *run,
			  const struct ql_claim *claim, const struct ql_origin *origin)
{
	struct segment_check segment_check = {
		.judge = judge,
		.node = node,
		.segment = {
			.claim = claim,
			.seal = {
				.stream = claim->proven_in,
				.segment = claim->seal.segment,
				.closes = claim->seal.why == QL_WHY_CLOSE,
				.tags = claim->seal.tags,
				.node = node->name,
				.place = ql_place_at(origin, ql_record_time(&claim->text)),
			},
			.whole = true,
			.state = QL_SPAN_AUTHENTIC,
			.records = claim->seal.records,
		},
	};

	segment_check.segment.place = segment_check.segment.seal.place;
	if (claim->proven_in && !node->pending.count && !node->shed &&
	    (run ? run->count : 0) == claim->seal.records) {
		accept_proven(&segment_check, run);
	} else {
		if (run)
			ql_segments_add_records(judge, node, run);
		hear(&segment_check, origin);
	}
	ql_keyring_charge(judge->keyring, segment_check.work);
}
