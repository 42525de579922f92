// SPDX-License-Identifier: MIT
#include "cli/audit_common.h"

#include <malloc.h>
#include <string.h>
#include <unistd.h>

#include "cli/auditor_keys.h"
#include "cli/verification.h"
#include "common/base/deadline.h"
#include "common/base/file.h"
#include "common/base/secrets.h"
#include "common/base/time_text.h"
#include "verifier/fleet/report/reports.h"
#include "verifier/fleet/report/tally.h"
#include "verifier/report/progress.h"
#include "verifier/report/saved.h"

#define REASON_MAX 1000U
#define GRACE_HOURS 36
#define MAX_GAP "1m"
#define HOURS_MAX 876000
#define HEAP_KEPT_BYTES (32 << 20)

static const struct output {
	const char *option;
	enum ql_saved_kind kind;
	ql_report_fn *report;
} outputs[] = {
	{ "metrics", QL_SAVED_METRICS, ql_report_metrics },
	{ "html", QL_SAVED_PAGE, ql_report_page },
	{ "results", QL_SAVED_RESULTS, ql_results_write },
};

int cli_audit_fail(const struct ql_error *error)
{
	cli_fail(error);
	return QL_UNVERIFIABLE;
}

bool cli_audit_time(const struct cli_call *call, const char *option, ql_time *time,
		    struct ql_error *error)
{
	const char *text = cli_value(call, option);

	if (!text || ql_time_parse(text, time, error))
		return true;
	ql_error_prefix(error, "--%s", option);
	return false;
}

/* From the environment, because a static build cannot look users up. */
static const char *operator_name(void)
{
	static const char *const variables[] = { "SUDO_USER", "LOGNAME", "USER" };
	static char number[24];

	for (size_t i = 0; i < QL_COUNT(variables); i++) {
		const char *name = getenv(variables[i]);

		if (name && *name)
			return name;
	}
	snprintf(number, sizeof(number), "uid %u", getuid());
	return number;
}

bool cli_audit_decision(const struct cli_call *call, struct ql_decision *decision,
			struct ql_error *error)
{
	const char *reason = cli_value(call, "reason");

	*decision =
		(struct ql_decision){ ql_text(reason), ql_text(operator_name()), ql_time_of_day() };
	return (reason[strspn(reason, " \t\r\n")] && strlen(reason) <= REASON_MAX) ||
	       ql_fail(error, "say why, or name the ticket", "--reason takes 1 to %u bytes of text",
		       REASON_MAX);
}

static bool is_stdout(const struct output *output, const char *path)
{
	return output->report == ql_results_write && strcmp(path, "-") == 0;
}

static bool may_replace(const struct cli_call *call, const struct output *output,
			struct ql_error *error)
{
	static const char *const inputs[] = { "key", "hosts", "witness" };
	const struct ql_saved saved = { output->kind, cli_value(call, output->option), NULL };
	const char *input;

	for (size_t i = 0; i < call->operand_count; i++)
		if (!ql_saved_spares(&saved, call->operands[i], error))
			return false;
	for (size_t option = 0; option < QL_COUNT(inputs); option++)
		for (size_t i = 0; (input = cli_value_at(call, inputs[option], i)); i++)
			if (!ql_saved_spares(&saved, input, error))
				return false;
	return ql_saved_may_replace(&saved, error);
}

bool cli_audit_check_outputs(const struct cli_call *call, struct ql_error *error)
{
	for (size_t i = 0; i < QL_COUNT(outputs); i++) {
		const char *path = cli_value(call, outputs[i].option);

		if (path && is_stdout(&outputs[i], path) && cli_flag(call, "json"))
			return ql_fail(error, "leave --json out: the results hold the findings",
				       "--json and --results - would both print");
		if (path && !is_stdout(&outputs[i], path) && !may_replace(call, &outputs[i], error))
			return false;
		for (size_t j = 0; path && j < i; j++)
			if (cli_flag(call, outputs[j].option) &&
			    strcmp(path, cli_value(call, outputs[j].option)) == 0)
				return ql_fail(error, "choose another name",
					       "--%s and --%s are the same file", outputs[j].option,
					       outputs[i].option);
	}
	return true;
}

int cli_audit_report(const struct cli_call *call, const struct ql_results *results)
{
	ql_report_fn *printed = cli_flag(call, "json") ? ql_report_findings : ql_report_summary;
	enum ql_verdict verdict = ql_tally_of(results).verdict;
	struct ql_error error;

	for (size_t i = 0; i < QL_COUNT(outputs); i++) {
		const char *path = cli_value(call, outputs[i].option);

		if (path && is_stdout(&outputs[i], path))
			printed = outputs[i].report;
		else if (path && !ql_results_save(results, outputs[i].report, path, &error))
			verdict =
				ql_worse_verdict(verdict, (enum ql_verdict)cli_audit_fail(&error));
	}
	printed(stdout, results);
	return (int)verdict;
}

bool cli_audit_options(const struct cli_call *call, struct ql_audit_options *options)
{
	uint64_t hours = GRACE_HOURS, days = 0, jobs = cli_default_jobs();
	const char *max_gap = cli_value(call, "max-gap");
	struct ql_error error;

	ql_json_prepare();
	if (!ql_duration_parse(max_gap ? max_gap : MAX_GAP, &options->max_gap, &error)) {
		ql_error_prefix(&error, "--max-gap");
		return !cli_audit_fail(&error);
	}
	if (!cli_number(call, "grace", 0, HOURS_MAX, &hours) ||
	    !cli_number(call, "keep", 1, HOURS_MAX / 24, &days) ||
	    !cli_number(call, "jobs", 1, QL_JOBS_MAX, &jobs))
		return false;
	options->grace = hours * QL_HOUR_MS;
	options->keep = days * 24 * QL_HOUR_MS;
	options->jobs = (unsigned int)jobs;
	options->hosts_path = cli_value(call, "hosts");
	options->state = cli_value(call, "state");
	options->full = cli_flag(call, "full");
	options->shard = (struct ql_shard){ 1, 1 };
	return cli_audit_check_outputs(call, &error) || !cli_audit_fail(&error);
}

/* Each host's buffers would otherwise be mapped, faulted in and given back. */
static void keep_buffers(void)
{
#ifdef M_MMAP_THRESHOLD
	mallopt(M_MMAP_THRESHOLD, HEAP_KEPT_BYTES);
	mallopt(M_TRIM_THRESHOLD, 2 * HEAP_KEPT_BYTES);
#endif
}

static void show_progress(void *progress, uint64_t done, uint64_t total)
{
	ql_progress_count(progress, "Auditing", done, total, "hosts");
}

static bool audit(const struct cli_call *call, struct ql_audit_options options,
		  struct ql_results *results, struct ql_alerts *alerts, struct ql_error *error)
{
	const char **witnesses = ql_or_exit(calloc(call->given_count + 1, sizeof(*witnesses)));
	struct cli_auditor_keys keys;
	struct ql_progress progress;
	bool ok = cli_auditor_keys_load(&keys, call, error);

	while ((witnesses[options.witness_count] =
			cli_value_at(call, "witness", options.witness_count)))
		options.witness_count++;
	options.witness_paths = witnesses;
	options.keys = keys.pairs;
	options.key_count = keys.count;
	options.progress = show_progress;
	options.progress_context = &progress;
	ql_progress_start(&progress, stderr);
	ok = ok && ql_audit(&options, results, alerts, error);
	ql_progress_finish(&progress);
	cli_auditor_keys_free(&keys);
	ql_secrets_wipe_traces();
	free(witnesses);
	return ok;
}

/* Alerts come before the report, whose reader may have gone. One that fails changes no verdict. */
int cli_audit_run(const struct cli_call *call, struct ql_audit_options *options,
		  struct ql_results *results, const struct ql_names *hosts)
{
	struct ql_alerts alerts = { 0 };
	struct ql_error error;
	bool ok;

	cli_tune_process();
	keep_buffers();
	if (!options->now)
		options->now = ql_time_of_day();
	ok = audit(call, *options, results, &alerts, &error);
	if (!ok || !ql_alerts_send(&alerts, results, cli_value(call, "on-finding"), &error))
		cli_fail(&error);
	ql_alerts_close(&alerts);
	if (!ok)
		return QL_UNVERIFIABLE;
	if (hosts->count)
		ql_results_narrow(results, hosts);
	return cli_audit_report(call, results);
}
