// SPDX-License-Identifier: MIT
#include "verifier/audit/unsealed.h"

#include <stdlib.h>

#include "verifier/audit/groups.h"

static void settle_one(struct ql_judge *judge, struct ql_node *node,
		       const struct ql_membership *member, const struct ql_record *record,
		       const struct ql_origin *origin)
{
	struct ql_extent torn = { 0 };

	if (member && member->kinship) {
		ql_groups_count(judge, node, member, record, origin);
		return;
	}
	ql_node_unproven(judge, node, NULL, record, origin);
	ql_extent_add(origin->torn ? &torn : &node->unsealed, origin, ql_record_time(record));
	ql_node_uncovered(judge, node, QL_UNCOVERED_TORN_LINE, &torn);
}

void ql_unsealed_settle(struct ql_judge *judge, struct ql_node *node,
			const struct ql_sighting *next, enum ql_selection selection, uint64_t count)
{
	const struct ql_group_search search = { .judge = judge,
						.node = node,
						.selection = selection,
						.end = count,
						.next = next,
						.seeks_unsealed = true };
	struct ql_membership *members = node->seal.stream ? ql_groups_find(&search) : NULL;
	struct ql_walk *walk = &judge->walk;
	bool one_by_one = node->seal.stream || node->pending.torn || judge->options->judged;

	ql_walk_start(walk, &judge->store, &node->pending, selection, 0, count);
	for (uint64_t seen = 0; ql_walk_next(walk); seen += walk->count) {
		if (!one_by_one)
			ql_walk_extent(walk, &node->unsealed);
		for (size_t i = 0; one_by_one && i < walk->count; i++)
			settle_one(judge, node, members ? &members[seen + i] : NULL,
				   &walk->records[i], &walk->origins[i]);
	}
	free(members);
}

void ql_unsealed_list(struct ql_judge *judge, struct ql_node *node, size_t host,
		      enum ql_uncovered_reason reason)
{
	ql_node_uncovered(judge, node, reason, &node->unsealed);
	if (host != QL_NONE)
		ql_continuity_uncovered(judge->continuity, host, &node->unsealed);
	node->unsealed.count = 0;
}

void ql_unsealed_list_torn(struct ql_judge *judge, struct ql_node *node)
{
	if (node->pending.torn)
		ql_unsealed_settle(judge, node, NULL, QL_SELECT_LEFT_OUT, UINT64_MAX);
}

uint64_t ql_unsealed_end(struct ql_judge *judge, struct ql_node *node,
			 enum ql_uncovered_reason reason)
{
	uint64_t count = node->pending.count;

	ql_unsealed_settle(judge, node, NULL, QL_SELECT_ALL, count);
	ql_unsealed_list(judge, node,
			 node->seal.stream ? node->seal.stream->enrolment->host : QL_NONE, reason);
	ql_pending_clear(&judge->store, &node->pending);
	node->shed = 0;
	return count;
}
