// SPDX-License-Identifier: MIT
/*
 * `quicklog add` enrols hosts over ssh, and remembers how to reach them. A host that is known at its
 * address is only asked, never enrolled, so running it again changes nothing on either side.
 */
#include <string.h>
#include <unistd.h>

#include "cli/fleet/register.h"
#include "cli/fleet/ssh_options.h"
#include "common/base/file.h"
#include "common/format/key_file.h"
#include "verifier/fleet/collect/visit.h"
#include "verifier/fleet/report/stored.h"

#define DEFAULT_TIMEOUT_SECONDS 120
#define PUBLIC_SUFFIX ".pub"

struct job {
	const struct cli_call *call;
	const struct cli_places *places;
	struct ql_public_key auditor;
	struct ql_ssh_options ssh; /* as given, and as it is remembered */
	bool replaces;
	char identity[PATH_MAX], config[PATH_MAX];
	char collector_key[QL_SSH_KEY_SIZE]; /* or empty */
	char collector_path
		[PATH_MAX]; /* of its private half; empty if that is on another machine */
};

/* A timer will use these paths from another working directory. */
static bool make_paths_absolute(struct job *job, struct ql_error *error)
{
	for (size_t i = 0; i < job->ssh.argument_count; i += 2) {
		const char *flag = job->ssh.arguments[i], **path = &job->ssh.arguments[i + 1];
		char *absolute = strcmp(flag, "-i") == 0 ? job->identity : job->config;

		if (strcmp(flag, "-o") == 0 || strcmp(*path, "none") == 0)
			continue;
		if (!realpath(*path, absolute))
			return ql_fail(error, "check the path", "cannot read %s: %m", *path);
		*path = absolute;
	}
	return true;
}

/* Either half of the pair may be named. The private one is never opened. */
static bool load_collector_key(struct job *job, const char *given, struct ql_error *error)
{
	const char *suffix = strrchr(given, '.');
	int stem = (int)(suffix && strcmp(suffix, PUBLIC_SUFFIX) == 0 ? (size_t)(suffix - given) :
									strlen(given));
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "%.*s", stem, given);
	if (!realpath(path, job->collector_path))
		job->collector_path[0] = '\0';
	snprintf(path, sizeof(path), "%.*s" PUBLIC_SUFFIX, stem, given);
	return ql_ssh_key_load(path, job->collector_key, error);
}

static bool may_take(const struct job *job, const struct cli_register *book,
		     const struct ql_visit_plan *plan, const struct ql_visit *visit,
		     struct ql_error *error)
{
	bool is_listed = visit->has_line && cli_register_has(book, &visit->line);
	uint8_t ours[QL_ID_BYTES];

	ql_key_id(&job->auditor, ours);
	if (plan->auditor && !visit->has_enrolled && (!is_listed || plan->force || plan->tpm))
		return ql_fail(error, NULL, "the host says: %s", visit->refusal.cause);
	if (!visit->has_line)
		return ql_fail(
			error,
			"if you reinstalled it, add --replace. If not, an intruder may have removed its keys",
			"the host says that it is not enrolled");
	if (!is_listed && memcmp(visit->line.auditor_id, ours, sizeof(ours)) != 0)
		return ql_fail(error, "find out who did that. --force enrols it for this auditor",
			       "the host is enrolled for another auditor's key");
	if (!ql_name_suits_folder(visit->line.name) ||
	    (plan->name && strcmp(plan->name, visit->line.name) != 0))
		return ql_fail(error, "to enrol it under another name, add --force and --name",
			       "the host is enrolled as '%s'", visit->line.name);
	return true;
}

static void print_each(const char *label, const char *list)
{
	struct ql_phrase item;

	while (ql_list_next(&list, &item))
		printf("  %s: %s\n", label, item.text);
}

static void report(const struct ql_visit *visit, const char *destination, bool was_listed)
{
	char text[QL_HOST_TEXT_SIZE];

	printf("%s: %s as %s\n", destination, was_listed ? "already added" : "added",
	       ql_host_text(text, visit->line.name, visit->line.id));
	print_each("it lacks", visit->errors);
	print_each("warning", visit->warnings);
	if (!visit->is_signing)
		puts("  Its kernel signs nothing yet. Reboot it, and then run `quicklog check`.");
	fflush(stdout);
}

static bool enrol(const struct job *job, const struct cli_register *book,
		  const struct ql_ssh_options *ssh, const struct ql_ssh_options *remembered,
		  struct ql_visit *visit, struct ql_error *error)
{
	const char *known = cli_register_name_at(book, remembered);
	struct ql_visit_plan plan = { .auditor = !known || job->replaces ? &job->auditor : NULL,
				      .name = cli_value(job->call, "name"),
				      .force = cli_flag(job->call, "force"),
				      .tpm = cli_flag(job->call, "tpm") };

	if (!plan.name && plan.force)
		plan.name = known;
	return ql_visit_enrol(ssh, &plan, visit, error) &&
	       may_take(job, book, &plan, visit, error) &&
	       (job->replaces || cli_register_agrees(book, &visit->line, remembered, error));
}

static bool add(const struct job *job, struct cli_register *book, const char *destination,
		struct ql_error *error)
{
	struct ql_ssh_options remembered = job->ssh, ssh;
	const struct ql_address *address;
	const char *collector = job->collector_path;
	struct ql_visit visit;
	bool was_listed;

	remembered.destination = destination;
	address = ql_address_at(&book->addresses, &remembered);
	if (address && !remembered.argument_count)
		ql_address_add_arguments(address, &remembered);
	ssh = remembered;
	ql_ssh_limit_connecting(&ssh);
	if (!enrol(job, book, &ssh, &remembered, &visit, error) ||
	    (job->collector_key[0] && !ql_visit_authorize(&ssh, job->collector_key, error)))
		return false;
	was_listed = cli_register_has(book, &visit.line);
	address = was_listed ? ql_address_of(&book->addresses, visit.line.name) : NULL;
	if (!*collector)
		collector = address && strcmp(address->destination, destination) == 0 ?
				    address->collector_key :
				    NULL;
	if (!cli_register_enter(book, &visit.line, &remembered, visit.needs_sudo, collector, error))
		return false;
	report(&visit, destination, was_listed);
	return true;
}

static bool check_usage(const struct cli_call *call)
{
	const char *name = cli_value(call, "name");

	for (size_t i = 0; i < call->operand_count; i++)
		if (!ql_ssh_host_of(call->operands[i]))
			return !cli_usage_error(call, "'%s' is not of the form [USER@]HOST",
						call->operands[i]);
	if (name && call->operand_count > 1)
		return !cli_usage_error(call, "--name names one host: add them one by one");
	return !name || ql_name_suits_folder(name) ||
	       !cli_usage_error(call,
				"--name takes 1 to 64 of A-Z a-z 0-9 . _ -, and no dot first");
}

static bool prepare(struct job *job, struct ql_error *error)
{
	const char *collector = cli_value(job->call, "collector-key");

	job->places = cli_places_of(job->call, error);
	if (!job->places)
		return false;
	if (!cli_existing_place(job->call, CLI_PUBLIC_KEY) ||
	    !cli_existing_place(job->call, CLI_HOSTS))
		return ql_fail(error, "run `quicklog init` first, with the same --dir",
			       "there is no auditor at %s", job->places->paths[CLI_PUBLIC_KEY]);
	return ql_public_key_load(job->places->paths[CLI_PUBLIC_KEY], &job->auditor, error) &&
	       make_paths_absolute(job, error) &&
	       (!collector || load_collector_key(job, collector, error));
}

static int run(const struct cli_call *call)
{
	struct job job = { .call = call,
			   .ssh.timeout_seconds = DEFAULT_TIMEOUT_SECONDS,
			   .replaces = cli_flag(call, "replace") || cli_flag(call, "force") };
	int status = CLI_EXIT_OK;
	struct ql_error error;

	ql_json_prepare();
	if (!check_usage(call) || !cli_ssh_options(call, &job.ssh))
		return CLI_EXIT_USAGE;
	if (!prepare(&job, &error))
		return cli_fail(&error);
	for (size_t i = 0; i < call->operand_count; i++) {
		struct cli_register book;

		if (!cli_register_open(&book, job.places, &error) ||
		    !add(&job, &book, call->operands[i], &error)) {
			ql_error_prefix(&error, "%s", call->operands[i]);
			status = cli_fail(&error);
		}
		cli_register_close(&book);
	}
	return status;
}

static const struct cli_option options[] = {
	{ "name", "NAME", .help = "enrol it under this name (default: its own host name)" },
	{ "collector-key", "FILE",
	  .help = "let this ssh key collect, and nothing else; check uses it" },
	{ "tpm", .help = "keep the host's keys in its TPM" },
	{ "replace", .help = "take a known host's changed enrolment or address" },
	{ "force", .help = "enrol it again, and take that" },
	CLI_SSH_OPTIONS,
	{ "timeout", "SECONDS", .help = "for each host (default 120)" },
	CLI_OPTION_DIR,
	{ 0 },
};

const struct cli_command cli_add = {
	.name = "add",
	.summary = "enrol hosts over ssh, and remember their addresses",
	.operands = "[USER@]HOST...",
	.min_operands = 1,
	.max_operands = CLI_ANY_NUMBER,
	.description =
		"Enrols each host, as root or through sudo, adds its line to the hosts file, and says\n"
		"what it still lacks. Do it while you trust the host. It can be repeated without harm,\n"
		"and refuses a known host whose enrolment has changed.\n",
	.options = options,
	.examples = "  quicklog add root@web01\n"
		    "  quicklog add --collector-key ~/.ssh/collector admin@web02 admin@web03\n",
	.run = run,
};
