// SPDX-License-Identifier: MIT
#include <string.h>

#include "common/base/array.h"
#include "verifier/fleet/report/reports.h"
#include "verifier/fleet/report/tally.h"
#include "verifier/report/terminal.h"

#define FINDINGS_SHOWN 14
#define HOST_COLUMNS_MAX 64
#define KIND_COLUMNS 14
#define OTHER_COLUMNS (QL_DIGEST_TEXT_SIZE + KIND_COLUMNS + 4)

struct screen {
	FILE *out;
	struct ql_terminal terminal;
	int host_columns;
	struct ql_phrase phrase;
};

static void write_word(const struct screen *screen, enum ql_verdict verdict, int columns,
		       const char *word)
{
	static const int colours[] = {
		[QL_INTACT] = 32, [QL_TAMPERED] = 31, [QL_UNVERIFIABLE] = 35, [QL_INCOMPLETE] = 33
	};

	if (screen->terminal.wants_colour)
		fprintf(screen->out, "\033[1;%dm%-*s\033[0m", colours[verdict], columns, word);
	else
		fprintf(screen->out, "%-*s", columns, word);
}

static const char *safe(struct screen *screen, const json_t *finding, const char *key)
{
	return ql_say_untrusted(ql_phrase_reset(&screen->phrase), ql_text_in(finding, key));
}

/* A terminal gets what fits on the line, cut at a space. Files and pipes get it all. */
static void write_rest(const struct screen *screen, size_t used, const char *text)
{
	size_t columns = screen->terminal.columns, length = strlen(text);
	size_t room = columns > used + strlen(" ...") ? columns - used - strlen(" ...") : 0;
	const char *space;

	if (!columns || used + length <= columns) {
		fprintf(screen->out, "%s\n", text);
		return;
	}
	space = memrchr(text, ' ', room);
	fprintf(screen->out, "%.*s%s\n", space ? (int)(space - text) : 0, text,
		space ? " ..." : "");
}

static void write_finding(struct screen *screen, const json_t *finding)
{
	int used = fprintf(screen->out, "%s  ", safe(screen, finding, "id"));

	used += fprintf(screen->out, "%-*s  ", screen->host_columns,
			*safe(screen, finding, "host") ? screen->phrase.text : "-");
	write_word(screen, ql_verdict_in(finding, "class"), KIND_COLUMNS,
		   safe(screen, finding, "kind"));
	fputc(' ', screen->out);
	write_rest(screen, (size_t)used + KIND_COLUMNS + 1, safe(screen, finding, "message"));
}

/* Each host's worst comes before any host's second, so that one host cannot fill the screen. */
static json_t *choose(const struct ql_results *results, size_t count)
{
	json_t *all = ql_in_order(results->findings), *chosen = json_object();
	json_t *hosts = json_object(), *finding;
	size_t index;

	for (int round = 0; round < 2; round++)
		json_array_foreach(all, index, finding) {
			const char *host = ql_text_in(finding, "host");

			if (json_object_size(chosen) == count || !ql_finding_is_open(finding))
				break;
			if (round || !*host || !json_object_get(hosts, host))
				ql_findings_put(chosen, json_incref(finding));
			json_object_set_new(hosts, host, json_true());
		}
	json_decref(all);
	all = ql_in_order(chosen);
	json_decref(chosen);
	json_decref(hosts);
	return all;
}

static void write_findings(struct screen *screen, const struct ql_results *results, size_t open)
{
	json_t *chosen = choose(results, FINDINGS_SHOWN), *finding;
	size_t index, columns = 1;

	json_array_foreach(chosen, index, finding)
		columns = QL_MAX(columns, strlen(ql_text_in(finding, "host")));
	screen->host_columns = (int)QL_MIN(columns, HOST_COLUMNS_MAX);
	/* Long names make each finding take two lines. */
	if (screen->terminal.columns && OTHER_COLUMNS + columns > screen->terminal.columns) {
		json_decref(chosen);
		chosen = choose(results, FINDINGS_SHOWN / 2);
	}
	json_array_foreach(chosen, index, finding)
		write_finding(screen, finding);
	if (open > json_array_size(chosen))
		fprintf(screen->out, "and %s more\n",
			ql_say_number(ql_phrase_reset(&screen->phrase),
				      open - json_array_size(chosen)));
	fputs("\n--json and --html give the details; `quicklog audit accept ID` stops an alert.\n",
	      screen->out);
	json_decref(chosen);
}

void ql_report_summary(FILE *out, const struct ql_results *results)
{
	struct screen screen = { .out = out, .terminal = ql_terminal_of(out) };
	struct ql_tally tally = ql_tally_of(results);
	struct ql_phrase *phrase = &screen.phrase;

	fputs("Verdict:         ", out);
	write_word(&screen, tally.verdict, 0, ql_verdict_name(tally.verdict));
	fprintf(out, "; %s\n", ql_say_findings(ql_phrase_reset(phrase), &tally));
	fprintf(out, "Fleet:           %s\n", ql_say_hosts(ql_phrase_reset(phrase), &tally));
	fprintf(out, "This audit:      %s\n",
		ql_say_work(ql_phrase_reset(phrase), results, &tally));
	fprintf(out, "Last full check: %s\n", ql_say_full_check(ql_phrase_reset(phrase), &tally));
	if (!tally.open_in_all)
		return;
	fputc('\n', out);
	write_findings(&screen, results, tally.open_in_all);
}
