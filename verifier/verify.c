// SPDX-License-Identifier: MIT
#include "verifier/verify.h"

#include <stdlib.h>
#include <string.h>

#include "verifier/audit/listing.h"
#include "verifier/audit/source.h"
#include "verifier/audit/words.h"
#include "verifier/file/folder.h"
#include "verifier/file/source.h"
#include "verifier/input/bundle.h"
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

bool ql_format_parse(const char *name, struct ql_verify_options *options, struct ql_error *error)
{
	const size_t field = strlen("json:");

	options->format = strcmp(name, "audit") == 0 ? QL_FORMAT_AUDIT : QL_FORMAT_SHIPPED;
	options->json_field = !strncmp(name, "json:", field) && name[field] ? name + field : NULL;
	return options->format == QL_FORMAT_AUDIT || options->json_field ||
	       strcmp(name, "syslog") == 0 ||
	       ql_fail(error, "give the format audit, syslog or json:FIELD, or none",
		       "%s is no format of logs", name);
}

/* Where no name is sure, any file that may be a log shows its folder. */
static unsigned int shows_log(const char *path, char log[NAME_MAX + 1])
{
	unsigned int sureness = ql_shows_audit_log(path, log);

	if (!sureness)
		sureness = ql_shows_file_log(path, log);
	return sureness ? sureness : strstr(basename(path), ".log") || strcasestr(path, "audit");
}

/* Puts the log that each archive holds in its place. paths keeps the new operands. */
static bool look_into_archives(struct ql_session *session, struct ql_verify_options *options,
			       struct ql_folder *paths)
{
	struct ql_error error;

	for (size_t i = 0; i < options->log_count; i++) {
		char *path = ql_bundle_resolve(&session->archives, options->log_paths[i], shows_log,
					       &error);
		const bool ok = path && (ql_folder_add(paths, path, strlen(path)) ||
					 ql_fail(&error, NULL, "out of memory"));

		free(path);
		if (!ok) {
			ql_ledger_stop(session->result, QL_PROBLEM_UNREADABLE, &error);
			return false;
		}
	}
	options->log_paths = (const char *const *)paths->names;
	return true;
}

static void verify_signed_files(struct ql_session *session, ql_source_fn *source)
{
	struct ql_error error;

	if (!session->options->audit_option) {
		source(session);
		return;
	}
	ql_error_set(&error, "leave it out", "%s is for audit logs, and this is a signed file",
		     session->options->audit_option);
	ql_ledger_stop(session->result, QL_PROBLEM_USAGE, &error);
}

static void verify_operands(struct ql_session *session, struct ql_verify_options *options)
{
	struct ql_folder paths = { 0 };

	if (options->source)
		options->source(session);
	else if (options->mount && !options->format)
		verify_signed_files(session, ql_mount_verify);
	else if (!look_into_archives(session, options, &paths))
		session->result->vocabulary = &ql_audit_words;
	else if (!options->format && (options->keystream_path || ql_any_has_sidecar(session)))
		verify_signed_files(session, ql_sidecar_verify);
	else
		ql_audit_logs_verify(session);
	options->log_count = 0;
	ql_folder_free(&paths);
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
	struct ql_verify_options own = *options;
	struct ql_session session;

	if (ql_session_open(&session, &own, result)) {
		verify_operands(&session, &own);
		explain_shut_gate(result);
		compose_receipt(&session);
	}
	ql_session_close(&session);
}
