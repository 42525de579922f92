/* SPDX-License-Identifier: MIT */
/* What a private log stores in place of a record. Each record has a key of its own. */
#ifndef QL_COMMON_FORMAT_PUBLIC_KEYED_HASH_H
#define QL_COMMON_FORMAT_PUBLIC_KEYED_HASH_H

#include "common/core/backend.h"
#include "common/format/public/hash.h"

#define QL_HASH_LINE_BYTES (2 * QL_HASH_BYTES + 1)

/* The secret in NAME.hashkey. */
struct ql_hash_key {
	uint8_t log[QL_LOG_ID_BYTES];
	struct ql_block root;
};

/* Of the record without its LF. */
void ql_record_digest(const uint8_t *record, size_t length, struct ql_hash *digest);
/*
 * For a record that is only a part of a line. No whole line has this digest, since none holds an LF.
 * Else whoever can get 64 KiB and then any text into one line would have that text answered for.
 */
void ql_fragment_digest(const uint8_t *fragment, size_t length, struct ql_hash *digest);
/* The line for a batch's record number index, under the chain's next key. */
void ql_keyed_hash_line(const struct ql_backend *backend, struct ql_block *chain,
			const struct ql_site *site, uint32_t index, const struct ql_hash *digest,
			uint8_t line[QL_HASH_LINE_BYTES]);

#endif
