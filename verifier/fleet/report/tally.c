// SPDX-License-Identifier: MIT
#include "verifier/fleet/report/tally.h"

#include <inttypes.h>
#include <string.h>

const enum ql_verdict ql_verdicts_in_order[] = { QL_TAMPERED, QL_UNVERIFIABLE, QL_INCOMPLETE,
						 QL_INTACT };

static void keep_older(ql_time *oldest, ql_time time)
{
	if (time && (!*oldest || time < *oldest))
		*oldest = time;
}

bool ql_host_is_at_rest(const json_t *host)
{
	return json_is_object(json_object_get(host, "retired")) &&
	       ql_verdict_in(host, "verdict") == QL_INTACT;
}

static void count_host(struct ql_tally *tally, const json_t *host)
{
	enum ql_verdict verdict = ql_verdict_in(host, "verdict");
	ql_time full_check = ql_time_in(host, "full_check");

	tally->verdict = ql_worse_verdict(tally->verdict, verdict);
	tally->records += ql_number_in(host, "records");
	if (ql_host_is_at_rest(host)) {
		tally->retired++;
		return;
	}
	tally->hosts[verdict]++;
	tally->first_audits += json_is_true(json_object_get(host, "first_audit"));
	tally->without_full_check += !full_check;
	keep_older(&tally->full_check, full_check);
}

static void count_finding(struct ql_tally *tally, const json_t *finding)
{
	enum ql_verdict class = ql_verdict_in(finding, "class");

	if (!ql_finding_is_open(finding)) {
		tally->accepted++;
		return;
	}
	tally->open[class]++;
	tally->open_in_all++;
	tally->verdict = ql_worse_verdict(tally->verdict, class);
}

struct ql_tally ql_tally_of(const struct ql_results *results)
{
	struct ql_tally tally = { 0 };
	const char *key;
	json_t *line;
	size_t index;

	json_array_foreach(results->audits, index, line) {
		keep_older(&tally.started, ql_time_in(line, "started"));
		tally.bytes +=
			ql_number_in(line, "log_bytes") + ql_number_in(line, "witness_bytes");
	}
	json_object_foreach(results->hosts, key, line)
		count_host(&tally, line);
	json_object_foreach(results->findings, key, line)
		count_finding(&tally, line);
	return tally;
}

static int weight_of(const json_t *line)
{
	enum ql_verdict verdict =
		ql_verdict_in(line, json_object_get(line, "class") ? "class" : "verdict");
	int weight = 0;

	while (ql_verdicts_in_order[weight] != verdict)
		weight++;
	return ql_finding_is_open(line) && !ql_host_is_at_rest(line) ? weight : QL_VERDICT_COUNT;
}

struct ranked {
	int weight;
	size_t index;
	const char *host;
	json_t *line;
};

static int compare_lines(const void *left, const void *right)
{
	const struct ranked *a = left, *b = right;
	int order = a->weight != b->weight ? a->weight - b->weight : strcmp(a->host, b->host);

	return order ? order : (a->index > b->index) - (a->index < b->index);
}

json_t *ql_in_order(json_t *lines)
{
	struct ranked *all = calloc(json_object_size(lines) + 1, sizeof(*all));
	json_t *ordered = json_array(), *line;
	size_t count = 0;
	const char *key;

	/* Without memory they stay in the order in which they came. */
	json_object_foreach(lines, key, line) {
		if (all)
			all[count] = (struct ranked){ weight_of(line), count,
						      ql_text_in(line, "host"), line };
		else
			json_array_append(ordered, line);
		count++;
	}
	if (all)
		qsort(all, count, sizeof(*all), compare_lines);
	for (size_t i = 0; all && i < count; i++)
		json_array_append(ordered, all[i].line);
	free(all);
	return ordered;
}

const char *ql_say_minute(struct ql_phrase *phrase, ql_time time)
{
	size_t start = phrase->length;

	if (!time)
		return ql_say(phrase, "never");
	ql_say_time(phrase, time);
	phrase->length = start + strlen("2026-12-25 10:29");
	return ql_say(phrase, " UTC");
}

static void say_part(struct ql_phrase *phrase, const char **separator, size_t count,
		     const char *word)
{
	if (!count)
		return;
	ql_say(phrase, "%s", *separator);
	ql_say_number(phrase, count);
	ql_say(phrase, " %s", word);
	*separator = ", ";
}

const char *ql_say_hosts(struct ql_phrase *phrase, const struct ql_tally *tally)
{
	const char *separator = ": ";
	size_t all = tally->retired;

	for (size_t i = 0; i < QL_VERDICT_COUNT; i++)
		all += tally->hosts[i];
	ql_say_count(phrase, all, "host");
	for (size_t i = 0; i < QL_VERDICT_COUNT; i++)
		say_part(phrase, &separator, tally->hosts[ql_verdicts_in_order[i]],
			 ql_verdict_name(ql_verdicts_in_order[i]));
	say_part(phrase, &separator, tally->retired, "retired");
	return phrase->text;
}

const char *ql_say_findings(struct ql_phrase *phrase, const struct ql_tally *tally)
{
	const char *separator = ", ";

	ql_say_count(phrase, tally->open_in_all, "open finding");
	say_part(phrase, &separator, tally->accepted, "accepted");
	return phrase->text;
}

const char *ql_say_work(struct ql_phrase *phrase, const struct ql_results *results,
			const struct ql_tally *tally)
{
	const json_t *only = json_array_get(results->audits, 0);
	const char *separator = "; first audit of ";

	ql_say_minute(phrase, tally->started);
	if (json_array_size(results->audits) != 1) {
		ql_say(phrase, ", ");
		ql_say_count(phrase, json_array_size(results->audits), "part");
	} else if (ql_number_in(only, "shards") > 1) {
		ql_say(phrase, ", shard %" PRIu64 "/%" PRIu64, ql_number_in(only, "shard"),
		       ql_number_in(only, "shards"));
	}
	ql_say(phrase, ": ");
	ql_say_count(phrase, tally->records, "record");
	ql_say(phrase, " in %.1f MB", (double)tally->bytes / 1e6);
	say_part(phrase, &separator, tally->first_audits,
		 tally->first_audits == 1 ? "host" : "hosts");
	return phrase->text;
}

const char *ql_say_full_check(struct ql_phrase *phrase, const struct ql_tally *tally)
{
	ql_say_minute(phrase, tally->full_check);
	if (tally->full_check && tally->without_full_check) {
		ql_say(phrase, "; none is known for ");
		ql_say_count(phrase, tally->without_full_check, "host");
	}
	return phrase->text;
}
