// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "secret.h"

#define SHALLOW_WORDS 24
#define DEEP_WORDS 192

/* A sanitizer's red zones and a canary would be holes in the wiped area. */
#define BARE_FRAME __attribute__((__noinline__, __no_sanitize_address__, __no_stack_protector__))

bool ql_equal(const void *a, const void *b, size_t size)
{
	const uint8_t *left = a;
	const uint8_t *right = b;
	uint8_t difference = 0;

	for (size_t i = 0; i < size; i++) {
		difference |= left[i] ^ right[i];
		/* Hides the value, so that the compiler cannot leave the loop early. */
		__asm__("" : "+r"(difference));
	}
	return difference == 0;
}

/* The other registers are callee-saved, and so were restored. */
static inline __attribute__((__always_inline__)) void wipe_scratch_registers(void)
{
#if defined(__x86_64__)
	__asm__ volatile(".irp r,eax,ecx,edx,esi,edi,r8d,r9d,r10d,r11d\n\txor %%\\r, %%\\r\n\t.endr"
			 :
			 :
			 : "rax", "rcx", "rdx", "rsi", "rdi", "r8", "r9", "r10", "r11", "cc");
#elif defined(__aarch64__)
	__asm__ volatile(
		".irp n,0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17\n\tmov x\\n, xzr\n\t.endr"
		:
		:
		: "x0", "x1", "x2", "x3", "x4", "x5", "x6", "x7", "x8", "x9", "x10", "x11", "x12",
		  "x13", "x14", "x15", "x16", "x17");
#endif
}

BARE_FRAME void ql_wipe_traces_shallow(void)
{
	volatile uint64_t area[SHALLOW_WORDS];

	wipe_scratch_registers();
	UNROLLED
	for (size_t i = 0; i < QL_COUNT(area); i++)
		area[i] = 0;
}

BARE_FRAME void ql_wipe_traces(void)
{
	uint64_t area[DEEP_WORDS];

	wipe_scratch_registers();
	ql_wipe(area, sizeof(area));
}
