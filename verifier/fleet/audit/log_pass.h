/* SPDX-License-Identifier: MIT */
/*
 * Verifies the file logs and sealed folders of one host as `verify` does: whole, with their receipts
 * and the witnesses' seals. Findings go to the job's reading. It changes no state.
 */
#ifndef QL_VERIFIER_FLEET_AUDIT_LOG_PASS_H
#define QL_VERIFIER_FLEET_AUDIT_LOG_PASS_H

#include "verifier/fleet/audit/log_search.h"
#include "verifier/fleet/audit/run.h"

/* One log that a verification expected, if that went without a problem. */
struct ql_log_reading {
	const char *name, *folder,
		*last_seal; /* ql_text()'s. Only the first is set if it is absent */
	struct ql_position last, through;
	bool has_end;
	struct ql_gate_word gate;
};

struct ql_logs_reading {
	struct ql_log_reading *items;
	size_t count;
	bool failed; /* some verification had a problem */
	struct ql_findings problems;
	uint64_t records;
	struct ql_uncovered_lines uncovered; /* the audit log's too */
};

/* Replaces the findings that an earlier call left in the job's reading. */
struct ql_logs_reading ql_logs_pass(struct ql_audit_run *run, struct ql_job *job,
				    const char *folder, const struct ql_found_logs *found);
void ql_logs_reading_free(struct ql_logs_reading *reading);
/* Takes the findings of all logs but the audit log out of the job's reading. */
void ql_logs_drop_findings(struct ql_job *job);

/* Calls take for each genuine seal of a file log or a sealed folder that the witnesses brought. */
typedef void ql_log_seal_fn(void *context, const char *log, const char *seal);
bool ql_logs_each_witnessed(const struct ql_audit_run *run, const struct ql_job *job,
			    ql_log_seal_fn *take, void *context);

#endif
