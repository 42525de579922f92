/* SPDX-License-Identifier: MIT */
/* The offline party's work: a new log's keys, and more of them for BAFi. */
#ifndef QL_HOST_PUBLIC_KEYGEN_H
#define QL_HOST_PUBLIC_KEYGEN_H

#include "common/format/public/identity.h"

#define QL_BLOCK_SIZE_DEFAULT 256U
#define QL_BLOCKS_DEFAULT 1024U
#define QL_BLOCKS_MIN 4U
#define QL_BLOCKS_MAX (1U << 24)

/*
 * Writes stem.signer and stem.pub; for BAFi stem.authority, and for a log of hashes stem.hashkey.
 * The caller sets all of identity but its log and key. Overwrites nothing.
 */
bool ql_public_keygen(const char *stem, struct ql_identity *identity, uint64_t blocks,
		      struct ql_error *error);

/* Extends stem.pub, moves stem.authority on to its next key, and writes stem.refill. */
bool ql_public_refill(const char *stem, uint64_t blocks, struct ql_supply *supply,
		      struct ql_error *error);

#endif
