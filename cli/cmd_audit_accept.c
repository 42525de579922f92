// SPDX-License-Identifier: MIT
#include <string.h>

#include "cli/audit_common.h"

static const struct ql_fleet_finding *find(const struct ql_findings *reported, const char *id)
{
	size_t length = strspn(id, "0123456789abcdef");

	if (id[length] || length != QL_DIGEST_TEXT_SIZE - 1)
		return NULL;
	return ql_findings_get(reported, strtoull(id, NULL, 16));
}

static bool are_acceptable(const struct cli_call *call, const struct ql_findings *reported,
			   struct ql_error *error)
{
	for (size_t i = 0; i < call->operand_count; i++) {
		const struct ql_fleet_finding *finding = find(reported, call->operands[i]);

		if (!finding)
			return ql_fail(error, "copy the id from the audit that uses this --state",
				       "the last audit reported no finding '%s'",
				       call->operands[i]);
		if (!ql_finding_can_be_accepted(finding))
			return ql_fail(
				error, "remove its cause, and it goes away",
				"%s cannot be accepted: it would hide whatever went unchecked",
				call->operands[i]);
	}
	return true;
}

static void print_accepted(const char *id, const struct ql_fleet_finding *finding)
{
	struct ql_phrase line;

	printf("Accepted: %s %s %s\n", id, finding->host ? finding->host : "-", finding->kind);
	for (const char *breaks = finding->breaks; ql_list_next(&breaks, &line);)
		printf("  break %s\n", line.text);
}

static int run(const struct cli_call *call)
{
	const char *state = cli_value(call, "state");
	struct ql_findings reported = { 0 };
	struct ql_decision decision;
	struct ql_error error;
	bool ok;

	ql_json_prepare();
	ok = cli_audit_decision(call, &decision, &error) &&
	     ql_reported_findings(state, &reported, &error) &&
	     are_acceptable(call, &reported, &error);
	for (size_t i = 0; ok && i < call->operand_count; i++) {
		const struct ql_fleet_finding *finding = find(&reported, call->operands[i]);

		ok = ql_accept(state, finding, &decision, &error);
		if (ok)
			print_accepted(call->operands[i], finding);
	}
	ql_findings_free(&reported);
	return ok ? CLI_EXIT_OK : cli_fail(&error);
}

static const struct cli_option options[] = {
	{ "reason", "TEXT", "why; it stays in the reports", .required = true },
	CLI_AUDIT_STATE_OPTION(cli_default_state),
	CLI_OPTION_DIR,
	{ 0 },
};

const struct cli_command cli_audit_accept = {
	.name = "audit accept",
	.summary = "stop a finding from alerting, and say why",
	.operands = "ID...",
	.min_operands = 1,
	.max_operands = CLI_ANY_NUMBER,
	.description =
		"Accepts findings as the last audit reported them. From the next audit on, they stay in\n"
		"the reports but no longer count. One that changes is open again.\n",
	.options = options,
	.examples = "  quicklog audit accept --reason 'power cut, INC-4711' 3f9c0a1e5b7d2468\n",
	.run = run,
};
