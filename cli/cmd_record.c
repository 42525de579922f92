// SPDX-License-Identifier: MIT
#include "cli/command.h"
#include "host/record/recorder.h"

static int run(const struct cli_call *call)
{
	struct ql_error error;

	(void)call;
	return ql_record(cli_fail, &error) ? CLI_EXIT_OK : cli_fail(&error);
}

static const struct cli_option options[] = { { 0 } };

const struct cli_command cli_record = {
	.name = "record",
	.summary = "write the audit log on a host without auditd",
	.description =
		"Listens to the kernel's audit records beside osquery, auditbeat or no daemon at\n"
		"all, and writes them as auditd would, until it is stopped. Its settings are in\n"
		"/etc/quicklog/record.conf, which must exist and may be empty.\n",
	.options = options,
	.examples = "  quicklog record\n",
	.run = run,
};
