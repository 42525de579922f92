/* SPDX-License-Identifier: MIT */
/* What the audit remembers of a host's file logs and sealed folders. It is part of the host's file. */
#ifndef QL_VERIFIER_FLEET_AUDIT_LOG_STATE_H
#define QL_VERIFIER_FLEET_AUDIT_LOG_STATE_H

#include "verifier/fleet/report/stored.h"

#define QL_LOG_WITNESSED_KEPT 32U

/* A genuine witness seal against which the log has not been checked yet. */
struct ql_waiting_seal {
	char *text;
	ql_time seen;
};

/* Its constant texts are ql_text()'s. The times are as in a host's state. */
struct ql_log_state {
	const char *name; /* as its seals give it */
	const char *folder; /* of a sealed folder, below the host's; else NULL */
	const char *receipt; /* the newest seal that the archive has held, or NULL */
	char *breaks;
	bool is_expected; /* else only a witness has spoken of it */
	bool is_absent;
	ql_time heard, advanced, proven, proven_through;
	struct ql_waiting_seal waiting[QL_LOG_WITNESSED_KEPT + 1]; /* oldest first */
	size_t waiting_count;
};

/* All zero is empty. */
struct ql_log_states {
	struct ql_names names;
	struct ql_log_state *items; /* one for each name */
	uint64_t fingerprint; /* of the files, when the gate last opened for all; else 0 */
};

#define ql_each_log(each, logs)                            \
	for (struct ql_log_state * (each) = (logs)->items; \
	     (each) && (each) < (logs)->items + (logs)->names.count; (each)++)

/* NULL if there is none. */
struct ql_log_state *ql_log_state_get(const struct ql_log_states *logs, const char *name);
/* Adds one if there is none. Then the others may move. */
struct ql_log_state *ql_log_state_for(struct ql_log_states *logs, const char *name);
void ql_log_state_forget_waiting(struct ql_log_state *log, size_t at);

/* These two read and write the fields of a host's file. */
void ql_log_states_unpack(struct ql_log_states *logs, const json_t *file);
void ql_log_states_pack(const struct ql_log_states *logs, json_t *file);
void ql_log_states_clamp(struct ql_log_states *logs, ql_time now);
void ql_log_states_free(struct ql_log_states *logs);

#endif
