/* SPDX-License-Identifier: MIT */
/* Hands a host's receipt and witness seals to a verification, and notes which lead its logs. */
#ifndef QL_VERIFIER_FLEET_AUDIT_ATTEST_H
#define QL_VERIFIER_FLEET_AUDIT_ATTEST_H

#include "verifier/fleet/audit/run.h"
#include "verifier/judge/session.h"

/* Enters the inputs that stand for the state and the witnesses. Returns the first. */
size_t ql_attest_inputs(const struct ql_audit_run *run, struct ql_result *result,
			size_t *witnesses);
/* Hands out a pile of new witness seals. If it cannot be read, that stops the verification. */
void ql_attest_news(const struct ql_audit_run *run, size_t pile, struct ql_result *result,
		    ql_spool_fn *take, void *context);

/* For the audit log. receipts and witnesses are inputs of the session's result, with those roles. */
void ql_attest(const struct ql_audit_run *run, struct ql_job *job, struct ql_session *session,
	       size_t receipts, size_t witnesses);

struct ql_stream_end ql_stream_end_of(const struct ql_stream *stream, uint64_t end);

#endif
