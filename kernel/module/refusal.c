// SPDX-License-Identifier: GPL-2.0 OR MIT
/* All of the module on a kernel that it cannot serve. Kbuild gives the reason. */
#include <linux/module.h>

static int __init refuse(void)
{
	pr_err("quicklog: not loading: %s\n", REFUSAL);
	return -EOPNOTSUPP;
}
module_init(refuse);

MODULE_DESCRIPTION("Tamper-evident audit records (not available for this kernel)");
MODULE_LICENSE("Dual MIT/GPL");
