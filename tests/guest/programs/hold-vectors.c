// SPDX-License-Identifier: MIT
/*
 * hold-vectors FILE ROUNDS: each round fills every vector register, opens FILE, spins so that
 * interrupts arrive, and looks at the registers again. Exits with 1 if one has changed.
 */
#include <err.h>
#include <fcntl.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#define SPINS 200000L

struct vectors {
	uint8_t bytes[512]; /* 16 of 256 bits on x86-64, 32 of 128 bits on arm64 */
};

/* All in one asm statement, so that nothing but the kernel can touch the registers. */
#if defined(__x86_64__)
#define EACH ".irp n,0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15\n"

static long open_holding(const char *path, const struct vectors *before, struct vectors *after)
{
	long result = SYS_openat, spins = SPINS;

	__asm__ volatile(EACH "vmovdqu 32*\\n(%[before]), %%ymm\\n\n.endr\n"
			      "syscall\n1: dec %[spins]\njnz 1b\n" EACH
			      "vmovdqu %%ymm\\n, 32*\\n(%[after])\n.endr"
			 : "+a"(result), [spins] "+&r"(spins)
			 : "D"((long)AT_FDCWD), "S"(path),
			   "d"((long)O_RDONLY), [before] "r"(before), [after] "r"(after)
			 : "rcx", "r11", "memory", "cc", "xmm0", "xmm1", "xmm2", "xmm3", "xmm4",
			   "xmm5", "xmm6", "xmm7", "xmm8", "xmm9", "xmm10", "xmm11", "xmm12",
			   "xmm13", "xmm14", "xmm15");
	return result;
}
#else
#define EACH \
	".irp n,0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31\n"

static long open_holding(const char *path, const struct vectors *before, struct vectors *after)
{
	register long result __asm__("x0") = AT_FDCWD;
	register const char *name __asm__("x1") = path;
	register long flags __asm__("x2") = O_RDONLY;
	register long call __asm__("x8") = SYS_openat;
	long spins = SPINS;

	__asm__ volatile(
		EACH "ldr q\\n, [%[before], 16*\\n]\n.endr\n"
		     "svc 0\n1: subs %[spins], %[spins], 1\nb.ne 1b\n" EACH
		     "str q\\n, [%[after], 16*\\n]\n.endr"
		: "+r"(result), [spins] "+&r"(spins)
		: "r"(name), "r"(flags), "r"(call), [before] "r"(before), [after] "r"(after)
		: "memory", "cc", "v0", "v1", "v2", "v3", "v4", "v5", "v6", "v7", "v8", "v9", "v10",
		  "v11", "v12", "v13", "v14", "v15", "v16", "v17", "v18", "v19", "v20", "v21",
		  "v22", "v23", "v24", "v25", "v26", "v27", "v28", "v29", "v30", "v31");
	return result;
}
#endif

int main(int argc, char **argv)
{
	struct vectors before, after = { { 0 } };

	if (argc != 3)
		errx(2, "usage: hold-vectors FILE ROUNDS");
	for (long round = strtol(argv[2], NULL, 10); round > 0; round--) {
		long file;

		for (size_t i = 0; i < sizeof(before.bytes); i++)
			before.bytes[i] = (uint8_t)((i + (size_t)round) % 251 + 1);
		file = open_holding(argv[1], &before, &after);
		if (file < 0)
			errx(2, "cannot open %s", argv[1]);
		close((int)file);
		if (memcmp(before.bytes, after.bytes, sizeof(before.bytes)) != 0)
			errx(1, "a vector register changed");
	}
	return 0;
}
