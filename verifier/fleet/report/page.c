// SPDX-License-Identifier: MIT
#include <inttypes.h>
#include <stdlib.h>

#include "verifier/fleet/report/reports.h"
#include "verifier/fleet/report/tally.h"
#include "verifier/report/markup.h"

#define FINDINGS_SHOWN 2000U
#define HOSTS_SHOWN 5000U

struct page {
	FILE *out;
	const struct ql_results *results;
	struct ql_tally tally;
	struct ql_phrase phrase;
};

static struct ql_phrase *fresh(struct page *page)
{
	return ql_phrase_reset(&page->phrase);
}

static void put(struct page *page, const char *markup, const char *text)
{
	if (text && *text)
		ql_markup(page->out, markup, text);
}

static void put_each(struct page *page, const char *label, const char *joint, const char *list)
{
	for (; ql_list_next(&list, &page->phrase); label = joint) {
		put(page, "<dt>$</dt>", label);
		put(page, "<dd>$</dd>\n", page->phrase.text);
	}
}

static const char *say_decision(struct ql_phrase *phrase, const struct ql_decision *decision)
{
	ql_say(phrase, "%s (%s, ", decision->reason, decision->by);
	ql_say_minute(phrase, decision->time);
	return ql_say(phrase, ")");
}

static void write_header(struct page *page)
{
	const struct ql_tally *tally = &page->tally;
	const char *verdict = ql_verdict_name(tally->verdict);

	ql_markup(page->out,
		  "<header class=\"$\"><p class=\"faint\">QuickLog fleet audit</p>\n"
		  "<h1>Verdict: $</h1><dl>\n<dt>Fleet</dt><dd>$</dd>\n",
		  verdict, verdict, ql_say_hosts(fresh(page), tally));
	ql_markup(page->out, "<dt>Findings</dt><dd>$</dd>\n", ql_say_findings(fresh(page), tally));
	ql_markup(page->out, "<dt>This audit</dt><dd>$</dd>\n",
		  ql_say_work(fresh(page), page->results, tally));
	ql_markup(page->out, "<dt>Last full check</dt><dd>$</dd>\n</dl></header>\n",
		  ql_say_full_check(fresh(page), tally));
}

static void write_place(struct page *page, const struct ql_fleet_finding *finding)
{
	struct ql_position position = { .stream = finding->stream, .segment = finding->segment };

	put(page, "<dt>Where</dt><dd>$</dd>\n", finding->where);
	if (finding->has_seal)
		put(page, "<dd>$</dd>\n", ql_say_position(fresh(page), &position));
	if (finding->first_time || finding->last_time)
		put(page, "<dt>When</dt><dd>$</dd>\n",
		    ql_say_times(fresh(page), finding->first_time, finding->last_time));
	put_each(page, "Records", "", finding->records);
}

static void write_finding(struct page *page, const struct ql_fleet_finding *finding)
{
	bool is_open = ql_finding_is_open(finding);
	const char *standing = is_open ? ql_verdict_name(finding->class) : "accepted";
	char id[QL_DIGEST_TEXT_SIZE];

	put(page, "<article class=\"$\"><h3>", standing);
	put(page, "$: ", finding->host);
	put(page, "$: ", finding->log);
	put(page, "<b>$</b> ", finding->kind);
	put(page, "<span>($)</span></h3><dl>\n", standing);
	put(page, "<dt>What</dt><dd>$</dd>\n", finding->message);
	put(page, "<dd>$</dd>\n", finding->counts);
	write_place(page, finding);
	put_each(page, "The hole", "", finding->hole);
	if (finding->first_seen)
		put(page, "<dt>First reported</dt><dd>$</dd>\n",
		    ql_say_minute(fresh(page), finding->first_seen));
	if (is_open) {
		put_each(page, "Innocent if", "or", finding->explanations);
		put(page, "<dt>Next step</dt><dd>$</dd>\n", finding->next_step);
	} else {
		put(page, "<dt>Accepted</dt><dd>$</dd>\n",
		    say_decision(fresh(page), &finding->accepted));
	}
	put(page, "<dt>Id</dt><dd><code>$</code></dd>", ql_digest_text(id, finding->id));
	ql_markup(page->out, "</dl></article>\n");
}

static void write_left_out(struct page *page, size_t count, size_t shown)
{
	if (count > shown)
		ql_markup(page->out, "<p>And $ more, which the results file lists.</p>\n",
			  ql_say_number(fresh(page), count - shown));
}

static void write_findings(struct page *page)
{
	const struct ql_findings *findings = &page->results->findings;
	size_t *order = ql_findings_in_order(findings);

	for (size_t i = 0; i < findings->count && i < FINDINGS_SHOWN; i++) {
		if (i == page->tally.open_in_all)
			ql_markup(page->out, "<h2>Accepted findings</h2>\n");
		else if (!i)
			ql_markup(page->out, "<h2>Open findings</h2>\n");
		write_finding(page, &findings->items[order[i]]);
	}
	write_left_out(page, findings->count, FINDINGS_SHOWN);
	free(order);
}

static void write_lapses(struct page *page)
{
	const struct ql_results *results = page->results;
	size_t count = 0;

	for (size_t i = 0; i < results->names.count; i++) {
		const struct ql_lapse_list *lapses = &results->hosts[i].lapses;

		if (!lapses->count || count++ >= FINDINGS_SHOWN)
			continue;
		if (count == 1)
			ql_markup(
				page->out,
				"<h2>Unprotected times, and changed rules</h2>\n<p class=\"faint\">"
				"The latest, from signed records.</p>\n");
		put(page, "<article class=\"accepted\"><h3>$</h3><dl>\n", results->hosts[i].name);
		for (size_t j = 0; j < lapses->count; j++)
			ql_markup(page->out, "<dt>$</dt><dd>$</dd>\n",
				  lapses->items[j].is_blind ? "Unprotected" : "Rules",
				  lapses->items[j].message);
		ql_markup(page->out, "</dl></article>\n");
	}
	write_left_out(page, count, FINDINGS_SHOWN);
}

static void write_uncovered(struct page *page)
{
	const struct ql_results *results = page->results;
	size_t count = 0;

	for (size_t i = 0; i < results->names.count; i++) {
		const struct ql_uncovered_lines *lines = &results->hosts[i].uncovered;

		if (!lines->count || count++ >= FINDINGS_SHOWN)
			continue;
		if (count == 1)
			ql_markup(page->out,
				  "<h2>Uncovered lines</h2>\n<p class=\"faint\">Anyone could have "
				  "written these, even in an intact log.</p>\n");
		put(page, "<article class=\"accepted\"><h3>$</h3><dl>\n", results->hosts[i].name);
		put(page, "<dt>What</dt><dd>$</dd>\n",
		    ql_say_uncovered(fresh(page), lines->count, lines->shared_stamps));
		put_each(page, "Where", "", lines->places);
		ql_markup(page->out, "</dl></article>\n");
	}
	write_left_out(page, count, FINDINGS_SHOWN);
}

static const char *const time_titles[] = { "Logs from", "Proven through", "Last heard",
					   "Last full check" };

static void write_host(struct page *page, const struct ql_host_report *host, size_t accepted)
{
	const ql_time times[QL_COUNT(time_titles)] = { host->held_from, host->proven_through,
						       host->heard, host->full_check };
	bool is_at_rest = ql_host_is_at_rest(host);
	const char *verdict = ql_verdict_name(ql_verdict_of(&host->grounds));

	put(page, "<tr class=\"$\">", is_at_rest ? "accepted" : verdict);
	put(page, "<td>$", host->name);
	if (host->retired.reason)
		put(page, "<br><span class=\"faint\">Retired: $</span>",
		    say_decision(fresh(page), &host->retired));
	put(page, "</td><td class=\"short\"><b>$</b>", is_at_rest ? "retired" : verdict);
	if (accepted)
		put(page, "<span class=\"faint\">, $ accepted</span>",
		    ql_say_number(fresh(page), accepted));
	ql_markup(page->out, "</td>");
	for (size_t i = 0; i < QL_COUNT(times); i++) {
		char minute[sizeof("2026-12-25 10:29")];

		snprintf(minute, sizeof(minute), "%.16s",
			 times[i] ? ql_say_minute(fresh(page), times[i]) : "-");
		ql_markup(page->out, "<td class=\"short\" title=\"$\">$</td>", time_titles[i],
			  minute);
	}
	ql_markup(page->out, "</tr>\n");
}

/* How many of each host's findings are accepted. The caller frees it. */
static size_t *count_accepted(const struct ql_results *results)
{
	size_t *counts = ql_or_exit(calloc(results->names.count + 1, sizeof(*counts)));

	ql_each_finding(finding, &results->findings) {
		size_t host = ql_names_find(&results->names, finding->host);

		if (host != QL_NONE && !ql_finding_is_open(finding))
			counts[host]++;
	}
	return counts;
}

static void write_hosts(struct page *page)
{
	const struct ql_results *results = page->results;
	size_t *order = ql_hosts_in_order(results), *accepted = count_accepted(results);

	ql_markup(page->out,
		  "<style>td b{color:var(--tone)}table{font-size:.9rem}@media(max-width:36rem)"
		  "{td[title]::before{content:attr(title) \": \";color:var(--faint)}}</style>\n"
		  "<h2>Hosts</h2>\n<p class=\"faint\">Times are in UTC.</p>"
		  "<table>\n<tr><th>Host</th><th>Verdict</th>");
	for (size_t i = 0; i < QL_COUNT(time_titles); i++)
		put(page, "<th>$</th>", time_titles[i]);
	ql_markup(page->out, "</tr>\n");
	for (size_t i = 0; i < results->names.count && i < HOSTS_SHOWN; i++)
		write_host(page, &results->hosts[order[i]], accepted[order[i]]);
	ql_markup(page->out, "</table>\n");
	write_left_out(page, results->names.count, HOSTS_SHOWN);
	free(accepted);
	free(order);
}

void ql_report_page(FILE *out, const struct ql_results *results)
{
	struct page page = { .out = out, .results = results, .tally = ql_tally_of(results) };

	ql_markup_head(out, ql_say(fresh(&page), "fleet %s", ql_verdict_name(page.tally.verdict)));
	write_header(&page);
	write_findings(&page);
	write_lapses(&page);
	write_uncovered(&page);
	write_hosts(&page);
	ql_markup(out, "</body>\n</html>\n");
}
