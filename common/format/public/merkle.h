/* SPDX-License-Identifier: MIT */
/* A batch's records as a Merkle tree, in the shape of RFC 6962, with a salt in each leaf. */
#ifndef QL_COMMON_FORMAT_PUBLIC_MERKLE_H
#define QL_COMMON_FORMAT_PUBLIC_MERKLE_H

#include "common/format/public/hash.h"

#define QL_MERKLE_DEPTH 16

/* What leads from one leaf to the root: its salt, and the siblings from the bottom up. */
struct ql_merkle_path {
	uint32_t index;
	struct ql_block salt;
	struct ql_hash siblings[QL_MERKLE_DEPTH];
	size_t count;
};

struct ql_merkle {
	struct ql_site site;
	struct ql_block salt;
	uint32_t leaves;
	struct ql_hash peaks[QL_MERKLE_DEPTH + 1]; /* one for each set bit of leaves */
	size_t peak_count;
	/* If set after the start, these are filled in. Their indices rise by one. */
	struct ql_merkle_path *paths;
	uint32_t path_count;
};

void ql_merkle_start(struct ql_merkle *tree, const struct ql_site *site,
		     const struct ql_block *salt);
/* At most 2^QL_MERKLE_DEPTH records. */
void ql_merkle_add(struct ql_merkle *tree, const uint8_t *record, size_t length);
void ql_merkle_add_all(struct ql_merkle *tree, const uint8_t *text, size_t size);
/* All zero for no records. */
void ql_merkle_finish(struct ql_merkle *tree, struct ql_hash *root);

/* The root that the path leads to. False if it does not fit a tree of so many leaves. */
bool ql_merkle_climb(const struct ql_site *site, uint32_t leaves, const struct ql_merkle_path *path,
		     const uint8_t *record, size_t length, struct ql_hash *root);

#endif
