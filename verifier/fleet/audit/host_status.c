// SPDX-License-Identifier: MIT
#include "verifier/fleet/audit/host_status.h"

#include <string.h>

#include "common/base/array.h"
#include "verifier/fleet/audit/breaks.h"
#include "verifier/fleet/audit/decisions.h"
#include "verifier/fleet/audit/other_logs.h"
#include "verifier/fleet/audit/reading.h"
#include "verifier/fleet/audit/wording.h"
#include "verifier/fleet/report/tally.h"

#define AHEAD_KEPT 32U

static struct ql_rank rank_at(const struct ql_job *job, const struct ql_position *position)
{
	return ql_rank_at(job->member, position->id, position->stream, position->segment);
}

static int compare_to_seal(const struct ql_job *job, struct ql_rank rank, const char *seal)
{
	return ql_rank_compare(rank, ql_rank_of(job->member, seal));
}

static int compare_to_receipt(const struct ql_job *job, const struct ql_position *position)
{
	return compare_to_seal(job, rank_at(job, position), job->state.receipt.text);
}

bool ql_reading_is_anchored(const struct ql_audit_run *run, const struct ql_job *job)
{
	const struct ql_reading *reading = &job->reading;
	const struct ql_host_state *state = &job->state;

	if (reading->is_whole)
		return true;
	if (reading->failed || state->needs_whole)
		return false;
	if (reading->is_present)
		return reading->has_start &&
		       (!state->receipt.text[0] || compare_to_receipt(job, &reading->first) <= 0);
	/* The part of a combined log that was read may begin after a quiet host's last seal. */
	return run->options->is_combined && !(state->is_active && state->bookmark.head) &&
	       !reading->has_due_witness;
}

/* NULL also for one that has ended. */
static struct ql_fleet_finding *standing(const struct ql_job *job, uint64_t id)
{
	struct ql_fleet_finding *known = ql_findings_get(&job->state.findings, id);

	return known && !known->has_ended ? known : NULL;
}

bool ql_reading_is_doubtful(const struct ql_job *job)
{
	if (job->reading.is_whole)
		return false;
	ql_each_finding(finding, &job->reading.findings)
		if (finding->class != QL_INCOMPLETE && !ql_finding_is_known(job, finding))
			return true;
	if (job->reading.is_present && !job->reading.gate.is_open && !ql_reading_news(job, NULL))
		return true;
	return job->reading.has_late_witness || job->reading.has_gap_between_files ||
	       job->reading.has_undiagnosed;
}

bool ql_reading_advances(const struct ql_job *job)
{
	return !job->reading.failed && job->reading.is_present &&
	       compare_to_receipt(job, &job->reading.last) > 0;
}

/* The alarms are raised once the grace has run out, so each is new only in that one run. */
static bool runs_out_now(const struct ql_audit_run *run, const struct ql_job *job, ql_time since)
{
	return since && ql_is_overdue(run, since) &&
	       since + run->options->grace >= job->state.checked;
}

bool ql_reading_raises_alarm(const struct ql_audit_run *run, const struct ql_job *job)
{
	const struct ql_ahead *oldest = job->state.ahead_count ? job->state.ahead : NULL;
	bool leads_for_long = false;

	for (size_t i = 0; i < job->reading.lead_count; i++)
		leads_for_long |= job->reading.leads[i].is_overdue;
	return !job->reading.is_whole &&
	       (runs_out_now(run, job, job->state.heard) ||
		(oldest ? runs_out_now(run, job, oldest->seen) : leads_for_long));
}

static void take_list(struct ql_job *job)
{
	ql_breaks_take(&job->state.breaks, &job->reading.gate);
	job->state.lacks_list &= !job->reading.is_whole;
}

bool ql_reading_completes_list(struct ql_job *job)
{
	if (job->reading.failed || ql_reading_news(job, NULL) ||
	    !ql_breaks_add_to(&job->reading.gate, job->state.breaks))
		return false;
	take_list(job);
	return true;
}

/* Never twice in a row: a host can make its own logs look as if they were being copied. */
void ql_reading_put_off(struct ql_audit_run *run, struct ql_job *job, enum ql_stir stir)
{
	struct ql_reading *reading = &job->reading;
	const struct ql_fleet_finding *news = stir == QL_STILL ? NULL : ql_reading_news(job, NULL);
	struct ql_fleet_finding notice;

	/* A file that is copied over itself grows too, but from before the receipt. */
	if (!news || (stir == QL_GROWN && compare_to_receipt(job, &reading->last) >= 0))
		return;
	notice = ql_concern_new(
		QL_UNCHECKED, job->member->name, "rewritten",
		"Its logs were being rewritten, and seemed to have a finding (%s). Audit again when the copying is done: what that audit finds will stand.",
		news->kind);
	if (standing(job, notice.id))
		return;
	ql_findings_put(&reading->conditions, notice);
	ql_findings_free(&reading->findings);
	reading->failed = true;
	run->must_reread_witnesses = true;
}

/*
 * A finding never becomes lighter: only an operator can say that it is harmless. Its changes are
 * counted, so that an acceptance does not come back into force when it shrinks to what it once was.
 */
static void keep(const struct ql_audit_run *run, struct ql_job *job,
		 struct ql_fleet_finding finding)
{
	struct ql_fleet_finding *known = standing(job, finding.id);
	bool has_changed = known && (known->detail != finding.detail || finding.has_grown);

	finding.first_seen = known && known->first_seen ? known->first_seen : run->options->now;
	if (known && !finding.breaks)
		finding.breaks = known->breaks;
	if (known && known->is_lasting)
		finding.changes = known->changes += has_changed;
	if (!known || !known->is_lasting ||
	    (has_changed && ql_worse_verdict(finding.class, known->class) == finding.class)) {
		ql_findings_put(&job->state.findings, finding);
		return;
	}
	known->detail = finding.detail;
	known->breaks = finding.breaks;
	/* Its file may have been rotated since. */
	if (finding.where)
		known->where = finding.where;
}

static void add_lasting(struct ql_job *job, struct ql_fleet_finding finding)
{
	finding.is_lasting = true;
	ql_findings_put(&job->reading.findings, finding);
}

static void insert_ahead(struct ql_job *job, const struct ql_lead *lead)
{
	size_t at = job->state.ahead_count;

	for (; at; at--) {
		const char *seal = job->state.ahead[at - 1].seal.text;

		if (strcmp(seal, lead->seal.text) == 0)
			return;
		if (compare_to_seal(job, lead->rank, seal) > 0)
			break;
	}
	if (at == job->state.ahead_count)
		job->state.heard = QL_MAX(job->state.heard, lead->seen);
	ql_ahead_insert(&job->state, at, &(struct ql_ahead){ lead->seal, lead->seen });
}

/*
 * Of the seals that lead the logs, the newest of each stream is enough: the seals before it cannot
 * be absent unnoticed once it is there.
 */
static void follow_witnesses(struct ql_job *job)
{
	struct ql_rank receipt = ql_rank_of(job->member, job->state.receipt.text);
	struct ql_host_state *state = &job->state;

	for (size_t i = 0; i < job->reading.lead_count; i++)
		insert_ahead(job, &job->reading.leads[i]);
	while (!job->reading.failed && state->ahead_count &&
	       compare_to_seal(job, receipt, state->ahead[0].seal.text) >= 0)
		ql_ahead_remove(state, 0);
	while (state->ahead_count > AHEAD_KEPT)
		ql_ahead_remove(state, AHEAD_KEPT / 2);
}

static void check_retention(const struct ql_audit_run *run, struct ql_job *job)
{
	const struct ql_audit_options *options = run->options;
	struct ql_host_state *state = &job->state;
	ql_time from = job->reading.is_present ? job->reading.first.time : 0;
	ql_time removed_through = from ? from : ql_stamp_of(state->receipt.text);
	struct ql_phrase before, after;

	if (options->keep && state->held_from && (!from || from > state->held_from) &&
	    removed_through + options->keep > options->now) {
		ql_say_minute(ql_phrase_reset(&before), state->held_from);
		ql_say_rfc3339(ql_phrase_reset(&after), removed_through);
		add_lasting(job,
			    ql_concern_new(
				    QL_PRUNED, job->member->name, after.text,
				    "Logs were removed before their time: those from %s up to %s.",
				    before.text, after.text));
	}
	state->held_from = from;
}

/* The receipt never moves back. If the logs do not reach it, they get no bookmark either. */
static void follow_logs(const struct ql_audit_run *run, struct ql_job *job)
{
	const struct ql_reading *reading = &job->reading;
	struct ql_host_state *state = &job->state;
	int order = compare_to_receipt(job, &reading->last);
	int proof_order = compare_to_receipt(job, &reading->through);
	/* An answer was made after its nonce, however far the host's clock is behind. */
	ql_time earliest = reading->has_answer ? job->asked : 0;

	if (reading->has_end && (proof_order > 0 || !state->proven)) {
		state->proven = ql_seen_at(run, job, QL_MAX(reading->through.time, earliest));
		state->proven_through = reading->through.time;
	} else if (reading->has_end && !proof_order) {
		state->proven = QL_MAX(state->proven, state->advanced);
		state->proven_through = reading->through.time;
	}
	if (order > 0) {
		state->receipt = reading->last_seal;
		state->advanced = ql_seen_at(run, job, QL_MAX(reading->last.time, earliest));
		state->heard = QL_MAX(state->heard, state->advanced);
	}
	take_list(job);
	if (order < 0 || !reading->has_open_lapse)
		state->bookmark = order >= 0 ? reading->bookmark : (struct ql_bookmark){ 0 };
	for (size_t i = 0; i < reading->lapses.count; i++)
		ql_lapse_list_put(&state->lapses, reading->lapses.items[i]);
	if (job->nonce[0])
		memcpy(state->nonce, job->nonce, sizeof(state->nonce));
	for (size_t i = 0; i < reading->streams.count; i++)
		ql_stream_ends_note(&state->streams, reading->streams.items[i]);
}

static void follow_reading(const struct ql_audit_run *run, struct ql_job *job)
{
	const struct ql_reading *reading = &job->reading;
	struct ql_host_state *state = &job->state;

	state->needs_whole = reading->failed;
	if (reading->failed)
		return;
	/* No news stands for what keeps the gate shut, so the bookmark must not pass it. */
	state->needs_whole =
		reading->is_present && !reading->gate.is_open && !ql_reading_news(job, NULL);
	if (reading->is_whole) {
		check_retention(run, job);
		state->is_absent = !reading->is_present;
		state->bookmark = (struct ql_bookmark){ 0 };
		if (!run->lacks_witnesses && (run->options->full || !state->checked))
			state->full_check = run->options->now;
	}
	if (!reading->is_present)
		return;
	state->is_absent = false;
	if (!state->held_from)
		state->held_from = reading->first.time;
	if (!state->receipt.text[0] && !state->full_check && !run->lacks_witnesses)
		state->full_check = run->options->now;
	follow_logs(run, job);
}

static void check_behind(const struct ql_audit_run *run, struct ql_job *job)
{
	const struct ql_ahead *oldest = NULL, *newest = NULL;

	for (size_t i = 0; i < job->state.ahead_count; i++)
		if (ql_is_overdue(run, job->state.ahead[i].seen)) {
			newest = &job->state.ahead[i];
			oldest = oldest ? oldest : newest;
		}
	if (oldest)
		ql_findings_put(&job->reading.conditions,
				ql_word_behind(job->member->name, oldest->seal.text, oldest->seen,
					       newest->seal.text));
}

/* Any sign of an audit log makes one expected, so that file logs cannot take its place. */
static bool has_only_other_logs(const struct ql_job *job)
{
	return !*ql_host_state_newest(&job->state) && !job->was_collected &&
	       ql_other_logs_overall(&job->state).is_expected;
}

static void check_silence(const struct ql_audit_run *run, struct ql_job *job, ql_time heard,
			  const char *subject)
{
	struct ql_phrase phrase;

	if (heard && ql_is_overdue(run, heard))
		ql_findings_put(&job->reading.conditions,
				ql_concern_new(QL_SILENT, job->member->name, subject,
					       "No new seal since %s.",
					       ql_say_minute(ql_phrase_reset(&phrase), heard)));
}

/* Each id holds the point at which things stand, so an acceptance ends when the host moves on. */
static void check_liveness(const struct ql_audit_run *run, struct ql_job *job)
{
	const struct ql_host_state *state = &job->state;
	const char *name = job->member->name;
	struct ql_findings *conditions = &job->reading.conditions;
	ql_time heard = ql_other_logs_overall(state).heard;
	struct ql_phrase phrase;

	if (has_only_other_logs(job)) {
		check_silence(run, job, heard, ql_say_rfc3339(ql_phrase_reset(&phrase), heard));
	} else if (!state->is_absent) {
		check_silence(run, job, state->heard, ql_host_state_newest(state));
		if (!state->proven || state->advanced > state->proven + run->options->grace)
			ql_findings_put(conditions, ql_word_open_end(name, state->proven));
	} else if (!conditions->count) {
		ql_findings_put(conditions,
				ql_concern_new(QL_ABSENT, name, state->receipt.text,
					       "The archive holds no seal of its audit log."));
	}
}

/* Returns the retirement, unless the host has sealed since. */
static struct ql_decision check_retirement(const struct ql_audit_run *run, struct ql_job *job)
{
	struct ql_rank rank = ql_rank_of(job->member, ql_host_state_newest(&job->state));
	struct ql_retirement retirement;
	struct ql_phrase phrase;

	if (!ql_is_retired(run->options->state, job->member->name, &retirement) ||
	    (compare_to_seal(job, rank, retirement.newest.text) <= 0 &&
	     !job->other_logs.has_sealed))
		return retirement.decision;
	add_lasting(job, ql_concern_new(QL_REVIVED, job->member->name, retirement.newest.text,
					"It was retired on %.10s, but has sealed since.",
					ql_say_rfc3339(ql_phrase_reset(&phrase),
						       retirement.decision.time)));
	return (struct ql_decision){ 0 };
}

/* A reading that failed says nothing of the host, so what was found before still stands. */
static bool has_ended(const struct ql_job *job, const struct ql_fleet_finding *finding)
{
	return finding->has_ended ||
	       (!finding->is_lasting && !ql_findings_get(&job->reading.conditions, finding->id) &&
		(!job->reading.failed || ql_finding_is(finding, QL_UNCHECKED)));
}

static void keep_findings(const struct ql_audit_run *run, struct ql_job *job)
{
	struct ql_findings before = job->state.findings;

	job->state.findings = (struct ql_findings){ 0 };
	ql_each_finding(finding, &before) {
		finding->has_ended = has_ended(job, finding);
		if (!finding->has_ended || !ql_alerts_know(run->alerts, finding->id))
			ql_findings_put(&job->state.findings, *finding);
	}
	ql_findings_free(&before);
	ql_each_finding(finding, &job->reading.findings)
		keep(run, job, *finding);
	ql_each_finding(finding, &job->reading.conditions)
		keep(run, job, *finding);
}

static void report(struct ql_audit_run *run, const struct ql_job *job, struct ql_grounds grounds,
		   struct ql_decision retired)
{
	const struct ql_host_state *state = &job->state;
	struct ql_log_state times = { .heard = state->heard,
				      .proven_through = state->proven_through };

	if (has_only_other_logs(job))
		times = ql_other_logs_overall(state);
	ql_results_put_host(run->results, (struct ql_host_report){
						  .name = job->member->name,
						  .grounds = grounds,
						  .is_first_audit = !state->checked,
						  .held_from = state->held_from,
						  .proven_through = times.proven_through,
						  .heard = times.heard,
						  .full_check = state->full_check,
						  .records = job->reading.records,
						  .uncovered = job->reading.uncovered,
						  .lapses = ql_lapse_list_copy(&state->lapses),
						  .retired = retired,
					  });
	ql_each_finding(finding, &state->findings)
		ql_findings_put(finding->has_ended ? &run->alerts->ended : &run->results->findings,
				*finding);
}

/* Without a log there is nothing to grant: `absent`, `silent` or a retirement speaks for the host. */
static struct ql_grounds grounds_of(const struct ql_job *job)
{
	const struct ql_reading *reading = &job->reading;

	if (reading->failed)
		return ql_grounds_for(QL_UNVERIFIABLE);
	return (struct ql_grounds){ .gate_is_open =
					    (reading->gate.is_open || !reading->is_present) &&
					    !job->other_logs.is_shut };
}

void ql_host_status_settle(struct ql_audit_run *run, struct ql_job *job)
{
	struct ql_decision retired;

	follow_reading(run, job);
	ql_lapse_list_expire(&job->state.lapses, run->options->now);
	follow_witnesses(job);
	retired = check_retirement(run, job);
	if (!job->reading.failed) {
		if (!job->state.receipt.text[0])
			job->state.is_absent = true;
		if (!retired.reason)
			check_liveness(run, job);
		check_behind(run, job);
	}
	ql_other_logs_settle(run, job, retired.reason);
	ql_each_finding(note, &job->notes)
		if (note->is_lasting || !retired.reason)
			ql_findings_put(&job->reading.conditions, *note);
	/* No state holds a seal that is older than the receipt, and only the logs can judge it. */
	if (job->reading.has_late_witness &&
	    (job->reading.failed || (job->state.is_absent && !retired.reason)))
		run->must_reread_witnesses = true;
	keep_findings(run, job);
	report(run, job, grounds_of(job), retired);
	job->state.checked = run->options->now;
}

void ql_host_status_refuse(struct ql_audit_run *run, const struct ql_job *job,
			   const struct ql_error *error)
{
	ql_findings_put(&run->results->findings, ql_concern_of_error(job->member->name, error));
	report(run, job, ql_grounds_for(QL_UNVERIFIABLE), (struct ql_decision){ 0 });
}
