/* SPDX-License-Identifier: MIT */
/*
 * Gathers what lies between two seals and in no sound segment, for the gate. Its digest is what
 * lets a receipt accept these very bytes and no others, so it is computed only beside a receipt.
 */
#ifndef QL_VERIFIER_JUDGE_UNPROVEN_H
#define QL_VERIFIER_JUDGE_UNPROVEN_H

#include <openssl/types.h>

#include "verifier/judge/gate.h"
#include "verifier/result/place.h"

/* All zero is nothing. */
struct ql_interlude {
	struct ql_unproven unproven;
	struct ql_extent lines; /* where it lies, for a finding */
};

/* Set the first two, and zero the rest. A lack of memory stops the run. */
struct ql_gatherer {
	struct ql_result *result;
	bool hashes;
	struct ql_interlude so_far;
	EVP_MD_CTX *hash;
};

/* Into the digest alone. */
void ql_gather_bytes(struct ql_gatherer *gatherer, const void *bytes, size_t length);
void ql_gather_count(struct ql_gatherer *gatherer, uint64_t records, uint64_t size);
/* Adds all that was gathered to the end of an interlude, and starts afresh. */
void ql_gatherer_move(struct ql_gatherer *gatherer, struct ql_interlude *into);
void ql_gatherer_free(struct ql_gatherer *gatherer);

void ql_interlude_join(struct ql_interlude *interlude, const struct ql_interlude *later);

#endif
