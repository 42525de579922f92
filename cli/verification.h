/* SPDX-License-Identifier: MIT */
/* What the commands that verify share: their options, the run, and the reports. */
#ifndef QL_CLI_VERIFICATION_H
#define QL_CLI_VERIFICATION_H

#include "cli/command.h"
#include "verifier/verify.h"

#define CLI_VERIFY_OPERANDS "FILE|DIR|- ..."

/* clang-format off */
#define CLI_OPTION_RISING_NUMBERS \
	{ .name = "rising-numbers", NULL, "a rotated file with a higher number is newer, as in log4j2" }
/* clang-format on */

extern const struct cli_option cli_verify_options[];

/* Writes the report to out. authentic may be NULL. Returns the exit status. */
int cli_verification_run(const struct cli_call *call, FILE *out, ql_authentic_fn *authentic,
			 void *context);
/*
 * The same from a preset, such as a source. The command may lack any of cli_verify_options.
 * *is_whole, unless NULL, tells whether an intact log also holds all that was ever signed.
 */
int cli_verification_run_with(const struct cli_call *call, FILE *out,
			      const struct ql_verify_options *preset, bool *is_whole);

unsigned int cli_default_jobs(void);
/* Sets the limits on files and memory that verifying needs. */
void cli_tune_process(void);

#endif
