/* SPDX-License-Identifier: MIT */
/*
 * Cuts and clones, root by root. The verifier names only a host's newest absent seal, and not which
 * roots share a number, so accepting its finding would hide the next cut or clone.
 */
#ifndef QL_VERIFIER_FLEET_AUDIT_ROOTS_H
#define QL_VERIFIER_FLEET_AUDIT_ROOTS_H

#include "verifier/fleet/audit/run.h"
#include "verifier/judge/evidence.h"

/* The part of the verifier's finding of absent or contradicted seals that is this root's, if any. */
bool ql_cut_of_root(const struct ql_job *job, const struct ql_result *result,
		    const struct ql_finding *finding, const struct ql_stream *stream,
		    struct ql_fleet_finding *cut);
/* Whether an earlier audit found that the logs lack this segment, or a later one, of this root. */
bool ql_cut_is_known(const struct ql_job *job, const struct ql_stream *stream, uint64_t segment);

/* If the reading found two roots for the stream's number, counts this one among them. */
void ql_clone_count_root(struct ql_job *job, const struct ql_stream *stream);

#endif
