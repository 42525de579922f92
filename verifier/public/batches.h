/* SPDX-License-Identifier: MIT */
/* Finds each genuine seal's batch in the log, and tells the session what it found there. */
#ifndef QL_VERIFIER_PUBLIC_BATCHES_H
#define QL_VERIFIER_PUBLIC_BATCHES_H

#include "verifier/public/log_files.h"
#include "verifier/public/scheme.h"

struct ql_heard {
	struct ql_public_seal seal;
	struct ql_stream *stream;
	struct ql_origin origin; /* in its signature file */
};

struct ql_batches {
	const struct ql_desk *desk;
	struct ql_public_files *files;

	struct ql_heard newest; /* its stream is NULL at first */
	size_t wanted; /* the text of its file number, or QL_NONE */
	size_t text; /* all before this text, and before mark in it, is accounted for */
	struct ql_mark mark;
	bool is_mid_line; /* at the mark, after a batch */
	uint64_t shift; /* how far damage has moved this file's bytes, modulo 2^64 */
	struct ql_extent stray; /* passed over, in no batch, and not yet reported */
	bool has_batch;
	bool is_unbroken; /* one stream has signed everything since the last batch */
	bool lacks_seals; /* since the last batch */
	int64_t search_left; /* in bytes hashed */

	/* From a seal whose batch was not found, until the next that is. */
	struct ql_heard *unplaced;
	size_t unplaced_count;
};

/* Fills in the fields that the session reads. */
void ql_claim_of(const struct ql_public_seal *seal, const char *text, size_t length,
		 struct ql_claim *claim);

/* Start from all zero, with the first two fields set. */
void ql_batches_start(struct ql_batches *batches);
/* Whether an excerpt has cut off all that this seal speaks of. Then it is not to be added. */
bool ql_batches_precede_cut(const struct ql_batches *batches, const struct ql_public_seal *seal);
/* True if its records are authentic. Then they are in the desk's buffer, and place says where. */
bool ql_batches_add(struct ql_batches *batches, const struct ql_heard *heard,
		    struct ql_place *place);
void ql_batches_finish(struct ql_batches *batches);
void ql_batches_free(struct ql_batches *batches);

bool ql_is_later(const struct ql_link *a, const struct ql_link *b);

#endif
