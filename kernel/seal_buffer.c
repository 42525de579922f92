// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * Buffers for seals. They are not made by audit_log_start(), because a seal
 * must pass the exclude filter, the rate limit and the backlog limit.
 */
#include "quicklog.h"

#include <linux/audit.h>
#include <linux/timekeeping.h>
#include <net/netlink.h>

static struct sk_buff *new_record(int type, size_t room, gfp_t gfp)
{
	struct sk_buff *skb = nlmsg_new(room + 1, gfp | __GFP_NOWARN);

	if (skb)
		__nlmsg_put(skb, 0, 0, type, 0, 0);
	return skb;
}

bool quicklog_seal_buffer_alloc(struct quicklog_seal_buffer *buffer, gfp_t gfp)
{
	buffer->seal = new_record(QL_SEAL_TYPE, QL_SEAL_MAX, gfp);
	buffer->eoe = new_record(AUDIT_EOE, QL_STAMP_MAX, gfp);
	if (buffer->seal && buffer->eoe)
		return true;
	quicklog_seal_buffer_free(buffer);
	return false;
}

void quicklog_seal_buffer_free(struct quicklog_seal_buffer *buffer)
{
	consume_skb(buffer->seal);
	consume_skb(buffer->eoe);
	*buffer = (struct quicklog_seal_buffer){};
}

/* Starts both records with one new stamp, and returns its length. That completes the EOE. */
size_t quicklog_seal_buffer_stamp(struct quicklog_seal_buffer *buffer, unsigned int serial)
{
	char *stamp = nlmsg_data(nlmsg_hdr(buffer->eoe));
	struct timespec64 now;
	size_t length;

	ktime_get_coarse_real_ts64(&now);
	length = scnprintf(stamp, QL_STAMP_MAX + 1,
			   "audit(%llu.%03lu:%u): ", (unsigned long long)now.tv_sec,
			   now.tv_nsec / NSEC_PER_MSEC, serial);
	quicklog_set_text_length(buffer->eoe, length);
	memcpy(nlmsg_data(nlmsg_hdr(buffer->seal)), stamp, length);
	return length;
}

/* For any audit record whose text was written or changed in place. */
void quicklog_set_text_length(struct sk_buff *skb, size_t length)
{
	__skb_set_length(skb, NLMSG_HDRLEN + length);
	/* Unlike other netlink messages, audit records do not count their header. */
	nlmsg_hdr(skb)->nlmsg_len = length;
	/* kauditd prints the text as a string when there is no daemon. */
	if (skb_tailroom(skb))
		*skb_tail_pointer(skb) = '\0';
}
