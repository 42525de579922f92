// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * For test guests only: writing a count to /proc/log-from/CONTEXT logs that
 * many audit records from that context, on the writer's CPU. Each record names
 * the context that it really ran in. A signal ends the write early.
 */
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/audit.h>
#include <linux/completion.h>
#include <linux/hrtimer.h>
#include <linux/module.h>
#include <linux/proc_fs.h>
#include <linux/sched/signal.h>
#ifdef CONFIG_X86
#include <asm/fpu/api.h>
#endif

#define PADDING_FRAMES 6
#define PADDING_BYTES 512

static unsigned int pause_us = 200;
module_param(pause_us, uint, 0644);
MODULE_PARM_DESC(pause_us, "microseconds between two records from interrupts");

static bool linger;
module_param(linger, bool, 0644);
MODULE_PARM_DESC(linger, "keep a finished writer in the kernel, with its stack and registers");

struct context {
	const char *name;
	void (*log)(unsigned int count);
};

struct timer_job {
	struct hrtimer timer;
	struct completion done;
	unsigned int left;
};

static const char *current_context(void)
{
	if (in_hardirq())
		return "hardirq";
	if (in_serving_softirq())
		return "softirq";
#ifdef CONFIG_X86
	if (!irq_fpu_usable())
		return "fpu-busy";
#endif
	return "task";
}

/* Logs from deep in the stack, where later calls do not cover up what the signer left. */
static noinline void log_record(gfp_t gfp, unsigned int frames)
{
	char padding[PADDING_BYTES];

	barrier_data(padding);
	if (frames)
		log_record(gfp, frames - 1);
	else
		audit_log(NULL, gfp, AUDIT_KERNEL, "op=test context=%s cpu=%d", current_context(),
			  raw_smp_processor_id());
	barrier_data(padding);
}

static void log_from_task(unsigned int count)
{
	while (count-- && !signal_pending(current)) {
		log_record(GFP_KERNEL, PADDING_FRAMES);
		cond_resched();
	}
}

#ifdef CONFIG_X86
static void log_with_fpu_busy(unsigned int count)
{
	while (count-- && !signal_pending(current)) {
		kernel_fpu_begin();
		log_record(GFP_ATOMIC, PADDING_FRAMES);
		kernel_fpu_end();
		cond_resched();
	}
}
#endif

static enum hrtimer_restart on_timer(struct hrtimer *timer)
{
	struct timer_job *job = container_of(timer, struct timer_job, timer);

	log_record(GFP_ATOMIC, PADDING_FRAMES);
	if (!--job->left) {
		complete(&job->done);
		return HRTIMER_NORESTART;
	}
	/* Counted from now, or a slow machine would never leave the interrupt. */
	hrtimer_set_expires(timer, ktime_add_us(ktime_get(), READ_ONCE(pause_us)));
	return HRTIMER_RESTART;
}

static void log_from_timer(unsigned int count, enum hrtimer_mode mode)
{
	struct timer_job job = { .left = count };

	init_completion(&job.done);
#ifdef HAS_HRTIMER_SETUP
	hrtimer_setup_on_stack(&job.timer, on_timer, CLOCK_MONOTONIC, mode);
#else
	hrtimer_init_on_stack(&job.timer, CLOCK_MONOTONIC, mode);
	job.timer.function = on_timer;
#endif
	hrtimer_start(&job.timer, 0, mode);
	wait_for_completion_interruptible(&job.done);
	hrtimer_cancel(&job.timer);
	destroy_hrtimer_on_stack(&job.timer);
}

static void log_from_softirq(unsigned int count)
{
	log_from_timer(count, HRTIMER_MODE_REL_PINNED_SOFT);
}

static void log_from_hardirq(unsigned int count)
{
	log_from_timer(count, HRTIMER_MODE_REL_PINNED_HARD);
}

static struct context contexts[] = {
	{ "task", log_from_task },
	{ "softirq", log_from_softirq },
	{ "hardirq", log_from_hardirq },
#ifdef CONFIG_X86
	{ "fpu-busy", log_with_fpu_busy },
#endif
};

static ssize_t write_count(struct file *file, const char __user *from, size_t size, loff_t *at)
{
	const struct context *context = pde_data(file_inode(file));
	unsigned int count;

	if (kstrtouint_from_user(from, size, 10, &count) || !count)
		return -EINVAL;
	context->log(count);
	if (READ_ONCE(linger)) {
		pr_warn("%s lingers\n", context->name);
		while (!signal_pending(current))
			schedule_timeout_interruptible(MAX_SCHEDULE_TIMEOUT);
	}
	return size;
}

static const struct proc_ops count_ops = { .proc_write = write_count };
static struct proc_dir_entry *folder;

static int __init context_logger_init(void)
{
	folder = proc_mkdir("log-from", NULL);
	if (!folder)
		return -ENOMEM;
	for (size_t i = 0; i < ARRAY_SIZE(contexts); i++) {
		if (!proc_create_data(contexts[i].name, 0200, folder, &count_ops, &contexts[i])) {
			proc_remove(folder);
			return -ENOMEM;
		}
	}
	return 0;
}
module_init(context_logger_init);

static void __exit context_logger_exit(void)
{
	proc_remove(folder);
}
module_exit(context_logger_exit);

MODULE_DESCRIPTION("Logs audit records from each kernel context, for tests");
MODULE_LICENSE("Dual MIT/GPL");
