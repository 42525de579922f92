/* SPDX-License-Identifier: MIT */
/* What operators decide. Each decision is a file of its own, so it can be made during an audit. */
#ifndef QL_VERIFIER_FLEET_AUDIT_DECISIONS_H
#define QL_VERIFIER_FLEET_AUDIT_DECISIONS_H

#include "verifier/fleet/report/results.h"

struct ql_decision {
	const char *reason;
	const char *by;
	ql_time time;
};

/* Each finding that the last results hold, by id: what an operator can have seen. */
json_t *ql_reported_findings(const char *state, struct ql_error *error);
bool ql_accept(const char *state, const json_t *finding, const struct ql_decision *decision,
	       struct ql_error *error);
/* Marks those findings that are accepted as they now stand. */
void ql_apply_acceptances(const char *state, json_t *findings);

/* Returns the retirement, or NULL. */
json_t *ql_retire(const char *state, const char *name, const struct ql_decision *decision,
		  struct ql_error *error);
/* NULL unless the host was retired. */
json_t *ql_retirement_of(const char *state, const char *name);

#endif
