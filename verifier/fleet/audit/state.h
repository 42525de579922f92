/* SPDX-License-Identifier: MIT */
/* What the audit remembers of one host. Receipt and findings share a file, and so move together. */
#ifndef QL_VERIFIER_FLEET_AUDIT_STATE_H
#define QL_VERIFIER_FLEET_AUDIT_STATE_H

#include "common/format/seal_line.h"
#include "verifier/fleet/audit/bookmark.h"
#include "verifier/fleet/report/values.h"

struct ql_host_state {
	struct ql_seal_text receipt; /* empty before the first genuine seal */
	struct ql_bookmark bookmark; /* of the receipt's line */
	bool is_active; /* in a combined log: its receipt moved when any last did */
	bool is_absent;
	bool needs_whole; /* reading from the start failed, and is still owed */
	char nonce[QL_NONCE_MAX + 1]; /* the last that was judged */

	/* By the auditor's clock. */
	ql_time checked;
	ql_time full_check;
	ql_time heard; /* a seal newer than all before, anywhere */
	ql_time advanced; /* the receipt */
	ql_time proven; /* an end, further on than before */
	/* By the host's. */
	ql_time held_from;
	ql_time proven_through;

	json_t *ahead; /* witness seals that are newer than the receipt, oldest first */
	json_t *streams; /* the last few in the logs, each with its last segment */
	json_t *findings; /* by id */
};

/* Without a file, the state is empty. Free it also after a failure. */
bool ql_host_state_load(struct ql_host_state *state, const char *folder, const char *name,
			struct ql_error *error);
json_t *ql_host_state_pack(const struct ql_host_state *state, const char *name);
/* A time that a wrong clock once put in the future would keep every alarm off until then. */
void ql_host_state_clamp(struct ql_host_state *state, ql_time now);
void ql_host_state_free(struct ql_host_state *state);

/* The newest seal that is known, from the logs or a witness; "" for none. */
const char *ql_host_state_newest(const struct ql_host_state *state);

#endif
