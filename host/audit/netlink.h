/* SPDX-License-Identifier: MIT */
/*
 * The kernel's audit socket. Under QUICKLOG_ROOT nothing here reaches it, because the running kernel
 * then has nothing to do with the files.
 */
#ifndef QL_HOST_AUDIT_NETLINK_H
#define QL_HOST_AUDIT_NETLINK_H

#include <stdint.h>
#include <sys/types.h>

#include "common/base/error.h"

/* As `auditctl -s` shows it. */
struct ql_audit_settings {
	bool known;
	bool enabled;
	pid_t daemon; /* 0 for none */
	uint32_t rate_limit;
	uint32_t backlog_limit;
	bool never_waits; /* backlog_wait_time is 0 */
};

enum ql_audit_rules {
	QL_RULES_UNKNOWN,
	QL_RULES_LOADED,
	QL_RULES_NONE, /* that would log anything */
	QL_RULES_NEVER_TASK, /* which keeps every system call from the other rules */
};

struct ql_audit_settings ql_audit_ask_settings(void);
enum ql_audit_rules ql_audit_ask_rules(void);

/* Has the kernel sign and log a record of QL_STATEMENT_TYPE. text must hold no quote. */
bool ql_audit_state(const char *text, struct ql_error *error);

#endif
