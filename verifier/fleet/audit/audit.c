// SPDX-License-Identifier: MIT
#include "verifier/fleet/audit/audit.h"

#include <inttypes.h>
#include <string.h>

#include "common/base/file.h"
#include "verifier/fleet/audit/collection.h"
#include "verifier/fleet/audit/decisions.h"
#include "verifier/fleet/audit/host_status.h"
#include "verifier/fleet/audit/other_logs.h"
#include "verifier/fleet/audit/pass.h"
#include "verifier/fleet/audit/reading.h"
#include "verifier/fleet/audit/strangers.h"
#include "verifier/fleet/audit/witnesses.h"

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

static bool any_completes_list(struct ql_job *const *jobs, size_t count)
{
	bool any = false;

	for (size_t i = 0; i < count; i++)
		any |= ql_reading_completes_list(jobs[i]);
	return any;
}

static void read_whole(struct ql_audit_run *run, const char *path, struct ql_job **jobs,
		       size_t count)
{
	struct ql_snapshot before = ql_snapshot_take(path);
	enum ql_stir stir;

	ql_pass(run, path, jobs, count, QL_FROM_START);
	if (any_completes_list(jobs, count))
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

static void copy_findings(struct ql_findings *to, const struct ql_findings *from)
{
	ql_findings_free(to);
	ql_each_finding(finding, from)
		ql_findings_put(to, *finding);
}

/*
 * Bookmarks only save work. Whatever would accuse a host is first confirmed by reading its logs
 * from their start, as `verify` does; and where nothing new was found, it may lie in other files.
 */
static void read_logs(struct ql_audit_run *run, const char *path, struct ql_job **jobs,
		      size_t count)
{
	enum ql_reach reach = run->options->is_combined ? QL_FROM_ACTIVE : QL_FROM_BOOKMARKS;
	struct ql_findings strangers = { 0 };
	size_t again;

	if (run->options->full || (run->options->is_combined && run->is_first) ||
	    (count == 1 && jobs[0]->state.needs_whole) || !any_has_bookmark(jobs, count, reach)) {
		read_whole(run, path, jobs, count);
		return;
	}
	if (run->options->is_combined)
		copy_findings(&strangers, &run->shard.strangers);
	ql_pass(run, path, jobs, count, reach);
	again = choose(run, jobs, count, is_back);
	if (again)
		ql_pass(run, path, jobs, again, QL_FROM_BOOKMARKS);
	again = choose(run, jobs, count,
		       any_advances(jobs, count) ? is_unsettled : is_unsettled_or_alarming);
	/* A wrong bookmark lands inside a line, and its rest looks like a node of its own. */
	if (again && run->options->is_combined)
		copy_findings(&run->shard.strangers, &strangers);
	/* For all jobs: it costs the same, and the bookmarks may have misled the others too. */
	if (again)
		read_whole(run, path, jobs, count);
	ql_findings_free(&strangers);
}

static bool conclude(struct ql_audit_run *run, struct ql_job *job, struct ql_error *error)
{
	ql_host_status_settle(run, job);
	return ql_host_state_save(&job->state, &run->store, job->member->name, error);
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
	ql_findings_free(&job->notes);
	ql_findings_free(&job->other_logs.problems);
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

static bool audit_folder(struct ql_audit_run *run, struct ql_job *job, struct ql_error *error)
{
	const char *name = job->member->name;
	struct ql_error fault;
	char path[PATH_MAX];

	if (!find_folder(path, run->options->archive, name, &fault)) {
		ql_host_status_refuse(run, job, &fault);
		return true;
	}
	ql_collection_take(run, job, path);
	read_logs(run, path, &job, 1);
	ql_other_logs_audit(run, job, path);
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
		run->options->progress(run->options->progress_context, i + 1, run->roster.count);
	}
	return ok;
}

static bool save_shard(const struct ql_audit_run *run, struct ql_error *error)
{
	return ql_shard_state_save(&run->shard, run->options->state, run->shard_name, error);
}

/* The bookmarks are about to pass their lines. A first run that is killed starts over anyway. */
static bool save_strangers(const struct ql_audit_run *run, struct ql_error *error)
{
	return run->is_first || !run->shard.strangers.count || save_shard(run, error);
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

static void load_shard(struct ql_audit_run *run)
{
	run->is_first = !ql_shard_state_load(&run->shard, run->options->state, run->shard_name);
	/* A newcomer's seals were passed over while it was a stranger. */
	run->is_first |= ql_strangers_welcome(run);
	if (run->is_first || run->options->full)
		ql_marks_free(&run->shard.marks);
}

static void describe(const struct ql_audit_run *run)
{
	const struct ql_audit_options *options = run->options;
	char text[QL_ID_TEXT_SIZE];
	uint8_t id[QL_ID_BYTES];
	struct ql_phrase keys;

	ql_phrase_reset(&keys);
	for (size_t i = 0; i < options->key_count; i++) {
		ql_key_id(&options->keys[i].public, id);
		ql_say_item(&keys, ql_id_text(text, id));
	}
	ql_results_add_part(run->results, (struct ql_audit_part){
						  .started = options->now,
						  .shard = options->shard.number,
						  .shards = options->shard.count,
						  .keys = ql_list(&keys),
						  .full = options->full,
						  .log_bytes = run->log_bytes,
						  .witness_bytes = run->witness_bytes,
					  });
}

static bool publish(struct ql_audit_run *run, struct ql_error *error)
{
	char path[PATH_MAX];

	ql_strangers_report(run);
	ql_apply_acceptances(run->options->state, &run->results->findings);
	ql_apply_acceptances(run->options->state, &run->alerts->ended);
	ql_results_settle(run->results);
	describe(run);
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
	if (!(run->options->is_combined ? audit_combined : audit_folders)(run, error) ||
	    !ql_state_folder_flush(&run->store, error))
		return false;
	/* If a host could not take its seals, it is owed all that this run has read. */
	if (!run->must_reread_witnesses) {
		ql_marks_free(&run->shard.marks);
		run->shard.marks = run->new_marks;
		run->new_marks = (struct ql_marks){ 0 };
	}
	return save_shard(run, error) && publish(run, error);
}

bool ql_audit(const struct ql_audit_options *options, struct ql_results *results,
	      struct ql_alerts *alerts, struct ql_error *error)
{
	struct ql_audit_run run = { .options = options, .results = results, .alerts = alerts };
	bool ok;

	name_shard(run.shard_name, options);
	ok = ql_roster_load(&run.roster, options->hosts_path, error) &&
	     ql_state_folder_open(&run.store, options->state, options->keys, options->key_count,
				  options->shard, options->waits, error) &&
	     ql_alerts_open(alerts, options->state, run.shard_name, error) &&
	     (ql_spool_init(&run.witnessed, 2 * run.roster.count, options->state,
			    WITNESS_BYTES_IN_MEMORY) ||
	      ql_fail(error, NULL, "out of memory"));
	if (ok) {
		ql_roster_assign(&run.roster, options->keys, options->key_count, options->shard);
		ok = audit_shard(&run, error);
	}
	ql_marks_free(&run.new_marks);
	ql_shard_state_free(&run.shard);
	ql_spool_free(&run.witnessed);
	ql_state_folder_close(&run.store);
	ql_roster_free(&run.roster);
	return ok;
}
