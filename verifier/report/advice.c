// SPDX-License-Identifier: MIT
#include "verifier/report/advice.h"

/* The likelier ones come first. */
enum accident {
	AUSEARCH_ORDER,
	DELIVERY_FAULT,
	AUDITD_DISCARDED,
	CRASH_HOLE,
	FULL_DISK,
	FAULT_NOT_YET_LOGGED,
	ROTATION_RACED,
	COPY_RACED,
	PAST_THE_MOUNT,
	STILL_RUNNING,
	FILE_LEFT_OUT,
	REWRITTEN_IN_TRANSIT,
	OVERLAPPING_COPIES,
	CLONED_DISK,
	NEW_ENROLMENT,
	WITNESS_READ_LATE,
	COPIED_BEFORE_ANSWER,
	SEAL_LOST,
	OLDER_COPY,
	OVERLOAD,
	CRASH,
	FAILED_BOOT,
	NO_SIGNER,
	ROTATED_AWAY,
	RENAMED,
	NO_PROOF_GIVEN,
	OTHER_HOSTS,
	ACCIDENT_COUNT
};

static const struct ql_explanation explanations[ACCIDENT_COUNT] = {
	[AUSEARCH_ORDER] = { "ausearch-order",
			     "The lines look like the output of ausearch, which regroups records by event and leaves some out." },
	[DELIVERY_FAULT] = { "delivery-fault",
			     "The kernel counted a delivery fault nearby: auditd was stopped, stalled or killed." },
	[AUDITD_DISCARDED] = { "auditd-discarded",
			       "The host has stated that auditd discarded records here: it was suspended, its disk was full, or write_logs was off." },
	[CRASH_HOLE] = { "crash-hole",
			 "A crash or power cut left a hole in the file before a seal." },
	[FULL_DISK] = { "full-disk",
			"auditd discarded or tore records, as on a full disk, and the host did not state that: its exporter was not running." },
	[FAULT_NOT_YET_LOGGED] = { "fault-not-yet-logged",
				   "The kernel lost records, and the seal that counts the fault is not in this copy of the log yet." },
	[ROTATION_RACED] = { "rotation-raced",
			     "Records arrived while a rotation copied and truncated the file, or the live log was copied before its seals." },
	[COPY_RACED] = { "copy-raced",
			 "The folder was written to or rotated while it was being copied." },
	[PAST_THE_MOUNT] = { "past-the-mount",
			     "A program changed the folder directly, as it can while nothing is mounted." },
	[STILL_RUNNING] = { "still-running",
			    "The signer was running when its keystream was copied." },
	[FILE_LEFT_OUT] = { "file-left-out", "A rotated file was left out of this check." },
	[REWRITTEN_IN_TRANSIT] = { "rewritten-in-transit",
				   "An editor, filter or log shipper rewrote this copy." },
	[OVERLAPPING_COPIES] = { "overlapping-copies",
				 "Two copies of the same log were given together." },
	[CLONED_DISK] = { "cloned-disk",
			  "The host was cloned, or restored from a snapshot or backup, without enrolling again." },
	[NEW_ENROLMENT] = { "new-enrolment",
			    "The host was enrolled, or enrolled again, and its line is not in the hosts file yet." },
	[WITNESS_READ_LATE] = { "witness-read-late",
				"The witness was read after the log was copied, so it holds newer seals." },
	[COPIED_BEFORE_ANSWER] = { "copied-before-answer",
				   "The log was copied before `quicklog seal --nonce` ran, or that ran with another nonce." },
	[SEAL_LOST] = { "seal-lost",
			"A fault, such as a crash or a full disk, kept a seal from the log after the witness had it." },
	[OLDER_COPY] = { "older-copy",
			 "This copy of the log is older than the one that the receipt was written for." },
	[OVERLOAD] = { "overload",
		       "The audit backlog or rate limit was reached, or memory ran out." },
	[CRASH] = { "crash",
		    "The host crashed or lost power, or shut down without `quicklog close`." },
	[FAILED_BOOT] = { "failed-boot",
			  "A boot died as it opened its stream, before auditd wrote a seal." },
	[NO_SIGNER] = { "no-signer",
			"The host booted a kernel without QuickLog, or `quicklog open` did not run." },
	[ROTATED_AWAY] = { "rotated-away", "Rotation has removed the older files." },
	[RENAMED] = { "renamed",
		      "The host was enrolled again or renamed, or auditd's name_format changed." },
	[NO_PROOF_GIVEN] = { "no-proof-given",
			     "No --nonce was given, and no --witness holds a seal of this host." },
	[OTHER_HOSTS] = { "other-hosts",
			  "The hosts file lists hosts whose logs were not meant to be in this check." },
};

/* Where the signer is a program, these replace their namesakes. */
static const struct ql_explanation file_explanations[ACCIDENT_COUNT] = {
	[FULL_DISK] = { "full-disk", "The disk was full, and records were discarded or torn." },
	[DELIVERY_FAULT] = { "delivery-fault", "The signer counted a failed write nearby." },
	[CLONED_DISK] = { "cloned-disk",
			  "The signer's state was copied, or restored from a snapshot or backup." },
	[OVERLOAD] = { "overload", "The signer could not write, as on a full disk." },
	[CRASH] = { "crash", "The signer was killed, or its host crashed or lost power." },
	[FAILED_BOOT] = { "failed-boot", "The signer died as it started, before its first seal." },
	[NO_SIGNER] = { "no-signer", "A program wrote to the file directly, past the signer." },
	[RENAMED] = { "renamed", "The host was enrolled again." },
	[NO_PROOF_GIVEN] = { "no-proof-given",
			     "No --nonce was given, and no --witness holds a seal of this log." },
	[OTHER_HOSTS] = { "other-hosts", "This log's files were not meant to be in this check." },
};

#define BY(accident) (1U << (accident))
#define BY_LOSS (BY(CRASH_HOLE) | BY(FULL_DISK) | BY(FAULT_NOT_YET_LOGGED))

#define COMPARE_COPIES "Preserve the files, and compare these lines with a copy kept elsewhere."
#define LOOK_FOR_LOSS \
	"Look for a full disk, a crash or an auditd restart at this time. If there was none, treat the host as compromised."
#define COPY_AGAIN \
	"Copy the folder again: from a snapshot, or the journal's seals first, then the journal, then the files. If this stays, find out what changed it."
#define FIND_WRITER "Do not trust these bytes. Find out what reached the folder past the mount."
#define PROVE_END \
	"On the host run `quicklog seal --nonce HEX` with a fresh random value, copy the log, and pass the same --nonce; or pass a --witness file."

static const struct {
	unsigned int accidents;
	const char *next_step;
} by_cause[QL_CAUSE_COUNT] = {
	[QL_CAUSE_SUM] = { BY_LOSS | BY(REWRITTEN_IN_TRANSIT),
			   "Trust no record in these lines. " COMPARE_COPIES },
	[QL_CAUSE_TRAILER] = { BY(CRASH_HOLE) | BY(FULL_DISK) | BY(REWRITTEN_IN_TRANSIT),
			       "Do not trust the named records. " COMPARE_COPIES },
	[QL_CAUSE_EXTRA_RECORDS] = { BY(CRASH_HOLE) | BY(FULL_DISK) | BY(REWRITTEN_IN_TRANSIT),
				     COMPARE_COPIES },
	[QL_CAUSE_FEWER_RECORDS] = { BY_LOSS, LOOK_FOR_LOSS },
	[QL_CAUSE_SKIPPED_SEGMENTS] = { BY_LOSS | BY(FILE_LEFT_OUT),
					"Check that every rotated file was given. " LOOK_FOR_LOSS },
	[QL_CAUSE_RECORD_ORDER] = { BY(REWRITTEN_IN_TRANSIT), COMPARE_COPIES },
	[QL_CAUSE_SEAL_ORDER] = { BY(REWRITTEN_IN_TRANSIT),
				  "If this file was joined from several, verify those instead. " COMPARE_COPIES },
	[QL_CAUSE_FILE_ORDER] = { 0,
				  "If you renamed the files, restore their order. Otherwise, treat the host as compromised." },
	[QL_CAUSE_SEGMENT_TWICE] = { BY(OVERLAPPING_COPIES),
				     "Give each file once. If the repeat is within one of auditd's own files, treat the host as compromised." },
	[QL_CAUSE_TWO_ROOTS] = { BY(CLONED_DISK),
				 "Find out who restored or cloned the disk, and enrol each copy again. If nobody did, an intruder has replaced a stream." },
	[QL_CAUSE_TWO_SEALS] = { BY(CLONED_DISK),
				 "Unless the host was resumed from an image of its memory, an intruder has signed this segment again. Trust the seal that was kept elsewhere." },
	[QL_CAUSE_MALFORMED_SEAL] = { BY(CRASH_HOLE) | BY(FULL_DISK), LOOK_FOR_LOSS },
	[QL_CAUSE_UNKNOWN_HOST] = { BY(NEW_ENROLMENT),
				    "Anyone can enrol: add this id to the hosts file only if its line was collected while the host was trusted." },
	[QL_CAUSE_BAD_ROOT] = { BY(REWRITTEN_IN_TRANSIT), COMPARE_COPIES },
	[QL_CAUSE_BAD_MAC] = { BY(REWRITTEN_IN_TRANSIT), COMPARE_COPIES },
	[QL_CAUSE_NO_ANSWER] = { BY(COPIED_BEFORE_ANSWER) | BY(FULL_DISK),
				 "Ask for a seal with a fresh nonce, then copy the log again. If the answer is still absent, treat the host as compromised." },
	[QL_CAUSE_WITNESS_SEAL_ABSENT] = { BY(WITNESS_READ_LATE) | BY(SEAL_LOST),
					   "Pass --until with the time of the copy, or copy the log again. If the seal is still absent and the host had no fault then, its log was cut." },
	[QL_CAUSE_RECEIPT_SEAL_ABSENT] = { BY(OLDER_COPY) | BY(CRASH_HOLE),
					   "Copy the log again. If the seal is still absent, the log was cut after the last audit." },
	[QL_CAUSE_DROPPED] = { BY(OVERLOAD),
			       "Find what loaded the host at this time: a flood can be cover. Raise the backlog (auditctl -b) or the rate limit (-r)." },
	[QL_CAUSE_NO_CLOSE] = { BY(CRASH),
				"Confirm the crash from another source: a cut can be made to look like one. Then --receipt with --accept lets the next audit start after it." },
	[QL_CAUSE_SKIPPED_STREAMS] = { BY(FAILED_BOOT) | BY(FILE_LEFT_OUT),
				       "Compare with the host's boots as another system recorded them, or pass a --witness file." },
	[QL_CAUSE_RECORDS_AFTER_CLOSE] = { BY(NO_SIGNER),
					   "Find out which kernel ran then, and who chose it. Run `quicklog status` on the host." },
	[QL_CAUSE_UNSIGNED_RECORDS] = { BY(FULL_DISK) | BY(REWRITTEN_IN_TRANSIT),
					"Do not trust these lines. " COMPARE_COPIES },
	[QL_CAUSE_REPEATED_STAMP] = { BY(OVERLAPPING_COPIES),
				      "Do not trust these lines. Search the output of `quicklog cat`, which leaves them out." },
	[QL_CAUSE_UNSIGNED_FILE] = { BY(NO_SIGNER),
				     "Do not trust this file, and find out what made it. If it is from before the enrolment, move it away." },
	[QL_CAUSE_START_UNPROVEN] = { BY(ROTATED_AWAY),
				      "Add the older files, or pass the last audit's receipt with --since. To check an excerpt, pass --partial." },
	[QL_CAUSE_RECEIPT_NOT_REACHED] = { BY(ROTATED_AWAY) | BY(FILE_LEFT_OUT),
					   "Add the files that reach back to the receipt. If they are gone, audit more often or keep more files." },
	[QL_CAUSE_HOST_CHANGED] = { BY(RENAMED),
				    "Confirm that the change was planned: records can vanish at such a seam." },
	[QL_CAUSE_NODE_CHANGED] = { BY(RENAMED),
				    "Confirm that the change was planned: node= is not signed." },
	[QL_CAUSE_NODE_OF_OTHER_HOST] = { BY(RENAMED),
					  "Go by the host that signed: node= is not signed. If the name is right, accept it with --receipt and --accept." },
	[QL_CAUSE_END_UNPROVEN] = { BY(NO_PROOF_GIVEN), PROVE_END },
	[QL_CAUSE_HOST_ABSENT] = { BY(OTHER_HOSTS),
				   "Add this host's logs, or check one host with --host NAME." },
	[QL_CAUSE_EXTRA_BYTES] = { BY(NO_SIGNER) | BY(REWRITTEN_IN_TRANSIT), COMPARE_COPIES },
	[QL_CAUSE_FEWER_BYTES] = { BY(FILE_LEFT_OUT) | BY(REWRITTEN_IN_TRANSIT),
				   "Copy the seals first, and then all of the log's files. If the bytes are still absent, treat the host as compromised." },
	[QL_CAUSE_ENDS_EARLY] = { BY(ROTATION_RACED),
				  "Copy the seals first, and then the log. Rotate by renaming, which loses nothing: an intruder can truncate a file too." },
	[QL_CAUSE_UNSEALED_BYTES] = { BY(NO_SIGNER),
				      "Do not trust these bytes. Find out what wrote them." },
	[QL_CAUSE_RENAMED] = { 0,
			       "Give the copy the name that the log has on its host, and add quicklog-parent.log. If it has that name there, the log was replaced." },
	[QL_CAUSE_WRITE_DIGEST] = { BY(REWRITTEN_IN_TRANSIT) | BY(COPY_RACED),
				    "Trust none of these bytes. Preserve the files, and compare them with a copy kept elsewhere." },
	[QL_CAUSE_BYTES_ABSENT] = { BY(COPY_RACED) | BY(PAST_THE_MOUNT), COPY_AGAIN },
	[QL_CAUSE_BYTES_CUT] = { BY(PAST_THE_MOUNT), FIND_WRITER },
	[QL_CAUSE_BYTES_ADDED] = { BY(PAST_THE_MOUNT), FIND_WRITER },
	[QL_CAUSE_FILE_ABSENT] = { BY(COPY_RACED) | BY(PAST_THE_MOUNT) | BY(FILE_LEFT_OUT),
				   COPY_AGAIN },
	[QL_CAUSE_FILE_ADDED] = { BY(PAST_THE_MOUNT), FIND_WRITER },
	[QL_CAUSE_FILE_MOVED] = { BY(COPY_RACED) | BY(PAST_THE_MOUNT), COPY_AGAIN },
	[QL_CAUSE_FILE_REMOVED] = { BY(ROTATED_AWAY),
				    "Confirm that the removal was planned: an intruder can remove a file too. With --since, a file that an earlier audit covered is accepted." },
	[QL_CAUSE_ENTRY] = { 0,
			     "Something other than the mount has used its keys: treat the host as compromised." },
	[QL_CAUSE_RANGE_UNSIGNED] = { BY(CRASH) | BY(COPY_RACED),
				      "Do not rely on these bytes. If the mount is running, copy the folder again." },
	[QL_CAUSE_PIECES_SEALED] = { BY(WITNESS_READ_LATE) | BY(FILE_LEFT_OUT),
				     "Copy the keystream first, and then all of the log's files. If the seals are still absent, the log was cut." },
	[QL_CAUSE_PIECES_DESTROYED] = { BY(REWRITTEN_IN_TRANSIT),
					"Copy the keystream again. If it is the same and its disk is sound, treat the host as compromised." },
	[QL_CAUSE_PIECES_TAKEN] = { BY(STILL_RUNNING) | BY(CRASH),
				    "Stop the signer, and copy the keystream and the log again. After a crash, confirm it from another source." },
};

/* A program writes a seal only once its records are on disk, so no loss leaves a seal behind. */
#define KERNEL_ONLY (BY_LOSS | BY(SEAL_LOST))

#define COMPARE_OR_SUSPECT \
	"Check that these are all of the log's files, unchanged. If so, treat the host as compromised."

static const char *const file_steps[QL_CAUSE_COUNT] = {
	[QL_CAUSE_FEWER_RECORDS] = COMPARE_OR_SUSPECT,
	[QL_CAUSE_SKIPPED_SEGMENTS] = COMPARE_OR_SUSPECT,
	[QL_CAUSE_MALFORMED_SEAL] = COMPARE_OR_SUSPECT,
	[QL_CAUSE_SEGMENT_TWICE] =
		"Give each file once. If the repeat is within one of the signer's own files, treat the host as compromised.",
	[QL_CAUSE_DROPPED] =
		"Find what filled or loaded the host at this time: a flood can be cover.",
	[QL_CAUSE_SKIPPED_STREAMS] =
		"Compare with the signer's starts as another system recorded them, or pass a --witness file.",
	[QL_CAUSE_RECORDS_AFTER_CLOSE] = "Do not trust these records. Find out what wrote them.",
	[QL_CAUSE_END_UNPROVEN] =
		"Pass a --witness file with a recent seal that was kept off the host, or the --nonce that `quicklog seal --state DIR` was given.",
	[QL_CAUSE_HOST_ABSENT] =
		"Add this log's files. If they are gone, find out who removed them.",
};

static const char *const public_steps[QL_CAUSE_COUNT] = {
	[QL_CAUSE_DROPPED] =
		"Find out why the signer was away or behind: an intruder can stop it too.",
	[QL_CAUSE_NO_ANSWER] =
		"Run `quicklog public seal` with a fresh nonce, then copy the signatures and the log again. If the answer is still absent, treat the host as compromised.",
	[QL_CAUSE_END_UNPROVEN] =
		"Pass the --nonce that `quicklog public seal` or `sign` was given, or a --witness file that was kept off the host.",
};

static bool is_about_segment(enum ql_cause cause)
{
	return cause <= QL_CAUSE_SEAL_ORDER;
}

struct ql_advice ql_advise(const struct ql_result *result, const struct ql_finding *finding)
{
	bool by_kernel = result->signer == QL_SIGNED_BY_KERNEL;
	struct ql_advice advice = { .next_step = by_cause[finding->cause].next_step };
	unsigned int accidents = by_cause[finding->cause].accidents;

	if (!by_kernel) {
		accidents &= ~KERNEL_ONLY;
		if (file_steps[finding->cause])
			advice.next_step = file_steps[finding->cause];
	}
	if (result->signer == QL_SIGNED_PUBLICLY && public_steps[finding->cause])
		advice.next_step = public_steps[finding->cause];
	if (finding->kind == QL_LOST && is_about_segment(finding->cause)) {
		accidents = BY(DELIVERY_FAULT);
		advice.next_step =
			by_kernel ?
				"Find out why auditd was away at this time: an intruder can stop it too." :
				"Find out why the write failed: an intruder can fill a disk too.";
	}
	if (finding->was_discarded) {
		accidents = BY(AUDITD_DISCARDED);
		advice.next_step =
			"Find out what filled the disk or suspended auditd at this time: an intruder can do that too.";
	}
	if (finding->has_nul_bytes)
		accidents |= BY(CRASH_HOLE);
	if (finding->stamps_are_grouped) {
		accidents |= BY(AUSEARCH_ORDER);
		advice.next_step =
			"Verify auditd's own files, then search them with `quicklog cat ... | ausearch`.";
	}
	for (unsigned int i = 0; i < ACCIDENT_COUNT && advice.count < QL_EXPLANATIONS_MAX; i++)
		if (accidents & BY(i))
			advice.explanations[advice.count++] =
				by_kernel || !file_explanations[i].id ? &explanations[i] :
									&file_explanations[i];
	return advice;
}

const char *ql_problem_next_step(const struct ql_result *result, const struct ql_problem *problem)
{
	/* The kinds that are left out bring their next step in their own text. */
	static const char *const steps[QL_PROBLEM_KIND_COUNT] = {
		[QL_PROBLEM_EMPTY] = "Check the path. An intruder can also empty a log.",
		[QL_PROBLEM_UNSIGNED] =
			"Run `quicklog status` on the host. If it signs, run `quicklog seal` and copy the log again. A file log needs its .seals beside it, and one with a .sig needs `quicklog public verify`. An intruder can also strip the seals.",
		[QL_PROBLEM_WRONG_KEY] =
			"Pass the private key whose public half the host enrolled with.",
		[QL_PROBLEM_HOST_NOT_ENROLLED] =
			"Check --hosts and --host. Add the line that `quicklog enroll` printed, but only if it was collected while the host was trusted.",
		[QL_PROBLEM_NO_GENUINE_SEAL] =
			"Verify auditd's own files, in case this copy was rewritten. If these are those files, the seals are forged.",
		[QL_PROBLEM_UNKNOWN_VERSION] = "Verify with a newer quicklog.",
		[QL_PROBLEM_UNKNOWN_TYPE] =
			"Verify on a machine whose libaudit is at least as new as the host's. If no libaudit has that name, the line was changed.",
		[QL_PROBLEM_HIDDEN_BYTES] =
			"Preserve the file, and find out what wrote to it. To check its text alone, decompress it into a copy.",
		[QL_PROBLEM_UNEXPLAINED] =
			"Do not rely on the log. Verify it without --since, and one log at a time, to see more.",
		[QL_PROBLEM_INTERPRETED] =
			"Verify auditd's own files, then read them with `quicklog cat ... | ausearch -i`.",
	};

	if (result->signer != QL_SIGNED_BY_KERNEL &&
	    (problem->kind == QL_PROBLEM_UNSIGNED || problem->kind == QL_PROBLEM_NO_GENUINE_SEAL))
		return "Check that the signer's own files were copied unchanged, and that the key is this log's. An intruder can also strip or forge the seals.";
	if (result->signer == QL_SIGNED_PUBLICLY && problem->kind == QL_PROBLEM_WRONG_KEY)
		return "Pass this log's NAME.pub. If that is what you passed, an intruder has replaced the log.";
	return steps[problem->kind];
}
