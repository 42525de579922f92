// SPDX-License-Identifier: MIT
#include <string.h>

#include "common/base/array.h"
#include "verifier/fleet/report/reports.h"
#include "verifier/fleet/report/tally.h"
#include "verifier/report/terminal.h"

#define FINDINGS_SHOWN 14U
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

static void write_finding(struct screen *screen, const struct ql_fleet_finding *finding)
{
	char id[QL_DIGEST_TEXT_SIZE];
	int used = fprintf(screen->out, "%s  %-*s  ", ql_digest_text(id, finding->id),
			   screen->host_columns, finding->host ? finding->host : "-");

	write_word(screen, finding->class, KIND_COLUMNS, finding->kind);
	fputc(' ', screen->out);
	write_rest(screen, (size_t)used + KIND_COLUMNS + 1,
		   ql_say(ql_phrase_reset(&screen->phrase), "%s%s%s",
			  finding->log ? finding->log : "", finding->log ? ": " : "",
			  finding->message));
}

/* Each host's worst comes before any host's second, so that one host cannot fill the screen. */
static struct ql_findings choose(const struct ql_findings *all, size_t count)
{
	size_t *order = ql_findings_in_order(all);
	struct ql_findings chosen = { 0 };
	struct ql_names hosts = { 0 };

	for (int round = 0; round < 2; round++)
		for (size_t i = 0; i < all->count && chosen.count < count; i++) {
			const struct ql_fleet_finding *finding = &all->items[order[i]];
			size_t seen = hosts.count;

			if (ql_finding_is_open(finding) &&
			    (round || !finding->host ||
			     ql_names_add(&hosts, finding->host) == seen))
				ql_findings_put(&chosen, *finding);
		}
	ql_names_free(&hosts);
	free(order);
	return chosen;
}

static void write_findings(struct screen *screen, const struct ql_results *results, size_t open,
			   size_t lines)
{
	struct ql_findings chosen = choose(&results->findings, lines);
	size_t columns = 1, *order;

	ql_each_finding(finding, &chosen)
		columns = QL_MAX(columns, finding->host ? strlen(finding->host) : 0);
	screen->host_columns = (int)QL_MIN(columns, HOST_COLUMNS_MAX);
	/* Long names make each finding take two lines. */
	if (screen->terminal.columns && OTHER_COLUMNS + columns > screen->terminal.columns) {
		ql_findings_free(&chosen);
		chosen = choose(&results->findings, lines / 2);
	}
	order = ql_findings_in_order(&chosen);
	for (size_t i = 0; i < chosen.count; i++)
		write_finding(screen, &chosen.items[order[i]]);
	if (open > chosen.count)
		fprintf(screen->out, "and %s more\n",
			ql_say_number(ql_phrase_reset(&screen->phrase), open - chosen.count));
	fputs("\n--json and --html give the details; `quicklog audit accept ID` stops an alert.\n",
	      screen->out);
	free(order);
	ql_findings_free(&chosen);
}

static void write_uncovered(struct screen *screen, const struct ql_tally *tally)
{
	int used = fprintf(screen->out, "Uncovered:       ");

	ql_say_uncovered(ql_phrase_reset(&screen->phrase), tally->uncovered, tally->shared_stamps);
	write_rest(screen, (size_t)used,
		   ql_say(&screen->phrase, "; most on %s", tally->most_uncovered));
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
	if (tally.uncovered)
		write_uncovered(&screen, &tally);
	if (!tally.open_in_all)
		return;
	fputc('\n', out);
	write_findings(&screen, results, tally.open_in_all, FINDINGS_SHOWN - (tally.uncovered > 0));
}
