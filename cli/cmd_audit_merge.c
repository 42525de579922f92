// SPDX-License-Identifier: MIT
#include "cli/audit_common.h"
#include "common/base/deadline.h"
#include "verifier/fleet/audit/merge.h"

#define FRESH_HOURS 12

static int run(const struct cli_call *call)
{
	ql_time after = ql_time_of_day() - FRESH_HOURS * QL_HOUR_MS;
	struct ql_roster roster = { 0 };
	struct ql_results merged = { 0 };
	struct ql_error error;
	int status;

	ql_json_prepare();
	if (cli_audit_time(call, "after", &after, &error) &&
	    cli_audit_check_outputs(call, &error) &&
	    ql_roster_load(&roster, cli_value(call, "hosts"), &error)) {
		ql_merge(&merged, &roster, call->operands, call->operand_count, after);
		status = cli_audit_report(call, &merged);
	} else {
		status = cli_audit_fail(&error);
	}
	ql_results_free(&merged);
	ql_roster_free(&roster);
	return status;
}

static const struct cli_option options[] = {
	{ "hosts", "FILE", "the whole fleet's hosts file", .required = true,
	  .fallback = cli_default_hosts },
	CLI_OPTION_DIR,
	{ .name = "after", "TIME", "audits that began earlier are stale (default: 12 hours ago)" },
	CLI_AUDIT_REPORT_OPTIONS,
	{ 0 },
};

const struct cli_command cli_audit_merge = {
	.name = "audit merge",
	.summary = "report on a fleet that was audited in parts",
	.operands = "RESULTS...",
	.min_operands = 1,
	.max_operands = CLI_ANY_NUMBER,
	.description =
		"Joins the files that `audit --results` wrote. It needs no key. Each host must be in\n"
		"exactly one; a part that is missing, doubled, stale or cut short is a finding.\n"
		"\n"
		"Exit status, by the open findings: 0 intact, 1 tampered, 2 unverifiable, 3 incomplete.\n",
	.options = options,
	.examples =
		"  quicklog audit merge --hosts hosts --after \"@$start\" --html fleet.html results/*\n",
	.run = run,
};
