/* SPDX-License-Identifier: MIT */
/* Once the logs are read: how each host's start and end are proven, and what the logs lack. */
#ifndef QL_VERIFIER_JUDGE_ENDS_H
#define QL_VERIFIER_JUDGE_ENDS_H

#include "verifier/judge/continuity.h"

void ql_ends_conclude(struct ql_continuity *continuity);

#endif
