// SPDX-License-Identifier: MIT
#include "verifier/fleet/audit/merge.h"

#include <inttypes.h>
#include <string.h>

#include "verifier/fleet/report/tally.h"

#define SHARDS_NAMED 8U

struct merger {
	struct ql_results *merged;
	ql_time after;
	json_t *splits; /* for each key and number of shards, the shards that came */
};

static void doubt(json_t *host)
{
	enum ql_verdict verdict = ql_worse_verdict(ql_verdict_in(host, "verdict"), QL_UNVERIFIABLE);

	json_object_set_new(host, "verdict", json_string(ql_verdict_name(verdict)));
}

/* Returns whether that shard had come already. */
static bool note_shard(struct merger *merger, const json_t *audit)
{
	json_t *keys = json_object(), *key, *shards;
	char shard[24], split[48];
	bool is_repeat = false;
	const char *id;
	size_t index;

	/* A key may have been given twice. */
	json_array_foreach(json_object_get(audit, "keys"), index, key)
		json_object_set(keys, json_string_value(key), key);
	snprintf(shard, sizeof(shard), "%" PRIu64, ql_number_in(audit, "shard"));
	json_object_foreach(keys, id, key) {
		snprintf(split, sizeof(split), "%" PRIu64 " %.8s", ql_number_in(audit, "shards"),
			 id);
		if (!json_object_get(merger->splits, split))
			json_object_set_new_nocheck(merger->splits, split, json_object());
		shards = json_object_get(merger->splits, split);
		is_repeat |= json_object_get(shards, shard) != NULL;
		json_object_set_new(shards, shard, json_true());
	}
	json_decref(keys);
	return is_repeat;
}

/* Returns how many had come already. */
static size_t take_hosts(struct merger *merger, const struct ql_results *part, bool is_stale)
{
	size_t repeats = 0;
	const char *name;
	json_t *host;

	json_object_foreach(part->hosts, name, host) {
		json_t *twin = json_object_get(merger->merged->hosts, name);

		if (twin || is_stale)
			doubt(twin ? twin : host);
		if (twin)
			repeats++;
		else
			json_object_set(merger->merged->hosts, name, host);
	}
	return repeats;
}

/* Whether every key was run is decided here, for the whole fleet. Of two words, the open one wins. */
static void take_findings(struct merger *merger, const struct ql_results *part)
{
	const char *id;
	json_t *finding;

	json_object_foreach(part->findings, id, finding) {
		const json_t *twin = json_object_get(merger->merged->findings, id);

		if (!ql_text_is(finding, "kind", "no-key") && (!twin || !ql_finding_is_open(twin)))
			json_object_set(merger->merged->findings, id, finding);
	}
}

static void take_part(struct merger *merger, const struct ql_results *part, const char *path)
{
	json_t *audit = json_array_get(part->audits, 0), *findings = merger->merged->findings;
	uint64_t shard = ql_number_in(audit, "shard"), shards = ql_number_in(audit, "shards");
	ql_time started = ql_time_in(audit, "started");
	size_t repeats = take_hosts(merger, part, started < merger->after);
	struct ql_phrase phrase;

	json_array_append(merger->merged->audits, audit);
	take_findings(merger, part);
	if (note_shard(merger, audit) || repeats)
		ql_findings_put(findings, ql_concern_new(QL_DOUBLED, NULL, path,
							 "Shard %" PRIu64 "/%" PRIu64
							 " (%s) overlaps other results, in %s.",
							 shard, shards, path,
							 ql_say_count(ql_phrase_reset(&phrase),
								      repeats, "host")));
	if (started < merger->after)
		ql_findings_put(findings,
				ql_concern_new(QL_STALE, NULL, path,
					       "Shard %" PRIu64 "/%" PRIu64 " (%s) is from %s.",
					       shard, shards, path,
					       ql_say_minute(ql_phrase_reset(&phrase), started)));
}

static void check_split(struct merger *merger, const char *split, const json_t *shards)
{
	char *key, shard[24];
	uint64_t count = strtoull(split, &key, 10), missing = 0;
	struct ql_phrase phrase;

	ql_phrase_reset(&phrase);
	for (uint64_t i = 1; i <= count; i++) {
		snprintf(shard, sizeof(shard), "%" PRIu64, i);
		if (!json_object_get(shards, shard) && missing++ < SHARDS_NAMED)
			ql_say(&phrase, "%s%s/%" PRIu64, missing > 1 ? ", " : "", shard, count);
	}
	if (missing > SHARDS_NAMED)
		ql_say(&phrase, " and %" PRIu64 " more", missing - SHARDS_NAMED);
	if (missing)
		ql_findings_put(merger->merged->findings,
				ql_concern_new(QL_MISSING_SHARD, NULL, split,
					       "No results for shard %s of auditor id%s.",
					       phrase.text, key));
}

static void check_roster(struct ql_results *merged, const struct ql_roster *roster)
{
	const char *example = NULL;
	size_t count = 0;

	for (size_t i = 0; i < roster->count; i++) {
		const char *name = roster->members[i].name;

		if (json_object_get(merged->hosts, name))
			continue;
		json_object_set_new(merged->hosts, name,
				    json_pack("{ss ss ss}", "type", "host", "host", name, "verdict",
					      ql_verdict_name(QL_UNVERIFIABLE)));
		if (!count++)
			example = name;
	}
	if (count)
		ql_findings_put(merged->findings,
				ql_concern_new(QL_UNAUDITED, NULL, "",
					       "Hosts that are in no results: %zu, such as %s.",
					       count, example));
}

void ql_merge(struct ql_results *merged, const struct ql_roster *roster, const char *const *paths,
	      size_t count, ql_time after)
{
	struct merger merger = { merged, after, json_object() };
	struct ql_results part;
	struct ql_error error;
	const char *split;
	json_t *shards;

	for (size_t i = 0; i < count; i++) {
		ql_results_init(&part);
		if (ql_results_read(&part, paths[i], &error))
			take_part(&merger, &part, paths[i]);
		else
			ql_findings_put(merged->findings, ql_concern_of_error(NULL, &error));
		ql_results_free(&part);
	}
	json_object_foreach(merger.splits, split, shards)
		check_split(&merger, split, shards);
	check_roster(merged, roster);
	ql_results_settle(merged);
	json_decref(merger.splits);
}
