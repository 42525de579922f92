/* SPDX-License-Identifier: MIT */
/* Reads what the witnesses have gained, once for all hosts, and sorts it by host. */
#ifndef QL_VERIFIER_FLEET_AUDIT_WITNESSES_H
#define QL_VERIFIER_FLEET_AUDIT_WITNESSES_H

#include "verifier/fleet/audit/run.h"

/* Fills run->witnessed, and run->new_marks. What fails becomes a finding. */
void ql_witnesses_gather(struct ql_audit_run *run);

#endif
