// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * Where the module takes records: at skb_queue_tail(), for the audit queue.
 *
 * The compiler may split audit_log_end(), or copy it into its callers, and a
 * hook on it would then miss logins. Every copy still has to call this function
 * in another file. Loading proves that with real records, and delivery.c counts
 * a fault for any record that took another way.
 */
#include "module.h"

#include <linux/delay.h>

#define PROOF_ATTEMPTS 3

static struct task_struct *prover;
static unsigned int proofs_seen;

void queueing_take(struct sk_buff_head *queue, struct sk_buff *skb)
{
	unsigned long flags;

	if (unlikely(READ_ONCE(prover) == current) && in_task())
		proofs_seen++;
	/* Whether the caller may sleep is not known here. Few records need more room. */
	if (quicklog_sign_and_queue(skb, GFP_ATOMIC))
		return;
	spin_lock_irqsave(&queue->lock, flags);
	__skb_queue_tail(queue, skb);
	spin_unlock_irqrestore(&queue->lock, flags);
}

/* As code outside kernel/audit.c logs. */
static void __init log_in_steps(int type)
{
	struct audit_buffer *ab = audit_log_start(NULL, GFP_KERNEL, type);

	audit_log_format(ab, "op=quicklog-load way=steps res=1");
	audit_log_end(ab);
}

/* As code inside it does, such as that for logins and user messages. */
static void __init log_at_once(int type)
{
	audit_log(NULL, GFP_KERNEL, type, "op=quicklog-load way=call res=1");
}

static bool __init reaches_signer(void (*log)(int type))
{
	for (int attempt = 0; attempt < PROOF_ATTEMPTS; attempt++) {
		/* An exclude rule may withhold one type, and the rate limit any for a second. */
		proofs_seen = 0;
		log(attempt ? AUDIT_CONFIG_CHANGE : AUDIT_KERNEL);
		if (proofs_seen)
			return true;
		msleep(attempt * 1100);
	}
	return false;
}

int __init queueing_prove(void)
{
	bool proven;

	WRITE_ONCE(prover, current);
	proven = reaches_signer(log_in_steps) && reaches_signer(log_at_once);
	WRITE_ONCE(prover, NULL);
	if (proven)
		return 0;
	pr_err("not loading: a test record did not reach the signer; load before audit's rules, or use the kernel patch\n");
	return -EOPNOTSUPP;
}
