// SPDX-License-Identifier: MIT
#include "verifier/verify.h"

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

static ql_source_fn *source_for(const struct ql_verify_options *options)
{
	if (options->source)
		return options->source;
	if (options->mount)
		return ql_mount_verify;
	return options->keystream_path || ql_sidecar_claims(options) ? ql_sidecar_verify :
								       ql_audit_logs_verify;
}

/* Whatever a source leaves undone, a log without a genuine seal never passes. */
static void require_seals(struct ql_result *result)
{
	if (!result->seals && result->verdict == QL_INTACT)
		ql_ledger_problem(result, &(struct ql_problem){ .kind = QL_PROBLEM_UNSIGNED,
								.place = QL_NOWHERE });
}

/* A run that saw no genuine seal, or not all of them, has nothing to accept. */
static void write_receipt(struct ql_session *session)
{
	const struct ql_verify_options *options = session->options;
	struct ql_result *result = session->result;
	struct ql_error error;

	if (options->receipt_path && result->seals && !result->stopped_early &&
	    (result->verdict == QL_INTACT || options->accept) &&
	    !ql_receipt_write(options->receipt_path, &session->evidence, &error))
		ql_ledger_error(result, QL_PROBLEM_UNREADABLE, &error);
}

void ql_verify(const struct ql_verify_options *options, struct ql_result *result)
{
	struct ql_session session;

	if (ql_session_open(&session, options, result)) {
		source_for(options)(&session);
		require_seals(result);
		write_receipt(&session);
	}
	ql_session_close(&session);
}
