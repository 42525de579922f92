// SPDX-License-Identifier: MIT
#include "verifier/fleet/audit/audit.h"

#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>

#include "common/base/file.h"
#include "verifier/fleet/audit/decisions.h"
#include "verifier/fleet/audit/host_status.h"
#include "verifier/fleet/audit/pass.h"
#include "verifier/fleet/audit/strangers.h"
#include "verifier/fleet/audit/witnesses.h"
#include "verifier/fleet/collect/collected.h"

#define WITNESS_BYTES_IN_MEMORY (64U << 20)

/* Moves the jobs for which the test holds to the front. Returns how many they are. */
static size_t choose(const struct ql_audit_run *run, struct ql_job **jobs, size_t count,
		     bool (*test)(const struct ql_audit_run *, const struct ql_job *))
{
	size_t chosen = 0;

	for (size_t i = 0; i < count; i++) {
		struct ql_job *job = jobs[i];

		if (test(run, job)) {
			jobs[i] = jobs[chosen];
			jobs[chosen++] = job;
		}
	}
	return chosen;
}

static bool is_back(const struct ql_audit_run *run, const struct ql_job *job)
{
	return run->options->is_combined && !job->state.is_active && job->state.bookmark.head &&
	       !job->state.needs_whole && !job->reading.failed && !ql_reading_is_anchored(run, job);
}

static bool is_unsettled(const struct ql_audit_run *run, const struct ql_job *job)
{
	return !ql_reading_is_anchored(run, job) || ql_reading_is_doubtful(job);
}

static bool is_unsettled_or_alarming(const struct ql_audit_run *run, const struct ql_job *job)
{
	return is_unsettled(run, job) || ql_reading_raises_alarm(run, job);
}

static bool any_advances(struct ql_job *const *jobs, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (ql_reading_advances(jobs[i]))
			return true;
	return false;
}

static void read_whole(struct ql_audit_run *run, const char *path, struct ql_job **jobs,
		       size_t count)
{
	struct ql_snapshot before = ql_snapshot_take(path);
	enum ql_stir stir;

	ql_pass(run, path, jobs, count, QL_FROM_START);
	stir = ql_stir_since(&before, path);
	for (size_t i = 0; i < count; i++)
		ql_reading_put_off(run, jobs[i], stir);
	ql_snapshot_free(&before);
}

static bool any_has_bookmark(struct ql_job *const *jobs, size_t count, enum ql_reach reach)
{
	for (size_t i = 0; i < count; i++)
		if (ql_bookmark_counts(&jobs[i]->state, reach))
			return true;
	return false;
}

/*
 * Bookmarks only save work. Whatever would accuse a host is first confirmed by reading its logs
 * from their start, as `verify` does; and where nothing new was found, it may lie in other files.
 */
static void read_logs(struct ql_audit_run *run, const char *path, struct ql_job **jobs,
		      size_t count)
{
	enum ql_reach reach = run->options->is_combined ? QL_FROM_ACTIVE : QL_FROM_BOOKMARKS;
	json_t *strangers;
	size_t again;

	if (run->options->full || (run->options->is_combined && run->is_first) ||
	    (count == 1 && jobs[0]->state.needs_whole) || !any_has_bookmark(jobs, count, reach)) {
		read_whole(run, path, jobs, count);
		return;
	}
	strangers = run->options->is_combined ? json_copy(run->strangers) : NULL;
	ql_pass(run, path, jobs, count, reach);
	again = choose(run, jobs, count, is_back);
	if (again)
		ql_pass(run, path, jobs, again, QL_FROM_BOOKMARKS);
	again = choose(run, jobs, count,
		       any_advances(jobs, count) ? is_unsettled : is_unsettled_or_alarming);
	/* A wrong bookmark lands inside a line, and its rest looks like a node of its own. */
	if (again && strangers) {
		json_object_clear(run->strangers);
		json_object_update(run->strangers, strangers);
	}
	/* For all jobs: it costs the same, and the bookmarks may have misled the others too. */
	if (again)
		read_whole(run, path, jobs, count);
	json_decref(strangers);
}

static bool conclude(struct ql_audit_run *run, struct ql_job *job, struct ql_error *error)
{
	ql_host_status_settle(run, job);
	return ql_state_folder_put_host(&run->store, job->member->name,
					ql_host_state_pack(&job->state, job->member->name), error);
}

static bool start_job(struct ql_audit_run *run, struct ql_job *job, const struct ql_member *member)
{
	struct ql_error error;

	*job = (struct ql_job){ .member = member };
	if (ql_host_state_load(&job->state, run->options->state, member->name, &error)) {
		ql_host_state_clamp(&job->state, run->options->now);
		return true;
	}
	run->must_reread_witnesses = true;
	ql_host_status_refuse(run, job, &error);
	return false;
}

static void free_job(struct ql_job *job)
{
	ql_host_state_free(&job->state);
	ql_reading_free(&job->reading);
}

static bool find_folder(char path[PATH_MAX], const char *archive, const char *name,
			struct ql_error *error)
{
	if (strcmp(name, ".") == 0 || strcmp(name, "..") == 0)
		return ql_fail(error, "enrol the host under another name",
			       "no folder can be called '%s'", name);
	return ql_path_join(path, archive, name) ||
	       ql_fail(error, NULL, "cannot read %s/%s: %m", archive, name);
}

/* Only the host's last line can answer, so an answer from before a new enrolment proves nothing. */
static bool is_superseded(const struct ql_member *member, const char *answer)
{
	uint64_t line = ql_rank_of(member, answer).line;

	return line && line <= member->last->number;
}

/* A nonce proves an end once. Later its answer lies before the bookmark, or is pruned. */
static bool take_nonce(struct ql_job *job, const char *folder, struct ql_error *error)
{
	struct ql_collected collected;
	char path[PATH_MAX];
	struct stat status;

	if (!ql_path_join(path, folder, QL_COLLECTED_NAME) || stat(path, &status))
		return true;
	if (!S_ISREG(status.st_mode))
		return ql_fail(error, "remove it from the archive", "%s is not a regular file",
			       path);
	if (!ql_collected_read(folder, &collected, error))
		return false;
	if (collected.present && strcmp(collected.nonce, job->state.nonce) != 0 &&
	    !is_superseded(job->member, collected.seal.text))
		memcpy(job->nonce, collected.nonce, sizeof(job->nonce));
	return true;
}

static bool audit_folder(struct ql_audit_run *run, struct ql_job *job, struct ql_error *error)
{
	const char *name = job->member->name;
	struct ql_error fault;
	char path[PATH_MAX];

	if (!find_folder(path, run->options->archive, name, &fault)) {
		ql_host_status_refuse(run, job, &fault);
		return true;
	}
	if (!take_nonce(job, path, &fault))
		ql_findings_put(run->results->findings, ql_concern_of_error(name, &fault));
	read_logs(run, path, &job, 1);
	return conclude(run, job, error);
}

static bool audit_folders(struct ql_audit_run *run, struct ql_error *error)
{
	struct ql_job job;
	bool ok = true;

	for (size_t i = 0; ok && i < run->roster.count; i++) {
		if (!run->roster.members[i].is_ours)
			continue;
		if (start_job(run, &job, &run->roster.members[i]))
			ok = audit_folder(run, &job, error);
		free_job(&job);
	}
	return ok;
}

static bool save_shard(const struct ql_audit_run *run, json_t *marks, struct ql_error *error)
{
	return ql_state_folder_save(run->options->state, "shards", run->shard_name,
				    json_pack("{si sO sO sO}", "version", QL_FLEET_VERSION,
					      "witnesses", marks, "strangers", run->strangers,
					      "nodes", run->nodes),
				    error);
}

/* The bookmarks are about to pass their lines. A first run that is killed starts over anyway. */
static bool save_strangers(const struct ql_audit_run *run, struct ql_error *error)
{
	return run->is_first || !json_object_size(run->strangers) ||
	       save_shard(run, run->old_marks, error);
}

static bool audit_together(struct ql_audit_run *run, struct ql_job **jobs, size_t count,
			   struct ql_error *error)
{
	bool ok, has_news;

	read_logs(run, run->options->archive, jobs, count);
	ok = save_strangers(run, error);
	has_news = any_advances(jobs, count);
	for (size_t i = 0; ok && i < count; i++) {
		if (has_news)
			jobs[i]->state.is_active = ql_reading_advances(jobs[i]);
		ok = conclude(run, jobs[i], error);
	}
	return ok;
}

static bool audit_combined(struct ql_audit_run *run, struct ql_error *error)
{
	struct ql_job *all = calloc(run->roster.count, sizeof(*all));
	struct ql_job **jobs = calloc(run->roster.count, sizeof(void *));
	bool ok = (all && jobs) || ql_fail(error, NULL, "out of memory"), has_key = false;
	size_t count = 0;

	for (size_t i = 0; ok && i < run->roster.count; i++) {
		const struct ql_member *member = &run->roster.members[i];

		has_key |= member->has_key;
		if (member->is_ours && start_job(run, &all[count], member)) {
			jobs[count] = &all[count];
			count++;
		} else {
			free_job(&all[count]);
		}
	}
	ok = ok && (!has_key || audit_together(run, jobs, count, error));
	while (count)
		free_job(&all[--count]);
	free(jobs);
	free(all);
	return ok;
}

/* Other keys or another split mean other hosts, which have not had the witnesses' seals. */
static void name_shard(char out[QL_SHARD_NAME_SIZE], const struct ql_audit_options *options)
{
	uint64_t keys = 0;

	for (size_t i = 0; i < options->key_count; i++)
		keys += ql_digest(&options->keys[i].public, sizeof(options->keys[i].public));
	snprintf(out, QL_SHARD_NAME_SIZE, "%" PRIu64 "-of-%" PRIu64 "-%016" PRIx64,
		 options->shard.number, options->shard.count, keys);
}

static json_t *object_in(const json_t *file, const char *key)
{
	json_t *object = json_object_get(file, key);

	return json_is_object(object) ? json_deep_copy(object) : json_object();
}

/* Without the file, all is read again. */
static void load_shard(struct ql_audit_run *run)
{
	struct ql_error ignored;
	json_t *file;

	name_shard(run->shard_name, run->options);
	ql_state_folder_load(run->options->state, "shards", run->shard_name, &file, &ignored);
	run->strangers = object_in(file, "strangers");
	run->nodes = object_in(file, "nodes");
	/* A newcomer's seals were passed over while it was a stranger. */
	run->is_first = ql_strangers_welcome(run) || !file;
	run->old_marks = object_in(run->is_first ? NULL : file, "witnesses");
	json_decref(file);
}

static void describe(const struct ql_audit_run *run)
{
	const struct ql_audit_options *options = run->options;
	json_t *keys = json_array();
	char text[QL_ID_TEXT_SIZE];
	uint8_t id[QL_ID_BYTES];

	for (size_t i = 0; i < options->key_count; i++) {
		ql_key_id(&options->keys[i].public, id);
		json_array_append_new(keys, json_string(ql_id_text(text, id)));
	}
	json_array_append_new(run->results->audits,
			      json_pack("{ss si so sI sI so sb sI sI}", "type", "audit", "version",
					QL_FLEET_VERSION, "started", ql_json_time(options->now),
					"shard", (json_int_t)options->shard.number, "shards",
					(json_int_t)options->shard.count, "keys", keys, "full",
					options->full, "log_bytes", (json_int_t)run->log_bytes,
					"witness_bytes", (json_int_t)run->witness_bytes));
}

static bool publish(struct ql_audit_run *run, struct ql_error *error)
{
	char path[PATH_MAX];

	ql_strangers_report(run);
	ql_apply_acceptances(run->options->state, run->results->findings);
	describe(run);
	ql_results_settle(run->results);
	return ql_state_folder_path(path, run->options->state, "results", run->shard_name, error) &&
	       ql_results_save(run->results, ql_results_write, path, error);
}

/*
 * The witnesses are read before the logs, which then hold their seals even if they are live. Their
 * marks are saved after every host, so that a run that is killed passes no seal over.
 */
static bool audit_shard(struct ql_audit_run *run, struct ql_error *error)
{
	load_shard(run);
	ql_witnesses_gather(run);
	/* If a host cannot take its seals, it is owed all that this run has read. */
	if (run->options->full)
		json_object_clear(run->old_marks);
	return (run->options->is_combined ? audit_combined : audit_folders)(run, error) &&
	       ql_state_folder_flush(&run->store, error) &&
	       save_shard(run, run->must_reread_witnesses ? run->old_marks : run->witness_marks,
			  error) &&
	       publish(run, error);
}

bool ql_audit(const struct ql_audit_options *options, struct ql_results *results,
	      struct ql_error *error)
{
	struct ql_audit_run run = { .options = options, .results = results };
	bool ok = ql_roster_load(&run.roster, options->hosts_path, error) &&
		  ql_state_folder_open(&run.store, options->state, options->keys,
				       options->key_count, options->shard, error) &&
		  (ql_spool_init(&run.witnessed, run.roster.count, options->state,
				 WITNESS_BYTES_IN_MEMORY) ||
		   ql_fail(error, NULL, "out of memory"));

	if (ok) {
		ql_roster_assign(&run.roster, options->keys, options->key_count, options->shard);
		ok = audit_shard(&run, error);
	}
	json_decref(run.witness_marks);
	json_decref(run.old_marks);
	json_decref(run.strangers);
	json_decref(run.nodes);
	ql_spool_free(&run.witnessed);
	ql_state_folder_close(&run.store);
	ql_roster_free(&run.roster);
	return ok;
}
