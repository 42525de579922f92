/* SPDX-License-Identifier: MIT */
/* NAME.pub: an identity, and for BAFi each supply with the public halves of its keys. */
#ifndef QL_COMMON_FORMAT_PUBLIC_PUB_FILE_H
#define QL_COMMON_FORMAT_PUBLIC_PUB_FILE_H

#include "common/format/public/identity.h"

#define QL_PUB_BYTES_MAX (4ULL << 30)

struct ql_stock {
	struct ql_supply supply;
	const uint8_t *points; /* in the file's bytes */
};

struct ql_pub {
	struct ql_stock *stocks;
	size_t stock_count;
	const uint8_t *bytes;
	size_t size;
	void *memory; /* behind bytes, if ql_pub_load() got it */
	struct ql_identity identity;
	bool is_mapped;
};

/* These two check each signature and hash in the file. Free pub whatever they return. */
bool ql_pub_parse(struct ql_pub *pub, const uint8_t *bytes, size_t size, struct ql_error *error);
bool ql_pub_load(struct ql_pub *pub, const char *path, struct ql_error *error);
void ql_pub_free(struct ql_pub *pub);

size_t ql_block_bytes(const struct ql_identity *identity);
/* NULL if the file has no keys for that block. */
const uint8_t *ql_pub_block(const struct ql_pub *pub, uint64_t block);

/* Skips a UTF-8 byte-order mark. */
struct ql_scanner ql_scanner_of(const void *text, size_t size);

#endif
