// SPDX-License-Identifier: MIT
#include "verifier/verify.h"

#include <string.h>

#include "host/cpu.h"
#include "verifier/array.h"
#include "verifier/forgeries.h"
#include "verifier/ledger.h"
#include "verifier/pipeline.h"
#include "verifier/proofs.h"
#include "verifier/receipt.h"
#include "verifier/source/ausearch.h"
#include "verifier/source/order.h"

struct run {
	const struct ql_verify_options *options;
	struct ql_result *result;
	struct ql_hosts hosts;
	struct ql_keyring keyring;
	struct ql_evidence evidence;
	struct ql_continuity continuity;
	struct ql_files files;
	struct ql_judge judge;
};

void ql_verify_refuse(struct ql_result *result, enum ql_problem_kind kind,
		      const struct ql_error *error)
{
	if (ql_ledger_open(result))
		ql_ledger_stop(result, kind, error);
}

static bool stop(struct run *run, enum ql_problem_kind kind, const struct ql_error *error)
{
	ql_ledger_stop(run->result, kind, error);
	return false;
}

static bool load_hosts(struct run *run)
{
	const struct ql_verify_options *options = run->options;
	struct ql_error error;

	if (!ql_hosts_load(&run->hosts, options->hosts_path, options->host, options->hash_inputs,
			   run->result, &error))
		return stop(run, QL_PROBLEM_UNREADABLE, &error);
	if (options->nonce && run->result->host_count > 1) {
		ql_error_set(&error, "add --host NAME",
			     "--nonce is answered by one host, but %s lists %zu",
			     options->hosts_path, run->result->host_count);
		return stop(run, QL_PROBLEM_USAGE, &error);
	}
	/* The logs are still read, so that the report can say whose they are. */
	if (!run->result->host_count) {
		ql_error_set(&error,
			     "check the name, or add the line that `quicklog enroll` printed",
			     "--host %s is not in %s", options->host, options->hosts_path);
		ql_ledger_error(run->result, QL_PROBLEM_USAGE, &error);
	}
	return true;
}

static bool key_fits(struct run *run)
{
	char theirs[QL_ID_TEXT_SIZE], ours[QL_ID_TEXT_SIZE], host[QL_HOST_TEXT_SIZE];
	const struct ql_host *other = NULL;

	for (size_t i = 0; i < run->hosts.count; i++) {
		const struct ql_enrolment *enrolment = &run->hosts.enrolments[i];

		if (enrolment->host == QL_NONE)
			continue;
		if (memcmp(enrolment->line.auditor_id, run->result->auditor_id, QL_ID_BYTES) == 0)
			return true;
		other = other ? other : &enrolment->line;
	}
	if (other)
		ql_ledger_problem(run->result,
				  &(struct ql_problem){
					  .kind = QL_PROBLEM_WRONG_KEY,
					  .text = ql_host_text(host, other->name, other->id),
					  .theirs = ql_id_text(theirs, other->auditor_id),
					  .ours = ql_id_text(ours, run->result->auditor_id),
					  .place = QL_NOWHERE,
				  });
	return !other;
}

static bool set_up(struct run *run)
{
	const struct ql_backend *backend = ql_cpu_backend();
	struct ql_error error;

	if (!backend) {
		ql_error_set(&error, "unset QUICKLOG_BACKEND", "no AES back end is usable");
		return stop(run, QL_PROBLEM_USAGE, &error);
	}
	run->result->backend = backend->name;
	run->continuity.histories = calloc(run->result->host_count + 1, sizeof(struct ql_history));
	if (ql_keyring_init(&run->keyring, backend, run->options->auditor, &run->hosts,
			    run->result) &&
	    run->continuity.histories)
		return true;
	ql_ledger_no_memory(run->result);
	return false;
}

static bool load_evidence(struct run *run)
{
	const struct ql_verify_options *options = run->options;

	if (options->since_path)
		ql_evidence_load(&run->evidence, options->since_path, QL_ROLE_RECEIPT);
	for (size_t i = 0; i < options->witness_count && !run->result->stopped_early; i++)
		ql_evidence_load(&run->evidence, options->witness_paths[i], QL_ROLE_WITNESS);
	return !run->result->stopped_early;
}

/* Only after the witnesses are read: then each of their seals is in a live log already. */
static bool open_logs(struct run *run)
{
	struct ql_error error;

	if (!ql_files_open(&run->files, run->options->log_paths, run->options->log_count, &error))
		return stop(run, QL_PROBLEM_UNREADABLE, &error);
	ql_files_order(&run->files, &run->hosts);
	return true;
}

static void check_logs(struct run *run)
{
	ql_pipeline_run(&run->judge, &run->files);
	ql_nodes_conclude(&run->judge);
	ql_continuity_finish(&run->continuity);
	ql_proofs_conclude(&run->continuity);
	ql_ausearch_conclude(run->result, run->judge.has_ausearch_marks);
}

/* A run that saw no genuine seal, or not all of them, has nothing to accept. */
static void write_receipt(struct run *run)
{
	const struct ql_result *result = run->result;
	struct ql_error error;

	if (run->options->receipt_path && result->seals && !result->stopped_early &&
	    (result->verdict == QL_INTACT || run->options->accept) &&
	    !ql_receipt_write(run->options->receipt_path, &run->evidence, &error))
		ql_ledger_error(run->result, QL_PROBLEM_UNREADABLE, &error);
}

static void init_run(struct run *run, const struct ql_verify_options *options,
		     struct ql_result *result)
{
	run->options = run->judge.options = options;
	run->result = run->judge.result = run->judge.store.result = result;
	run->evidence.keyring = run->continuity.keyring = run->judge.keyring = &run->keyring;
	run->evidence.hash = options->hash_inputs;
	run->continuity.evidence = &run->evidence;
	run->continuity.nonce = options->nonce;
	run->continuity.partial = options->partial;
	run->judge.continuity = &run->continuity;
	run->judge.store.folders = options->spool_folders;
	run->judge.store.fd = -1;
}

void ql_verify(const struct ql_verify_options *options, struct ql_result *result)
{
	struct run run = { 0 };

	if (!ql_ledger_open(result))
		return;
	init_run(&run, options, result);
	ql_key_id(&options->auditor->public, result->auditor_id);
	if (load_hosts(&run) && key_fits(&run) && set_up(&run) && load_evidence(&run) &&
	    open_logs(&run)) {
		check_logs(&run);
		write_receipt(&run);
	}
	ql_ledger_close(result);
	ql_judge_free(&run.judge);
	ql_files_close(&run.files);
	free(run.continuity.histories);
	ql_evidence_free(&run.evidence);
	ql_keyring_free(&run.keyring);
	ql_hosts_free(&run.hosts);
}
