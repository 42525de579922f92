/* SPDX-License-Identifier: MIT */
/* Reads a log's files, and finds each segment where its seal says, or where damage has moved it. */
#ifndef QL_VERIFIER_SIDECAR_WALK_H
#define QL_VERIFIER_SIDECAR_WALK_H

#include "verifier/sidecar/account.h"

void ql_walk_log(struct ql_account *account);

#endif
