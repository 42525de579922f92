/* SPDX-License-Identifier: MIT */
/*
 * How a host's file logs and sealed folders stand, from audit to audit. Each has a receipt of its
 * own, and stays expected once it was seen. A witness seal is kept until the log has been checked
 * against it, so it does not matter which of the two arrives first.
 */
#ifndef QL_VERIFIER_FLEET_AUDIT_OTHER_LOGS_H
#define QL_VERIFIER_FLEET_AUDIT_OTHER_LOGS_H

#include "verifier/fleet/audit/run.h"

/* Call once the audit log is read. Moves their states on, and adds to the job's reading. */
void ql_other_logs_audit(struct ql_audit_run *run, struct ql_job *job, const char *folder);

/* Adds what holds of them for now to the reading's conditions. */
void ql_other_logs_settle(const struct ql_audit_run *run, struct ql_job *job, bool is_retired);

/* Of all that the archive has held: the latest heard, and the earliest proven_through. */
struct ql_log_state ql_other_logs_overall(const struct ql_host_state *state);

#endif
