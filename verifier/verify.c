// SPDX-License-Identifier: MIT
#include "verifier/verify.h"

#include <string.h>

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
		source_for(options)(&session);
		explain_shut_gate(result);
		compose_receipt(&session);
	}
	ql_session_close(&session);
}
