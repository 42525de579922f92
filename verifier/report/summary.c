// SPDX-License-Identifier: MIT
#include "verifier/report/describe.h"

#include <inttypes.h>
#include <string.h>

bool ql_has_auditor_id(const struct ql_result *result)
{
	static const uint8_t none[QL_ID_BYTES];

	return memcmp(result->auditor_id, none, sizeof(none)) != 0;
}

/* The time through which every host is intact. */
static ql_time earliest_end(const struct ql_result *result)
{
	ql_time earliest = 0;

	for (size_t i = 0; i < result->host_count; i++) {
		ql_time end = result->hosts[i].through.time;

		if (result->hosts[i].present && (!earliest || end < earliest))
			earliest = end;
	}
	return earliest;
}

static bool has_open_edge(const struct ql_result *result)
{
	for (size_t i = 0; i < result->host_count; i++)
		if (!result->hosts[i].start_proof || !result->hosts[i].end_proof)
			return true;
	return false;
}

static bool has_accepted_loss(const struct ql_result *result)
{
	for (size_t i = 0; i < result->finding_count; i++)
		if (result->findings[i].waiver == QL_WAIVED_BY_RECEIPT)
			return true;
	return false;
}

const char *ql_describe_verdict(struct ql_phrase *phrase, const struct ql_result *result)
{
	ql_say(phrase, "%s", ql_verdict_name(ql_result_verdict(result)));
	if (ql_result_verdict(result) != QL_INTACT)
		return phrase->text;
	ql_say(phrase, " through ");
	ql_say_time(phrase, earliest_end(result));
	return ql_say(phrase, "%s", has_open_edge(result) ? " (an excerpt)" : "");
}

static const char *meaning(const struct ql_result *result)
{
	const char *own = ql_verdict_meaning(result->vocabulary, ql_result_verdict(result));

	if (own)
		return own;
	switch (ql_result_verdict(result)) {
	case QL_INTACT:
		if (result->kind_counts[QL_REMOVED])
			return "What the files hold is authentic. The removals below are accepted, and those files were not checked.";
		if (has_open_edge(result))
			return "The sealed records are authentic and in order. --partial accepts a start or end that is not proven: records could have been cut there.";
		if (has_accepted_loss(result))
			return "From the receipt to the proven end, every record is authentic and in order, and none is missing. The findings below precede the receipt.";
		return "From the proven start to the proven end, every record is authentic and in order, and none is missing.";
	case QL_INCOMPLETE:
		return "No tampering is proven, but part of the log is lost or unproven. An intruder can cause this too.";
	default:
		return result->verified ? "Part of the log could not be checked." :
					  "The log could not be checked.";
	}
}

const char *ql_describe_meaning(struct ql_phrase *phrase, const struct ql_result *result)
{
	return ql_say(phrase, "%s", meaning(result));
}

const char *ql_describe_totals(struct ql_phrase *phrase, const struct ql_result *result)
{
	const char *separator = " Findings: ";

	ql_say(phrase, "Records: ");
	ql_say_number(phrase, result->verified);
	ql_say(phrase, " authentic, ");
	ql_say_number(phrase, result->damaged);
	ql_say(phrase, " damaged, ");
	ql_say_number(phrase, result->uncovered);
	ql_say(phrase, " uncovered.");
	for (enum ql_kind kind = 0; kind < QL_KIND_COUNT; kind++) {
		if (!result->kind_counts[kind])
			continue;
		ql_say(phrase, "%s", separator);
		ql_say_number(phrase, result->kind_counts[kind]);
		ql_say(phrase, " %s", ql_kind_name(kind));
		separator = ", ";
	}
	return ql_say(phrase, "%s", *separator == ',' ? "." : "");
}

static const char *describe_ignored_seals(struct ql_phrase *phrase, const struct ql_result *result,
					  size_t input)
{
	ql_say(phrase, "Ignored as not genuine: ");
	ql_say_count(phrase, result->inputs[input].ignored_seals, "seal");
	ql_say(phrase, " in ");
	ql_say_path(phrase, result, input);
	return ql_say(phrase, ", the first at line %" PRIu64 ".",
		      result->inputs[input].first_ignored_line);
}

static const char *describe_lookalikes(struct ql_phrase *phrase, const struct ql_result *result,
				       size_t input)
{
	ql_say(phrase, "Part of a socket's address, but a record to ausearch: ");
	ql_say_count(phrase, result->inputs[input].lookalikes, "line");
	ql_say(phrase, " in ");
	ql_say_path(phrase, result, input);
	return ql_say(
		phrase,
		", the first at line %" PRIu64
		". Any user can choose such an address: search the output of `quicklog cat` instead.",
		result->inputs[input].first_lookalike_line);
}

static const char *describe_left_out(struct ql_phrase *phrase, const struct ql_result *result)
{
	ql_say(phrase, "Left out by --host, and not checked: ");
	ql_say_count(phrase, result->lines_left_out, "line");
	ql_say(phrase, " of ");
	ql_say_count(phrase, result->nodes_left_out, "other node");
	return ql_say(phrase, ".");
}

static const char *describe_shared_stamps(struct ql_phrase *phrase, const struct ql_result *result)
{
	ql_say(phrase, "Signed records share their stamp with ");
	ql_say_count(phrase, result->shared_stamps, "uncovered line");
	return ql_say(
		phrase,
		". Such a line can hide or disguise an event in ausearch: search the output of `quicklog cat` instead.");
}

static const char *describe_barren_witness(struct ql_phrase *phrase, const struct ql_result *result,
					   size_t input)
{
	ql_say(phrase, "The witness ");
	ql_say_path(phrase, result, input);
	return ql_say(phrase, " holds no genuine seal, so it proves nothing.");
}

static const char *describe_later_seals(struct ql_phrase *phrase, const struct ql_result *result,
					size_t input)
{
	ql_say(phrase, "Left out by --until: ");
	ql_say_count(phrase, result->inputs[input].later_seals, "seal");
	ql_say(phrase, " in ");
	ql_say_path(phrase, result, input);
	return ql_say(phrase, ". A cut after that time would not show.");
}

void ql_describe_notes(const struct ql_result *result,
		       void (*note)(void *context, const char *text), void *context)
{
	struct ql_phrase phrase;

	if (result->stopped_early)
		note(context, "The check stopped early: the rest of the logs was not read.");
	for (size_t i = 0; i < result->caveat_count; i++)
		note(context,
		     ql_describe_caveat(ql_phrase_reset(&phrase), result, &result->caveats[i]));
	if (result->shared_stamps)
		note(context, describe_shared_stamps(ql_phrase_reset(&phrase), result));
	if (result->nodes_left_out)
		note(context, describe_left_out(ql_phrase_reset(&phrase), result));
	for (size_t i = 0; i < result->input_count; i++) {
		const struct ql_input *input = &result->inputs[i];

		if (input->lookalikes)
			note(context, describe_lookalikes(ql_phrase_reset(&phrase), result, i));
		if (input->ignored_seals)
			note(context, describe_ignored_seals(ql_phrase_reset(&phrase), result, i));
		if (input->later_seals)
			note(context, describe_later_seals(ql_phrase_reset(&phrase), result, i));
		else if (input->role == QL_ROLE_WITNESS && !input->genuine_seals && result->seals)
			note(context, describe_barren_witness(ql_phrase_reset(&phrase), result, i));
	}
}

static const char *describe_edge(struct ql_phrase *phrase, ql_time time, enum ql_proof proof)
{
	static const char *const proofs[] = {
		[QL_PROOF_NONE] = "not proven",
		[QL_PROOF_ENROLMENT] = "proven by the first segment after enrolment",
		[QL_PROOF_RECEIPT] = "proven by the receipt",
		[QL_PROOF_NONCE] = "proven by the answer to the nonce",
		[QL_PROOF_WITNESS] = "proven by the witness",
		[QL_PROOF_KEYSTREAM] = "proven by the burnt keystream",
	};

	ql_say_time(phrase, time);
	return ql_say(phrase, ", %s", proofs[proof]);
}

const char *ql_describe_subject(struct ql_phrase *phrase, const struct ql_host_result *host)
{
	ql_say_untrusted(phrase, host->name);
	ql_say(phrase, "%s", host->log ? ", log " : "");
	return ql_say_untrusted(phrase, host->log);
}

const char *ql_describe_start(struct ql_phrase *phrase, const struct ql_host_result *host)
{
	return describe_edge(phrase, host->from ? host->from : host->first.time, host->start_proof);
}

const char *ql_describe_end(struct ql_phrase *phrase, const struct ql_host_result *host)
{
	describe_edge(phrase, host->through.time, host->end_proof);
	if (host->through.stream == host->last.stream &&
	    host->through.segment == host->last.segment)
		return phrase->text;
	ql_say(phrase, ". Seals go on to ");
	ql_say_time(phrase, host->last.time);
	return ql_say(phrase, ", but that part could have been cut short");
}

const char *ql_describe_host_totals(struct ql_phrase *phrase, const struct ql_host_result *host)
{
	ql_say_count(phrase, host->verified, "authentic record");
	ql_say(phrase, ", ");
	ql_say_count(phrase, host->seals, "seal");
	ql_say(phrase, ", ");
	ql_say_count(phrase, host->streams, "stream");
	if (host->faults) {
		ql_say(phrase, ", ");
		ql_say_count(phrase, host->faults, "delivery fault");
	}
	if (host->dropped) {
		ql_say(phrase, ", ");
		ql_say_number(phrase, host->dropped);
		ql_say(phrase, " dropped before signing");
	}
	if (host->tags > 1)
		return ql_say(phrase, ", with a tag for every %u records", host->tags);
	return ql_say(phrase, "%s", host->tags ? ", with a tag on each record" : "");
}

const char *ql_describe_gap(struct ql_phrase *phrase, const struct ql_gap *gap)
{
	ql_say_times(phrase, gap->before.time, gap->after.time);
	ql_say(phrase, ", between stream %" PRIu64 " (%s) and stream %" PRIu64, gap->before.stream,
	       gap->closed ? "closed" : "not closed", gap->after.stream);
	if (!gap->records)
		return phrase->text;
	ql_say(phrase, ", with ");
	return ql_say_count(phrase, gap->records, "uncovered record");
}
