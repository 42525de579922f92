// SPDX-License-Identifier: MIT
#include <string.h>

#include "cli/audit_common.h"
#include "verifier/report/phrase.h"

static void confirm(const char *name, const struct ql_retirement *retirement)
{
	const char *receipt = retirement->receipt.text;
	struct ql_phrase phrase;
	struct ql_seal seal;

	if (ql_seal_parse(receipt, strlen(receipt), &seal) == QL_SEAL_WELL_FORMED)
		printf("Retired %s at %s.\n", name,
		       ql_say_position(ql_phrase_reset(&phrase),
				       &(struct ql_position){ .stream = seal.label.stream,
							      .segment = seal.segment }));
	else
		printf("Retired %s, which has no receipt.\n", name);
	if (strcmp(retirement->newest.text, receipt) != 0)
		puts("A witness holds newer seals of it. The audit will report them until they are in the archive.");
}

static int run(const struct cli_call *call)
{
	struct ql_retirement retirement;
	struct ql_error error;

	ql_json_prepare();
	if (!cli_audit_decision(call, &retirement.decision, &error))
		return cli_fail(&error);
	for (size_t i = 0; i < call->operand_count; i++) {
		if (!ql_retire(cli_value(call, "state"), call->operands[i], &retirement, &error))
			return cli_fail(&error);
		confirm(call->operands[i], &retirement);
	}
	return CLI_EXIT_OK;
}

static const struct cli_option options[] = {
	{ "reason", "TEXT", "why; it stays in the reports", .required = true },
	CLI_AUDIT_STATE_OPTION(cli_default_state),
	CLI_OPTION_DIR,
	{ 0 },
};

const struct cli_command cli_audit_retire = {
	.name = "audit retire",
	.summary = "expect no more of a host than its last receipt",
	.operands = "HOST...",
	.min_operands = 1,
	.max_operands = CLI_ANY_NUMBER,
	.description =
		"The host is no longer reported as silent or absent. Its findings stay, its logs are\n"
		"checked as long as they are kept, and a newer seal of it is a finding.\n",
	.options = options,
	.examples = "  quicklog audit retire --reason 'scrapped, CHG-0815' web01\n",
	.run = run,
};
