// SPDX-License-Identifier: MIT
#include "verifier/fleet/audit/host_status.h"

#include <string.h>

#include "common/base/array.h"
#include "verifier/fleet/audit/decisions.h"
#include "verifier/fleet/report/tally.h"
#include "verifier/result/place.h"

#define AHEAD_KEPT 32U
#define STREAMS_KEPT 16U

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

static ql_time stamp_of(const char *seal)
{
	return ql_record_time(
		&(struct ql_record){ (const uint8_t *)seal, (uint32_t)strlen(seal), QL_SEAL_TYPE });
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

static bool is_known(const struct ql_job *job, const json_t *finding)
{
	const json_t *known = json_object_get(job->state.findings, ql_text_in(finding, "id"));

	return known && ql_finding_detail(known) == ql_finding_detail(finding);
}

bool ql_reading_is_doubtful(const struct ql_job *job)
{
	const char *id;
	json_t *finding;

	if (job->reading.is_whole)
		return false;
	json_object_foreach(job->reading.findings, id, finding)
		if (ql_verdict_in(finding, "class") != QL_INCOMPLETE && !is_known(job, finding))
			return true;
	return job->reading.has_late_witness || job->reading.has_gap_between_files;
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
	const json_t *oldest = json_array_get(job->state.ahead, 0);
	bool leads_for_long = false;

	for (size_t i = 0; i < job->reading.lead_count; i++)
		leads_for_long |= job->reading.leads[i].is_overdue;
	return !job->reading.is_whole &&
	       (runs_out_now(run, job, job->state.heard) ||
		(oldest ? runs_out_now(run, job, ql_number_in(oldest, "seen")) : leads_for_long));
}

static const json_t *worst_news(const struct ql_job *job)
{
	json_t *finding, *worst = NULL;
	const char *id;

	json_object_foreach(job->reading.findings, id, finding)
		if (!is_known(job, finding) &&
		    (!worst || ql_verdict_in(worst, "class") != QL_TAMPERED))
			worst = finding;
	return worst;
}

/* Never twice in a row: a host can make its own logs look as if they were being copied. */
void ql_reading_put_off(struct ql_audit_run *run, struct ql_job *job, enum ql_stir stir)
{
	struct ql_reading *reading = &job->reading;
	const json_t *news = stir == QL_STILL ? NULL : worst_news(job);
	json_t *notice;

	/* A file that is copied over itself grows too, but from before the receipt. */
	if (!news || (stir == QL_GROWN && compare_to_receipt(job, &reading->last) >= 0))
		return;
	notice = ql_concern_new(
		QL_UNCHECKED, job->member->name, "rewritten",
		"Its logs were being rewritten, and seemed to have a finding (%s). Audit again when the copying is done: what that audit finds will stand.",
		ql_text_in(news, "kind"));
	if (json_object_get(job->state.findings, ql_text_in(notice, "id"))) {
		json_decref(notice);
		return;
	}
	ql_findings_put(reading->conditions, notice);
	json_object_clear(reading->findings);
	reading->failed = true;
	run->must_reread_witnesses = true;
}

/* An acceptance must not come back into force when a finding shrinks to what it once was. */
static void count_change(const struct ql_job *job, json_t *known, json_t *finding)
{
	json_t *changes;

	if (!json_is_true(json_object_get(known, "lasting")) || is_known(job, finding))
		return;
	changes = json_integer((json_int_t)ql_number_in(known, "changes") + 1);
	json_object_set(known, "changes", changes);
	json_object_set_new(finding, "changes", changes);
}

/* A finding never becomes lighter: only an operator can say that it is harmless. */
static void keep(const struct ql_audit_run *run, struct ql_job *job, json_t *finding)
{
	json_t *known = json_object_get(job->state.findings, ql_text_in(finding, "id"));
	enum ql_verdict class = ql_verdict_in(finding, "class");

	count_change(job, known, finding);
	json_object_set_new(finding, "first_seen", ql_json_time(run->options->now));
	if (known && json_object_get(known, "first_seen"))
		json_object_set(finding, "first_seen", json_object_get(known, "first_seen"));
	if (!known || !json_is_true(json_object_get(known, "lasting")) ||
	    (!is_known(job, finding) &&
	     ql_worse_verdict(class, ql_verdict_in(known, "class")) == class)) {
		ql_findings_put(job->state.findings, json_incref(finding));
		return;
	}
	ql_finding_set_detail(known, ql_finding_detail(finding));
	/* Its file may have been rotated since. */
	if (json_object_get(finding, "where"))
		json_object_set(known, "where", json_object_get(finding, "where"));
}

static void add_lasting(struct ql_job *job, json_t *finding)
{
	json_object_set_new(finding, "lasting", json_true());
	ql_findings_put(job->reading.findings, finding);
}

static void insert_ahead(struct ql_job *job, const struct ql_lead *lead)
{
	json_t *ahead = job->state.ahead;
	size_t at = json_array_size(ahead);

	for (; at; at--) {
		const char *seal = ql_text_in(json_array_get(ahead, at - 1), "seal");

		if (strcmp(seal, lead->seal.text) == 0)
			return;
		if (compare_to_seal(job, lead->rank, seal) > 0)
			break;
	}
	if (at == json_array_size(ahead))
		job->state.heard = QL_MAX(job->state.heard, lead->seen);
	json_array_insert_new(
		ahead, at,
		json_pack("{ss sI}", "seal", lead->seal.text, "seen", (json_int_t)lead->seen));
}

/*
 * Of the seals that lead the logs, the newest of each stream is enough: the seals before it cannot
 * be absent unnoticed once it is there.
 */
static void follow_witnesses(struct ql_job *job)
{
	struct ql_rank receipt = ql_rank_of(job->member, job->state.receipt.text);
	json_t *ahead = job->state.ahead;

	for (size_t i = 0; i < job->reading.lead_count; i++)
		insert_ahead(job, &job->reading.leads[i]);
	while (!job->reading.failed && json_array_size(ahead) &&
	       compare_to_seal(job, receipt, ql_text_in(json_array_get(ahead, 0), "seal")) >= 0)
		json_array_remove(ahead, 0);
	while (json_array_size(ahead) > AHEAD_KEPT)
		json_array_remove(ahead, AHEAD_KEPT / 2);
}

static void check_retention(const struct ql_audit_run *run, struct ql_job *job)
{
	const struct ql_audit_options *options = run->options;
	struct ql_host_state *state = &job->state;
	ql_time from = job->reading.is_present ? job->reading.first.time : 0;
	ql_time removed_through = from ? from : stamp_of(state->receipt.text);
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

static void remember_streams(struct ql_job *job)
{
	json_t *streams = job->state.streams;

	json_object_update(streams, job->reading.streams);
	while (json_object_size(streams) > STREAMS_KEPT) {
		const char *oldest = NULL, *key;
		json_t *end;

		json_object_foreach(streams, key, end)
			if (!oldest || strverscmp(key, oldest) < 0)
				oldest = key;
		json_object_del(streams, oldest);
	}
}

/* The receipt never moves back. If the logs do not reach it, they get no bookmark either. */
static void follow_logs(const struct ql_audit_run *run, struct ql_job *job)
{
	const struct ql_reading *reading = &job->reading;
	struct ql_host_state *state = &job->state;
	int order = compare_to_receipt(job, &reading->last);
	int proof_order = compare_to_receipt(job, &reading->through);

	if (reading->has_end && (proof_order > 0 || !state->proven)) {
		state->proven = ql_seen_at(run, job, reading->through.time);
		state->proven_through = reading->through.time;
	} else if (reading->has_end && !proof_order) {
		state->proven = QL_MAX(state->proven, state->advanced);
		state->proven_through = reading->through.time;
	}
	if (order > 0) {
		state->receipt = reading->last_seal;
		state->advanced = ql_seen_at(run, job, reading->last.time);
		state->heard = QL_MAX(state->heard, state->advanced);
	}
	state->bookmark = order >= 0 ? reading->bookmark : (struct ql_bookmark){ 0 };
	if (job->nonce[0])
		memcpy(state->nonce, job->nonce, sizeof(state->nonce));
	remember_streams(job);
}

static void follow_reading(const struct ql_audit_run *run, struct ql_job *job)
{
	const struct ql_reading *reading = &job->reading;
	struct ql_host_state *state = &job->state;

	state->needs_whole = reading->failed;
	if (reading->failed)
		return;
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
	const json_t *oldest = NULL, *newest = NULL, *ahead;
	struct ql_phrase phrase;
	json_t *finding;
	size_t index;

	json_array_foreach(job->state.ahead, index, ahead)
		if (ql_is_overdue(run, ql_number_in(ahead, "seen"))) {
			oldest = oldest ? oldest : ahead;
			newest = ahead;
		}
	if (!oldest)
		return;
	finding = ql_concern_new(
		QL_BEHIND, job->member->name, ql_text_in(oldest, "seal"),
		"The archive still lacks a seal that a witness has held since %s.",
		ql_say_minute(ql_phrase_reset(&phrase), ql_number_in(oldest, "seen")));
	ql_finding_set_detail(
		finding, ql_digest(ql_text_in(newest, "seal"), strlen(ql_text_in(newest, "seal"))));
	ql_findings_put(job->reading.conditions, finding);
}

/* Each id holds the seal at which things stand, so an acceptance ends when the host moves on. */
static void check_liveness(const struct ql_audit_run *run, struct ql_job *job)
{
	const struct ql_host_state *state = &job->state;
	const char *name = job->member->name;
	json_t *conditions = job->reading.conditions;
	struct ql_phrase phrase;

	ql_phrase_reset(&phrase);
	if (state->is_absent) {
		if (!json_object_size(conditions))
			ql_findings_put(conditions,
					ql_concern_new(QL_ABSENT, name, state->receipt.text,
						       "The archive holds no seal of this host."));
		return;
	}
	if (state->heard && ql_is_overdue(run, state->heard))
		ql_findings_put(conditions,
				ql_concern_new(QL_SILENT, name, ql_host_state_newest(state),
					       "No new seal since %s.",
					       ql_say_minute(&phrase, state->heard)));
	if (!state->proven)
		ql_findings_put(
			conditions,
			ql_concern_new(QL_UNWITNESSED, name, "",
				       "No witness or nonce has ever proven where its log ends."));
	else if (state->advanced > state->proven + run->options->grace)
		ql_findings_put(
			conditions,
			ql_concern_new(
				QL_UNWITNESSED, name,
				ql_say_rfc3339(ql_phrase_reset(&phrase), state->proven),
				"No witness or nonce has proven where its log ends since %s.",
				phrase.text));
}

/* Returns the retirement, unless the host has sealed since. */
static json_t *check_retirement(const struct ql_audit_run *run, struct ql_job *job)
{
	json_t *retirement = ql_retirement_of(run->options->state, job->member->name);
	const char *newest = ql_text_in(retirement, "newest");
	struct ql_rank rank = ql_rank_of(job->member, ql_host_state_newest(&job->state));

	if (retirement && compare_to_seal(job, rank, newest) > 0) {
		add_lasting(job, ql_concern_new(QL_REVIVED, job->member->name, newest,
						"It was retired on %.10s, but has sealed since.",
						ql_text_in(retirement, "time")));
		json_decref(retirement);
		return NULL;
	}
	json_object_del(retirement, "newest");
	json_object_del(retirement, "receipt");
	return retirement;
}

static void keep_findings(const struct ql_audit_run *run, struct ql_job *job)
{
	const struct ql_reading *reading = &job->reading;
	const char *id;
	json_t *finding;
	void *next;

	json_object_foreach_safe(job->state.findings, next, id, finding)
		if (!json_is_true(json_object_get(finding, "lasting")) &&
		    !json_object_get(reading->conditions, id) &&
		    (!reading->failed || ql_text_is(finding, "kind", "unchecked")))
			json_object_del(job->state.findings, id);
	json_object_foreach(reading->findings, id, finding)
		keep(run, job, finding);
	json_object_foreach(reading->conditions, id, finding)
		keep(run, job, finding);
}

/* Takes over retirement, which may be NULL. */
static void report(struct ql_audit_run *run, const struct ql_job *job, enum ql_verdict verdict,
		   json_t *retirement)
{
	const struct ql_host_state *state = &job->state;
	const char *id;
	json_t *finding;

	json_object_set_new(run->results->hosts, job->member->name,
			    json_pack("{ss ss ss so so so so sI sb so?}", "type", "host", "host",
				      job->member->name, "verdict", ql_verdict_name(verdict),
				      "held_from", ql_json_time(state->held_from), "proven_through",
				      ql_json_time(state->proven_through), "heard",
				      ql_json_time(state->heard), "full_check",
				      ql_json_time(state->full_check), "records",
				      (json_int_t)job->reading.records, "first_audit",
				      !state->checked, "retired", retirement));
	json_object_foreach(state->findings, id, finding)
		json_object_set_new(run->results->findings, id, json_copy(finding));
}

void ql_host_status_settle(struct ql_audit_run *run, struct ql_job *job)
{
	json_t *retirement;

	follow_reading(run, job);
	follow_witnesses(job);
	retirement = check_retirement(run, job);
	if (!job->reading.failed) {
		if (!job->state.receipt.text[0])
			job->state.is_absent = true;
		if (!retirement)
			check_liveness(run, job);
		check_behind(run, job);
	}
	/* No state holds a seal that is older than the receipt, and only the logs can judge it. */
	if (job->reading.has_late_witness &&
	    (job->reading.failed || (job->state.is_absent && !retirement)))
		run->must_reread_witnesses = true;
	keep_findings(run, job);
	report(run, job, job->reading.failed ? QL_UNVERIFIABLE : QL_INTACT, retirement);
	job->state.checked = run->options->now;
}

void ql_host_status_refuse(struct ql_audit_run *run, const struct ql_job *job,
			   const struct ql_error *error)
{
	ql_findings_put(run->results->findings, ql_concern_of_error(job->member->name, error));
	report(run, job, QL_UNVERIFIABLE, NULL);
}
