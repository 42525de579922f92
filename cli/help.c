// SPDX-License-Identifier: MIT
#include "cli/help.h"

#include <string.h>

#define HELP_COLUMN 22
#define NAME_COLUMNS 13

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
		bool is_needed = option->required && !option->fallback;

		has_optional |= !is_needed;
		if (is_needed) {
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

static void print_command(FILE *out, const struct cli_command *command)
{
	fprintf(out, "  %-*s  %s\n", NAME_COLUMNS, command->name, command->summary);
}

void cli_print_commands(FILE *out, const struct cli_command *const *commands, size_t count)
{
	fputs("Commands:\n", out);
	for (size_t i = 0; i < count; i++)
		print_command(out, commands[i]);
}

void cli_print_overview(FILE *out, const struct cli_group *groups, size_t count)
{
	fputs("Usage: quicklog COMMAND [OPTION]... [ARGUMENT]...\n"
	      "\n"
	      "Tamper-evident logs for Linux Audit: the kernel signs, the auditor verifies.\n"
	      "\n"
	      "Commands:\n",
	      out);
	for (size_t i = 0; i < count; i++) {
		fprintf(out, "\n%s:\n", groups[i].title);
		for (const struct cli_command *const *each = groups[i].commands; *each; each++)
			print_command(out, *each);
	}
	fputs("\n"
	      "Options:\n"
	      "  --help     show this help; after a command, that command's\n"
	      "  --version  show the version\n"
	      "\n"
	      "Examples:\n"
	      "  quicklog init\n"
	      "  quicklog add root@web01\n"
	      "  quicklog check\n"
	      "\n"
	      "See quicklog(1).\n",
	      out);
}
