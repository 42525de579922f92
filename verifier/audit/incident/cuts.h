/* SPDX-License-Identifier: MIT */
/*
 * What the evidence adds to each hole, once the logs are read. The judge reports the absent seals
 * of each root together, at the log's last seal. Here each is counted in the hole where it belongs, and
 * the findings that one cut caused become one. Only an emptied log gets a new finding.
 */
#ifndef QL_VERIFIER_AUDIT_INCIDENT_CUTS_H
#define QL_VERIFIER_AUDIT_INCIDENT_CUTS_H

#include "verifier/audit/incident/toll.h"
#include "verifier/judge/session.h"

/* All streams, by host. */
struct ql_streams {
	const struct ql_stream **items;
	size_t *starts; /* one for each host, and one more */
};

/* False once the run has stopped. Free both members. */
bool ql_streams_index(struct ql_streams *streams, struct ql_session *session);
struct ql_lacking ql_streams_lacking(const struct ql_streams *streams, size_t host,
				     const struct ql_reach *reach);

void ql_cuts_conclude(struct ql_session *session, const struct ql_streams *streams,
		      struct ql_count *counts, size_t count);

#endif
