// SPDX-License-Identifier: MIT
/* quicklog cat: verifies, and prints the records that pass its filters. */
#include <string.h>

#include "cli/records.h"
#include "cli/verification.h"
#include "common/base/time_text.h"
#include "verifier/result/place.h"

struct filter {
	struct cli_printer
		printer; /* first, since it is the context of cli_print_authentic() too */
	ql_time from, to; /* or 0 */
	bool as_json, takes_all;
};

/* A line without a time lies in no period. */
static bool is_in_period(const struct filter *filter, const struct ql_record *record)
{
	const ql_time time = ql_record_time(record);

	return (!filter->from && !filter->to) ||
	       (time && time >= filter->from && (!filter->to || time < filter->to));
}

static bool print_judged(void *context, const struct ql_judged *judged)
{
	struct filter *filter = context;
	struct cli_printer *printer = &filter->printer;

	if (judged->status == QL_STATUS_SEAL ||
	    (judged->status != QL_STATUS_AUTHENTIC && !filter->takes_all) ||
	    !is_in_period(filter, &judged->record))
		return true;
	return filter->as_json ? cli_print_json(printer, cli_judged_json(printer, judged)) :
				 cli_print_line(printer, judged);
}

static bool print_file_record(void *printer, const struct ql_authentic *authentic)
{
	return cli_print_json(printer, cli_authentic_json(printer, authentic));
}

static bool take_time(const struct cli_call *call, const char *name, ql_time *time)
{
	const char *text = cli_value(call, name);
	struct ql_error error;

	if (!text || ql_time_parse(text, time, &error))
		return true;
	cli_usage_error(call, "--%s: %s; %s", name, error.cause, error.hint);
	return false;
}

static int run(const struct cli_call *call)
{
	static struct filter filter;
	const char *output = cli_value(call, "output");
	struct ql_verify_options preset = { .authentic_context = &filter };

	filter.as_json = output && strcmp(output, "jsonl") == 0;
	filter.takes_all = cli_flag(call, "all");
	if (!take_time(call, "from", &filter.from) || !take_time(call, "to", &filter.to))
		return CLI_EXIT_USAGE;
	if (filter.to && filter.to < filter.from)
		return cli_usage_error(call, "--to is earlier than --from");
	if (output && !filter.as_json && strcmp(output, "raw") != 0)
		return cli_usage_error(call, "--output takes raw or jsonl");
	if (filter.takes_all && !filter.as_json)
		return cli_usage_error(
			call,
			"--all needs --output jsonl, which marks the records that are not authentic");
	preset.audit_option = filter.from      ? "--from" :
			      filter.to	       ? "--to" :
			      filter.takes_all ? "--all" :
						 NULL;
	preset.authentic = filter.as_json ? print_file_record : cli_print_authentic;
	preset.judged = filter.as_json || preset.audit_option ? print_judged : NULL;
	cli_printer_start(&filter.printer);
	return cli_verification_run_with(call, stderr, &preset, NULL);
}

const struct cli_command cli_cat = {
	.name = "cat",
	.summary = "print the authentic records alone, for ausearch",
	.operands = CLI_VERIFY_OPERANDS,
	.min_operands = 1,
	.max_operands = CLI_ANY_NUMBER,
	.description =
		"Verifies as `quicklog verify` does, and prints each authentic record once, as it was\n"
		"signed: without enrichment, trailers or seals. The report goes to standard error.\n"
		"A file log comes out as it went in, decrypted if need be.\n"
		"On a terminal, control characters are escaped.\n"
		"\n"
		"Exit status: 0 intact, 1 tampered, 2 unverifiable, 3 incomplete.\n",
	.options =
		(const struct cli_option[]){
			CLI_VERIFY_OPTIONS,
			{ .name = "from", "TIME", "print records from this time on" },
			{ .name = "to", "TIME", "print records before this time" },
			{ .name = "output",
			  "KIND",
			  "raw (default), or jsonl: one object for each record" },
			{ .name = "all",
			  NULL,
			  "with jsonl: damaged and uncovered records too, marked so" },
			{ 0 },
		},
	.examples =
		"  quicklog cat --key auditor.key --hosts hosts --witness seals.log logs/ | ausearch -i\n"
		"  quicklog cat --key auditor.key --hosts hosts --output jsonl --all \\\n"
		"      --from 2026-12-25T10:00:00Z --to 2026-12-25T11:00:00Z logs/\n",
	.run = run,
};
