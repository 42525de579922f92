/* SPDX-License-Identifier: MIT */
/* What a reading means for a host: whether to believe it, and how the host then stands. */
#ifndef QL_VERIFIER_FLEET_AUDIT_HOST_STATUS_H
#define QL_VERIFIER_FLEET_AUDIT_HOST_STATUS_H

#include "verifier/fleet/audit/run.h"
#include "verifier/fleet/audit/snapshot.h"

/* Whether the reading began at the receipt's seal or before, or had no need to. */
bool ql_reading_is_anchored(const struct ql_audit_run *run, const struct ql_job *job);
/* Whether it holds a new accusation, or something that only the older logs can settle. */
bool ql_reading_is_doubtful(const struct ql_job *job);
bool ql_reading_advances(const struct ql_job *job);
/* Whether, with nothing new in its logs, the host is about to be called silent or behind. */
bool ql_reading_raises_alarm(const struct ql_audit_run *run, const struct ql_job *job);
/*
 * If all that shut the gate are further breaks of findings that were reported before, lists them.
 * Then the logs must be read again, for only the gate can say that the list now suffices.
 */
bool ql_reading_completes_list(struct ql_job *job);
/* If its news may come from logs that were being rewritten, leaves them to the next audit. */
void ql_reading_put_off(struct ql_audit_run *run, struct ql_job *job, enum ql_stir stir);

/* Moves the job's state on by its reading, and adds the host and its findings to the results. */
void ql_host_status_settle(struct ql_audit_run *run, struct ql_job *job);
/* Adds a host whose state is not to be touched, with the reason. */
void ql_host_status_refuse(struct ql_audit_run *run, const struct ql_job *job,
			   const struct ql_error *error);

#endif
