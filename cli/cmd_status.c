// SPDX-License-Identifier: MIT
#include "cli/host_common.h"
#include "cli/status_report.h"
#include "common/base/secrets.h"

#define EXIT_WARNINGS 3

static int run(const struct cli_call *call)
{
	struct ql_diagnosis diagnosis;
	struct ql_host_facts facts;

	ql_secrets_lock_all(); /* the cursor is read, to check it */
	ql_host_facts_gather(&facts, cli_value(call, "state"));
	ql_diagnose(&facts, &diagnosis);
	if (!cli_flag(call, "json"))
		cli_status_print_text(&facts, &diagnosis);
	else if (!cli_status_print_json(&facts, &diagnosis))
		return cli_fail(&(struct ql_error){ .cause = "out of memory" });
	if (diagnosis.health == QL_HEALTH_ERROR)
		return CLI_EXIT_FAILED;
	return diagnosis.health == QL_HEALTH_WARNING && cli_flag(call, "strict") ? EXIT_WARNINGS :
										   CLI_EXIT_OK;
}

static const struct cli_option options[] = {
	{ "json", .help = "print one JSON object" },
	{ "strict", .help = "exit 3 if there are warnings" },
	CLI_OPTION_STATE,
	{ 0 },
};

const struct cli_command cli_status = {
	.name = "status",
	.summary = "show the signer's state, and what will cause trouble",
	.description =
		"Shows the signer, its stream and this host's line for the hosts file, then each\n"
		"setting that will cause trouble, with its fix. Exits 0 if records are being\n"
		"protected, and 1 if not.\n",
	.options = options,
	.examples = "  quicklog status\n"
		    "  quicklog status --json --strict\n",
	.run = run,
};
