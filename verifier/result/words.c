// SPDX-License-Identifier: MIT
#include "verifier/result/words.h"

#include <string.h>

#define COMPARE_OR_SUSPECT \
	"Check that these are all of the log's files, unchanged. If so, treat the host as compromised."
#define CHECK_COPY_AND_KEY \
	"Check that the signer's own files were copied unchanged, and that the key is this log's. An intruder can also strip or forge the seals."

const struct ql_explanation ql_if_rotation_raced = {
	"rotation-raced",
	"Records arrived while a rotation copied and truncated the file, or the live log was copied before its seals."
};
const struct ql_explanation ql_if_file_left_out = { "file-left-out",
						    "A rotated file was left out of this check." };
const struct ql_explanation ql_if_rewritten_in_transit = {
	"rewritten-in-transit", "An editor, filter or log shipper rewrote this copy."
};
const struct ql_explanation ql_if_overlapping_copies = {
	"overlapping-copies", "Two copies of the same log were given together."
};
const struct ql_explanation ql_if_cloned_disk = {
	"cloned-disk", "The signer's state was copied, or restored from a snapshot or backup."
};
const struct ql_explanation ql_if_new_enrolment = {
	"new-enrolment",
	"The host was enrolled, or enrolled again, and its line is not in the hosts file yet."
};
const struct ql_explanation ql_if_witness_read_late = {
	"witness-read-late",
	"The witness was read after the log was copied, so it holds newer seals."
};
const struct ql_explanation ql_if_copied_before_answer = {
	"copied-before-answer",
	"The log was copied before `quicklog seal --nonce` ran, or that ran with another nonce."
};
const struct ql_explanation ql_if_older_copy = {
	"older-copy", "This copy of the log is older than the one that the receipt was written for."
};
const struct ql_explanation ql_if_overload = { "overload",
					       "The signer could not write, as on a full disk." };
const struct ql_explanation ql_if_crash = {
	"crash", "The signer was killed, or its host crashed or lost power."
};
const struct ql_explanation ql_if_failed_boot = {
	"failed-boot", "The signer died as it started, before its first seal."
};
const struct ql_explanation ql_if_no_signer = {
	"no-signer", "A program wrote to the file directly, past the signer."
};
const struct ql_explanation ql_if_rotated_away = { "rotated-away",
						   "Rotation has removed the older files." };
const struct ql_explanation ql_if_renamed = { "renamed", "The host was enrolled again." };
const struct ql_explanation ql_if_no_proof_given = {
	"no-proof-given", "No --nonce was given, and no --witness holds a seal of this log."
};
const struct ql_explanation ql_if_other_hosts = {
	"other-hosts", "This log's files were not meant to be in this check."
};
static const struct ql_explanation failed_write = { "delivery-fault",
						    "The signer counted a failed write nearby." };

/* A problem that has no next step here brings one in its own text. */
static const struct ql_vocabulary shared = {
	.subject = "Host",
	.tampered = "The log is not what was signed.",
	.causes = {
		[QL_CAUSE_SUM] = {
			.name = "sum",
			.sentence = "The records do not match their seal: at least one was changed, replaced or moved.",
			.measure = { "records", true },
			.explanations = { &ql_if_rewritten_in_transit },
			.next_step = "Trust no record in these lines. " QL_COMPARE_COPIES,
		},
		[QL_CAUSE_TRAILER] = {
			.name = "trailer",
			.sentence = "Some records do not match their tags.",
			.measure = { "records", true },
			.explanations = { &ql_if_rewritten_in_transit },
			.next_step = "Do not trust the named records. " QL_COMPARE_COPIES,
		},
		[QL_CAUSE_EXTRA_RECORDS] = {
			.name = "extra-records",
			.sentence = "The segment holds more records than were signed.",
			.measure = { "records", true },
			.explanations = { &ql_if_rewritten_in_transit },
			.next_step = QL_COMPARE_COPIES,
		},
		[QL_CAUSE_FEWER_RECORDS] = {
			.name = "fewer-records",
			.sentence = "The segment holds fewer records than were signed.",
			.measure = { "records", true },
			.next_step = COMPARE_OR_SUSPECT,
		},
		[QL_CAUSE_SKIPPED_SEGMENTS] = {
			.name = "skipped-segments",
			.sentence = "The segment numbers skip: at least one seal is gone.",
			.measure = { "segment", true },
			.explanations = { &ql_if_file_left_out },
			.next_step = COMPARE_OR_SUSPECT,
		},
		[QL_CAUSE_RECORD_ORDER] = {
			.name = "record-order",
			.sentence = "Records are not in the order in which they were signed.",
			.measure = { "records", true },
			.explanations = { &ql_if_rewritten_in_transit },
			.next_step = QL_COMPARE_COPIES,
		},
		[QL_CAUSE_SEAL_ORDER] = {
			.name = "seal-order",
			.sentence = "This seal is older than the one before it ($o).",
			.explanations = { &ql_if_rewritten_in_transit },
			.next_step = "If this file was joined from several, verify those instead. " QL_COMPARE_COPIES,
		},
		[QL_CAUSE_FILE_ORDER] = {
			.name = "file-order",
			.sentence = "This file is named as older than $t, but was signed later.",
			.next_step = "If you renamed the files, restore their order. If the program that rotates them gives newer files higher numbers, as log4j2 does, add --rising-numbers. Otherwise, treat the host as compromised.",
		},
		[QL_CAUSE_SEGMENT_TWICE] = {
			.name = "segment-twice",
			.sentence = "This segment comes twice.",
			.explanations = { &ql_if_overlapping_copies },
			.next_step = "Give each file once. If the repeat is within one of the signer's own files, treat the host as compromised.",
		},
		[QL_CAUSE_TWO_ROOTS] = {
			.name = "two-roots",
			.sentence = "This stream number was opened twice, with different keys.",
			.explanations = { &ql_if_cloned_disk },
			.next_step = "Find out who restored or cloned the disk, and enrol each copy again. If nobody did, an intruder has replaced a stream.",
		},
		[QL_CAUSE_TWO_SEALS] = {
			.name = "two-seals",
			.sentence = "A witness or receipt holds a different seal for this segment.",
			.explanations = { &ql_if_cloned_disk },
			.next_step = "Unless the host was resumed from an image of its memory, an intruder has signed this segment again. Trust the seal that was kept elsewhere.",
		},
		[QL_CAUSE_MALFORMED_SEAL] = {
			.name = "malformed-seal",
			.sentence = "A line between two genuine seals claims to be a seal, but is malformed.",
			.measure = { "seals", false },
			.next_step = COMPARE_OR_SUSPECT,
		},
		[QL_CAUSE_UNKNOWN_HOST] = {
			.name = "unknown-host",
			.sentence = "A seal claims to be from $t, which is not an expected host.",
			.measure = { "seals", false },
			.explanations = { &ql_if_new_enrolment },
			.next_step = "Anyone can enrol: add this id to the hosts file only if its line was collected while the host was trusted.",
		},
		[QL_CAUSE_BAD_ROOT] = {
			.name = "bad-root",
			.sentence = "A seal's stream key was not made by the host that it names.",
			.measure = { "seals", false },
			.explanations = { &ql_if_rewritten_in_transit },
			.next_step = QL_COMPARE_COPIES,
		},
		[QL_CAUSE_BAD_MAC] = {
			.name = "bad-mac",
			.sentence = "A seal was changed or made up: it does not verify.",
			.measure = { "seals", false },
			.explanations = { &ql_if_rewritten_in_transit },
			.next_step = QL_COMPARE_COPIES,
		},
		[QL_CAUSE_NO_ANSWER] = {
			.name = "no-answer",
			.sentence = "The log lacks the answer to the nonce.",
			.explanations = { &ql_if_copied_before_answer },
			.next_step = "Ask for a seal with a fresh nonce, then copy the log again. If the answer is still absent, treat the host as compromised.",
		},
		[QL_CAUSE_WITNESS_SEAL_ABSENT] = {
			.name = "witness-seal-absent",
			.sentence = "The log lacks seals that the witness $t holds, up to $o.",
			.measure = { "seals absent", false },
			.explanations = { &ql_if_witness_read_late },
			.next_step = "Pass --until with the time of the copy, or copy the log again. If the seal is still absent and the host had no fault then, its log was cut.",
		},
		[QL_CAUSE_RECEIPT_SEAL_ABSENT] = {
			.name = "receipt-seal-absent",
			.sentence = "The log lacks the receipt's seal ($o).",
			.explanations = { &ql_if_older_copy },
			.next_step = "Copy the log again. If the seal is still absent, the log was cut after the last audit.",
		},
		[QL_CAUSE_DROPPED] = {
			.name = "dropped",
			.sentence = "The signer dropped records before it could sign them.",
			.measure = { "dropped counter", true },
			.explanations = { &ql_if_overload },
			.next_step = "Find what filled or loaded the host at this time: a flood can be cover.",
		},
		[QL_CAUSE_NO_CLOSE] = {
			.name = "no-close",
			.sentence = "The stream ends without a close seal, and another follows ($o). Records after its last seal may be gone.",
			.explanations = { &ql_if_crash },
			.next_step = "Confirm the crash from another source: a cut can be made to look like one. Then --receipt with --accept lets the next audit start after it.",
		},
		[QL_CAUSE_SKIPPED_STREAMS] = {
			.name = "skipped-streams",
			.sentence = "The stream numbers skip: a whole run of the signer is absent.",
			.measure = { "stream", true },
			.explanations = { &ql_if_file_left_out, &ql_if_failed_boot },
			.next_step = "Compare with the signer's starts as another system recorded them, or pass a --witness file.",
		},
		[QL_CAUSE_RECORDS_AFTER_CLOSE] = {
			.name = "records-after-close",
			.sentence = "Unsigned records follow a close seal: something else wrote to the log.",
			.measure = { "records", false },
			.explanations = { &ql_if_no_signer },
			.next_step = "Do not trust these records. Find out what wrote them.",
		},
		[QL_CAUSE_UNSIGNED_RECORDS] = {
			.name = "unsigned-records",
			.sentence = "These lines are not signed, and lie where only signed ones can.",
			.measure = { "records", false },
			.explanations = { &ql_if_rewritten_in_transit },
			.next_step = "Do not trust these lines. " QL_COMPARE_COPIES,
		},
		[QL_CAUSE_UNSIGNED_FILE] = {
			.name = "unsigned-file",
			.sentence = "No record in this file is signed, and beside $t its name does not fit where it would have to belong.",
			.explanations = { &ql_if_no_signer },
			.next_step = "Do not trust this file, and find out what made it. If it is from before the enrolment, move it away.",
		},
		[QL_CAUSE_START_UNPROVEN] = {
			.name = "start-unproven",
			.sentence = "Nothing proves where the log starts: older records could have been removed.",
			.explanations = { &ql_if_rotated_away },
			.next_step = "Add the older files, or pass the last audit's receipt with --since. To check an excerpt, pass --partial.",
		},
		[QL_CAUSE_RECEIPT_NOT_REACHED] = {
			.name = "receipt-not-reached",
			.sentence = "The log does not reach back to the receipt's seal ($o).",
			.explanations = { &ql_if_file_left_out, &ql_if_rotated_away },
			.next_step = "Add the files that reach back to the receipt. If they are gone, audit more often or keep more files.",
		},
		[QL_CAUSE_HOST_CHANGED] = {
			.name = "host-changed",
			.sentence = "The signer changes here. Before, it was $t.",
			.explanations = { &ql_if_renamed },
			.next_step = "Confirm that the change was planned: records can vanish at such a seam.",
		},
		[QL_CAUSE_END_UNPROVEN] = {
			.name = "end-unproven",
			.sentence = "Nothing proves where the log ends: newer records could have been removed.",
			.explanations = { &ql_if_no_proof_given },
			.next_step = "Pass a --witness file with a recent seal that was kept off the host, or the --nonce that `quicklog seal --state DIR` was given.",
		},
		[QL_CAUSE_HOST_ABSENT] = {
			.name = "host-absent",
			.sentence = "This log is expected, but the files hold no genuine seal of it.",
			.explanations = { &ql_if_other_hosts },
			.next_step = "Add this log's files. If they are gone, find out who removed them.",
		},
		[QL_CAUSE_ENDS_EARLY] = {
			.name = "ends-early",
			.sentence = "The file ends before its last sealed records do.",
			.measure = { "bytes", true },
			.explanations = { &ql_if_rotation_raced },
			.next_step = "Copy the seals first, and then the log. Rotate by renaming, which loses nothing: an intruder can truncate a file too.",
		},
		[QL_CAUSE_UNSEALED_BYTES] = {
			.name = "unsealed-bytes",
			.sentence = "These bytes did not pass through the signer.",
			.measure = { "bytes", false },
			.explanations = { &ql_if_no_signer },
			.next_step = "Do not trust these bytes. Find out what wrote them.",
		},
	},
	.excused = {
		.explanations = { &failed_write },
		.next_step = "Find out why the write failed: an intruder can fill a disk too.",
	},
	.problem_steps = {
		[QL_PROBLEM_EMPTY] = "Check the path. An intruder can also empty a log.",
		[QL_PROBLEM_WRONG_KEY] = "Pass the private key whose public half the host enrolled with.",
		[QL_PROBLEM_HOST_NOT_ENROLLED] = "Check --hosts and --host. Add the line that `quicklog enroll` printed, but only if it was collected while the host was trusted.",
		[QL_PROBLEM_UNKNOWN_VERSION] = "Verify with a newer quicklog.",
		[QL_PROBLEM_HIDDEN_BYTES] = "Preserve the file, and find out what wrote to it. To check its text alone, decompress it into a copy.",
		[QL_PROBLEM_UNEXPLAINED] = "Do not rely on the log. Verify it without --since, and one log at a time, to see more.",
		[QL_PROBLEM_UNSIGNED] = CHECK_COPY_AND_KEY,
		[QL_PROBLEM_NO_GENUINE_SEAL] = CHECK_COPY_AND_KEY,
	},
};

static const struct ql_vocabulary *first_of(const struct ql_vocabulary *vocabulary)
{
	return vocabulary ? vocabulary : &shared;
}

static const struct ql_vocabulary *base_of(const struct ql_vocabulary *vocabulary)
{
	return vocabulary == &shared ? NULL : first_of(vocabulary->base);
}

#define ql_each_base(each, vocabulary)                                          \
	for (const struct ql_vocabulary *(each) = first_of(vocabulary); (each); \
	     (each) = base_of(each))

static void fill_text(const char **text, const char *from_base)
{
	if (!*text)
		*text = from_base;
}

static void fill_words(struct ql_cause_words *words, const struct ql_cause_words *base)
{
	fill_text(&words->name, base->name);
	fill_text(&words->sentence, base->sentence);
	fill_text(&words->next_step, base->next_step);
	if (!words->measure.unit)
		words->measure = base->measure;
	if (!words->explanations[0])
		memcpy(words->explanations, base->explanations, sizeof(words->explanations));
}

struct ql_cause_words ql_cause_words(const struct ql_vocabulary *vocabulary, enum ql_cause cause)
{
	struct ql_cause_words words = { 0 };

	ql_each_base(each, vocabulary)
		fill_words(&words, &each->causes[cause]);
	return words;
}

bool ql_has_stamped_records(const struct ql_vocabulary *vocabulary)
{
	ql_each_base(each, vocabulary)
		if (each->has_stamped_records)
			return true;
	return false;
}

const char *ql_subject_word(const struct ql_vocabulary *vocabulary)
{
	const char *word = NULL;

	ql_each_base(each, vocabulary)
		fill_text(&word, each->subject);
	return word;
}

const char *ql_verdict_meaning(const struct ql_vocabulary *vocabulary, enum ql_verdict verdict)
{
	const char *meaning = NULL;

	ql_each_base(each, vocabulary)
		fill_text(&meaning, verdict == QL_INTACT   ? each->intact :
				    verdict == QL_TAMPERED ? each->tampered :
							     NULL);
	return meaning;
}

const char *ql_problem_next_step(const struct ql_result *result, const struct ql_problem *problem)
{
	const char *step = NULL;

	ql_each_base(each, result->vocabulary)
		fill_text(&step, each->problem_steps[problem->kind]);
	return step;
}

void ql_advice_remove(struct ql_advice *advice, const struct ql_explanation *explanation)
{
	struct ql_advice rest = { .next_step = advice->next_step };

	for (size_t i = 0; i < advice->count; i++)
		if (advice->explanations[i] != explanation)
			rest.explanations[rest.count++] = advice->explanations[i];
	*advice = rest;
}

void ql_advice_prepend(struct ql_advice *advice, const struct ql_explanation *explanation)
{
	ql_advice_remove(advice, explanation);
	advice->count += advice->count < QL_EXPLANATIONS_MAX;
	for (size_t i = advice->count - 1; i; i--)
		advice->explanations[i] = advice->explanations[i - 1];
	advice->explanations[0] = explanation;
}

struct ql_advice ql_advise(const struct ql_result *result, const struct ql_finding *finding)
{
	const bool is_excused = finding->kind == QL_LOST && finding->cause <= QL_CAUSE_SEAL_ORDER;
	struct ql_cause_words words = { 0 };
	struct ql_advice advice = { 0 };

	ql_each_base(each, result->vocabulary)
		fill_words(&words, is_excused ? &each->excused : &each->causes[finding->cause]);
	for (; advice.count < QL_EXPLANATIONS_MAX && words.explanations[advice.count];
	     advice.count++)
		advice.explanations[advice.count] = words.explanations[advice.count];
	advice.next_step = words.next_step;
	ql_each_base(each, result->vocabulary)
		if (each->fit_advice)
			each->fit_advice(&advice, result, finding);
	return advice;
}
