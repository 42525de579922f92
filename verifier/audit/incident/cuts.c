// SPDX-License-Identifier: MIT
#include "verifier/audit/incident/cuts.h"

#include <string.h>

#include "common/base/array.h"
#include "verifier/result/fold.h"
#include "verifier/result/ledger.h"

#define DAY_MS 86400000U

bool ql_streams_index(struct ql_streams *streams, struct ql_session *session)
{
	const struct ql_stream *first = session->keyring.streams;
	const size_t hosts = session->result->host_count;

	streams->items = calloc(session->keyring.stream_count + 1, sizeof(void *));
	streams->starts = calloc(hosts + 2, sizeof(*streams->starts));
	if (!streams->items || !streams->starts)
		ql_ledger_no_memory(session->result);
	if (!streams->items || !streams->starts || session->result->stopped_early)
		return false;
	for (const struct ql_stream *each = first; each; each = each->next)
		streams->starts[each->enrolment->host + 2]++;
	for (size_t i = 2; i < hosts + 2; i++)
		streams->starts[i] += streams->starts[i - 1];
	for (const struct ql_stream *each = first; each; each = each->next)
		streams->items[streams->starts[each->enrolment->host + 1]++] = each;
	return true;
}

struct ql_lacking ql_streams_lacking(const struct ql_streams *streams, size_t host,
				     const struct ql_reach *reach)
{
	struct ql_lacking lacking = { 0 };

	for (size_t i = streams->starts[host]; i < streams->starts[host + 1]; i++)
		ql_lacking_add(&lacking, reach, streams->items[i]);
	return lacking;
}

static struct ql_finding cut_for(const struct ql_result *result, size_t host,
				 const struct ql_lacking *lacking)
{
	const struct ql_attested *newest = lacking->newest;
	const bool has_witness = lacking->attested > lacking->in_receipt;

	return (struct ql_finding){
		.kind = QL_TRUNCATED,
		.cause = has_witness ? QL_CAUSE_WITNESS_SEAL_ABSENT : QL_CAUSE_RECEIPT_SEAL_ABSENT,
		.other_causes = has_witness && lacking->in_receipt ?
					1ULL << QL_CAUSE_RECEIPT_SEAL_ABSENT :
					0,
		.host = host,
		.has_other = true,
		.other = ql_position_of(lacking->newest_stream, newest->segment, newest->time),
		.found = lacking->attested,
		.text = strdup(result->inputs[newest->input].path),
	};
}

static size_t first_log(const struct ql_result *result, size_t *count)
{
	size_t first = QL_NONE;

	*count = 0;
	for (size_t i = result->input_count; i--;) {
		first = result->inputs[i].role == QL_ROLE_LOG ? i : first;
		*count += result->inputs[i].role == QL_ROLE_LOG;
	}
	return first;
}

/*
 * auditd goes on writing to a file that was emptied, so a few records may stand in it. Records
 * that are older than the seals are no sign of that: they are a log from before the enrolment.
 */
static bool looks_emptied(const struct ql_result *result, const struct ql_streams *streams)
{
	const struct ql_problem *problem = result->problems;

	if (result->seals || result->problem_count != 1)
		return false;
	if (problem->kind != QL_PROBLEM_UNSIGNED || result->host_count != 1)
		return problem->kind == QL_PROBLEM_EMPTY;
	for (size_t i = 0; i < streams->starts[1]; i++)
		if (streams->items[i]->attested_count &&
		    streams->items[i]->attested->time <= problem->place.last_time)
			return true;
	return false;
}

static void report_emptied(struct ql_result *result, const struct ql_streams *streams, size_t host)
{
	const struct ql_lacking lacking =
		ql_streams_lacking(streams, host, &(struct ql_reach){ 0 });
	const struct ql_count count = { .spare = (int64_t)result->uncovered,
					.toll.may_be_more = true };
	struct ql_finding finding;
	struct ql_hole *hole;
	size_t logs;

	if (lacking.attested == lacking.in_receipt)
		return;
	finding = cut_for(result, host, &lacking);
	finding.place = ql_place_of_input(first_log(result, &logs));
	hole = ql_hole_add(result, host);
	if (hole) {
		*hole = (struct ql_hole){ .host = host,
					  .site = QL_HOLE_EVERYWHERE,
					  .is_described = true,
					  .toll = ql_count_toll(&count, &lacking),
					  .last_time = lacking.newest->time };
		finding.hole = result->hole_count;
	}
	ql_ledger_finding(result, &finding);
}

static void describe(struct ql_result *result, const struct ql_streams *streams,
		     struct ql_count *count)
{
	struct ql_hole *hole = count->hole;
	const struct ql_host_result *host = &result->hosts[hole->host];
	const struct ql_attested *newest;
	size_t logs;

	count->lacking = ql_streams_lacking(streams, hole->host, &count->reach);
	newest = count->lacking.newest;
	hole->toll = ql_count_toll(count, &count->lacking);
	hole->is_described = true;
	if (host->seals - count->host_seals < QL_FAULT_REACH)
		hole->signs |= QL_SIGN_RECENT;
	if (hole->site == QL_HOLE_AT_END && newest)
		hole->last_time = newest->time;
	if (hole->site != QL_HOLE_AT_START || !newest)
		return;
	/* Rotation removes a file only when newer ones, which are full, have pushed it out. */
	first_log(result, &logs);
	if (logs == 1 && host->last.time - newest->time < DAY_MS)
		hole->signs |= QL_SIGN_YOUNG_LOG;
}

/* A finding as the judge made it, which no hole has yet. root may be NULL. */
static struct ql_finding *unplaced(struct ql_result *result, size_t host, enum ql_cause cause,
				   const struct ql_stream *root)
{
	const struct ql_position wanted =
		root ? ql_position_of(root, 0, 0) : (struct ql_position){ 0 };

	for (size_t i = 0; i < result->finding_count; i++) {
		struct ql_finding *each = &result->findings[i];

		if (each->host == host && each->cause == cause && !each->hole &&
		    !ql_is_folded(each) &&
		    (!root ||
		     (each->other.root == wanted.root && each->other.stream == wanted.stream)))
			return each;
	}
	return NULL;
}

static struct ql_finding *listed_in(struct ql_result *result, const struct ql_hole *hole,
				    enum ql_kind kind, bool needs_skip)
{
	for (size_t i = 0; i < hole->finding_count; i++) {
		struct ql_finding *finding = &result->findings[hole->findings[i]];

		if (finding->kind == kind && !finding->is_folded && finding->waiver == QL_COUNTS &&
		    (!needs_skip || finding->cause == QL_CAUSE_SKIPPED_SEGMENTS))
			return finding;
	}
	return NULL;
}

/* Returns the finding, or else the one that was found before. */
static const struct ql_finding *deduct(struct ql_result *result, const struct ql_stream *root,
				       enum ql_cause cause, uint64_t seals,
				       const struct ql_finding *before)
{
	struct ql_finding *lump =
		seals ? unplaced(result, root->enrolment->host, cause, root) : NULL;

	if (!lump)
		return before;
	lump->found -= QL_MIN(lump->found, seals);
	if (!lump->found)
		ql_fold_away(result, lump);
	return lump;
}

/* Takes the hole's seals out of the judge's findings. Returns one of those, if any is listed. */
static const struct ql_finding *
take_share(struct ql_result *result, const struct ql_streams *streams, const struct ql_count *count)
{
	const size_t host = count->hole->host;
	const struct ql_finding *lump = NULL;

	for (size_t i = streams->starts[host]; i < streams->starts[host + 1]; i++) {
		const struct ql_stream *root = streams->items[i];
		struct ql_lacking share = { 0 };

		ql_lacking_add(&share, &count->reach, root);
		lump = deduct(result, root, QL_CAUSE_WITNESS_SEAL_ABSENT,
			      share.attested - share.in_receipt, lump);
		lump = deduct(result, root, QL_CAUSE_RECEIPT_SEAL_ABSENT, share.in_receipt, lump);
	}
	return lump;
}

/* Returns the finding that now has the hole's share: whole, or a new one if that is NULL. */
static struct ql_finding *place_cut(struct ql_result *result, const struct ql_streams *streams,
				    const struct ql_count *count, struct ql_finding *whole)
{
	const bool is_at_end = count->hole->site == QL_HOLE_AT_END;
	struct ql_finding *cut = &result->findings[result->finding_count];
	const struct ql_finding *lump;

	if (!count->lacking.newest || result->finding_count == QL_FINDINGS_MAX)
		return whole;
	lump = take_share(result, streams, count);
	if (!lump)
		return whole;
	*cut = cut_for(result, count->hole->host, &count->lacking);
	cut->hole = count->number;
	cut->node = lump->node;
	cut->place =
		is_at_end || count->start.place.input == QL_NONE ? lump->place : count->start.place;
	cut->has_position = true;
	cut->position = is_at_end ? lump->position : ql_sighting_position(&count->start);
	count->hole->counts = true;
	result->finding_count++;
	result->kind_counts[QL_TRUNCATED]++;
	if (!whole)
		return cut;
	ql_fold_listed(result, whole, cut);
	return whole;
}

static void link_to(struct ql_finding *finding, const struct ql_count *count)
{
	finding->hole = count->number;
	count->hole->counts |= finding->waiver == QL_COUNTS;
}

/* Without a witness it is no news that rotation has cut a segment, unless that is the very first. */
static bool says_more_of_start(const struct ql_count *count)
{
	return count->lacking.attested ||
	       (count->hole->toll.gone && !count->reach.end && !count->reach.end_stream->number);
}

/* A seal that was changed is also one that is gone. */
static struct ql_finding *removal_in(struct ql_result *result, const struct ql_hole *hole)
{
	struct ql_finding *skip = listed_in(result, hole, QL_MISSING, true);
	struct ql_finding *forgery = listed_in(result, hole, QL_FORGED_SEAL, false);

	if (!skip || !forgery || hole->toll.gone || forgery->found < hole->toll.seals_gone)
		return skip;
	ql_fold_listed(result, forgery, skip);
	return forgery;
}

/* The seals and lines that a removal takes along each trip a rule of their own. */
static void fold_sequels(struct ql_result *result, const struct ql_hole *hole,
			 struct ql_finding *whole)
{
	for (size_t i = 0; i < hole->finding_count; i++) {
		struct ql_finding *part = &result->findings[hole->findings[i]];

		if (part != whole && !ql_is_folded(part) && part->waiver == QL_COUNTS &&
		    (part->is_sequel || part->kind == QL_MISSING || part->kind == QL_UNCLOSED ||
		     part->kind == QL_MISSING_STREAM))
			ql_fold_listed(result, whole, part);
	}
}

static void describe_start(struct ql_result *result, const struct ql_count *count)
{
	struct ql_finding *start =
		unplaced(result, count->hole->host, QL_CAUSE_START_UNPROVEN, NULL);

	if (!start)
		start = unplaced(result, count->hole->host, QL_CAUSE_RECEIPT_NOT_REACHED, NULL);
	if (start && start->waiver == QL_COUNTS && says_more_of_start(count))
		link_to(start, count);
}

static void gather_causes(struct ql_result *result, const struct ql_streams *streams,
			  const struct ql_count *count)
{
	const struct ql_hole *hole = count->hole;
	const bool is_at_end = hole->site == QL_HOLE_AT_END;
	struct ql_finding *whole =
		place_cut(result, streams, count, is_at_end ? NULL : removal_in(result, hole));
	struct ql_finding *unanswered =
		is_at_end ? unplaced(result, hole->host, QL_CAUSE_NO_ANSWER, NULL) : NULL;

	if (whole)
		fold_sequels(result, hole, whole);
	if (unanswered)
		link_to(unanswered, count);
	if (unanswered && whole)
		ql_fold_listed(result, whole, unanswered);
}

void ql_cuts_conclude(struct ql_session *session, const struct ql_streams *streams,
		      struct ql_count *counts, size_t count)
{
	struct ql_result *result = session->result;
	const bool is_emptied = !session->options->partial && looks_emptied(result, streams);

	for (size_t i = 0; is_emptied && i < result->host_count; i++)
		report_emptied(result, streams, i);
	for (size_t i = 0; i < count; i++) {
		describe(result, streams, &counts[i]);
		if (counts[i].hole->site == QL_HOLE_AT_START)
			describe_start(result, &counts[i]);
		else
			gather_causes(result, streams, &counts[i]);
	}
	ql_fold_sweep(result);
}
