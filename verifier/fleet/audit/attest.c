// SPDX-License-Identifier: MIT
#include "verifier/fleet/audit/attest.h"

#include <string.h>

#include "common/base/array.h"
#include "verifier/audit/scheme.h"
#include "verifier/fleet/audit/roots.h"
#include "verifier/result/ledger.h"
#include "verifier/judge/wrapped_roots.h"

struct attesting {
	const struct ql_audit_run *run;
	struct ql_job *job;
	struct ql_session *session;
	size_t input;
	struct ql_rank receipt;
};

static bool parse(const char *text, struct ql_claim *claim)
{
	*claim = (struct ql_claim){ .text = { (const uint8_t *)text, (uint32_t)strlen(text),
					      QL_SEAL_TYPE } };
	return ql_seal_parse(text, claim->text.length, &claim->seal) == QL_SEAL_WELL_FORMED;
}

struct ql_stream_end ql_stream_end_of(const struct ql_stream *stream, uint64_t end)
{
	uint64_t older = 0;

	while (!(stream->enrolment - older)->is_first)
		older++;
	return (struct ql_stream_end){ older, stream->number, ql_position_of(stream, 0, 0).root,
				       end };
}

/* The verifier would stop at a receipt that is not genuine, and with it every other host. */
static void attest_receipt(struct attesting *attesting, size_t input)
{
	struct ql_job *job = attesting->job;
	enum ql_refusal refusal;
	struct ql_claim claim;

	if (parse(job->state.receipt.text, &claim) &&
	    strcmp(claim.seal.label.name, job->member->name) == 0 &&
	    ql_authenticate(&attesting->session->keyring, &claim, &refusal)) {
		char *text = ql_receipt_of(job->state.receipt.text, job->state.breaks);

		ql_evidence_read_text(&attesting->session->evidence, input, text);
		free(text);
		return;
	}
	job->reading.failed = true;
	ql_findings_put(
		&job->reading.conditions,
		ql_concern_new(
			QL_UNCHECKED, job->member->name, "receipt",
			"Its receipt is not genuine under this hosts file and these keys; bring back the host's old line and key, or restore %s/hosts/%s.json.",
			attesting->run->options->state, job->member->name));
}

static void note_lead(struct attesting *attesting, const struct ql_lead *lead, const char *text)
{
	struct ql_reading *reading = &attesting->job->reading;
	struct ql_lead *leads = reading->leads, *known = NULL;

	for (size_t i = reading->lead_count; !known && i--;)
		if (leads[i].stream == lead->stream && leads[i].is_overdue == lead->is_overdue)
			known = &leads[i];
	if (known && ql_rank_compare(known->rank, lead->rank) >= 0)
		return;
	if (!known) {
		leads = ql_array_grow(leads, reading->lead_count, sizeof(*leads));
		if (!leads) {
			ql_ledger_no_memory(attesting->session->result);
			return;
		}
		reading->leads = leads;
		known = &leads[reading->lead_count++];
	}
	*known = *lead;
	snprintf(known->seal.text, sizeof(known->seal.text), "%s", text);
}

/* A seal of an earlier stream that the logs did not show: a cut tail, or a clone. */
static bool is_unaccounted(const struct ql_job *job, const struct ql_stream *stream,
			   uint64_t segment)
{
	const struct ql_position seal = ql_position_of(stream, segment, 0);

	return ql_stream_ends_find(&job->state.streams, ql_stream_end_of(stream, 0)) <= segment &&
	       !ql_cut_is_known(job, &seal);
}

static bool attest_news(void *context, const char *text)
{
	struct attesting *attesting = context;
	struct ql_job *job = attesting->job;
	struct ql_claim claim;
	bool is_seal = parse(text, &claim);
	ql_time stamp = ql_record_time(&claim.text);
	const struct ql_stream *stream =
		is_seal ? ql_evidence_add(&attesting->session->evidence, attesting->input, &claim,
					  !ql_is_due(attesting->run, stamp)) :
			  NULL;
	struct ql_lead lead;

	if (!stream)
		return !attesting->session->result->stopped_early;
	lead.stream = stream;
	lead.rank =
		ql_rank_at(job->member, claim.seal.label.id, stream->number, claim.seal.segment);
	lead.seen = ql_seen_at(attesting->run, job, stamp);
	lead.is_overdue = ql_is_overdue(attesting->run, lead.seen);
	if (ql_rank_compare(lead.rank, attesting->receipt) > 0) {
		job->reading.has_due_witness |= ql_is_due(attesting->run, stamp);
		note_lead(attesting, &lead, text);
	} else if (lead.rank.line != attesting->receipt.line ||
		   lead.rank.stream != attesting->receipt.stream) {
		job->reading.has_late_witness |= is_unaccounted(job, stream, claim.seal.segment);
	}
	return true;
}

static void attest_again(struct attesting *attesting, const char *text)
{
	struct ql_claim claim;
	bool due;

	if (!parse(text, &claim))
		return;
	due = ql_is_due(attesting->run, ql_record_time(&claim.text));
	ql_evidence_add(&attesting->session->evidence, attesting->input, &claim, !due);
	attesting->job->reading.has_due_witness |= due;
}

/* A seal's own file is no longer known, and that of one which has waited may be gone. */
size_t ql_attest_inputs(const struct ql_audit_run *run, struct ql_result *result, size_t *witnesses)
{
	const struct ql_audit_options *options = run->options;
	struct ql_phrase paths;

	ql_say(ql_phrase_reset(&paths), "%s", options->witness_count ? "" : "of an earlier audit");
	for (size_t i = 0; i < options->witness_count; i++)
		ql_say(&paths, "%s%s", i ? " or " : "", options->witness_paths[i]);
	*witnesses = ql_ledger_input(result, paths.text, QL_ROLE_WITNESS);
	return ql_ledger_input(result, "the last audit's receipt", QL_ROLE_RECEIPT);
}

void ql_attest_news(const struct ql_audit_run *run, size_t pile, struct ql_result *result,
		    ql_spool_fn *take, void *context)
{
	struct ql_error error;

	if (ql_spool_read(&run->witnessed, pile, take, context))
		return;
	ql_error_set(&error, "check the disk", "cannot read the sorted witness seals in %s: %m",
		     run->options->state);
	ql_ledger_stop(result, QL_PROBLEM_UNREADABLE, &error);
}

void ql_attest(const struct ql_audit_run *run, struct ql_job *job, struct ql_session *session,
	       size_t receipts, size_t witnesses)
{
	struct attesting attesting = { run, job, session, witnesses,
				       ql_rank_of(job->member, job->state.receipt.text) };

	if (job->state.receipt.text[0])
		attest_receipt(&attesting, receipts);
	for (size_t i = 0; i < job->state.ahead_count; i++)
		attest_again(&attesting, job->state.ahead[i].seal.text);
	ql_attest_news(run, ql_pile_of(run, job->member, false), session->result, attest_news,
		       &attesting);
}
