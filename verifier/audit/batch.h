/* SPDX-License-Identifier: MIT */
/* Many lines, parsed in place. Nothing is copied, and no state is shared between batches. */
#ifndef QL_VERIFIER_AUDIT_BATCH_H
#define QL_VERIFIER_AUDIT_BATCH_H

#include "verifier/audit/controls.h"
#include "verifier/audit/line.h"
#include "verifier/audit/scheme.h"

#define QL_PREFIX_WORDS 4
#define QL_PREFIX_SLOTS 256

/* Consecutive records of one node, or consecutive garbled lines, or any one other line. */
struct ql_entry {
	struct ql_slice node;
	union {
		struct ql_slice name; /* QL_LINE_UNKNOWN_TYPE */
		struct ql_claim *claim; /* QL_LINE_SEAL */
	};
	uint32_t first; /* index into records */
	uint32_t count;
	uint32_t line; /* from 0 in the batch */
	uint8_t kind; /* enum ql_line_kind */
	bool torn;
	bool has_nul;
};

/* "type=NAME msg=", as last seen for an ordinary type. */
struct ql_prefix {
	uint64_t words[QL_PREFIX_WORDS];
	uint64_t mask[QL_PREFIX_WORDS];
	uint32_t length;
	uint16_t type;
};

struct ql_batch {
	struct ql_record *records;
	struct ql_entry *entries;
	struct ql_claim *claims;
	uint32_t record_count, entry_count, claim_count;
	uint32_t record_room, claim_room;
	uint32_t lines;
	uint32_t lookalikes,
		first_lookalike; /* see enrichment.h; the line is from 0 in the batch */
	struct ql_slice text; /* of those lines */
	struct ql_prefix prefixes[QL_PREFIX_SLOTS];
	uint16_t controls[QL_CONTROLS_ROOM];
};

/* What follows the text. */
enum ql_sequel {
	QL_MORE_FOLLOWS,
	QL_LONG_LINE_FOLLOWS, /* the text ends in LF, and the next line continues nothing */
	QL_INPUT_ENDS,
};

/* Sized for that many bytes of a usual log. NULL if there is no memory. */
struct ql_batch *ql_batch_new(size_t bytes);
void ql_batch_free(struct ql_batch *batch);

/* Replaces the batch with the first lines of text, as many as fit. Returns the bytes they took. */
size_t ql_batch_parse(struct ql_batch *batch, const uint8_t *text, size_t size,
		      enum ql_sequel sequel);

/* The offset of an early line that reads the same whatever precedes it; size if there is none. */
size_t ql_batch_safe_start(const uint8_t *text, size_t size);

#endif
