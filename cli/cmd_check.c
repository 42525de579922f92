// SPDX-License-Identifier: MIT
/*
 * `quicklog check` is `collect` for many hosts, and then `audit`. The order matters: the auditor's
 * key is read only when every process that talks to a host has ended.
 */
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

#include "cli/audit_common.h"
#include "cli/fleet/ssh_options.h"
#include "common/base/file.h"
#include "verifier/fleet/audit/store.h"
#include "verifier/fleet/collect/round.h"
#include "verifier/report/progress.h"

#define DEFAULT_PARALLEL 16
#define DEFAULT_TIMEOUT_SECONDS 120

struct job {
	const struct cli_call *call;
	struct ql_audit_options audit;
	struct ql_round round;
	struct ql_roster roster;
	struct ql_addresses addresses;
	struct ql_names chosen; /* empty for all */
	struct ql_results results;
	struct ql_progress progress;
	int turn;
};

/* The timers' `flock` takes the same file, so checks and scheduled audits wait for each other. */
static bool await_turn(struct job *job, struct ql_error *error)
{
	char path[PATH_MAX];

	if (!ql_state_folder_make(job->audit.state, error))
		return false;
	if (ql_path_join(path, job->audit.state, "turn"))
		job->turn = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0660);
	if (job->turn >= 0 && !flock(job->turn, LOCK_EX | LOCK_NB))
		return true;
	if (errno == EWOULDBLOCK)
		fputs("quicklog: waiting for another check to end\n", stderr);
	return (job->turn >= 0 && !TEMP_FAILURE_RETRY(flock(job->turn, LOCK_EX))) ||
	       ql_fail(error, "run as the user who owns it", "cannot lock %s/turn: %m",
		       job->audit.state);
}

static bool choose(struct job *job, const char *word, struct ql_error *error)
{
	const struct ql_address *address =
		ql_address_at(&job->addresses, &(struct ql_ssh_options){ .destination = word });
	const char *name = address && !ql_roster_find(&job->roster, word) ? address->name : word;

	if (!ql_roster_find(&job->roster, name))
		return ql_fail(error, "check the name, or run `quicklog add` for it",
			       "%s lists no host '%s'", job->audit.hosts_path, word);
	ql_names_add(&job->chosen, name);
	return true;
}

static bool load_hosts(struct job *job, struct ql_error *error)
{
	const struct cli_places *places = cli_places_of(job->call, error);
	bool ok = places && ql_roster_load(&job->roster, job->audit.hosts_path, error) &&
		  ql_addresses_load(&job->addresses, places->paths[CLI_ADDRESSES], error);

	for (size_t i = 0; ok && i < job->call->operand_count; i++)
		ok = choose(job, job->call->operands[i], error);
	return ok;
}

/* A host that has no address is audited all the same: its logs may come some other way. */
static const struct ql_address *address_to_visit(const struct job *job, const char *name)
{
	if (job->chosen.count ? ql_names_find(&job->chosen, name) == QL_NONE :
				ql_is_retired(job->audit.state, name, NULL))
		return NULL;
	return ql_address_of(&job->addresses, name);
}

static void note_failure(void *context, const char *host, const struct ql_error *error)
{
	struct job *job = context;

	ql_findings_put(&job->results.findings, ql_concern_of_error(host, error));
}

static void show_progress(void *context, uint64_t done, uint64_t total)
{
	struct job *job = context;

	ql_progress_count(&job->progress, "Collecting", done, total, "hosts");
}

static bool collect(struct job *job, struct ql_error *error)
{
	const struct ql_address **hosts = ql_or_exit(calloc(job->roster.count, sizeof(void *)));
	struct ql_round *round = &job->round;
	bool ok;

	for (size_t i = 0; i < job->roster.count; i++) {
		const struct ql_address *address =
			address_to_visit(job, job->roster.members[i].name);

		if (address)
			hosts[round->count++] = address;
	}
	round->hosts = hosts;
	round->options.archive = job->audit.archive;
	round->options.waits = round->options.joins = true;
	round->failed = note_failure;
	round->progress = show_progress;
	round->context = job;
	ql_progress_start(&job->progress, stderr);
	ok = ql_round_run(round, error);
	ql_progress_finish(&job->progress);
	free(hosts);
	return ok;
}

static int run(const struct cli_call *call)
{
	struct job job = { .call = call,
			   .audit = { .archive = cli_value(call, "archive"), .waits = true },
			   .round.options.ssh.timeout_seconds = DEFAULT_TIMEOUT_SECONDS,
			   .turn = -1 };
	uint64_t parallel = DEFAULT_PARALLEL;
	struct ql_error error;
	int status;

	if (!cli_number(call, "parallel", 1, QL_PARALLEL_MAX, &parallel) ||
	    !cli_collection_options(call, &job.round.options) ||
	    !cli_audit_options(call, &job.audit))
		return CLI_EXIT_USAGE;
	job.round.parallel = parallel;
	if (load_hosts(&job, &error) && await_turn(&job, &error) && collect(&job, &error))
		status = cli_audit_run(call, &job.audit, &job.results, &job.chosen);
	else
		status = cli_audit_fail(&error);
	if (job.turn >= 0)
		close(job.turn);
	ql_results_free(&job.results);
	ql_names_free(&job.chosen);
	ql_addresses_free(&job.addresses);
	ql_roster_free(&job.roster);
	return status;
}

static const struct cli_option options[] = {
	CLI_AUDIT_ALERT_OPTION,
	CLI_AUDIT_REPORT_OPTIONS,
	CLI_AUDIT_RULE_OPTIONS,
	{ "parallel", "N", .help = "hosts to collect from at a time (default 16)" },
	{ "timeout", "SECONDS", .help = "for each host's collection (default 120)" },
	CLI_COLLECTION_OPTIONS,
	CLI_SSH_OPTIONS,
	CLI_OPTION_DIR,
	CLI_AUDIT_KEY_OPTIONS,
	CLI_AUDIT_STATE_OPTION(cli_default_state),
	{ "archive", "DIR", "holds a folder for each host", .required = true,
	  .fallback = cli_default_archive },
	CLI_AUDIT_WITNESS_OPTION(cli_default_witness),
	{ 0 },
};

const struct cli_command cli_check = {
	.name = "check",
	.summary = "fetch each host's new records, and give the verdict",
	.operands = "[HOST]...",
	.max_operands = CLI_ANY_NUMBER,
	.description =
		"Has each host that `quicklog add` knows answer a fresh nonce, fetches its new records,\n"
		"and audits them. A host that is dead or slow is a finding. Each new finding goes to\n"
		"syslog, and stays until `audit accept`. The files are those of `quicklog init`.\n"
		"\n"
		"Exit status, by the open findings: 0 intact, 1 tampered, 2 unverifiable, 3 incomplete.\n",
	.options = options,
	.examples = "  quicklog check\n"
		    "  quicklog check web01 web02\n"
		    "  quicklog check --html fleet.html --on-finding 'mail -s QuickLog root'\n",
	.run = run,
};
