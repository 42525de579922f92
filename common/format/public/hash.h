/* SPDX-License-Identifier: MIT */
/* SHA-256, bound to a purpose, a log and a place in it. */
#ifndef QL_COMMON_FORMAT_PUBLIC_HASH_H
#define QL_COMMON_FORMAT_PUBLIC_HASH_H

#include "common/core/types.h"

#define QL_HASH_BYTES 32
#define QL_LOG_ID_BYTES 16

struct ql_hash {
	uint8_t bytes[QL_HASH_BYTES];
};

/* The first byte of each hash's input. The numbers are part of the format. */
enum ql_purpose {
	QL_FOR_LEAF,
	QL_FOR_NODE,
	QL_FOR_LEAF_SALT,
	QL_FOR_DETAILS,
	QL_FOR_BODY,
	QL_FOR_SEAL_LINK,
	QL_FOR_STREAM_LINK,
	QL_FOR_STREAM_KEY,
	QL_FOR_STREAM_ROOT,
	QL_FOR_SEAL_KEY,
	QL_FOR_FACTOR,
	QL_FOR_BLINDER,
	QL_FOR_DIGEST,
	QL_FOR_HEAD,
	QL_FOR_KEYED_HASH,
	QL_FOR_KEY_BLOCKS,
	QL_FOR_MASTER,
	QL_FOR_EXTRACTION,
	QL_FOR_IDENTITY,
	QL_FOR_COMMITMENT,
	QL_FOR_CHALLENGE,
};

/* Names one batch of one log. */
struct ql_site {
	uint8_t log[QL_LOG_ID_BYTES];
	uint64_t stream;
	uint64_t segment;
};

struct ql_site ql_site_at(const uint8_t log[QL_LOG_ID_BYTES], uint64_t stream, uint64_t segment);

/* The hash of purpose, site, index and data. Leaves its input on the dead stack. */
void ql_hash_at(enum ql_purpose purpose, const struct ql_site *site, uint32_t index,
		const void *data, size_t size, struct ql_hash *hash);
/* The same, of a block and then data. */
void ql_hash_salted(enum ql_purpose purpose, const struct ql_site *site, uint32_t index,
		    const struct ql_block *salt, const void *data, size_t size,
		    struct ql_hash *hash);
void ql_hash_plain(const void *data, size_t size, struct ql_hash *hash);

/* Four bytes by which a batch's first record is found again after the bytes before it moved. */
uint32_t ql_head_of(const uint8_t log[QL_LOG_ID_BYTES], const uint8_t *record, size_t length);

/* BAFi's number that stands for a record, or in the slot after the last for the seal's body. */
void ql_bafi_digest(const struct ql_site *site, uint32_t slot, const struct ql_block *salt,
		    const void *data, size_t size, struct ql_hash *digest);

#endif
