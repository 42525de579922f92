// SPDX-License-Identifier: MIT
#include <ctype.h>
#include <string.h>

#include "cli/host_common.h"
#include "cli/seal_files.h"
#include "host/audit/exporter_link.h"

static bool lower_case_nonce(const char *given, char nonce[QL_NONCE_MAX + 1])
{
	size_t length = strlen(given);

	if (length > QL_NONCE_MAX)
		return false;
	for (size_t i = 0; i <= length; i++)
		nonce[i] = (char)tolower((unsigned char)given[i]);
	return ql_nonce_is_valid(nonce, length);
}

static int run(const struct cli_call *call)
{
	const char *given = cli_value(call, "nonce");
	struct ql_signer_status signer;
	char nonce[QL_NONCE_MAX + 1];
	struct ql_seal_text seal;
	struct ql_error error;
	uint64_t seconds;

	if (given && !lower_case_nonce(given, nonce))
		return cli_usage_error(
			call, "--nonce takes 16 to 64 hex digits, as from `openssl rand -hex 16`");
	if (cli_flag(call, "state") || call->operand_count)
		return cli_seal_files(call, given ? nonce : NULL);
	if (!cli_wait_seconds(call, &seconds))
		return CLI_EXIT_USAGE;
	ql_exporter_await_round();
	if (!ql_control_status(&signer, &error) ||
	    !ql_control_seal(given ? nonce : NULL, &seal, &error))
		return cli_fail(&error);
	return cli_deliver_seal(call, &seal, seconds);
}

static const struct cli_option options[] = {
	{ "nonce", "HEX", .help = "16 to 64 hex digits that the auditor has just drawn" },
	CLI_OPTION_WAIT,
	CLI_OPTION_LOG,
	{ "state", "DIR", .help = "seal this state folder's file logs, and not the audit log" },
	{ 0 },
};

const struct cli_command cli_seal = {
	.name = "seal",
	.summary = "seal the log now, and print the seal",
	.operands = "[LOGFILE]...",
	.max_operands = CLI_ANY_NUMBER,
	.description =
		"Seals the records so far, waits until the audit log holds the seal on the disk,\n"
		"and prints it. Copy the log afterwards: with the same --nonce, `quicklog verify`\n"
		"then proves that its end was not cut off.\n"
		"\n"
		"With --state or a LOGFILE, does the same for the logs of `quicklog sign`.\n",
	.options = options,
	.examples =
		"  quicklog seal\n"
		"  nonce=$(openssl rand -hex 16); ssh root@web01 quicklog seal --nonce $nonce\n",
	.run = run,
};
