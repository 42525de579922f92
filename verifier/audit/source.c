// SPDX-License-Identifier: MIT
#include "verifier/audit/source.h"

#include <string.h>

#include "common/base/array.h"
#include "verifier/audit/ausearch.h"
#include "verifier/audit/forgeries.h"
#include "verifier/audit/listing.h"
#include "verifier/audit/order.h"
#include "verifier/audit/pipeline.h"
#include "verifier/audit/shipped.h"
#include "verifier/audit/stand_in.h"
#include "verifier/judge/wrapped_roots.h"
#include "verifier/result/ledger.h"

static bool parse_seal(void *keyring, const char *text, size_t size, size_t marker,
		       struct ql_claim *claim, ql_time *time)
{
	(void)keyring;
	if (!ql_seal_text_around(text, size, marker, QL_SEAL_MAX, &claim->text))
		return false;
	*time = ql_record_time(&claim->text);
	return ql_seal_parse((const char *)claim->text.text, claim->text.length, &claim->seal) ==
	       QL_SEAL_WELL_FORMED;
}

static bool expects_seal(void *context, const struct ql_claim *claim)
{
	const struct ql_keyring *keyring = context;
	const struct ql_enrolment *first =
		ql_hosts_find(keyring->hosts, claim->seal.label.name, NULL);

	return first && first->host != QL_NONE;
}

static struct ql_stream *find_stream(void *keyring, const struct ql_claim *claim)
{
	return ql_keyring_find(keyring, &claim->seal.label);
}

static struct ql_stream *authenticate_seal(void *keyring, const struct ql_claim *claim)
{
	enum ql_refusal refusal;

	return ql_authenticate(keyring, claim, &refusal);
}

/* A host goes on logging for a moment after its close, and auditd rotates by size. */
#define KERNEL_SEALS                                                                              \
	.rules = { .records_after_close = 256, .has_seals_inline = true },                        \
	.after_close = QL_CAUSE_RECORDS_AFTER_CLOSE,                                              \
	.receipt_prefix = "type=KERNEL_OTHER msg=", .parse = parse_seal, .expects = expects_seal, \
	.find = find_stream, .authenticate = authenticate_seal

const struct ql_dialect ql_kernel_dialect = { KERNEL_SEALS, .marker = QL_SEAL_PREFIX };
static const struct ql_dialect wary_dialect = { KERNEL_SEALS, .marker = QL_ANY_SEAL_PREFIX,
						.takes_aside = ql_stand_in_other_seal };

static void refuse_wrong_format(struct ql_result *result, const struct ql_files *files)
{
	const struct ql_line_filter *filter = files->count ? files->items[0].filter : NULL;
	const struct ql_error *misfit = filter ? ql_shipping_misfit(filter) : NULL;
	struct ql_error error;

	if (!misfit)
		return;
	error = *misfit;
	ql_error_prefix(&error, "--format does not fit this log");
	ql_ledger_stop(result, QL_PROBLEM_USAGE, &error);
}

void ql_audit_logs_check(struct ql_session *session, const struct ql_files *files)
{
	struct ql_judge judge = {
		.session = session,
		.options = session->options,
		.result = session->result,
		.keyring = &session->keyring,
		.continuity = &session->continuity,
		.store = { .result = session->result,
			   .folders = session->options->spool_folders,
			   .fd = -1 },
		.repeats.session = session,
		.incident.session = session,
		.first_input = session->result->input_count,
		.files = calloc(files->count + 1, sizeof(struct ql_named_file)),
		.file_count = files->count,
	};

	if (!judge.files) {
		ql_ledger_no_memory(session->result);
		return;
	}
	for (size_t i = 0; i < files->count; i++)
		judge.files[i].host = QL_NONE;
	ql_gate_files(&session->gate, files->count);
	ql_pipeline_run(&judge, files);
	refuse_wrong_format(session->result, files);
	ql_files_report(files, session->result);
	ql_nodes_conclude(&judge);
	ql_session_conclude(session);
	ql_incident_conclude(&judge.incident);
	ql_ausearch_conclude(session->result, judge.has_ausearch_marks);
	ql_judge_free(&judge);
}

void ql_audit_logs_verify(struct ql_session *session)
{
	const struct ql_verify_options *options = session->options;
	const struct ql_dialect *dialect =
		ql_may_be_stand_in(options) ? &wary_dialect : &ql_kernel_dialect;
	struct ql_shipping_fit fit = { 0 };
	const struct ql_shipping shipping = ql_shipping_of(options->json_field, &fit);
	const struct ql_audit_operands operands = {
		options->log_paths, options->log_count, &session->archives,
		options->format == QL_FORMAT_SHIPPED ? &shipping.filter : NULL
	};
	struct ql_files files = { 0 };
	struct ql_error error;

	session->result->vocabulary = &ql_audit_words;
	if (!ql_session_expect_hosts(session) ||
	    !ql_session_load_evidence(session, dialect, &session->keyring))
		return;
	if (ql_audit_files_open(&files, &operands, &error)) {
		/* One host's names are all held against its seals, so a swap is found in any order. */
		files.order_is_fixed &= session->result->host_count != 1 && !options->numbers_rise;
		ql_files_order(&files, &session->hosts);
		ql_audit_logs_check(session, &files);
		ql_stand_in_conclude(session);
	} else {
		ql_ledger_stop(session->result, QL_PROBLEM_UNREADABLE, &error);
	}
	ql_files_close(&files);
}
