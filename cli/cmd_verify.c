// SPDX-License-Identifier: MIT
#include "cli/verification.h"

static int run(const struct cli_call *call)
{
	return cli_verification_run_with(call, stdout, &(struct ql_verify_options){ 0 }, NULL);
}

const struct cli_command cli_verify = {
	.name = "verify",
	.summary = "check logs, and say what is authentic and what is not",
	.operands = CLI_VERIFY_OPERANDS,
	.min_operands = 1,
	.max_operands = CLI_ANY_NUMBER,
	.description =
		"Checks logs against their seals. Files may be compressed, and in any order.\n"
		"A directory means its audit.log and the rotated copies of it.\n"
		"A FILE with FILE.seals beside it is a log of `quicklog sign`.\n"
		"Only --nonce or --witness can prove that the end of a log was not cut off.\n"
		"\n"
		"Exit status: 0 intact, 1 tampered, 2 unverifiable, 3 incomplete.\n",
	.options = (const struct cli_option[]){ CLI_VERIFY_OPTIONS, { 0 } },
	.examples =
		"  quicklog verify --key auditor.key --hosts hosts --host web01 --nonce \"$nonce\" logs/\n"
		"  quicklog verify --key auditor.key --hosts hosts --witness seals.log \\\n"
		"      --since last.receipt --receipt last.receipt logs/\n"
		"  quicklog verify --key auditor.key --hosts hosts --partial --html case.html excerpt.gz\n",
	.run = run,
};
