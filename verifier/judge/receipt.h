/* SPDX-License-Identifier: MIT */
/*
 * The text of a receipt, from which the next audit starts: each log's newest seal, and under it
 * the breaks that were accepted up to there. A seal that no heading precedes is of version 1,
 * and has no list.
 */
#ifndef QL_VERIFIER_JUDGE_RECEIPT_H
#define QL_VERIFIER_JUDGE_RECEIPT_H

#include "verifier/judge/evidence.h"

#define QL_RECEIPT_MARKER "quicklog-" /* in its own lines, and in every kind of seal */
#define QL_RECEIPT_HEADING QL_RECEIPT_MARKER "receipt-v2"

enum ql_receipt_line {
	QL_RECEIPT_OTHER_LINE,
	QL_RECEIPT_LINE_TAKEN,
	QL_RECEIPT_LINE_DAMAGED,
	QL_RECEIPT_UNKNOWN_VERSION,
};

/* Deals with the marker at text[at], if it starts a heading or a break. */
enum ql_receipt_line ql_receipt_take_line(struct ql_evidence *evidence, const char *text,
					  size_t size, size_t at);

/*
 * For the log of that number; or with QL_NONE, for each log that is present, followed by the old
 * receipt's lines for all others. Call it once the gate has concluded. Returns a string to free(),
 * or NULL if memory ran out.
 */
char *ql_receipt_text(const struct ql_evidence *evidence, size_t only);

#endif
