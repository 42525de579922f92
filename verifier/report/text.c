// SPDX-License-Identifier: MIT
#include "verifier/report/report.h"

#include <string.h>

#include "verifier/report/describe.h"
#include "verifier/report/incident.h"
#include "verifier/report/terminal.h"

#define LABEL_COLUMNS 13
#define WRAP_MIN 40
#define WRAP_MAX 110
#define UNCOVERED_SHOWN 20

#define BOLD "1"
#define DIM "2"
#define RED "1;31"
#define GREEN "1;32"
#define YELLOW "1;33"
#define MAGENTA "1;35"

struct page {
	FILE *out;
	const struct ql_result *result;
	struct ql_terminal terminal;
	struct ql_phrase phrase;
	/* For each cause, the last advice given in full, and the number of its finding. */
	struct ql_advice advice[QL_CAUSE_COUNT];
	size_t advised_in[QL_CAUSE_COUNT];
};

static const char *const verdict_colours[] = {
	[QL_INTACT] = GREEN,
	[QL_TAMPERED] = RED,
	[QL_UNVERIFIABLE] = MAGENTA,
	[QL_INCOMPLETE] = YELLOW,
};

static struct ql_phrase *fresh(struct page *page)
{
	return ql_phrase_reset(&page->phrase);
}

static void paint(struct page *page, const char *colour, const char *text)
{
	if (page->terminal.wants_colour)
		fprintf(page->out, "\033[%sm%s\033[0m", colour, text);
	else
		fputs(text, page->out);
}

/* Files and pipes get whole lines, for grep. */
static void wrap(struct page *page, int indent, const char *text)
{
	size_t columns = page->terminal.columns < WRAP_MAX ? page->terminal.columns : WRAP_MAX;
	size_t room = columns - (size_t)indent - 1;

	while (columns >= WRAP_MIN && strlen(text) > room) {
		const char *space = memrchr(text, ' ', room + 1);

		if (!space)
			space = strchr(text, ' ');
		if (!space)
			break;
		fprintf(page->out, "%.*s\n%*s", (int)(space - text), text, indent, "");
		text = space + 1;
	}
	fprintf(page->out, "%s\n", text);
}

static void field(struct page *page, const char *label, const char *text)
{
	if (!text || !*text)
		return;
	fputs("  ", page->out);
	if (*label)
		paint(page, DIM, label);
	fprintf(page->out, "%*s", LABEL_COLUMNS - (int)strlen(label), "");
	wrap(page, 2 + LABEL_COLUMNS, text);
}

static void heading(struct page *page, const char *colour, const char *text)
{
	fputc('\n', page->out);
	paint(page, colour, text);
	fputc('\n', page->out);
}

static const char *more(struct page *page, uint64_t count)
{
	if (!count)
		return NULL;
	ql_say(fresh(page), "and ");
	ql_say_number(&page->phrase, count);
	return ql_say(&page->phrase, " more, not listed");
}

static void write_place(struct page *page, const struct ql_place *place)
{
	field(page, "Where", ql_describe_where(fresh(page), page->result, place));
	field(page, "When", ql_describe_when(fresh(page), place));
}

static void write_note(void *context, const char *text)
{
	struct page *page = context;

	paint(page, YELLOW, "Note: ");
	wrap(page, (int)strlen("Note: "), text);
}

static void write_story(void *page, const char *text)
{
	wrap(page, 0, text);
}

static void write_field(void *page, const char *label, const char *text)
{
	field(page, label, text);
}

static void write_verdict(struct page *page)
{
	const struct ql_result *result = page->result;

	ql_say(fresh(page), "Verdict: ");
	paint(page, verdict_colours[ql_result_verdict(result)],
	      ql_describe_verdict(&page->phrase, result));
	fputc('\n', page->out);
	wrap(page, 0, ql_describe_meaning(fresh(page), result));
	ql_describe_story(result, write_story, page);
	if (result->seals || result->uncovered)
		wrap(page, 0, ql_describe_totals(fresh(page), result));
	ql_describe_notes(result, write_note, page);
}

static void write_problems(struct page *page)
{
	for (size_t i = 0; i < page->result->problem_count; i++) {
		const struct ql_problem *problem = &page->result->problems[i];

		heading(page, MAGENTA, "Cannot verify");
		field(page, "Why", ql_describe_problem(fresh(page), problem));
		write_place(page, &problem->place);
		field(page, "Next step", ql_problem_next_step(page->result, problem));
	}
	field(page, "Problems", more(page, page->result->problems_left_out));
}

static void write_host(struct page *page, const struct ql_host_result *host)
{
	ql_say(fresh(page), "%s ", ql_subject_word(page->result->vocabulary));
	ql_describe_subject(&page->phrase, host);
	heading(page, verdict_colours[ql_verdict_of(&host->grounds)],
		ql_say(&page->phrase, ": %s", ql_verdict_name(ql_verdict_of(&host->grounds))));
	field(page, "From", ql_describe_start(fresh(page), host));
	field(page, "Through", ql_describe_end(fresh(page), host));
	field(page, "Holds", ql_describe_host_totals(fresh(page), host));
	ql_describe_watch(host, write_field, page);
}

static void write_advice(struct page *page, const struct ql_finding *finding, size_t number)
{
	struct ql_advice advice = ql_advise(page->result, finding);

	if (memcmp(&advice, &page->advice[finding->cause], sizeof(advice)) == 0) {
		field(page, "Next step",
		      ql_say(fresh(page), "As for finding %zu.", page->advised_in[finding->cause]));
		return;
	}
	page->advice[finding->cause] = advice;
	page->advised_in[finding->cause] = number;
	for (size_t i = 0; i < advice.count; i++)
		field(page, i ? "  or" : "Innocent if", advice.explanations[i]->text);
	field(page, "Next step", advice.next_step);
}

static void write_finding(struct page *page, const struct ql_finding *finding, size_t number)
{
	static const char *const colours[QL_WEIGHT_COUNT] = { RED, YELLOW, BOLD };

	ql_say(fresh(page), "Finding %zu: %s (", number, ql_kind_name(finding->kind));
	ql_describe_standing(&page->phrase, finding);
	heading(page, colours[ql_weight_of(finding)], ql_say(&page->phrase, ")"));
	field(page, "What", ql_describe_finding(fresh(page), page->result, finding));
	field(page, "Host", ql_describe_origin(fresh(page), page->result, finding));
	write_place(page, &finding->place);
	field(page, "Count", ql_describe_counts(fresh(page), page->result, finding));
	for (size_t i = 0; i < finding->record_count; i++)
		field(page, i ? "" : "Records",
		      ql_describe_record(fresh(page), page->result, &finding->records[i]));
	field(page, "", more(page, finding->records_left_out));
	ql_describe_hole_of(page->result, finding, write_field, page);
	if (finding->waiver == QL_COUNTS)
		write_advice(page, finding, number);
}

static void write_findings(struct page *page)
{
	const struct ql_result *result = page->result;
	size_t number = 0;

	for (enum ql_weight weight = 0; weight < QL_WEIGHT_COUNT; weight++)
		for (size_t i = 0; i < result->finding_count; i++)
			if (ql_weight_of(&result->findings[i]) == weight)
				write_finding(page, &result->findings[i], ++number);
	if (result->findings_left_out) {
		heading(page, BOLD, "Further findings");
		field(page, "", more(page, result->findings_left_out));
	}
}

static void write_uncovered(struct page *page)
{
	const struct ql_result *result = page->result;
	size_t hidden = 0;

	if (!result->uncovered_range_count)
		return;
	heading(page, BOLD, "Uncovered: no seal vouches for these lines");
	for (size_t i = 0; i < result->uncovered_range_count; i++) {
		const struct ql_uncovered *range = &result->uncovered_ranges[i];

		if (i >= UNCOVERED_SHOWN && !range->shares_stamp) {
			hidden++;
			continue;
		}
		ql_say_place(fresh(page), result, &range->place);
		ql_say(&page->phrase, ": ");
		fputs("  ", page->out);
		wrap(page, 4, ql_describe_uncovered(&page->phrase, range));
	}
	if (hidden || result->uncovered_ranges_left_out)
		fprintf(page->out, "  %s%s\n",
			more(page, hidden + result->uncovered_ranges_left_out),
			hidden ? " here: see --json or --html" : "");
}

bool ql_report_text(FILE *out, const struct ql_result *result)
{
	struct page page = { .out = out, .result = result, .terminal = ql_terminal_of(out) };

	write_verdict(&page);
	write_problems(&page);
	for (size_t i = 0; i < result->host_count; i++)
		if (result->hosts[i].present)
			write_host(&page, &result->hosts[i]);
	write_findings(&page);
	write_uncovered(&page);
	return fflush(out) == 0 && !ferror(out);
}
