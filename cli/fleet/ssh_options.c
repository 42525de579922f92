// SPDX-License-Identifier: MIT
#include "cli/fleet/ssh_options.h"

#include "verifier/fleet/collect/protocol.h"

#define DEFAULT_WAIT_SECONDS 30
#define DEFAULT_MEBIBYTES 1024
#define MOST_MEBIBYTES (1U << 30)

static bool pass_to_ssh(const struct cli_call *call, const char *name, const char *flag,
			struct ql_ssh_options *ssh)
{
	const char *value;

	for (size_t i = 0; (value = cli_value_at(call, name, i)); i++) {
		if (ssh->argument_count == QL_SSH_ARGUMENTS_MAX)
			return !cli_usage_error(call, "too many ssh options: use --ssh-config");
		ql_ssh_add_argument(ssh, flag);
		ql_ssh_add_argument(ssh, value);
	}
	return true;
}

bool cli_ssh_options(const struct cli_call *call, struct ql_ssh_options *ssh)
{
	ssh->stop = -1;
	return cli_number(call, "timeout", 1, CLI_TIMEOUT_MAX, &ssh->timeout_seconds) &&
	       pass_to_ssh(call, "identity", "-i", ssh) &&
	       pass_to_ssh(call, "ssh-config", "-F", ssh) &&
	       pass_to_ssh(call, "ssh-option", "-o", ssh);
}

bool cli_collection_options(const struct cli_call *call, struct ql_collect_options *options)
{
	uint64_t mebibytes = DEFAULT_MEBIBYTES;

	options->wait_seconds = DEFAULT_WAIT_SECONDS;
	if (!cli_number(call, "wait", 1, QL_WAIT_MAX, &options->wait_seconds) ||
	    !cli_number(call, "max-size", 1, MOST_MEBIBYTES, &mebibytes))
		return false;
	options->max_bytes = mebibytes << 20;
	return cli_ssh_options(call, &options->ssh);
}
