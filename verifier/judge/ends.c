// SPDX-License-Identifier: MIT
#include "verifier/judge/ends.h"

#include <string.h>

#include "common/base/array.h"
#include "verifier/result/ledger.h"

/* Some of a host's attested seals: how many, and the newest. */
struct tally {
	uint64_t count;
	uint64_t records;
	const struct ql_stream *stream;
	const struct ql_attested *newest;
};

struct attestation {
	struct tally witnessed;
	bool is_cut;
};

static void count_in(struct tally *tally, const struct ql_stream *stream,
		     const struct ql_attested *seal)
{
	tally->records += seal->records;
	if (!tally->count++ || ql_compare_positions(stream, seal->segment, tally->stream,
						    tally->newest->segment) > 0) {
		tally->stream = stream;
		tally->newest = seal;
	}
}

static struct ql_position newest_of(const struct tally *tally)
{
	return ql_position_of(tally->stream, tally->newest->segment, tally->newest->time);
}

static uint64_t end_before(const struct ql_ranges *sealed, uint64_t segment)
{
	for (size_t i = sealed->count; i--;)
		if (sealed->items[i].end <= segment)
			return sealed->items[i].end;
	return 0;
}

static bool report_absent(struct ql_result *result, const struct ql_history *history,
			  enum ql_cause cause, const struct tally *tally)
{
	struct ql_finding finding;

	if (!tally->count)
		return false;
	finding = ql_finding_at(QL_TRUNCATED, cause, &history->latest);
	finding.has_other = true;
	finding.other = newest_of(tally);
	finding.found = tally->count;
	if (cause != QL_CAUSE_TWO_SEALS)
		finding.breaks_off = end_before(&tally->stream->sealed, tally->newest->segment);
	finding.attested_records = cause == QL_CAUSE_TWO_SEALS ? 0 : tally->records;
	finding.text = strdup(result->inputs[tally->newest->input].path);
	ql_ledger_finding(result, &finding);
	return true;
}

/* Root by root, since whoever accepts one cut must not thereby accept another. */
static void check_root(struct ql_result *result, struct attestation *attestation,
		       const struct ql_stream *stream, const struct ql_history *history)
{
	const struct ql_sighting *oldest = &history->oldest, *newest = &history->newest;
	struct tally witnessed = { 0 }, receipted = { 0 }, contradicted = { 0 };

	for (size_t i = 0; i < stream->attested_count; i++) {
		const struct ql_attested *seal = &stream->attested[i];

		if (seal->may_lead && ql_compare_positions(stream, seal->segment, newest->stream,
							   newest->segment) > 0)
			continue;
		if (seal->in_witness)
			count_in(&attestation->witnessed, stream, seal);
		if (seal->in_log || ql_compare_positions(stream, seal->segment, oldest->stream,
							 oldest->segment) < 0)
			continue;
		if (seal->contradicted)
			count_in(&contradicted, stream, seal);
		else
			count_in(seal->in_receipt ? &receipted : &witnessed, stream, seal);
	}
	attestation->is_cut |=
		report_absent(result, history, QL_CAUSE_WITNESS_SEAL_ABSENT, &witnessed);
	attestation->is_cut |=
		report_absent(result, history, QL_CAUSE_RECEIPT_SEAL_ABSENT, &receipted);
	attestation->is_cut |= report_absent(result, history, QL_CAUSE_TWO_SEALS, &contradicted);
}

static enum ql_leave ask(const struct ql_continuity *continuity, size_t host,
			 enum ql_gate_topic topic)
{
	return ql_gate_ask(continuity->evidence->gate, host, topic, NULL);
}

static void conclude_start(const struct ql_continuity *continuity, size_t host)
{
	const struct ql_sighting *oldest = &continuity->histories[host].oldest;
	const struct ql_receipt_seal *receipt = ql_evidence_receipt(continuity->evidence, host);
	struct ql_result *result = continuity->keyring->result;
	enum ql_leave leave = ask(continuity, host, QL_ABOUT_START);
	struct ql_finding finding = ql_finding_at(QL_OPEN_START, QL_CAUSE_START_UNPROVEN,
						  &continuity->histories[host].first);

	/* A damaged first segment still shows where the log starts, and has its own finding. */
	if (leave == QL_LEAVE_NOT_NEEDED ||
	    (result->hosts[host].start_proof && result->hosts[host].grounds.objections))
		return;
	if (receipt && !result->hosts[host].start_proof &&
	    ql_compare_positions(receipt->stream, receipt->seal.segment, oldest->stream,
				 oldest->segment) < 0) {
		finding.cause = QL_CAUSE_RECEIPT_NOT_REACHED;
		finding.has_other = true;
		finding.other =
			ql_position_of(receipt->stream, receipt->seal.segment, receipt->time);
	}
	ql_report(result, finding, leave);
}

static void prove_end(struct ql_host_result *host, const struct ql_history *history,
		      const struct tally *witnessed)
{
	const struct ql_sighting *answer = &history->answer;

	if (answer->stream) {
		host->end_proof = QL_PROOF_NONCE;
		host->through = ql_sighting_position(answer);
	} else if (history->end.proof) {
		host->end_proof = history->end.proof;
	} else if (witnessed->count && witnessed->newest->in_log) {
		host->end_proof = QL_PROOF_WITNESS;
		host->through = newest_of(witnessed);
	}
}

static void conclude_end(const struct ql_continuity *continuity, size_t index,
			 const struct attestation *attestation)
{
	struct ql_result *result = continuity->keyring->result;
	const struct ql_history *history = &continuity->histories[index];
	bool is_cut = continuity->nonce && !history->answer.stream;

	if (is_cut) {
		struct ql_finding finding =
			ql_finding_at(QL_TRUNCATED, QL_CAUSE_NO_ANSWER, &history->latest);

		ql_ledger_finding(result, &finding);
	} else {
		prove_end(&result->hosts[index], history, &attestation->witnessed);
	}
	if (!is_cut && !attestation->is_cut && !history->end.shows_cut &&
	    !result->hosts[index].end_proof)
		ql_report(result,
			  ql_finding_at(QL_OPEN_END,
					history->end.has_doubt ? history->end.doubt :
								 QL_CAUSE_END_UNPROVEN,
					&history->latest),
			  ask(continuity, index, QL_ABOUT_END));
}

static void report_absent_host(struct ql_result *result, size_t host)
{
	struct ql_finding finding = { .kind = QL_OPEN_END,
				      .cause = QL_CAUSE_HOST_ABSENT,
				      .host = host,
				      .place = QL_NOWHERE };

	ql_ledger_finding(result, &finding);
}

static void describe_ends(struct ql_host_result *host, const struct ql_history *history)
{
	host->first = ql_sighting_position(&history->oldest);
	host->through = host->last = ql_sighting_position(&history->newest);
	if (!host->from)
		host->from = host->first.time;
}

void ql_ends_conclude(struct ql_continuity *continuity)
{
	struct ql_result *result = continuity->keyring->result;
	struct attestation *attestations = calloc(result->host_count + 1, sizeof(*attestations));

	if (!attestations)
		ql_ledger_no_memory(result);
	for (size_t i = 0; i < result->host_count; i++)
		if (result->hosts[i].present)
			describe_ends(&result->hosts[i], &continuity->histories[i]);
	/* What was not read is not known to be absent. */
	if (!attestations || result->stopped_early || !result->seals)
		goto out;
	for (size_t i = 0; i < result->host_count; i++)
		if (result->hosts[i].present)
			conclude_start(continuity, i);
	for (struct ql_stream *stream = continuity->keyring->streams; stream;
	     stream = stream->next) {
		size_t host = stream->enrolment->host;

		if (result->hosts[host].present)
			check_root(result, &attestations[host], stream,
				   &continuity->histories[host]);
	}
	for (size_t i = 0; i < result->host_count; i++)
		if (result->hosts[i].present)
			conclude_end(continuity, i, &attestations[i]);
		else
			report_absent_host(result, i);
out:
	free(attestations);
}
