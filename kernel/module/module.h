/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* What the module's own files share. */
#ifndef _QUICKLOG_MODULE_H
#define _QUICKLOG_MODULE_H

#include "../quicklog.h"

#include <linux/audit.h>
#include <linux/netlink.h>

/* Private to kernel/audit.c. Only text.c looks into one, once stock.c has found it to begin so. */
struct audit_buffer {
	struct sk_buff *skb;
};

/* stock.c: what kernel/audit.c does not export */

struct stock_audit {
	struct sk_buff_head *queue;
	struct sk_buff_head *retry_queue;
	struct sk_buff_head *hold_queue;
	wait_queue_head_t *kauditd_wait;
	wait_queue_head_t *backlog_wait;
	struct task_struct *kauditd;
	u32 *backlog_limit;
	u32 *backlog_wait_time;
	u32 *failure; /* auditctl -f */
	u32 *on_at_boot; /* audit=1 */
	bool buffer_begins_with_skb;
};

extern struct stock_audit stock;

int stock_find(void);
unsigned long stock_address(const char *name);
unsigned int stock_serial(void);
void stock_hold(struct sk_buff *skb, int error);
void stock_receive(struct sk_buff *request);
void stock_log_d_path(struct audit_buffer *ab, const char *prefix, const struct path *path);
void stock_log_untrustedstring(struct audit_buffer *ab, const char *string);
bool stock_current_is_auditd(void);

static inline bool stock_in_kauditd(void)
{
	return in_task() && current == stock.kauditd;
}

/* intercept.c */

int intercept_start(void);
void intercept_stop(void);

/* queueing.c */

void queueing_take(struct sk_buff_head *queue, struct sk_buff *skb);
int queueing_prove(void);

/* text.c */

__printf(2, 0) bool text_add_quickly(struct audit_buffer *ab, const char *format, va_list args);
__printf(2, 0) void text_add(struct audit_buffer *ab, const char *format, va_list args);
void text_add_path(struct audit_buffer *ab, const char *prefix, const struct path *path);

/* delivery.c */

void delivery_wake(void);
int delivery_send(struct sock *sk, struct sk_buff *skb, u32 portid, int nonblock);
void delivery_hold(struct sk_buff *skb, int error);
void delivery_receive(struct sk_buff *request);
u32 delivery_mark_in_hand(void);
bool delivery_has_seal_in_hand(void);
void delivery_stop_waiting(void);

/* ending.c */

void ending_close_stream(void);
void ending_note_fault(void);
bool ending_withholds(const struct sk_buff *skb, bool in_order);

static inline bool is_our_seal(const struct sk_buff *skb)
{
	return skb->mark && nlmsg_hdr(skb)->nlmsg_type == QL_SEAL_TYPE;
}

#endif
