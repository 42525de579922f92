/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* What kernel/audit.c calls. All but quicklog_init() work in any context but NMI. */
#ifndef _QUICKLOG_HOOKS_H
#define _QUICKLOG_HOOKS_H

#include <linux/skbuff.h>
#include <linux/wait.h>

#if defined(CONFIG_QUICKLOG) || defined(MODULE)

void quicklog_init(struct sk_buff_head *queue, struct sk_buff_head *held, wait_queue_head_t *wait);
bool quicklog_sign_and_queue(struct sk_buff *skb, gfp_t gfp);
void quicklog_undelivered(const struct sk_buff *skb);
void quicklog_count_fault(void);
void quicklog_count_drop(void);
bool quicklog_has_recorder(void);
unsigned long quicklog_max_stall(void); /* in jiffies */

#else

static inline void quicklog_init(struct sk_buff_head *queue, struct sk_buff_head *held,
				 wait_queue_head_t *wait)
{
}

static inline bool quicklog_sign_and_queue(struct sk_buff *skb, gfp_t gfp)
{
	return false;
}

static inline void quicklog_undelivered(const struct sk_buff *skb)
{
}

static inline void quicklog_count_fault(void)
{
}

static inline void quicklog_count_drop(void)
{
}

static inline bool quicklog_has_recorder(void)
{
	return false;
}

static inline unsigned long quicklog_max_stall(void)
{
	return 15UL * HZ;
}

#endif
#endif
