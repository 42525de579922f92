// SPDX-License-Identifier: MIT
#include "verifier/fleet/audit/merge.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "verifier/fleet/report/tally.h"

#define SHARDS_NAMED 8U

/* The shards that came for one key and one number of shards. */
struct split {
	uint64_t count;
	struct ql_index shards;
};

struct merger {
	struct ql_results *merged;
	ql_time after;
	struct ql_names split_names; /* "COUNT KEY" */
	struct split *splits;
};

static struct split *split_of(struct merger *merger, uint64_t count, const char *key)
{
	size_t known = merger->split_names.count, position;
	char name[48];

	snprintf(name, sizeof(name), "%" PRIu64 " %.8s", count, key);
	position = ql_names_add(&merger->split_names, name);
	if (position == known) {
		merger->splits = ql_grow_or_exit(merger->splits, known, sizeof(struct split));
		merger->splits[position] = (struct split){ .count = count };
	}
	return &merger->splits[position];
}

/* Returns whether that shard had come already. A part may name a key twice. */
static bool note_shard(struct merger *merger, const struct ql_audit_part *part)
{
	size_t number = merger->merged->part_count;
	const char *keys = part->keys;
	bool is_repeat = false;
	struct ql_phrase key;

	while (ql_list_next(&keys, &key)) {
		struct ql_index *shards = &split_of(merger, part->shards, key.text)->shards;

		is_repeat |= ql_index_get(shards, part->shard) < number;
		ql_index_set(shards, part->shard, number);
	}
	return is_repeat;
}

/* Returns how many had come already. */
static size_t take_hosts(struct merger *merger, const struct ql_results *part, bool is_stale)
{
	size_t repeats = 0;

	for (size_t i = 0; i < part->names.count; i++) {
		const struct ql_host_report *twin =
			ql_results_host(merger->merged, part->hosts[i].name);
		struct ql_host_report host = twin ? *twin : part->hosts[i];

		if (twin || is_stale)
			ql_grounds_count(&host.grounds, QL_UNVERIFIABLE);
		host.lapses = ql_lapse_list_copy(&host.lapses);
		repeats += twin != NULL;
		ql_results_put_host(merger->merged, host);
	}
	return repeats;
}

/* Whether every key was run is decided here, for the whole fleet. Of two words, the open one wins. */
static void take_findings(struct ql_findings *merged, const struct ql_findings *part)
{
	ql_each_finding(finding, part) {
		const struct ql_fleet_finding *twin = ql_findings_get(merged, finding->id);

		if (!ql_finding_is(finding, QL_NO_KEY) && (!twin || !ql_finding_is_open(twin)))
			ql_findings_put(merged, *finding);
	}
}

static void take_part(struct merger *merger, const struct ql_results *results, const char *path)
{
	const struct ql_audit_part *part = &results->parts[0];
	struct ql_findings *findings = &merger->merged->findings;
	bool is_stale = part->started < merger->after;
	size_t repeats = take_hosts(merger, results, is_stale);
	struct ql_phrase phrase;

	ql_results_add_part(merger->merged, *part);
	take_findings(findings, &results->findings);
	if (note_shard(merger, part) || repeats)
		ql_findings_put(findings, ql_concern_new(QL_DOUBLED, NULL, path,
							 "Shard %" PRIu64 "/%" PRIu64
							 " (%s) overlaps other results, in %s.",
							 part->shard, part->shards, path,
							 ql_say_count(ql_phrase_reset(&phrase),
								      repeats, "host")));
	if (is_stale)
		ql_findings_put(
			findings,
			ql_concern_new(QL_STALE, NULL, path,
				       "Shard %" PRIu64 "/%" PRIu64 " (%s) is from %s.",
				       part->shard, part->shards, path,
				       ql_say_minute(ql_phrase_reset(&phrase), part->started)));
}

static void check_split(struct merger *merger, const char *name, const struct split *split)
{
	struct ql_phrase phrase;
	uint64_t missing = 0;

	ql_phrase_reset(&phrase);
	for (uint64_t i = 1; i <= split->count; i++)
		if (ql_index_get(&split->shards, i) == QL_NONE && missing++ < SHARDS_NAMED)
			ql_say(&phrase, "%s%" PRIu64 "/%" PRIu64, missing > 1 ? ", " : "", i,
			       split->count);
	if (missing > SHARDS_NAMED)
		ql_say(&phrase, " and %" PRIu64 " more", missing - SHARDS_NAMED);
	if (missing)
		ql_findings_put(&merger->merged->findings,
				ql_concern_new(QL_MISSING_SHARD, NULL, name,
					       "No results for shard %s of auditor id%s.",
					       phrase.text, strchr(name, ' ')));
}

static void check_roster(struct ql_results *merged, const struct ql_roster *roster)
{
	const char *example = NULL;
	size_t count = 0;

	for (size_t i = 0; i < roster->count; i++) {
		const char *name = roster->members[i].name;

		if (ql_results_host(merged, name))
			continue;
		ql_results_put_host(
			merged, (struct ql_host_report){
					.name = name, .grounds = ql_grounds_for(QL_UNVERIFIABLE) });
		if (!count++)
			example = name;
	}
	if (count)
		ql_findings_put(&merged->findings,
				ql_concern_new(QL_UNAUDITED, NULL, "",
					       "Hosts that are in no results: %zu, such as %s.",
					       count, example));
}

void ql_merge(struct ql_results *merged, const struct ql_roster *roster, const char *const *paths,
	      size_t count, ql_time after)
{
	struct merger merger = { .merged = merged, .after = after };
	struct ql_error error;

	for (size_t i = 0; i < count; i++) {
		struct ql_results part = { 0 };

		if (ql_results_read(&part, paths[i], &error))
			take_part(&merger, &part, paths[i]);
		else
			ql_findings_put(&merged->findings, ql_concern_of_error(NULL, &error));
		ql_results_free(&part);
	}
	for (size_t i = 0; i < merger.split_names.count; i++) {
		check_split(&merger, merger.split_names.items[i], &merger.splits[i]);
		ql_index_free(&merger.splits[i].shards);
	}
	check_roster(merged, roster);
	ql_results_settle(merged);
	ql_names_free(&merger.split_names);
	free(merger.splits);
}
