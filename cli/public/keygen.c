// SPDX-License-Identifier: MIT
#include <inttypes.h>
#include <string.h>

#include "cli/public/commands.h"
#include "common/base/escape.h"
#include "common/format/keys.h"
#include "host/public/keygen.h"

static void explain(const char *stem, const char *suffix, const char *advice)
{
	ql_escape_print_string(stdout, stem);
	printf("%s: %s\n", suffix, advice);
}

static bool take_scheme(const struct cli_call *call, struct ql_identity *identity)
{
	const char *scheme = cli_value(call, "scheme");

	while (scheme && strcmp(scheme, ql_scheme_names[identity->scheme]) != 0)
		if (++identity->scheme == QL_SCHEME_COUNT)
			return !cli_usage_error(
				call, "--scheme is logcrypt, identity or bafi, not '%s'", scheme);
	if (identity->scheme != QL_BAFI && cli_flag(call, "blocks"))
		return !cli_usage_error(call, "only --scheme bafi has blocks that run out");
	if (identity->scheme == QL_LOGCRYPT && cli_flag(call, "block-size"))
		return !cli_usage_error(call, "--scheme logcrypt has no blocks");
	return true;
}

static void report(const char *stem, const struct ql_identity *identity)
{
	char line[QL_ENTRY_MAX];

	fwrite(line, 1, (size_t)(ql_put_identity(line, identity) - line), stdout);
	explain(stem, ".pub", "public. Hand it out now; it starts with the line above");
	explain(stem, ".signer", "secret. Move it to the host, and keep no copy: a copy can forge");
	if (identity->scheme == QL_BAFI)
		explain(stem, ".authority",
			"secret. Keep it off the host. It signs the next refill, and nothing before");
	if (identity->hashes_only)
		explain(stem, ".hashkey",
			"secret. Keep it off the host. It tests guesses at records, and cannot forge");
}

static int generate(const struct cli_call *call)
{
	const char *stem = call->operands[0];
	const char *name = basename(stem);
	struct ql_identity identity = { .hashes_only = cli_flag(call, "hashes-only") };
	uint64_t blocks = QL_BLOCKS_DEFAULT, size = QL_BLOCK_SIZE_DEFAULT;
	struct ql_error error;

	if (!ql_name_is_valid(name, strlen(name)))
		return cli_usage_error(call, "NAME must end in 1 to %d letters, digits or ._-",
				       QL_NAME_MAX);
	if (!take_scheme(call, &identity) ||
	    !cli_number(call, "blocks", QL_BLOCKS_MIN, QL_BLOCKS_MAX, &blocks) ||
	    !cli_number(call, "block-size", identity.scheme == QL_IBS ? QL_IBS_BLOCK_SIZE_MIN : 1,
			QL_BLOCK_SIZE_MAX, &size))
		return CLI_EXIT_USAGE;
	snprintf(identity.name, sizeof(identity.name), "%s", name);
	identity.block_size = identity.scheme == QL_LOGCRYPT ? 0 : (uint32_t)size;
	if (!ql_public_keygen(stem, &identity, blocks, &error))
		return cli_fail(&error);
	report(stem, &identity);
	return CLI_EXIT_OK;
}

const struct cli_command cli_public_keygen = {
	.name = "public keygen",
	.summary = "make the keys for a log that anyone can verify",
	.operands = "NAME",
	.min_operands = 1,
	.max_operands = 1,
	.description = "Writes NAME.signer for the host (mode 0600) and NAME.pub for anyone.\n"
		       "One pair serves one log. Never overwrites a file.\n",
	.options =
		(const struct cli_option[]){
			{ .name = "scheme", "NAME", "logcrypt (the default), identity or bafi" },
			{ .name = "blocks", "N", "bafi: blocks of keys (default 1024)" },
			{ .name = "block-size",
			  "N",
			  "bafi's records or identity's seals in a block (256)" },
			{ .name = "hashes-only",
			  NULL,
			  "for a private log; also writes NAME.hashkey" },
			{ 0 },
		},
	.examples = "  quicklog public keygen web01\n"
		    "  quicklog public keygen --scheme bafi --blocks 4096 ledger\n",
	.run = generate,
};

static int refill(const struct cli_call *call)
{
	const char *stem = call->operands[0];
	uint64_t blocks = QL_BLOCKS_DEFAULT;
	struct ql_supply supply;
	struct ql_error error;

	if (!cli_number(call, "blocks", QL_BLOCKS_MIN, QL_BLOCKS_MAX, &blocks))
		return CLI_EXIT_USAGE;
	if (!ql_public_refill(stem, blocks, &supply, &error))
		return cli_fail(&error);
	printf("blocks %" PRIu64 " to %" PRIu64 "\n", supply.first, supply.end - 1);
	explain(stem, ".pub", "public. Hand it out again; its first line is unchanged");
	explain(stem, ".refill", "secret. Move it beside the host's signer, and keep no copy");
	return CLI_EXIT_OK;
}

const struct cli_command cli_public_refill = {
	.name = "public refill",
	.summary = "make more keys for a bafi log",
	.operands = "NAME",
	.min_operands = 1,
	.max_operands = 1,
	.description =
		"Adds blocks of keys to NAME.pub, signed with NAME.authority, and writes their\n"
		"secret to NAME.refill. A signer takes that from its folder, and erases it.\n",
	.options =
		(const struct cli_option[]){
			{ .name = "blocks", "N", "blocks of keys to add (default 1024)" },
			{ 0 },
		},
	.examples = "  quicklog public refill ledger\n",
	.run = refill,
};
