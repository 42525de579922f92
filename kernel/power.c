// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * Events that copy the kernel's memory, or leave it behind. Two copies of one
 * stream would sign two messages under each key, so the stream is erased.
 */
#include "quicklog.h"

#include <linux/notifier.h>
#include <linux/random.h>
#include <linux/reboot.h>
#include <linux/suspend.h>

/*
 * No stream exists from before the image is made until after it is restored.
 * Erasing one only then would be too late, because tasks are thawed first.
 */
static int on_power_event(struct notifier_block *block, unsigned long event, void *unused)
{
	if (event == PM_HIBERNATION_PREPARE)
		quicklog_suspend_signing();
	else if (event == PM_POST_HIBERNATION)
		quicklog_resume_signing();
	return NOTIFY_DONE;
}

/* The random number generator has been reseeded by now. */
static int on_vm_fork(struct notifier_block *block, unsigned long event, void *unused)
{
	quicklog_forget_stream();
	pr_notice("the virtual machine was forked: discarded the stream\n");
	return NOTIFY_DONE;
}

/* Memory survives kexec and a warm reset. */
static int on_reboot(struct notifier_block *block, unsigned long event, void *unused)
{
	quicklog_suspend_signing();
	return NOTIFY_DONE;
}

static struct notifier_block power_notifier = { .notifier_call = on_power_event };
static struct notifier_block vm_fork_notifier = { .notifier_call = on_vm_fork };
static struct notifier_block reboot_notifier = { .notifier_call = on_reboot };

/* Registering fails only for a block that is registered already. */
void __init quicklog_power_init(void)
{
	register_pm_notifier(&power_notifier);
	register_random_vmfork_notifier(&vm_fork_notifier);
	register_reboot_notifier(&reboot_notifier);
}

void quicklog_power_exit(void)
{
	unregister_reboot_notifier(&reboot_notifier);
	unregister_random_vmfork_notifier(&vm_fork_notifier);
	unregister_pm_notifier(&power_notifier);
}
