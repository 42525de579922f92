// SPDX-License-Identifier: MIT
#include <inttypes.h>

#include "verifier/fleet/report/reports.h"
#include "verifier/fleet/report/tally.h"
#include "verifier/report/markup.h"

#define FINDINGS_SHOWN 2000U
#define HOSTS_SHOWN 5000U

struct page {
	FILE *out;
	const struct ql_results *results;
	struct ql_tally tally;
	json_t *accepted; /* how many findings, by host */
	struct ql_phrase phrase;
};

static struct ql_phrase *fresh(struct page *page)
{
	return ql_phrase_reset(&page->phrase);
}

/* Results come from other machines, so their texts are escaped again. */
static void put(struct page *page, const char *markup, const char *text)
{
	if (text && *text)
		ql_markup(page->out, markup, ql_say_untrusted(fresh(page), text));
}

static void put_each(struct page *page, const char *label, const char *joint, const json_t *texts)
{
	const json_t *text;
	size_t index;

	json_array_foreach(texts, index, text) {
		put(page, "<dt>$</dt>", index ? joint : label);
		put(page, "<dd>$</dd>\n", json_string_value(text));
	}
}

static const char *say_decision(struct ql_phrase *phrase, const json_t *decision)
{
	ql_say_untrusted(phrase, ql_text_in(decision, "reason"));
	ql_say(phrase, " (");
	ql_say_untrusted(phrase, ql_text_in(decision, "by"));
	ql_say(phrase, ", ");
	ql_say_minute(phrase, ql_time_in(decision, "time"));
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

static void write_place(struct page *page, const json_t *finding)
{
	const json_t *seal = json_object_get(finding, "seal");
	struct ql_position position = { .stream = ql_number_in(seal, "stream"),
					.segment = ql_number_in(seal, "segment") };
	ql_time first = ql_time_in(finding, "first_time"), last = ql_time_in(finding, "last_time");

	put(page, "<dt>Where</dt><dd>$</dd>\n", ql_text_in(finding, "where"));
	if (seal)
		ql_markup(page->out, "<dd>$</dd>\n", ql_say_position(fresh(page), &position));
	if (first || last)
		ql_markup(page->out, "<dt>When</dt><dd>$</dd>\n",
			  ql_say_times(fresh(page), first, last));
	put_each(page, "Records", "", json_object_get(finding, "records"));
}

static void write_finding(struct page *page, const json_t *finding)
{
	bool is_open = ql_finding_is_open(finding);
	const char *standing =
		is_open ? ql_verdict_name(ql_verdict_in(finding, "class")) : "accepted";
	ql_time first_seen = ql_time_in(finding, "first_seen");

	put(page, "<article class=\"$\"><h3>", standing);
	put(page, "$: ", ql_text_in(finding, "host"));
	put(page, "<b>$</b> ", ql_text_in(finding, "kind"));
	put(page, "<span>($)</span></h3><dl>\n", standing);
	put(page, "<dt>What</dt><dd>$</dd>\n", ql_text_in(finding, "message"));
	put(page, "<dd>$</dd>\n", ql_text_in(finding, "counts"));
	write_place(page, finding);
	if (first_seen)
		ql_markup(page->out, "<dt>First reported</dt><dd>$</dd>\n",
			  ql_say_minute(fresh(page), first_seen));
	if (is_open) {
		put_each(page, "Innocent if", "or", json_object_get(finding, "explanations"));
		put(page, "<dt>Next step</dt><dd>$</dd>\n", ql_text_in(finding, "next_step"));
	} else {
		ql_markup(page->out, "<dt>Accepted</dt><dd>$</dd>\n",
			  say_decision(fresh(page), json_object_get(finding, "accepted")));
	}
	put(page, "<dt>Id</dt><dd><code>$</code></dd>", ql_text_in(finding, "id"));
	ql_markup(page->out, "</dl></article>\n");
}

static void write_left_out(struct page *page, size_t count, size_t shown)
{
	if (count > shown)
		ql_markup(page->out, "<p>And $ more, which the results file lists.</p>\n",
			  ql_say_number(fresh(page), count - shown));
}

static json_t *count_accepted(json_t *findings)
{
	json_t *counts = json_object(), *finding;
	const char *id;

	json_object_foreach(findings, id, finding) {
		const char *host = ql_text_in(finding, "host");

		if (!ql_finding_is_open(finding))
			json_object_set_new(
				counts, host,
				json_integer((json_int_t)ql_number_in(counts, host) + 1));
	}
	return counts;
}

static void write_findings(struct page *page)
{
	json_t *findings = ql_in_order(page->results->findings);
	size_t count = json_array_size(findings);

	for (size_t i = 0; i < count && i < FINDINGS_SHOWN; i++) {
		if (i == page->tally.open_in_all)
			ql_markup(page->out, "<h2>Accepted findings</h2>\n");
		else if (!i)
			ql_markup(page->out, "<h2>Open findings</h2>\n");
		write_finding(page, json_array_get(findings, i));
	}
	write_left_out(page, count, FINDINGS_SHOWN);
	json_decref(findings);
}

static const struct {
	const char *key;
	const char *title;
} times[] = {
	{ "held_from", "Logs from" },
	{ "proven_through", "Proven through" },
	{ "heard", "Last heard" },
	{ "full_check", "Last full check" },
};

static void write_host(struct page *page, const json_t *host)
{
	const json_t *retired = json_object_get(host, "retired");
	uint64_t accepted = ql_number_in(page->accepted, ql_text_in(host, "host"));
	bool is_at_rest = ql_host_is_at_rest(host);
	const char *verdict = ql_verdict_name(ql_verdict_in(host, "verdict"));

	put(page, "<tr class=\"$\">", is_at_rest ? "accepted" : verdict);
	put(page, "<td>$", ql_text_in(host, "host"));
	if (json_is_object(retired))
		ql_markup(page->out, "<br><span class=\"faint\">Retired: $</span>",
			  say_decision(fresh(page), retired));
	put(page, "</td><td class=\"short\"><b>$</b>", is_at_rest ? "retired" : verdict);
	if (accepted)
		ql_markup(page->out, "<span class=\"faint\">, $ accepted</span>",
			  ql_say_number(fresh(page), accepted));
	ql_markup(page->out, "</td>");
	for (size_t i = 0; i < QL_COUNT(times); i++) {
		ql_time time = ql_time_in(host, times[i].key);
		char minute[sizeof("2026-12-25 10:29")];

		snprintf(minute, sizeof(minute), "%.16s",
			 time ? ql_say_minute(fresh(page), time) : "-");
		ql_markup(page->out, "<td class=\"short\" title=\"$\">$</td>", times[i].title,
			  minute);
	}
	ql_markup(page->out, "</tr>\n");
}

static void write_hosts(struct page *page)
{
	json_t *hosts = ql_in_order(page->results->hosts);
	size_t count = json_array_size(hosts);

	ql_markup(page->out,
		  "<style>td b{color:var(--tone)}table{font-size:.9rem}@media(max-width:36rem)"
		  "{td[title]::before{content:attr(title) \": \";color:var(--faint)}}</style>\n"
		  "<h2>Hosts</h2>\n<p class=\"faint\">Times are in UTC.</p>"
		  "<table>\n<tr><th>Host</th><th>Verdict</th>");
	for (size_t i = 0; i < QL_COUNT(times); i++)
		put(page, "<th>$</th>", times[i].title);
	ql_markup(page->out, "</tr>\n");
	for (size_t i = 0; i < count && i < HOSTS_SHOWN; i++)
		write_host(page, json_array_get(hosts, i));
	ql_markup(page->out, "</table>\n");
	write_left_out(page, count, HOSTS_SHOWN);
	json_decref(hosts);
}

void ql_report_page(FILE *out, const struct ql_results *results)
{
	struct page page = { .out = out, .results = results, .tally = ql_tally_of(results) };

	ql_markup_head(out, ql_say(fresh(&page), "fleet %s", ql_verdict_name(page.tally.verdict)));
	write_header(&page);
	write_findings(&page);
	page.accepted = count_accepted(results->findings);
	write_hosts(&page);
	json_decref(page.accepted);
	ql_markup(out, "</body>\n</html>\n");
}
