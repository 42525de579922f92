// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * The private parts of the stock audit subsystem. Its functions are reached by
 * static calls, which are direct: with IBT, they cannot be called by pointer.
 */
#include "module.h"

#include <linux/kprobes.h>
#include <linux/sched/signal.h>
#include <linux/static_call.h>
#include <net/netlink.h>

struct stock_audit stock __ro_after_init;

/* Placeholders that give each static call its type, until stock_find() points it at the kernel. */
static unsigned long no_lookup(const char *name)
{
	return 0;
}

static unsigned int no_serial(void)
{
	return 0;
}

static int no_test_task(struct task_struct *task)
{
	return 0;
}

static void no_hold(struct sk_buff *skb, int error)
{
}

static void no_receive(struct sk_buff *request)
{
}

static void no_log_d_path(struct audit_buffer *ab, const char *prefix, const struct path *path)
{
}

static void no_log_string(struct audit_buffer *ab, const char *string)
{
}

DEFINE_STATIC_CALL(quicklog_lookup, no_lookup);
DEFINE_STATIC_CALL(quicklog_serial, no_serial);
DEFINE_STATIC_CALL(quicklog_test_task, no_test_task);
DEFINE_STATIC_CALL(quicklog_hold, no_hold);
DEFINE_STATIC_CALL(quicklog_receive, no_receive);
DEFINE_STATIC_CALL(quicklog_log_d_path, no_log_d_path);
DEFINE_STATIC_CALL(quicklog_log_string, no_log_string);

unsigned long stock_address(const char *name)
{
	return static_call(quicklog_lookup)(name);
}

unsigned int stock_serial(void)
{
	return static_call(quicklog_serial)();
}

void stock_receive(struct sk_buff *request)
{
	static_call(quicklog_receive)(request);
	/* No tail call: intercept.c knows our calls by their return address. */
	barrier();
}

void stock_hold(struct sk_buff *skb, int error)
{
	static_call(quicklog_hold)(skb, error);
	/* As in stock_receive(). */
	barrier();
}

void stock_log_d_path(struct audit_buffer *ab, const char *prefix, const struct path *path)
{
	static_call(quicklog_log_d_path)(ab, prefix, path);
	/* As in stock_receive(). */
	barrier();
}

void stock_log_untrustedstring(struct audit_buffer *ab, const char *string)
{
	static_call(quicklog_log_string)(ab, string);
}

bool stock_current_is_auditd(void)
{
	return static_call(quicklog_test_task)(current);
}

static int __init find_lookup(void)
{
	struct kprobe probe = { .symbol_name = "kallsyms_lookup_name" };
	int err = register_kprobe(&probe);

	if (err) {
		pr_err("not loading: a kprobe was refused (error %d); use the kernel patch\n", err);
		return err;
	}
	unregister_kprobe(&probe);
	static_call_update(quicklog_lookup, (void *)probe.addr);
	return 0;
}

static void *__init require(const char *name, int *err)
{
	unsigned long address = stock_address(name);

	if (!address) {
		pr_err("not loading: this kernel has no %s; use the kernel patch\n", name);
		*err = -EOPNOTSUPP;
	}
	return (void *)address;
}

static int __init find_symbols(void)
{
	void *serial, *test_task, *receive, *log_d_path, *log_string;
	int err = 0;

	stock.queue = require("audit_queue", &err);
	stock.retry_queue = require("audit_retry_queue", &err);
	stock.hold_queue = require("audit_hold_queue", &err);
	stock.kauditd_wait = require("kauditd_wait", &err);
	stock.backlog_wait = require("audit_backlog_wait", &err);
	stock.failure = require("audit_failure", &err);
	stock.on_at_boot = require("audit_default", &err);
	stock.backlog_limit = require("audit_backlog_limit", &err);
	stock.backlog_wait_time = require("audit_backlog_wait_time", &err);
	serial = require("audit_serial", &err);
	test_task = require("auditd_test_task", &err);
	receive = require("audit_receive", &err);
	log_d_path = require("audit_log_d_path", &err);
	log_string = require("audit_log_untrustedstring", &err);
	if (err)
		return err;

	static_call_update(quicklog_serial, serial);
	static_call_update(quicklog_test_task, test_task);
	/* Called only from its own hook, so it may be missing. */
	static_call_update(quicklog_hold, (void *)stock_address("kauditd_hold_skb") ?: no_hold);
	static_call_update(quicklog_receive, receive);
	static_call_update(quicklog_log_d_path, log_d_path);
	static_call_update(quicklog_log_string, log_string);
	return 0;
}

/* The compiler drops audit.c's own pointer to it. It never exits, so no reference is taken. */
static struct task_struct *__init find_kauditd(void)
{
	struct task_struct *task, *found = NULL;

	rcu_read_lock();
	for_each_process(task) {
		if ((task->flags & PF_KTHREAD) && !strcmp(task->comm, "kauditd"))
			found = task;
	}
	rcu_read_unlock();
	return found;
}

/* Looks into a real buffer, unless an exclude rule withholds it. */
static bool __init buffer_begins_with_skb(void)
{
	struct audit_buffer *ab = audit_log_start(NULL, GFP_KERNEL, AUDIT_KERNEL);
	bool expected;

	if (!ab)
		return false;
	expected = virt_addr_valid(ab->skb) && virt_addr_valid(ab->skb->data) &&
		   nlmsg_hdr(ab->skb)->nlmsg_type == AUDIT_KERNEL;
	audit_log_format(ab, "op=quicklog-load res=%d", expected);
	audit_log_end(ab);
	return expected;
}

int __init stock_find(void)
{
	int err = find_lookup();

	if (err)
		return err;
	if (stock_address("quicklog_init")) {
		pr_err("not loading: this kernel has QuickLog built in, and needs no module\n");
		return -EOPNOTSUPP;
	}
	err = find_symbols();
	if (err)
		return err;
	stock.kauditd = find_kauditd();
	if (!stock.kauditd) {
		pr_err("not loading: audit is disabled; boot with audit=1\n");
		return -ENODEV;
	}
	stock.buffer_begins_with_skb = buffer_begins_with_skb();
	return 0;
}
