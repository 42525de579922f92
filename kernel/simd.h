/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Sections of code that may use vector registers. */
#ifndef _QUICKLOG_SIMD_H
#define _QUICKLOG_SIMD_H

#include "quicklog.h"

#if defined(CONFIG_X86_64)
#include <asm/fpu/api.h>

#define simd_usable() irq_fpu_usable()
#define simd_enter() kernel_fpu_begin()
#define simd_leave() kernel_fpu_end()
#elif defined(CONFIG_ARM64) && defined(CONFIG_KERNEL_MODE_NEON)
#include <asm/neon.h>
#include <asm/simd.h>

#define simd_usable() may_use_simd()
#ifdef scoped_ksimd
/* Where the caller lends the room in which a softirq saves the registers. */
#define SIMD_NEEDS_ROOM
DECLARE_PER_CPU(struct user_fpsimd_state[2], quicklog_simd_room);

static inline void simd_enter(void)
{
	preempt_disable();
	kernel_neon_begin(this_cpu_ptr(&quicklog_simd_room[!!in_serving_softirq()]));
}

static inline void simd_leave(void)
{
	kernel_neon_end(this_cpu_ptr(&quicklog_simd_room[!!in_serving_softirq()]));
	preempt_enable();
}
#else
#define simd_enter() kernel_neon_begin()
#define simd_leave() kernel_neon_end()
#endif
#else
#define simd_usable() false
#define simd_enter() ((void)0)
#define simd_leave() ((void)0)
#endif

/*
 * Returns the back end to use until quicklog_simd_end(). Call it before taking
 * a lock that disables interrupts: arm64 refuses NEON once they are off.
 */
static inline const struct ql_backend *quicklog_simd_begin(void)
{
	if (quicklog_backend == &ql_backend_portable || !simd_usable())
		return &ql_backend_portable;
	simd_enter();
	return quicklog_backend;
}

static inline void quicklog_simd_end(const struct ql_backend *backend)
{
	if (backend != &ql_backend_portable)
		simd_leave();
}

#endif
