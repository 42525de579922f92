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
#include "common/base/rotated_files.h"
#include "verifier/public/proof.h"
#include "verifier/report/phrase.h"

struct wish {
	struct stat file;
	uint64_t line;
	char *proof;
	const char *end; /* NULL until there is one */
};

static bool accept_logcrypt(void *context, const struct ql_identity *identity,
			    struct ql_error *error)
{
	(void)context;
	return identity->scheme == QL_LOGCRYPT ||
	       ql_fail(error, "hand over the log, or use logcrypt for logs that need proofs",
		       "a bafi block verifies only as a whole, so no record has a short proof");
}

static bool look_for_line(void *context, const struct ql_public_batch *batch)
{
	struct wish *wish = context;
	uint64_t line = batch->line;
	struct stat status;
	size_t at = 0;

	if (line > wish->line || wish->line - line >= batch->seal->records ||
	    stat(batch->path, &status) || !ql_is_same_file(&status, &wish->file))
		return true;
	for (uint32_t index = 0; index < batch->seal->records; index++) {
		if (line == wish->line) {
			wish->end = ql_put_proof(wish->proof, batch, index);
			return !wish->end;
		}
		at += ql_record_length(batch->text + at, batch->seal->bytes - at);
		line += batch->text[at - 1] == '\n';
	}
	return true;
}

/* The report is shown only if it has to explain why there is no proof. */
static int prove_wish(const struct cli_call *call, struct wish *wish)
{
	const struct ql_public_options options = { cli_value(call, "pub"), accept_logcrypt,
						   look_for_line, wish };
	const struct ql_verify_options preset = { .source = ql_public_logs_verify,
						  .source_options = &options };
	char *report = NULL;
	size_t size = 0;
	FILE *out = open_memstream(&report, &size);
	struct ql_error error;

	if (out) {
		cli_verification_run_with(call, out, &preset, NULL);
		fclose(out);
	}
	if (wish->end)
		fwrite(wish->proof, 1, (size_t)(wish->end - wish->proof), stdout);
	else if (report)
		fputs(report, stderr);
	free(report);
	ql_error_set(&error, "see the report above",
		     "no proof: line %" PRIu64 " was not found authentic", wish->line);
	return wish->end ? CLI_EXIT_OK : cli_fail(&error);
}

static int prove(const struct cli_call *call)
{
	const char *path = cli_flag(call, "in") ? cli_value(call, "in") : call->operands[0];
	struct wish wish = { 0 };
	struct ql_error error;
	int status;

	if (!cli_number(call, "line", 1, INT64_MAX, &wish.line))
		return CLI_EXIT_USAGE;
	if (stat(path, &wish.file) || !(wish.proof = malloc(QL_PROOF_BYTES_MAX))) {
		ql_error_set(&error, "check the path", "cannot read %s: %m", path);
		return cli_fail(&error);
	}
	status = S_ISDIR(wish.file.st_mode) ?
			 cli_usage_error(call, "name the file, not its folder") :
			 prove_wish(call, &wish);
	free(wish.proof);
	return status;
}

const struct cli_command cli_public_prove = {
	.name = "public prove",
	.summary = "extract one record, with a proof that needs no other",
	.operands = "LOGFILE",
	.min_operands = 1,
	.max_operands = 1,
	.description =
		"Prints a proof that a line of a logcrypt log was signed, for `quicklog public check`.\n"
		"The proof shows nothing of any other record.\n",
	.options =
		(const struct cli_option[]){
			{ "pub", "FILE", "the log's public key", .required = true },
			{ "line", "N", "the record's line, from 1", .required = true },
			{ .name = "in", "FILE", "the rotated file that has it (default: LOGFILE)" },
			{ 0 },
		},
	.examples = "  quicklog public prove --pub app.pub --line 4711 app.log >4711.proof\n",
	.run = prove,
};

static void print_proven(const struct ql_pub *pub, const struct ql_proven *proven)
{
	const struct ql_link *link = &proven->seal.link;
	struct ql_phrase time;

	if (isatty(STDOUT_FILENO)) {
		ql_escape_print(stdout, (const char *)proven->record,
				proven->length - (proven->record[proven->length - 1] == '\n'));
		putchar('\n');
	} else {
		fwrite(proven->record, 1, proven->length, stdout);
	}
	fflush(stdout);
	fprintf(stderr,
		"Authentic: %s, stream %" PRIu64 ", segment %" PRIu64 ", record %" PRIu32
		" of %" PRIu32 ", sealed %s by the host's clock.\n",
		pub->identity.name, link->stream, link->segment, proven->index + 1,
		proven->seal.records, ql_say_time(ql_phrase_reset(&time), proven->seal.time));
}

static int check(const struct cli_call *call)
{
	const char *path = strcmp(call->operands[0], "-") ? call->operands[0] : "/dev/stdin";
	struct {
		struct ql_proven proven;
		char text[QL_PROOF_BYTES_MAX];
	} *room = malloc(sizeof(*room));
	enum ql_verdict verdict = QL_UNVERIFIABLE;
	struct ql_pub pub = { 0 };
	struct ql_error error;
	size_t size;

	if (!room || !ql_file_read(path, room->text, sizeof(room->text), &size))
		ql_error_set(&error, "check the path", "cannot read %s: %m", path);
	else if (ql_pub_load(&pub, cli_value(call, "pub"), &error) &&
		 accept_logcrypt(NULL, &pub.identity, &error))
		verdict = ql_proof_check(&pub, room->text, size, &room->proven, &error);
	if (verdict == QL_INTACT)
		print_proven(&pub, &room->proven);
	else
		cli_fail(&error);
	ql_pub_free(&pub);
	free(room);
	return (int)verdict;
}

const struct cli_command cli_public_check = {
	.name = "public check",
	.summary = "check one record's proof, and print the record",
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
