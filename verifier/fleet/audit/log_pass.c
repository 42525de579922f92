// SPDX-License-Identifier: MIT
#include "verifier/fleet/audit/log_pass.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "common/base/file.h"
#include "common/format/file/journal_entry.h"
#include "verifier/file/source.h"
#include "verifier/file/subjects.h"
#include "verifier/fleet/audit/attest.h"
#include "verifier/fleet/audit/breaks.h"
#include "verifier/fleet/audit/reading.h"
#include "verifier/fleet/audit/wording.h"
#include "verifier/mount/source.h"
#include "verifier/result/ledger.h"
#include "verifier/verify.h"

struct pass {
	struct ql_audit_run *run;
	struct ql_job *job;
	struct ql_logs_reading *reading;
	const char *folder; /* of the sealed folder that is being read, or NULL */
	struct ql_session *session;
	size_t witnesses; /* among its inputs */
};

static void hear_finding(void *context, const struct ql_result *result,
			 const struct ql_finding *finding)
{
	struct pass *pass = context;
	struct ql_job *job = pass->job;
	struct ql_fleet_finding entry = ql_word_finding(result, finding, job->member->name, "");

	/* Old files may go, once they are audited. Whatever else a receipt waives has been reported. */
	if (finding->kind != QL_OPEN_END &&
	    (finding->waiver == QL_COUNTS || ql_findings_get(&job->state.findings, entry.id)))
		ql_reading_take(job, finding, entry);
}

static void hear_problem(void *context, const struct ql_result *result,
			 const struct ql_problem *problem)
{
	struct pass *pass = context;
	struct ql_fleet_finding finding =
		ql_word_problem(result, problem, QL_UNCHECKED, pass->job->member->name);

	if (problem->kind == QL_PROBLEM_UNEXPLAINED)
		return;
	finding.id = ql_finding_id(finding.host, "other logs", finding.cause);
	ql_findings_put(&pass->reading->problems, finding);
}

static bool attest(void *context, const char *text)
{
	struct pass *pass = context;
	struct ql_evidence *evidence = &pass->session->evidence;
	const char *marker = strstr(text, QL_LOG_SEAL_PREFIX);
	struct ql_claim claim = { 0 };
	ql_time time;

	if (marker && evidence->dialect->parse(evidence->context, text, strlen(text),
					       (size_t)(marker - text), &claim, &time))
		ql_evidence_add(evidence, pass->witnesses, &claim, !ql_is_due(pass->run, time));
	return !pass->session->result->stopped_early;
}

static void add_evidence(struct ql_session *session)
{
	struct pass *pass = (struct pass *)session->options->source_options;
	size_t receipts = ql_attest_inputs(pass->run, session->result, &pass->witnesses);

	pass->session = session;
	ql_each_log(log, &pass->job->state.logs) {
		char *receipt = log->receipt ? ql_receipt_of(log->receipt, log->breaks) : NULL;

		if (receipt && !session->result->stopped_early)
			ql_evidence_read_text(&session->evidence, receipts, receipt);
		free(receipt);
		for (size_t i = 0; i < log->waiting_count && !session->result->stopped_early; i++)
			attest(pass, log->waiting[i].text);
	}
	if (!session->result->stopped_early)
		ql_attest_news(pass->run, ql_pile_of(pass->run, pass->job->member, true),
			       session->result, attest, pass);
}

static void take_log(struct pass *pass, const struct ql_session *session, size_t index)
{
	const struct ql_host_result *host = &session->result->hosts[index];
	struct ql_logs_reading *reading = pass->reading;
	struct ql_log_reading log = { .name = ql_text(host->log) };

	if (host->last_seal) {
		log.folder = pass->folder;
		log.last_seal = ql_text(host->last_seal);
		log.last = host->last;
		log.through = host->through;
		log.has_end = host->end_proof != QL_PROOF_NONE;
		log.gate = ql_gate_word_of(&session->evidence, index);
	}
	reading->items = ql_grow_or_exit(reading->items, reading->count, sizeof(log));
	reading->items[reading->count++] = log;
}

/* The logs of one verification share their tiling, so a problem with one shuts the gate for all. */
static void verify_source(struct ql_session *session)
{
	struct pass *pass = (struct pass *)session->options->source_options;
	const struct ql_result *result = session->result;

	(session->options->mount ? ql_mount_verify : ql_sidecar_verify)(session);
	if (result->stopped_early || result->problem_count || !result->seals)
		return;
	for (size_t i = 0; i < result->host_count; i++)
		take_log(pass, session, i);
}

static struct ql_verify_options options_for(const struct ql_audit_run *run, const char *hosts_text)
{
	return (struct ql_verify_options){ .auditor = run->options->keys,
					   .further_auditors = run->options->key_count - 1,
					   .hosts_path = run->options->hosts_path,
					   .hosts_text = hosts_text,
					   .jobs = 1 };
}

static void verify(struct pass *pass, char *const *paths, size_t count, const char *mount)
{
	const struct ql_observer observer = { hear_finding, hear_problem, pass };
	const char *const folders[] = { pass->run->options->state, NULL };
	char *hosts_text = ql_or_exit(ql_roster_text(pass->job->member, 1));
	struct ql_verify_options options = options_for(pass->run, hosts_text);
	size_t logs_before = pass->reading->count;
	struct ql_result result;

	options.source = verify_source;
	options.source_options = pass;
	options.add_evidence = add_evidence;
	options.log_paths = (const char *const *)paths;
	options.log_count = count;
	options.mount = mount;
	options.allows_open_end = options.wants_receipt = true;
	options.spool_folders = folders;
	options.observer = &observer;
	ql_verify(&options, &result);
	pass->reading->failed |= pass->reading->count == logs_before;
	pass->reading->records += result.verified;
	ql_uncovered_note(&pass->reading->uncovered, &result, NULL, true);
	for (size_t i = 0; i < result.input_count; i++)
		pass->run->log_bytes +=
			result.inputs[i].role == QL_ROLE_LOG ? result.inputs[i].bytes : 0;
	ql_result_free(&result);
	free(hosts_text);
}

/* The journal's claim counts only in a new place: an intruder can put his own mount in an old one. */
static void name_mount(const struct pass *pass, const char *path, struct ql_log_seal *seal)
{
	char sidecar[PATH_MAX];
	int fd = -1;

	ql_each_log(log, &pass->job->state.logs)
		if (log->folder == pass->folder) {
			snprintf(seal->log, sizeof(seal->log), "%s", log->name);
			return;
		}
	if (ql_path_join(sidecar, path, QL_MOUNT_JOURNAL QL_SIDECAR_SUFFIX))
		fd = open(sidecar, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
	if (fd < 0 || !ql_mount_first_seal(fd, seal))
		snprintf(seal->log, sizeof(seal->log), QL_MOUNT_LOG_PREFIX "unknown");
	if (fd >= 0)
		close(fd);
}

void ql_logs_drop_findings(struct ql_job *job)
{
	struct ql_findings all = job->reading.findings;

	job->reading.findings = (struct ql_findings){ 0 };
	job->reading.new_findings = 0;
	ql_each_finding(finding, &all)
		if (!finding->log)
			ql_findings_put(&job->reading.findings, *finding);
	ql_findings_free(&all);
}

struct ql_logs_reading ql_logs_pass(struct ql_audit_run *run, struct ql_job *job,
				    const char *folder, const struct ql_found_logs *found)
{
	struct ql_logs_reading reading = { .uncovered = job->reading.uncovered };
	struct pass pass = { .run = run, .job = job, .reading = &reading };
	struct ql_log_seal seal;

	ql_logs_drop_findings(job);
	if (found->sidecars.count)
		verify(&pass, found->sidecars.items, found->sidecars.count, NULL);
	for (size_t i = 0; i < found->folders.count; i++) {
		pass.folder = ql_text(found->folders.items[i] + strlen(folder));
		name_mount(&pass, found->folders.items[i], &seal);
		verify(&pass, &found->folders.items[i], 1, basename(seal.log));
	}
	for (size_t i = 0; i < reading.count; i++) {
		const struct ql_log_reading *log = &reading.items[i];
		const struct ql_log_state *state = ql_log_state_get(&job->state.logs, log->name);

		if (log->last_seal)
			ql_breaks_assign(job, log->name, state ? state->breaks : NULL, &log->gate);
	}
	return reading;
}

void ql_logs_reading_free(struct ql_logs_reading *reading)
{
	for (size_t i = 0; i < reading->count; i++)
		free(reading->items[i].gate.breaks);
	free(reading->items);
	ql_findings_free(&reading->problems);
	*reading = (struct ql_logs_reading){ 0 };
}

struct sifter {
	struct ql_subjects subjects;
	ql_log_seal_fn *take;
	void *context;
};

static bool sift(void *context, const char *text)
{
	struct sifter *sifter = context;
	enum ql_refusal refusal;
	struct ql_log_seal seal;

	if (ql_log_seal_parse(text, strlen(text), &seal) == QL_SEAL_WELL_FORMED &&
	    ql_subjects_authenticate(&sifter->subjects, &seal, text, strlen(text), &refusal))
		sifter->take(sifter->context, seal.log, text);
	return !sifter->subjects.session->result->stopped_early;
}

bool ql_logs_each_witnessed(const struct ql_audit_run *run, const struct ql_job *job,
			    ql_log_seal_fn *take, void *context)
{
	char *hosts_text = ql_or_exit(ql_roster_text(job->member, 1));
	const struct ql_verify_options options = options_for(run, hosts_text);
	struct ql_session session;
	struct sifter sifter = { { .session = &session }, take, context };
	struct ql_result result;
	bool ok;

	ok = ql_session_open(&session, &options, &result) && ql_session_load_hosts(&session);
	if (ok)
		ql_attest_news(run, ql_pile_of(run, job->member, true), &result, sift, &sifter);
	ql_subjects_free(&sifter.subjects);
	ql_session_close(&session);
	ok &= !result.stopped_early;
	ql_result_free(&result);
	free(hosts_text);
	return ok;
}
