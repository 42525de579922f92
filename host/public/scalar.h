/* SPDX-License-Identifier: MIT */
/*
 * Numbers modulo the order of P-256, with no branch or address that depends on them. OpenSSL's
 * BIGNUM trims leading zeros, and so has both.
 */
#ifndef QL_HOST_PUBLIC_SCALAR_H
#define QL_HOST_PUBLIC_SCALAR_H

#include "common/format/public/hash.h"

#define QL_SCALAR_LIMBS 8

/* Always below the order. The least significant limb comes first. */
struct ql_scalar {
	uint32_t limbs[QL_SCALAR_LIMBS];
};

/* Reduces a big-endian number. Returns whether it was below the order already. */
bool ql_scalar_load(struct ql_scalar *scalar, const uint8_t bytes[QL_HASH_BYTES]);
void ql_scalar_store(const struct ql_scalar *scalar, uint8_t bytes[QL_HASH_BYTES]);

void ql_scalar_add(struct ql_scalar *sum, const struct ql_scalar *term);
void ql_scalar_multiply(struct ql_scalar *product, const struct ql_scalar *factor);

#endif
