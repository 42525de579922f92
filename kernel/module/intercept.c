// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Takes over functions of the stock kernel with ftrace, as a live patch would. */
#include "module.h"

#include <linux/delay.h>
#include <linux/ftrace.h>
#include <linux/module.h>

/* PERMANENT keeps kernel.ftrace_enabled=0 from turning the signer off. */
#define WATCH FTRACE_OPS_FL_PERMANENT
#define REPLACE (FTRACE_OPS_FL_PERMANENT | FTRACE_OPS_FL_SAVE_REGS | FTRACE_OPS_FL_IPMODIFY)

/* Tasks inside a replacement. They can sleep there, so unloading must wait for them. */
static atomic_t redirected = ATOMIC_INIT(0);

static void notrace redirect(struct ftrace_regs *regs, void *replacement)
{
	atomic_inc(&redirected);
	ftrace_get_regs(regs)->ip = (unsigned long)replacement;
}

static void replace_log_end(struct audit_buffer *ab)
{
	quicklog_log_end(ab);
	atomic_dec(&redirected);
}

static int replace_unicast(struct sock *sk, struct sk_buff *skb, u32 portid, int nonblock)
{
	int ret = delivery_send(sk, skb, portid, nonblock);

	atomic_dec(&redirected);
	return ret;
}

static void replace_receive(struct sk_buff *request)
{
	delivery_receive(request);
	atomic_dec(&redirected);
}

static void notrace on_log_end(unsigned long ip, unsigned long caller, struct ftrace_ops *ops,
			       struct ftrace_regs *regs)
{
	redirect(regs, replace_log_end);
}

/* This and the next replacement call the original, which must then run. */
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
} interceptions[] = {
	{ "audit_log_lost", { .func = on_log_lost, .flags = WATCH } },
	{ "audit_receive", { .func = on_receive, .flags = REPLACE } },
	{ "netlink_unicast", { .func = on_unicast, .flags = REPLACE } },
	{ "audit_log_end", { .func = on_log_end, .flags = REPLACE } },
};

static size_t started;

static int __init start_one(struct interception *each)
{
	int err = ftrace_set_filter_ip(&each->ops, stock_address(each->function), 0, 0);

	if (!err)
		err = register_ftrace_function(&each->ops);
	if (err) {
		ftrace_free_filter(&each->ops);
		pr_err("not loading: cannot take over %s (error %d); is it live-patched, or ftrace off?\n",
		       each->function, err);
	}
	return err;
}

/* Returns once no task is still inside the stock audit_log_end(). */
int __init intercept_start(void)
{
	for (; started < ARRAY_SIZE(interceptions); started++) {
		int err = start_one(&interceptions[started]);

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
	while (started) {
		struct ftrace_ops *ops = &interceptions[--started].ops;

		unregister_ftrace_function(ops);
		ftrace_free_filter(ops);
	}
	delivery_stop_waiting();
	while (atomic_read(&redirected))
		msleep(20);
	/* For the instructions between the last atomic_dec() and its return. */
	synchronize_rcu_tasks();
	delivery_exit();
}
