// SPDX-License-Identifier: MIT
#include "host/audit/netlink.h"

#include <libaudit.h>
#include <poll.h>

#include "common/base/system_path.h"
#include "common/format/discard_statement.h"

#define REPLY_MS 2000

static int open_socket(void)
{
	return ql_system_is_live() ? audit_open() : -1;
}

static bool next_reply(int fd, struct audit_reply *reply)
{
	struct pollfd ready = { .fd = fd, .events = POLLIN };

	return poll(&ready, 1, REPLY_MS) > 0 &&
	       audit_get_reply(fd, reply, GET_REPLY_NONBLOCKING, 0) > 0;
}

struct ql_audit_settings ql_audit_ask_settings(void)
{
	struct ql_audit_settings settings = { 0 };
	const int fd = open_socket();
	const bool is_asked = fd >= 0 && audit_request_status(fd) > 0;
	struct audit_reply reply;

	while (is_asked && !settings.known && next_reply(fd, &reply))
		if (reply.type == AUDIT_GET)
			settings = (struct ql_audit_settings){
				.known = true,
				.enabled = reply.status->enabled != 0,
				.daemon = (pid_t)reply.status->pid,
				.rate_limit = reply.status->rate_limit,
				.backlog_limit = reply.status->backlog_limit,
				.never_waits = reply.status->backlog_wait_time == 0,
			};
	audit_close(fd);
	return settings;
}

static enum ql_audit_rules with_rule(enum ql_audit_rules so_far, const struct audit_rule_data *rule)
{
	const unsigned int list = rule->flags & ~(unsigned int)AUDIT_FILTER_PREPEND;

	if (list == AUDIT_FILTER_TASK && rule->action == AUDIT_NEVER && !rule->field_count)
		return QL_RULES_NEVER_TASK;
	/* On the list of exclusions, "always" excludes too. */
	if (so_far == QL_RULES_NONE && rule->action == AUDIT_ALWAYS && list != AUDIT_FILTER_TYPE)
		return QL_RULES_LOADED;
	return so_far;
}

enum ql_audit_rules ql_audit_ask_rules(void)
{
	enum ql_audit_rules rules = QL_RULES_NONE;
	const int fd = open_socket();
	const bool is_asked = fd >= 0 && audit_request_rules_list_data(fd) > 0;
	struct audit_reply reply;
	bool is_whole = false;

	while (is_asked && !is_whole && next_reply(fd, &reply)) {
		is_whole = reply.type == NLMSG_DONE;
		if (reply.type == AUDIT_LIST_RULES)
			rules = with_rule(rules, reply.ruledata);
	}
	audit_close(fd);
	return is_whole ? rules : QL_RULES_UNKNOWN;
}

bool ql_audit_state(const char *text, struct ql_error *error)
{
	const int fd = open_socket();
	const bool ok = !ql_system_is_live() ||
			(fd >= 0 && audit_log_user_message(fd, QL_STATEMENT_TYPE, text, NULL, NULL,
							   NULL, 1) > 0) ||
			ql_fail(error, "run this as root, with CAP_AUDIT_WRITE",
				"cannot log `%s`: %m", text);

	audit_close(fd);
	return ok;
}
