/* SPDX-License-Identifier: MIT */
/* Signs that a log is the output of ausearch. They choose the advice, and never lighten a verdict. */
#ifndef QL_VERIFIER_AUDIT_AUSEARCH_H
#define QL_VERIFIER_AUDIT_AUSEARCH_H

#include "verifier/result/result.h"

/* Whether text starts as ausearch's output does without --raw. */
bool ql_is_ausearch_display(const uint8_t *text, size_t size);

/* From an enriched log, --raw ends each record that has no enrichment with a bare 0x1d. */
bool ql_has_ausearch_marks(const uint8_t *text, size_t size);

/*
 * Records that are grouped by event are no sign alone: a quiet host writes them so. Keeps that
 * remark on findings only if the marks were seen, or records seem to have crossed seals.
 */
void ql_ausearch_conclude(struct ql_result *result, bool has_marks);

#endif
