// SPDX-License-Identifier: MIT
/* quicklog compare: prints what each copy of a log lacks or has changed, and then the report. */
#include <inttypes.h>
#include <string.h>

#include "cli/records.h"
#include "cli/verification.h"
#include "common/base/escape.h"
#include "verifier/audit/incident/fields.h"
#include "verifier/compare/source.h"
#include "verifier/result/place.h"

#define COMMAND_MAX 1024

enum output { TEXT, RAW, JSONL };

struct listing {
	struct cli_printer printer;
	enum output output;
};

static const char *const kind_names[QL_DIFFERENCE_KINDS] = {
	[QL_DIFFERS_LACKS] = "lacks",	      [QL_DIFFERS_CHANGED] = "changed",
	[QL_DIFFERS_ADDED] = "added",	      [QL_DIFFERS_BEFORE_START] = "before-start",
	[QL_DIFFERS_AFTER_END] = "after-end",
};

/* Programs get the records alone, so a count of those that are left out goes to the report. */
static void print_counts(void *context, const struct ql_comparison *comparison)
{
	static const struct {
		const char *verb, *noun, *rest;
	} words[QL_DIFFERENCE_KINDS] = {
		[QL_DIFFERS_LACKS] = { "lacks", "record", "" },
		[QL_DIFFERS_CHANGED] = { "has changed", "record", "" },
		[QL_DIFFERS_ADDED] = { "has", "line", " that nobody signed" },
		[QL_DIFFERS_BEFORE_START] = { "lacks", "record", " before its start" },
		[QL_DIFFERS_AFTER_END] = { "lacks", "record", " after its end" },
	};
	struct listing *listing = context;
	struct ql_phrase *phrase = ql_json_phrase(&listing->printer.json);
	const char *separator = "";

	ql_say(phrase, "Copy ");
	ql_say_untrusted(phrase, comparison->copy);
	for (enum ql_difference_kind kind = 0; kind < QL_DIFFERENCE_KINDS; kind++) {
		if (!comparison->counts[kind])
			continue;
		ql_say(phrase, "%s %s ", separator, words[kind].verb);
		ql_say_count(phrase, comparison->counts[kind], words[kind].noun);
		ql_say(phrase, "%s%s", words[kind].rest,
		       comparison->is_shown[kind] ? "" : " (--all shows them)");
		separator = ", and";
	}
	fprintf(listing->output == TEXT ? stdout : stderr, "%s%s.\n", phrase->text,
		*separator ? "" : " has every authentic record");
}

/* The kernel writes a command line in hex, which hides it from the reader once more. */
static void print_command(const struct ql_record *record)
{
	char command[COMMAND_MAX];

	if (record->type != AUDIT_PROCTITLE)
		return;
	ql_field_encoded(ql_fields_of(record).kernel, "proctitle", command, sizeof(command));
	fputs("    command: ", stdout);
	ql_escape_print_string(stdout, command);
	putchar('\n');
}

static bool print_text(struct cli_printer *printer, const char *sign,
		       const struct ql_judged *judged)
{
	if (!judged)
		return true;
	fputs(sign, stdout);
	cli_print_line(printer, judged);
	print_command(&judged->record);
	return !ferror(stdout);
}

static bool print_json(struct cli_printer *printer, const struct ql_difference *difference)
{
	struct ql_json *json = &printer->json;
	json_t *object = json_object(), *record;

	ql_json_set_untrusted(json, object, "copy", difference->copy);
	ql_json_set_text(json, object, "difference", kind_names[difference->kind]);
	if (difference->authentic) {
		record = cli_judged_json(printer, difference->authentic);
		/* They would name the assembled log, which may not be kept. */
		json_object_del(record, "file");
		json_object_del(record, "line");
		ql_json_set(json, object, "authentic", record);
	}
	if (difference->line)
		ql_json_set(json, object, "found", cli_judged_json(printer, difference->line));
	return cli_print_json(printer, object);
}

static bool print_difference(void *context, const struct ql_difference *difference)
{
	struct listing *listing = context;
	struct cli_printer *printer = &listing->printer;

	if (listing->output == JSONL)
		return print_json(printer, difference);
	if (listing->output == RAW)
		return !difference->authentic || cli_print_line(printer, difference->authentic);
	return print_text(printer, "  - ", difference->authentic) &&
	       print_text(printer, "  + ", difference->line);
}

static int run(const struct cli_call *call)
{
	static const char *const outputs[] = { [TEXT] = "text", [RAW] = "raw", [JSONL] = "jsonl" };
	static struct listing listing;
	const char *output = cli_value(call, "output");
	const struct ql_compare_options options = { .write_path = cli_value(call, "write"),
						    .shows_all = cli_flag(call, "all"),
						    .comparison = print_counts,
						    .difference = print_difference,
						    .context = &listing };

	while (output && strcmp(output, outputs[listing.output]) != 0)
		if (++listing.output == QL_COUNT(outputs))
			return cli_usage_error(call, "--output takes text, raw or jsonl");
	cli_printer_start(&listing.printer);
	listing.printer.escapes |= listing.output == TEXT;
	return cli_verification_run_with(call, stderr,
					 &(struct ql_verify_options){ .source = ql_compare_verify,
								      .source_options = &options },
					 NULL);
}

const struct cli_command cli_compare = {
	.name = "compare",
	.summary = "show what one copy of a log lacks or has changed",
	.operands = "COPY COPY...",
	.min_operands = 2,
	.max_operands = CLI_ANY_NUMBER,
	.description =
		"Takes copies of one audit log, such as the host's, the archive's and a backup. Each is\n"
		"a file or a directory. Prints the authentic records that a copy lacks or has changed\n"
		"(-), and what it has in their place (+). The report, on the log that all copies give\n"
		"together, goes to standard error.\n"
		"\n"
		"Exit status: 0 intact and alike, 1 tampered, 2 unverifiable, 3 incomplete.\n",
	.options =
		(const struct cli_option[]){
			{ "key", "FILE", "an auditor's private key; repeat it for several",
			  .required = true, .repeats = true, .fallback = cli_default_key },
			{ "hosts", "FILE", "the lines that `quicklog enroll` printed",
			  .required = true, .fallback = cli_default_hosts },
			CLI_OPTION_DIR,
			{ .name = "format",
			  "KIND",
			  "the copies are as shipped: syslog or json:FIELD" },
			CLI_OPTION_RISING_NUMBERS,
			{ .name = "host",
			  "NAME",
			  "expect this host alone, and leave other nodes out" },
			{ "witness", "FILE", "any text with seals that was kept off the host",
			  .repeats = true },
			{ .name = "until",
			  "TIME",
			  "leave out witness seals that are newer than this" },
			{ .name = "nonce",
			  "HEX",
			  "the fresh nonce that `quicklog seal` was given" },
			{ .name = "partial",
			  NULL,
			  "accept unproven ends, and copies of different periods" },
			{ .name = "write", "FILE", "write the fullest log to this new file" },
			{ .name = "output", "KIND", "text (default), raw for ausearch, or jsonl" },
			{ .name = "all",
			  NULL,
			  "show all that a copy lacks before its start or after its end" },
			{ .name = "json", NULL, "report as one JSON object" },
			{ .name = "jobs", "N", "threads (default: one a CPU, at most 8)" },
			{ 0 },
		},
	.examples =
		"  quicklog compare --key auditor.key --hosts hosts --witness seals.log \\\n"
		"      --write whole.log host-copy/ archive/web01/\n"
		"  quicklog compare --key auditor.key --hosts hosts --output raw a/ b/ | ausearch -i\n",
	.run = run,
};
