/* SPDX-License-Identifier: MIT */
/*
 * One cause is one finding. The rules work seal by seal, so one wipe trips them many times, and
 * these calls fold what they report into one entry of the list. Only the list changes: each
 * objection to the verdict has been noted by then, and nothing folds into a lesser finding.
 */
#ifndef QL_VERIFIER_RESULT_FOLD_H
#define QL_VERIFIER_RESULT_FOLD_H

#include "verifier/result/result.h"

/* Folds a new finding into a listed one that it goes on from, and frees it. False if none does. */
bool ql_fold_new(struct ql_result *result, struct ql_finding *finding);
/* Makes the listed finding part another of the whole's causes. ql_fold_sweep() must follow. */
void ql_fold_listed(struct ql_result *result, struct ql_finding *whole, struct ql_finding *part);
/* For a listed finding of which others say all. Likewise. */
void ql_fold_away(struct ql_result *result, struct ql_finding *finding);
bool ql_is_folded(const struct ql_finding *finding);
/* Takes the findings that were folded off the list. */
void ql_fold_sweep(struct ql_result *result);

#endif
