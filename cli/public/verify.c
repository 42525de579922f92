// SPDX-License-Identifier: MIT
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#include "cli/public/commands.h"
#include "cli/verification.h"
#include "common/base/escape.h"
#include "common/base/file.h"
#include "common/core/secret.h"
#include "common/format/public/pub_file.h"
#include "verifier/public/lookup.h"

static int verify(const struct cli_call *call)
{
	const struct ql_public_options options = { .pub_path = cli_value(call, "pub") };
	const struct ql_verify_options preset = { .source = ql_public_logs_verify,
						  .source_options = &options };

	return cli_verification_run_with(call, stdout, &preset, NULL);
}

const struct cli_command cli_public_verify = {
	.name = "public verify",
	.summary = "check a log with its public key alone",
	.operands = "LOGFILE",
	.min_operands = 1,
	.max_operands = 1,
	.description =
		"Checks LOGFILE and its rotated files against LOGFILE.sig and its rotated files.\n"
		"A directory means its audit.log.\n"
		"Only --nonce or --witness can prove that the end of a log was not cut off.\n"
		"\n"
		"Exit status: 0 intact, 1 tampered, 2 unverifiable, 3 incomplete.\n",
	.options =
		(const struct cli_option[]){
			CLI_PUBLIC_VERIFY_OPTIONS,
			{ .name = "until",
			  "TIME",
			  "leave out witness seals that are newer than this" },
			{ .name = "receipt", "FILE", "write a receipt, if the verdict is intact" },
			{ .name = "accept", NULL, "write the receipt in spite of findings" },
			{ .name = "json", NULL, "report as one JSON object" },
			{ .name = "html",
			  "FILE",
			  "also write the report as one self-contained page" },
			{ 0 },
		},
	.examples = "  quicklog public verify --pub app.pub --witness app.witness app.log\n"
		    "  quicklog public verify --pub web01.pub --partial /var/log/audit\n",
	.run = verify,
};

static void print_match(const struct ql_public_batch *batch, uint64_t line)
{
	printf("logged: ");
	ql_escape_print_string(stdout, batch->path);
	printf(", line %" PRIu64 "\n", line);
}

static bool read_record(uint8_t record[QL_PUBLIC_RECORD_MAX + 1], size_t *length,
			struct ql_error *error)
{
	static const char hint[] = "give the one record, a line, on standard input";

	if (!ql_read_all(STDIN_FILENO, record, QL_PUBLIC_RECORD_MAX + 1, length))
		return ql_fail(error, hint, "cannot read standard input: %m");
	return (*length && ql_record_length(record, *length) == *length &&
		*length - (record[*length - 1] == '\n') < QL_PUBLIC_RECORD_MAX) ||
	       ql_fail(error, hint, "the input is not one line of less than %u bytes",
		       QL_PUBLIC_RECORD_MAX);
}

/* These count as any other bytes, but an editor adds them unseen. */
static void note_unseen_bytes(const uint8_t *record, size_t length)
{
	length -= record[length - 1] == '\n';
	if (length && record[length - 1] == '\r')
		fputs("quicklog: note: the record ends in CR, which counts as part of it\n",
		      stderr);
	if (ql_scanner_of(record, length).at != (const char *)record)
		fputs("quicklog: note: the record starts with a byte-order mark, which counts as part of it\n",
		      stderr);
}

/* Either answer needs an intact log. Yes needs only an excerpt of it, and no needs all of it. */
static int answer(const struct ql_lookup *lookup, int verdict, bool is_whole)
{
	if (verdict == QL_UNVERIFIABLE || (lookup->matches && verdict == QL_INTACT))
		return verdict;
	if (lookup->matches) {
		puts("found, but the log is not intact");
		return QL_INCOMPLETE;
	}
	is_whole &= verdict == QL_INTACT;
	puts(is_whole ? "not logged" : "not found, but the log is not proven whole");
	return is_whole ? CLI_EXIT_FAILED : QL_INCOMPLETE;
}

static int has(const struct cli_call *call)
{
	struct ql_lookup lookup = { .found = print_match };
	const struct ql_public_options options = { .pub_path = cli_value(call, "pub"),
						   .accepts = ql_lookup_accepts,
						   .takes = ql_lookup_takes,
						   .context = &lookup };
	const struct ql_verify_options preset = { .source = ql_public_logs_verify,
						  .source_options = &options,
						  .partial = true };
	bool is_whole = false;
	uint8_t record[QL_PUBLIC_RECORD_MAX + 1];
	int status = QL_UNVERIFIABLE;
	struct ql_error error;
	size_t length;

	if (read_record(record, &length, &error) &&
	    ql_lookup_prepare(&lookup, cli_value(call, "hash-key"), record, length, &error)) {
		status = cli_verification_run_with(call, stderr, &preset, &is_whole);
		status = answer(&lookup, status, is_whole);
		if (!lookup.matches)
			note_unseen_bytes(record, length);
	} else {
		cli_fail(&error);
	}
	ql_wipe(&lookup, sizeof(lookup));
	return status;
}

const struct cli_command cli_public_has = {
	.name = "public has",
	.summary = "tell whether a record is in a log of keyed hashes",
	.operands = "LOGFILE",
	.min_operands = 1,
	.max_operands = 1,
	.description =
		"Reads one record from standard input, verifies the log, and prints each authentic\n"
		"line that stands for the record. The report on the log goes to standard error.\n"
		"\n"
		"Exit status: 0 logged, 1 not logged, 2 unverifiable, 3 no answer: the log is tampered\n"
		"or incomplete, or the record was not found and a part of the log may be absent.\n",
	.options =
		(const struct cli_option[]){
			{ "hash-key", "FILE", "the log's NAME.hashkey", .required = true },
			CLI_PUBLIC_VERIFY_OPTIONS,
			{ 0 },
		},
	.examples =
		"  quicklog public has --pub votes.pub --hash-key votes.hashkey votes.log <record\n",
	.run = has,
};
