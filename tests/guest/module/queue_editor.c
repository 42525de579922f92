// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * For test guests only: changes one record that waits in the kernel's audit
 * queues, as an intruder with root would. Loading fails if no record matches.
 */
#include <linux/module.h>
#include <linux/skbuff.h>
#include <linux/stop_machine.h>
#include <linux/string.h>
#include <net/netlink.h>

static unsigned long queues[8];
static int queue_count;
module_param_array(queues, ulong, &queue_count, 0);
MODULE_PARM_DESC(queues, "the addresses of the queues to search");

static char *find = "";
module_param(find, charp, 0);
MODULE_PARM_DESC(find, "text that picks the record");

static char *replace;
module_param(replace, charp, 0);
MODULE_PARM_DESC(replace, "text of the same length; without it, the record is removed");

static bool edit_queue(struct sk_buff_head *queue, struct sk_buff **removed)
{
	struct sk_buff *skb;
	char *match;

	for (skb = skb_peek(queue); skb; skb = skb_peek_next(skb, queue)) {
		match = strnstr(nlmsg_data(nlmsg_hdr(skb)), find, skb->len - NLMSG_HDRLEN);
		if (!match)
			continue;
		if (replace) {
			memcpy(match, replace, strlen(replace));
		} else {
			__skb_unlink(skb, queue);
			*removed = skb;
		}
		return true;
	}
	return false;
}

/* Runs with the machine stopped, because each kernel locks its queues differently. */
static int edit_queues(void *removed)
{
	for (int i = 0; i < queue_count; i++) {
		if (edit_queue((struct sk_buff_head *)queues[i], removed))
			return 0;
	}
	return -ESRCH;
}

static int __init queue_editor_init(void)
{
	struct sk_buff *removed = NULL;
	int err;

	if (!*find || (replace && strlen(replace) != strlen(find)))
		return -EINVAL;
	err = stop_machine(edit_queues, &removed, NULL);
	kfree_skb(removed);
	return err;
}
module_init(queue_editor_init);

static void __exit queue_editor_exit(void)
{
}
module_exit(queue_editor_exit);

MODULE_DESCRIPTION("Edits or removes a queued audit record, for tests");
MODULE_LICENSE("Dual MIT/GPL");
