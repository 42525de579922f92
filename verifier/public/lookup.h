/* SPDX-License-Identifier: MIT */
/* Looks for one record in a log of keyed hashes, with one hash for each line. */
#ifndef QL_VERIFIER_PUBLIC_LOOKUP_H
#define QL_VERIFIER_PUBLIC_LOOKUP_H

#include "common/core/keytree.h"
#include "common/format/public/keyed_hash.h"
#include "verifier/public/source.h"

/* Secret. Start from all zero, and erase it afterwards. */
struct ql_lookup {
	const struct ql_backend *backend;
	struct ql_hash_key key;
	struct ql_hash digest;
	/* Called for each authentic line that stands for the record. */
	void (*found)(const struct ql_public_batch *batch, uint64_t line);
	uint64_t matches;
};

bool ql_lookup_prepare(struct ql_lookup *lookup, const char *key_path, const uint8_t *record,
		       size_t length, struct ql_error *error);

/* For struct ql_public_options, with the lookup as their context. */
bool ql_lookup_accepts(void *context, const struct ql_identity *identity, struct ql_error *error);
bool ql_lookup_takes(void *context, const struct ql_public_batch *batch);

#endif
