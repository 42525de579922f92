// SPDX-License-Identifier: MIT
#include "cli/host_common.h"
#include "host/audit/exporter_link.h"

/* Closes only if the next stream can be opened. seal stays empty if nothing was closed. */
static bool close_and_open(struct ql_cursor_store *store, struct ql_seal_text *seal,
			   struct ql_error *error)
{
	struct ql_signer_status signer;
	struct ql_stored_enrolment enrolment;
	struct ql_seal_text last;

	if (!ql_control_status(&signer, error) || !ql_stream_prepare(store, &enrolment, error))
		return false;
	if (signer.state == QL_SIGNER_OPEN) {
		if (!ql_control_close(&last, error))
			return false;
		*seal = last;
		signer.state = QL_SIGNER_UNOPENED;
	}
	return cli_open_stream(store, &enrolment, signer.state, stderr, error);
}

static int reopen(const struct cli_call *call, uint64_t seconds)
{
	struct ql_seal_text seal = { "" };
	struct ql_error error;
	struct ql_cursor_store *store = cli_open_store(call, QL_STORE_ADVANCE, &error);
	bool ok = store && close_and_open(store, &seal, &error);
	int status = ok ? CLI_EXIT_OK : cli_fail(&error);

	if (store)
		store->close(store);
	if (seal.text[0] && cli_deliver_seal(call, &seal, seconds) != CLI_EXIT_OK)
		return CLI_EXIT_FAILED;
	return status;
}

static int run(const struct cli_call *call)
{
	struct ql_signer_status signer;
	struct ql_seal_text seal;
	struct ql_error error;
	uint64_t seconds;

	if (!cli_wait_seconds(call, &seconds))
		return CLI_EXIT_USAGE;
	ql_exporter_await_round();
	if (cli_flag(call, "reopen"))
		return reopen(call, seconds);
	if (!ql_control_status(&signer, &error) || !ql_control_close(&seal, &error))
		return cli_fail(&error);
	return cli_deliver_seal(call, &seal, seconds);
}

static const struct cli_option options[] = {
	{ "reopen", .help = "open the next stream at once" },
	CLI_OPTION_WAIT,
	CLI_OPTION_LOG,
	CLI_OPTION_STATE,
	{ 0 },
};

const struct cli_command cli_close = {
	.name = "close",
	.summary = "end the stream with a last seal, and erase its keys",
	.description =
		"Ends the stream, waits until the audit log holds its last seal on the disk, and\n"
		"prints that seal. Later records are unprotected until the next open, so use\n"
		"--reopen unless the host is about to shut down, hibernate or kexec.\n",
	.options = options,
	.examples = "  quicklog close\n"
		    "  quicklog close --reopen\n",
	.run = run,
};
