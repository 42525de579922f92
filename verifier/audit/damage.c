// SPDX-License-Identifier: MIT
#include "verifier/audit/damage.h"

#include <string.h>

#include "common/base/array.h"
#include "verifier/audit/groups.h"
#include "verifier/result/ledger.h"

#define EVENTS_KEPT 8

enum nature {
	OWN, /* the first copy of one of the segment's records */
	REPEAT,
	EARLIER, /* authentic, and of a segment whose seal is absent */
	STRAY, /* authentic, but of another segment */
	UNCHECKED, /* its type's name is unknown */
	WRONG,
};

struct mark {
	struct ql_origin origin;
	ql_time time;
	uint32_t index; /* in this segment, as proven or as its trailer claims; else 0 */
	uint32_t previous; /* for finding the records that kept their order */
	uint8_t nature;
	bool in_order;
};

enum pile { ALTERED, SUM, EXTRA, FEWER, ORDER, PILES };

struct study {
	struct ql_case *open_case;
	uint32_t expected;
	uint64_t found;
	struct ql_extent extent;
	uint64_t unchecked, authentic;
	bool has_nul;
	bool has_wrong_extra;
	uint64_t events[EVENTS_KEPT]; /* the latest first */
	bool events_interleave;
	struct ql_membership *members; /* of all pending records */
	struct mark *marks; /* of those from the case's start on */
	size_t mark_count;
	bool *present; /* by index */
	struct ql_finding piles[PILES];
	bool raised[PILES];
	uint64_t fates[QL_FATE_UNPROVEN + 1];
};

static const struct ql_seal *fields_of(const struct ql_case *open_case)
{
	return &open_case->segment->claim->seal;
}

static struct ql_group_search own_groups(const struct ql_case *open_case,
					 enum ql_selection selection, uint64_t start, uint64_t end)
{
	return (struct ql_group_search){ .judge = open_case->judge,
					 .node = open_case->node,
					 .selection = selection,
					 .start = start,
					 .end = end,
					 .next = &open_case->segment->seal,
					 .own = fields_of(open_case) };
}

static struct ql_walk *start_walk(const struct ql_case *open_case, enum ql_selection selection,
				  uint64_t start, uint64_t end)
{
	struct ql_judge *judge = open_case->judge;

	ql_walk_start(&judge->walk, &judge->store, &open_case->node->pending, selection, start,
		      end);
	return &judge->walk;
}

void ql_damage_find_start(struct ql_case *open_case)
{
	struct ql_group_search search =
		own_groups(open_case, QL_SELECT_ADMITTED, 0, open_case->start);
	struct ql_membership *members = ql_groups_find(&search);

	for (uint64_t i = 0; members && i < open_case->start; i++)
		if (members[i].kinship)
			open_case->start = i;
	free(members);
}

void ql_damage_admit_torn(struct ql_case *open_case)
{
	struct ql_pending *pending = &open_case->node->pending;
	struct ql_group_search search = own_groups(open_case, QL_SELECT_ALL, 0, pending->count);
	struct ql_membership *members = ql_groups_find(&search);
	struct ql_walk *walk = start_walk(open_case, QL_SELECT_ALL, 0, pending->count);
	uint64_t admitted = 0, bit = 1;

	for (uint64_t seen = 0; members && ql_walk_next(walk); seen += walk->count)
		for (size_t i = 0; i < walk->count; i++) {
			if (!walk->origins[i].torn)
				continue;
			admitted |= members[seen + i].kinship ? bit : 0;
			bit <<= 1;
		}
	pending->admitted = admitted;
	free(members);
}

static enum nature nature_of(struct study *study, const struct ql_membership *member)
{
	const struct ql_case *open_case = study->open_case;
	bool is_repeat;

	if (member->kinship == QL_KIN_UNSEALED)
		return EARLIER;
	if (member->kinship == QL_KIN_STRAY)
		return !open_case->follows_directly && !open_case->node->seal.stream &&
				       member->segment < fields_of(open_case)->segment ?
			       EARLIER :
			       STRAY;
	is_repeat = study->present[member->index];
	study->present[member->index] = true;
	return is_repeat ? REPEAT : OWN;
}

static void mark_record(struct study *study, const struct ql_record *record,
			const struct ql_origin *origin)
{
	const struct ql_case *open_case = study->open_case;
	const struct ql_membership *member = &study->members[open_case->start + study->mark_count];
	struct mark *mark = &study->marks[study->mark_count++];
	const struct ql_seal *fields = fields_of(open_case);
	struct ql_trailer trailer;
	bool has_trailer = !member->kinship && ql_trailer_parse(record, &trailer);

	*mark = (struct mark){ .origin = *origin, .time = ql_record_time(record), .nature = WRONG };
	if (member->kinship) {
		mark->nature = (uint8_t)nature_of(study, member);
		mark->index = member->kinship == QL_KIN_OWN ? member->index : 0;
		if (ql_groups_count(open_case->judge, open_case->node, member, record, origin))
			study->open_case->stretch->strayed += mark->nature == STRAY;
	} else if (origin->form == QL_FORM_UNKNOWN_TYPE && (has_trailer || fields->tags > 1)) {
		mark->nature = UNCHECKED;
	}
	if (has_trailer && trailer.segment == fields->segment && trailer.index <= study->expected)
		mark->index = trailer.index;
	if (mark->nature == REPEAT || mark->nature >= UNCHECKED)
		ql_node_unproven(open_case->judge, open_case->node,
				 mark->nature == UNCHECKED ? NULL : &open_case->segment->seal,
				 record, origin);
	study->authentic += mark->nature <= STRAY && mark->nature != REPEAT;
}

/* One number for the records of one event; 0 if the record has no stamp. */
static uint64_t event_of(const struct ql_record *record)
{
	struct ql_stamp stamp;

	if (!ql_stamp_parse(record->text, record->length, &stamp))
		return 0;
	return (stamp.time << 32 ^ stamp.serial) | 1ULL << 63;
}

static void follow_events(struct study *study, const struct ql_record *record)
{
	uint64_t event = event_of(record), *events = study->events;

	if (event == events[0])
		return;
	for (size_t i = 1; i < EVENTS_KEPT; i++)
		study->events_interleave |= event == events[i];
	memmove(events + 1, events, (EVENTS_KEPT - 1) * sizeof(*events));
	events[0] = event;
}

static void survey(struct study *study)
{
	const struct ql_case *open_case = study->open_case;
	struct ql_walk *walk =
		start_walk(open_case, QL_SELECT_ADMITTED, open_case->start, open_case->end);

	while (ql_walk_next(walk)) {
		ql_walk_extent(walk, &study->extent);
		for (size_t i = 0; i < walk->count; i++) {
			study->has_nul |= walk->origins[i].has_nul;
			follow_events(study, &walk->records[i]);
			if (study->marks)
				mark_record(study, &walk->records[i], &walk->origins[i]);
			else
				study->unchecked += walk->origins[i].form == QL_FORM_UNKNOWN_TYPE;
		}
	}
}

/* Marks a longest run of the segment's records that are in order: the others were moved. */
static bool find_order(struct study *study)
{
	uint32_t *ends = calloc(study->mark_count + 1, sizeof(*ends));
	struct mark *marks = study->marks;
	size_t length = 0;

	if (!ends)
		return false;
	for (uint32_t i = 0; i < study->mark_count; i++) {
		size_t low = 0, high = length;

		if (marks[i].nature != OWN)
			continue;
		while (low < high) {
			size_t middle = low + (high - low) / 2;

			if (marks[ends[middle]].index < marks[i].index)
				low = middle + 1;
			else
				high = middle;
		}
		marks[i].previous = low ? ends[low - 1] : 0;
		ends[low] = i;
		length += low == length;
	}
	for (uint32_t i = length ? ends[length - 1] : 0; length; length--, i = marks[i].previous)
		marks[i].in_order = true;
	free(ends);
	return true;
}

static void reach(struct study *study, enum pile pile, const struct ql_origin *origin, ql_time time)
{
	struct ql_place place = ql_place_at(origin, time);

	if (study->raised[pile])
		ql_place_extend(&study->piles[pile].place, &place);
	else
		study->piles[pile].place = place;
	study->raised[pile] = true;
}

static void name_record(struct study *study, enum pile pile, struct ql_named_record record)
{
	struct ql_finding *finding = &study->piles[pile];
	struct ql_named_record *records =
		finding->record_count < QL_RECORDS_NAMED_MAX ?
			ql_array_grow(finding->records, finding->record_count, sizeof(*records)) :
			NULL;
	struct ql_origin origin = { .input = (uint32_t)record.input, .line = record.line };

	record.segment = fields_of(study->open_case)->segment;
	study->fates[record.fate] += record.count;
	reach(study, pile, &origin, record.time);
	if (records) {
		finding->records = records;
		records[finding->record_count++] = record;
	} else {
		finding->records_left_out += record.count;
	}
}

/* Names `count` records from the mark's on, for which these marks stand. */
static void name_run(struct study *study, enum pile pile, enum ql_fate fate,
		     const struct mark *first, const struct mark *last, uint32_t count)
{
	name_record(study, pile,
		    (struct ql_named_record){ fate, first->index, count, first->origin.input,
					      first->origin.line, .time = first->time });
	reach(study, pile, &last->origin, last->time);
}

static void name_mark(struct study *study, enum pile pile, enum ql_fate fate,
		      const struct mark *mark)
{
	name_run(study, pile, fate, mark, mark, 1);
}

/* Lets a record that is not authentic stand for an absent one: the one it names, or the next. */
static bool fill_hole(struct study *study, struct mark *mark, uint32_t before)
{
	if (!mark->index || study->present[mark->index])
		mark->index =
			before < study->expected && !study->present[before + 1] ? before + 1 : 0;
	study->present[mark->index] = true;
	return mark->index;
}

static enum pile pile_for_surplus(const struct study *study)
{
	if (study->found < study->expected)
		return FEWER;
	return study->found > study->expected && study->open_case->follows_directly ? EXTRA : SUM;
}

/*
 * Where a stream's first records were lost, the lines before its seal belong to no stream that the
 * auditor knows. So only a wrong trailer behind one of the stream's own is proof of a change.
 */
static void name_wrong(struct study *study, struct mark *mark, uint32_t before, bool in_stream)
{
	if (!in_stream) {
		if (study->found >= study->expected)
			name_mark(study, SUM,
				  fill_hole(study, mark, before) ? QL_FATE_ALTERED : QL_FATE_ADDED,
				  mark);
	} else if (fill_hole(study, mark, before)) {
		name_mark(study, ALTERED, QL_FATE_ALTERED, mark);
	} else if (pile_for_surplus(study) == EXTRA) {
		name_mark(study, EXTRA, QL_FATE_ADDED, mark);
		study->has_wrong_extra = true;
	} else {
		name_mark(study, ALTERED, QL_FATE_ADDED, mark);
	}
}

/* The absent records that follow number before, up to the next that is present or the limit. */
static uint32_t hole_after(const struct study *study, uint32_t before, uint32_t limit)
{
	uint32_t last = before;

	while (last < QL_MIN(study->expected, before + limit) && !study->present[last + 1])
		last++;
	return last - before;
}

/*
 * Names the unproven lines from first on, up to a trailer that is in its place or else up to the
 * next proven record, and returns how many they are. They stand for the groups that are absent
 * there. A group's tag cannot tell an edit from records that the kernel lost or reordered, so
 * unlike a wrong trailer under tags=1, all this is damage that a fault can excuse.
 */
static size_t name_unproven_groups(struct study *study, struct mark *first, uint32_t before)
{
	const struct mark *end = study->marks + study->mark_count;
	uint32_t tags = fields_of(study->open_case)->tags, lines = 0, hole;
	bool is_unchecked = false, ends_in_place = false;
	enum pile pile = pile_for_surplus(study);

	for (; first + lines < end && first[lines].nature >= UNCHECKED && !ends_in_place; lines++) {
		is_unchecked |= first[lines].nature == UNCHECKED;
		ends_in_place = first[lines].index == before + lines + 1 && (lines + 1) % tags == 0;
	}
	hole = hole_after(study, before, ends_in_place ? lines : study->expected);
	memset(study->present + before + 1, true, hole);
	first->index = hole ? before + 1 : 0;
	/* Where a trailer is gone, the short last group is unproven through no fault of its own. */
	if (hole == lines && (ends_in_place || before + hole < study->expected))
		pile = SUM;
	if (hole == lines && is_unchecked)
		study->unchecked += lines;
	else
		name_run(study, pile, hole ? QL_FATE_UNPROVEN : QL_FATE_ADDED, first,
			 first + lines - 1, hole ? hole : lines);
	first[lines - 1].index = hole ? before + hole : 0;
	return lines;
}

/* Names the proven records of one group, or with tags=1 one record. Returns how many they are. */
static size_t name_proven_group(struct study *study, const struct mark *first, uint32_t before)
{
	const struct ql_membership *member =
		&study->members[study->open_case->start + (size_t)(first - study->marks)];
	size_t left = (size_t)(study->marks + study->mark_count - first);
	uint32_t count = 1;

	while (count < left && (member->index + count - 1) % member->tags &&
	       member[count].index == member->index + count)
		count++;
	if (first->nature == REPEAT)
		name_run(study, pile_for_surplus(study), QL_FATE_REPEATED, first, first + count - 1,
			 count);
	else if (first->nature == STRAY || (first->nature == OWN && !first->in_order) ||
		 (first->nature == EARLIER && before))
		name_run(study, ORDER, QL_FATE_MOVED, first, first + count - 1, count);
	return count;
}

static void name_marks(struct study *study)
{
	const struct ql_case *open_case = study->open_case;
	bool in_stream = open_case->follows_directly ||
			 open_case->node->seal.stream == open_case->segment->seal.stream;
	uint32_t before = 0;

	for (size_t i = 0, count; i < study->mark_count; i += count) {
		struct mark *mark = &study->marks[i];

		count = 1;
		if (mark->nature < UNCHECKED) {
			count = name_proven_group(study, mark, before);
		} else if (fields_of(open_case)->tags > 1) {
			count = name_unproven_groups(study, mark, before);
		} else if (mark->nature == WRONG) {
			name_wrong(study, mark, before, in_stream);
		} else {
			fill_hole(study, mark, before);
			study->unchecked++;
		}
		in_stream |= mark->nature == OWN;
		mark += count - 1;
		if (mark->index && (mark->in_order || mark->nature >= UNCHECKED))
			before = mark->index;
	}
}

static void name_holes(struct study *study)
{
	const struct ql_place *seal = &study->open_case->segment->seal.place;
	enum pile pile = study->found < study->expected ? FEWER : SUM;
	size_t next = 0;

	for (uint32_t index = 1, end; index <= study->expected; index = end + 1) {
		struct ql_named_record hole = {
			QL_FATE_REMOVED, index,		  0,
			seal->input,	 seal->last_line, .time = seal->last_time
		};

		for (end = index; end <= study->expected && !study->present[end];)
			end++;
		hole.count = end - index;
		if (!hole.count)
			continue;
		while (next < study->mark_count &&
		       (!study->marks[next].in_order || study->marks[next].index < index))
			next++;
		if (next < study->mark_count) {
			hole.input = study->marks[next].origin.input;
			hole.line = study->marks[next].origin.line;
			hole.time = study->marks[next].time;
		}
		name_record(study, pile, hole);
	}
}

static void study_trailers(struct study *study)
{
	struct ql_case *open_case = study->open_case;
	struct ql_group_search search =
		own_groups(open_case, QL_SELECT_ADMITTED, open_case->start, open_case->end);
	bool has_memory;

	search.seeks_unsealed = !open_case->follows_directly;
	search.seeks_strays = true;
	study->members = ql_groups_find(&search);
	study->marks = calloc(open_case->end - open_case->start + 1, sizeof(*study->marks));
	study->present = calloc(study->expected + 1, sizeof(*study->present));
	has_memory = study->marks && study->present &&
		     (study->members || open_case->start == open_case->end);
	if (has_memory)
		survey(study);
	if (has_memory && find_order(study)) {
		name_marks(study);
		name_holes(study);
	} else {
		ql_ledger_no_memory(open_case->judge->result);
	}
	free(study->members);
	free(study->marks);
	free(study->present);
}

static void file_pile(struct study *study, enum pile pile)
{
	static const struct {
		enum ql_kind kind;
		enum ql_cause cause;
	} meanings[PILES] = {
		[ALTERED] = { QL_ALTERED, QL_CAUSE_TRAILER },
		[SUM] = { QL_ALTERED, QL_CAUSE_SUM },
		[EXTRA] = { QL_INSERTED, QL_CAUSE_EXTRA_RECORDS },
		[FEWER] = { QL_MISSING, QL_CAUSE_FEWER_RECORDS },
		[ORDER] = { QL_REORDERED, QL_CAUSE_RECORD_ORDER },
	};
	struct ql_segment *segment = study->open_case->segment;
	const struct ql_finding *names = &study->piles[pile];
	struct ql_damage *damage = &segment->damages[segment->damage_count++];
	struct ql_finding *finding = &damage->finding;
	bool is_pinned = pile == ALTERED || (pile == SUM && names->record_count &&
					     fields_of(study->open_case)->tags > 1);

	*finding = ql_finding_at(meanings[pile].kind, meanings[pile].cause, &segment->seal);
	/* Only wrong trailers pin a change to their lines: two swapped records are both suspects. */
	finding->place = is_pinned ? names->place : segment->place;
	finding->expected = study->expected;
	finding->found = study->found;
	finding->has_nul_bytes = study->has_nul;
	finding->records = names->records;
	finding->record_count = names->record_count;
	finding->records_left_out = names->records_left_out;
	damage->has_wrong_trailer = pile == ALTERED || (pile == EXTRA && study->has_wrong_extra);
	finding->stamps_are_grouped = !study->events_interleave && !damage->has_wrong_trailer;
}

static void count_records(struct study *study)
{
	struct ql_case *open_case = study->open_case;
	struct ql_extent unchecked = study->extent;
	bool tags = fields_of(open_case)->tags;

	unchecked.count = study->unchecked;
	if (!tags && !open_case->segment->damage_count)
		unchecked.count = study->found;
	if (!tags && open_case->last_n_are_sound) {
		study->authentic = study->expected;
		unchecked.count = 0;
	}
	ql_node_uncovered(open_case->judge, open_case->node, QL_UNCOVERED_UNKNOWN_TYPE, &unchecked);
	open_case->judge->result->damaged += study->found - study->authentic - unchecked.count;
}

/* Without trailers only the whole tells what its lines are, so they are handed out last. */
static void hand_out_lines(const struct ql_case *open_case)
{
	const uint64_t sound = open_case->last_n_are_sound ? fields_of(open_case)->records : 0;
	const struct ql_segment *segment = open_case->segment;
	struct ql_walk *walk =
		start_walk(open_case, QL_SELECT_ADMITTED, open_case->start, open_case->end - sound);

	while (ql_walk_next(walk))
		for (size_t i = 0; i < walk->count; i++)
			ql_node_unproven(open_case->judge, open_case->node,
					 segment->damage_count ? &segment->seal : NULL,
					 &walk->records[i], &walk->origins[i]);
}

/* A count can hide a removal behind an addition. Only a tag on each record tells exactly. */
static struct ql_toll toll_of(const struct study *study)
{
	const uint64_t *fates = study->fates, found = study->found, expected = study->expected;

	if (fields_of(study->open_case)->tags == 1)
		return (struct ql_toll){ .gone = fates[QL_FATE_REMOVED],
					 .changed = fates[QL_FATE_ALTERED],
					 .added = fates[QL_FATE_ADDED] + fates[QL_FATE_REPEATED] +
						  study->open_case->shed,
					 .may_be_more = study->unchecked };
	return (struct ql_toll){
		.gone = expected - QL_MIN(expected, found),
		.changed = found == expected && study->raised[SUM],
		.added = found - QL_MIN(expected, found),
		.may_be_more = study->authentic < QL_MIN(expected, found),
	};
}

void ql_damage_assess(struct ql_case *open_case)
{
	struct ql_segment *segment = open_case->segment;
	struct study study = {
		.open_case = open_case,
		.expected = fields_of(open_case)->records,
		.found = open_case->shed + open_case->end - open_case->start,
	};
	enum pile surplus = pile_for_surplus(&study);
	bool explained = false;

	if (open_case->shed)
		study.extent = open_case->node->unsealed;
	if (fields_of(open_case)->tags)
		study_trailers(&study);
	else
		survey(&study);
	if (study.extent.count) {
		segment->place = study.extent.place;
		ql_place_extend(&segment->place, &segment->seal.place);
	}
	for (enum pile pile = 0; pile < PILES; pile++)
		explained |= study.raised[pile];
	if (surplus != SUM || (!explained && !study.unchecked))
		study.raised[surplus] = true;
	for (enum pile pile = 0; pile < PILES; pile++)
		if (study.raised[pile])
			file_pile(&study, pile);
	segment->state = segment->damage_count ? QL_SPAN_DAMAGED : QL_SPAN_UNPROVEN;
	segment->records = study.found;
	count_records(&study);
	open_case->stretch->toll = toll_of(&study);
	if (!fields_of(open_case)->tags)
		hand_out_lines(open_case);
}
