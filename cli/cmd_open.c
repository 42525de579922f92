// SPDX-License-Identifier: MIT
#include <inttypes.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "cli/host_common.h"
#include "common/base/escape.h"
#include "common/base/secrets.h"

#define WATCH_SECONDS 2
#define LONGEST_PAUSE_SECONDS 600

/* Sets *tried once a stream number may have been spent. */
static bool open_unless_open(struct ql_cursor_store *store, bool *tried, struct ql_error *error)
{
	struct ql_signer_status signer;
	struct ql_stored_enrolment enrolment;

	/* Under the store's lock, "opening" can only be the work of an open that died. */
	if (!ql_control_status(&signer, error))
		return false;
	if (signer.state != QL_SIGNER_OPEN) {
		*tried = ql_stream_prepare(store, &enrolment, error);
		return *tried && cli_open_stream(store, &enrolment, signer.state, stdout, error);
	}
	printf("stream %" PRIu64 " of ", signer.stream);
	ql_escape_print_string(stdout, signer.host);
	puts(" is already open");
	return true;
}

static bool open_once(const struct cli_call *call, bool *tried, struct ql_error *error)
{
	struct ql_cursor_store *store = cli_open_store(call, QL_STORE_ADVANCE, error);
	bool ok = store && open_unless_open(store, tried, error);

	if (store)
		store->close(store);
	ql_secrets_wipe_traces(); /* a refused cursor was read too, and --watch lives on */
	fflush(stdout);
	return ok;
}

/*
 * The kernel tells user space nothing when it discards a stream, so this has to ask. Tries that
 * spend a number and still fail grow rare, or they would wear a TPM out in days.
 */
static _Noreturn void watch(const struct cli_call *call)
{
	struct ql_error error, reported = { .cause = "" };
	unsigned int pause = WATCH_SECONDS;
	struct ql_signer_status signer;

	for (;; sleep(pause)) {
		bool tried = false;
		const bool ok = ql_control_status(&signer, &error) &&
				(signer.state == QL_SIGNER_OPEN || open_once(call, &tried, &error));

		pause = !ok && tried ? MIN(2 * pause, LONGEST_PAUSE_SECONDS) : WATCH_SECONDS;
		if (ok) {
			reported.cause[0] = '\0';
		} else if (strcmp(error.cause, reported.cause) != 0) {
			reported = error;
			cli_fail(&error);
		}
	}
}

static int run(const struct cli_call *call)
{
	struct ql_error error;
	bool tried;

	if (cli_flag(call, "watch"))
		watch(call);
	return open_once(call, &tried, &error) ? CLI_EXIT_OK : cli_fail(&error);
}

static const struct cli_option options[] = {
	{ "watch", .help = "keep running, and open a stream whenever none is open" },
	CLI_OPTION_STATE,
	{ 0 },
};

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
