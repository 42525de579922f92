/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Comparing and erasing secrets. */
#ifndef QL_CORE_SECRET_H
#define QL_CORE_SECRET_H

#include "types.h"

/* Zeroes memory in a way that the compiler cannot remove. */
static inline void ql_wipe(void *secret, size_t size)
{
	__builtin_memset(secret, 0, size);
	__asm__ volatile("" : : "r"(secret) : "memory");
}

static inline void ql_block_xor(struct ql_block *into, const struct ql_block *other)
{
	for (size_t i = 0; i < QL_BLOCK_BYTES; i++)
		into->bytes[i] ^= other->bytes[i];
}

/* Takes the same time wherever the two differ. */
bool ql_equal(const void *a, const void *b, size_t size);

/*
 * Erases what the caller's finished calls left in dead stack frames and in
 * scratch general registers, which the next interrupt would save to memory.
 * The shallow one covers one call of a vector back end's sign(); the deep one
 * covers anything in core/.
 */
void ql_wipe_traces_shallow(void);
void ql_wipe_traces(void);

#endif
