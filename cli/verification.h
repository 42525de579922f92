/* SPDX-License-Identifier: MIT */
/* What the commands that verify share: their options, the run, and the reports. */
#ifndef QL_CLI_VERIFICATION_H
#define QL_CLI_VERIFICATION_H

#include "cli/command.h"
#include "cli/fleet/places.h"
#include "verifier/verify.h"

#define CLI_VERIFY_OPERANDS "FILE|DIR|- ..."

/* clang-format off */
#define CLI_OPTION_RISING_NUMBERS \
	{ .name = "rising-numbers", NULL, "a rotated file with a higher number is newer, as in log4j2" }

#define CLI_VERIFY_OPTIONS \
	{ "key", "FILE", "an auditor's private key; repeat it for several", .required = true, \
	  .repeats = true, .unless = "keystream", .fallback = cli_default_key }, \
	{ "hosts", "FILE", "the lines that `quicklog enroll` printed", .required = true, \
	  .unless = "keystream", .fallback = cli_default_hosts }, \
	CLI_OPTION_DIR, \
	{ .name = "keystream", "FILE", "the auditor's copy of a keystream, in place of those two" }, \
	{ .name = "burnt", "FILE", "the host's copy of it, which shows where the log must end" }, \
	{ .name = "mount", "NAME", "the operand is a copy of the sealed folder of this name" }, \
	{ .name = "range", \
	  "FILE[:A-B]", \
	  "with --mount: check this file alone, or these bytes of it" }, \
	{ .name = "format", \
	  "KIND", \
	  "an audit log of any name: audit, or as shipped, syslog or json:FIELD" }, \
	CLI_OPTION_RISING_NUMBERS, \
	{ .name = "host", "NAME", "expect this host alone, and leave other nodes out" }, \
	{ "witness", "FILE", "any text with seals that was kept off the host, or a folder of them", \
	  .repeats = true }, \
	{ .name = "until", "TIME", "leave out witness seals that are newer than this" }, \
	{ .name = "nonce", "HEX", "the fresh nonce that `quicklog seal` was given" }, \
	{ .name = "since", "RECEIPT", "start from an earlier audit's receipt" }, \
	{ .name = "receipt", "FILE", "write a receipt, if the verdict is intact" }, \
	{ .name = "accept", NULL, "write the receipt in spite of findings" }, \
	{ .name = "partial", NULL, "accept an unproven start and end" }, \
	{ .name = "max-gap", "DURATION", "a host that was unprotected for longer is incomplete" }, \
	{ .name = "json", NULL, "report as one JSON object" }, \
	{ .name = "html", "FILE", "also write the report as one self-contained page" }, \
	{ .name = "jobs", "N", "threads (default: one a CPU, at most 8)" }
/* clang-format on */

/*
 * Verifies from a preset, such as a source, writes the report to out, and returns the exit status.
 * The command may lack any of CLI_VERIFY_OPTIONS. *is_whole, unless NULL, tells whether an intact
 * log also holds all that was ever signed.
 */
int cli_verification_run_with(const struct cli_call *call, FILE *out,
			      const struct ql_verify_options *preset, bool *is_whole);

unsigned int cli_default_jobs(void);
/* Sets the limits on files and memory that verifying needs. */
void cli_tune_process(void);

#endif
