// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * Watches the stock kauditd, which can reorder records and drop them uncounted.
 * What can be prevented from outside it is prevented; all else is a fault.
 */
#include "module.h"

#include <linux/freezer.h>
#include <net/netlink.h>
#include <net/sock.h>

#include "../core/record.h"

/* Time enough for a stopping daemon to get from its signal to unregistering. */
#define PAUSE_TIME (2 * HZ)
/* Records a second: a daemon that reads fewer, with pauses, is still stalled. */
#define TRICKLE 100
/* The most records to keep waiting where neither audit= nor the backlog limit says. */
#define WAITING_MAX 16384

/* In 64-bit jiffies; 0 if delivery is not paused. */
static u64 pause_end;
static bool unloading;

static u32 mark_in_hand;
static bool seal_in_hand;
static u32 last_mark;

static DEFINE_SPINLOCK(daemon_lock);
static bool maybe_unread;
/* Port ids are 0 for none: that one is the kernel's own. */
static u32 departed_portid;
static u32 applicant_portid; /* asks to be the daemon, and may yet be refused */
static u32 newcomer_portid; /* was accepted, and has been sent nothing */

static void count_fault(void)
{
	quicklog_count_fault();
	ending_note_fault();
}

void delivery_wake(void)
{
	wake_up_interruptible(stock.kauditd_wait);
}

static void start_pause(void)
{
	WRITE_ONCE(pause_end, get_jiffies_64() + PAUSE_TIME);
}

/*
 * While a daemon may be stopping, a record is safer in the queue than in its socket. But the pause
 * must not fill the queue: a writer that cannot wait would lose its record, or panic.
 */
static bool is_paused(void)
{
	u64 end = smp_load_acquire(&pause_end); /* pairs with receive_departure() */
	u32 limit = READ_ONCE(*stock.backlog_limit) ?: WAITING_MAX;

	return end && time_before64(get_jiffies_64(), end) && !quicklog_has_recorder() &&
	       skb_queue_len_lockless(stock.queue) <= limit / 2 && !READ_ONCE(unloading);
}

/* The caller holds daemon_lock. */
static void daemon_changed(void)
{
	if (maybe_unread)
		count_fault();
	maybe_unread = false;
}

/* Called by the applicant and by kauditd, since either may be the first to learn of it. */
static void applicant_accepted(u32 portid)
{
	spin_lock(&daemon_lock);
	if (applicant_portid == portid) {
		daemon_changed();
		if (departed_portid == portid)
			WRITE_ONCE(departed_portid, 0);
		WRITE_ONCE(newcomer_portid, portid);
		smp_store_release(&applicant_portid, 0); /* pairs with greet_newcomer() */
	}
	spin_unlock(&daemon_lock);
}

/* libaudit reads and discards the first message after it has registered. */
static void greet_newcomer(struct sock *sk, u32 portid)
{
	struct sk_buff *noop;

	/* Whoever finds the applicant gone also finds the newcomer. */
	if (smp_load_acquire(&applicant_portid) == portid)
		applicant_accepted(portid);
	if (READ_ONCE(newcomer_portid) != portid || cmpxchg(&newcomer_portid, portid, 0) != portid)
		return;
	noop = nlmsg_new(0, GFP_KERNEL);
	if (noop)
		__nlmsg_put(noop, 0, 0, NLMSG_NOOP, 0, 0);
	if (!noop || netlink_unicast(sk, noop, portid, MSG_DONTWAIT) < 0)
		count_fault();
}

/* How long one stall may last. Meanwhile the queue fills, and then its writers wait. */
static unsigned long patience(void)
{
	/* Without audit=1 the stock kernel drops a stalled daemon's records, so it runs no risk. */
	if (!READ_ONCE(*stock.on_at_boot)) {
		if (READ_ONCE(*stock.failure) == AUDIT_FAIL_PANIC)
			return 0;
		if (!READ_ONCE(*stock.backlog_limit) &&
		    skb_queue_len_lockless(stock.queue) >= WAITING_MAX)
			return 0;
	}
	return min_t(unsigned long, quicklog_max_stall(), READ_ONCE(*stock.backlog_wait_time));
}

static bool nothing_is_queued(void)
{
	return skb_queue_empty_lockless(stock.queue) &&
	       skb_queue_empty_lockless(stock.retry_queue) &&
	       skb_queue_empty_lockless(stock.hold_queue);
}

/*
 * A failure makes kauditd reorder its queues, so a stalled daemon is waited for. A stall lasts
 * until the queues are empty. A record that is read meanwhile earns a little time, but no new
 * start: a daemon that read one now and then could otherwise keep the writers waiting for ever.
 */
static int send_patiently(struct sock *sk, struct sk_buff *skb, u32 portid, int nonblock)
{
	static unsigned long stall;

	for (;;) {
		unsigned long began = jiffies;
		int ret;

		/* Past the bound, even kauditd's own timeouts would keep the writers waiting. */
		if (stall >= quicklog_max_stall())
			nonblock = MSG_DONTWAIT;
		ret = netlink_unicast(sk, skb_get(skb), portid, nonblock);
		if (stall || ret == -EAGAIN)
			stall = min(stall + (jiffies - began), quicklog_max_stall());
		if (ret != -EAGAIN) {
			if (stall && ret >= 0)
				stall -= nothing_is_queued() ? stall :
							       min(stall, 1UL * HZ / TRICKLE);
			return ret;
		}
		/* The daemon itself may wait there, in audit_receive(). */
		wake_up_all(stock.backlog_wait);
		if (stall >= patience() || freezing(current) || READ_ONCE(unloading))
			return ret;
	}
}

/* A gap is a loss or a reordering; no number at all is a record that went round the signer. */
static bool is_next_in_order(u32 mark)
{
	return mark ? mark == (last_mark + 1 ?: 1) : !last_mark;
}

/* Notes, if so, that it has a record which it may not have read. */
static bool daemon_is_there(u32 portid)
{
	bool departed;

	spin_lock(&daemon_lock);
	departed = portid == departed_portid;
	maybe_unread |= !departed;
	spin_unlock(&daemon_lock);
	return !departed;
}

/* Each record that is queued meanwhile wakes kauditd, to look at the queue's length. */
static void sit_out_pause(void)
{
	while (unlikely(is_paused()) && !freezing(current))
		wait_event_interruptible_timeout(*stock.kauditd_wait, !is_paused(), HZ / 20);
}

/* netlink_unicast(), for kauditd alone. */
int delivery_send(struct sock *sk, struct sk_buff *skb, u32 portid, int nonblock)
{
	bool in_order = is_next_in_order(skb->mark);
	int ret;

	greet_newcomer(sk, portid);
	if (unlikely(ending_withholds(skb, in_order))) {
		kfree_skb(skb);
		return 0;
	}
	WRITE_ONCE(mark_in_hand, skb->mark);
	WRITE_ONCE(seal_in_hand, is_our_seal(skb));
	sit_out_pause();
	if (unlikely(portid == READ_ONCE(departed_portid))) {
		/* kauditd does not know yet. The rest of its batch follows, in order. */
		skb_queue_tail(stock.hold_queue, skb);
		ret = 0;
		goto out;
	}
	ret = send_patiently(sk, skb, portid, nonblock);
	if (ret == -ECONNREFUSED) {
		count_fault();
	} else if (ret >= 0 && ql_type_is_signed(nlmsg_hdr(skb)->nlmsg_type)) {
		last_mark = skb->mark ?: last_mark;
		if (!daemon_is_there(portid) || !in_order)
			count_fault();
	}
	consume_skb(skb);
out:
	WRITE_ONCE(mark_in_hand, 0);
	WRITE_ONCE(seal_in_hand, false);
	return ret;
}

/*
 * kauditd_hold_skb(), while a recorder writes the log. A missing daemon is then no loss, and no
 * reason to print records or to panic. One that comes later still finds those that audit=1 holds.
 */
void delivery_hold(struct sk_buff *skb, int error)
{
	u32 limit = READ_ONCE(*stock.backlog_limit) ?: WAITING_MAX;

	if (error != -ECONNREFUSED)
		stock_hold(skb, error);
	else if (READ_ONCE(*stock.on_at_boot) && skb_queue_len_lockless(stock.hold_queue) < limit)
		skb_queue_tail(stock.hold_queue, skb);
	else
		consume_skb(skb);
}

/* The number of the record that kauditd is sending, or 0. */
u32 delivery_mark_in_hand(void)
{
	return READ_ONCE(mark_in_hand);
}

bool delivery_has_seal_in_hand(void)
{
	return READ_ONCE(seal_in_hand);
}

/* A stopping daemon asks who signalled it, and keeps no record from then on. */
static void daemon_may_stop(struct sock *daemon)
{
	start_pause();
	spin_lock(&daemon_lock);
	maybe_unread = !skb_queue_empty_lockless(&daemon->sk_receive_queue);
	spin_unlock(&daemon_lock);
}

/* A send that times out is repeated. Told ENOBUFS before its ack, auditd would exit. */
static void silence_overruns(struct socket *daemon)
{
	int on = 1;

	daemon->ops->setsockopt(daemon, SOL_NETLINK, NETLINK_NO_ENOBUFS, KERNEL_SOCKPTR(&on),
				sizeof(on));
}

static bool sets_pid(struct sk_buff *request, struct nlmsghdr *header, u32 *pid)
{
	struct audit_status status = {};

	if (header->nlmsg_type != AUDIT_SET || !netlink_capable(request, CAP_AUDIT_CONTROL))
		return false;
	memcpy(&status, nlmsg_data(header), min_t(size_t, sizeof(status), nlmsg_len(header)));
	*pid = status.pid;
	return status.mask & AUDIT_STATUS_PID;
}

/* A second daemon that the kernel refuses changes nothing, and must count as no fault. */
static void receive_application(struct sk_buff *request)
{
	static DEFINE_MUTEX(one_at_a_time);
	u32 portid = NETLINK_CB(request).portid;

	silence_overruns(NETLINK_CB(request).sk->sk_socket);
	mutex_lock(&one_at_a_time);
	WRITE_ONCE(applicant_portid, portid);
	stock_receive(request);
	if (stock_current_is_auditd())
		applicant_accepted(portid);
	WRITE_ONCE(applicant_portid, 0);
	mutex_unlock(&one_at_a_time);
}

/* The record of its leaving is logged before the daemon is unregistered. */
static void receive_departure(struct sk_buff *request)
{
	start_pause();
	stock_receive(request);
	spin_lock(&daemon_lock);
	daemon_changed();
	WRITE_ONCE(departed_portid, NETLINK_CB(request).portid);
	spin_unlock(&daemon_lock);
	/* Whoever sees the pause end also sees the departure. */
	smp_store_release(&pause_end, 0);
	delivery_wake();
}

/* audit_receive(). */
void delivery_receive(struct sk_buff *request)
{
	bool from_auditd = stock_current_is_auditd();
	bool applying = false, leaving = false;
	struct nlmsghdr *header;
	int remaining;
	u32 pid;

	nlmsg_for_each_msg(header, nlmsg_hdr(request), request->len, remaining) {
		if (header->nlmsg_type == AUDIT_SIGNAL_INFO && from_auditd)
			daemon_may_stop(NETLINK_CB(request).sk);
		if (sets_pid(request, header, &pid)) {
			applying |= pid != 0;
			leaving |= !pid && from_auditd;
		}
	}
	if (leaving)
		receive_departure(request);
	else if (applying && !from_auditd)
		receive_application(request);
	else
		stock_receive(request);
}

void delivery_stop_waiting(void)
{
	WRITE_ONCE(unloading, true);
}
