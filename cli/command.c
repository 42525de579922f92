// SPDX-License-Identifier: MIT
#include "cli/command.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "cli/help.h"
#include "common/base/pasted_key.h"
#include "common/core/text.h"

const char *cli_value_at(const struct cli_call *call, const char *name, size_t index)
{
	for (size_t i = 0; i < call->given_count; i++)
		if (strcmp(call->given[i].option->name, name) == 0 && index-- == 0)
			return call->given[i].value;
	return NULL;
}

const char *cli_value(const struct cli_call *call, const char *name)
{
	return cli_value_at(call, name, 0);
}

bool cli_flag(const struct cli_call *call, const char *name)
{
	return cli_value(call, name) != NULL;
}

bool cli_number(const struct cli_call *call, const char *name, uint64_t min, uint64_t max,
		uint64_t *number)
{
	const char *value = cli_value(call, name);
	struct ql_scanner text;

	if (!value)
		return true;
	text = (struct ql_scanner){ value, value + strlen(value) };
	if (ql_scan_number(&text, max, number) && text.at == text.end && *number >= min)
		return true;
	cli_usage_error(call, "--%s takes a number from %" PRIu64 " to %" PRIu64 ", not '%s'", name,
			min, max, value);
	return false;
}

int cli_fail(const struct ql_error *error)
{
	fflush(stdout);
	ql_error_print(stderr, "quicklog", error);
	return CLI_EXIT_FAILED;
}

int cli_usage_error(const struct cli_call *call, const char *format, ...)
{
	struct ql_error error;
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(error.cause, sizeof(error.cause), format, arguments);
	va_end(arguments);
	ql_error_hint(&error, "see `quicklog %s --help`", call->command->name);
	cli_fail(&error);
	return CLI_EXIT_USAGE;
}

/* Whole names only: getopt's abbreviations would break whenever an option is added. */
static const struct cli_option *find_option(const struct cli_command *command, const char *word)
{
	size_t length = strcspn(word, "=");

	if (strncmp(word, "--", 2) != 0)
		return NULL;
	for (const struct cli_option *option = command->options; option && option->name; option++)
		if (strlen(option->name) == length - 2 &&
		    strncmp(option->name, word + 2, length - 2) == 0)
			return option;
	return NULL;
}

static bool names_a_secret(const struct cli_option *option)
{
	static const char *const names[] = { "key",	  "signer", "hash-key",
					     "keystream", "burnt",  "identity" };

	for (size_t i = 0; i < QL_COUNT(names); i++)
		if (strcmp(option->name, names[i]) == 0)
			return true;
	return false;
}

static int parse_option(struct cli_call *call, int *at)
{
	const char *word = call->argv[*at];
	const struct cli_option *option = find_option(call->command, word);
	const char *equals = strchr(word, '=');
	const char *value = equals ? equals + 1 : "";
	struct ql_error error;

	if (!option)
		return cli_usage_error(call, "unknown option '%s'", word);
	if (!option->argument && equals)
		return cli_usage_error(call, "--%s takes no value", option->name);
	if (option->argument && !equals && *at + 1 < call->argc)
		value = call->argv[++*at];
	if (option->argument && !value[0])
		return cli_usage_error(call, "--%s needs a value: %s", option->name,
				       option->argument);
	if (!option->repeats && cli_flag(call, option->name))
		return cli_usage_error(call, "--%s is given twice", option->name);
	if (names_a_secret(option) && !ql_refuse_key_as_path(value, &error)) {
		cli_fail(&error);
		return CLI_EXIT_USAGE;
	}
	call->given[call->given_count++] = (struct cli_given){ option, value };
	return CLI_EXIT_OK;
}

static void add_fallbacks(struct cli_call *call)
{
	for (const struct cli_option *option = call->command->options; option && option->name;
	     option++) {
		const char *value = NULL;

		if (option->fallback && !cli_flag(call, option->name) &&
		    !(option->unless && cli_flag(call, option->unless)))
			value = option->fallback(call);
		if (value)
			call->given[call->given_count++] = (struct cli_given){ option, value };
	}
}

static size_t count_options(const struct cli_command *command)
{
	size_t count = 0;

	while (command->options && command->options[count].name)
		count++;
	return count;
}

static int check_complete(const struct cli_call *call)
{
	const struct cli_command *command = call->command;

	for (const struct cli_option *option = command->options; option && option->name; option++)
		if (option->required && !cli_flag(call, option->name) &&
		    !(option->unless && cli_flag(call, option->unless)))
			return cli_usage_error(
				call, "%s needs --%s %s%s", command->name, option->name,
				option->argument,
				option->fallback ? ", or the one that `quicklog init` makes" : "");
	if (call->operand_count < (size_t)command->min_operands)
		return cli_usage_error(call, "%s needs %s", command->name, command->operands);
	if (command->max_operands != CLI_ANY_NUMBER &&
	    call->operand_count > (size_t)command->max_operands)
		return cli_usage_error(call, "unexpected argument '%s'",
				       call->operands[command->max_operands]);
	return CLI_EXIT_OK;
}

static int parse_and_run(struct cli_call *call)
{
	bool options_ended = false;

	for (int at = strchr(call->command->name, ' ') ? 3 : 2; at < call->argc; at++) {
		const char *word = call->argv[at];

		if (options_ended || word[0] != '-' || !word[1]) {
			call->operands[call->operand_count++] = word;
		} else if (strcmp(word, "--") == 0) {
			options_ended = true;
		} else if (cli_is_help_option(word)) {
			cli_print_help(call->command);
			return CLI_EXIT_OK;
		} else if (parse_option(call, &at) != CLI_EXIT_OK) {
			return CLI_EXIT_USAGE;
		}
	}
	add_fallbacks(call);
	return check_complete(call) == CLI_EXIT_OK ? call->command->run(call) : CLI_EXIT_USAGE;
}

int cli_run(const struct cli_command *command, int argc, char *const *argv)
{
	struct cli_call call = {
		.command = command,
		.argc = argc,
		.argv = argv,
		.given = calloc((size_t)argc + count_options(command), sizeof(*call.given)),
		.operands = calloc((size_t)argc, sizeof(*call.operands)),
	};
	int status = call.given && call.operands ? parse_and_run(&call) :
						   cli_usage_error(&call, "out of memory");

	free(call.operands);
	free(call.given);
	return status;
}
