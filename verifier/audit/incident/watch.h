/* SPDX-License-Identifier: MIT */
/*
 * Whether one host was being watched: its lapses, from its authentic records and genuine seals.
 * A lapse never opens the gate. With options->max_gap, one that lasts longer is a finding.
 */
#ifndef QL_VERIFIER_AUDIT_INCIDENT_WATCH_H
#define QL_VERIFIER_AUDIT_INCIDENT_WATCH_H

#include "verifier/audit/incident/proven.h"
#include "verifier/judge/session.h"
#include "verifier/result/lapse.h"

#define QL_PIECES_MAX 8U /* of one segment's time; the last takes all further changes */

/* Set the first two, and zero the rest. */
struct ql_watch {
	struct ql_session *session;
	size_t host;
	bool is_off; /* then every record matters, and otherwise only CONFIG_CHANGE */
	bool is_blind;
	ql_time last_change; /* of a rule */
	ql_time off_since;
	/* The segment that is being read, as the timeline is to draw it. */
	struct ql_span pieces[QL_PIECES_MAX];
	size_t piece_count;
	uint64_t records_drawn;
	bool was_reopened;
};

/* Record number at of the run. */
void ql_watch_see(struct ql_watch *watch, const struct ql_proven_run *run, size_t at);
/* The kernel starts with its own settings, whatever the last boot changed. */
void ql_watch_reboot(struct ql_watch *watch);
/* The first seal of a stream that follows the close without a reboot. */
void ql_watch_reopened(struct ql_watch *watch, const struct ql_sighting *close,
		       const struct ql_sighting *open);
/* Gives the segment its pieces, which last until the next call of any of these. */
void ql_watch_seal(struct ql_watch *watch, struct ql_segment *segment);
void ql_watch_conclude(struct ql_watch *watch);

#endif
