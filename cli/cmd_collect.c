// SPDX-License-Identifier: MIT
/* `quicklog collect`: one collection from one host, and what its outcome means. */
#include <inttypes.h>
#include <string.h>

#include "cli/fleet/places.h"
#include "cli/fleet/ssh_options.h"
#include "common/base/escape.h"
#include "verifier/fleet/collect/addresses.h"
#include "verifier/fleet/collect/naming.h"
#include "verifier/fleet/report/stored.h"

#define EXIT_UNPROVEN 3
#define DEFAULT_TIMEOUT_SECONDS 600

/* The user and the ssh options that were remembered count only if no others are given. */
static void follow_address(const struct ql_address *address, struct ql_collect_options *options)
{
	const char *given = options->ssh.destination;

	if (!options->ssh.argument_count &&
	    (!strchr(given, '@') || strcmp(given, address->destination) == 0))
		ql_address_apply(address, options);
	options->name = address->name;
}

static bool look_up(const struct cli_call *call, struct ql_addresses *addresses,
		    struct ql_collect_options *options, struct ql_error *error)
{
	const char *path = cli_existing_place(call, CLI_ADDRESSES);
	const struct ql_address *address;

	if (options->name || !path)
		return true;
	if (!ql_addresses_load(addresses, path, error))
		return false;
	address = ql_address_at(addresses, &options->ssh);
	if (address)
		follow_address(address, options);
	return true;
}

static void print_kept(const char *name, const struct ql_collection *collection)
{
	printf("%s: %" PRIu64 " new bytes in ", name, collection->bytes);
	ql_escape_print_string(stdout, collection->folder);
	putchar('\n');
	if (collection->answer.present)
		printf("verify it with --host %s --nonce %s\n", name, collection->answer.nonce);
	fflush(stdout);
}

static int warn(const char *name, struct ql_error *error)
{
	ql_error_prefix(error, "%s", name);
	cli_fail(error);
	return EXIT_UNPROVEN;
}

static int warn_of_gap(const char *name)
{
	struct ql_error error;

	ql_error_set(
		&error,
		"verify the folder. If they were rotated away, collect more often or raise num_logs",
		"the records at which the last collection ended are gone or changed, so the host sent all that it has");
	return warn(name, &error);
}

static int check_answer(const char *name, const struct ql_collection *collection)
{
	struct ql_error error = collection->unsealed;

	if (collection->answer.present && strcmp(collection->answered_as, name) == 0)
		return CLI_EXIT_OK;
	if (collection->answer.present)
		ql_error_set(&error,
			     "if that is its enrolled name, rename the folder and use --name",
			     "the nonce was answered by %s", collection->answered_as);
	else if (error.cause[0])
		ql_error_prefix(&error, "the nonce was not answered");
	else
		ql_error_set(&error, "treat the end of its log as unproven, and examine the host",
			     "the nonce was not answered, and the host gave no reason");
	return warn(name, &error);
}

static int conclude(const char *name, struct ql_collection *collection, struct ql_error *failure)
{
	int status = CLI_EXIT_OK;

	if (!failure || collection->bytes)
		print_kept(name, collection);
	if (collection->position_is_gone)
		status = warn_of_gap(name);
	if (collection->replaced.cause[0])
		status = warn(name, &collection->replaced);
	if (failure) {
		warn(name, failure);
		return CLI_EXIT_FAILED;
	}
	return check_answer(name, collection) == CLI_EXIT_OK ? status : EXIT_UNPROVEN;
}

static int collect(const struct cli_call *call, struct ql_collect_options options)
{
	const char *host = ql_ssh_host_of(options.ssh.destination), *name = options.name;
	struct ql_collection collection;
	char found[QL_NAME_MAX + 1];
	struct ql_error error;
	bool ok;

	if (!ql_name_suits_folder(name ? name : host))
		return cli_usage_error(
			call, "'%s' cannot name a folder: give the enrolled name as --name",
			name ? name : host);
	if (!name && !ql_naming_find(options.archive, host, found, &error))
		return cli_fail(&error);
	options.name = name ? name : found;
	options.needs_sudo |= cli_flag(call, "sudo");
	options.ssh.stop = ql_ssh_catch_signals();
	ok = ql_collect(&options, &collection, &error);
	if (!name && collection.answer.present && collection.is_first_answer &&
	    ql_naming_follow(options.archive, host, &collection))
		options.name = collection.answered_as;
	return conclude(options.name, &collection, ok ? NULL : &error);
}

static int run(const struct cli_call *call)
{
	struct ql_collect_options options = {
		.archive = cli_flag(call, "archive") ? cli_value(call, "archive") : ".",
		.name = cli_value(call, "name"),
		.ssh = { call->operands[0], .timeout_seconds = DEFAULT_TIMEOUT_SECONDS },
	};
	struct ql_addresses addresses = { 0 };
	struct ql_error error;
	int status;

	if (!ql_ssh_host_of(call->operands[0]))
		return cli_usage_error(call, "'%s' is not of the form [USER@]HOST",
				       call->operands[0]);
	if (!cli_collection_options(call, &options))
		return CLI_EXIT_USAGE;
	ql_json_prepare();
	status = look_up(call, &addresses, &options, &error) ? collect(call, options) :
							       cli_fail(&error);
	ql_addresses_free(&addresses);
	return status;
}

static const struct cli_option options[] = {
	{ "archive", "DIR", .help = "holds a folder for each host (default: the current one)" },
	{ "name", "NAME", .help = "of its folder (default: the name under which it is enrolled)" },
	{ "sudo", .help = "the user is not root, and may run `quicklog serve` with sudo" },
	CLI_SSH_OPTIONS,
	{ "timeout", "SECONDS", .help = "for the whole collection (default 600)" },
	CLI_COLLECTION_OPTIONS,
	CLI_OPTION_DIR,
	{ 0 },
};

const struct cli_command cli_collect = {
	.name = "collect",
	.summary = "fetch a host's new records over ssh, with proof of their end",
	.operands = "[USER@]HOST",
	.min_operands = 1,
	.max_operands = 1,
	.description =
		"Draws a nonce, has the host seal its log with it, and adds the records since the\n"
		"last collection to the host's folder, which `quicklog verify` takes as it is.\n"
		"It needs no auditor's key, and changes nothing that was collected before.\n",
	.options = options,
	.examples = "  quicklog collect root@web01\n"
		    "  quicklog collect --archive /srv/audit --name web01 root@192.0.2.7\n",
	.run = run,
};
