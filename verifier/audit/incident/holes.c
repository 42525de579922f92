// SPDX-License-Identifier: MIT
#include "verifier/audit/incident/holes.h"

#include "common/base/array.h"
#include "verifier/audit/absence.h"
#include "verifier/result/ledger.h"

#define RECORDS_SEARCHED 65536U

static const struct ql_history *history_of(const struct ql_holes *holes)
{
	return &holes->session->continuity.histories[holes->host];
}

static void finish_serials(struct ql_holes *holes, bool saw_sequel)
{
	const struct ql_hole *hole = holes->count.hole;
	const size_t listed = hole ? hole->absent_count : 0;

	holes->has_floor = holes->serials.has_high && !saw_sequel;
	holes->floor = (uint32_t)holes->serials.high;
	ql_serials_finish(&holes->serials, holes->room, saw_sequel);
	if (hole && hole->absent_count > listed &&
	    (int32_t)(hole->absent[hole->absent_count - 1].last - holes->floor) > 0)
		holes->floor = hole->absent[hole->absent_count - 1].last;
}

static void close_hole(struct ql_holes *holes, bool saw_sequel)
{
	struct ql_result *result = holes->session->result;
	struct ql_counts *closed = holes->closed;
	struct ql_count *items;

	if (!holes->is_open)
		return;
	holes->is_open = false;
	finish_serials(holes, saw_sequel);
	if (!holes->count.hole) {
		const struct ql_lacking lacking = ql_lacking_at_ends(&holes->count.reach);
		const struct ql_toll toll = ql_count_toll(&holes->count, &lacking);

		if (holes->site != QL_HOLE_AT_START)
			ql_toll_add(&result->toll_left_out, &toll);
		return;
	}
	holes->count.hole->site = holes->site;
	items = ql_array_grow(closed->items, closed->count, sizeof(*items));
	if (!items) {
		ql_ledger_no_memory(result);
		return;
	}
	closed->items = items;
	items[closed->count++] = holes->count;
}

/* What came before is parsed only now. */
static void look_back(struct ql_holes *holes)
{
	const struct ql_event *event;
	struct ql_stamp stamp;
	bool is_record;

	for (size_t back = QL_RECENT_STAMPS; back--;)
		if (ql_recent_stamp(&holes->recent, back, &stamp, &is_record))
			ql_serials_add(&holes->serials, stamp,
				       is_record ? QL_SERIAL_OF_SIGNED : QL_SERIAL_OF_OTHER);
	if (holes->has_floor)
		ql_serials_set_floor(&holes->serials, holes->floor);
	for (size_t back = QL_MIN(holes->recent.event_count - holes->events_before_stream,
				  QL_RECENT_EVENTS);
	     back--;)
		if ((event = ql_recent_event(&holes->recent, back)) &&
		    !ql_type_is_about_login(event->type))
			ql_logins_see(
				&holes->logins,
				&(struct ql_record){ event->text, event->length, event->type });
}

/* Goes on with the open one, unless a sound segment lies between. */
static void open_hole(struct ql_holes *holes, const struct ql_sighting *start,
		      enum ql_hole_site site)
{
	struct ql_result *result = holes->session->result;

	if (holes->has_recovered || holes->site == QL_HOLE_AT_START)
		close_hole(holes, false);
	holes->site = site;
	if (holes->is_open)
		return;
	holes->count = (struct ql_count){
		.hole = ql_hole_add(result, holes->host),
		.reach = { .first_stream = start->stream, .first = start->segment + 1 },
		.start = *start,
	};
	holes->count.number = holes->count.hole ? result->hole_count : 0;
	holes->serials = (struct ql_serials){ .hole = holes->count.hole };
	holes->is_open = true;
	holes->is_broken = holes->is_crossed = holes->has_recovered = false;
	holes->room = holes->sequel = 0;
	if (holes->count.hole)
		look_back(holes);
}

static ql_time latest_time(const struct ql_holes *holes)
{
	struct ql_stamp stamp;
	bool is_record;

	if (ql_recent_stamp(&holes->recent, 0, &stamp, &is_record) && is_record)
		return stamp.time;
	return history_of(holes)->latest.place.last_time;
}

/* Something is wrong at this very point. */
static void break_here(struct ql_holes *holes)
{
	const struct ql_event *before = ql_recent_event(&holes->recent, 0);
	struct ql_hole *hole = holes->count.hole;

	holes->sequel = 0;
	if (!hole)
		return;
	if (!holes->is_broken) {
		hole->first_time = latest_time(holes);
		if (before)
			hole->before = *before;
	}
	if (!holes->is_crossed)
		ql_logins_cross(&holes->logins, hole);
	holes->is_broken = holes->is_crossed = true;
	/* Nearly every excerpt has a hole at its start. */
	if (holes->site != QL_HOLE_AT_START)
		holes->records_to_search = RECORDS_SEARCHED;
	hole->after.length = 0;
	hole->last_time = 0;
	ql_serials_break(&holes->serials);
}

static void make_room(struct ql_holes *holes, const struct ql_lacking *lacking)
{
	holes->room += lacking->records + lacking->seals +
		       (lacking->seals - lacking->attested) * QL_SEGMENT_MAX;
}

/* A witnessed seal has a serial too, so the stream's numbers went on at least that far. */
static void mark_end_of_stream(struct ql_holes *holes)
{
	const struct ql_sighting *newest = &history_of(holes)->newest;
	const struct ql_lacking rest = ql_lacking_at_ends(
		&(struct ql_reach){ .first_stream = newest->stream, .first = newest->segment + 1 });

	holes->count.toll.may_be_more = true;
	if (holes->count.hole && rest.newest)
		ql_serials_add(&holes->serials,
			       (struct ql_stamp){ rest.newest->time, rest.newest->serial + 1ULL },
			       QL_SERIAL_OF_OTHER);
}

static void reach_to(struct ql_holes *holes, const struct ql_sighting *seal)
{
	holes->count.reach.end_stream = seal->stream;
	holes->count.reach.end = seal->segment;
}

/* Returns whether the first segment is cut, and so belongs to what precedes the log. */
static bool open_start(struct ql_holes *holes, const struct ql_segment *segment, uint64_t lines)
{
	const struct ql_session *session = holes->session;
	const struct ql_receipt_seal *receipt =
		ql_evidence_receipt(&session->evidence, holes->host);
	const struct ql_sighting *seal = &segment->seal;
	const uint32_t records = segment->claim->seal.records;
	struct ql_sighting start = { .place = QL_NOWHERE };

	holes->stream = seal->stream;
	holes->segment = seal->segment;
	holes->index = 1;
	if (lines >= records &&
	    (ql_continuity_receipt_before(&session->continuity, seal) ||
	     (seal->stream->enrolment->is_first && !seal->stream->number && !seal->segment)))
		return false;
	if (receipt) {
		start.stream = receipt->stream;
		start.segment = receipt->seal.segment;
	}
	open_hole(holes, &start, QL_HOLE_AT_START);
	reach_to(holes, seal);
	holes->count.spare = (int64_t)lines - records;
	holes->count.toll.may_be_more = lines != records && lines;
	break_here(holes);
	holes->has_recovered = true;
	return lines < records;
}

static void announce_first(struct ql_holes *holes, const struct ql_segment *segment, uint64_t lines)
{
	const struct ql_sighting *seal = &segment->seal;
	const struct ql_sighting start = { seal->stream, seal->segment - 1, .place = QL_NOWHERE };

	holes->is_disturbed &= !open_start(holes, segment, lines);
	if (!holes->is_disturbed)
		return;
	open_hole(holes, &start, QL_HOLE_INSIDE);
	reach_to(holes, seal);
}

static bool is_next(const struct ql_sighting *newest, const struct ql_sighting *seal)
{
	if (newest->stream == seal->stream)
		return seal->segment == newest->segment + 1;
	return newest->closes && !seal->segment &&
	       seal->stream->enrolment == newest->stream->enrolment &&
	       seal->stream->number == newest->stream->number + 1;
}

static void announce_leap(struct ql_holes *holes, const struct ql_sighting *seal)
{
	const struct ql_history *history = history_of(holes);
	const struct ql_sighting *newest = &history->newest;
	const struct ql_lacking lacking = ql_lacking_at_ends(&(struct ql_reach){
		newest->stream, seal->stream, newest->segment + 1, seal->segment });

	make_room(holes, &lacking);
	if (newest->stream != seal->stream)
		mark_end_of_stream(holes);
	if (holes->count.hole)
		holes->count.hole->signs |=
			(history->latest.place.input != seal->place.input ? QL_SIGN_SPANS_FILES :
									    0) |
			(newest->stream != seal->stream && !newest->closes ? QL_SIGN_STREAM_DIES :
									     0);
}

void ql_holes_announce(struct ql_holes *holes, const struct ql_segment *segment, uint64_t lines)
{
	const struct ql_sighting *newest = &history_of(holes)->newest, *seal = &segment->seal;

	holes->announced = seal->stream;
	holes->turn = QL_IN_TURN;
	holes->has_unproven_lines = false;
	holes->is_disturbed = !segment->is_sound;
	if (!newest->stream) {
		announce_first(holes, segment, lines);
		return;
	}
	holes->is_disturbed |=
		newest->stream == seal->stream && lines != segment->claim->seal.records;
	if (!is_next(newest, seal))
		holes->turn = ql_compare_positions(seal->stream, seal->segment, newest->stream,
						   newest->segment) > 0 ?
				      QL_AFTER_LEAP :
				      QL_OUT_OF_TURN;
	holes->is_disturbed |= holes->turn != QL_IN_TURN;
	if (!holes->is_disturbed) {
		holes->has_recovered = true;
		return;
	}
	open_hole(holes, newest, QL_HOLE_INSIDE);
	reach_to(holes, holes->turn == QL_OUT_OF_TURN ? newest : seal);
	if (holes->count.hole && newest->stream != seal->stream && !seal->segment)
		holes->count.hole->signs |= QL_SIGN_AT_BOOT;
	if (holes->turn == QL_AFTER_LEAP)
		announce_leap(holes, seal);
}

void ql_holes_turn_to(struct ql_holes *holes, const struct ql_stream *stream)
{
	if (holes->is_open) {
		if (holes->turn != QL_IN_TURN)
			break_here(holes);
		finish_serials(holes, true);
	}
	holes->is_crossed = holes->has_floor = false;
	holes->recent.stamp_count = 0;
	holes->events_before_stream = holes->recent.event_count;
	holes->stream = stream;
	holes->segment = 0;
	holes->index = 1;
}

static bool is_expected(const struct ql_holes *holes, uint64_t segment, uint64_t index)
{
	return holes->segment == segment && holes->index == index;
}

void ql_holes_record(struct ql_holes *holes, const struct ql_proven_run *run, size_t at)
{
	const struct ql_record *record = &run->records[at];
	struct ql_hole *hole = holes->count.hole;
	struct ql_stamp stamp;

	if (!holes->has_recovered && !is_expected(holes, run->segment, run->index + at))
		break_here(holes);
	holes->is_crossed = false;
	if (hole && ql_stamp_parse(record->text, record->length, &stamp)) {
		ql_serials_add(&holes->serials, stamp,
			       ql_type_is_auxiliary(record->type) ? QL_SERIAL_OF_SIGNED :
								    QL_SERIAL_OF_EVENT);
		if (holes->is_broken && !hole->after.length)
			ql_event_set(&hole->after, ql_proven_record(run, at));
		if (holes->is_broken && !hole->last_time)
			hole->last_time = stamp.time;
	}
	if (++holes->sequel >= QL_RECENT_STAMPS && holes->has_recovered)
		close_hole(holes, true);
}

void ql_holes_unproven(struct ql_holes *holes, const struct ql_record *line,
		       const struct ql_origin *origin)
{
	struct ql_hole *hole = holes->count.hole;
	struct ql_stamp stamp;

	holes->has_unproven_lines = true;
	if (!holes->is_open || holes->has_recovered || !hole)
		return;
	break_here(holes);
	if (origin->form == QL_FORM_GARBLED || origin->torn || origin->has_nul ||
	    ql_is_spliced(line))
		hole->signs |= QL_SIGN_TORN;
	if (!ql_stamp_parse(line->text, line->length, &stamp))
		return;
	hole->has_unproven_lines = true;
	ql_serials_add(&holes->serials, stamp, QL_SERIAL_OF_OTHER);
	ql_recent_add_other(&holes->recent, line);
	ql_logins_see_claim(hole, line);
}

/*
 * Behind a seal that is gone, the last n lines need not be the segment's own. That they fail is then
 * only the leap's sequel, unless a wrong trailer stands behind one of the stream's own records.
 */
static void count_leap(struct ql_holes *holes, struct ql_segment *segment,
		       const struct ql_stretch_found *stretch)
{
	const struct ql_seal *fields = &segment->claim->seal;
	struct ql_toll toll = stretch->toll;
	bool has_wrong_trailer = false;

	for (size_t i = 0; i < segment->damage_count; i++) {
		struct ql_finding *finding = &segment->damages[i].finding;

		has_wrong_trailer |= segment->damages[i].has_wrong_trailer;
		finding->is_sequel = finding->cause == QL_CAUSE_SUM ||
				     (finding->cause == QL_CAUSE_RECORD_ORDER && !stretch->strayed);
	}
	if (!has_wrong_trailer)
		toll.changed = toll.added = 0;
	holes->count.spare += (int64_t)stretch->lines - fields->records;
	holes->count.least_gone += toll.gone;
	toll.gone = 0;
	toll.may_be_more |= holes->has_unproven_lines;
	ql_toll_add(&holes->count.toll, &toll);
}

static void count_stretch(struct ql_holes *holes, struct ql_segment *segment,
			  const struct ql_stretch_found *stretch)
{
	struct ql_count *count = &holes->count;

	if (holes->turn == QL_IN_TURN)
		ql_toll_add(&count->toll, &stretch->toll);
	else if (holes->turn == QL_AFTER_LEAP)
		count_leap(holes, segment, stretch);
	else
		count->toll.may_be_more |= !segment->is_sound;
	holes->room += stretch->toll.gone + stretch->toll.changed;
	count->strayed += stretch->strayed;
	count->host_seals = holes->session->result->hosts[holes->host].seals + 1;
	segment->hole = count->number;
	for (size_t i = 0; i < segment->damage_count; i++)
		segment->damages[i].finding.hole = count->number;
	if (count->hole)
		count->hole->signs |= stretch->signs;
}

void ql_holes_seal(struct ql_holes *holes, struct ql_segment *segment,
		   const struct ql_stretch_found *stretch)
{
	const struct ql_claim *claim = segment->claim;
	struct ql_hole *hole = holes->is_open ? holes->count.hole : NULL;
	struct ql_stamp stamp;

	if (holes->is_disturbed && holes->is_open) {
		if (!holes->is_broken ||
		    !is_expected(holes, claim->seal.segment, claim->seal.records + 1ULL))
			break_here(holes);
		count_stretch(holes, segment, stretch);
	}
	if (hole && ql_stamp_parse(claim->text.text, claim->text.length, &stamp)) {
		ql_serials_add(&holes->serials, stamp, QL_SERIAL_OF_OTHER);
		if (holes->is_broken && !hole->last_time)
			hole->last_time = stamp.time;
	}
	ql_recent_add_other(&holes->recent, &claim->text);
	holes->turn = QL_IN_TURN;
	holes->segment = claim->seal.segment + 1;
	holes->index = 1;
}

void ql_holes_announce_cut(struct ql_holes *holes, const struct ql_lacking *lacking, uint64_t lines)
{
	const struct ql_sighting *newest = &history_of(holes)->newest;

	open_hole(holes, newest, QL_HOLE_AT_END);
	holes->count.reach.end_stream = NULL;
	holes->count.spare += (int64_t)lines;
	holes->count.host_seals = holes->session->result->hosts[holes->host].seals;
	make_room(holes, lacking);
	mark_end_of_stream(holes);
}

void ql_holes_conclude(struct ql_holes *holes)
{
	struct ql_hole *hole = holes->is_open ? holes->count.hole : NULL;

	if (hole && holes->site == QL_HOLE_AT_END)
		break_here(holes);
	if (hole && !holes->has_recovered && !history_of(holes)->latest.closes)
		hole->signs |= QL_SIGN_STREAM_DIES;
	close_hole(holes, true);
	ql_logins_reset(&holes->logins);
}
