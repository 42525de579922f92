/* SPDX-License-Identifier: MIT */
/* One verification: of a host's folder, or of a combined log. It changes no host's state. */
#ifndef QL_VERIFIER_FLEET_AUDIT_PASS_H
#define QL_VERIFIER_FLEET_AUDIT_PASS_H

#include "verifier/fleet/audit/run.h"

enum ql_reach {
	QL_FROM_ACTIVE, /* the oldest bookmark of the hosts that are active */
	QL_FROM_BOOKMARKS, /* the oldest of all */
	QL_FROM_START,
};

static inline bool ql_bookmark_counts(const struct ql_host_state *state, enum ql_reach reach)
{
	return state->bookmark.head &&
	       (reach == QL_FROM_BOOKMARKS || (reach == QL_FROM_ACTIVE && state->is_active));
}

/* Replaces each job's reading. Without a bookmark to go by, it reads from the start. */
void ql_pass(struct ql_audit_run *run, const char *path, struct ql_job *const *jobs, size_t count,
	     enum ql_reach reach);

#endif
