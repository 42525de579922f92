// SPDX-License-Identifier: MIT
#include "verifier/audit/words.h"

#include "verifier/result/hole.h"

#define FULL_DISK_RUNS_MAX 4

#define ASK_WHO \
	"Ask whoever had that session why, and look to other sources for what happened meanwhile."
#define FIND_HIDDEN \
	"Unless another source confirms an accident, treat the host as compromised. With a copy that was kept elsewhere, `quicklog compare` shows what is gone."
#define LOOK_FOR_LOSS \
	"Look for a full disk, a crash or an auditd restart at this time. If there was none, treat the host as compromised."
#define PROVE_END \
	"On the host run `quicklog seal --nonce HEX` with a fresh random value, copy the log, and pass the same --nonce; or pass a --witness file."

static const struct ql_explanation ausearch_order = {
	"ausearch-order",
	"The lines look like the output of ausearch, which regroups records by event and leaves some out."
};
static const struct ql_explanation delivery_fault = {
	"delivery-fault",
	"The kernel counted a delivery fault nearby: auditd was stopped, stalled or killed."
};
static const struct ql_explanation auditd_discarded = {
	"auditd-discarded",
	"The host has stated that auditd discarded records here: it was suspended, its disk was full, or write_logs was off."
};
static const struct ql_explanation crash_hole = {
	"crash-hole", "A crash or power cut left a hole in the file before a seal."
};
static const struct ql_explanation unsynced_rotation = {
	"crash-hole",
	"The power failed just after a rotation, before the old file's end was on the disk."
};
static const struct ql_explanation full_disk = {
	"full-disk",
	"The disk was full, and auditd discarded or tore records while no exporter ran to state that."
};
static const struct ql_explanation fault_not_yet_logged = {
	"fault-not-yet-logged",
	"The kernel lost records, and the seal that counts the fault is not in this copy of the log yet."
};
static const struct ql_explanation cloned_disk = {
	"cloned-disk",
	"The host was cloned, or restored from a snapshot or backup, without enrolling again."
};
static const struct ql_explanation seal_lost = {
	"seal-lost",
	"A fault, such as a crash or a full disk, kept a seal from the log after the witness had it."
};
static const struct ql_explanation overload = {
	"overload", "The audit backlog or rate limit was reached, or memory ran out."
};
static const struct ql_explanation crash = {
	"crash",
	"The host crashed or lost power, or shut down without `quicklog close`, or while auditd discarded records."
};
static const struct ql_explanation failed_boot = {
	"failed-boot", "A boot died as it opened its stream, before auditd wrote a seal."
};
static const struct ql_explanation no_signer = {
	"no-signer", "The host booted a kernel without QuickLog, or `quicklog open` did not run."
};
static const struct ql_explanation renamed = {
	"renamed", "The host was enrolled again or renamed, or auditd's name_format changed."
};
static const struct ql_explanation no_proof_given = {
	"no-proof-given", "No --nonce was given, and no --witness holds a seal of this host."
};
static const struct ql_explanation other_hosts = {
	"other-hosts", "The hosts file lists hosts whose logs were not meant to be in this check."
};

static const struct ql_explanation write_logs_off = {
	"write-logs-off",
	"auditd was started or reconfigured here, and ran with write_logs = no for a while. The line that says so is not signed."
};
static const struct ql_explanation older_file_left_out = {
	"file-left-out", "The host has older files of this log, which were left out of this check."
};
static const struct ql_explanation maintenance = { "maintenance",
						   "An administrator did this on purpose." };
static const struct ql_explanation slept = {
	"slept", "The host hibernated, or QuickLog's service was restarted."
};

/* A disk that is nearly full may fill a few times, but it picks no records and changes none. */
static bool fits_full_disk(const struct ql_hole *hole)
{
	return (hole->signs & (QL_SIGN_TORN | QL_SIGN_AT_BOOT)) ||
	       ((hole->toll.gone || hole->toll.seals_gone) && !hole->toll.changed &&
		hole->absent_count <= FULL_DISK_RUNS_MAX);
}

static void rule_out(struct ql_advice *advice, const struct ql_hole *hole,
		     const struct ql_finding *finding)
{
	if (!(hole->signs & (QL_SIGN_STREAM_DIES | QL_SIGN_TORN)))
		ql_advice_remove(advice, &crash_hole);
	if (!(hole->signs & QL_SIGN_RECENT))
		ql_advice_remove(advice, &fault_not_yet_logged);
	if (!(hole->signs & QL_SIGN_SPANS_FILES))
		ql_advice_remove(advice, &ql_if_file_left_out);
	if (!fits_full_disk(hole))
		ql_advice_remove(advice, &full_disk);
	if ((hole->signs & QL_SIGN_RECONFIGURED) && finding->kind == QL_MISSING)
		ql_advice_prepend(advice, &write_logs_off);
	if (finding->kind == QL_MISSING || finding->cause == QL_CAUSE_WITNESS_SEAL_ABSENT)
		advice->next_step =
			hole->signs & QL_SIGN_SPANS_FILES ?
				"Check that every rotated file was given. " FIND_HIDDEN :
				FIND_HIDDEN;
	if (finding->cause != QL_CAUSE_WITNESS_SEAL_ABSENT)
		return;
	ql_advice_remove(advice, &ql_if_witness_read_late);
	if (hole->signs & QL_SIGN_SPANS_FILES)
		ql_advice_prepend(advice, &ql_if_file_left_out);
}

static void fit_to_hole(struct ql_advice *advice, const struct ql_hole *hole,
			const struct ql_finding *finding)
{
	if (hole->site == QL_HOLE_EVERYWHERE || (hole->signs & QL_SIGN_YOUNG_LOG))
		*advice = (struct ql_advice){
			{ &older_file_left_out },
			1,
			"Look on the host for audit.log.1 and older files. If it has none, the log was wiped: treat the host as compromised."
		};
	else if (hole->site == QL_HOLE_INSIDE || finding->kind == QL_MISSING)
		rule_out(advice, hole, finding);
	else if (finding->other_causes >> QL_CAUSE_NO_ANSWER & 1)
		ql_advice_prepend(advice, &ql_if_copied_before_answer);
}

static void fit_advice(struct ql_advice *advice, const struct ql_result *result,
		       const struct ql_finding *finding)
{
	const struct ql_hole *hole = ql_hole_of(result, finding);

	if (hole && hole->is_described)
		fit_to_hole(advice, hole, finding);
	if (finding->was_unsynced)
		*advice = (struct ql_advice){
			{ &unsynced_rotation },
			1,
			"Confirm the crash from another source: an intruder can stage one too."
		};
	if (finding->was_discarded)
		*advice = (struct ql_advice){
			{ &auditd_discarded },
			1,
			"Find out what filled the disk or suspended auditd at this time: an intruder can do that too."
		};
	if (finding->has_nul_bytes)
		ql_advice_prepend(advice, &crash_hole);
	if (finding->stamps_are_grouped) {
		ql_advice_prepend(advice, &ausearch_order);
		advice->next_step =
			"Verify auditd's own files, then search them with `quicklog cat ... | ausearch`.";
	}
}

const struct ql_vocabulary ql_audit_words = {
	.has_stamped_records = true,
	.tampered = "The log is not what the kernel signed.",
	.causes = {
		[QL_CAUSE_SUM] = {
			.explanations = { &crash_hole, &full_disk, &fault_not_yet_logged, &ql_if_rewritten_in_transit },
		},
		[QL_CAUSE_TRAILER] = {
			.explanations = { &crash_hole, &full_disk, &ql_if_rewritten_in_transit },
		},
		[QL_CAUSE_EXTRA_RECORDS] = {
			.explanations = { &crash_hole, &full_disk, &ql_if_rewritten_in_transit },
		},
		[QL_CAUSE_FEWER_RECORDS] = {
			.explanations = { &crash_hole, &full_disk, &fault_not_yet_logged },
			.next_step = LOOK_FOR_LOSS,
		},
		[QL_CAUSE_SKIPPED_SEGMENTS] = {
			.explanations = { &crash_hole, &full_disk, &fault_not_yet_logged, &ql_if_file_left_out },
			.next_step = "Check that every rotated file was given. " LOOK_FOR_LOSS,
		},
		[QL_CAUSE_SEGMENT_TWICE] = {
			.next_step = "Give each file once. If the repeat is within one of auditd's own files, treat the host as compromised.",
		},
		[QL_CAUSE_TWO_ROOTS] = {
			.explanations = { &cloned_disk },
		},
		[QL_CAUSE_TWO_SEALS] = {
			.explanations = { &cloned_disk },
		},
		[QL_CAUSE_MALFORMED_SEAL] = {
			.explanations = { &crash_hole, &full_disk },
			.next_step = LOOK_FOR_LOSS,
		},
		[QL_CAUSE_BAD_MAC] = {
			.sentence = "A seal was changed or made up: its mac is wrong.",
		},
		[QL_CAUSE_NO_ANSWER] = {
			.explanations = { &full_disk, &ql_if_copied_before_answer },
		},
		[QL_CAUSE_WITNESS_SEAL_ABSENT] = {
			.explanations = { &ql_if_witness_read_late, &seal_lost },
		},
		[QL_CAUSE_RECEIPT_SEAL_ABSENT] = {
			.explanations = { &crash_hole, &ql_if_older_copy },
		},
		[QL_CAUSE_DROPPED] = {
			.sentence = "The kernel dropped records before it could sign them.",
			.explanations = { &overload },
			.next_step = "Find what loaded the host at this time: a flood can be cover. Raise the backlog (auditctl -b) or the rate limit (-r).",
		},
		[QL_CAUSE_NO_CLOSE] = {
			.explanations = { &crash },
		},
		[QL_CAUSE_SKIPPED_STREAMS] = {
			.sentence = "The stream numbers skip: a whole boot is absent.",
			.explanations = { &ql_if_file_left_out, &failed_boot },
			.next_step = "Compare with the host's boots as another system recorded them, or pass a --witness file.",
		},
		[QL_CAUSE_RECORDS_AFTER_CLOSE] = {
			.sentence = "Many unsigned records follow a close seal: the host ran without the signer.",
			.explanations = { &no_signer },
			.next_step = "Find out which kernel ran then, and who chose it. Run `quicklog status` on the host.",
		},
		[QL_CAUSE_UNSIGNED_RECORDS] = {
			.explanations = { &full_disk, &ql_if_rewritten_in_transit },
		},
		[QL_CAUSE_REPEATED_STAMP] = {
			.name = "repeated-stamp",
			.sentence = "Unsigned lines have the stamp of a whole signed event, so ausearch takes them for part of it.",
			.measure = { "events", false },
			.explanations = { &ql_if_overlapping_copies },
			.next_step = "Do not trust these lines. Search the output of `quicklog cat`, which leaves them out.",
		},
		[QL_CAUSE_UNSIGNED_FILE] = {
			.explanations = { &no_signer },
		},
		[QL_CAUSE_HOST_CHANGED] = {
			.explanations = { &renamed },
		},
		[QL_CAUSE_NODE_CHANGED] = {
			.name = "node-changed",
			.sentence = "The host's node= changes here, from \"$t\" to \"$n\".",
			.explanations = { &renamed },
			.next_step = "Confirm that the change was planned: node= is not signed.",
		},
		[QL_CAUSE_NODE_OF_OTHER_HOST] = {
			.name = "node-of-other-host",
			.sentence = "These records bear node=$n, as if they were of the host $t, but another host signed them.",
			.explanations = { &renamed },
			.next_step = "Go by the host that signed: node= is not signed. If the name is right, accept it with --receipt and --accept.",
		},
		[QL_CAUSE_END_UNPROVEN] = {
			.explanations = { &no_proof_given },
			.next_step = PROVE_END,
		},
		[QL_CAUSE_HOST_ABSENT] = {
			.sentence = "The hosts file expects this host, but the logs hold no genuine seal of it.",
			.explanations = { &other_hosts },
			.next_step = "Add this host's logs, or check one host with --host NAME.",
		},
		[QL_CAUSE_AUDITING_OFF] = {
			.name = "auditing-off",
			.sentence = "Auditing was off for longer than is allowed.",
			.measure = { "seconds", false },
			.explanations = { &maintenance },
			.next_step = ASK_WHO " `auditctl -e 2` locks the settings until the next boot.",
		},
		[QL_CAUSE_RULES_REMOVED] = {
			.name = "rules-removed",
			.sentence = "Audit rules were removed for longer than is allowed.",
			.measure = { "seconds", false },
			.explanations = { &maintenance },
			.next_step = ASK_WHO " `auditctl -e 2` locks the rules until the next boot.",
		},
		[QL_CAUSE_STREAM_CLOSED] = {
			.name = "stream-closed",
			.sentence = "The stream was closed for longer than is allowed, and the host did not reboot.",
			.measure = { "seconds", false },
			.explanations = { &slept, &maintenance },
			.next_step = "Find out who ran `quicklog close`. Until the next stream was opened, root could have rewritten its records.",
		},
	},
	.excused = {
		.explanations = { &delivery_fault },
		.next_step = "Find out why auditd was away at this time: an intruder can stop it too.",
	},
	.problem_steps = {
		[QL_PROBLEM_UNSIGNED] = "Run `quicklog status` on the host. If it signs, run `quicklog seal` and copy the log again. A file log needs its .seals beside it, and one with a .sig needs `quicklog public verify`. If only the older lines lack node=, because auditd's name_format was set later, add --host NAME. An intruder can also strip the seals.",
		[QL_PROBLEM_NO_GENUINE_SEAL] = "Verify auditd's own files, in case this copy was rewritten. If these are those files, the seals are forged.",
		[QL_PROBLEM_UNKNOWN_TYPE] = "Verify on a machine whose libaudit is at least as new as the host's. If no libaudit has that name, the line was changed.",
		[QL_PROBLEM_INTERPRETED] = "Verify auditd's own files, then read them with `quicklog cat ... | ausearch -i`.",
	},
	.fit_advice = fit_advice,
};
