// SPDX-License-Identifier: MIT
#include <stdlib.h>
#include <unistd.h>

#include "cli/host_common.h"
#include "common/base/helper.h"
#include "host/file/keystream.h"

#define TICK_SECONDS_MAX 86400

/* The options as they were understood, so that the helper cannot read them otherwise. */
static char **helper_arguments(const struct cli_call *call, char *helper)
{
	char **arguments = calloc(call->given_count + call->operand_count + 3, sizeof(char *));
	char **next = arguments;

	if (!arguments)
		return NULL;
	*next++ = helper;
	for (size_t i = 0; i < call->given_count; i++) {
		const struct cli_given *given = &call->given[i];

		if (asprintf(next++, "--%s%s%s", given->option->name,
			     given->option->argument ? "=" : "", given->value) < 0) {
			free((void *)arguments);
			return NULL;
		}
	}
	*next++ = "--";
	for (size_t i = 0; i < call->operand_count; i++)
		*next++ = (char *)call->operands[i];
	return arguments;
}

static int run(const struct cli_call *call)
{
	char helper[PATH_MAX], **arguments;
	struct ql_error error;
	uint64_t number;

	if (!cli_number(call, "ratchet", 1, QL_RATCHET_MAX, &number) ||
	    !cli_number(call, "tick", 1, TICK_SECONDS_MAX, &number))
		return CLI_EXIT_USAGE;
	if (cli_flag(call, "keystream") ? cli_flag(call, "state") : cli_flag(call, "ratchet"))
		return cli_usage_error(call,
				       "give either --state, or --keystream and its --ratchet");
	if (!ql_helper_find(helper, "quicklog-mount", "quicklog-mount", &error))
		return cli_fail(&error);
	arguments = helper_arguments(call, helper);
	if (arguments)
		execv(helper, arguments);
	ql_error_set(&error, NULL, "cannot run %s: %m", helper);
	free((void *)arguments);
	return cli_fail(&error);
}

static const struct cli_option options[] = {
	CLI_OPTION_STATE,
	{ "keystream", "FILE", .help = "take keys from the host's copy of a keystream instead" },
	{ "ratchet", "N", .help = "records for each piece of the keystream (default 64)" },
	{ "name", "NAME", .help = "what `verify --mount` calls it (default: FOLDER's last part)" },
	{ "sync", .help = "seal each change, and put it on the disk, before it returns" },
	{ "tick", "SECONDS", .help = "the time between seals while idle (default 60)" },
	{ "allow-other", .help = "let other users in, as the modes allow (default for root)" },
	{ "background", .help = "return once it is mounted, and warn through syslog" },
	{ 0 },
};

const struct cli_command cli_mount = {
	.name = "mount",
	.summary = "seal a folder of logs, for programs that know nothing of QuickLog",
	.operands = "FOLDER [MOUNTPOINT]",
	.min_operands = 1,
	.max_operands = 2,
	.description =
		"Shows FOLDER at MOUNTPOINT, or in its own place, with files that can only grow. Each\n"
		"write is signed with its file, offset and length before it returns, and so is each\n"
		"creation, renaming and removal. Runs until it is unmounted, or gets SIGTERM.\n",
	.options = options,
	.examples = "  quicklog mount --background /var/log/nginx\n"
		    "  quicklog verify --key auditor.key --hosts hosts --mount nginx copy/\n",
	.run = run,
};
