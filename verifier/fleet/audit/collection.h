/* SPDX-License-Identifier: MIT */
/*
 * What `quicklog collect` left in a host's folder beside the log: the nonce that the log must
 * answer, and notes of what went wrong. Read it before the logs, which then hold that answer even
 * while a collection is under way.
 */
#ifndef QL_VERIFIER_FLEET_AUDIT_COLLECTION_H
#define QL_VERIFIER_FLEET_AUDIT_COLLECTION_H

#include "verifier/fleet/audit/run.h"

/* Sets the job's nonce, and adds to its notes. */
void ql_collection_take(struct ql_audit_run *run, struct ql_job *job, const char *folder);

#endif
