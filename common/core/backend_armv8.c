// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The back end for the ARMv8 AES instructions. */
#include "backend.h"

#if defined(__aarch64__) && defined(__AARCH64EL__)
#define VECTOR_CODE
/* Told to the assembler alone, so that the compiler emits nothing that an older CPU lacks. */
#define WITH_AES ".arch_extension aes\n\t"

#include "vector.h"

typedef uint64_t vec __attribute__((vector_size(16)));
typedef uint64_t unaligned_vec __attribute__((vector_size(16), aligned(1), may_alias));

VECTOR_INLINE vec vec_load(const void *from)
{
	return *(const unaligned_vec *)from;
}

VECTOR_INLINE void vec_store(void *to, vec x)
{
	*(unaligned_vec *)to = x;
}

VECTOR_INLINE vec vec_from_word(uint32_t word)
{
	vec x;

	__asm__("fmov %s0, %w1" : "=w"(x) : "r"(word));
	return x;
}

VECTOR_INLINE vec vec_shuffle(vec x, vec order)
{
	__asm__("tbl %0.16b, {%0.16b}, %1.16b" : "+w"(x) : "w"(order));
	return x;
}

VECTOR_INLINE vec vec_with_counter(vec x, size_t counter)
{
	__asm__("ins %0.h[0], %w1" : "+w"(x) : "r"(counter));
	return x;
}

VECTOR_INLINE vec vec_min(vec x, vec y)
{
	__asm__("umin %0.16b, %0.16b, %1.16b" : "+w"(x) : "w"(y));
	return x;
}

VECTOR_INLINE bool vec_any_below_space(vec x)
{
	uint32_t least;

	__asm__("uminv %b1, %1.16b\n\tumov %w0, %1.b[0]" : "=r"(least), "+w"(x));
	return least < ' ';
}

/* AESE adds its key first, so each round is given the key that ends the round before. */
VECTOR_INLINE vec vec_round(vec x, int round)
{
	__asm__(WITH_AES "aese %0.16b, %1.16b\n\taesmc %0.16b, %0.16b"
		: "+w"(x)
		: "w"(vec_load(&round_keys[round - 1])));
	return x;
}

VECTOR_INLINE vec vec_last_round(vec x, vec addend)
{
	__asm__(WITH_AES "aese %0.16b, %1.16b"
		: "+w"(x)
		: "w"(vec_load(&round_keys[AES_ROUNDS - 1])));
	return x ^ addend;
}

#include "vector128.h"

/* A function that uses v8 to v15 restores their lower halves, which zeroes the upper ones. */
static void wipe_registers(void)
{
	__asm__ volatile(
		".irp n,0,1,2,3,4,5,6,7,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31\n\t"
		"movi v\\n\\().16b, #0\n\t.endr"
		:
		:
		: "v0", "v1", "v2", "v3", "v4", "v5", "v6", "v7", "v16", "v17", "v18", "v19", "v20",
		  "v21", "v22", "v23", "v24", "v25", "v26", "v27", "v28", "v29", "v30", "v31");
}

const struct ql_backend ql_backend_armv8 = {
	.name = "armv8",
	.needs = QL_CPU_ARMV8_AES,
	.update = update128,
	.mac = store_mac128,
	.sign = sign128,
	.sign_runs = sign_runs128,
	.has_control_byte = has_control_byte128,
	.wipe_registers = wipe_registers,
};
#endif
