// SPDX-License-Identifier: MIT
#include "verifier/fleet/report/tally.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

const enum ql_verdict ql_verdicts_in_order[] = { QL_TAMPERED, QL_UNVERIFIABLE, QL_INCOMPLETE,
						 QL_INTACT };

static void keep_older(ql_time *oldest, ql_time time)
{
	if (time && (!*oldest || time < *oldest))
		*oldest = time;
}

bool ql_host_is_at_rest(const struct ql_host_report *host)
{
	return host->retired.reason && ql_verdict_of(&host->grounds) == QL_INTACT;
}

static bool hides_more(const struct ql_uncovered_lines *a, const struct ql_uncovered_lines *b)
{
	return a->shared_stamps != b->shared_stamps ? a->shared_stamps > b->shared_stamps :
						      a->count > b->count;
}

static void count_host(struct ql_tally *tally, const struct ql_host_report *host)
{
	ql_grounds_count(&tally->grounds, ql_verdict_of(&host->grounds));
	tally->records += host->records;
	tally->uncovered += host->uncovered.count;
	tally->shared_stamps += host->uncovered.shared_stamps;
	if (ql_host_is_at_rest(host)) {
		tally->retired++;
		return;
	}
	tally->hosts[ql_verdict_of(&host->grounds)]++;
	tally->first_audits += host->is_first_audit;
	tally->without_full_check += !host->full_check;
	keep_older(&tally->full_check, host->full_check);
}

static void count_finding(struct ql_tally *tally, const struct ql_fleet_finding *finding)
{
	if (!ql_finding_is_open(finding)) {
		tally->accepted++;
		return;
	}
	tally->open[finding->class]++;
	tally->open_in_all++;
	ql_grounds_count(&tally->grounds, finding->class);
}

struct ql_tally ql_tally_of(const struct ql_results *results)
{
	struct ql_tally tally = { .grounds.gate_is_open = results->part_count };
	struct ql_uncovered_lines most = { 0 };

	for (size_t i = 0; i < results->part_count; i++) {
		keep_older(&tally.started, results->parts[i].started);
		tally.bytes += results->parts[i].log_bytes + results->parts[i].witness_bytes;
	}
	for (size_t i = 0; i < results->names.count; i++) {
		count_host(&tally, &results->hosts[i]);
		if (hides_more(&results->hosts[i].uncovered, &most)) {
			most = results->hosts[i].uncovered;
			tally.most_uncovered = results->hosts[i].name;
		}
	}
	ql_each_finding(finding, &results->findings)
		count_finding(&tally, finding);
	tally.verdict = ql_verdict_of(&tally.grounds);
	return tally;
}

struct ranked {
	int weight;
	const char *host;
	size_t position;
};

static struct ranked rank(enum ql_verdict verdict, bool counts, const char *host, size_t position)
{
	int weight = 0;

	while (ql_verdicts_in_order[weight] != verdict)
		weight++;
	return (struct ranked){ counts ? weight : QL_VERDICT_COUNT, host ? host : "", position };
}

static int compare_ranked(const void *left, const void *right)
{
	const struct ranked *a = left, *b = right;
	int order = a->weight != b->weight ? a->weight - b->weight : strcmp(a->host, b->host);

	return order ? order : (a->position > b->position) - (a->position < b->position);
}

/* Takes over all. */
static size_t *positions_of(struct ranked *all, size_t count)
{
	size_t *positions = ql_or_exit(calloc(count + 1, sizeof(*positions)));

	qsort(all, count, sizeof(*all), compare_ranked);
	for (size_t i = 0; i < count; i++)
		positions[i] = all[i].position;
	free(all);
	return positions;
}

size_t *ql_findings_in_order(const struct ql_findings *findings)
{
	struct ranked *all = ql_or_exit(calloc(findings->count + 1, sizeof(*all)));

	for (size_t i = 0; i < findings->count; i++) {
		const struct ql_fleet_finding *finding = &findings->items[i];

		all[i] = rank(finding->class, ql_finding_is_open(finding), finding->host, i);
	}
	return positions_of(all, findings->count);
}

size_t *ql_hosts_in_order(const struct ql_results *results)
{
	struct ranked *all = ql_or_exit(calloc(results->names.count + 1, sizeof(*all)));

	for (size_t i = 0; i < results->names.count; i++) {
		const struct ql_host_report *host = &results->hosts[i];

		all[i] = rank(ql_verdict_of(&host->grounds), !ql_host_is_at_rest(host), host->name,
			      i);
	}
	return positions_of(all, results->names.count);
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
	const struct ql_audit_part *only = results->parts;
	const char *separator = "; first audit of ";

	ql_say_minute(phrase, tally->started);
	if (results->part_count != 1) {
		ql_say(phrase, ", ");
		ql_say_count(phrase, results->part_count, "part");
	} else if (only->shards > 1) {
		ql_say(phrase, ", shard %" PRIu64 "/%" PRIu64, only->shard, only->shards);
	}
	ql_say(phrase, ": ");
	ql_say_count(phrase, tally->records, "record");
	ql_say(phrase, " in %.1f MB", (double)tally->bytes / 1e6);
	say_part(phrase, &separator, tally->first_audits,
		 tally->first_audits == 1 ? "host" : "hosts");
	return phrase->text;
}

const char *ql_say_uncovered(struct ql_phrase *phrase, uint64_t count, uint64_t shared_stamps)
{
	ql_say_count(phrase, count, "line");
	ql_say(phrase, " that no seal covers");
	if (shared_stamps) {
		ql_say(phrase, ", ");
		ql_say_number(phrase, shared_stamps);
		ql_say(phrase,
		       " with the stamp of a signed record, which can hide it from ausearch");
	}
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
