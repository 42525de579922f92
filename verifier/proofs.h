/* SPDX-License-Identifier: MIT */
/* Once the logs are read: how each host's start and end are proven, and what the logs lack. */
#ifndef QL_VERIFIER_PROOFS_H
#define QL_VERIFIER_PROOFS_H

#include "verifier/continuity.h"

void ql_proofs_conclude(struct ql_continuity *continuity);

#endif
