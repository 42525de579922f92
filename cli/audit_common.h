/* SPDX-License-Identifier: MIT */
/* What `audit` and its subcommands share. */
#ifndef QL_CLI_AUDIT_COMMON_H
#define QL_CLI_AUDIT_COMMON_H

#include "cli/command.h"
#include "verifier/fleet/audit/decisions.h"
#include "verifier/fleet/report/stored.h"

/* clang-format off */
#define CLI_AUDIT_STATE_OPTION \
	{ "state", "DIR", "where the audit keeps receipts and findings", .required = true }
#define CLI_AUDIT_REPORT_OPTIONS \
	{ .name = "json", NULL, "print a JSON line for each finding, and no summary" }, \
	{ .name = "metrics", "FILE", "also write Prometheus metrics" }, \
	{ .name = "html", "FILE", "also write the fleet page" }
/* clang-format on */

/* Returns 2: from an audit, 1 would mean "tampered". */
int cli_audit_fail(const struct ql_error *error);

/* Leaves *time alone if the option was not given. */
bool cli_audit_time(const struct cli_call *call, const char *option, ql_time *time,
		    struct ql_error *error);
bool cli_audit_decision(const struct cli_call *call, struct ql_decision *decision,
			struct ql_error *error);

/* Refuses outputs that would replace anything but an earlier report of their kind. */
bool cli_audit_check_outputs(const struct cli_call *call, struct ql_error *error);
/* Returns the exit status. */
int cli_audit_report(const struct cli_call *call, const struct ql_results *results);

#endif
