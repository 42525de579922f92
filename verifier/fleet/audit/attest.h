/* SPDX-License-Identifier: MIT */
/* Hands a host's receipt and witness seals to a verification, and notes which lead its logs. */
#ifndef QL_VERIFIER_FLEET_AUDIT_ATTEST_H
#define QL_VERIFIER_FLEET_AUDIT_ATTEST_H

#include "verifier/fleet/audit/run.h"
#include "verifier/judge/session.h"

/* receipts and witnesses are inputs of the session's result, with those roles. */
void ql_attest(const struct ql_audit_run *run, struct ql_job *job, struct ql_session *session,
	       size_t receipts, size_t witnesses);

struct ql_stream_end ql_stream_end_of(const struct ql_stream *stream, uint64_t end);

#endif
