/* SPDX-License-Identifier: MIT */
/* Seals that are not genuine, and nodes that cannot be checked: which is tampering, and which not. */
#ifndef QL_VERIFIER_AUDIT_FORGERIES_H
#define QL_VERIFIER_AUDIT_FORGERIES_H

#include "verifier/audit/node.h"
#include "verifier/judge/wrapped_roots.h"

void ql_forgeries_add(struct ql_judge *judge, struct ql_node *node, const struct ql_claim *claim,
		      const struct ql_origin *origin, enum ql_refusal refusal);

/* Reports those since the node's last genuine seal. next is its next one, or NULL at the end. */
void ql_forgeries_report(struct ql_judge *judge, struct ql_node *node,
			 const struct ql_sighting *next, size_t hole);

/* Once the logs are read: ends each node, and says why any cannot be verified. */
void ql_nodes_conclude(struct ql_judge *judge);

#endif
