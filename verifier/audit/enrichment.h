/* SPDX-License-Identifier: MIT */
/*
 * What auditd adds to a record is not signed, so it must never pass for a record of its own.
 *
 * Of all the fields that auditd 3 and 4 enrich, only saddr= is copied raw: a unix socket's path,
 * an AX.25 call sign or an X.25 address, with its line feeds. Any user can so break a record into
 * several lines. Those lines are skipped only if the record's signed saddr= spells them out.
 */
#ifndef QL_VERIFIER_AUDIT_ENRICHMENT_H
#define QL_VERIFIER_AUDIT_ENRICHMENT_H

#include <string.h>

#include "verifier/audit/line.h"

/* auditd cuts a record, with all its lines, to this. ausearch reads lines in pieces of this. */
#define QL_AUDITD_RECORD_MAX 8969

/* The lines that go on with a record's enrichment. */
struct ql_continuation {
	size_t size;
	uint32_t lines;
	uint32_t lookalikes; /* of those lines, the ones that ausearch would read as records */
	uint32_t first_lookalike; /* from 0 */
	bool is_undecided; /* the text ended where more of them could follow */
};

/* Whether a record of this type, with this enrichment on its first line, can have more lines. */
static inline bool ql_may_continue(uint16_t type, const uint8_t *enrichment, const uint8_t *end)
{
	/* The kernel writes 1300 to 1399 itself, and encodes what could start a field. */
	if (type >= 1300 && type <= 1399)
		return type == QL_SOCKADDR_TYPE;
	/* An address is shown in braces. */
	return memchr(enrichment, '{', (size_t)(end - enrichment));
}

/*
 * record is enriched, and its line has line_length bytes without its LF. text follows that line.
 * If nothing follows text, its last line needs no LF.
 */
struct ql_continuation ql_continuation_find(const struct ql_record *record, size_t line_length,
					    struct ql_slice text, bool is_end_of_input);

/* Whether this line, which has no line end, is a continuation of no record at all. */
bool ql_continues_nothing(struct ql_slice line);

/*
 * Whether ausearch, which reads an overlong line as several, could find a record in the part of
 * this line that is not signed, from byte number unsigned_from on.
 */
bool ql_line_hides_record(struct ql_slice line, size_t unsigned_from);

#endif
