/* SPDX-License-Identifier: MIT */
/* Records that no seal covers. Trailers make some of them authentic all the same. */
#ifndef QL_VERIFIER_AUDIT_UNSEALED_H
#define QL_VERIFIER_AUDIT_UNSEALED_H

#include "verifier/audit/node.h"

/* Deals with the first count of the selected pending records, and adds the rest to node->unsealed. */
void ql_unsealed_settle(struct ql_judge *judge, struct ql_node *node,
			const struct ql_sighting *next, enum ql_selection selection,
			uint64_t count);

/* Lists node->unsealed, and tells continuity, unless host is QL_NONE. */
void ql_unsealed_list(struct ql_judge *judge, struct ql_node *node, size_t host,
		      enum ql_uncovered_reason reason);

/* Lists the torn records that are not admitted. */
void ql_unsealed_list_torn(struct ql_judge *judge, struct ql_node *node);

/* The last seal's host has no more seals in this node. Returns how many records were pending. */
uint64_t ql_unsealed_end(struct ql_judge *judge, struct ql_node *node,
			 enum ql_uncovered_reason reason);

#endif
