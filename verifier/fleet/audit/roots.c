// SPDX-License-Identifier: MIT
#include "verifier/fleet/audit/roots.h"

#include <inttypes.h>

#include "common/base/array.h"
#include "verifier/report/phrase.h"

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

json_t *ql_cut_of_root(const struct ql_job *job, const struct ql_result *result,
		       const struct ql_finding *finding, const struct ql_stream *stream)
{
	bool contradicted = finding->cause == QL_CAUSE_TWO_SEALS;
	const struct ql_attested *seal =
		newest_absent(job, &result->hosts[finding->host], stream, contradicted);
	struct ql_finding part = *finding;
	struct ql_phrase phrase;
	uint64_t lacks_to;
	json_t *entry;

	if (!seal)
		return NULL;
	if (!contradicted)
		part.cause = seal->in_receipt ? QL_CAUSE_RECEIPT_SEAL_ABSENT :
						QL_CAUSE_WITNESS_SEAL_ABSENT;
	part.other = ql_position_of(stream, seal->segment, seal->time);
	part.text = result->inputs[seal->input].path;
	entry = ql_finding_new(result, &part, say_root(&phrase, stream));
	/* A witness that is pruned, or read in part, shows less of the same cut. */
	lacks_to = ql_number_in(json_object_get(job->state.findings, ql_text_in(entry, "id")),
				"lacks_to");
	lacks_to = QL_MAX(lacks_to, seal->segment + 1);
	json_object_set_new(entry, "lacks_to", json_integer((json_int_t)lacks_to));
	ql_say(ql_phrase_reset(&phrase), "%" PRIu64 " %" PRIu64,
	       contradicted ? 0 : end_before(&stream->sealed, seal->segment), lacks_to);
	ql_finding_set_detail(entry, ql_digest(phrase.text, phrase.length));
	return entry;
}

bool ql_cut_is_known(const struct ql_job *job, const struct ql_stream *stream, uint64_t segment)
{
	char id[QL_DIGEST_TEXT_SIZE];
	struct ql_phrase root;

	ql_finding_id(id, job->member->name, QL_CAUSE_WITNESS_SEAL_ABSENT, say_root(&root, stream));
	return segment < ql_number_in(json_object_get(job->state.findings, id), "lacks_to");
}

/* The roots of earlier audits stay counted, so the count only ever rises. */
void ql_clone_count_root(struct ql_job *job, const struct ql_stream *stream)
{
	char id[QL_DIGEST_TEXT_SIZE];
	struct ql_phrase phrase;
	json_t *finding, *roots;

	if (!stream->has_genuine_seal || !json_object_size(job->reading.findings))
		return;
	ql_say_stream(ql_phrase_reset(&phrase), stream->enrolment->line.id, stream->number);
	ql_finding_id(id, job->member->name, QL_CAUSE_TWO_ROOTS, phrase.text);
	finding = json_object_get(job->reading.findings, id);
	if (!finding)
		return;
	roots = json_object_get(finding, "roots");
	if (!roots) {
		roots = json_object();
		json_object_update(
			roots, json_object_get(json_object_get(job->state.findings, id), "roots"));
		json_object_set_new(finding, "roots", roots);
	}
	ql_say_hex(ql_phrase_reset(&phrase), stream->ephemeral, QL_EPHEMERAL_BYTES_NAMED);
	json_object_set_new(roots, phrase.text, json_true());
	ql_finding_set_detail(finding, json_object_size(roots));
}
