// SPDX-License-Identifier: MIT
#include "common/base/secrets.h"

#include <errno.h>
#include <malloc.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/random.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

#include <openssl/crypto.h>

#include "common/core/secret.h"

#define STACK_DEPTH (256 * 1024)
#define SECURE_HEAP_BYTES (64 * 1024)
#define SLEEP_ATTEMPTS 100

static void *plain_malloc(size_t size, const char *file, int line)
{
	(void)file;
	(void)line;
	return size ? malloc(size) : NULL;
}

static void erasing_free(void *memory, const char *file, int line)
{
	(void)file;
	(void)line;
	if (memory)
		OPENSSL_cleanse(memory, malloc_usable_size(memory));
	free(memory);
}

static void *erasing_realloc(void *old, size_t size, const char *file, int line)
{
	size_t old_size = old ? malloc_usable_size(old) : 0;
	void *moved = plain_malloc(size, file, line);

	if (size && !moved)
		return NULL;
	if (old && moved)
		memcpy(moved, old, old_size < size ? old_size : size);
	erasing_free(old, file, line);
	return moved;
}

void ql_secrets_lock(const void *secret, size_t size)
{
	(void)mlock(secret, size);
}

static __attribute__((noinline)) void wipe_stack(bool lock)
{
	uint8_t dead[STACK_DEPTH];

	ql_wipe(dead, sizeof(dead));
	if (lock)
		ql_secrets_lock(dead, sizeof(dead));
}

bool ql_secrets_protect(struct ql_error *error)
{
	const struct rlimit none = { 0, 0 };

	if (setrlimit(RLIMIT_CORE, &none) || prctl(PR_SET_DUMPABLE, 0, 0, 0, 0))
		return ql_fail(error, "allow the setrlimit and prctl system calls",
			       "cannot turn core dumps off: %m");
	if (!CRYPTO_set_mem_functions(plain_malloc, erasing_realloc, erasing_free))
		return ql_fail(error, "run without preloaded libraries that use OpenSSL",
			       "cannot make OpenSSL erase the memory that it frees");
	/* We print no error of OpenSSL's, and free each key ourselves: its tables can go with us. */
	(void)OPENSSL_init_crypto(OPENSSL_INIT_NO_ATEXIT | OPENSSL_INIT_NO_LOAD_CRYPTO_STRINGS,
				  NULL);
	(void)CRYPTO_secure_malloc_init(SECURE_HEAP_BYTES, QL_BLOCK_BYTES);
	wipe_stack(true);
	return true;
}

/*
 * Under a limit, MCL_FUTURE would make later allocations fail. With the limit at zero for a
 * moment, only a process that is exempt from it succeeds.
 */
void ql_secrets_lock_all(void)
{
	struct rlimit limit;

	if (getrlimit(RLIMIT_MEMLOCK, &limit))
		return;
	if (limit.rlim_cur != RLIM_INFINITY &&
	    setrlimit(RLIMIT_MEMLOCK, &(struct rlimit){ 0, limit.rlim_max }))
		return;
	(void)mlockall(MCL_CURRENT | MCL_FUTURE | MCL_ONFAULT);
	(void)setrlimit(RLIMIT_MEMLOCK, &limit);
}

#define EACH_OF_16 ".irp n,0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15\n"
#define EACH_OF_UPPER_16 ".irp n,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31\n"

/*
 * With ones, because XSAVE skips registers that are in their initial, zero state, and would leave
 * their old content in the kernel's save area. No caller expects these registers to survive a
 * call, which "noipa" makes the compiler respect.
 */
#ifdef __clang__
#define OPAQUE __attribute__((noinline))
#else
#define OPAQUE __attribute__((noipa))
#endif

static OPAQUE void fill_vector_registers(void)
{
#if defined(__x86_64__)
	if (__builtin_cpu_supports("avx512f"))
		__asm__ volatile(
			EACH_OF_16
			"vpternlogd $0xff, %zmm\\n, %zmm\\n, %zmm\\n\n.endr\n" EACH_OF_UPPER_16
			"vpternlogd $0xff, %zmm\\n, %zmm\\n, %zmm\\n\n.endr");
	else if (__builtin_cpu_supports("avx"))
		__asm__ volatile(EACH_OF_16 "vcmptrueps %ymm\\n, %ymm\\n, %ymm\\n\n.endr");
	else
		__asm__ volatile(EACH_OF_16 "pcmpeqd %xmm\\n, %xmm\\n\n.endr");
#elif defined(__aarch64__)
	/* The low halves of v8 to v15 belong to the caller. */
	__asm__ volatile(EACH_OF_16 "movi v\\n\\().16b, #0xff\n.endr\n" EACH_OF_UPPER_16
				    "movi v\\n\\().16b, #0xff\n.endr"
			 :
			 :
			 : "v8", "v9", "v10", "v11", "v12", "v13", "v14", "v15");
#endif
}

static long voluntary_switches(void)
{
	struct rusage usage = { 0 };

	getrusage(RUSAGE_THREAD, &usage);
	return usage.ru_nvcsw;
}

/* The kernel saves the registers, over its last copy, only when it really switches tasks. */
static void overwrite_saved_registers(void)
{
	const struct timespec moment = { .tv_nsec = 50000 };
	const long before = voluntary_switches();

	for (int i = 0; i < SLEEP_ATTEMPTS && voluntary_switches() == before; i++) {
		fill_vector_registers();
		nanosleep(&moment, NULL);
	}
}

void ql_secrets_wipe_traces(void)
{
	wipe_stack(false);
	overwrite_saved_registers();
}

bool ql_random(void *out, size_t size, struct ql_error *error)
{
	for (size_t done = 0; done < size;) {
		ssize_t count = TEMP_FAILURE_RETRY(getrandom((char *)out + done, size - done, 0));

		if (count < 0)
			return ql_fail(error, "allow the getrandom system call",
				       "cannot get random bytes: %m");
		done += (size_t)count;
	}
	return true;
}
