// SPDX-License-Identifier: MIT
#include "host/public/scalar.h"

#include <endian.h>
#include <string.h>

#define LIMBS QL_SCALAR_LIMBS
#define MINUS_ORDER_INVERSE 0xee00bc4fU /* modulo 2^32 */

static const struct ql_scalar order = { { 0xfc632551, 0xf3b9cac2, 0xa7179e84, 0xbce6faad,
					  0xffffffff, 0xffffffff, 0x00000000, 0xffffffff } };
/* 2^512 modulo the order. */
static const struct ql_scalar radix_squared = { { 0xbe79eea2, 0x83244c95, 0x49bd6fa6, 0x4699799c,
						  0x2b6bec59, 0x2845b239, 0xf3d95620,
						  0x66e12d94 } };

/* Of a number below twice the order, whose bit 256 is top. Returns 1 if nothing was taken off. */
static uint32_t reduce(struct ql_scalar *out, const uint32_t limbs[LIMBS], uint32_t top)
{
	uint32_t less[LIMBS], borrow = 0, keep;

	UNROLLED
	for (size_t i = 0; i < LIMBS; i++) {
		uint64_t difference = (uint64_t)limbs[i] - order.limbs[i] - borrow;

		less[i] = (uint32_t)difference;
		borrow = (uint32_t)(difference >> 63);
	}
	keep = 0 - (borrow & ~top);
	/* Hides that it is a mask, so that the compiler cannot turn it into a branch. */
	__asm__("" : "+r"(keep));
	UNROLLED
	for (size_t i = 0; i < LIMBS; i++)
		out->limbs[i] = (limbs[i] & keep) | (less[i] & ~keep);
	return keep & 1;
}

bool ql_scalar_load(struct ql_scalar *scalar, const uint8_t bytes[QL_HASH_BYTES])
{
	for (size_t i = 0; i < LIMBS; i++) {
		uint32_t word;

		memcpy(&word, bytes + sizeof(word) * (LIMBS - 1 - i), sizeof(word));
		scalar->limbs[i] = be32toh(word);
	}
	return reduce(scalar, scalar->limbs, 0);
}

void ql_scalar_store(const struct ql_scalar *scalar, uint8_t bytes[QL_HASH_BYTES])
{
	for (size_t i = 0; i < LIMBS; i++) {
		uint32_t word = htobe32(scalar->limbs[i]);

		memcpy(bytes + sizeof(word) * (LIMBS - 1 - i), &word, sizeof(word));
	}
}

void ql_scalar_add(struct ql_scalar *sum, const struct ql_scalar *term)
{
	uint64_t carry = 0;

	UNROLLED
	for (size_t i = 0; i < LIMBS; i++) {
		carry += (uint64_t)sum->limbs[i] + term->limbs[i];
		sum->limbs[i] = (uint32_t)carry;
		carry >>= 32;
	}
	reduce(sum, sum->limbs, (uint32_t)carry);
}

static inline void add_multiple(uint32_t total[LIMBS + 2], const struct ql_scalar *number,
				uint32_t times)
{
	uint64_t carry = 0;

	UNROLLED
	for (size_t i = 0; i < LIMBS + 2; i++) {
		carry += total[i] + (i < LIMBS ? (uint64_t)number->limbs[i] * times : 0);
		total[i] = (uint32_t)carry;
		carry >>= 32;
	}
}

/* Montgomery's product: also divides by 2^256. */
static void multiply_scaled(struct ql_scalar *product, const struct ql_scalar *factor)
{
	uint32_t total[2 * LIMBS + 1] = { 0 };

	UNROLLED
	for (size_t i = 0; i < LIMBS; i++) {
		add_multiple(total + i, product, factor->limbs[i]);
		add_multiple(total + i, &order, total[i] * MINUS_ORDER_INVERSE);
	}
	reduce(product, total + LIMBS, total[2 * LIMBS]);
}

void ql_scalar_multiply(struct ql_scalar *product, const struct ql_scalar *factor)
{
	multiply_scaled(product, factor);
	multiply_scaled(product, &radix_squared);
}
