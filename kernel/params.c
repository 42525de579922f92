// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Boot parameters. Root cannot change them afterwards, and the status file shows them. */
#include "quicklog.h"

#include <linux/cache.h>
#include <linux/jiffies.h>
#include <linux/moduleparam.h>

#define TICK_MAX (24 * 60 * 60)
/* No writer waits longer than backlog_wait_time, which cannot be set any higher. */
#define STALL_MAX (10 * 60)

struct quicklog_params quicklog_params __ro_after_init = {
	.tags = 32,
	.segment_size = 1024,
	.tick = 10,
	.idle_tick = 10 * 60,
	.max_stall = 15,
};

/* With a recorder the log does not depend on the daemon, and waiting would hold up multicast. */
unsigned long quicklog_max_stall(void)
{
	return quicklog_has_recorder() ? 1 : (unsigned long)quicklog_params.max_stall * HZ;
}

static int set_tags(const char *value, const struct kernel_param *param)
{
	return param_set_uint_minmax(value, param, 0, QL_GROUP_MAX);
}

static int set_segment_size(const char *value, const struct kernel_param *param)
{
	return param_set_uint_minmax(value, param, 1, QL_SEGMENT_MAX);
}

static int set_tick(const char *value, const struct kernel_param *param)
{
	return param_set_uint_minmax(value, param, 1, TICK_MAX);
}

static int set_max_stall(const char *value, const struct kernel_param *param)
{
	return param_set_uint_minmax(value, param, 1, STALL_MAX);
}

module_param_call(tags, set_tags, param_get_uint, &quicklog_params.tags, 0);
MODULE_PARM_DESC(tags, "append a tag to every Nth record, or with 0 to none (0-1024)");

module_param_call(segment_size, set_segment_size, param_get_uint, &quicklog_params.segment_size, 0);
MODULE_PARM_DESC(segment_size, "records after which a segment is sealed (1-65536)");

module_param_call(tick, set_tick, param_get_uint, &quicklog_params.tick, 0);
MODULE_PARM_DESC(tick, "seconds from a segment's first record to its seal (1-86400)");

module_param_call(idle_tick, set_tick, param_get_uint, &quicklog_params.idle_tick, 0);
MODULE_PARM_DESC(idle_tick, "seconds after which an empty segment is sealed (1-86400)");

module_param_call(max_stall, set_max_stall, param_get_uint, &quicklog_params.max_stall, 0);
MODULE_PARM_DESC(max_stall, "seconds for which audited tasks may wait for auditd (1-600)");

module_param_string(backend, quicklog_params.backend, sizeof(quicklog_params.backend), 0);
MODULE_PARM_DESC(backend, "vaes, aesni, armv8 or portable; by default the fastest that works");
