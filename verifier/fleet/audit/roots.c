// SPDX-License-Identifier: MIT
#include "verifier/fleet/audit/roots.h"

#include <inttypes.h>
#include <string.h>

#include "common/base/array.h"
#include "verifier/fleet/audit/wording.h"

#define QL_EPHEMERAL_BYTES_NAMED 8 /* tell two roots apart */

static const char *say_root(struct ql_phrase *phrase, const struct ql_stream *stream)
{
	ql_say_stream(ql_phrase_reset(phrase), stream->enrolment->line.id, stream->number);
	ql_say(phrase, " ");
	return ql_say_hex(phrase, stream->ephemeral, QL_EPHEMERAL_BYTES_NAMED);
}

static int compare_to(const struct ql_job *job, const struct ql_stream *stream, uint64_t segment,
		      const struct ql_position *position)
{
	return ql_rank_compare(
		ql_rank_at(job->member, stream->enrolment->line.id, stream->number, segment),
		ql_rank_at(job->member, position->id, position->stream, position->segment));
}

static const struct ql_attested *newest_absent(const struct ql_job *job,
					       const struct ql_host_result *host,
					       const struct ql_stream *stream, bool contradicted)
{
	for (size_t i = stream->attested_count; i--;) {
		const struct ql_attested *seal = &stream->attested[i];

		if (!seal->in_log && seal->contradicted == contradicted &&
		    compare_to(job, stream, seal->segment, &host->first) >= 0 &&
		    (!seal->may_lead || compare_to(job, stream, seal->segment, &host->last) <= 0))
			return seal;
	}
	return NULL;
}

/* The number after the last segment before this one that the logs hold. */
static uint64_t end_before(const struct ql_ranges *sealed, uint64_t segment)
{
	for (size_t i = sealed->count; i--;)
		if (sealed->items[i].end <= segment)
			return sealed->items[i].end;
	return 0;
}

static uint64_t known_to_lack(const struct ql_job *job, uint64_t id)
{
	const struct ql_fleet_finding *known = ql_findings_get(&job->state.findings, id);

	return known ? known->lacks_to : 0;
}

bool ql_cut_of_root(const struct ql_job *job, const struct ql_result *result,
		    const struct ql_finding *finding, const struct ql_stream *stream,
		    struct ql_fleet_finding *cut)
{
	bool contradicted = finding->cause == QL_CAUSE_TWO_SEALS;
	const struct ql_attested *seal =
		newest_absent(job, &result->hosts[finding->host], stream, contradicted);
	struct ql_finding part = *finding;
	struct ql_phrase phrase;

	if (!seal)
		return false;
	if (!contradicted)
		part.cause = seal->in_receipt ? QL_CAUSE_RECEIPT_SEAL_ABSENT :
						QL_CAUSE_WITNESS_SEAL_ABSENT;
	part.other = ql_position_of(stream, seal->segment, seal->time);
	part.text = result->inputs[seal->input].path;
	*cut = ql_word_finding(result, &part, job->member->name, say_root(&phrase, stream));
	/* A witness that is pruned, or read in part, shows less of the same cut. */
	cut->lacks_to = QL_MAX(known_to_lack(job, cut->id), seal->segment + 1);
	ql_say(ql_phrase_reset(&phrase), "%" PRIu64 " %" PRIu64,
	       contradicted ? 0 : end_before(&stream->sealed, seal->segment), cut->lacks_to);
	cut->detail = ql_digest(phrase.text, phrase.length);
	return true;
}

bool ql_cut_is_known(const struct ql_job *job, const struct ql_stream *stream, uint64_t segment)
{
	struct ql_phrase root;

	return segment <
	       known_to_lack(job, ql_cause_id(job->member->name, QL_CAUSE_WITNESS_SEAL_ABSENT,
					      say_root(&root, stream)));
}

/* The roots of earlier audits stay counted, so the count only ever rises. */
void ql_clone_count_root(struct ql_job *job, const struct ql_stream *stream)
{
	struct ql_fleet_finding *finding, *known;
	struct ql_phrase phrase, roots;

	if (!stream->has_genuine_seal || !job->reading.findings.count)
		return;
	ql_say_stream(ql_phrase_reset(&phrase), stream->enrolment->line.id, stream->number);
	finding = ql_findings_get(&job->reading.findings,
				  ql_cause_id(job->member->name, QL_CAUSE_TWO_ROOTS, phrase.text));
	if (!finding)
		return;
	known = ql_findings_get(&job->state.findings, finding->id);
	if (!finding->roots && known)
		finding->roots = known->roots;
	ql_say(ql_phrase_reset(&roots), "%s", finding->roots ? finding->roots : "");
	ql_say_hex(ql_phrase_reset(&phrase), stream->ephemeral, QL_EPHEMERAL_BYTES_NAMED);
	if (!strstr(roots.text, phrase.text))
		ql_say_item(&roots, phrase.text);
	finding->roots = ql_list(&roots);
	finding->detail = roots.length / (phrase.length + 1);
}
