/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Today's names for what older kernels call otherwise, or lack. Kbuild defines each HAS_. */
#ifndef _QUICKLOG_COMPAT_H
#define _QUICKLOG_COMPAT_H

#include <linux/ftrace.h>
#include <linux/random.h>
#include <linux/timer.h>

#ifndef HAS_timer_delete_sync
#define timer_delete_sync del_timer_sync
#endif

#ifndef HAS_arch_get_random_longs
#define arch_get_random_longs(to, count) ((count) && arch_get_random_long(to))
#endif

/* Such a kernel does not learn that its virtual machine was cloned. */
#ifndef HAS_register_random_vmfork_notifier
#define register_random_vmfork_notifier(block) ((void)(block))
#define unregister_random_vmfork_notifier(block) ((void)(block))
#endif

#ifndef HAS_ftrace_free_filter
#define ftrace_free_filter(ops) ftrace_set_filter(ops, NULL, 0, 1)
#endif

/* Before these accessors, an ftrace callback had to find the registers itself. */
#ifdef ftrace_regs_set_instruction_pointer
#define ACCESSOR_FLAGS (IS_ENABLED(CONFIG_DYNAMIC_FTRACE_WITH_ARGS) ? 0 : FTRACE_OPS_FL_SAVE_REGS)
#elif defined(CONFIG_ARM64) && defined(CONFIG_DYNAMIC_FTRACE_WITH_ARGS)
#define ACCESSOR_FLAGS 0 /* there they are functions */
#else
#define ACCESSOR_FLAGS (IS_ENABLED(CONFIG_X86_64) ? 0 : FTRACE_OPS_FL_SAVE_REGS)
#define ftrace_regs_get_argument(fregs, n) regs_get_kernel_argument(&(fregs)->regs, n)
#define ftrace_regs_set_instruction_pointer(fregs, ip) instruction_pointer_set(&(fregs)->regs, ip)
#endif

#endif
