// SPDX-License-Identifier: MIT
#include "verifier/fleet/audit/pass.h"

#include <string.h>

#include "common/base/array.h"
#include "verifier/audit/source.h"
#include "verifier/audit/words.h"
#include "verifier/fleet/audit/attest.h"
#include "verifier/fleet/audit/breaks.h"
#include "verifier/fleet/audit/incidents.h"
#include "verifier/fleet/audit/reading.h"
#include "verifier/fleet/audit/strangers.h"
#include "verifier/fleet/audit/wording.h"
#include "verifier/result/ledger.h"
#include "verifier/verify.h"

#define BYTES_WORTH_THREADS (4U << 20)

struct pass {
	struct ql_audit_run *run;
	const char *path;
	struct ql_job *const *jobs;
	size_t count;
	struct ql_job **by_host; /* for each host of the result; NULL where it is not wanted */
	struct ql_bookmark *bookmarks;
	size_t bookmark_count;
	struct ql_verify_options options;
	struct ql_index hosts_by_node;
	struct ql_finding *grouped; /* whose advice depends on how the whole log looks */
	size_t grouped_count;
	struct ql_logs logs;
	size_t first_log; /* among the result's inputs */
	bool has_failed;
	bool has_strays, has_problem; /* lines of no host; and a word on what is wrong with any */
};

static void take_finding(struct ql_job *job, const struct ql_result *result,
			 struct ql_finding finding)
{
	struct ql_fleet_finding entry;

	finding.stamps_are_grouped &= ql_result_has_caveat(result, QL_CAVEAT_AUSEARCH);
	entry = ql_word_finding(result, &finding, job->member->name, job->nonce);
	/* Among several hosts, one that was in the middle of a stream shows that a file is lacking. */
	if (result->host_count == 1 && finding.cause != QL_CAUSE_DROPPED &&
	    finding.place.start_input != finding.place.input &&
	    !ql_findings_get(&job->state.findings, entry.id))
		job->reading.has_gap_between_files = true;
	ql_reading_take(job, &finding, entry);
}

/* Only the whole log tells whether ausearch has regrouped it, so such a finding waits. */
static void put_aside(struct pass *pass, const struct ql_finding *finding)
{
	size_t size = finding->record_count * sizeof(*finding->records);
	struct ql_finding copy = *finding;

	copy.text = finding->text ? ql_or_exit(strdup(finding->text)) : NULL;
	copy.records = size ? memcpy(ql_or_exit(malloc(size)), finding->records, size) : NULL;
	pass->grouped = ql_grow_or_exit(pass->grouped, pass->grouped_count, sizeof(copy));
	pass->grouped[pass->grouped_count++] = copy;
}

static void take_grouped(struct pass *pass, const struct ql_result *result)
{
	for (size_t i = 0; i < pass->grouped_count; i++) {
		take_finding(pass->by_host[pass->grouped[i].host], result, pass->grouped[i]);
		ql_finding_free(&pass->grouped[i]);
	}
	free(pass->grouped);
}

/* The receipt's list waives nothing here: it also holds breaks that still await an operator. */
static void hear_finding(void *context, const struct ql_result *result,
			 const struct ql_finding *finding)
{
	struct pass *pass = context;
	struct ql_job *job = finding->host == QL_NONE ? NULL : pass->by_host[finding->host];

	if (!job || finding->kind == QL_OPEN_END)
		return;
	if (finding->stamps_are_grouped && pass->grouped_count < QL_FINDINGS_MAX)
		put_aside(pass, finding);
	else
		take_finding(job, result, *finding);
}

static void hear_failure(struct pass *pass, const struct ql_result *result,
			 const struct ql_problem *problem)
{
	struct ql_job *only = pass->run->options->is_combined ? NULL : pass->jobs[0];

	pass->has_failed = true;
	if (only)
		ql_findings_put(&only->reading.conditions,
				ql_word_problem(result, problem, QL_UNCHECKED, only->member->name));
	else if (!pass->bookmark_count)
		ql_findings_put(&pass->run->results->findings,
				ql_word_problem(result, problem, QL_UNCHECKED, NULL));
}

/* If the host has genuine seals, its receipt is about to move past what could not be checked. */
static void hear_problem_of(struct pass *pass, size_t host, const struct ql_result *result,
			    const struct ql_problem *problem)
{
	struct ql_job *job = pass->by_host[host];
	struct ql_fleet_finding finding;

	if (!job)
		return;
	finding = ql_word_problem(result, problem, QL_UNCHECKED, job->member->name);
	if (result->hosts[host].present)
		ql_reading_keep(job, finding);
	else
		ql_findings_put(&job->reading.conditions, finding);
}

static uint64_t key_of(const char *node)
{
	return node ? ql_digest(node, strlen(node)) : 0;
}

/* Call once the logs are read. */
static const struct ql_index *hosts_by_node(struct pass *pass, const struct ql_result *result)
{
	if (pass->hosts_by_node.count)
		return &pass->hosts_by_node;
	for (size_t i = 0; i < result->host_count; i++) {
		if (!result->hosts[i].present)
			continue;
		ql_index_set(&pass->hosts_by_node, key_of(result->hosts[i].node), i);
		ql_strangers_know_node(pass->run, result->hosts[i].node);
	}
	return &pass->hosts_by_node;
}

static void hear_problem_in_node(struct pass *pass, const struct ql_result *result,
				 const struct ql_problem *problem)
{
	struct ql_audit_run *run = pass->run;
	size_t host = ql_index_get(hosts_by_node(pass, result), key_of(problem->node));
	char who[QL_NODE_NAME_MAX + sizeof("node=")];
	const struct ql_member *member;

	if (problem->kind == QL_PROBLEM_WRONG_KEY) {
		snprintf(who, sizeof(who), "%.*s", (int)strcspn(problem->text, ":"), problem->text);
		member = ql_roster_find(&run->roster, who);
		host = member ? (size_t)(member - run->roster.members) : host;
		ql_strangers_know_node(run, problem->node);
	}
	if (host != QL_NONE) {
		hear_problem_of(pass, host, result, problem);
		return;
	}
	/* What is read may begin after the last seal of a host that has since gone quiet. */
	if (problem->kind == QL_PROBLEM_UNSIGNED && ql_strangers_is_known_node(run, problem->node))
		return;
	if (problem->kind == QL_PROBLEM_HOST_NOT_ENROLLED) {
		snprintf(who, sizeof(who), "%s", problem->theirs);
		ql_strangers_know_node(run, problem->node);
	} else {
		snprintf(who, sizeof(who), "node=%s", problem->node ? problem->node : "");
	}
	ql_strangers_note(run, who, ql_word_problem(result, problem, QL_UNKNOWN, who));
}

static void hear_problem(void *context, const struct ql_result *result,
			 const struct ql_problem *problem)
{
	struct pass *pass = context;

	pass->has_problem |= problem->count > 0;
	/* Two only say that no host is present, and the gate is asked host by host. */
	if (problem->kind == QL_PROBLEM_EMPTY || problem->kind == QL_PROBLEM_UNEXPLAINED ||
	    (problem->kind == QL_PROBLEM_UNSIGNED && !problem->count))
		return;
	if (problem->place.input == QL_NONE || problem->kind == QL_PROBLEM_INTERPRETED)
		hear_failure(pass, result, problem);
	else if (pass->run->options->is_combined)
		hear_problem_in_node(pass, result, problem);
	else
		hear_problem_of(pass, 0, result, problem);
}

static void add_evidence(struct ql_session *session)
{
	const struct pass *pass = session->options->source_options;
	size_t witnesses, receipts = ql_attest_inputs(pass->run, session->result, &witnesses);

	for (size_t i = 0; i < pass->count && !session->result->stopped_early; i++)
		ql_attest(pass->run, pass->jobs[i], session, receipts, witnesses);
}

static void check_logs(struct pass *pass, struct ql_session *session)
{
	const struct ql_files *files = &pass->logs.files;
	const struct ql_input *inputs;
	uint64_t bytes = 0;

	for (size_t i = 0; i < files->count; i++)
		bytes += files->items[i].end;
	/* Ending a thread takes a millisecond, for wiping its traces. */
	if (files->count && bytes > files->items[0].skip + BYTES_WORTH_THREADS)
		pass->options.jobs = pass->run->options->jobs;
	pass->first_log = session->result->input_count;
	ql_audit_logs_check(session, files);
	inputs = session->result->inputs + pass->first_log;
	for (size_t i = 0; pass->first_log + i < session->result->input_count; i++) {
		uint64_t skipped = inputs[i].compression ? 0 : files->items[i].skip;

		pass->run->log_bytes += inputs[i].bytes > skipped ? inputs[i].bytes - skipped : 0;
	}
}

static void note_streams(struct pass *pass, const struct ql_session *session)
{
	for (const struct ql_stream *stream = session->keyring.streams; stream;
	     stream = stream->next) {
		struct ql_job *job = pass->by_host[stream->enrolment->host];
		const struct ql_ranges *sealed = &stream->sealed;

		if (job && sealed->count)
			ql_stream_ends_note(
				&job->reading.streams,
				ql_stream_end_of(stream, sealed->items[sealed->count - 1].end));
	}
}

static void ask_gate(struct pass *pass, const struct ql_session *session)
{
	for (size_t i = 0; i < session->result->host_count; i++)
		if (pass->by_host[i] && session->result->hosts[i].last_seal)
			pass->by_host[i]->reading.gate = ql_gate_word_of(&session->evidence, i);
	pass->has_strays = session->gate.size_stray;
}

static void verify_source(struct ql_session *session)
{
	struct pass *pass = (struct pass *)session->options->source_options;
	enum ql_opening opening;
	struct ql_error error;

	session->result->vocabulary = &ql_audit_words;
	if (!ql_session_expect_hosts(session) ||
	    !ql_session_load_evidence(session, &ql_kernel_dialect, &session->keyring))
		return;
	opening = ql_logs_open(&pass->logs, pass->path, &session->hosts, pass->bookmarks,
			       pass->bookmark_count, &error);
	if (opening == QL_LOGS_FAILED)
		ql_ledger_stop(session->result, QL_PROBLEM_UNREADABLE, &error);
	if (opening != QL_LOGS_OPENED)
		return;
	check_logs(pass, session);
	note_streams(pass, session);
	ask_gate(pass, session);
}

static void take_host(const struct pass *pass, struct ql_reading *reading,
		      const struct ql_result *result, const struct ql_host_result *host)
{
	const struct ql_spot *spot = &host->last_spot;

	reading->records = host->verified;
	if (!host->present || !host->last_seal)
		return;
	ql_uncovered_note(&reading->uncovered, result,
			  pass->run->options->is_combined ? host->node : NULL, reading->is_whole);
	reading->is_present = true;
	reading->has_start = host->start_proof != QL_PROOF_NONE;
	reading->has_end = host->end_proof != QL_PROOF_NONE;
	reading->has_answer = host->end_proof == QL_PROOF_NONCE;
	reading->first = host->first;
	reading->last = host->last;
	reading->through = host->through;
	snprintf(reading->last_seal.text, sizeof(reading->last_seal.text), "%s", host->last_seal);
	reading->bookmark = (struct ql_bookmark){ pass->logs.heads[spot->input - pass->first_log],
						  spot->offset, spot->line };
}

static void take_incidents(const struct pass *pass, const struct ql_result *result)
{
	for (size_t i = 0; i < result->host_count; i++)
		if (pass->by_host[i])
			ql_incidents_take_lapses(pass->run, pass->by_host[i], &result->hosts[i]);
	for (size_t i = 0; i < result->finding_count; i++) {
		const struct ql_finding *finding = &result->findings[i];

		if (finding->host != QL_NONE && pass->by_host[finding->host])
			ql_incidents_take_hole(pass->by_host[finding->host], result, finding);
	}
}

static void verify(struct pass *pass, const char *hosts_text)
{
	const struct ql_audit_options *audit = pass->run->options;
	const struct ql_observer observer = { hear_finding, hear_problem, pass };
	const char *const folders[] = { audit->state, NULL };
	struct ql_result result;

	pass->options = (struct ql_verify_options){
		.source = verify_source,
		.source_options = pass,
		.add_evidence = add_evidence,
		.auditor = audit->keys,
		.further_auditors = audit->key_count - 1,
		.hosts_path = audit->hosts_path,
		.hosts_text = hosts_text,
		.nonce = !audit->is_combined && pass->jobs[0]->nonce[0] ? pass->jobs[0]->nonce :
									  NULL,
		.allows_open_end = true, /* for how long is decided over several runs */
		.wants_receipt = true,
		.has_max_gap = true,
		.max_gap = audit->max_gap,
		.jobs = 1,
		.spool_folders = folders,
		.observer = &observer,
	};
	ql_verify(&pass->options, &result);
	take_grouped(pass, &result);
	pass->has_failed |= result.stopped_early || (pass->has_strays && !pass->has_problem);
	for (size_t i = 0; i < result.host_count; i++)
		if (pass->by_host[i])
			take_host(pass, &pass->by_host[i]->reading, &result, &result.hosts[i]);
	take_incidents(pass, &result);
	if (audit->is_combined)
		hosts_by_node(pass, &result);
	ql_result_free(&result);
	pass->options = (struct ql_verify_options){ 0 };
}

static void prepare(struct pass *pass, const struct ql_member *members, enum ql_reach reach)
{
	for (size_t i = 0; i < pass->count; i++) {
		const struct ql_host_state *state = &pass->jobs[i]->state;

		pass->by_host[pass->jobs[i]->member - members] = pass->jobs[i];
		if (ql_bookmark_counts(state, reach))
			pass->bookmarks[pass->bookmark_count++] = state->bookmark;
	}
	for (size_t i = 0; i < pass->count; i++)
		pass->jobs[i]->reading.is_whole = !pass->bookmark_count;
}

/* In a combined log every host is expected: another shard's seals must not pass for forgeries. */
void ql_pass(struct ql_audit_run *run, const char *path, struct ql_job *const *jobs, size_t count,
	     enum ql_reach reach)
{
	bool is_combined = run->options->is_combined;
	const struct ql_member *members = is_combined ? run->roster.members : jobs[0]->member;
	size_t member_count = is_combined ? run->roster.count : 1;
	char *hosts_text = ql_roster_text(members, member_count);
	struct pass pass = {
		.run = run,
		.path = path,
		.jobs = jobs,
		.count = count,
		.by_host = calloc(member_count, sizeof(void *)),
		.bookmarks = calloc(count + 1, sizeof(struct ql_bookmark)),
	};

	for (size_t i = 0; i < count; i++)
		ql_reading_free(&jobs[i]->reading);
	pass.has_failed = !hosts_text || !pass.by_host || !pass.bookmarks;
	if (!pass.has_failed) {
		prepare(&pass, members, reach);
		verify(&pass, hosts_text);
	}
	for (size_t i = 0; i < count; i++) {
		struct ql_reading *reading = &jobs[i]->reading;

		reading->failed |= pass.has_failed;
		reading->has_undiagnosed =
			reading->is_present && !reading->failed &&
			ql_breaks_assign(jobs[i], NULL, jobs[i]->state.breaks, &reading->gate);
	}
	ql_logs_close(&pass.logs);
	ql_index_free(&pass.hosts_by_node);
	free(pass.bookmarks);
	free(pass.by_host);
	free(hosts_text);
}
