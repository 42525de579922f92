/* SPDX-License-Identifier: MIT */
/*
 * What an investigation starts from: each host's holes, and the times in which it was not watched.
 * This hears the lines as they are judged, and only describes. It tells the gate nothing, and can
 * add objections to a verdict but never take one back. An intact log costs it a look at each
 * record's type, and a copy of a few lines from the end of each segment.
 */
#ifndef QL_VERIFIER_AUDIT_INCIDENT_INCIDENT_H
#define QL_VERIFIER_AUDIT_INCIDENT_INCIDENT_H

#include "verifier/audit/incident/cuts.h"
#include "verifier/audit/incident/holes.h"

struct ql_host_trail;

/* Set session, and zero the rest. */
struct ql_incident {
	struct ql_session *session;
	struct ql_host_trail **trails; /* one for each host, or NULL */
	struct ql_counts counts;
	struct ql_streams streams;
};

/* For each genuine seal: announce it, then hand in the lines before it, and then the seal. */
void ql_incident_announce(struct ql_incident *incident, const struct ql_segment *segment,
			  uint64_t lines);
void ql_incident_authentic(struct ql_incident *incident, const struct ql_proven_run *run);
/* stream is that of the damaged segment in which the line lies, or NULL. */
void ql_incident_unproven(struct ql_incident *incident, size_t host, const struct ql_stream *stream,
			  const struct ql_record *line, const struct ql_origin *origin);
void ql_incident_seal(struct ql_incident *incident, struct ql_segment *segment,
		      const struct ql_stretch_found *stretch);

/* Before the lines behind the host's last seal are handed in. */
void ql_incident_announce_end(struct ql_incident *incident, size_t host, uint64_t lines);
/* After the session's conclusion. Also frees. */
void ql_incident_conclude(struct ql_incident *incident);

#endif
