// SPDX-License-Identifier: MIT
#include "verifier/audit/ausearch.h"

#include <string.h>

#include "common/base/array.h"
#include "common/core/text.h"
#include "verifier/audit/line.h"
#include "verifier/result/ledger.h"

#define FIRST_LINE_BYTES 512
#define MARK_SEARCH_BYTES 65536
#define MARKS_MIN 8
#define DATE_MAX 12

bool ql_is_ausearch_display(const uint8_t *text, size_t size)
{
	struct ql_scanner scanner = { (const char *)text,
				      (const char *)text + QL_MIN(size, FIRST_LINE_BYTES) };
	bool ruled = ql_scan_string(&scanner, "----\n") || ql_scan_string(&scanner, "----\r\n");

	if (ruled && ql_scan_string(&scanner, "time->"))
		return true;
	if (ql_scan_string(&scanner, "node=") && ql_scan_until(&scanner, ' '))
		ql_scan_string(&scanner, " ");
	if (!ql_scan_string(&scanner, "type=") || !ql_scan_until(&scanner, ' ') ||
	    !ql_scan_string(&scanner, " msg=audit("))
		return false;
	/* A date, a space, and the time of day. */
	if (ql_scan_until(&scanner, ' ') > DATE_MAX ||
	    ql_scan_until(&scanner, ':') != strlen(" 23"))
		return false;
	ql_scan_until(&scanner, ')');
	return ql_scan_string(&scanner, ") :");
}

bool ql_has_ausearch_marks(const uint8_t *text, size_t size)
{
	const uint8_t *end = text + QL_MIN(size, MARK_SEARCH_BYTES);
	size_t marks = 0;

	for (const uint8_t *at = text;
	     marks < MARKS_MIN && (at = memchr(at, '\n', (size_t)(end - at))); at++)
		marks += at > text && at[-1] == QL_ENRICHMENT_MARK;
	return marks == MARKS_MIN;
}

void ql_ausearch_conclude(struct ql_result *result, bool has_marks)
{
	bool seen[QL_CAUSE_COUNT] = { 0 }, any = false, is_from_ausearch;

	for (size_t i = 0; i < result->finding_count; i++) {
		seen[result->findings[i].cause] |= result->findings[i].stamps_are_grouped;
		any |= result->findings[i].stamps_are_grouped;
	}
	is_from_ausearch = (has_marks && any) ||
			   (seen[QL_CAUSE_EXTRA_RECORDS] && seen[QL_CAUSE_FEWER_RECORDS]);
	for (size_t i = 0; i < result->finding_count; i++)
		result->findings[i].stamps_are_grouped &= is_from_ausearch;
	if (is_from_ausearch)
		ql_ledger_caveat(
			result,
			(struct ql_caveat){
				.name = QL_CAVEAT_AUSEARCH,
				.sentence =
					"This looks like the output of `ausearch --raw`, which regroups records by event and leaves some out. It was checked as far as its order allows: verify auditd's own files.",
			});
}
