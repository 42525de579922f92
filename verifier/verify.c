// SPDX-License-Identifier: MIT
#include "verifier/verify.h"

#include <string.h>
#include <sys/stat.h>

#include "verifier/audit/source.h"
#include "verifier/file/source.h"
#include "verifier/judge/receipt.h"
#include "verifier/judge/session.h"
#include "verifier/mount/source.h"
#include "verifier/result/ledger.h"

void ql_verify_refuse(struct ql_result *result, enum ql_problem_kind kind,
		      const struct ql_error *error)
{
	if (ql_ledger_open(result))
		ql_ledger_stop(result, kind, error);
}

bool ql_format_parse(const char *name, enum ql_format *format, struct ql_error *error)
{
	*format = QL_FORMAT_AUDIT;
	return strcmp(name, "audit") == 0 ||
	       ql_fail(error, "give the format audit, or none", "%s is no format of logs", name);
}

static ql_source_fn *source_for(const struct ql_verify_options *options)
{
	if (options->source)
		return options->source;
	if (options->format == QL_FORMAT_AUDIT)
		return ql_audit_logs_verify;
	if (options->mount)
		return ql_mount_verify;
	return options->keystream_path || ql_sidecar_claims(options) ? ql_sidecar_verify :
								       ql_audit_logs_verify;
}

/* The gate needs no reason to stay shut, but the auditor needs one. */
static void explain_shut_gate(struct ql_result *result)
{
	struct ql_problem problem = { .kind = result->seals ? QL_PROBLEM_UNEXPLAINED :
							      QL_PROBLEM_UNSIGNED,
				      .place = QL_NOWHERE };

	if (!result->grounds.gate_is_open && !result->grounds.objections)
		ql_ledger_problem(result, &problem);
}

/* A file log is always named as a file, since its sidecar is found by that name. */
static bool means_audit_log(const char *path)
{
	struct stat status;

	return strcmp(path, "-") == 0 || strcmp(path, "/dev/stdin") == 0 ||
	       strncmp(path, "/dev/fd/", strlen("/dev/fd/")) == 0 ||
	       strcasestr(basename(path), "audit") ||
	       (stat(path, &status) == 0 && S_ISDIR(status.st_mode));
}

/*
 * All signers of a host answer the same nonce. So an intruder could delete a file log and its
 * sidecar, and give its name to the intact audit log. Only the auditor knows which was meant.
 */
static void require_audit_log_meant(const struct ql_verify_options *options,
				    struct ql_result *result)
{
	bool is_answered = false;
	struct ql_error error;

	for (size_t i = 0; i < options->log_count; i++)
		if (means_audit_log(options->log_paths[i]))
			return;
	for (size_t i = 0; i < result->input_count; i++)
		if (result->inputs[i].role == QL_ROLE_WITNESS && result->inputs[i].genuine_seals)
			return;
	for (size_t i = 0; i < result->host_count; i++)
		is_answered |= result->hosts[i].end_proof == QL_PROOF_NONCE;
	if (!is_answered)
		return;
	ql_error_set(
		&error, "if an audit log is meant, add --format audit",
		"%s holds an audit log, but its name does not say so: either it was renamed, or a file log and its sidecar were removed and an audit log was put in their place",
		options->log_paths[0]);
	ql_ledger_stop(result, QL_PROBLEM_USAGE, &error);
}

/* With a witness or --partial the same swap is no error, since the auditor chose the evidence. */
static void note_other_name(struct ql_result *result)
{
	for (size_t i = 0; ql_result_verdict(result) == QL_INTACT && i < result->input_count; i++) {
		if (result->inputs[i].role != QL_ROLE_LOG ||
		    means_audit_log(result->inputs[i].path))
			continue;
		ql_ledger_caveat(
			result,
			(struct ql_caveat){
				.sentence =
					"$p was read as the kernel's audit log. If it should be a log of `quicklog sign`, it was replaced: name its .seals file too.",
				.place = ql_place_of_input(i),
			});
		return;
	}
}

/* A run that saw no genuine seal, or not all of them, has nothing to accept. */
static void compose_receipt(struct ql_session *session)
{
	const struct ql_verify_options *options = session->options;
	struct ql_result *result = session->result;

	if (!options->wants_receipt || !result->seals || result->stopped_early ||
	    (ql_result_verdict(result) != QL_INTACT && !options->accept))
		return;
	result->receipt = ql_receipt_text(&session->evidence, QL_NONE);
	if (!result->receipt)
		ql_ledger_no_memory(result);
}

void ql_verify(const struct ql_verify_options *options, struct ql_result *result)
{
	struct ql_session session;

	if (ql_session_open(&session, options, result)) {
		ql_source_fn *source = source_for(options);

		source(&session);
		if (source == ql_audit_logs_verify && options->format == QL_FORMAT_UNSAID) {
			require_audit_log_meant(options, result);
			note_other_name(result);
		}
		explain_shut_gate(result);
		compose_receipt(&session);
	}
	ql_session_close(&session);
}
