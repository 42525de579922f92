/* SPDX-License-Identifier: MIT */
/* Gathers each node's records into the segments that its genuine seals end, and judges them. */
#ifndef QL_VERIFIER_AUDIT_SEGMENTS_H
#define QL_VERIFIER_AUDIT_SEGMENTS_H

#include "verifier/audit/node.h"

/* Records on consecutive lines. */
struct ql_lines {
	const struct ql_record *records;
	size_t count;
	struct ql_origin origin;
};

void ql_segments_add_records(struct ql_judge *judge, struct ql_node *node,
			     const struct ql_lines *lines);

/* run is NULL, or the records directly before the seal, in place of adding them first. */
void ql_segments_add_seal(struct ql_judge *judge, struct ql_node *node, const struct ql_lines *run,
			  const struct ql_claim *claim, const struct ql_origin *origin);

#endif
