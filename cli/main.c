// SPDX-License-Identifier: MIT
/* Finds the command that the first words name, and runs it with the process's secrets protected. */
#include <string.h>

#include "cli/command.h"
#include "cli/help.h"
#include "cli/public/commands.h"
#include "common/base/file.h"
#include "common/base/pasted_key.h"
#include "common/base/secrets.h"
#include "common/core/types.h"

#define COMMANDS_MAX 64
#define COMMANDS(...) ((const struct cli_command *const[]){ __VA_ARGS__, NULL })

static const struct cli_group groups[] = {
	{ "For the auditor, to watch hosts", COMMANDS(&cli_init, &cli_add, &cli_check) },
	{ "For the auditor, to deal with a finding",
	  COMMANDS(&cli_audit_accept, &cli_audit_retire, &cli_verify, &cli_cat, &cli_compare) },
	{ "For the auditor, step by step",
	  COMMANDS(&cli_keygen, &cli_collect, &cli_audit, &cli_audit_merge, &cli_keystream) },
	{ "For root, on an audited host", COMMANDS(&cli_status, &cli_enroll, &cli_open, &cli_close,
						   &cli_seal, &cli_serve, &cli_record) },
	{ "For whoever writes another log", COMMANDS(&cli_sign, &cli_mount) },
	{ "For whoever writes a publicly signed log",
	  COMMANDS(&cli_public_keygen, &cli_public_refill, &cli_public_sign, &cli_public_seal) },
	{ "For anyone who reads one",
	  COMMANDS(&cli_public_verify, &cli_public_prove, &cli_public_check, &cli_public_has) },
};

/* The second word of the command's name, "" if it has none, or NULL if the first is not word. */
static const char *after_word(const struct cli_command *command, const char *word)
{
	size_t length = strcspn(command->name, " ");

	if (strlen(word) != length || strncmp(command->name, word, length) != 0)
		return NULL;
	return command->name + length + (command->name[length] == ' ');
}

/* Finds the commands that start with word, and returns how many they are. */
static size_t find_family(const char *word, const struct cli_command *family[COMMANDS_MAX])
{
	size_t count = 0;

	for (size_t i = 0; i < QL_COUNT(groups); i++)
		for (const struct cli_command *const *each = groups[i].commands; *each; each++)
			if (after_word(*each, word) && count < COMMANDS_MAX)
				family[count++] = *each;
	return count;
}

/* words ends in NULL. A name of two words comes before a name of one. */
static const struct cli_command *find_command(char *const *words)
{
	const struct cli_command *family[COMMANDS_MAX], *found = NULL;
	size_t count = find_family(words[0], family);

	for (size_t i = 0; i < count; i++) {
		const char *rest = after_word(family[i], words[0]);

		if (rest && !*rest)
			found = family[i];
		else if (rest && words[1] && strcmp(rest, words[1]) == 0)
			return family[i];
	}
	return found;
}

/* Lists the commands that start with word, if there are any. */
static bool print_family(FILE *out, const char *word)
{
	const struct cli_command *family[COMMANDS_MAX];
	size_t count = find_family(word, family);

	if (count)
		cli_print_commands(out, family, count);
	return count;
}

static int unknown_command(char *const *words)
{
	struct ql_error error;

	if (words[1] && cli_is_help_option(words[1]) && print_family(stdout, words[0]))
		return CLI_EXIT_OK;
	if (print_family(stderr, words[0]))
		ql_error_set(&error, "choose one of those above",
			     "'%s' needs a second word that it knows", words[0]);
	else
		ql_error_set(&error, "`quicklog --help` lists the commands", "unknown %s '%s'",
			     words[0][0] == '-' ? "option" : "command", words[0]);
	cli_fail(&error);
	return CLI_EXIT_USAGE;
}

static int help(char *const *topic)
{
	const struct cli_command *command = *topic ? find_command(topic) : NULL;

	if (command)
		cli_print_help(command);
	else if (!*topic)
		cli_print_overview(stdout, groups, QL_COUNT(groups));
	else if (!print_family(stdout, *topic))
		return unknown_command(topic);
	return CLI_EXIT_OK;
}

static int dispatch(int argc, char **argv)
{
	const struct cli_command *command;

	if (argc < 2) {
		cli_print_overview(stderr, groups, QL_COUNT(groups));
		return CLI_EXIT_USAGE;
	}
	if (cli_is_help_option(argv[1]) || strcmp(argv[1], "help") == 0)
		return help(argv + 2);
	if (strcmp(argv[1], "--version") == 0) {
		puts("quicklog " QL_VERSION);
		return CLI_EXIT_OK;
	}
	command = find_command(argv + 1);
	return command ? cli_run(command, argc, argv) : unknown_command(argv + 1);
}

static bool refuse_pasted_keys(char *const *words, struct ql_error *error)
{
	while (*words && ql_refuse_pasted_key(*words, error))
		words++;
	return !*words;
}

/* Trouble here exits 2, because 1 from verify would mean "tampered". */
int main(int argc, char **argv)
{
	struct ql_error error;
	int status;

	if (!ql_fill_standard_streams(&error) || !ql_secrets_protect(&error) ||
	    !refuse_pasted_keys(argv, &error)) {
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
