// SPDX-License-Identifier: MIT
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "cli/feed_options.h"
#include "cli/public/commands.h"
#include "common/base/secrets.h"
#include "host/public/seal_request.h"
#include "host/public/sign.h"
#include "host/public/signer.h"

#define TICK_DEFAULT_SECONDS 60
#define TICK_MAX_SECONDS 86400
#define DELAY_MAX_MS 60000
#define WAIT_DEFAULT_SECONDS 30

bool cli_public_nonce(const struct cli_call *call, char nonce[QL_NONCE_MAX + 1])
{
	const char *given = cli_value(call, "nonce");

	snprintf(nonce, QL_NONCE_MAX + 1, "%s", given ? given : "");
	for (char *digit = nonce; *digit; digit++)
		*digit = (char)tolower((unsigned char)*digit);
	return !given || (!given[strlen(nonce)] && ql_nonce_is_valid(nonce, strlen(nonce))) ||
	       !cli_usage_error(call, "--nonce takes %d to %d hex digits", QL_NONCE_MIN,
				QL_NONCE_MAX);
}

static void warn(const struct ql_error *warning)
{
	ql_error_print(stderr, "quicklog: warning", warning);
}

static int sign(const struct cli_call *call)
{
	char nonce[QL_NONCE_MAX + 1];
	struct ql_sign_options options = {
		.signer_path = cli_value(call, "signer"),
		.log_path = call->operands[0],
		.nonce = nonce,
		.hashes_only = cli_flag(call, "hashes-only"),
		.prune = cli_flag(call, "prune"),
		.delay_ms = QL_DELAY_DEFAULT_MS,
		.tick_seconds = TICK_DEFAULT_SECONDS,
		.warn = warn,
	};
	struct ql_error error;
	bool ok;

	if (!cli_public_nonce(call, nonce) || !cli_feed_options(call, &options.feed) ||
	    !cli_number(call, "delay", 0, DELAY_MAX_MS, &options.delay_ms) ||
	    !cli_number(call, "tick", 1, TICK_MAX_SECONDS, &options.tick_seconds))
		return CLI_EXIT_USAGE;
	if (cli_flag(call, "follow") && (cli_flag(call, "confirm") || cli_flag(call, "linger")))
		return cli_usage_error(call, "--confirm and --linger are for a pipe, not --follow");
	ql_hold_signals();
	ql_secrets_lock_all();
	ok = cli_flag(call, "follow") ? ql_public_follow(&options, &error) :
					ql_public_append(&options, &error);
	return ok ? CLI_EXIT_OK : cli_fail(&error);
}

const struct cli_command cli_public_sign = {
	.name = "public sign",
	.summary = "append to a log, or follow one, and sign it for anyone to verify",
	.operands = "LOGFILE",
	.min_operands = 1,
	.max_operands = 1,
	.description = "Appends standard input to LOGFILE, with the signatures in LOGFILE.sig.\n"
		       "Follows rotations, and ends with its input. SIGTERM closes the stream,\n"
		       "and later lines are still logged.\n",
	.options =
		(const struct cli_option[]){
			{ "signer", "FILE", "NAME.signer, which is overwritten as keys are used",
			  .required = true },
			{ .name = "follow", NULL, "sign what another program writes to LOGFILE" },
			{ .name = "hashes-only", NULL, "store keyed hashes, and no record" },
			{ .name = "delay",
			  "MS",
			  "how long a batch stays open, but for bafi (default 1)" },
			{ .name = "tick", "SECONDS", "the time between ticks (default 60)" },
			{ .name = "nonce", "HEX", "seal this nonce before the close" },
			CLI_OPTION_CONFIRM,
			CLI_OPTION_LINGER,
			{ .name = "prune",
			  NULL,
			  "delete the signatures of logs that rotation deleted" },
			{ 0 },
		},
	.examples =
		"  app | quicklog public sign --signer app.signer app.log\n"
		"  quicklog public sign --follow --signer web01.signer /var/log/audit/audit.log\n",
	.run = sign,
};

static int seal(const struct cli_call *call)
{
	uint64_t seconds = WAIT_DEFAULT_SECONDS;
	char nonce[QL_NONCE_MAX + 1] = "", *answer;
	struct ql_block fresh;
	struct ql_error error;

	if (!cli_public_nonce(call, nonce) ||
	    !cli_number(call, "wait", 1, TICK_MAX_SECONDS, &seconds))
		return CLI_EXIT_USAGE;
	if (!nonce[0]) {
		if (!ql_random(&fresh, sizeof(fresh), &error))
			return cli_usage_error(call, "there are no random bytes: give --nonce");
		*ql_put_hex(nonce, fresh.bytes, sizeof(fresh)) = '\0';
	}
	answer = ql_ask(cli_value(call, "signer"), call->operands[0], nonce, seconds, &error);
	if (!answer)
		return cli_fail(&error);
	fputs(answer, stdout);
	free(answer);
	return CLI_EXIT_OK;
}

const struct cli_command cli_public_seal = {
	.name = "public seal",
	.summary = "have a running public signer seal now, to prove the log's end",
	.operands = "LOGFILE",
	.min_operands = 1,
	.max_operands = 1,
	.description = "Waits until the seal is on the disk, and prints it with its key entries.\n"
		       "Kept off the host, that is a witness for `quicklog public verify`.\n",
	.options =
		(const struct cli_option[]){
			{ "signer", "FILE", "the NAME.signer that the signer runs with",
			  .required = true },
			{ .name = "nonce", "HEX", "the verifier's fresh random value" },
			{ .name = "wait", "SECONDS", "how long to wait (default 30)" },
			{ 0 },
		},
	.examples = "  quicklog public seal --signer app.signer --nonce \"$nonce\" app.log\n"
		    "  quicklog public seal --signer app.signer app.log >app.witness\n",
	.run = seal,
};
