/* SPDX-License-Identifier: MIT */
/* What a subcommand declares, and what it is given. Parsing and --help follow from the tables. */
#ifndef QL_CLI_COMMAND_H
#define QL_CLI_COMMAND_H

#include <stdint.h>

#include "common/base/error.h"

#define CLI_EXIT_OK 0
#define CLI_EXIT_FAILED 1
#define CLI_EXIT_USAGE 2

#define CLI_ANY_NUMBER (-1)

struct cli_call;

/* The value of an option that was not given, or NULL. It must last as long as the process. */
typedef const char *cli_fallback_fn(const struct cli_call *call);

struct cli_option {
	const char *name; /* without the dashes */
	const char *argument; /* its name in the help, such as "FILE"; NULL for a flag */
	const char *help; /* one line */
	bool required;
	bool repeats; /* otherwise a second use is a usage error */
	const char *unless; /* an option with which this one is not required after all */
	cli_fallback_fn *fallback; /* not asked if the option `unless` is given */
};

struct cli_command {
	const char *name; /* one word, or two */
	const char *summary; /* one line, in lower case */
	const char *operands; /* as the usage line shows them, or NULL */
	int min_operands;
	int max_operands; /* or CLI_ANY_NUMBER */
	const char *description; /* lines, each ended by \n */
	const struct cli_option *options; /* ended by an entry with no name */
	const char *examples; /* lines, each indented by two spaces and ended by \n */
	/*
	 * Returns the exit status. main() has called ql_secrets_protect(); afterwards it wipes
	 * traces and flushes stdout, and exits 2 if output was lost.
	 */
	int (*run)(const struct cli_call *call);
};

struct cli_given {
	const struct cli_option *option;
	const char *value; /* "" for a flag */
};

struct cli_call {
	const struct cli_command *command;
	int argc; /* the whole command line, in its order */
	char *const *argv;
	struct cli_given *given;
	size_t given_count;
	const char **operands;
	size_t operand_count;
};

bool cli_flag(const struct cli_call *call, const char *name);
/* NULL if the option was not given. */
const char *cli_value(const struct cli_call *call, const char *name);
/* The value of a repeated option's use number index, from 0; NULL after the last. */
const char *cli_value_at(const struct cli_call *call, const char *name, size_t index);
/* Leaves *number alone if the option was not given. Prints a usage error if it returns false. */
bool cli_number(const struct cli_call *call, const char *name, uint64_t min, uint64_t max,
		uint64_t *number);

/* Prints the message, escaped, and where to find help. Returns CLI_EXIT_USAGE. */
int cli_usage_error(const struct cli_call *call, const char *format, ...) QL_PRINTF(2, 3);
/* Prints the error to stderr. Returns CLI_EXIT_FAILED, which verify and cat must not pass on. */
int cli_fail(const struct ql_error *error);

/* Parses argv after the command's name, and runs the command or prints its help. */
int cli_run(const struct cli_command *command, int argc, char *const *argv);

extern const struct cli_command cli_init, cli_add, cli_check, cli_keygen, cli_enroll, cli_open,
	cli_close, cli_seal, cli_status, cli_sign, cli_mount, cli_keystream, cli_verify, cli_cat,
	cli_compare, cli_collect, cli_serve, cli_record, cli_audit, cli_audit_accept,
	cli_audit_retire, cli_audit_merge;

#endif
