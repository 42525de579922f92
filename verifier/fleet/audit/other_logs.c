// SPDX-License-Identifier: MIT
#include "verifier/fleet/audit/other_logs.h"

#include <inttypes.h>
#include <string.h>

#include "common/base/array.h"
#include "common/format/file/seal.h"
#include "verifier/fleet/audit/attest.h"
#include "verifier/fleet/audit/breaks.h"
#include "verifier/fleet/audit/log_pass.h"
#include "verifier/fleet/audit/reading.h"
#include "verifier/fleet/audit/wording.h"

struct hearing {
	const struct ql_audit_run *run;
	struct ql_job *job;
	bool can_judge;
};

static int compare(const struct ql_job *job, const char *seal, const char *other)
{
	return ql_rank_compare(ql_rank_of(job->member, seal), ql_rank_of(job->member, other));
}

static const char *newest_of(const struct ql_log_state *log)
{
	return log->waiting_count ? log->waiting[log->waiting_count - 1].text : log->receipt;
}

static void note_heard(struct ql_job *job, struct ql_log_state *log, const char *seal, ql_time seen)
{
	if (compare(job, seal, newest_of(log)) <= 0 || compare(job, seal, log->receipt) <= 0)
		return;
	log->heard = QL_MAX(log->heard, seen);
	job->other_logs.has_sealed |= log->is_expected;
}

/* The oldest seals raise the alarm and the newest show a cut, so the middle gives way. */
static void keep_waiting(void *context, const char *name, const char *seal)
{
	const struct hearing *hearing = context;
	struct ql_job *job = hearing->job;
	struct ql_log_state *log = ql_log_state_for(&job->state.logs, name);
	ql_time seen = ql_seen_at(hearing->run, job, ql_stamp_of(seal));
	size_t at = log->waiting_count;

	for (size_t i = 0; i < log->waiting_count; i++)
		if (strcmp(log->waiting[i].text, seal) == 0)
			return;
	note_heard(job, log, seal, seen);
	for (; at && compare(job, seal, log->waiting[at - 1].text) < 0; at--)
		log->waiting[at] = log->waiting[at - 1];
	log->waiting[at] = (struct ql_waiting_seal){ ql_or_exit(strdup(seal)), seen };
	if (++log->waiting_count > QL_LOG_WITNESSED_KEPT)
		ql_log_state_forget_waiting(log, QL_LOG_WITNESSED_KEPT / 2);
}

/* Whether it is genuine is the verification's business. */
static bool look_for_judgeable(void *context, const char *text)
{
	struct hearing *hearing = context;
	const struct ql_log_state *log = NULL;
	struct ql_log_seal seal;

	if (ql_log_seal_parse(text, strlen(text), &seal) == QL_SEAL_WELL_FORMED)
		log = ql_log_state_get(&hearing->job->state.logs, seal.log);
	hearing->can_judge |= log && log->receipt && compare(hearing->job, text, log->receipt) <= 0;
	return true;
}

static bool must_read(const struct ql_audit_run *run, struct ql_job *job,
		      const struct ql_found_logs *found)
{
	struct hearing hearing = { run, job, false };

	return found->fingerprint != job->state.logs.fingerprint ||
	       !ql_spool_read(&run->witnessed, ql_pile_of(run, job->member, true),
			      look_for_judgeable, &hearing) ||
	       hearing.can_judge || run->options->full || run->options->until;
}

/* As ql_reading_completes_list(). */
static bool completes_lists(struct ql_job *job, struct ql_logs_reading *reading)
{
	bool any = false;

	for (size_t i = 0; i < reading->count; i++) {
		struct ql_log_reading *each = &reading->items[i];
		struct ql_log_state *log = ql_log_state_get(&job->state.logs, each->name);

		if (log && ql_breaks_add_to(&each->gate, log->breaks) &&
		    !ql_reading_news(job, each->name)) {
			ql_breaks_take(&log->breaks, &each->gate);
			any = true;
		}
	}
	return any;
}

static bool has_news(const struct ql_job *job)
{
	ql_each_finding(finding, &job->reading.findings)
		if (finding->log && !ql_finding_is_known(job, finding))
			return true;
	return false;
}

/* As ql_reading_put_off(): once, and only if the files changed while they were read. */
static void put_off(struct ql_job *job, const char *folder, const struct ql_found_logs *before,
		    struct ql_logs_reading *reading)
{
	struct ql_fleet_finding notice = ql_concern_new(
		QL_UNCHECKED, job->member->name, "other logs rewritten",
		"Its other logs changed while they were read, and seemed to have a finding. Audit again when the copying is done: what that audit finds will stand.");
	const struct ql_fleet_finding *last = ql_findings_get(&job->state.findings, notice.id);
	struct ql_found_logs after;
	struct ql_error ignored;

	if (!has_news(job) || (last && !last->has_ended))
		return;
	if (!ql_logs_find(&after, folder, &ignored) || after.fingerprint != before->fingerprint) {
		ql_logs_drop_findings(job);
		ql_logs_reading_free(reading);
		reading->failed = true;
		ql_findings_put(&reading->problems, notice);
	}
	ql_found_logs_free(&after);
}

/* The receipt never moves back. */
static void follow_log(const struct ql_audit_run *run, struct ql_job *job, struct ql_log_state *log,
		       struct ql_log_reading *reading)
{
	const struct ql_position *end = &reading->through;
	int proof_order =
		ql_rank_compare(ql_rank_at(job->member, end->id, end->stream, end->segment),
				ql_rank_of(job->member, log->receipt));

	if (reading->has_end && (proof_order >= 0 || !log->proven)) {
		log->proven = proof_order ? ql_seen_at(run, job, end->time) :
					    QL_MAX(log->proven, log->advanced);
		log->proven_through = end->time;
	}
	if (compare(job, reading->last_seal, log->receipt) > 0) {
		log->advanced = ql_seen_at(run, job, reading->last.time);
		note_heard(job, log, reading->last_seal, log->advanced);
		log->receipt = reading->last_seal;
	}
	/* A folder that has moved leaves its old place free for another. */
	log->folder = reading->folder;
	log->is_absent = false;
	ql_breaks_take(&log->breaks, &reading->gate);
}

static void follow_logs(const struct ql_audit_run *run, struct ql_job *job,
			struct ql_logs_reading *reading)
{
	for (size_t i = 0; i < reading->count; i++)
		ql_log_state_for(&job->state.logs, reading->items[i].name)->is_expected = true;
	ql_each_log(log, &job->state.logs)
		log->is_absent |= log->is_expected && !reading->failed;
	job->other_logs.is_shut = reading->failed;
	for (size_t i = 0; i < reading->count; i++) {
		struct ql_log_reading *each = &reading->items[i];

		if (!each->last_seal)
			continue;
		job->other_logs.is_shut |= !each->gate.is_open;
		follow_log(run, job, ql_log_state_for(&job->state.logs, each->name), each);
	}
	ql_each_finding(problem, &reading->problems)
		ql_findings_put(&job->other_logs.problems, *problem);
	job->reading.records += reading->records;
	if (reading->uncovered.count)
		job->reading.uncovered = reading->uncovered;
}

static void forget_judged(struct ql_job *job, const struct ql_logs_reading *reading)
{
	for (size_t i = 0; i < reading->count; i++) {
		struct ql_log_state *log =
			ql_log_state_for(&job->state.logs, reading->items[i].name);

		while (reading->items[i].last_seal && log->waiting_count &&
		       compare(job, log->waiting[0].text, log->receipt) <= 0)
			ql_log_state_forget_waiting(log, 0);
	}
}

static void fail(struct ql_job *job, const struct ql_error *error)
{
	ql_findings_put(&job->other_logs.problems, ql_concern_of_error(job->member->name, error));
	job->other_logs.is_shut = true;
}

static void keep_witnessed(struct ql_audit_run *run, struct ql_job *job)
{
	struct hearing hearing = { run, job, false };
	struct ql_error error;

	if (!ql_spool_holds(&run->witnessed, ql_pile_of(run, job->member, true)) ||
	    ql_logs_each_witnessed(run, job, keep_waiting, &hearing))
		return;
	run->must_reread_witnesses = true;
	ql_error_set(&error, "run `quicklog verify` on one of them, with the witness",
		     "the witnesses' seals of its other logs could not be checked");
	fail(job, &error);
}

void ql_other_logs_audit(struct ql_audit_run *run, struct ql_job *job, const char *folder)
{
	struct ql_logs_reading reading = { 0 };
	struct ql_found_logs found;
	struct ql_error error;

	if (!ql_logs_find(&found, folder, &error)) {
		fail(job, &error);
	} else if (!found.fingerprint || must_read(run, job, &found)) {
		reading = ql_logs_pass(run, job, folder, &found);
		if (completes_lists(job, &reading)) {
			ql_logs_reading_free(&reading);
			reading = ql_logs_pass(run, job, folder, &found);
		}
		put_off(job, folder, &found, &reading);
		follow_logs(run, job, &reading);
	}
	keep_witnessed(run, job);
	forget_judged(job, &reading);
	job->state.logs.fingerprint = job->other_logs.is_shut ? 0 : found.fingerprint;
	ql_logs_reading_free(&reading);
	ql_found_logs_free(&found);
}

static void add_condition(struct ql_job *job, const struct ql_log_state *log,
			  struct ql_fleet_finding finding)
{
	struct ql_phrase subject;

	finding.log = log->name;
	finding.id = ql_finding_id(
		finding.host, finding.kind,
		ql_say(ql_phrase_reset(&subject), "%s %" PRIx64, log->name, finding.id));
	ql_findings_put(&job->reading.conditions, finding);
}

static void check_behind(const struct ql_audit_run *run, struct ql_job *job,
			 const struct ql_log_state *log)
{
	const struct ql_waiting_seal *oldest = NULL, *newest = NULL;

	for (size_t i = 0; i < log->waiting_count; i++)
		if (ql_is_overdue(run, log->waiting[i].seen) &&
		    compare(job, log->waiting[i].text, log->receipt) > 0) {
			newest = &log->waiting[i];
			oldest = oldest ? oldest : newest;
		}
	if (oldest)
		add_condition(job, log,
			      ql_word_behind(job->member->name, oldest->text, oldest->seen,
					     newest->text));
}

void ql_other_logs_settle(const struct ql_audit_run *run, struct ql_job *job, bool is_retired)
{
	const char *host = job->member->name;

	ql_each_finding(problem, &job->other_logs.problems)
		ql_findings_put(&job->reading.conditions, *problem);
	ql_each_log(log, &job->state.logs) {
		if (!log->is_expected)
			continue;
		check_behind(run, job, log);
		if (is_retired)
			continue;
		if (log->is_absent)
			add_condition(job, log,
				      ql_concern_new(QL_ABSENT, host,
						     log->receipt ? log->receipt : "",
						     "The archive holds no seal of this log."));
		else if (log->receipt &&
			 (!log->proven || log->advanced > log->proven + run->options->grace))
			add_condition(job, log, ql_word_open_end(host, log->proven));
	}
}

struct ql_log_state ql_other_logs_overall(const struct ql_host_state *state)
{
	struct ql_log_state all = { 0 };

	ql_each_log(log, &state->logs) {
		if (!log->receipt)
			continue;
		all.heard = QL_MAX(all.heard, log->heard);
		all.proven_through = all.is_expected ?
					     QL_MIN(all.proven_through, log->proven_through) :
					     log->proven_through;
		all.is_expected = true;
	}
	return all;
}
