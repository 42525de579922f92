/* SPDX-License-Identifier: MIT */
/* Composes the receipt from which the next audit starts. */
#ifndef QL_VERIFIER_JUDGE_RECEIPT_H
#define QL_VERIFIER_JUDGE_RECEIPT_H

#include "verifier/judge/evidence.h"

/*
 * Each present host's newest seal, and the old receipt's seals for all other names. Returns a string
 * to free(), or NULL if memory ran out.
 */
char *ql_receipt_text(const struct ql_evidence *evidence);

#endif
