/* SPDX-License-Identifier: MIT */
/*
 * A lapse: a time in which a running host was not watched, or a change to what is watched. A log
 * can be intact and still say nothing, because the intruder turned auditing off. Lapses are taken
 * from authentic records and genuine seals alone.
 */
#ifndef QL_VERIFIER_RESULT_LAPSE_H
#define QL_VERIFIER_RESULT_LAPSE_H

#include "verifier/result/result.h"

#define QL_LAPSES_MAX 256U /* for each host; beyond it, the shortest that has ended gives way */
#define QL_RULE_KEYS_MAX 32U /* for each lapse */
#define QL_RULE_KEY_SIZE 64

enum ql_lapse_kind {
	QL_LAPSE_AUDITING_OFF,
	QL_LAPSE_RULES_REMOVED,
	QL_LAPSE_STREAM_CLOSED, /* and the next was opened without a reboot */
	QL_LAPSE_RULES_RELOADED, /* removed, and all added again at once */
	QL_LAPSE_RULES_ADDED, /* takes no time */
};

enum ql_lapse_end {
	QL_LAPSE_LASTS, /* at the log's last seal */
	QL_LAPSE_UNDONE, /* by a signed record or seal */
	QL_LAPSE_BY_NEXT_RECORD, /* or earlier: the kernel does not log that auditing is turned on */
	QL_LAPSE_BY_REBOOT,
};

/* The kernel logs no more of a rule than its key and its list. */
struct ql_rule_key {
	char name[QL_RULE_KEY_SIZE]; /* untrusted; empty for rules without a key */
	uint32_t list;
	uint32_t lacking; /* removed, and not added again */
};

struct ql_lapse {
	enum ql_lapse_kind kind;
	enum ql_lapse_end end;
	struct ql_position start; /* the segment in which it began, and when */
	ql_time last_time;
	struct ql_place place; /* of the record or seal that began it */
	bool precedes_receipt; /* it began no later than the seal of --since */
	bool has_login;
	uint32_t auid, ses;
	uint32_t removed, added; /* rules */
	struct ql_rule_key *keys;
	size_t key_count;
	bool has_more_keys;
	uint32_t lacking_left_out; /* under those */
};

/* In milliseconds; 0 if the clock was set back meanwhile. */
static inline uint64_t ql_lapse_duration(const struct ql_lapse *lapse)
{
	return lapse->last_time > lapse->start.time ? lapse->last_time - lapse->start.time : 0;
}

#endif
