// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The signer as a module, for a kernel that was built without it. */
#include "module.h"

#include <linux/module.h>

static void __init start_stream(void)
{
	const struct quicklog_audit audit = {
		.queue = stock.queue,
		.held = stock.hold_queue,
		.wake = delivery_wake,
		.serial = stock_serial,
	};

	quicklog_stream_init(&audit);
}

static int __init load(void)
{
	int err = stock_find();

	if (err)
		return err;
	err = quicklog_choose_backend();
	if (err) {
		pr_err("not loading: no back end passed its known-answer test\n");
		return err;
	}
	start_stream();

	/* A record that the stock code queued behind a signed one would look inserted. */
	quicklog_suspend_signing();
	err = intercept_start();
	if (err)
		return err;
	err = queueing_prove();
	if (err)
		goto stop;
	quicklog_resume_signing();

	err = quicklog_securityfs_init();
	if (err) {
		pr_err("not loading: cannot create the files in securityfs (error %d)\n", err);
		goto stop;
	}
	quicklog_power_init();
	return 0;
stop:
	intercept_stop();
	quicklog_stream_exit();
	return err;
}
module_init(load);

static void __exit unload(void)
{
	quicklog_securityfs_exit();
	quicklog_power_exit();
	ending_close_stream();
	intercept_stop();
	quicklog_stream_exit();
}
module_exit(unload);

MODULE_DESCRIPTION("Tamper-evident audit records");
MODULE_LICENSE("Dual MIT/GPL");
