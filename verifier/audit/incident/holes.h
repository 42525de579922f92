/* SPDX-License-Identifier: MIT */
/*
 * Follows one host's log, and describes its holes. Each seal is announced before the lines that
 * precede it are judged, so a hole is open by the time that they come. It closes once a sound
 * segment and a few more records have followed. Memory is fixed, however long a hole is.
 */
#ifndef QL_VERIFIER_AUDIT_INCIDENT_HOLES_H
#define QL_VERIFIER_AUDIT_INCIDENT_HOLES_H

#include "verifier/audit/incident/logins.h"
#include "verifier/audit/incident/proven.h"
#include "verifier/audit/incident/recent.h"
#include "verifier/audit/incident/serials.h"
#include "verifier/audit/incident/toll.h"
#include "verifier/judge/session.h"

/* What the diagnosis found among the lines since the last seal. */
struct ql_stretch_found {
	uint64_t lines;
	struct ql_toll toll;
	uint64_t strayed;
	unsigned int signs;
};

/* The counts of all hosts' listed holes. */
struct ql_counts {
	struct ql_count *items;
	size_t count;
};

/* Set the first three, and zero the rest. */
struct ql_holes {
	struct ql_session *session;
	size_t host;
	struct ql_counts *closed;

	struct ql_recent recent;
	struct ql_logins logins;
	uint64_t records_to_search; /* behind a hole, for sessions that turn up */
	uint64_t events_before_stream; /* so many of the recent ones were of another */
	bool has_floor;
	uint32_t floor; /* the last serial of which an earlier hole speaks */

	/* Where the next authentic record belongs. */
	const struct ql_stream *stream;
	uint64_t segment;
	uint32_t index;

	/* The stretch up to the seal that was announced. */
	enum { QL_IN_TURN, QL_AFTER_LEAP, QL_OUT_OF_TURN } turn;
	const struct ql_stream *announced;
	bool is_disturbed, has_unproven_lines;

	/* The hole that is open. */
	bool is_open, is_broken, is_crossed, has_recovered;
	enum ql_hole_site site;
	struct ql_count count;
	struct ql_serials serials;
	uint64_t room; /* at most so many lines are gone */
	uint64_t sequel; /* authentic records since it last broke */
};

void ql_holes_announce(struct ql_holes *holes, const struct ql_segment *segment, uint64_t lines);
/* The lines from here on are of another stream. */
void ql_holes_turn_to(struct ql_holes *holes, const struct ql_stream *stream);
/* Record number at of the run, while a hole is open. */
void ql_holes_record(struct ql_holes *holes, const struct ql_proven_run *run, size_t at);
void ql_holes_unproven(struct ql_holes *holes, const struct ql_record *line,
		       const struct ql_origin *origin);
/* Ties the segment and its findings to the hole. */
void ql_holes_seal(struct ql_holes *holes, struct ql_segment *segment,
		   const struct ql_stretch_found *stretch);

/* Announces that the log is cut behind its last seal, which so many lines follow. */
void ql_holes_announce_cut(struct ql_holes *holes, const struct ql_lacking *lacking,
			   uint64_t lines);
void ql_holes_conclude(struct ql_holes *holes);

#endif
