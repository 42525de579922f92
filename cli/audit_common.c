// SPDX-License-Identifier: MIT
#include "cli/audit_common.h"

#include <string.h>
#include <unistd.h>

#include "common/base/deadline.h"
#include "common/base/file.h"
#include "common/base/time_text.h"
#include "verifier/fleet/report/reports.h"
#include "verifier/fleet/report/tally.h"
#include "verifier/report/saved.h"

#define REASON_MAX 1000U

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
