/* SPDX-License-Identifier: MIT */
/*
 * Whether damage is of the one sort that auditd causes by discarding: lines are gone, and a write that
 * a full disk cut short has run into the next line. A host's statement excuses nothing else, because
 * root can cause such a statement. This only chooses between `lost` and tampering, and proves nothing.
 */
#ifndef QL_VERIFIER_AUDIT_ABSENCE_H
#define QL_VERIFIER_AUDIT_ABSENCE_H

#include "verifier/audit/damage.h"

/* Whether another line starts within this one. */
bool ql_is_spliced(const struct ql_record *record);

/* False if the count or a trailer shows that a line since the last seal was changed, added or moved. */
bool ql_absence_explains(const struct ql_case *open_case);

/* Notes the statements of discarded records among records that the segment's seal has proven. */
void ql_absence_find_statements(struct ql_segment *segment, const struct ql_record *records,
				size_t count);

#endif
