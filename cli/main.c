// SPDX-License-Identifier: MIT
#include <string.h>

#include "cli/command.h"
#include "cli/help.h"
#include "core/types.h"
#include "host/secrets.h"

static const struct cli_command *const commands[] = {
	&cli_keygen, &cli_enroll, &cli_open,   &cli_close,
	&cli_seal,   &cli_status, &cli_verify, &cli_cat,
};

static const struct cli_command *find_command(const char *name)
{
	for (size_t i = 0; i < QL_COUNT(commands); i++)
		if (strcmp(commands[i]->name, name) == 0)
			return commands[i];
	return NULL;
}

static int unknown_command(const char *name)
{
	struct ql_error error;

	ql_error_set(&error, "`quicklog --help` lists the commands", "unknown %s '%s'",
		     name[0] == '-' ? "option" : "command", name);
	cli_fail(&error);
	return CLI_EXIT_USAGE;
}

static int help(const char *topic)
{
	const struct cli_command *command = topic ? find_command(topic) : NULL;

	if (topic && !command)
		return unknown_command(topic);
	if (command)
		cli_print_help(command);
	else
		cli_print_overview(stdout, commands, QL_COUNT(commands));
	return CLI_EXIT_OK;
}

static int dispatch(int argc, char **argv)
{
	const struct cli_command *command;

	if (argc < 2) {
		cli_print_overview(stderr, commands, QL_COUNT(commands));
		return CLI_EXIT_USAGE;
	}
	if (cli_is_help_option(argv[1]) || strcmp(argv[1], "help") == 0)
		return help(argv[2]);
	if (strcmp(argv[1], "--version") == 0) {
		puts("quicklog " QL_VERSION);
		return CLI_EXIT_OK;
	}
	command = find_command(argv[1]);
	return command ? cli_run(command, argc, argv) : unknown_command(argv[1]);
}

/* Trouble here exits 2, because 1 from verify would mean "tampered". */
int main(int argc, char **argv)
{
	struct ql_error error;
	int status;

	if (!ql_secrets_protect(&error)) {
		cli_fail(&error);
		return CLI_EXIT_USAGE;
	}
	status = dispatch(argc, argv);
	ql_secrets_wipe_traces();
	if (fflush(stdout) || ferror(stdout)) {
		ql_error_set(&error, "check where it goes, and that there is free space",
			     "cannot write all of the output");
		cli_fail(&error);
		return status == CLI_EXIT_FAILED ? status : CLI_EXIT_USAGE;
	}
	return status;
}
