// SPDX-License-Identifier: MIT
#include "verifier/report/describe.h"

#include <inttypes.h>
#include <string.h>

#include "verifier/report/names.h"

/*
 * In a sentence, $t stands for the text, $o for the other seal, $a and $b for
 * the ids on their side and ours, and $n for the node.
 */
struct blanks {
	const char *text;
	const struct ql_position *other;
	const char *theirs;
	const char *ours;
	const char *node;
};

static const struct {
	const char *sentence;
	struct ql_measure measure;
} causes[QL_CAUSE_COUNT] = {
	[QL_CAUSE_SUM] = { "The records do not match their seal: at least one was changed, replaced or moved.",
			   { "records", true } },
	[QL_CAUSE_TRAILER] = { "Some records do not match their tags.", { "records", true } },
	[QL_CAUSE_EXTRA_RECORDS] = { "The segment holds more records than were signed.",
				     { "records", true } },
	[QL_CAUSE_FEWER_RECORDS] = { "The segment holds fewer records than were signed.",
				     { "records", true } },
	[QL_CAUSE_SKIPPED_SEGMENTS] = { "The segment numbers skip: at least one seal is gone.",
					{ "segment", true } },
	[QL_CAUSE_RECORD_ORDER] = { "Records are not in the order in which they were signed.",
				    { "records", true } },
	[QL_CAUSE_SEAL_ORDER] = { "This seal is older than the one before it ($o)." },
	[QL_CAUSE_FILE_ORDER] = { "This file is named as older than $t, but was signed later." },
	[QL_CAUSE_SEGMENT_TWICE] = { "This segment comes twice." },
	[QL_CAUSE_TWO_ROOTS] = { "This stream number was opened twice, with different keys." },
	[QL_CAUSE_TWO_SEALS] = { "A witness or receipt holds a different seal for this segment." },
	[QL_CAUSE_MALFORMED_SEAL] = { "A line between two genuine seals claims to be a seal, but is malformed.",
				      { "seals", false } },
	[QL_CAUSE_UNKNOWN_HOST] = { "A seal claims to be from $t, which is not an expected host.",
				    { "seals", false } },
	[QL_CAUSE_BAD_ROOT] = { "A seal's stream key was not made by the host that it names.",
				{ "seals", false } },
	[QL_CAUSE_BAD_MAC] = { "A seal was changed or made up: its mac is wrong.",
			       { "seals", false } },
	[QL_CAUSE_NO_ANSWER] = { "The log lacks the answer to the nonce." },
	[QL_CAUSE_WITNESS_SEAL_ABSENT] = { "The log lacks seals that the witness $t holds, up to $o.",
					   { "seals absent", false } },
	[QL_CAUSE_RECEIPT_SEAL_ABSENT] = { "The log lacks the receipt's seal ($o)." },
	[QL_CAUSE_DROPPED] = { "The kernel dropped records before it could sign them.",
			       { "dropped counter", true } },
	[QL_CAUSE_NO_CLOSE] = { "The stream ends without a close seal, and another follows ($o). Records after its last seal may be gone." },
	[QL_CAUSE_SKIPPED_STREAMS] = { "The stream numbers skip: a whole boot is absent.",
				       { "stream", true } },
	[QL_CAUSE_RECORDS_AFTER_CLOSE] = { "Many unsigned records follow a close seal: the host ran without the signer.",
					   { "records", false } },
	[QL_CAUSE_UNSIGNED_RECORDS] = { "These lines are not signed, and lie where only signed ones can.",
					{ "records", false } },
	[QL_CAUSE_REPEATED_STAMP] = { "Unsigned lines have the stamp of a whole signed event, so ausearch takes them for part of it.",
				      { "events", false } },
	[QL_CAUSE_UNSIGNED_FILE] = { "No record in this file is signed, and beside $t its name does not fit where it would have to belong." },
	[QL_CAUSE_START_UNPROVEN] = { "Nothing proves where the log starts: older records could have been removed." },
	[QL_CAUSE_RECEIPT_NOT_REACHED] = { "The log does not reach back to the receipt's seal ($o)." },
	[QL_CAUSE_HOST_CHANGED] = { "The signer changes here. Before, it was $t." },
	[QL_CAUSE_NODE_CHANGED] = { "The host's node= changes here, from \"$t\" to \"$n\"." },
	[QL_CAUSE_NODE_OF_OTHER_HOST] = { "These records bear node=$n, as if they were of the host $t, but another host signed them." },
	[QL_CAUSE_END_UNPROVEN] = { "Nothing proves where the log ends: newer records could have been removed." },
	[QL_CAUSE_HOST_ABSENT] = { "The hosts file expects this host, but the logs hold no genuine seal of it." },
	[QL_CAUSE_EXTRA_BYTES] = { "The file holds more bytes here than its seals account for.",
				   { "bytes", true } },
	[QL_CAUSE_FEWER_BYTES] = { "The file holds fewer bytes here than its seals account for, or is absent.",
				   { "bytes", true } },
	[QL_CAUSE_ENDS_EARLY] = { "The file ends before its last sealed records do.",
				  { "bytes", true } },
	[QL_CAUSE_UNSEALED_BYTES] = { "These bytes did not pass through the signer.",
				      { "bytes", false } },
	[QL_CAUSE_RENAMED] = { "The seals of $t are those of a log of another name, or of one whose name only the parent log can confirm." },
	[QL_CAUSE_WRITE_DIGEST] = { "These bytes are not the ones that were written.",
				    { "writes", false } },
	[QL_CAUSE_BYTES_ABSENT] = { "These bytes were signed, but the file ends before them." },
	[QL_CAUSE_BYTES_CUT] = { "These bytes were signed, and later the mount found the file cut short before them." },
	[QL_CAUSE_BYTES_ADDED] = { "These bytes were not written through the mount." },
	[QL_CAUSE_FILE_ABSENT] = { "This file is gone, and was not removed through the mount." },
	[QL_CAUSE_FILE_ADDED] = { "This file was not made through the mount." },
	[QL_CAUSE_FILE_MOVED] = { "This file holds what the journal has under the name $t." },
	[QL_CAUSE_FILE_REMOVED] = { "This file was removed through the mount, so its bytes cannot be checked.",
				    { "by user", false } },
	[QL_CAUSE_ENTRY] = { "The journal holds signed entries that no mount makes.",
			     { "entries", false } },
	[QL_CAUSE_RANGE_UNSIGNED] = { "No sealed entry covers these bytes." },
	[QL_CAUSE_PIECES_SEALED] = { "The burnt keystream $t shows seals that the log lacks.",
				     { "pieces", false } },
	[QL_CAUSE_PIECES_DESTROYED] = { "The burnt keystream $t was overwritten, and not by the signer, where it would show a cut.",
					{ "pieces", false } },
	[QL_CAUSE_PIECES_TAKEN] = { "The signer had burnt keys beyond the last seal: records that it signed with them may be gone." },
};

/* Where the signer is not the kernel. */
static const char *const file_sentences[QL_CAUSE_COUNT] = {
	[QL_CAUSE_BAD_MAC] = "A seal was changed or made up: it does not verify.",
	[QL_CAUSE_DROPPED] = "The signer dropped records before it could sign them.",
	[QL_CAUSE_SKIPPED_STREAMS] =
		"The stream numbers skip: a whole run of the signer is absent.",
	[QL_CAUSE_RECORDS_AFTER_CLOSE] =
		"Unsigned records follow a close seal: something else wrote to the log.",
	[QL_CAUSE_HOST_ABSENT] = "This log is expected, but the files hold no genuine seal of it.",
};

/* And where it signs for public verification. */
static const char *const public_sentences[QL_CAUSE_COUNT] = {
	[QL_CAUSE_BAD_MAC] = "A seal or key entry was changed or made up: $t.",
	[QL_CAUSE_DROPPED] =
		"The signer lost its place in the log: lines may have gone by unsigned.",
};

static void fill_blank(struct ql_phrase *phrase, char blank, const struct blanks *blanks)
{
	switch (blank) {
	case 'o':
		ql_say_position(phrase, blanks->other);
		ql_say(phrase, ", ");
		ql_say_time(phrase, blanks->other->time);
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

struct ql_measure ql_measure_of(const struct ql_finding *finding)
{
	return causes[finding->cause].measure;
}

enum ql_weight ql_weight_of(const struct ql_finding *finding)
{
	if (finding->waiver != QL_COUNTS)
		return QL_WEIGHT_WAIVED;
	return ql_kind_class(finding->kind) == QL_TAMPERED ? QL_WEIGHT_TAMPERED :
							     QL_WEIGHT_INCOMPLETE;
}

const char *ql_describe_finding(struct ql_phrase *phrase, const struct ql_result *result,
				const struct ql_finding *finding)
{
	const char *sentence =
		result->signer == QL_SIGNED_BY_KERNEL ? NULL : file_sentences[finding->cause];
	const struct blanks blanks = { .text = finding->text,
				       .other = &finding->other,
				       .node = finding->node };

	if (result->signer == QL_SIGNED_PUBLICLY && public_sentences[finding->cause])
		sentence = public_sentences[finding->cause];
	fill(phrase, sentence ? sentence : causes[finding->cause].sentence, &blanks);
	return ql_say(phrase, "%s",
		      finding->has_nul_bytes ? " These lines hold a run of NUL bytes." : "");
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

const char *ql_describe_counts(struct ql_phrase *phrase, const struct ql_finding *finding)
{
	struct ql_measure measure = ql_measure_of(finding);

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
	const struct ql_position no_seal = { 0 };
	const struct blanks blanks = { problem->text, &no_seal, problem->theirs, problem->ours,
				       problem->node };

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
