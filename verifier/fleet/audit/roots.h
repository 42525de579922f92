/* SPDX-License-Identifier: MIT */
/*
 * Cuts and clones over several audits. The verifier reports them root by root, as far as one run's
 * witnesses show them. Here each keeps the furthest that any audit saw, so that an acceptance
 * neither hides the next cut or clone, nor ends because a witness was pruned.
 */
#ifndef QL_VERIFIER_FLEET_AUDIT_ROOTS_H
#define QL_VERIFIER_FLEET_AUDIT_ROOTS_H

#include "verifier/fleet/audit/run.h"

/* If the finding is of a cut or a clone, sets how far its entry goes, and returns true. */
bool ql_roots_measure(const struct ql_job *job, const struct ql_finding *finding,
		      struct ql_fleet_finding *entry);
/* Whether an earlier audit found that the audit log lacks this seal, or a later one of its root. */
bool ql_cut_is_known(const struct ql_job *job, const struct ql_position *seal);

#endif
