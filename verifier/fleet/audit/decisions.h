/* SPDX-License-Identifier: MIT */
/*
 * What operators decide. Each decision is a file of its own, so it can be made during an audit. It
 * names what the operator saw, and holds for nothing else. One that cannot be read is not made.
 */
#ifndef QL_VERIFIER_FLEET_AUDIT_DECISIONS_H
#define QL_VERIFIER_FLEET_AUDIT_DECISIONS_H

#include "common/format/seal_line.h"
#include "verifier/fleet/report/results.h"

/* Each finding that the last results hold: what an operator can have seen. Free it in any case. */
bool ql_reported_findings(const char *state, struct ql_findings *reported, struct ql_error *error);
bool ql_accept(const char *state, const struct ql_fleet_finding *finding,
	       const struct ql_decision *decision, struct ql_error *error);
/* Marks those findings that are accepted as they now stand. */
void ql_apply_acceptances(const char *state, struct ql_findings *findings);

struct ql_retirement {
	struct ql_decision decision;
	struct ql_seal_text receipt, newest; /* the host's, at that time */
};

/* Fills in the seals. */
bool ql_retire(const char *state, const char *name, struct ql_retirement *retirement,
	       struct ql_error *error);
/* retirement may be NULL. */
bool ql_is_retired(const char *state, const char *name, struct ql_retirement *retirement);

#endif
