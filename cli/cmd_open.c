// SPDX-License-Identifier: MIT
#include <inttypes.h>

#include "cli/host_common.h"
#include "host/escape.h"

static bool open_unless_open(struct ql_cursor_store *store, struct ql_error *error)
{
	struct ql_signer_status signer;
	struct ql_enrolment enrolment;

	/* Under the store's lock, "opening" can only be the work of an open that died. */
	if (!ql_control_status(&signer, error))
		return false;
	if (signer.state != QL_SIGNER_OPEN)
		return ql_stream_prepare(store, &enrolment, error) &&
		       cli_open_stream(store, &enrolment, signer.state, stdout, error);
	printf("stream %" PRIu64 " of ", signer.stream);
	ql_escape_print_string(stdout, signer.host);
	puts(" is already open");
	return true;
}

static int run(const struct cli_call *call)
{
	struct ql_error error;
	struct ql_cursor_store *store = cli_open_store(call, QL_STORE_ADVANCE, &error);
	bool ok = store && open_unless_open(store, &error);

	if (store)
		store->close(store);
	return ok ? CLI_EXIT_OK : cli_fail(&error);
}

static const struct cli_option options[] = { CLI_OPTION_STATE, { 0 } };

const struct cli_command cli_open = {
	.name = "open",
	.summary = "open the kernel's stream: protection begins here",
	.description =
		"Wraps the root of the kernel's stream for the auditor, and erases it from this\n"
		"host. Run it early in every boot, before logins and network services.\n"
		"Does nothing if the stream is open already.\n",
	.options = options,
	.examples = "  quicklog open\n",
	.run = run,
};
