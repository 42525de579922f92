// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Takes over functions of the stock kernel with ftrace, as a live patch would. */
#include "module.h"

#include <linux/delay.h>
#include <linux/ftrace.h>
#include <linux/module.h>
#include <linux/percpu.h>

/* Its name in Linux 6.1. */
#ifndef ftrace_regs_set_instruction_pointer
#define ftrace_regs_set_instruction_pointer ftrace_instruction_pointer_set
#endif

/* PERMANENT keeps kernel.ftrace_enabled=0 from turning the signer off. */
#define WATCH FTRACE_OPS_FL_PERMANENT
#define REPLACE (FTRACE_OPS_FL_PERMANENT | FTRACE_OPS_FL_IPMODIFY)

/*
 * Tasks inside a replacement. They can sleep there, so unloading must wait for them. A task may
 * leave on another CPU than it entered on, so only the sum has a meaning.
 */
static DEFINE_PER_CPU(long, redirected);

static __always_inline void redirect(struct ftrace_regs *regs, void *replacement)
{
	this_cpu_inc(redirected);
	ftrace_regs_set_instruction_pointer(regs, (unsigned long)replacement);
}

/* Once no task can enter, the counts only fall, and a sum that is out of date is too high. */
static long tasks_inside(void)
{
	long sum = 0;
	int cpu;

	for_each_possible_cpu(cpu)
		sum += READ_ONCE(*per_cpu_ptr(&redirected, cpu));
	return sum;
}

static void replace_log_end(struct audit_buffer *ab)
{
	quicklog_log_end(ab);
	this_cpu_dec(redirected);
}

static __printf(2, 3) void replace_log_format(struct audit_buffer *ab, const char *format, ...)
{
	va_list args;
	bool done;

	va_start(args, format);
	done = text_add_quickly(ab, format, args);
	va_end(args);
	if (unlikely(!done)) {
		va_start(args, format);
		text_add(ab, format, args);
		va_end(args);
	}
	this_cpu_dec(redirected);
}

static void replace_log_d_path(struct audit_buffer *ab, const char *prefix, const struct path *path)
{
	text_add_path(ab, prefix, path);
	this_cpu_dec(redirected);
}

static int replace_unicast(struct sock *sk, struct sk_buff *skb, u32 portid, int nonblock)
{
	int ret = delivery_send(sk, skb, portid, nonblock);

	this_cpu_dec(redirected);
	return ret;
}

static void replace_receive(struct sk_buff *request)
{
	delivery_receive(request);
	this_cpu_dec(redirected);
}

static void notrace on_log_end(unsigned long ip, unsigned long caller, struct ftrace_ops *ops,
			       struct ftrace_regs *regs)
{
	redirect(regs, replace_log_end);
}

static void notrace on_log_format(unsigned long ip, unsigned long caller, struct ftrace_ops *ops,
				  struct ftrace_regs *regs)
{
	redirect(regs, replace_log_format);
}

/* This and the next two replacements call the original, which must then run. */
static void notrace on_log_d_path(unsigned long ip, unsigned long caller, struct ftrace_ops *ops,
				  struct ftrace_regs *regs)
{
	if (!within_module(caller, THIS_MODULE))
		redirect(regs, replace_log_d_path);
}

static void notrace on_unicast(unsigned long ip, unsigned long caller, struct ftrace_ops *ops,
			       struct ftrace_regs *regs)
{
	if (stock_in_kauditd() && !within_module(caller, THIS_MODULE))
		redirect(regs, replace_unicast);
}

static void notrace on_receive(unsigned long ip, unsigned long caller, struct ftrace_ops *ops,
			       struct ftrace_regs *regs)
{
	if (!within_module(caller, THIS_MODULE))
		redirect(regs, replace_receive);
}

/* What kauditd loses was signed already, and shows as a gap on delivery. */
static void notrace on_log_lost(unsigned long ip, unsigned long caller, struct ftrace_ops *ops,
				struct ftrace_regs *regs)
{
	if (!stock_in_kauditd())
		quicklog_count_drop();
}

static struct interception {
	const char *function;
	struct ftrace_ops ops;
	bool only_for_speed;
	bool started;
} interceptions[] = {
	{ "audit_log_lost", { .func = on_log_lost, .flags = WATCH } },
	{ "audit_receive", { .func = on_receive, .flags = REPLACE } },
	{ "netlink_unicast", { .func = on_unicast, .flags = REPLACE } },
	{ "audit_log_end", { .func = on_log_end, .flags = REPLACE } },
	{ "audit_log_format", { .func = on_log_format, .flags = REPLACE }, true },
	{ "audit_log_d_path", { .func = on_log_d_path, .flags = REPLACE }, true },
};

static int __init start_one(struct interception *each)
{
	int err = ftrace_set_filter_ip(&each->ops, stock_address(each->function), 0, 0);

	if (!err)
		err = register_ftrace_function(&each->ops);
	each->started = !err;
	if (!err)
		return 0;
	ftrace_free_filter(&each->ops);
	if (each->only_for_speed) {
		pr_info("leaving %s as it is (error %d)\n", each->function, err);
		return 0;
	}
	pr_err("not loading: cannot take over %s (error %d); is it live-patched, or ftrace off?\n",
	       each->function, err);
	return err;
}

/* Returns once no task is still inside the stock audit_log_end(). */
int __init intercept_start(void)
{
	for (size_t i = 0; i < ARRAY_SIZE(interceptions); i++) {
		int err = start_one(&interceptions[i]);

		if (err) {
			intercept_stop();
			return err;
		}
	}
	synchronize_rcu_tasks();
	return 0;
}

void intercept_stop(void)
{
	for (size_t i = ARRAY_SIZE(interceptions); i--;) {
		struct ftrace_ops *ops = &interceptions[i].ops;

		if (!interceptions[i].started)
			continue;
		unregister_ftrace_function(ops);
		ftrace_free_filter(ops);
	}
	delivery_stop_waiting();
	while (tasks_inside())
		msleep(20);
	/* For the instructions between the last this_cpu_dec() and its return. */
	synchronize_rcu_tasks();
	delivery_exit();
}
