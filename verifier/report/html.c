// SPDX-License-Identifier: MIT
#include "verifier/report/report.h"

#include <string.h>
#include <time.h>

#include "verifier/report/describe.h"
#include "verifier/report/incident.h"
#include "verifier/report/markup.h"
#include "verifier/report/names.h"

struct page {
	FILE *out;
	const struct ql_result *result;
	struct ql_phrase phrase;
};

static struct ql_phrase *fresh(struct page *page)
{
	return ql_phrase_reset(&page->phrase);
}

/* An empty label continues the field before. */
static void field(struct page *page, const char *label, const char *text)
{
	if (!text || !*text)
		return;
	if (*label)
		ql_markup(page->out, "<dt>$</dt>", label);
	ql_markup(page->out, "<dd>$</dd>\n", text);
}

static void write_more(struct page *page, const char *markup, uint64_t count)
{
	if (count)
		ql_markup(page->out, markup, ql_say_number(fresh(page), count));
}

static void write_place(struct page *page, const struct ql_place *place)
{
	field(page, "Where", ql_describe_where(fresh(page), page->result, place));
	field(page, "When", ql_describe_when(fresh(page), place));
}

static void write_note(void *out, const char *text)
{
	ql_markup(out, "<p><b>Note:</b> $</p>\n", text);
}

static void write_story(void *out, const char *text)
{
	ql_markup(out, "<p class=\"story\">$</p>\n", text);
}

static void write_field(void *page, const char *label, const char *text)
{
	field(page, label, text);
}

static void write_verdict(struct page *page)
{
	const struct ql_result *result = page->result;

	ql_markup(
		page->out,
		"<header class=\"$\"><p class=\"faint\">QuickLog log verification</p>\n<h1>Verdict: $</h1>\n",
		ql_verdict_name(ql_result_verdict(result)),
		ql_describe_verdict(fresh(page), result));
	ql_markup(page->out, "<p>$</p>\n", ql_describe_meaning(fresh(page), result));
	ql_describe_story(result, write_story, page->out);
	ql_markup(page->out, "<p>$</p>\n", ql_describe_totals(fresh(page), result));
	ql_describe_notes(result, write_note, page->out);
	ql_markup(page->out, "</header>\n");
}

static void write_problems(struct page *page)
{
	if (page->result->problem_count)
		ql_markup(page->out, "<h2>What could not be checked</h2>\n");
	for (size_t i = 0; i < page->result->problem_count; i++) {
		const struct ql_problem *problem = &page->result->problems[i];

		ql_markup(page->out, "<article class=\"unverifiable\"><dl>\n");
		field(page, "Why", ql_describe_problem(fresh(page), problem));
		write_place(page, &problem->place);
		field(page, "Next step", ql_problem_next_step(page->result, problem));
		ql_markup(page->out, "</dl></article>\n");
	}
	write_more(page, "<p>And $ more, not listed.</p>\n", page->result->problems_left_out);
}

static void write_host(struct page *page, const struct ql_host_result *host)
{
	const char *verdict = ql_verdict_name(ql_verdict_of(&host->grounds));

	ql_markup(page->out, "<article class=\"host $\"><h3>$: <b>$</b></h3>\n", verdict,
		  ql_describe_subject(fresh(page), host), verdict);
	if (!host->present) {
		ql_markup(page->out, "<p>No genuine seal of this host was found.</p></article>\n");
		return;
	}
	ql_markup_timeline(page->out, host);
	ql_markup(page->out, "<dl>\n");
	field(page, "From", ql_describe_start(fresh(page), host));
	field(page, "Through", ql_describe_end(fresh(page), host));
	field(page, "Holds", ql_describe_host_totals(fresh(page), host));
	ql_describe_watch(host, write_field, page);
	ql_markup(page->out, "</dl></article>\n");
}

static void write_advice(struct page *page, const struct ql_finding *finding)
{
	struct ql_advice advice = ql_advise(page->result, finding);

	for (size_t i = 0; i < advice.count; i++)
		field(page, i ? "\u2003or" : "Innocent if", advice.explanations[i]->text);
	field(page, "Next step", advice.next_step);
}

static void write_finding(struct page *page, const struct ql_finding *finding, size_t number)
{
	static const char *const classes[QL_WEIGHT_COUNT] = { "tampered", "incomplete",
							      "accepted" };

	ql_markup(page->out, "<article class=\"finding $\"><h3>$. <b>$</b> ",
		  classes[ql_weight_of(finding)], ql_say_number(fresh(page), number),
		  ql_kind_name(finding->kind));
	ql_markup(page->out, "<span>($)</span></h3><dl>\n",
		  ql_describe_standing(fresh(page), finding));
	field(page, "What", ql_describe_finding(fresh(page), page->result, finding));
	field(page, "Host", ql_describe_origin(fresh(page), page->result, finding));
	write_place(page, &finding->place);
	field(page, "Count", ql_describe_counts(fresh(page), page->result, finding));
	for (size_t i = 0; i < finding->record_count; i++)
		field(page, i ? "" : "Records",
		      ql_describe_record(fresh(page), page->result, &finding->records[i]));
	write_more(page, "<dd>and $ more, not listed</dd>\n", finding->records_left_out);
	ql_describe_hole_of(page->result, finding, write_field, page);
	if (finding->waiver == QL_COUNTS)
		write_advice(page, finding);
	ql_markup(page->out, "</dl></article>\n");
}

static void write_findings(struct page *page)
{
	const struct ql_result *result = page->result;
	size_t number = 0;

	if (result->finding_count)
		ql_markup(page->out, "<h2>Findings</h2>\n");
	for (enum ql_weight weight = 0; weight < QL_WEIGHT_COUNT; weight++)
		for (size_t i = 0; i < result->finding_count; i++)
			if (ql_weight_of(&result->findings[i]) == weight)
				write_finding(page, &result->findings[i], ++number);
	write_more(page, "<p>And $ more, not listed.</p>\n", result->findings_left_out);
}

static void write_uncovered(struct page *page)
{
	const struct ql_result *result = page->result;

	if (!result->uncovered_range_count)
		return;
	ql_markup(
		page->out,
		"<h2>Uncovered: no seal vouches for these lines</h2>\n<table><tr><th>Where</th><th>What</th></tr>\n");
	for (size_t i = 0; i < result->uncovered_range_count; i++) {
		const struct ql_uncovered *range = &result->uncovered_ranges[i];

		ql_markup(page->out, "<tr><td>$</td>",
			  ql_say_place(fresh(page), result, &range->place));
		ql_markup(page->out, "<td>$</td></tr>\n",
			  ql_describe_uncovered(fresh(page), range));
	}
	ql_markup(page->out, "</table>\n");
	write_more(page, "<p>And $ more, not listed.</p>\n", result->uncovered_ranges_left_out);
}

static void write_inputs(struct page *page)
{
	if (!page->result->input_count)
		return;
	ql_markup(
		page->out,
		"<h2>Inputs</h2>\n<table id=\"inputs\"><tr><th>File</th><th>Role</th><th>Bytes read</th><th>SHA-256 of those bytes</th></tr>\n");
	for (size_t i = 0; i < page->result->input_count; i++) {
		const struct ql_input *input = &page->result->inputs[i];

		ql_markup(page->out, "<tr><td>$</td><td class=\"short\">$</td>",
			  ql_say_path(fresh(page), page->result, i), ql_role_names[input->role]);
		ql_markup(page->out, "<td class=\"short\">$</td>",
			  ql_say_number(fresh(page), input->bytes));
		ql_markup(page->out, "<td><code>$</code></td></tr>\n",
			  input->has_sha256 ?
				  ql_say_hex(fresh(page), input->sha256, sizeof(input->sha256)) :
				  "not read");
	}
	ql_markup(page->out, "</table>\n");
}

/* Quoted for bash, so that a reader who pastes the command runs that command and no other. */
static void write_word(struct page *page, const char *word)
{
	static const char plain[] =
		"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+=.,:/@%";

	if (*word && !word[strspn(word, plain)]) {
		ql_markup(page->out, "$", word);
		return;
	}
	ql_say(fresh(page), "$'");
	for (const char *at = word; *at; at++) {
		if (*at >= ' ' && *at <= '~' && *at != '\'' && *at != '\\')
			ql_say(&page->phrase, "%c", *at);
		else
			ql_say(&page->phrase, "\\x%02x", (unsigned char)*at);
	}
	ql_markup(page->out, "$'", page->phrase.text);
}

static void write_provenance(struct page *page, char *const *command)
{
	ql_markup(page->out, "<h2>This check</h2>\n<dl><dt>Command</dt><dd><code id=\"command\">");
	for (char *const *word = command; *word; word++) {
		ql_markup(page->out, word == command ? "" : " ");
		write_word(page, *word);
	}
	ql_markup(page->out, "</code></dd>\n");
	field(page, "Version", "quicklog " QL_VERSION);
	if (ql_has_auditor_id(page->result))
		field(page, "Auditor id",
		      ql_say_hex(fresh(page), page->result->auditor_id, QL_ID_BYTES));
	field(page, "Run at", ql_say_time(fresh(page), (ql_time)time(NULL) * 1000));
	field(page, "Scope",
	      "Authentic means unchanged since the kernel signed it. After a host is compromised, later records and seals can be made up, with any stamp. Times are those that the stamps claim.");
	ql_markup(page->out, "</dl>\n");
}

bool ql_report_html(FILE *out, const struct ql_result *result, char *const *command)
{
	struct page page = { .out = out, .result = result };

	ql_markup_head(out, ql_describe_verdict(fresh(&page), result));
	write_verdict(&page);
	write_problems(&page);
	if (result->host_count)
		ql_markup(out, "<h2>Hosts</h2>\n");
	for (size_t i = 0; i < result->host_count; i++)
		write_host(&page, &result->hosts[i]);
	write_findings(&page);
	write_uncovered(&page);
	write_inputs(&page);
	write_provenance(&page, command);
	ql_markup(out, "</body>\n</html>\n");
	return fflush(out) == 0 && !ferror(out);
}
