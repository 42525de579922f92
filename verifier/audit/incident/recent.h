/* SPDX-License-Identifier: MIT */
/*
 * The last few lines of one host's stream, for describing a hole that has not been found yet. An
 * intact log passes through here whole, so bytes are only copied, and parsed once a hole opens.
 */
#ifndef QL_VERIFIER_AUDIT_INCIDENT_RECENT_H
#define QL_VERIFIER_AUDIT_INCIDENT_RECENT_H

#include "verifier/audit/incident/proven.h"
#include "verifier/result/hole.h"
#include "verifier/result/place.h"

#define QL_RECENT_STAMPS 64U
#define QL_RECENT_EVENTS 4U
#define QL_STAMP_BYTES 32U /* through a serial of ten digits */

/* All zero is none. */
struct ql_recent {
	uint8_t stamps[QL_RECENT_STAMPS][QL_STAMP_BYTES];
	bool is_record[QL_RECENT_STAMPS]; /* an authentic one */
	uint64_t stamp_count;
	struct ql_event events[QL_RECENT_EVENTS];
	uint64_t event_count;
};

void ql_recent_add_records(struct ql_recent *recent, const struct ql_proven_run *run);
/* A seal, or an unproven line. */
void ql_recent_add_other(struct ql_recent *recent, const struct ql_record *line);

/* back counts from 0, the latest. False or NULL if so many are not kept. */
bool ql_recent_stamp(const struct ql_recent *recent, size_t back, struct ql_stamp *stamp,
		     bool *is_record);
const struct ql_event *ql_recent_event(const struct ql_recent *recent, size_t back);

void ql_event_set(struct ql_event *event, struct ql_record record);

#endif
