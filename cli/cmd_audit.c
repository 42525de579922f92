// SPDX-License-Identifier: MIT
#include <malloc.h>
#include <string.h>
#include <sys/stat.h>

#include "cli/audit_common.h"
#include "cli/auditor_keys.h"
#include "cli/verification.h"
#include "common/base/deadline.h"
#include "common/core/text.h"
#include "verifier/fleet/audit/audit.h"

#define GRACE_HOURS 36
#define HOURS_MAX 876000
#define HEAP_KEPT_BYTES (32 << 20)

static bool take_shard(const char *text, struct ql_shard *shard, struct ql_error *error)
{
	struct ql_scanner scanner = { text, text + strlen(text) };

	return (ql_scan_number(&scanner, QL_SHARDS_MAX, &shard->number) &&
		ql_scan_string(&scanner, "/") &&
		ql_scan_number(&scanner, QL_SHARDS_MAX, &shard->count) &&
		scanner.at == scanner.end && shard->number && shard->number <= shard->count) ||
	       ql_fail(error, "for four shards, run 1/4, 2/4, 3/4 and 4/4",
		       "--shard takes I/N, with 1 <= I <= N <= %u, not '%s'", QL_SHARDS_MAX, text);
}

static bool take_archive(const struct cli_call *call, struct ql_audit_options *options,
			 struct ql_error *error)
{
	struct stat status;

	options->archive = call->operands[0];
	if (stat(options->archive, &status))
		return ql_fail(error, "check the path", "cannot read the archive %s: %m",
			       options->archive);
	options->is_combined = cli_flag(call, "combined") || !S_ISDIR(status.st_mode);
	return true;
}

static bool take_numbers(const struct cli_call *call, struct ql_audit_options *options)
{
	uint64_t hours = GRACE_HOURS, days = 0, jobs = cli_default_jobs();
	bool ok = cli_number(call, "grace", 0, HOURS_MAX, &hours) &&
		  cli_number(call, "keep", 1, HOURS_MAX / 24, &days) &&
		  cli_number(call, "jobs", 1, QL_JOBS_MAX, &jobs);

	options->grace = hours * QL_HOUR_MS;
	options->keep = days * 24 * QL_HOUR_MS;
	options->jobs = (unsigned int)jobs;
	return ok;
}

static bool take_options(const struct cli_call *call, struct ql_audit_options *options,
			 const char **witnesses, struct ql_error *error)
{
	const char *shard = cli_value(call, "shard");

	options->hosts_path = cli_value(call, "hosts");
	options->state = cli_value(call, "state");
	options->full = cli_flag(call, "full");
	options->now = ql_time_of_day();
	options->witness_paths = witnesses;
	while ((witnesses[options->witness_count] =
			cli_value_at(call, "witness", options->witness_count)))
		options->witness_count++;
	return take_shard(shard ? shard : "1/1", &options->shard, error) &&
	       cli_audit_time(call, "now", &options->now, error) &&
	       cli_audit_time(call, "until", &options->until, error) &&
	       take_archive(call, options, error) && cli_audit_check_outputs(call, error);
}

/* Each host's buffers would otherwise be mapped, faulted in and given back. */
static void keep_buffers(void)
{
#ifdef M_MMAP_THRESHOLD
	mallopt(M_MMAP_THRESHOLD, HEAP_KEPT_BYTES);
	mallopt(M_TRIM_THRESHOLD, 2 * HEAP_KEPT_BYTES);
#endif
}

static bool audit(const struct cli_call *call, struct ql_audit_options *options,
		  struct ql_results *results, struct ql_alerts *alerts, struct ql_error *error)
{
	const char **witnesses = calloc(call->given_count + 1, sizeof(*witnesses));
	struct cli_auditor_keys keys = { 0 };
	bool ok = (witnesses || ql_fail(error, NULL, "out of memory")) &&
		  take_options(call, options, witnesses, error) &&
		  cli_auditor_keys_load(&keys, call, error);

	options->keys = keys.pairs;
	options->key_count = keys.count;
	ok = ok && ql_audit(options, results, alerts, error);
	cli_auditor_keys_free(&keys);
	free(witnesses);
	return ok;
}

static int run(const struct cli_call *call)
{
	struct ql_audit_options options = { 0 };
	struct ql_results results = { 0 };
	struct ql_alerts alerts = { 0 };
	struct ql_error error;
	int status;

	if (!take_numbers(call, &options))
		return CLI_EXIT_USAGE;
	ql_json_prepare();
	cli_tune_process();
	keep_buffers();
	if (audit(call, &options, &results, &alerts, &error)) {
		status = cli_audit_report(call, &results);
		fflush(stdout);
		if (!ql_alerts_send(&alerts, &results, cli_value(call, "on-finding"), &error))
			cli_fail(&error);
	} else {
		status = cli_audit_fail(&error);
	}
	ql_alerts_close(&alerts);
	ql_results_free(&results);
	return status;
}

static const struct cli_option options[] = {
	{ "key", "FILE", "an auditor's private key", .required = true, .repeats = true },
	{ "hosts", "FILE", "the lines that `quicklog enroll` printed", .required = true },
	CLI_AUDIT_STATE_OPTION,
	{ "witness", "PATH", "a file with seals that was kept off the hosts, or a folder of them",
	  .repeats = true },
	{ .name = "combined", NULL, "ARCHIVE holds one log for all hosts" },
	{ .name = "full", NULL, "reread everything" },
	{ .name = "grace", "HOURS", "how long a host may be silent or behind (default: 36)" },
	{ .name = "keep", "DAYS", "report logs that were removed before that age" },
	{ .name = "until", "TIME", "the archive must hold the witness seals stamped up to then" },
	{ .name = "now", "TIME", "judge an archive that is no longer current as of then" },
	{ .name = "shard", "I/N", "audit only part I of N" },
	{ .name = "results", "FILE", "also write the results for `audit merge`; - prints them" },
	CLI_AUDIT_REPORT_OPTIONS,
	{ .name = "on-finding", "COMMAND", "run it for each new finding, which it reads as JSON" },
	{ .name = "jobs", "N", "threads (default: one a CPU, at most 8)" },
	{ 0 },
};

const struct cli_command cli_audit = {
	.name = "audit",
	.summary = "check what is new in the logs of many hosts",
	.operands = "ARCHIVE",
	.min_operands = 1,
	.max_operands = 1,
	.description =
		"Checks ARCHIVE/HOST/ for each host, or one combined log, from each host's last receipt.\n"
		"Also reports hosts that are silent, absent or unknown. A finding stays until it is\n"
		"accepted. See `audit accept`, `audit retire` and `audit merge`.\n"
		"\n"
		"Exit status, by the open findings: 0 intact, 1 tampered, 2 unverifiable, 3 incomplete.\n",
	.options = options,
	.examples =
		"  quicklog audit --key auditor.key --hosts hosts --state state --witness seals/ archive/\n"
		"  quicklog audit --key auditor.key --hosts hosts --state state --witness seals/ \\\n"
		"      --full --html fleet.html --metrics quicklog.prom --combined /var/log/audit\n",
	.run = run,
};
