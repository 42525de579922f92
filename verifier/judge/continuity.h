/* SPDX-License-Identifier: MIT */
/*
 * The diagnosis of each host's sequence of genuine seals: what is skipped, repeated or out of
 * order, and what a fault excuses. It says where a log falls short, and how badly. It can never
 * make one pass: that is the gate's, which it asks whether a finding was accepted.
 */
#ifndef QL_VERIFIER_JUDGE_CONTINUITY_H
#define QL_VERIFIER_JUDGE_CONTINUITY_H

#include "common/format/discard_statement.h"
#include "verifier/judge/evidence.h"
#include "verifier/judge/unproven.h"

#define QL_FAULT_REACH 64U /* seals */
#define QL_DAMAGES_MAX 4
#define QL_STATEMENTS_MAX 4 /* in one segment; the exporter seals after each */

/* A genuine seal in the logs. */
struct ql_sighting {
	struct ql_stream *stream; /* NULL for none */
	uint64_t segment;
	bool closes;
	const char *node;
	struct ql_place place;
	uint32_t tags; /* of a seal by the kernel: the records in a group, or 0 */
};

/* A finding that becomes `lost` if a fault excuses it. */
struct ql_damage {
	struct ql_finding finding;
	bool has_wrong_trailer; /* then it becomes, or stays, `altered` instead */
};

/* What was found at one genuine seal. */
struct ql_segment {
	const struct ql_claim *claim;
	struct ql_sighting seal;
	/* For the gate. */
	bool is_sound; /* set only where a scheme's check of its records has passed */
	uint64_t size; /* of what that check covered */
	struct ql_interlude before; /* all else since the seal before */
	/* For the diagnosis. */
	struct ql_place place; /* of its records and its seal */
	bool whole; /* it has no fewer than its n records */
	enum ql_span_state state;
	uint64_t records;
	const struct ql_span *pieces; /* for the timeline, if part of it was unprotected */
	size_t piece_count;
	size_t hole; /* in which it lies, as findings name it; or 0 */
	struct ql_damage damages[QL_DAMAGES_MAX];
	size_t damage_count;
	bool has_changed_lines; /* since the last seal, so no statement of a discard excuses them */
	struct ql_discard_statement statements[QL_STATEMENTS_MAX]; /* among its proven records */
	size_t statement_count;
};

struct ql_suspicion;

/* What other evidence than a seal says of a log's end. All zero is nothing. */
struct ql_end_evidence {
	enum ql_proof proof;
	bool shows_cut; /* which has a finding of its own */
	bool has_doubt;
	enum ql_cause doubt; /* why the end stays open */
};

struct ql_history {
	struct ql_end_evidence end;
	struct ql_sighting first, latest; /* in the logs' order */
	struct ql_sighting oldest, newest, answer;
	uint64_t seals_at_last_rise; /* of faults; 0 if they never rose */
	struct ql_extent uncovered; /* since the latest seal */
	uint64_t findings_at_latest; /* how many the host had by then */
	struct ql_interlude tail;
	struct ql_suspicion *suspicions, *last_suspicion;
};

struct ql_continuity {
	struct ql_keyring *keyring;
	const struct ql_evidence *evidence;
	const char *nonce; /* or NULL */
	struct ql_history *histories; /* one for each host */
};

/* The host's receipt, if this seal would be its first and is the next after the receipt's. */
const struct ql_receipt_seal *ql_continuity_receipt_before(const struct ql_continuity *continuity,
							   const struct ql_sighting *seal);

/* Records that follow the host's latest seal, or precede its first, and belong to no segment. */
void ql_continuity_uncovered(struct ql_continuity *continuity, size_t host,
			     const struct ql_extent *records);
/* Takes over what the segment's findings own. breaks is what the gate said of the segment. */
void ql_continuity_add(struct ql_continuity *continuity, struct ql_segment *segment,
		       unsigned int breaks);
/* Settles what still waited for a fault. */
void ql_continuity_finish(struct ql_continuity *continuity);

/* Enters a finding. It does not count if the gate gives leave, unless it proves tampering. */
void ql_report(struct ql_result *result, struct ql_finding finding, enum ql_leave leave);
/* The same for one that shows at this seal, once the gate has heard of that. */
void ql_report_at(const struct ql_continuity *continuity, struct ql_finding finding,
		  const struct ql_stream *stream, uint64_t segment);

/* A finding at that seal. */
struct ql_finding ql_finding_at(enum ql_kind kind, enum ql_cause cause,
				const struct ql_sighting *seal);
struct ql_position ql_sighting_position(const struct ql_sighting *seal);

#endif
