// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * Watches the stock kauditd, which can reorder records and drop them uncounted.
 * What can be prevented from outside it is prevented; all else is a fault.
 */
#include "module.h"

#include <linux/freezer.h>
#include <linux/timer.h>
#include <net/netlink.h>
#include <net/sock.h>

#include "../core/record.h"

/* Time enough for a stopping daemon to get from its signal to unregistering. */
#define PAUSE_TIME (2 * HZ)

static void end_pause(struct timer_list *timer)
{
	wake_up_interruptible(stock.kauditd_wait);
}

static DEFINE_TIMER(pause_timer, end_pause);
static bool unloading;

/* Port ids are 0 for none: that one is the kernel's own. */
static u32 newcomer_portid;

static DEFINE_SPINLOCK(daemon_lock);
static bool maybe_unread;
static u32 departed_portid;

/* While a daemon may be stopping, a record is safer in the queue than in its socket. */
void delivery_wake(void)
{
	if (!timer_pending(&pause_timer))
		wake_up_interruptible(stock.kauditd_wait);
}

/* libaudit reads and discards the first message after it has registered. */
static void greet_newcomer(struct sock *sk, u32 portid)
{
	struct sk_buff *noop;

	if (READ_ONCE(newcomer_portid) != portid || cmpxchg(&newcomer_portid, portid, 0) != portid)
		return;
	noop = nlmsg_new(0, GFP_KERNEL);
	if (noop)
		__nlmsg_put(noop, 0, 0, NLMSG_NOOP, 0, 0);
	if (!noop || netlink_unicast(sk, noop, portid, MSG_DONTWAIT) < 0)
		quicklog_count_fault();
}

/* A failure makes kauditd reorder its queues, so a stalled daemon is waited for, once. */
static int send_patiently(struct sock *sk, struct sk_buff *skb, u32 portid, int nonblock)
{
	static bool gave_up;
	unsigned long deadline = jiffies + (gave_up ? 0 : READ_ONCE(*stock.backlog_wait_time));
	int ret;

	for (;;) {
		ret = netlink_unicast(sk, skb_get(skb), portid, nonblock);
		if (ret != -EAGAIN || time_after_eq(jiffies, deadline) || freezing(current) ||
		    READ_ONCE(unloading))
			break;
		/* The daemon itself may wait there, in audit_receive(). */
		wake_up_all(stock.backlog_wait);
	}
	gave_up = ret == -EAGAIN;
	return ret;
}

/* A gap is a loss or a reordering; no number at all is a record that went round the signer. */
static bool is_next_in_order(u32 sequence)
{
	static u32 last;
	bool in_order = sequence ? sequence == (last + 1 ?: 1) : !last;

	last = sequence ?: last;
	return in_order;
}

static bool daemon_will_read(u32 portid)
{
	bool departed;

	spin_lock(&daemon_lock);
	departed = portid == departed_portid;
	maybe_unread |= !departed;
	spin_unlock(&daemon_lock);
	return !departed;
}

/* netlink_unicast(), for kauditd alone. */
int delivery_send(struct sock *sk, struct sk_buff *skb, u32 portid, int nonblock)
{
	int ret;

	greet_newcomer(sk, portid);
	ret = send_patiently(sk, skb, portid, nonblock);
	if (ret == -ECONNREFUSED) {
		quicklog_count_fault();
	} else if (ret >= 0 && ql_type_is_signed(nlmsg_hdr(skb)->nlmsg_type)) {
		bool in_order = is_next_in_order(skb->mark);

		if (!daemon_will_read(portid) || !in_order)
			quicklog_count_fault();
	}
	consume_skb(skb);
	return ret;
}

/* A stopping daemon asks who signalled it, and keeps no record from then on. */
static void daemon_may_stop(struct sock *daemon)
{
	mod_timer(&pause_timer, jiffies + PAUSE_TIME);
	spin_lock(&daemon_lock);
	maybe_unread = !skb_queue_empty_lockless(&daemon->sk_receive_queue);
	spin_unlock(&daemon_lock);
}

static void daemon_changed(u32 departed)
{
	bool lost;

	spin_lock(&daemon_lock);
	lost = maybe_unread;
	maybe_unread = false;
	departed_portid = departed;
	spin_unlock(&daemon_lock);
	if (lost)
		quicklog_count_fault();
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

/* audit_receive(). */
void delivery_receive(struct sk_buff *request)
{
	u32 portid = NETLINK_CB(request).portid;
	struct nlmsghdr *header;
	bool leaving = false;
	int remaining;
	u32 pid;

	nlmsg_for_each_msg(header, nlmsg_hdr(request), request->len, remaining) {
		if (header->nlmsg_type == AUDIT_SIGNAL_INFO && stock_current_is_auditd())
			daemon_may_stop(NETLINK_CB(request).sk);
		if (!sets_pid(request, header, &pid))
			continue;
		if (pid) {
			daemon_changed(0);
			silence_overruns(NETLINK_CB(request).sk->sk_socket);
			WRITE_ONCE(newcomer_portid, portid);
		} else if (stock_current_is_auditd()) {
			/* The record of its leaving is logged before it is unregistered. */
			mod_timer(&pause_timer, jiffies + PAUSE_TIME);
			leaving = true;
		}
	}
	stock_receive(request);
	if (leaving) {
		daemon_changed(portid);
		del_timer(&pause_timer);
		delivery_wake();
	}
}

void delivery_stop_waiting(void)
{
	WRITE_ONCE(unloading, true);
}

void delivery_exit(void)
{
	del_timer_sync(&pause_timer);
	delivery_wake();
}
