// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The module's audit_log_end(). */
#include "module.h"

#include <linux/jiffies.h>
#include <linux/slab.h>
#include <net/netlink.h>

/* The stock check is inlined in the function that this file replaces. */
static bool within_rate_limit(void)
{
	static DEFINE_SPINLOCK(lock);
	static unsigned long second_began;
	static u32 records;
	u32 limit = READ_ONCE(*stock.rate_limit);
	unsigned long flags;
	bool within;

	if (!limit)
		return true;
	spin_lock_irqsave(&lock, flags);
	if (jiffies - second_began > HZ) {
		second_began = jiffies;
		records = 0;
	}
	within = records < limit;
	records += within;
	spin_unlock_irqrestore(&lock, flags);
	return within;
}

void quicklog_log_end(struct audit_buffer *ab)
{
	if (!ab)
		return;
	if (within_rate_limit()) {
		nlmsg_hdr(ab->skb)->nlmsg_len = ab->skb->len - NLMSG_HDRLEN;
		if (!quicklog_sign_and_queue(ab->skb, ab->gfp_mask))
			skb_queue_tail(stock.queue, ab->skb);
		delivery_wake();
	} else {
		stock_log_lost("rate limit exceeded");
		kfree_skb(ab->skb);
	}
	kmem_cache_free(*stock.buffer_cache, ab);
}
