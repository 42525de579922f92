// SPDX-License-Identifier: MIT
#include "cli/audit_common.h"
#include "common/base/escape.h"

static bool are_acceptable(const struct cli_call *call, const json_t *reported,
			   struct ql_error *error)
{
	for (size_t i = 0; i < call->operand_count; i++) {
		const json_t *finding = json_object_get(reported, call->operands[i]);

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

static bool accept_one(const char *state, const json_t *finding, const struct ql_decision *decision,
		       struct ql_error *error)
{
	static const char *const keys[] = { "id", "host", "kind" };

	if (!ql_accept(state, finding, decision, error))
		return false;
	fputs("Accepted:", stdout);
	for (size_t i = 0; i < QL_COUNT(keys); i++) {
		putchar(' ');
		ql_escape_print_string(stdout, ql_text_in(finding, keys[i]));
	}
	putchar('\n');
	return true;
}

static int run(const struct cli_call *call)
{
	const char *state = cli_value(call, "state");
	struct ql_decision decision;
	json_t *reported = NULL;
	struct ql_error error;
	bool ok;

	cli_audit_prepare();
	ok = cli_audit_decision(call, &decision, &error) &&
	     (reported = ql_reported_findings(state, &error)) &&
	     are_acceptable(call, reported, &error);
	for (size_t i = 0; ok && i < call->operand_count; i++)
		ok = accept_one(state, json_object_get(reported, call->operands[i]), &decision,
				&error);
	json_decref(reported);
	return ok ? CLI_EXIT_OK : cli_fail(&error);
}

static const struct cli_option options[] = {
	CLI_AUDIT_STATE_OPTION,
	{ "reason", "TEXT", "why; it stays in the reports", .required = true },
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
	.examples =
		"  quicklog audit accept --state state --reason 'power cut, INC-4711' 3f9c0a1e5b7d2468\n",
	.run = run,
};
