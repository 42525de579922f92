// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Takes over functions of the stock kernel with ftrace, as a live patch would. */
#include "module.h"

#include <linux/delay.h>
#include <linux/ftrace.h>
#include <linux/module.h>
#include <linux/percpu.h>

/* PERMANENT keeps kernel.ftrace_enabled=0 from turning the signer off. */
#define WATCH FTRACE_OPS_FL_PERMANENT
#define REPLACE (FTRACE_OPS_FL_PERMANENT | FTRACE_OPS_FL_IPMODIFY | ACCESSOR_FLAGS)
/* On arm64, the place to hook is up to two instructions into a function. */
#define ENTRY_SLACK (IS_ENABLED(CONFIG_ARM64) ? 8 : 0)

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

static void replace_queue_tail(struct sk_buff_head *queue, struct sk_buff *skb)
{
	queueing_take(queue, skb);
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

static void replace_hold(struct sk_buff *skb, int error)
{
	delivery_hold(skb, error);
	this_cpu_dec(redirected);
}

static void replace_receive(struct sk_buff *request)
{
	delivery_receive(request);
	this_cpu_dec(redirected);
}

/* Sockets queue here too, so this must stay one comparison. */
static void notrace on_queue_tail(unsigned long ip, unsigned long caller, struct ftrace_ops *ops,
				  struct ftrace_regs *regs)
{
	if (ftrace_regs_get_argument(regs, 0) == (unsigned long)stock.queue)
		redirect(regs, replace_queue_tail);
}

static void notrace on_log_format(unsigned long ip, unsigned long caller, struct ftrace_ops *ops,
				  struct ftrace_regs *regs)
{
	redirect(regs, replace_log_format);
}

/* This and the next three replacements call the original, which must then run. */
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

static void notrace on_hold(unsigned long ip, unsigned long caller, struct ftrace_ops *ops,
			    struct ftrace_regs *regs)
{
	if (quicklog_has_recorder() && !within_module(caller, THIS_MODULE))
		redirect(regs, replace_hold);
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
	/* Signing is right without those that are not required. */
	enum { REQUIRED, FOR_QUIET, FOR_SPEED } purpose;
	bool started;
} interceptions[] = {
	{ "audit_log_lost", { .func = on_log_lost, .flags = WATCH } },
	{ "audit_receive", { .func = on_receive, .flags = REPLACE } },
	{ "netlink_unicast", { .func = on_unicast, .flags = REPLACE } },
	{ "skb_queue_tail", { .func = on_queue_tail, .flags = REPLACE } },
	{ "kauditd_hold_skb", { .func = on_hold, .flags = REPLACE }, FOR_QUIET },
	{ "audit_log_format", { .func = on_log_format, .flags = REPLACE }, FOR_SPEED },
	{ "audit_log_d_path", { .func = on_log_d_path, .flags = REPLACE }, FOR_SPEED },
};

static int __init take_over(struct interception *each)
{
	unsigned long address = stock_address(each->function);
	int err = -ENOENT;

	if (each->purpose == FOR_SPEED && !stock.buffer_begins_with_skb)
		return -EOPNOTSUPP;
	for (int slack = 0; address && err && slack <= ENTRY_SLACK; slack += 4)
		err = ftrace_set_filter_ip(&each->ops, address + slack, 0, 0);
	if (!err)
		err = register_ftrace_function(&each->ops);
	if (err)
		ftrace_free_filter(&each->ops);
	return err;
}

static int __init start_one(struct interception *each)
{
	int err = take_over(each);

	each->started = !err;
	if (!err)
		return 0;
	if (each->purpose != REQUIRED) {
		pr_info("leaving %s as it is (error %d)\n", each->function, err);
		return 0;
	}
	pr_err("not loading: cannot take over %s (error %d); is it live-patched, or ftrace off?\n",
	       each->function, err);
	return err;
}

/* Returns once no task is still inside the stock skb_queue_tail(). */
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
}
