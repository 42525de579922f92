/* SPDX-License-Identifier: MIT */
/*
 * Takes from a finished verification what starts an investigation: when each host was not watched,
 * and what surrounds each hole. Neither changes a verdict.
 */
#ifndef QL_VERIFIER_FLEET_AUDIT_INCIDENTS_H
#define QL_VERIFIER_FLEET_AUDIT_INCIDENTS_H

#include "verifier/fleet/audit/run.h"

void ql_incidents_take_lapses(const struct ql_audit_run *run, struct ql_job *job,
			      const struct ql_host_result *host);
/* Describes the finding's hole in the reading's entry for it, if that is among the host's first. */
void ql_incidents_take_hole(struct ql_job *job, const struct ql_result *result,
			    const struct ql_finding *finding);

#endif
