// SPDX-License-Identifier: MIT
#include "verifier/fleet/audit/pass.h"

#include <string.h>

#include "verifier/audit/source.h"
#include "verifier/fleet/audit/attest.h"
#include "verifier/fleet/audit/roots.h"
#include "verifier/fleet/audit/strangers.h"
#include "verifier/result/ledger.h"
#include "verifier/verify.h"

#define NEW_FINDINGS_MAX 200U /* for one host in one run */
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
	const struct ql_keyring *keyring; /* while the logs are checked */
	json_t *hosts_by_node;
	struct ql_logs logs;
	size_t first_log; /* among the result's inputs */
	bool has_failed;
};

void ql_reading_free(struct ql_reading *reading)
{
	json_decref(reading->streams);
	json_decref(reading->findings);
	json_decref(reading->conditions);
	free(reading->leads);
	*reading = (struct ql_reading){ 0 };
}

void ql_reading_reset(struct ql_reading *reading)
{
	ql_reading_free(reading);
	reading->streams = json_object();
	reading->findings = json_object();
	reading->conditions = json_object();
}

static json_t *overflow_for(const struct ql_job *job, const json_t *finding)
{
	json_t *overflow = ql_concern_new(
		QL_OVERFLOW, job->member->name, ql_text_in(finding, "class"),
		"There are more than %u new findings; the rest are not listed.", NEW_FINDINGS_MAX);

	json_object_set(overflow, "class", json_object_get(finding, "class"));
	ql_finding_set_detail(overflow, strtoull(ql_text_in(finding, "id"), NULL, 16) +
						ql_finding_detail(finding));
	return overflow;
}

/* Two findings with one id, such as two copies of a segment, are one that goes further. */
static void keep_finding(struct ql_job *job, json_t *finding)
{
	struct ql_reading *reading = &job->reading;
	const char *id = ql_text_in(finding, "id");
	json_t *twin;

	if (!json_object_get(job->state.findings, id) && !json_object_get(reading->findings, id) &&
	    reading->new_findings++ >= NEW_FINDINGS_MAX) {
		twin = overflow_for(job, finding);
		json_decref(finding);
		finding = twin;
	}
	json_object_set_new(finding, "lasting", json_true());
	twin = json_object_get(reading->findings, ql_text_in(finding, "id"));
	if (!twin) {
		ql_findings_put(reading->findings, finding);
		return;
	}
	ql_finding_set_detail(twin, ql_finding_detail(twin) + ql_finding_detail(finding));
	json_decref(finding);
}

/* The verifier reports the witnesses' absent seals and the receipt's apart; here they are one. */
static void hear_cut(const struct pass *pass, struct ql_job *job, const struct ql_result *result,
		     const struct ql_finding *finding)
{
	for (const struct ql_stream *stream = pass->keyring->streams; stream;
	     stream = stream->next) {
		json_t *cut = stream->enrolment->host == finding->host ?
				      ql_cut_of_root(job, result, finding, stream) :
				      NULL;

		if (cut && !json_object_get(job->reading.findings, ql_text_in(cut, "id")))
			keep_finding(job, cut);
		else
			json_decref(cut);
	}
}

/* A receipt waives nothing here: only an operator accepts a finding. */
static void hear_finding(void *context, const struct ql_result *result,
			 const struct ql_finding *finding)
{
	struct pass *pass = context;
	struct ql_job *job = finding->host == QL_NONE ? NULL : pass->by_host[finding->host];
	json_t *entry;

	/* Whether an end is open for too long is decided over several runs. */
	if (!job || finding->kind == QL_OPEN_END)
		return;
	if (finding->kind == QL_TRUNCATED && finding->has_other) {
		hear_cut(pass, job, result, finding);
		return;
	}
	entry = ql_finding_new(result, finding, job->nonce);
	/* Among several hosts, one that was in the middle of a stream shows that a file is lacking. */
	if (result->host_count == 1 && finding->cause != QL_CAUSE_DROPPED &&
	    finding->place.start_input != finding->place.input &&
	    !json_object_get(job->state.findings, ql_text_in(entry, "id")))
		job->reading.has_gap_between_files = true;
	keep_finding(job, entry);
}

static void hear_failure(struct pass *pass, const struct ql_result *result,
			 const struct ql_problem *problem)
{
	struct ql_job *only = pass->run->options->is_combined ? NULL : pass->jobs[0];

	pass->has_failed = true;
	if (only)
		ql_findings_put(only->reading.conditions,
				ql_problem_new(result, problem, QL_UNCHECKED, only->member->name));
	else if (!pass->bookmark_count)
		ql_findings_put(pass->run->results->findings,
				ql_problem_new(result, problem, QL_UNCHECKED, NULL));
}

/* If the host has genuine seals, its receipt is about to move past what could not be checked. */
static void hear_problem_of(struct pass *pass, size_t host, const struct ql_result *result,
			    const struct ql_problem *problem)
{
	struct ql_job *job = pass->by_host[host];
	json_t *finding;

	if (!job)
		return;
	finding = ql_problem_new(result, problem, QL_UNCHECKED, job->member->name);
	if (result->hosts[host].present)
		keep_finding(job, finding);
	else
		ql_findings_put(job->reading.conditions, finding);
}

/* Call once the logs are read. */
static const json_t *hosts_by_node(struct pass *pass, const struct ql_result *result)
{
	if (pass->hosts_by_node)
		return pass->hosts_by_node;
	pass->hosts_by_node = json_object();
	for (size_t i = 0; i < result->host_count; i++) {
		const char *node = result->hosts[i].node;

		if (!result->hosts[i].present)
			continue;
		json_object_set_new_nocheck(pass->hosts_by_node, node ? node : "",
					    json_integer((json_int_t)i + 1));
		ql_strangers_know_node(pass->run, node);
	}
	return pass->hosts_by_node;
}

static void hear_problem_in_node(struct pass *pass, const struct ql_result *result,
				 const struct ql_problem *problem)
{
	struct ql_audit_run *run = pass->run;
	size_t host = ql_number_in(hosts_by_node(pass, result), problem->node ? problem->node : "");
	char who[QL_NODE_NAME_MAX + sizeof("node=")];
	const struct ql_member *member;

	if (problem->kind == QL_PROBLEM_WRONG_KEY) {
		snprintf(who, sizeof(who), "%.*s", (int)strcspn(problem->text, ":"), problem->text);
		member = ql_roster_find(&run->roster, who);
		host = member ? (size_t)(member - run->roster.members) + 1 : host;
		ql_strangers_know_node(run, problem->node);
	}
	if (host) {
		hear_problem_of(pass, host - 1, result, problem);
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
	ql_strangers_note(run, who, ql_problem_new(result, problem, QL_UNKNOWN, who));
}

static void hear_problem(void *context, const struct ql_result *result,
			 const struct ql_problem *problem)
{
	struct pass *pass = context;

	/* These two only say that no host is present. */
	if (problem->kind == QL_PROBLEM_EMPTY ||
	    (problem->kind == QL_PROBLEM_UNSIGNED && !problem->count))
		return;
	if (problem->place.input == QL_NONE || problem->kind == QL_PROBLEM_INTERPRETED)
		hear_failure(pass, result, problem);
	else if (pass->run->options->is_combined)
		hear_problem_in_node(pass, result, problem);
	else
		hear_problem_of(pass, 0, result, problem);
}

static bool load_evidence(struct pass *pass, struct ql_session *session)
{
	struct ql_result *result = session->result;
	size_t receipts = ql_ledger_input(result, "the last audit's receipt", QL_ROLE_RECEIPT);
	size_t witnesses = ql_ledger_input(result, "the witnesses", QL_ROLE_WITNESS);

	if (!ql_session_load_evidence(session, &ql_kernel_dialect, &session->keyring))
		return false;
	for (size_t i = 0; i < pass->count && !result->stopped_early; i++)
		ql_attest(pass->run, pass->jobs[i], session, receipts, witnesses);
	ql_evidence_sort(&session->evidence);
	return !result->stopped_early;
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
	char key[QL_STREAM_KEY_SIZE];

	for (const struct ql_stream *stream = session->keyring.streams; stream;
	     stream = stream->next) {
		struct ql_job *job = pass->by_host[stream->enrolment->host];
		const struct ql_ranges *sealed = &stream->sealed;

		if (job)
			ql_clone_count_root(job, stream);
		if (job && sealed->count)
			json_object_set_new(
				job->reading.streams, ql_stream_key(key, stream),
				json_integer((json_int_t)sealed->items[sealed->count - 1].end));
	}
}

static void verify_source(struct ql_session *session)
{
	struct pass *pass = (struct pass *)session->options->source_options;
	enum ql_opening opening;
	struct ql_error error;

	if (!ql_session_expect_hosts(session) || !load_evidence(pass, session))
		return;
	opening = ql_logs_open(&pass->logs, pass->path, &session->hosts, pass->bookmarks,
			       pass->bookmark_count, &error);
	if (opening == QL_LOGS_FAILED)
		ql_ledger_stop(session->result, QL_PROBLEM_UNREADABLE, &error);
	if (opening != QL_LOGS_OPENED)
		return;
	pass->keyring = &session->keyring;
	check_logs(pass, session);
	note_streams(pass, session);
}

static void take_host(const struct pass *pass, struct ql_reading *reading,
		      const struct ql_host_result *host)
{
	const struct ql_spot *spot = &host->last_spot;

	reading->records = host->verified;
	if (!host->present || !host->last_seal)
		return;
	reading->is_present = true;
	reading->has_start = host->start_proof != QL_PROOF_NONE;
	reading->has_end = host->end_proof != QL_PROOF_NONE;
	reading->first = host->first;
	reading->last = host->last;
	reading->through = host->through;
	snprintf(reading->last_seal.text, sizeof(reading->last_seal.text), "%s", host->last_seal);
	reading->bookmark = (struct ql_bookmark){ pass->logs.heads[spot->input - pass->first_log],
						  spot->offset, spot->line };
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
		.auditor = audit->keys,
		.further_auditors = audit->key_count - 1,
		.hosts_path = audit->hosts_path,
		.hosts_text = hosts_text,
		.nonce = !audit->is_combined && pass->jobs[0]->nonce[0] ? pass->jobs[0]->nonce :
									  NULL,
		.jobs = 1,
		.spool_folders = folders,
		.observer = &observer,
	};
	ql_verify(&pass->options, &result);
	pass->has_failed |= result.stopped_early;
	for (size_t i = 0; i < result.host_count; i++)
		if (pass->by_host[i])
			take_host(pass, &pass->by_host[i]->reading, &result.hosts[i]);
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
		ql_reading_reset(&jobs[i]->reading);
	pass.has_failed = !hosts_text || !pass.by_host || !pass.bookmarks;
	if (!pass.has_failed) {
		prepare(&pass, members, reach);
		verify(&pass, hosts_text);
	}
	for (size_t i = 0; i < count; i++)
		jobs[i]->reading.failed |= pass.has_failed;
	ql_logs_close(&pass.logs);
	json_decref(pass.hosts_by_node);
	free(pass.bookmarks);
	free(pass.by_host);
	free(hosts_text);
}
