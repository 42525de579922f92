// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The signer as a part of the kernel image. */
#include "quicklog.h"

#include <linux/audit.h>
#include <linux/init.h>

#include "../audit.h"

static wait_queue_head_t *kauditd_wait __ro_after_init;

static void wake_kauditd(void)
{
	wake_up_interruptible(kauditd_wait);
}

/* Called before the first record, unless the kernel was booted with audit=0. */
void __init quicklog_init(struct sk_buff_head *queue, struct sk_buff_head *held,
			  wait_queue_head_t *wait)
{
	const struct quicklog_audit audit = {
		.queue = queue,
		.held = held,
		.wake = wake_kauditd,
		.serial = audit_serial,
	};

	kauditd_wait = wait;
	if (quicklog_choose_backend()) {
		pr_err("no back end works: audit records will not be signed\n");
		return;
	}
	quicklog_stream_init(&audit);
	quicklog_power_init();
}

/* Apart from quicklog_init(), so that the status file can say that signing is off. */
static int __init create_control_files(void)
{
	return quicklog_securityfs_init();
}
fs_initcall(create_control_files);
