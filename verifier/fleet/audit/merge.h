/* SPDX-License-Identifier: MIT */
/* Joins the results of several audits, and says what is missing from them, doubled or stale. */
#ifndef QL_VERIFIER_FLEET_AUDIT_MERGE_H
#define QL_VERIFIER_FLEET_AUDIT_MERGE_H

#include "verifier/fleet/audit/roster.h"
#include "verifier/fleet/report/results.h"

/* Adds to merged, and settles it. Each audit must have begun at `after` or later. */
void ql_merge(struct ql_results *merged, const struct ql_roster *roster, const char *const *paths,
	      size_t count, ql_time after);

#endif
