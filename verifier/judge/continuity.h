/* SPDX-License-Identifier: MIT */
/*
 * Each host's sequence of genuine seals: what is skipped, repeated or out of order, what a fault
 * excuses, and how its start and end are proven. It knows no source and no scheme.
 */
#ifndef QL_VERIFIER_JUDGE_CONTINUITY_H
#define QL_VERIFIER_JUDGE_CONTINUITY_H

#include "verifier/judge/evidence.h"
#include "verifier/result/place.h"

#define QL_FAULT_REACH 64U /* seals */
#define QL_UNSEALED_MAX 256U /* records */
#define QL_DAMAGES_MAX 4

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
	const struct ql_sighting *before_in_node; /* a source without nodes leaves it NULL */
	struct ql_place place; /* of its records and its seal */
	bool whole; /* it has no fewer than its n records */
	enum ql_span_state state;
	uint64_t records;
	struct ql_damage damages[QL_DAMAGES_MAX];
	size_t damage_count;
};

struct ql_suspicion;

/* What the host's copy of a keystream says of the log's end. */
enum ql_burn { QL_BURN_SILENT, QL_BURN_ENDS, QL_BURN_GOES_ON, QL_BURN_SHOWS_CUT };

struct ql_history {
	enum ql_burn burn;
	struct ql_sighting first, latest; /* in the logs' order */
	struct ql_sighting oldest, newest, answer;
	uint64_t seals_at_last_rise; /* of faults; 0 if they never rose */
	struct ql_extent uncovered; /* since the latest seal */
	struct ql_suspicion *suspicions, *last_suspicion;
};

struct ql_continuity {
	struct ql_keyring *keyring;
	const struct ql_evidence *evidence;
	const char *nonce; /* or NULL */
	bool partial;
	struct ql_history *histories; /* one for each host */
};

/* The host's receipt, if this seal would be its first and is the next after the receipt's. */
const struct ql_receipt_seal *ql_continuity_receipt_before(const struct ql_continuity *continuity,
							   const struct ql_sighting *seal);

/* Records that follow the host's latest seal, or precede its first, and belong to no segment. */
void ql_continuity_uncovered(struct ql_continuity *continuity, size_t host,
			     const struct ql_extent *records);
/* Takes over what the segment's findings own. */
void ql_continuity_add(struct ql_continuity *continuity, struct ql_segment *segment);
/* Settles what still waited for a fault. */
void ql_continuity_finish(struct ql_continuity *continuity);

/* A finding at that seal. */
struct ql_finding ql_finding_at(enum ql_kind kind, enum ql_cause cause,
				const struct ql_sighting *seal);
struct ql_position ql_sighting_position(const struct ql_sighting *seal);

#endif
