// SPDX-License-Identifier: MIT
#include "verifier/segments.h"

#include <string.h>

#include "core/secret.h"
#include "verifier/array.h"
#include "verifier/damage.h"
#include "verifier/forgeries.h"
#include "verifier/ledger.h"
#include "verifier/loose.h"

#define TORN_TRIED_SINGLY 4U
#define WORK_EARNED_BY_A_RECORD 8
#define FOREIGN_RECORDS_KEPT 256U

/* One seal being judged. */
struct hearing {
	struct ql_judge *judge;
	struct ql_node *node;
	struct ql_segment segment;
	enum ql_outcome outcome;
	int64_t work;
};

static void shed(struct ql_judge *judge, struct ql_node *node, uint64_t keep)
{
	uint64_t surplus;

	while ((surplus = ql_pending_surplus(&node->pending, keep))) {
		ql_loose_settle(judge, node, NULL, QL_SELECT_ALL, surplus);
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

static struct ql_walk *walk_last(struct hearing *hearing, uint64_t count)
{
	struct ql_judge *judge = hearing->judge;
	uint64_t end = ql_pending_count(&hearing->node->pending);

	ql_walk_start(&judge->walk, &judge->store, &hearing->node->pending, QL_SELECT_ADMITTED,
		      end - count, end);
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

static void check_last_n(struct hearing *hearing, const struct ql_block *leaf)
{
	const struct ql_claim *claim = hearing->segment.claim;
	struct ql_extent extent = { 0 };
	struct ql_check check;
	int64_t bytes = 0;

	ql_check_start(&check, hearing->judge->keyring->backend, leaf, claim);
	if (ql_pending_count(&hearing->node->pending) >= claim->seal.records) {
		struct ql_walk *walk = walk_last(hearing, claim->seal.records);

		while (!check.failed && ql_walk_next(walk)) {
			add_view(&check, walk, &bytes);
			ql_walk_extent(walk, &extent);
		}
	}
	hearing->outcome = ql_check_finish(&check);
	hearing->work += check.work;
	/* A genuine seal uses its records up, but a forged one leaves them for the next to cost again. */
	if (hearing->outcome == QL_SEAL_FORGED)
		hearing->work += bytes / QL_BLOCK_BYTES + (int64_t)extent.count;
	if (hearing->outcome == QL_SEGMENT_SOUND && extent.count) {
		hearing->segment.place = extent.place;
		ql_place_extend(&hearing->segment.place, &hearing->segment.seal.place);
	}
}

/* Finds the fewest torn records, if any, with which the segment verifies. */
static void check_pending(struct hearing *hearing)
{
	struct ql_pending *pending = &hearing->node->pending;
	struct ql_stream *stream = hearing->segment.seal.stream;
	bool singly = pending->torn <= TORN_TRIED_SINGLY;
	uint64_t choices = singly ? 1U << pending->torn : 2;
	struct ql_block leaf;

	hearing->work = ql_stream_leaf(hearing->judge->keyring->backend, stream, &stream->cursor,
				       hearing->segment.seal.segment, &leaf);
	hearing->outcome = QL_SEGMENT_UNSOUND;
	for (uint64_t i = 0; i < choices && hearing->outcome == QL_SEGMENT_UNSOUND; i++) {
		pending->admitted = singly || !i ? i : UINT64_MAX;
		check_last_n(hearing, &leaf);
	}
	if (hearing->outcome != QL_SEGMENT_SOUND)
		pending->admitted = 0;
	ql_wipe(&leaf, sizeof(leaf));
}

static void count_sound(struct hearing *hearing, uint32_t index, const struct ql_record *records,
			size_t count)
{
	const struct ql_sighting *seal = &hearing->segment.seal;

	ql_node_authentic(hearing->judge, hearing->node, seal->stream, seal->segment, index,
			  records, count, hearing->segment.claim->seal.tags);
	ql_neighbours_add(&hearing->node->neighbours, records, count);
}

static void count_last_n(struct hearing *hearing)
{
	uint32_t count = hearing->segment.claim->seal.records, index = 1;
	struct ql_walk *walk;

	/* Unless they are to be handed out, only the last few need to be read again. */
	if (!hearing->judge->options->authentic && count > QL_NEIGHBOURS) {
		ql_node_authentic(hearing->judge, hearing->node, hearing->segment.seal.stream,
				  hearing->segment.seal.segment, 1, NULL, count - QL_NEIGHBOURS,
				  false);
		index += count - QL_NEIGHBOURS;
		count = QL_NEIGHBOURS;
	}
	for (walk = walk_last(hearing, count); ql_walk_next(walk); index += (uint32_t)walk->count)
		count_sound(hearing, index, walk->records, walk->count);
}

static size_t host_of(const struct ql_sighting *seal)
{
	return seal->stream ? seal->stream->enrolment->host : QL_NONE;
}

static const struct ql_sighting *latest_of_host(const struct hearing *hearing)
{
	return &hearing->judge->continuity->histories[host_of(&hearing->segment.seal)].latest;
}

/* A renamed node leaves the start of a segment behind in the old one. Returns its records. */
static uint64_t leave_old_node(struct hearing *hearing)
{
	const struct ql_sighting *latest = latest_of_host(hearing);
	struct ql_node *old;

	if (!latest->stream || latest->node == hearing->node->name)
		return 0;
	old = ql_node_find(hearing->judge, (const uint8_t *)latest->node,
			   latest->node ? strlen(latest->node) : 0);
	if (host_of(&old->seal) != host_of(latest))
		return 0;
	return ql_loose_end(hearing->judge, old, QL_UNCOVERED_AFTER_END);
}

static bool follows_directly(const struct hearing *hearing)
{
	const struct ql_sighting *before = &hearing->node->seal, *seal = &hearing->segment.seal;
	const struct ql_receipt_seal *receipt;

	if (before->stream)
		return before->stream == seal->stream && before->segment + 1 == seal->segment;
	receipt = ql_continuity_receipt_before(hearing->judge->continuity, seal);
	return receipt && receipt->stream == seal->stream;
}

/* Whether the last n records reach back into the file of another host's log. */
static bool spans_two_logs(struct hearing *hearing)
{
	struct ql_walk *walk;

	if (latest_of_host(hearing)->stream || !hearing->node->seal.stream)
		return false;
	walk = walk_last(hearing, hearing->segment.claim->seal.records);
	return ql_walk_next(walk) && walk->origins[0].input != hearing->segment.seal.place.input;
}

/* Whether rotation, or a node's new name, explains why the segment's start is not here. */
static bool is_cut_at_start(struct hearing *hearing, uint64_t found, uint64_t left_behind)
{
	const struct ql_sighting *latest = latest_of_host(hearing);
	uint32_t expected = hearing->segment.claim->seal.records;

	if (found >= expected)
		return hearing->outcome != QL_SEGMENT_SOUND && spans_two_logs(hearing);
	if (!latest->stream)
		return true;
	return latest->node != hearing->node->name &&
	       (!hearing->node->seal.stream || found + left_behind >= expected);
}

static void meet_next_neighbours(struct hearing *hearing)
{
	struct ql_walk *walk = walk_last(hearing, hearing->segment.claim->seal.records);

	if (ql_walk_next(walk))
		ql_neighbours_add(&hearing->node->neighbours, walk->records,
				  QL_MIN(walk->count, QL_NEIGHBOURS));
}

static void settle_lead(struct hearing *hearing, uint64_t count)
{
	const struct ql_sighting *before = &hearing->node->seal, *seal = &hearing->segment.seal;
	enum ql_uncovered_reason reason = QL_UNCOVERED_BETWEEN_STREAMS;

	if (!before->stream)
		reason = QL_UNCOVERED_BEFORE_START;
	else if (before->stream == seal->stream)
		reason = QL_UNCOVERED_SEAL_ABSENT;
	ql_loose_settle(hearing->judge, hearing->node,
			hearing->segment.claim->seal.tags ? seal : NULL, QL_SELECT_ADMITTED, count);
	ql_loose_list(hearing->judge, hearing->node, host_of(before->stream ? before : seal),
		      reason);
}

/* A torn record whose type is unknown cannot be tried, but the count can vouch for it. */
static void admit_torn(struct hearing *hearing, struct ql_case *open_case)
{
	struct ql_pending *pending = &hearing->node->pending;

	if (!pending->torn || hearing->outcome == QL_SEGMENT_SOUND)
		return;
	if (hearing->node->unknown_types.lines.count &&
	    pending->count == hearing->segment.claim->seal.records)
		pending->admitted = UINT64_MAX;
	else if (hearing->segment.claim->seal.tags)
		ql_damage_admit_torn(open_case);
}

static void judge_pending(struct hearing *hearing, uint64_t left_behind)
{
	struct ql_node *node = hearing->node;
	const struct ql_seal *fields = &hearing->segment.claim->seal;
	struct ql_case open_case = {
		.judge = hearing->judge,
		.node = node,
		.segment = &hearing->segment,
		.follows_directly = follows_directly(hearing),
		.last_n_are_sound = hearing->outcome == QL_SEGMENT_SOUND,
	};

	admit_torn(hearing, &open_case);
	ql_loose_list_torn(hearing->judge, node);
	open_case.end = ql_pending_count(&node->pending);
	hearing->segment.whole = open_case.end >= fields->records;
	if (is_cut_at_start(hearing, open_case.end, left_behind)) {
		settle_lead(hearing, open_case.end);
		hearing->segment.whole = false;
		hearing->segment.state = QL_SPAN_UNPROVEN;
		hearing->segment.records = 0;
		return;
	}
	if (open_case.follows_directly) {
		open_case.shed = node->shed;
	} else {
		open_case.start = open_case.end - QL_MIN(open_case.end, fields->records);
		if (fields->tags && !open_case.last_n_are_sound)
			ql_damage_find_start(&open_case);
		if (open_case.start && open_case.last_n_are_sound)
			meet_next_neighbours(hearing);
		settle_lead(hearing, open_case.start);
	}
	if (!open_case.last_n_are_sound ||
	    open_case.shed + open_case.end - open_case.start != fields->records)
		ql_damage_assess(&open_case);
	if (open_case.last_n_are_sound)
		count_last_n(hearing);
	node->loose.count = node->loose_shared_stamps = 0;
}

static void conclude(struct hearing *hearing)
{
	struct ql_judge *judge = hearing->judge;
	struct ql_node *node = hearing->node;
	const struct ql_sighting *seal = &hearing->segment.seal;
	const struct ql_seal *fields = &hearing->segment.claim->seal;

	if (!ql_ranges_overlap(&seal->stream->sealed, seal->segment, seal->segment + 1))
		hearing->work -= 4 * (QL_SEEK_WORK + fields->records);
	ql_node_segment_ends(judge, seal->stream, seal->segment, fields->records);
	ql_forgeries_report(judge, node, seal);
	ql_continuity_add(judge->continuity, &hearing->segment);
	ql_pending_clear(&judge->store, &node->pending);
	node->shed = 0;
	node->seal = *seal;
	node->tags = fields->tags;
	node->neighbours.after_full_seal = fields->why == QL_WHY_FULL;
	judge->result->seals++;
	judge->result->inputs[seal->place.input].genuine_seals++;
}

/* The honest path: the records were checked where they lay, and nothing else is pending. */
static void accept_proven(struct hearing *hearing, const struct ql_lines *run)
{
	leave_old_node(hearing);
	if (run) {
		hearing->segment.place = ql_place_at(&run->origin, ql_record_time(run->records));
		ql_place_extend(&hearing->segment.place, &hearing->segment.seal.place);
		count_sound(hearing, 1, run->records, run->count);
	}
	conclude(hearing);
}

static void reject(struct hearing *hearing, const struct ql_origin *origin, enum ql_refusal refusal)
{
	struct ql_node *node = hearing->node;

	ql_forgeries_add(hearing->judge, node, hearing->segment.claim, origin, refusal);
	/* The nodes that --host leaves out would otherwise each keep a full segment's records. */
	if (refusal <= QL_REFUSED_KEY && !node->seal.stream &&
	    node->pending.count > FOREIGN_RECORDS_KEPT) {
		ql_loose_settle(hearing->judge, node, NULL, QL_SELECT_ALL, node->pending.count);
		node->shed += node->pending.count;
		ql_pending_clear(&hearing->judge->store, &node->pending);
	}
}

static void hear(struct hearing *hearing, const struct ql_origin *origin)
{
	struct ql_judge *judge = hearing->judge;
	struct ql_sighting *seal = &hearing->segment.seal;
	enum ql_refusal refusal;

	seal->stream =
		ql_keyring_open(judge->keyring, &hearing->segment.claim->seal.label, &refusal);
	if (seal->stream)
		check_pending(hearing);
	if (judge->result->stopped_early)
		return;
	if (!seal->stream || hearing->outcome == QL_SEAL_FORGED) {
		reject(hearing, origin, refusal);
		return;
	}
	judge_pending(hearing, leave_old_node(hearing));
	/* A diagnosis that a limit cut short would accuse records that it never checked. */
	for (; judge->result->stopped_early && hearing->segment.damage_count;)
		ql_finding_free(&hearing->segment.damages[--hearing->segment.damage_count].finding);
	conclude(hearing);
}

void ql_segments_add_seal(struct ql_judge *judge, struct ql_node *node, const struct ql_lines *run,
			  const struct ql_claim *claim, const struct ql_origin *origin)
{
	struct hearing hearing = {
		.judge = judge,
		.node = node,
		.segment = {
			.claim = claim,
			.seal = {
				.stream = claim->proven_in,
				.segment = claim->seal.segment,
				.closes = claim->seal.why == QL_WHY_CLOSE,
				.node = node->name,
				.place = ql_place_at(origin, ql_record_time(&claim->text)),
			},
			.before_in_node = &node->seal,
			.whole = true,
			.state = QL_SPAN_AUTHENTIC,
			.records = claim->seal.records,
		},
	};

	hearing.segment.place = hearing.segment.seal.place;
	if (claim->proven_in && !node->pending.count && !node->shed &&
	    (run ? run->count : 0) == claim->seal.records) {
		accept_proven(&hearing, run);
	} else {
		if (run)
			ql_segments_add_records(judge, node, run);
		hear(&hearing, origin);
	}
	ql_keyring_charge(judge->keyring, hearing.work);
}
