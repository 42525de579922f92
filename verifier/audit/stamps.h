/* SPDX-License-Identifier: MIT */
/* Finds unsigned lines that share a stamp with a record near them, and so can hide its event. */
#ifndef QL_VERIFIER_AUDIT_STAMPS_H
#define QL_VERIFIER_AUDIT_STAMPS_H

#include "verifier/audit/node.h"

#define QL_STAMP_REACH 128U /* records, before and after */

/* Text from the seconds to ")", which is canonical in a signed record. */
struct ql_stamp_text {
	char text[32];
	const struct ql_node *node;
};

struct ql_stamp_watch {
	struct ql_stamp_text stamp;
	size_t length;
	struct ql_node *node;
	struct ql_uncovered *entry; /* or NULL */
	uint64_t until; /* in records */
};

/* All zero to start. */
struct ql_stamps {
	uint64_t records;
	struct ql_stamp_text recent[QL_STAMP_REACH];
	struct ql_stamp_watch watches[QL_STAMP_REACH];
	size_t watch_count;
};

void ql_stamps_add_records(struct ql_stamps *stamps, const struct ql_node *node,
			   const struct ql_record *records, size_t count);
void ql_stamps_add_unsigned(struct ql_stamps *stamps, struct ql_node *node,
			    const struct ql_record *line, struct ql_uncovered *entry);

#endif
