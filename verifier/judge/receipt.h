/* SPDX-License-Identifier: MIT */
/* Writes the receipt from which the next audit starts. */
#ifndef QL_VERIFIER_JUDGE_RECEIPT_H
#define QL_VERIFIER_JUDGE_RECEIPT_H

#include "verifier/judge/evidence.h"

/* Each present host's newest seal, and the old receipt's seals for all other names. Atomic. */
bool ql_receipt_write(const char *path, const struct ql_evidence *evidence, struct ql_error *error);

#endif
