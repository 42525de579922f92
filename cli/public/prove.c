// SPDX-License-Identifier: MIT
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/public/commands.h"
#include "cli/verification.h"
#include "common/base/escape.h"
#include "common/base/file.h"
#include "verifier/public/prover.h"
#include "verifier/report/phrase.h"

static int fail_to_prove(const struct ql_line_prover *prover, const char *report)
{
	struct ql_error error;

	if (prover->state == QL_PROOF_TOO_LONG) {
		ql_error_set(&error, "prove fewer lines at a time, or hand over the log",
			     "no proof: it would be over %u MiB, or more than memory holds",
			     QL_PROOF_BYTES_MAX >> 20);
	} else if (prover->state == QL_PROOF_BROKEN) {
		ql_error_set(
			&error,
			"`quicklog public verify` shows the crash or the damage. Prove the lines on each side of it apart",
			"no proof: the seals are not whole at line %" PRIu64, prover->line);
	} else {
		fputs(report ? report : "", stderr);
		ql_error_set(&error, "see the report above",
			     "no proof: line %" PRIu64 " was not found authentic", prover->line);
	}
	return cli_fail(&error);
}

/* The report is shown only if it has to explain why there is no proof. */
static int prove_lines(const struct cli_call *call, struct ql_line_prover *prover)
{
	const struct ql_public_options options = { .pub_path = cli_value(call, "pub"),
						   .takes = ql_prover_takes,
						   .context = prover,
						   .takes_empty_batches = true };
	const struct ql_verify_options preset = { .source = ql_public_logs_verify,
						  .source_options = &options };
	char *report = NULL;
	size_t size = 0;
	FILE *out = open_memstream(&report, &size);
	int status = CLI_EXIT_OK;

	if (out) {
		cli_verification_run_with(call, out, &preset, NULL);
		fclose(out);
	}
	if (prover->state == QL_PROVED)
		fwrite(prover->text, 1, prover->size, stdout);
	else
		status = fail_to_prove(prover, report);
	if (prover->state == QL_PROVED && prover->shows_digests)
		fputs("Note: a bafi block verifies only as a whole. This proof has the digests of its blocks' other records, so whoever gets it can test guesses at them.\n",
		      stderr);
	free(report);
	return status;
}

static bool take_lines(const char *text, struct ql_line_prover *prover)
{
	struct ql_scanner in = { text, text + strlen(text) };
	bool ok = ql_scan_number(&in, INT64_MAX, &prover->line);

	prover->last_line = prover->line;
	return ok &&
	       (!ql_scan_string(&in, "-") || ql_scan_number(&in, INT64_MAX, &prover->last_line)) &&
	       in.at == in.end && prover->line && prover->line <= prover->last_line;
}

static int prove(const struct cli_call *call)
{
	const char *path = cli_flag(call, "in") ? cli_value(call, "in") : call->operands[0];
	struct ql_line_prover prover = { 0 };
	struct ql_error error;
	int status;

	if (!take_lines(cli_value(call, "line"), &prover))
		return cli_usage_error(call,
				       "--line takes a number from 1, or a range such as 11-15");
	if (stat(path, &prover.file)) {
		ql_error_set(&error, "check the path", "cannot read %s: %m", path);
		return cli_fail(&error);
	}
	status = S_ISDIR(prover.file.st_mode) ?
			 cli_usage_error(call, "name the file, not its folder") :
			 prove_lines(call, &prover);
	free(prover.text);
	return status;
}

const struct cli_command cli_public_prove = {
	.name = "public prove",
	.summary = "extract some lines, with a proof that needs no other",
	.operands = "LOGFILE",
	.min_operands = 1,
	.max_operands = 1,
	.description =
		"Prints a proof that these lines were signed in a row, for `quicklog public check`.\n"
		"It shows nothing of other records; but with bafi, it lets guesses at them be tested.\n",
	.options =
		(const struct cli_option[]){
			{ "pub", "FILE", "the log's public key", .required = true },
			{ "line", "A[-B]", "the line, from 1, or the first and the last",
			  .required = true },
			{ .name = "in", "FILE", "the rotated file that has it (default: LOGFILE)" },
			{ 0 },
		},
	.examples = "  quicklog public prove --pub app.pub --line 4711 app.log >4711.proof\n"
		    "  quicklog public prove --pub web01.pub --line 11-15 audit.log >event.proof\n",
	.run = prove,
};

static void print_escaped(const struct ql_proven *proven)
{
	const char *at = (const char *)proven->text, *const end = at + proven->length;

	while (at < end) {
		const char *feed = memchr(at, '\n', (size_t)(end - at));

		ql_escape_print(stdout, at, (size_t)((feed ? feed : end) - at));
		putchar('\n');
		at = feed ? feed + 1 : end;
	}
}

static void print_proven(const struct ql_pub *pub, const struct ql_proven *proven)
{
	const struct ql_link *link = &proven->first.link;
	struct ql_phrase time;

	if (isatty(STDOUT_FILENO))
		print_escaped(proven);
	else
		fwrite(proven->text, 1, proven->length, stdout);
	fflush(stdout);
	fprintf(stderr,
		"Authentic: %s, stream %" PRIu64 ", segment %" PRIu64 ", record %" PRIu32
		" of %" PRIu32 ", sealed %s by the host's clock.\n",
		pub->identity.name, link->stream, link->segment, proven->index + 1,
		proven->first.records, ql_say_time(ql_phrase_reset(&time), proven->first.time));
	if (proven->records > 1)
		fprintf(stderr,
			"That is the first of %" PRIu64
			" records in a row, with none left out. The last was sealed %s.\n",
			proven->records, ql_say_time(ql_phrase_reset(&time), proven->last.time));
}

static int check(const struct cli_call *call)
{
	const char *path = strcmp(call->operands[0], "-") ? call->operands[0] : "/dev/stdin";
	char *text = malloc(QL_PROOF_BYTES_MAX);
	enum ql_verdict verdict = QL_UNVERIFIABLE;
	struct ql_proven proven = { 0 };
	struct ql_pub pub = { 0 };
	struct ql_error error;
	size_t size;

	if (!text || !ql_file_read(path, text, QL_PROOF_BYTES_MAX, &size))
		ql_error_set(&error, "check the path", "cannot read %s: %m", path);
	else if (size == QL_PROOF_BYTES_MAX)
		ql_error_set(&error, "check the path", "%s is too long to be a proof", path);
	else if (ql_pub_load(&pub, cli_value(call, "pub"), &error))
		verdict = ql_proof_check(&pub, text, size, &proven, &error);
	if (verdict == QL_INTACT)
		print_proven(&pub, &proven);
	else
		cli_fail(&error);
	ql_pub_free(&pub);
	free(proven.text);
	free(text);
	return (int)verdict;
}

const struct cli_command cli_public_check = {
	.name = "public check",
	.summary = "check a proof, and print its lines",
	.operands = "PROOF",
	.min_operands = 1,
	.max_operands = 1,
	.description = "Checks what `quicklog public prove` printed, with the public key alone.\n"
		       "\n"
		       "Exit status: 0 authentic, 1 forged, 2 unverifiable.\n",
	.options =
		(const struct cli_option[]){
			{ "pub", "FILE", "the log's public key", .required = true },
			{ 0 },
		},
	.examples = "  quicklog public check --pub app.pub 4711.proof\n",
	.run = check,
};
