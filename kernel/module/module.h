/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* What the module's own files share. */
#ifndef _QUICKLOG_MODULE_H
#define _QUICKLOG_MODULE_H

#include "../quicklog.h"

#include <linux/audit.h>

/* Private to kernel/audit.c. stock.c checks it against the running kernel. */
struct audit_buffer {
	struct sk_buff *skb;
	struct audit_context *ctx;
	gfp_t gfp_mask;
};

/* stock.c: what kernel/audit.c does not export */

struct stock_audit {
	struct sk_buff_head *queue;
	struct sk_buff_head *hold_queue;
	wait_queue_head_t *kauditd_wait;
	wait_queue_head_t *backlog_wait;
	struct task_struct *kauditd;
	struct kmem_cache **buffer_cache;
	u32 *rate_limit;
	u32 *backlog_wait_time;
};

extern struct stock_audit stock;

int stock_find(void);
unsigned long stock_address(const char *name);
unsigned int stock_serial(void);
void stock_log_lost(const char *message);
void stock_receive(struct sk_buff *request);
bool stock_current_is_auditd(void);

static inline bool stock_in_kauditd(void)
{
	return in_task() && current == stock.kauditd;
}

/* intercept.c */

int intercept_start(void);
void intercept_stop(void);

/* log_end.c */

void quicklog_log_end(struct audit_buffer *ab);

/* delivery.c */

void delivery_wake(void);
int delivery_send(struct sock *sk, struct sk_buff *skb, u32 portid, int nonblock);
void delivery_receive(struct sk_buff *request);
void delivery_stop_waiting(void);
void delivery_exit(void);

#endif
