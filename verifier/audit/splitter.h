/* SPDX-License-Identifier: MIT */
/* Turns text that comes in pieces into batches, in bounded memory however long a line is. */
#ifndef QL_VERIFIER_AUDIT_SPLITTER_H
#define QL_VERIFIER_AUDIT_SPLITTER_H

#include "verifier/audit/batch.h"

/* Returns false to hear no more of this piece. */
typedef bool ql_batch_fn(void *context, const struct ql_batch *batch);

struct ql_splitter {
	struct ql_batch *batch;
	uint8_t *held; /* the unfinished line */
	size_t size;
	ql_batch_fn *deliver;
	void *context;
};

bool ql_splitter_init(struct ql_splitter *splitter, ql_batch_fn *deliver, void *context);
void ql_splitter_free(struct ql_splitter *splitter);

/* Holds nothing back unless more follows. False if deliver returned false. */
bool ql_splitter_feed(struct ql_splitter *splitter, const uint8_t *text, size_t size,
		      enum ql_sequel sequel);

#endif
