// SPDX-License-Identifier: MIT
#include "verifier/judge/continuity.h"

#include <string.h>

#include "common/base/array.h"
#include "verifier/result/ledger.h"
#include "verifier/result/timeline.h"

/* Damage that waits to see whether a fault, a discard by auditd or a crash follows within reach. */
struct ql_suspicion {
	struct ql_suspicion *next;
	struct ql_damage damage;
	const struct ql_stream *stream;
	uint64_t segment;
	uint64_t seals; /* the host's, when it was found */
	bool only_lacks_lines;
	bool follows_rotation; /* the seal before it is in another file */
};

/* One seal being added. */
struct step {
	struct ql_continuity *continuity;
	struct ql_result *result;
	struct ql_history *history;
	struct ql_host_result *host;
	struct ql_segment *segment;
	const struct ql_sighting *seal;
	const struct ql_seal *fields;
	bool is_excused;
};

struct ql_position ql_sighting_position(const struct ql_sighting *seal)
{
	return ql_position_of(seal->stream, seal->segment, seal->place.last_time);
}

struct ql_finding ql_finding_at(enum ql_kind kind, enum ql_cause cause,
				const struct ql_sighting *seal)
{
	return (struct ql_finding){
		.kind = kind,
		.cause = cause,
		.host = seal->stream->enrolment->host,
		.node = seal->node,
		.place = seal->place,
		.has_position = true,
		.position = ql_sighting_position(seal),
	};
}

static int compare(const struct ql_sighting *a, const struct ql_sighting *b)
{
	return ql_compare_positions(a->stream, a->segment, b->stream, b->segment);
}

const struct ql_receipt_seal *ql_continuity_receipt_before(const struct ql_continuity *continuity,
							   const struct ql_sighting *seal)
{
	const struct ql_stream *stream = seal->stream;
	const struct ql_receipt_seal *receipt =
		ql_evidence_receipt(continuity->evidence, stream->enrolment->host);
	bool is_next;

	if (!receipt || continuity->histories[stream->enrolment->host].first.stream)
		return NULL;
	if (receipt->seal.why == QL_WHY_CLOSE)
		is_next = stream->enrolment == receipt->stream->enrolment &&
			  stream->number == ql_evidence_next_streams(continuity->evidence,
								     receipt->stream,
								     receipt->seal.segment, true)
						    .start &&
			  seal->segment == 0;
	else
		is_next = stream == receipt->stream && seal->segment == receipt->seal.segment + 1;
	return is_next ? receipt : NULL;
}

void ql_report(struct ql_result *result, struct ql_finding finding, enum ql_leave leave)
{
	bool is_tampering = ql_kind_class(finding.kind) == QL_TAMPERED;

	if (leave == QL_LEAVE_BY_RECEIPT && !is_tampering)
		finding.waiver = QL_WAIVED_BY_RECEIPT;
	if (leave == QL_LEAVE_BY_POLICY && !is_tampering)
		finding.waiver = QL_WAIVED_BY_PARTIAL;
	ql_ledger_finding(result, &finding);
}

void ql_report_at(const struct ql_continuity *continuity, struct ql_finding finding,
		  const struct ql_stream *stream, uint64_t segment)
{
	const struct ql_point seal = ql_point_of(stream, segment);

	ql_report(continuity->keyring->result, finding,
		  ql_gate_ask(continuity->evidence->gate, stream->enrolment->host, QL_ABOUT_SEAL,
			      &seal));
}

static void report(struct step *step, struct ql_finding finding)
{
	ql_report_at(step->continuity, finding, step->seal->stream, step->seal->segment);
}

static void settle(const struct ql_continuity *continuity, struct ql_suspicion *suspicion,
		   bool is_excused)
{
	struct ql_finding *finding = &suspicion->damage.finding;
	const bool is_absent = finding->was_discarded || finding->was_unsynced;

	/* Segments that turned up later were moved, and that has a finding of its own. */
	if (finding->cause == QL_CAUSE_SKIPPED_SEGMENTS &&
	    ql_ranges_overlap(&suspicion->stream->sealed, finding->expected, finding->found) ==
		    finding->found - finding->expected)
		return;
	if (is_excused && suspicion->damage.has_wrong_trailer && !is_absent) {
		finding->kind = QL_ALTERED;
		finding->cause = QL_CAUSE_TRAILER;
	} else if (is_excused || is_absent) {
		finding->kind = QL_LOST;
		finding->stamps_are_grouped = false;
	}
	ql_report_at(continuity, *finding, suspicion->stream, suspicion->segment);
}

/* Settles those that were found at the host's seal number last, or before. */
static void settle_through(const struct ql_continuity *continuity, struct ql_history *history,
			   uint64_t last, bool is_excused)
{
	while (history->suspicions && history->suspicions->seals <= last) {
		struct ql_suspicion *suspicion = history->suspicions;

		history->suspicions = suspicion->next;
		settle(continuity, suspicion, is_excused);
		free(suspicion);
	}
}

static bool is_stated(const struct ql_suspicion *suspicion,
		      const struct ql_discard_statement *statement)
{
	const struct ql_finding *finding = &suspicion->damage.finding;
	const bool skips = finding->cause == QL_CAUSE_SKIPPED_SEGMENTS;

	return suspicion->only_lacks_lines &&
	       statement->first <= (skips ? finding->expected : suspicion->segment) &&
	       statement->last >= suspicion->segment - skips;
}

/* The damage stays in its queue, so that findings keep the log's order. */
static void hear_statements(struct step *step)
{
	for (size_t i = 0; i < step->segment->statement_count; i++)
		for (struct ql_suspicion *each = step->history->suspicions; each; each = each->next)
			each->damage.finding.was_discarded |=
				each->stream == step->seal->stream &&
				is_stated(each, &step->segment->statements[i]);
}

/*
 * auditd does not sync the file that it rotates, so a power cut just after that can keep the new
 * file and lose the old one's end. An intruder gains nothing by posing as this: with a faked crash,
 * all of the stream's end could be cut. But a seal leaves the host only once the log is synced, so
 * one that did, from the damaged segment on, shows that it was no accident.
 */
static void hear_of_crash(const struct step *step, const struct ql_stream *stream)
{
	const struct ql_sighting *answer = &step->history->answer;

	for (struct ql_suspicion *each = step->history->suspicions; each; each = each->next)
		each->damage.finding.was_unsynced |=
			each->stream == stream && each->only_lacks_lines &&
			each->follows_rotation &&
			ql_attested_from(stream, each->segment) == stream->attested_count &&
			(answer->stream != stream || answer->segment < each->segment);
}

static void suspect(struct step *step, struct ql_damage damage, bool only_lacks_lines)
{
	struct ql_history *history = step->history;
	struct ql_suspicion suspicion = {
		.damage = damage,
		.stream = step->seal->stream,
		.seals = step->host->seals,
		.segment = step->seal->segment,
		.only_lacks_lines = only_lacks_lines,
		.follows_rotation = history->latest.stream && history->latest.place.input != QL_NONE &&
			history->latest.place.input != step->seal->place.input,
	}, *kept = step->is_excused ? NULL : malloc(sizeof(*kept));

	if (!kept) {
		settle(step->continuity, &suspicion, step->is_excused);
		return;
	}
	*kept = suspicion;
	if (history->suspicions)
		history->last_suspicion->next = kept;
	else
		history->suspicions = kept;
	history->last_suspicion = kept;
}

/* From the earlier seal to this one, where both are in the logs. */
static struct ql_finding finding_since(const struct step *step, enum ql_kind kind,
				       enum ql_cause cause, const struct ql_sighting *earlier)
{
	struct ql_finding finding = ql_finding_at(kind, cause, step->seal);

	finding.hole = step->segment->hole;
	if (earlier->stream && earlier->place.input != QL_NONE) {
		finding.place = earlier->place;
		ql_place_extend(&finding.place, &step->segment->place);
	}
	return finding;
}

/* Only a seal that is newer than all before can raise a counter: a replay must excuse nothing. */
static void follow_counters(struct step *step)
{
	struct ql_stream *stream = step->seal->stream;
	const struct ql_seal *fields = step->fields;

	if (fields->faults > stream->faults) {
		step->host->faults += fields->faults - stream->faults;
		stream->faults = fields->faults;
		step->history->seals_at_last_rise = step->host->seals;
		settle_through(step->continuity, step->history, UINT64_MAX, true);
	}
	if (fields->dropped > stream->dropped) {
		struct ql_finding finding = ql_finding_at(QL_LOST, QL_CAUSE_DROPPED, step->seal);

		finding.place = step->segment->place;
		finding.expected = stream->dropped;
		finding.found = fields->dropped;
		report(step, finding);
		step->host->dropped += fields->dropped - stream->dropped;
		stream->dropped = fields->dropped;
	}
}

static struct ql_finding unsealed_finding(const struct ql_continuity *continuity,
					  const struct ql_sighting *seal,
					  const struct ql_interlude *interlude)
{
	struct ql_finding finding = ql_finding_at(QL_UNSEALED, QL_CAUSE_UNSIGNED_RECORDS, seal);

	if (interlude->lines.count)
		finding.place = interlude->lines.place;
	if (continuity->histories[finding.host].latest.closes)
		finding.cause = continuity->evidence->dialect->after_close;
	else if (finding.place.has_bytes)
		finding.cause = QL_CAUSE_UNSEALED_BYTES;
	finding.found = finding.cause == QL_CAUSE_UNSEALED_BYTES ? interlude->unproven.size :
								   interlude->unproven.records;
	return finding;
}

/* Unsigned records get a finding of their own where no other speaks of them. */
static void check_unsealed(struct step *step, unsigned int breaks)
{
	const struct ql_sighting *latest = &step->history->latest;
	const unsigned int explained =
		QL_BREAK_DROPPED | QL_BREAK_UNCLOSED | QL_BREAK_SKIPPED | QL_BREAK_ORDER;

	if ((breaks & QL_BREAK_UNSIGNED) && !(breaks & explained) && !step->segment->damage_count &&
	    step->host->findings == step->history->findings_at_latest)
		report(step,
		       unsealed_finding(step->continuity, latest->stream ? latest : step->seal,
					&step->segment->before));
}

static void leave_stream(struct step *step)
{
	const struct ql_sighting *before = &step->history->newest;
	const struct ql_stream *stream = step->seal->stream;
	struct ql_gap gap = {
		.before = ql_sighting_position(before),
		.after = ql_sighting_position(step->seal),
		.closed = before->closes,
		.records = step->history->uncovered.count,
	};
	const struct ql_range next = ql_evidence_next_streams(
		step->continuity->evidence, before->stream, before->segment, before->closes);
	char text[QL_HOST_TEXT_SIZE];
	struct ql_finding finding;

	ql_timeline_gap(step->result, step->host, &gap);
	if (!before->closes) {
		hear_of_crash(step, before->stream);
		finding = finding_since(step, QL_UNCLOSED, QL_CAUSE_NO_CLOSE, before);
		finding.position = gap.before;
		finding.other = gap.after;
		finding.has_other = true;
		report(step, finding);
	}
	if (stream->enrolment != before->stream->enrolment) {
		finding = ql_finding_at(QL_OPEN_START, QL_CAUSE_HOST_CHANGED, step->seal);
		finding.text = strdup(ql_host_text(text, before->stream->enrolment->line.name,
						   before->stream->enrolment->line.id));
		report(step, finding);
	} else if (stream->number >= next.end) {
		finding = finding_since(step, QL_MISSING_STREAM, QL_CAUSE_SKIPPED_STREAMS, before);
		finding.expected = next.start;
		finding.found = stream->number;
		report(step, finding);
	}
}

static void advance(struct step *step)
{
	const struct ql_sighting *before = &step->history->newest;
	uint64_t expected = before->stream == step->seal->stream ? before->segment + 1 : 0;
	struct ql_damage skip;

	if (before->stream != step->seal->stream)
		leave_stream(step);
	if (step->seal->segment == expected)
		return;
	skip = (struct ql_damage){ .finding = finding_since(step, QL_MISSING,
							    QL_CAUSE_SKIPPED_SEGMENTS, before) };
	skip.finding.expected = expected;
	skip.finding.found = step->seal->segment;
	suspect(step, skip, !step->segment->has_changed_lines);
	ql_timeline_add(step->result, step->host,
			(struct ql_span){ .state = QL_SPAN_DAMAGED,
					  .first_time = before->place.last_time,
					  .last_time = step->segment->place.first_time });
}

static void fall_back(struct step *step)
{
	const struct ql_sighting *seal = step->seal, *newest = &step->history->newest;
	struct ql_finding finding = ql_finding_at(QL_DUPLICATE, QL_CAUSE_SEGMENT_TWICE, seal);

	finding.place = step->segment->place;
	finding.hole = step->segment->hole;
	step->segment->state = QL_SPAN_DAMAGED;
	if (ql_ranges_overlap(&seal->stream->sealed, seal->segment, seal->segment + 1)) {
		report(step, finding);
		return;
	}
	/* Two roots for one number are reported once, and not again at each seal. */
	if (newest->stream != seal->stream &&
	    !ql_compare_positions(newest->stream, 0, seal->stream, 0))
		return;
	finding.kind = QL_REORDERED;
	finding.cause = QL_CAUSE_SEAL_ORDER;
	finding.other = ql_sighting_position(newest);
	finding.has_other = true;
	suspect(step, (struct ql_damage){ .finding = finding }, false);
}

static void resume_from(struct step *step, const struct ql_receipt_seal *receipt)
{
	struct ql_sighting seal = {
		.stream = receipt->stream,
		.segment = receipt->seal.segment,
		.closes = receipt->seal.why == QL_WHY_CLOSE,
		.node = step->seal->node,
		.place = QL_NOWHERE,
	};

	seal.place.last_time = receipt->time;
	step->history->newest = step->history->latest = seal;
	receipt->stream->faults = receipt->seal.faults;
	receipt->stream->dropped = receipt->seal.dropped;
	step->host->start_proof = QL_PROOF_RECEIPT;
	step->host->from = receipt->time;
}

static void begin(struct step *step)
{
	const struct ql_receipt_seal *receipt =
		ql_continuity_receipt_before(step->continuity, step->seal);
	struct ql_stream *stream = step->seal->stream;

	if (receipt && step->segment->whole) {
		resume_from(step, receipt);
	} else if (step->fields->why != QL_WHY_OPEN) {
		stream->faults = step->fields->faults;
		stream->dropped = step->fields->dropped;
	}
	step->history->first = step->history->oldest = *step->seal;
	step->host->present = true;
}

static void collect_proofs(struct step *step)
{
	const struct ql_sighting *seal = step->seal;
	const struct ql_attested *attested = ql_evidence_match(seal->stream, step->segment->claim);
	const struct ql_receipt_seal *receipt =
		ql_evidence_receipt(step->continuity->evidence, seal->stream->enrolment->host);
	const char *nonce = step->continuity->nonce;
	struct ql_host_result *host = step->host;

	if (!host->from && step->segment->state == QL_SPAN_AUTHENTIC)
		host->from = step->segment->place.first_time;
	if (step->segment->whole && seal->stream->enrolment->is_first && !seal->stream->number &&
	    !seal->segment)
		host->start_proof = QL_PROOF_ENROLMENT;
	if (!host->start_proof && attested && attested->in_receipt && receipt &&
	    receipt->stream == seal->stream && receipt->seal.segment == seal->segment) {
		host->start_proof = QL_PROOF_RECEIPT;
		host->from = receipt->time;
	}
	if (nonce && seal->stream->enrolment->is_last && strcmp(nonce, step->fields->nonce) == 0)
		step->history->answer = *seal;
}

static void become_newest(struct step *step)
{
	const struct ql_record *text = &step->segment->claim->text;
	struct ql_host_result *host = step->host;

	step->history->newest = *step->seal;
	host->tags = step->fields->tags;
	host->node = step->seal->node;
	host->last_spot = (struct ql_spot){ step->seal->place.input, step->seal->place.last_line,
					    step->segment->claim->offset };
	if (!host->last_seal)
		host->last_seal = malloc(QL_SEAL_TEXT_MAX + 1);
	if (host->last_seal)
		snprintf(host->last_seal, QL_SEAL_TEXT_MAX + 1, "%.*s", (int)text->length,
			 text->text);
	else
		ql_ledger_no_memory(step->result);
}

static void judge(struct step *step, bool is_newest, unsigned int breaks)
{
	struct ql_history *history = step->history;
	uint64_t seals = step->host->seals;

	check_unsealed(step, breaks);
	if (is_newest)
		follow_counters(step);
	step->is_excused = history->seals_at_last_rise && seals - history->seals_at_last_rise <= 1;
	if (seals > QL_FAULT_REACH)
		settle_through(step->continuity, history, seals - QL_FAULT_REACH, false);
	if (!is_newest)
		fall_back(step);
	else if (history->newest.stream)
		advance(step);
	for (size_t i = 0; i < step->segment->damage_count; i++)
		suspect(step, step->segment->damages[i], !step->segment->has_changed_lines);
	hear_statements(step);
}

static void draw(const struct step *step)
{
	const struct ql_segment *segment = step->segment;
	const struct ql_span whole = { segment->state, segment->place.first_time,
				       segment->place.last_time, segment->records };
	const bool has_pieces = segment->piece_count && segment->state == QL_SPAN_AUTHENTIC;

	for (size_t i = 0; i < (has_pieces ? segment->piece_count : 1); i++)
		ql_timeline_add(step->result, step->host, has_pieces ? segment->pieces[i] : whole);
}

void ql_continuity_add(struct ql_continuity *continuity, struct ql_segment *segment,
		       unsigned int breaks)
{
	const struct ql_sighting *seal = &segment->seal;
	struct ql_result *result = continuity->keyring->result;
	struct ql_history *history = &continuity->histories[seal->stream->enrolment->host];
	struct step step = {
		.continuity = continuity,
		.result = result,
		.history = history,
		.host = &result->hosts[seal->stream->enrolment->host],
		.segment = segment,
		.seal = seal,
		.fields = &segment->claim->seal,
	};
	bool is_newest;

	if (!step.host->seals++)
		begin(&step);
	step.host->streams += !seal->stream->sealed.count;
	ql_check_root(continuity->keyring, seal->stream, seal->segment, seal->node, &seal->place);
	is_newest = !history->newest.stream || compare(seal, &history->newest) > 0;
	judge(&step, is_newest, breaks);
	collect_proofs(&step);
	draw(&step);
	ql_keyring_note(continuity->keyring, &seal->stream->sealed, seal->segment,
			seal->segment + 1);
	if (is_newest)
		become_newest(&step);
	if (compare(seal, &history->oldest) < 0)
		history->oldest = *seal;
	history->latest = *seal;
	history->uncovered.count = 0;
	history->findings_at_latest = step.host->findings;
	history->tail = (struct ql_interlude){ 0 };
}

void ql_continuity_uncovered(struct ql_continuity *continuity, size_t host,
			     const struct ql_extent *records)
{
	struct ql_result *result = continuity->keyring->result;

	if (!records->count)
		return;
	ql_extent_join(&continuity->histories[host].uncovered, records);
	ql_timeline_add(result, &result->hosts[host],
			(struct ql_span){ QL_SPAN_UNPROVEN, records->place.first_time,
					  records->place.last_time, records->count });
}

void ql_continuity_finish(struct ql_continuity *continuity)
{
	struct ql_result *result = continuity->keyring->result;

	for (size_t i = 0; i < result->host_count; i++) {
		struct ql_history *history = &continuity->histories[i];

		settle_through(continuity, history, UINT64_MAX, false);
		if (!result->stopped_early && history->tail.lines.count && history->latest.stream &&
		    !ql_gate_ask(continuity->evidence->gate, i, QL_ABOUT_TAIL, NULL))
			ql_report(result,
				  unsealed_finding(continuity, &history->latest, &history->tail),
				  QL_LEAVE_REFUSED);
	}
}
