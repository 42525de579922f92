// SPDX-License-Identifier: MIT
#include "verifier/audit/incident/incident.h"

#include <stdlib.h>

#include "verifier/audit/incident/watch.h"
#include "verifier/result/ledger.h"

#define INTERLEAVING 8U

struct ql_host_trail {
	struct ql_holes holes;
	struct ql_watch watch;
	bool is_same_boot; /* as the stream before, until this one's first seal */
};

/* NULL once the run has stopped. */
static __attribute__((noinline)) struct ql_host_trail *add_trail(struct ql_incident *incident,
								 size_t host)
{
	struct ql_session *session = incident->session;
	struct ql_host_trail *trail;

	if (!incident->trails)
		incident->trails = calloc(session->result->host_count, sizeof(void *));
	trail = incident->trails ? calloc(1, sizeof(*trail)) : NULL;
	if (!trail) {
		ql_ledger_no_memory(session->result);
		return NULL;
	}
	trail->holes.session = trail->watch.session = session;
	trail->holes.host = trail->watch.host = host;
	trail->holes.closed = &incident->counts;
	return incident->trails[host] = trail;
}

static inline struct ql_host_trail *trail_of(struct ql_incident *incident, size_t host)
{
	return incident->trails && incident->trails[host] ? incident->trails[host] :
							    add_trail(incident, host);
}

/* Of the last authentic record, or else of the last seal. */
static bool last_serial(const struct ql_recent *recent, uint32_t *serial)
{
	struct ql_stamp stamp;
	bool is_record = false, is_found = false;

	for (size_t back = 0; !is_record && ql_recent_stamp(recent, back, &stamp, &is_record);
	     back++) {
		if (is_record || !is_found)
			*serial = (uint32_t)stamp.serial;
		is_found = true;
	}
	return is_found;
}

/* A boot counts from 1 again. No clock is asked: an intruder can set it. */
static bool goes_on_counting(const struct ql_recent *recent, const struct ql_record *first)
{
	struct ql_stamp stamp;
	uint32_t last, next;

	if (first->type == AUDIT_KERNEL || !last_serial(recent, &last) ||
	    !ql_stamp_parse(first->text, first->length, &stamp))
		return false;
	next = (uint32_t)stamp.serial;
	if (next > last)
		return true;
	/* The counter has wrapped, or an event lies on both sides of the close. */
	return last - next > UINT32_MAX - QL_SEGMENT_MAX ||
	       (last - next < INTERLEAVING && next > 2 * INTERLEAVING);
}

/* first is the stream's very first record or seal, if that is what comes. */
static void turn_to(struct ql_host_trail *trail, const struct ql_stream *stream,
		    const struct ql_record *first)
{
	const struct ql_stream *before = trail->holes.stream;

	if (stream == before)
		return;
	trail->is_same_boot = first && before && stream->number == before->number + 1 &&
			      goes_on_counting(&trail->holes.recent, first);
	ql_holes_turn_to(&trail->holes, stream);
	if (trail->is_same_boot)
		return;
	ql_logins_reset(&trail->holes.logins);
	trail->holes.records_to_search = 0;
	ql_watch_reboot(&trail->watch);
}

void ql_incident_announce(struct ql_incident *incident, const struct ql_segment *segment,
			  uint64_t lines)
{
	struct ql_host_trail *trail = trail_of(incident, segment->seal.stream->enrolment->host);

	if (trail)
		ql_holes_announce(&trail->holes, segment, lines);
}

static bool wants_every_record(const struct ql_host_trail *trail)
{
	return trail->holes.is_open || trail->holes.records_to_search || trail->watch.is_off;
}

static void see(struct ql_host_trail *trail, const struct ql_proven_run *run, size_t at)
{
	const struct ql_record *record = &run->records[at];
	struct ql_holes *holes = &trail->holes;

	if (holes->is_open)
		ql_holes_record(holes, run, at);
	holes->segment = run->segment;
	holes->index = run->index + (uint32_t)at + 1;
	if (ql_type_is_about_login(record->type) ||
	    ((holes->records_to_search || holes->is_open) && !ql_type_is_auxiliary(record->type)))
		ql_logins_see(&holes->logins, record);
	holes->records_to_search -= holes->records_to_search > 0;
	if (record->type == AUDIT_CONFIG_CHANGE || trail->watch.is_off)
		ql_watch_see(&trail->watch, run, at);
}

/*
 * Passes over records up to the next CONFIG_CHANGE, and returns its number. This runs for every
 * record of an intact log, so a type's low byte rules nearly all of them out.
 */
static size_t skim(struct ql_logins *logins, const struct ql_record *records, size_t first,
		   size_t count)
{
	static const uint8_t may_matter[256] = {
		[AUDIT_LOGIN & 0xff] = true,	   [AUDIT_USER_START & 0xff] = true,
		[AUDIT_USER_END & 0xff] = true,	   [AUDIT_USER_LOGIN & 0xff] = true,
		[AUDIT_USER_LOGOUT & 0xff] = true, [AUDIT_CONFIG_CHANGE & 0xff] = true,
	};
	const struct ql_record *record = records + first, *end = records + count;
	struct ql_skim skimmed;

	skimmed.count = 0;
	for (; record < end; record++) {
		while (end - record > 4 &&
		       !(may_matter[record[0].type & 0xff] | may_matter[record[1].type & 0xff] |
			 may_matter[record[2].type & 0xff] | may_matter[record[3].type & 0xff]))
			record += 4;
		while (end - record > 1 && !may_matter[record->type & 0xff])
			record++;
		if (record->type == AUDIT_CONFIG_CHANGE)
			break;
		if (ql_type_is_about_login(record->type))
			ql_logins_skim(logins, &skimmed, record);
	}
	if (skimmed.count)
		ql_logins_flush(logins, &skimmed);
	return (size_t)(record - records);
}

void ql_incident_authentic(struct ql_incident *incident, const struct ql_proven_run *run)
{
	struct ql_host_trail *trail = trail_of(incident, run->stream->enrolment->host);
	const struct ql_record *records = run->records;
	const size_t count = run->count;

	if (!trail)
		return;
	turn_to(trail, run->stream, !run->segment && run->index == 1 ? records : NULL);
	for (size_t at = 0; at < count; at++) {
		if (!wants_every_record(trail))
			at = skim(&trail->holes.logins, records, at, count);
		if (at < count)
			see(trail, run, at);
	}
	trail->holes.segment = run->segment;
	trail->holes.index = run->index + (uint32_t)count;
	ql_recent_add_records(&trail->holes.recent, run);
}

void ql_incident_unproven(struct ql_incident *incident, size_t host, const struct ql_stream *stream,
			  const struct ql_record *line, const struct ql_origin *origin)
{
	struct ql_host_trail *trail = trail_of(incident, host);

	if (!trail)
		return;
	/* Where the seals between two boots are gone, only its serial tells whose a line is. */
	if (trail->holes.turn == QL_AFTER_LEAP && ql_record_time(line) &&
	    !ql_serials_go_on(&trail->holes.serials, ql_record_serial(line)))
		turn_to(trail, trail->holes.announced, NULL);
	else if (stream && trail->holes.turn != QL_AFTER_LEAP)
		turn_to(trail, stream, NULL);
	/* A host honestly logs a little between a close and the next stream. */
	if (stream || trail->holes.turn != QL_IN_TURN || trail->holes.site == QL_HOLE_AT_END)
		ql_holes_unproven(&trail->holes, line, origin);
}

void ql_incident_seal(struct ql_incident *incident, struct ql_segment *segment,
		      const struct ql_stretch_found *stretch)
{
	const struct ql_sighting *seal = &segment->seal;
	const size_t host = seal->stream->enrolment->host;
	const struct ql_sighting *newest = &incident->session->continuity.histories[host].newest;
	struct ql_host_trail *trail = trail_of(incident, host);

	if (!trail)
		return;
	turn_to(trail, seal->stream,
		!seal->segment && !segment->claim->seal.records ? &segment->claim->text : NULL);
	if (trail->is_same_boot && trail->holes.turn == QL_IN_TURN)
		ql_watch_reopened(&trail->watch, newest, seal);
	trail->is_same_boot = false;
	ql_holes_seal(&trail->holes, segment, stretch);
	ql_watch_seal(&trail->watch, segment);
}

static bool index_streams(struct ql_incident *incident)
{
	return !incident->session->result->stopped_early &&
	       (incident->streams.items || ql_streams_index(&incident->streams, incident->session));
}

void ql_incident_announce_end(struct ql_incident *incident, size_t host, uint64_t lines)
{
	const struct ql_continuity *continuity = &incident->session->continuity;
	const struct ql_history *history = &continuity->histories[host];
	struct ql_host_trail *trail = trail_of(incident, host);
	struct ql_lacking lacking;

	if (!trail || !index_streams(incident))
		return;
	lacking = ql_streams_lacking(&incident->streams, host,
				     &(struct ql_reach){ .first_stream = history->newest.stream,
							 .first = history->newest.segment + 1 });
	if (lacking.attested || (continuity->nonce && !history->answer.stream))
		ql_holes_announce_cut(&trail->holes, &lacking, lines);
}

void ql_incident_conclude(struct ql_incident *incident)
{
	struct ql_session *session = incident->session;

	for (size_t i = 0; incident->trails && i < session->result->host_count; i++) {
		if (!incident->trails[i])
			continue;
		ql_holes_conclude(&incident->trails[i]->holes);
		ql_watch_conclude(&incident->trails[i]->watch);
		free(incident->trails[i]);
	}
	if (index_streams(incident))
		ql_cuts_conclude(session, &incident->streams, incident->counts.items,
				 incident->counts.count);
	free(incident->trails);
	free(incident->counts.items);
	free(incident->streams.items);
	free(incident->streams.starts);
}
