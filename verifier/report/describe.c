// SPDX-License-Identifier: MIT
#include "verifier/report/describe.h"

#include <inttypes.h>
#include <string.h>

#include "verifier/report/names.h"

/*
 * In a sentence, $t stands for the text, $o for the other seal, $a and $b for
 * the ids on their side and ours, $n for the node, $p for the place and $w for the time.
 */
struct blanks {
	const char *text;
	struct ql_position other;
	const char *theirs;
	const char *ours;
	const char *node;
	const struct ql_result *result;
	struct ql_place place;
	ql_time time;
};

static void fill_blank(struct ql_phrase *phrase, char blank, const struct blanks *blanks)
{
	switch (blank) {
	case 'o':
		ql_say_position(phrase, &blanks->other);
		ql_say(phrase, ", ");
		ql_say_time(phrase, blanks->other.time);
		break;
	case 'a':
		ql_say_untrusted(phrase, blanks->theirs);
		break;
	case 'b':
		ql_say_untrusted(phrase, blanks->ours && *blanks->ours ? blanks->ours : "no host");
		break;
	case 'n':
		ql_say_untrusted(phrase, blanks->node);
		break;
	case 'p':
		if (blanks->result)
			ql_describe_where(phrase, blanks->result, &blanks->place);
		break;
	case 'w':
		ql_say_time(phrase, blanks->time);
		break;
	default:
		ql_say_untrusted(phrase, blanks->text);
	}
}

static const char *fill(struct ql_phrase *phrase, const char *sentence, const struct blanks *blanks)
{
	for (const char *blank; (blank = strchr(sentence, '$')); sentence = blank + 2) {
		ql_say(phrase, "%.*s", (int)(blank - sentence), sentence);
		fill_blank(phrase, blank[1], blanks);
	}
	return ql_say(phrase, "%s", sentence);
}

enum ql_weight ql_weight_of(const struct ql_finding *finding)
{
	if (finding->is_folded)
		return QL_WEIGHT_COUNT;
	if (finding->waiver != QL_COUNTS)
		return QL_WEIGHT_WAIVED;
	return ql_kind_class(finding->kind) == QL_TAMPERED ? QL_WEIGHT_TAMPERED :
							     QL_WEIGHT_INCOMPLETE;
}

/* In a few words each: the sentences of the causes need a finding of their own. */
static void say_other_causes(struct ql_phrase *phrase, const struct ql_finding *finding)
{
	static const char *const sentences[QL_CAUSE_COUNT] = {
		[QL_CAUSE_FEWER_RECORDS] = "A segment beside it lacks records.",
		[QL_CAUSE_SKIPPED_SEGMENTS] = "So the segment numbers skip.",
		[QL_CAUSE_NO_ANSWER] = "It lacks the answer to the nonce too.",
		[QL_CAUSE_WITNESS_SEAL_ABSENT] = "A witness holds seals that are gone.",
		[QL_CAUSE_RECEIPT_SEAL_ABSENT] = "The receipt's seal is gone.",
		[QL_CAUSE_NO_CLOSE] = "A stream lacks its close seal.",
		[QL_CAUSE_SKIPPED_STREAMS] = "A whole stream is absent.",
	};

	if (finding->recurrences && !finding->other_causes) {
		ql_say(phrase, " That recurs ");
		ql_say_count(phrase, finding->recurrences, "time");
		ql_say(phrase, ".");
	}
	for (enum ql_cause cause = 0; cause < QL_CAUSE_COUNT; cause++)
		if ((finding->other_causes >> cause & 1) && sentences[cause])
			ql_say(phrase, " %s", sentences[cause]);
}

const char *ql_describe_finding(struct ql_phrase *phrase, const struct ql_result *result,
				const struct ql_finding *finding)
{
	const struct blanks blanks = { .text = finding->text,
				       .other = finding->other,
				       .node = finding->node };

	fill(phrase, ql_cause_words(result->vocabulary, finding->cause).sentence, &blanks);
	say_other_causes(phrase, finding);
	return ql_say(phrase, "%s",
		      finding->has_nul_bytes ? " These lines hold a run of NUL bytes." : "");
}

const char *ql_describe_caveat(struct ql_phrase *phrase, const struct ql_result *result,
			       const struct ql_caveat *caveat)
{
	const struct blanks blanks = {
		.text = caveat->text, .result = result, .place = caveat->place, .time = caveat->time
	};

	return fill(phrase, caveat->sentence, &blanks);
}

const char *ql_describe_standing(struct ql_phrase *phrase, const struct ql_finding *finding)
{
	if (finding->waiver == QL_WAIVED_BY_PARTIAL)
		return ql_say(phrase, "accepted by --partial");
	if (finding->waiver == QL_WAIVED_BY_RECEIPT)
		return ql_say(phrase, "accepted with the receipt");
	return ql_say(phrase, "%s", ql_verdict_name(ql_kind_class(finding->kind)));
}

const char *ql_describe_origin(struct ql_phrase *phrase, const struct ql_result *result,
			       const struct ql_finding *finding)
{
	const char *separator = "";

	if (finding->host != QL_NONE) {
		ql_describe_subject(phrase, &result->hosts[finding->host]);
		separator = ", ";
	}
	if (finding->node) {
		ql_say(phrase, "%snode=", separator);
		ql_say_untrusted(phrase, finding->node);
		separator = ", ";
	}
	if (finding->has_position) {
		ql_say(phrase, "%s", separator);
		ql_say_position(phrase, &finding->position);
	}
	return phrase->text;
}

const char *ql_describe_where(struct ql_phrase *phrase, const struct ql_result *result,
			      const struct ql_place *place)
{
	return place->input == QL_NONE ? phrase->text : ql_say_place(phrase, result, place);
}

const char *ql_describe_when(struct ql_phrase *phrase, const struct ql_place *place)
{
	if (place->input == QL_NONE || (!place->first_time && !place->last_time))
		return phrase->text;
	return ql_say_times(phrase, place->first_time, place->last_time);
}

const char *ql_describe_counts(struct ql_phrase *phrase, const struct ql_result *result,
			       const struct ql_finding *finding)
{
	struct ql_measure measure = ql_cause_words(result->vocabulary, finding->cause).measure;

	if (!measure.unit)
		return phrase->text;
	if (!measure.has_expected)
		return ql_say(phrase, "%s: %" PRIu64, measure.unit, finding->found);
	return ql_say(phrase, "%s: expected %" PRIu64 ", found %" PRIu64, measure.unit,
		      finding->expected, finding->found);
}

const char *ql_describe_record(struct ql_phrase *phrase, const struct ql_result *result,
			       const struct ql_named_record *record)
{
	if (!record->index && record->count > 1)
		ql_say_count(phrase, record->count, "line");
	else if (!record->index)
		ql_say(phrase, "a line");
	else if (record->count > 1)
		ql_say(phrase, "records %" PRIu32 "-%" PRIu32, record->index,
		       record->index + record->count - 1);
	else
		ql_say(phrase, "record %" PRIu32, record->index);
	if (record->index && record->is_among_segments)
		ql_say(phrase, " of segment %" PRIu64, record->segment);
	ql_say(phrase, " %s", ql_fate_names[record->fate]);
	if (record->input == QL_NONE)
		return phrase->text;
	ql_say(phrase, record->fate == QL_FATE_REMOVED ? ": before " : ": ");
	ql_say_path(phrase, result, record->input);
	return ql_say(phrase, ", line %" PRIu64, record->line);
}

const char *ql_describe_problem(struct ql_phrase *phrase, const struct ql_problem *problem)
{
	static const char *const sentences[QL_PROBLEM_KIND_COUNT] = {
		[QL_PROBLEM_EMPTY] = "The log is empty: it holds no record.",
		[QL_PROBLEM_UNSIGNED] = "The log is unsigned: it holds no well-formed seal.",
		[QL_PROBLEM_WRONG_KEY] =
			"Wrong key: $t was enrolled for auditor id $a, but this key's id is $b.",
		[QL_PROBLEM_HOST_NOT_ENROLLED] =
			"Host not enrolled: the log was sealed by $a, but the hosts file expects $b.",
		[QL_PROBLEM_NO_GENUINE_SEAL] = "The log holds seals, but none is genuine.",
		[QL_PROBLEM_UNKNOWN_VERSION] =
			"A seal has an unknown version: this quicklog reads versions 1 and 2.",
		[QL_PROBLEM_UNKNOWN_TYPE] =
			"Unknown record type $t: the type's number is signed, and this machine's libaudit does not know it.",
		[QL_PROBLEM_HIDDEN_BYTES] =
			"This compressed file stores bytes outside its text: no check saw them, but grep and zgrep may show them.",
		[QL_PROBLEM_UNEXPLAINED] =
			"The seals, the receipt and the files do not add up to one whole log, but no single place is to blame.",
		[QL_PROBLEM_INTERPRETED] =
			"This is ausearch's output for people. It adds and regroups lines, and interpreted (-i) it rewrites stamps and fields, so the signed bytes are gone.",
	};
	const char *sentence = sentences[problem->kind];
	const struct blanks blanks = { .text = problem->text,
				       .theirs = problem->theirs,
				       .ours = problem->ours,
				       .node = problem->node };

	if (problem->kind == QL_PROBLEM_WRONG_KEY && !problem->text)
		sentence = "Wrong key: the signatures are of log $a, but this key is of log $b.";
	if (problem->node)
		fill(phrase, "node=$n: ", &blanks);
	return fill(phrase, sentence ? sentence : "$t", &blanks);
}

const char *ql_describe_uncovered(struct ql_phrase *phrase, const struct ql_uncovered *range)
{
	static const char *const reasons[QL_UNCOVERED_REASON_COUNT] = {
		[QL_UNCOVERED_BEFORE_START] = "before the first whole segment",
		[QL_UNCOVERED_BETWEEN_STREAMS] = "between two streams",
		[QL_UNCOVERED_AFTER_END] = "after the last seal",
		[QL_UNCOVERED_SEAL_ABSENT] = "whose seal is absent or out of order",
		[QL_UNCOVERED_UNSIGNED_TYPE] =
			"of a type that is never signed, such as auditd's own",
		[QL_UNCOVERED_TORN_LINE] = "cut short at the end of the file",
		[QL_UNCOVERED_MALFORMED_SEAL] = "in the shape of a seal, but malformed",
		[QL_UNCOVERED_UNKNOWN_TYPE] = "in a segment with an unknown record type",
		[QL_UNCOVERED_NO_SEALS] = "in a log with no genuine seal",
	};

	ql_say_count(phrase, range->records, range->place.last_line ? "line" : "record");
	ql_say(phrase, " %s", reasons[range->reason]);
	if (range->node) {
		ql_say(phrase, ", node=");
		ql_say_untrusted(phrase, range->node);
	}
	return ql_say(phrase, "%s",
		      range->shares_stamp ? "; shares a stamp with signed records" : "");
}
