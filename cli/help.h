/* SPDX-License-Identifier: MIT */
/* --help, made from the commands' tables. */
#ifndef QL_CLI_HELP_H
#define QL_CLI_HELP_H

#include "cli/command.h"

/* Commands that the same person runs. */
struct cli_group {
	const char *title;
	const struct cli_command *const *commands; /* ended by NULL */
};

bool cli_is_help_option(const char *word);
void cli_print_help(const struct cli_command *command);
void cli_print_commands(FILE *out, const struct cli_command *const *commands, size_t count);
void cli_print_overview(FILE *out, const struct cli_group *groups, size_t count);

#endif
