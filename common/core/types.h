/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* All that core/ takes from its surroundings, in the kernel and in user space. */
#ifndef QL_CORE_TYPES_H
#define QL_CORE_TYPES_H

#ifdef __KERNEL__
#include <linux/stddef.h>
#include <linux/types.h>
#else
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#endif

#define QL_BLOCK_BYTES 16

/* A key, a chain state, a tag or a sum. */
struct ql_block {
	uint8_t bytes[QL_BLOCK_BYTES];
};

#define QL_COUNT(array) (sizeof(array) / sizeof((array)[0]))

/* Before a loop with a small, constant count. */
#ifdef __CHECKER__
#define UNROLLED
#elif defined(__clang__)
/* Given a count, clang unrolls before it inlines, and then keeps blocks and keys on the stack. */
#define UNROLLED _Pragma("clang loop unroll(full)")
#else
#define UNROLLED _Pragma("GCC unroll 32")
#endif

#endif
