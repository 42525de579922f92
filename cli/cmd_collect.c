// SPDX-License-Identifier: MIT
#include <inttypes.h>
#include <signal.h>
#include <string.h>
#include <sys/signalfd.h>

#include "cli/command.h"
#include "common/base/escape.h"
#include "verifier/fleet/collect/collect.h"
#include "verifier/fleet/collect/protocol.h"

#define EXIT_UNPROVEN 3
#define DEFAULT_WAIT_SECONDS 30
#define DEFAULT_TIMEOUT_SECONDS 600
#define LONGEST_TIMEOUT_SECONDS 604800
#define DEFAULT_MEBIBYTES 1024
#define MOST_MEBIBYTES (1U << 30)

static bool pass_to_ssh(const struct cli_call *call, const char *name, const char *flag,
			struct ql_ssh_options *ssh)
{
	const char *value;

	for (size_t i = 0; (value = cli_value_at(call, name, i)); i++) {
		if (ssh->argument_count == QL_SSH_ARGUMENTS_MAX)
			return !cli_usage_error(call, "too many ssh options: use --ssh-config");
		ssh->arguments[ssh->argument_count++] = flag;
		ssh->arguments[ssh->argument_count++] = value;
	}
	return true;
}

static bool read_names(const struct cli_call *call, struct ql_collect_options *options)
{
	const char *host = ql_ssh_host_of(call->operands[0]), *name = cli_value(call, "name");

	if (!host)
		return !cli_usage_error(call, "'%s' is not of the form [USER@]HOST",
					call->operands[0]);
	options->ssh.destination = call->operands[0];
	options->archive = cli_value(call, "archive") ? cli_value(call, "archive") : ".";
	options->name = name = name ? name : host;
	if (ql_name_is_valid(name, strlen(name)) && name[0] != '.')
		return true;
	return !cli_usage_error(call, "'%s' cannot name a folder: give the enrolled name as --name",
				name);
}

static bool read_options(const struct cli_call *call, struct ql_collect_options *options)
{
	uint64_t mebibytes = DEFAULT_MEBIBYTES;

	options->wait_seconds = DEFAULT_WAIT_SECONDS;
	options->ssh.timeout_seconds = DEFAULT_TIMEOUT_SECONDS;
	if (!cli_number(call, "wait", 1, QL_WAIT_MAX, &options->wait_seconds) ||
	    !cli_number(call, "timeout", 1, LONGEST_TIMEOUT_SECONDS,
			&options->ssh.timeout_seconds) ||
	    !cli_number(call, "max-size", 1, MOST_MEBIBYTES, &mebibytes))
		return false;
	options->max_bytes = mebibytes << 20;
	return read_names(call, options) && pass_to_ssh(call, "identity", "-i", &options->ssh) &&
	       pass_to_ssh(call, "ssh-config", "-F", &options->ssh) &&
	       pass_to_ssh(call, "ssh-option", "-o", &options->ssh);
}

/* So that what has arrived is kept. A signal that is ignored, as under nohup, stays so. */
static int catch_signals(void)
{
	static const int endings[] = { SIGHUP, SIGINT, SIGTERM };
	struct sigaction action;
	sigset_t signals;
	int fd;

	sigemptyset(&signals);
	for (size_t i = 0; i < QL_COUNT(endings); i++)
		if (!sigaction(endings[i], NULL, &action) && action.sa_handler != SIG_IGN)
			sigaddset(&signals, endings[i]);
	fd = signalfd(-1, &signals, SFD_CLOEXEC);
	if (fd >= 0)
		sigprocmask(SIG_BLOCK, &signals, NULL);
	return fd;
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

static int run(const struct cli_call *call)
{
	struct ql_collect_options options = { 0 };
	struct ql_collection collection;
	struct ql_error error;
	int status;
	bool ok;

	if (!read_options(call, &options))
		return CLI_EXIT_USAGE;
	options.ssh.stop = catch_signals();
	ok = ql_collect(&options, &collection, &error);
	if (ok || collection.bytes)
		print_kept(options.name, &collection);
	status = collection.position_is_gone ? warn_of_gap(options.name) : CLI_EXIT_OK;
	if (collection.replaced.cause[0])
		status = warn(options.name, &collection.replaced);
	if (!ok) {
		warn(options.name, &error);
		return CLI_EXIT_FAILED;
	}
	return check_answer(options.name, &collection) == CLI_EXIT_OK ? status : EXIT_UNPROVEN;
}

static const struct cli_option options[] = {
	{ "archive", "DIR", .help = "holds a folder for each host (default: the current one)" },
	{ "name", "NAME", .help = "the host's enrolled name, and its folder's (default: HOST)" },
	{ "identity", "FILE", .help = "the ssh key" },
	{ "ssh-config", "FILE", .help = "read in place of ~/.ssh/config" },
	{ "ssh-option", "KEY=VALUE", .help = "as for ssh -o; may be repeated", .repeats = true },
	{ "wait", "SECONDS", .help = "how long the host waits for auditd (default 30)" },
	{ "timeout", "SECONDS", .help = "for the whole collection (default 600)" },
	{ "max-size", "MIB", .help = "the most to take in one collection (default 1024)" },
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
