// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * Ends the stream when the module is unloaded.
 *
 * Behind the close no seal can report a fault, and without the module kauditd
 * reorders and drops as it likes. So the module stays until the daemon has the
 * close. If that fails, the stream's remaining seals are withheld: a log whose
 * seals just stop is unclosed, where a seal over an unexplained gap would make
 * it tampered. No record is withheld, since a stock kernel would deliver it.
 */
#include "module.h"

#include <linux/delay.h>
#include <linux/jiffies.h>

#define CLOSE_ATTEMPTS 10
/* Longer than one of kauditd's attempts to send. */
#define SETTLE_MS 200

static bool closing;
static bool withholding;

/* What follows the last seal is in no stream that was opened, and so is never verified. */
static bool is_sealed(u32 mark)
{
	u32 last = quicklog_last_seal_mark();

	return mark && last && (s32)(last - mark) >= 0;
}

void ending_note_fault(void)
{
	if (READ_ONCE(closing))
		WRITE_ONCE(withholding, true);
}

/* Asked before each record is sent. */
bool ending_withholds(const struct sk_buff *skb, bool in_order)
{
	if (likely(!READ_ONCE(closing)) || !is_sealed(skb->mark))
		return false;
	if (!in_order)
		WRITE_ONCE(withholding, true);
	return READ_ONCE(withholding) && is_our_seal(skb);
}

/* Returns whether a sealed record is still queued. With `seals`, moves the queued seals there. */
static bool search_queues(struct sk_buff_head *seals)
{
	/* In the order in which a record passes through them, so that none slips by. */
	struct sk_buff_head *const queues[] = { stock.queue, stock.retry_queue, stock.hold_queue };
	struct sk_buff *skb, *next;
	bool found = false;

	for (size_t i = 0; i < ARRAY_SIZE(queues); i++) {
		spin_lock_irq(&queues[i]->lock);
		skb_queue_walk_safe(queues[i], skb, next) {
			found |= is_sealed(skb->mark);
			if (found && !seals)
				break;
			if (seals && is_our_seal(skb)) {
				__skb_unlink(skb, queues[i]);
				__skb_queue_tail(seals, skb);
			}
		}
		spin_unlock_irq(&queues[i]->lock);
	}
	return found;
}

static bool last_seal_is_delivered(void)
{
	unsigned long deadline = jiffies + quicklog_max_stall();

	/* kauditd's hand twice: a record can pass from it to a queue, and from a queue to it. */
	while (is_sealed(delivery_mark_in_hand()) || search_queues(NULL) ||
	       is_sealed(delivery_mark_in_hand())) {
		if (READ_ONCE(withholding) || time_after(jiffies, deadline))
			return false;
		msleep(20);
	}
	return !READ_ONCE(withholding);
}

static void withhold_remaining_seals(void)
{
	struct sk_buff_head seals;
	u32 before;

	WRITE_ONCE(withholding, true);
	delivery_stop_waiting();
	__skb_queue_head_init(&seals);
	/* kauditd may be putting a seal that it could not send back into a queue. */
	do {
		before = skb_queue_len(&seals);
		msleep(SETTLE_MS);
		search_queues(&seals);
	} while (delivery_has_seal_in_hand() || skb_queue_len(&seals) != before);
	__skb_queue_purge(&seals);
	pr_warn("auditd did not take the stream's end, so the stream is unclosed\n");
}

static void queue_close(char *seal)
{
	for (int attempt = 0; attempt < CLOSE_ATTEMPTS; attempt++) {
		if (quicklog_close(seal) != -ENOMEM)
			return;
		msleep(100);
	}
	pr_warn("no memory for the last seal: the stream ends unclosed\n");
}

void ending_close_stream(void)
{
	static char seal[QL_SEAL_MAX];
	bool delivering = true;

	/* The recorder has left, or the module could not be unloaded. Nobody would read a close. */
	if (quicklog_has_recorder()) {
		quicklog_suspend_signing();
		return;
	}
	/* A gap shows only on delivery. The backlog goes first, so that the close can report it. */
	if (quicklog_ask("", seal) > 0)
		delivering = last_seal_is_delivered();
	WRITE_ONCE(withholding, !delivering);
	WRITE_ONCE(closing, true);
	queue_close(seal);
	quicklog_suspend_signing();
	if (!last_seal_is_delivered())
		withhold_remaining_seals();
}
