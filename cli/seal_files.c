// SPDX-License-Identifier: MIT
#include "cli/seal_files.h"

#include <errno.h>
#include <grp.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "host/file/pipe.h"

struct round {
	const char *nonce;
	const char *only; /* the one log's absolute path, or NULL */
	size_t logs;
	int status;
};

/* Root must not write where another user's state folder points, nor leave files of its own there. */
static bool become_owner(const char *state, struct ql_error *error)
{
	struct stat status;

	return geteuid() || stat(state, &status) || !status.st_uid ||
	       (!setgroups(0, NULL) && !setgid(status.st_gid) && !setuid(status.st_uid) &&
		!prctl(PR_SET_DUMPABLE, 0, 0, 0, 0)) ||
	       ql_fail(error, "run this as its owner", "cannot act as the owner of %s: %m", state);
}

/* A log without a signer gets a stream that holds only the answer. */
static void seal_log(void *context, struct ql_log_state *log_state)
{
	struct ql_shared_log log = { .log_state = *log_state, .listener = -1 };
	struct round *round = context;
	char text[QL_LOG_SEAL_MAX + 1];
	struct ql_error error;

	if ((round->only && strcmp(round->only, log_state->path) != 0) ||
	    !ql_log_state_was_born(log_state))
		return;
	round->logs++;
	if (ql_shared_log_ask(&log, round->nonce, text, &error))
		puts(text);
	else
		round->status = cli_fail(&error);
	if (!ql_shared_log_close(&log, &error))
		round->status = cli_fail(&error);
}

/* path may be NULL, for all. */
static void seal_logs(struct round *round, const char *state, const char *path)
{
	struct ql_log_state wanted;
	struct ql_error error;
	size_t before = round->logs;

	if (path && !ql_log_state_find(&wanted, state, path, "any", &error)) {
		round->status = cli_fail(&error);
		return;
	}
	round->only = path ? wanted.path : NULL;
	if (!ql_log_state_each(state, seal_log, round) && errno != ENOENT) {
		ql_error_set(&error, "let the state folder's owner reach and read it",
			     "cannot list the logs of %s: %m", state);
		round->status = cli_fail(&error);
	} else if (round->logs == before) {
		ql_error_set(&error, "give the --state and the file that `quicklog sign` was given",
			     "%s knows no log%s%s", state, path ? " at " : "", path ? path : "");
		round->status = cli_fail(&error);
	}
	round->only = NULL;
}

int cli_seal_files(const struct cli_call *call, const char *nonce)
{
	struct round round = { .nonce = nonce ? nonce : "" };
	struct ql_log_state parent;
	struct ql_error error;

	if (!ql_log_state_of_parent(&parent, cli_value(call, "state"), &error) ||
	    !become_owner(parent.state, &error))
		return cli_fail(&error);
	ql_hold_signals();
	for (size_t i = 0; i < call->operand_count; i++)
		seal_logs(&round, parent.state, call->operands[i]);
	if (!call->operand_count)
		seal_logs(&round, parent.state, NULL);
	if (round.logs)
		seal_log(&round, &parent);
	return round.status;
}
