// SPDX-License-Identifier: MIT
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cli/host_common.h"
#include "cli/serve/serve.h"
#include "common/base/file.h"

static int run(const struct cli_call *call)
{
	const char *asked = getenv("SSH_ORIGINAL_COMMAND");
	struct ql_request request;
	struct ql_error error;

	/* It is never run. Refusing it tells whoever tried scp or a shell what this key is for. */
	if ((asked && strcmp(asked, QL_SERVE_COMMAND) != 0 &&
	     strcmp(asked, QL_SUDO_SERVE_COMMAND) != 0) ||
	    isatty(STDIN_FILENO)) {
		ql_error_set(&error, "run `quicklog collect HOST` on the collector",
			     "this answers `quicklog collect`, and nothing else");
		return cli_fail(&error);
	}
	ql_allow_many_files();
	if (!ql_serve_read_request(STDIN_FILENO, &request, &error) ||
	    !ql_serve(&request, cli_value(call, "log"), stdout, &error))
		return cli_fail(&error);
	return CLI_EXIT_OK;
}

static const struct cli_option options[] = {
	CLI_OPTION_LOG,
	{ 0 },
};

const struct cli_command cli_serve = {
	.name = "serve",
	.summary = "answer one `quicklog collect`, as a forced ssh command",
	.description =
		"Reads one request, seals the log with its nonce, and writes the records that the\n"
		"collector does not have yet. A key that is forced to this can do nothing else.\n",
	.options = options,
	.examples =
		"  restrict,command=\"quicklog serve\" ssh-ed25519 AAAA...    (in authorized_keys)\n",
	.run = run,
};
