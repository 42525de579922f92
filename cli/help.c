// SPDX-License-Identifier: MIT
#include "cli/help.h"

#include <string.h>

#define HELP_COLUMN 22

bool cli_is_help_option(const char *word)
{
	return strcmp(word, "--help") == 0 || strcmp(word, "-h") == 0;
}

static int print_option(const struct cli_option *option)
{
	return printf("--%s%s%s", option->name, option->argument ? " " : "",
		      option->argument ? option->argument : "");
}

static void print_usage(const struct cli_command *command)
{
	bool has_optional = false;

	printf("Usage: quicklog %s", command->name);
	for (const struct cli_option *option = command->options; option && option->name; option++) {
		has_optional |= !option->required;
		if (option->required) {
			putchar(' ');
			print_option(option);
		}
	}
	printf("%s%s%s\n", has_optional ? " [OPTION]..." : "", command->operands ? " " : "",
	       command->operands ? command->operands : "");
}

static void print_option_line(const struct cli_option *option)
{
	int width = printf("  ");

	width += print_option(option);
	printf("%*s%s\n", width < HELP_COLUMN - 2 ? HELP_COLUMN - width : 2, "", option->help);
}

void cli_print_help(const struct cli_command *command)
{
	print_usage(command);
	printf("\n%s\nOptions:\n", command->description);
	for (const struct cli_option *option = command->options; option && option->name; option++)
		print_option_line(option);
	print_option_line(&(struct cli_option){ .name = "help", .help = "show this help" });
	printf("\nExamples:\n%s\nSee quicklog-", command->examples);
	for (const char *letter = command->name; *letter; letter++)
		putchar(*letter == ' ' ? '-' : *letter);
	puts("(1).");
}

void cli_print_commands(FILE *out, const struct cli_command *const *commands, size_t count)
{
	int width = 0;

	for (size_t i = 0; i < count; i++)
		if ((int)strlen(commands[i]->name) > width)
			width = (int)strlen(commands[i]->name);
	fputs("Commands:\n", out);
	for (size_t i = 0; i < count; i++)
		fprintf(out, "  %-*s  %s\n", width, commands[i]->name, commands[i]->summary);
}

void cli_print_overview(FILE *out, const struct cli_command *const *commands, size_t count)
{
	fputs("Usage: quicklog COMMAND [OPTION]... [ARGUMENT]...\n"
	      "\n"
	      "Tamper-evident logs for Linux Audit: the kernel signs, the auditor verifies.\n"
	      "\n",
	      out);
	cli_print_commands(out, commands, count);
	fputs("\n"
	      "Options:\n"
	      "  --help     show this help; after a command, that command's\n"
	      "  --version  show the version\n"
	      "\n"
	      "Examples:\n"
	      "  auditor$ quicklog keygen auditor\n"
	      "  host#    quicklog enroll auditor.pub >> hosts && quicklog open\n"
	      "  host#    quicklog seal --nonce $NONCE\n"
	      "  auditor$ quicklog verify --key auditor.key --hosts hosts --nonce $NONCE logs/\n"
	      "\n"
	      "See quicklog(1).\n",
	      out);
}
