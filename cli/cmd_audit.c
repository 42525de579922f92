// SPDX-License-Identifier: MIT
/* `quicklog audit`: checks an archive that something else has filled. */
#include <string.h>

#include "cli/audit_common.h"
#include "common/base/file.h"
#include "common/core/text.h"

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

	options->archive = call->operand_count ? call->operands[0] : cli_default_archive(call);
	if (!options->archive)
		return ql_fail(error, "name it, or run `quicklog init`", "audit needs ARCHIVE");
	if (stat(options->archive, &status))
		return ql_fail(error, "check the path", "cannot read the archive %s: %m",
			       options->archive);
	options->is_combined = cli_flag(call, "combined") || !S_ISDIR(status.st_mode);
	return true;
}

static int run(const struct cli_call *call)
{
	const char *shard = cli_value(call, "shard");
	struct ql_audit_options options = { 0 };
	struct ql_results results = { 0 };
	struct ql_error error;
	int status;

	if (!cli_audit_options(call, &options))
		return CLI_EXIT_USAGE;
	if ((shard && !take_shard(shard, &options.shard, &error)) ||
	    !cli_audit_time(call, "now", &options.now, &error) ||
	    !cli_audit_time(call, "until", &options.until, &error) ||
	    !take_archive(call, &options, &error))
		return cli_audit_fail(&error);
	status = cli_audit_run(call, &options, &results, &(struct ql_names){ 0 });
	ql_results_free(&results);
	return status;
}

/* The state belongs to one archive: a look at another would leave findings in it for good. */
static bool is_default_archive(const struct cli_call *call)
{
	const char *archive = cli_default_archive(call);
	struct stat ours, given;

	return !call->operand_count ||
	       (archive && !stat(archive, &ours) && !stat(call->operands[0], &given) &&
		ql_is_same_file(&ours, &given));
}

static const char *default_state(const struct cli_call *call)
{
	return is_default_archive(call) ? cli_default_state(call) : NULL;
}

static const char *default_witness(const struct cli_call *call)
{
	return is_default_archive(call) ? cli_default_witness(call) : NULL;
}

static const struct cli_option options[] = {
	CLI_AUDIT_KEY_OPTIONS,
	CLI_AUDIT_STATE_OPTION(default_state),
	CLI_AUDIT_WITNESS_OPTION(default_witness),
	CLI_OPTION_DIR,
	{ .name = "combined", NULL, "ARCHIVE holds one log for all hosts" },
	{ .name = "until", "TIME", "the archive must hold the witness seals stamped up to then" },
	{ .name = "now", "TIME", "judge an archive that is no longer current as of then" },
	{ .name = "shard", "I/N", "audit only part I of N" },
	CLI_AUDIT_ALERT_OPTION,
	CLI_AUDIT_REPORT_OPTIONS,
	CLI_AUDIT_RULE_OPTIONS,
	{ 0 },
};

const struct cli_command cli_audit = {
	.name = "audit",
	.summary = "check what is new in the logs of many hosts",
	.operands = "[ARCHIVE]",
	.max_operands = 1,
	.description =
		"Checks ARCHIVE/HOST/ for each host, or one combined log, from each host's last receipt.\n"
		"Also reports hosts that are silent, absent or unknown. A finding stays until it is\n"
		"accepted. See `audit accept`, `audit retire` and `audit merge`.\n"
		"The key, the hosts file, and ARCHIVE with its state are by default those of `init`.\n"
		"\n"
		"Exit status, by the open findings: 0 intact, 1 tampered, 2 unverifiable, 3 incomplete.\n",
	.options = options,
	.examples =
		"  quicklog audit --key auditor.key --hosts hosts --state state --witness seals/ archive/\n"
		"  quicklog audit --key auditor.key --hosts hosts --state state --witness seals/ \\\n"
		"      --full --html fleet.html --metrics quicklog.prom --combined /var/log/audit\n",
	.run = run,
};
