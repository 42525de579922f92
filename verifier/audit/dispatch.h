/* SPDX-License-Identifier: MIT */
/* The source for audit logs: hands the records and seals of parsed lines to their nodes. */
#ifndef QL_VERIFIER_AUDIT_DISPATCH_H
#define QL_VERIFIER_AUDIT_DISPATCH_H

#include "verifier/audit/batch.h"
#include "verifier/audit/node.h"

struct ql_audit {
	struct ql_judge *judge;
	uint32_t input;
	uint64_t lines, bytes; /* of that input, so far */
	uint64_t parsed; /* its lines that are more than blank, an EOE or enrichment */
	struct ql_node *node; /* of the line before */
	bool met_parsed_line;
};

/* Checks the segments that lie wholly in the batch. Any thread may, with a prover of its own. */
void ql_audit_prove(struct ql_batch *batch, struct ql_prover *prover, struct ql_keyring *keyring);

/* A ql_batch_fn. Batches must come in order. False once the run has stopped. */
bool ql_audit_take(void *audit, const struct ql_batch *batch);

#endif
