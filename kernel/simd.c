// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The choice of an AES back end. */
#include "simd.h"

#include <linux/cache.h>
#include <linux/cpufeature.h>
#include <linux/string.h>

const struct ql_backend *quicklog_backend __ro_after_init;

#ifdef SIMD_NEEDS_ROOM
DEFINE_PER_CPU(struct user_fpsimd_state[2], quicklog_simd_room);
#endif

static unsigned int __init cpu_features(void)
{
	unsigned int features = 0;

#if defined(CONFIG_X86_64)
	if (boot_cpu_has(X86_FEATURE_AES) && boot_cpu_has(X86_FEATURE_SSSE3))
		features |= QL_CPU_AESNI;
	if (boot_cpu_has(X86_FEATURE_VAES) && boot_cpu_has(X86_FEATURE_AVX2) &&
	    cpu_has_xfeatures(XFEATURE_MASK_SSE | XFEATURE_MASK_YMM, NULL))
		features |= QL_CPU_VAES;
#elif defined(CONFIG_ARM64)
	if (cpu_have_named_feature(AES))
		features |= QL_CPU_ARMV8_AES;
#endif
	return simd_usable() ? features : 0;
}

static bool __init works(const struct ql_backend *backend)
{
	unsigned int features = cpu_features();
	bool passed;

	if (backend->needs & ~features)
		return false;
	if (backend->needs)
		simd_enter();
	passed = ql_backend_is_usable(backend, features);
	quicklog_simd_end(backend);
	if (!passed)
		pr_warn("the %s back end failed its known-answer test\n", backend->name);
	return passed;
}

/* The fastest working back end of that name, or of any name if it is empty. */
static const struct ql_backend *__init find_backend(const char *name)
{
	for (const struct ql_backend *const *each = ql_backends; *each; each++) {
		if ((!*name || !strcmp(name, (*each)->name)) && works(*each))
			return *each;
	}
	return NULL;
}

int __init quicklog_choose_backend(void)
{
	const char *wanted = quicklog_params.backend;

	/* Whatever is chosen, some contexts fall back to the portable code. */
	if (!works(&ql_backend_portable))
		return -ENODEV;
	quicklog_backend = find_backend(wanted);
	if (!quicklog_backend) {
		pr_warn("ignoring backend=%s, which does not work here\n", wanted);
		quicklog_backend = find_backend("");
	}
	return 0;
}
