/* SPDX-License-Identifier: MIT */
/*
 * What `audit`, its subcommands and `check` share: options, the run, and the reports. The keys are
 * in memory only while the logs are read, and so never while an operator's command runs.
 */
#ifndef QL_CLI_AUDIT_COMMON_H
#define QL_CLI_AUDIT_COMMON_H

#include "cli/fleet/places.h"
#include "verifier/fleet/audit/audit.h"
#include "verifier/fleet/audit/decisions.h"
#include "verifier/fleet/report/stored.h"

/* clang-format off */
#define CLI_AUDIT_KEY_OPTIONS \
	{ "key", "FILE", "an auditor's private key", .required = true, .repeats = true, \
	  .fallback = cli_default_key }, \
	{ "hosts", "FILE", "the lines that `quicklog enroll` printed", .required = true, \
	  .fallback = cli_default_hosts }
#define CLI_AUDIT_STATE_OPTION(otherwise) \
	{ "state", "DIR", "where the audit keeps receipts and findings", .required = true, \
	  .fallback = (otherwise) }
#define CLI_AUDIT_WITNESS_OPTION(otherwise) \
	{ "witness", "PATH", "a file with seals that was kept off the hosts, or a folder of them", \
	  .repeats = true, .fallback = (otherwise) }
#define CLI_AUDIT_RULE_OPTIONS \
	{ .name = "results", "FILE", "also write the results for `audit merge`; - prints them" }, \
	{ .name = "full", NULL, "reread everything" }, \
	{ .name = "grace", "HOURS", "how long a host may be silent or behind (default: 36)" }, \
	{ .name = "max-gap", "DURATION", "how long a running host may go unwatched (default: 1m)" }, \
	{ .name = "keep", "DAYS", "report logs that were removed before that age" }, \
	{ .name = "jobs", "N", "threads (default: one a CPU, at most 8)" }
#define CLI_AUDIT_ALERT_OPTION \
	{ .name = "on-finding", "COMMAND", "run it for each new finding, which it reads as JSON" }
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

/* Reads the options that `audit` and `check` share. Prints why if it returns false. */
bool cli_audit_options(const struct cli_call *call, struct ql_audit_options *options);
/*
 * Audits as of now, unless options have a time; then alerts and reports. results may hold findings
 * already. If hosts has any, the report is of those alone. Returns the exit status.
 */
int cli_audit_run(const struct cli_call *call, struct ql_audit_options *options,
		  struct ql_results *results, const struct ql_names *hosts);

#endif
