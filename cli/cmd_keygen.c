// SPDX-License-Identifier: MIT
#include <limits.h>
#include <string.h>

#include "cli/command.h"
#include "common/base/escape.h"
#include "common/core/secret.h"
#include "common/format/key_file.h"

static void print_path(const char *path, const char *advice)
{
	ql_escape_print_string(stdout, path);
	printf(": %s\n", advice);
}

static int run(const struct cli_call *call)
{
	const char *name = call->operands[0];
	char private_path[PATH_MAX], public_path[PATH_MAX], id_text[QL_ID_TEXT_SIZE];
	uint8_t id[QL_ID_BYTES];
	struct ql_key_pair pair;
	struct ql_error error;
	bool ok;

	if (!name[0] || name[strlen(name) - 1] == '/' || strlen(name) + sizeof(".key") > PATH_MAX)
		return cli_usage_error(call, "NAME must be a file name, such as 'auditor'");
	snprintf(private_path, sizeof(private_path), "%s.key", name);
	snprintf(public_path, sizeof(public_path), "%s.pub", name);
	ok = ql_key_generate(&pair, &error) &&
	     ql_key_pair_save(&pair, private_path, public_path, &error);
	ql_wipe(pair.secret, sizeof(pair.secret));
	if (!ok)
		return cli_fail(&error);
	ql_key_id(&pair.public, id);
	printf("auditor id %s\n", ql_id_text(id_text, id));
	print_path(private_path,
		   "private. It can forge any log: back it up, and keep it off the hosts");
	print_path(public_path, "public. Give it to `quicklog enroll` on each host");
	return CLI_EXIT_OK;
}

const struct cli_command cli_keygen = {
	.name = "keygen",
	.summary = "make the auditor's key pair",
	.operands = "NAME",
	.min_operands = 1,
	.max_operands = 1,
	.description =
		"Writes the auditor's X25519 key pair to NAME.key (mode 0600) and NAME.pub.\n"
		"Never overwrites a file. Run it on the auditor's machine, not on a host.\n",
	.examples = "  quicklog keygen auditor\n",
	.run = run,
};
