/* SPDX-License-Identifier: MIT */
/*
 * The node= labels, which nobody signs. They sort a combined log's lines into nodes, and a reader
 * takes them for the host's name. So a label must stay with one host, and must not name another.
 */
#ifndef QL_VERIFIER_AUDIT_LABELS_H
#define QL_VERIFIER_AUDIT_LABELS_H

#include "verifier/audit/node.h"

/* Call before a genuine seal is added. */
void ql_labels_check(struct ql_judge *judge, const struct ql_node *node,
		     const struct ql_sighting *seal);
/* Whether --host leaves the node out, as another host's. Known only once the logs are read. */
bool ql_labels_leave_out(const struct ql_judge *judge, const struct ql_node *node);

#endif
