/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * The operations that vector128.h needs, on x86. Legacy and VEX encodings are
 * slow to mix, so the includer picks one with OP(), OP_INTO() and OP_ZERO().
 */
#ifndef QL_CORE_VECTOR_X86_H
#define QL_CORE_VECTOR_X86_H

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

	__asm__(OP("movd") "%1, %0" : "=x"(x) : "r"(word));
	return x;
}

VECTOR_INLINE vec vec_shuffle(vec x, vec order)
{
	__asm__(OP_INTO("pshufb", "%1") : "+x"(x) : "x"(order));
	return x;
}

VECTOR_INLINE vec vec_with_counter(vec x, size_t counter)
{
	__asm__(OP_INTO("pinsrw", "$0, %1") : "+x"(x) : "r"((uint32_t)counter));
	return x;
}

VECTOR_INLINE vec vec_min(vec x, vec y)
{
	__asm__(OP_INTO("pminub", "%1") : "+x"(x) : "x"(y));
	return x;
}

VECTOR_INLINE bool vec_any_below_space(vec x)
{
	/* A saturating add leaves the top bit clear in those bytes alone. */
	static const uint64_t bias[2] = { 0x6060606060606060, 0x6060606060606060 };
	uint32_t top_bits;

	__asm__(OP_INTO("paddusb", "%1") : "+x"(x) : "x"(vec_load(bias)));
	__asm__(OP("pmovmskb") "%1, %0" : "=r"(top_bits) : "x"(x));
	return top_bits != 0xffff;
}

VECTOR_INLINE vec vec_round(vec x, int round)
{
	__asm__(OP_INTO("aesenc", "%1") : "+x"(x) : "m"(round_keys[round]));
	return x;
}

VECTOR_INLINE vec vec_last_round(vec x, vec addend)
{
	__asm__(OP_INTO("aesenclast", "%1") : "+x"(x) : "x"(addend));
	return x;
}

/* The VEX form also zeroes each register's upper half. */
VECTOR_ENTRY void wipe_x86_registers(void)
{
	__asm__ volatile(
		".irp n,0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15\n\t" OP_ZERO("%%xmm\\n") "\n\t.endr"
		:
		:
		: "xmm0", "xmm1", "xmm2", "xmm3", "xmm4", "xmm5", "xmm6", "xmm7", "xmm8", "xmm9",
		  "xmm10", "xmm11", "xmm12", "xmm13", "xmm14", "xmm15");
}

#endif
