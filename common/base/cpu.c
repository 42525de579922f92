// SPDX-License-Identifier: MIT
#include "common/base/cpu.h"

#include <stdlib.h>
#include <string.h>

#if defined(__x86_64__)
#include <cpuid.h>

unsigned int ql_cpu_features(void)
{
	unsigned int eax, ebx, ecx, edx;

	if (!__builtin_cpu_supports("aes") || !__builtin_cpu_supports("ssse3"))
		return 0;
	/* The builtin also asks whether the system saves 256-bit registers. */
	if (__builtin_cpu_supports("avx2") && __get_cpuid_count(7, 0, &eax, &ebx, &ecx, &edx) &&
	    (ecx & bit_VAES))
		return QL_CPU_AESNI | QL_CPU_VAES;
	return QL_CPU_AESNI;
}
#elif defined(__aarch64__)
#include <sys/auxv.h>

unsigned int ql_cpu_features(void)
{
	return getauxval(AT_HWCAP) & HWCAP_AES ? QL_CPU_ARMV8_AES : 0;
}
#else
unsigned int ql_cpu_features(void)
{
	return 0;
}
#endif

const struct ql_backend *ql_cpu_backend(void)
{
	const char *wanted = getenv("QUICKLOG_BACKEND");
	unsigned int features = ql_cpu_features();

	if (!wanted || !*wanted)
		return ql_backend_choose(features);
	for (const struct ql_backend *const *each = ql_backends; *each; each++) {
		if (strcmp((*each)->name, wanted) == 0)
			return ql_backend_is_usable(*each, features) ? *each : NULL;
	}
	return NULL;
}
