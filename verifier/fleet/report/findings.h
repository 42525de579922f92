/* SPDX-License-Identifier: MIT */
/*
 * Findings as the audit keeps them: in words, since they outlive the logs and the verification that
 * they came from. The id says which finding it is, and stays the same from run to run. The detail
 * says how far it goes: an acceptance holds for one detail, so it hides nothing that comes later.
 */
#ifndef QL_VERIFIER_FLEET_REPORT_FINDINGS_H
#define QL_VERIFIER_FLEET_REPORT_FINDINGS_H

#include "common/base/error.h"
#include "verifier/fleet/report/texts.h"

#define QL_DIGEST_TEXT_SIZE 17

/* What an operator decided. */
struct ql_decision {
	const char *reason; /* NULL if there is no decision */
	const char *by;
	ql_time time;
};

/* The texts are ql_text()'s or ql_list()'s. All but kind and message may be NULL. */
struct ql_fleet_finding {
	uint64_t id;
	uint64_t detail;
	const char *host; /* NULL if it concerns the whole run */
	const char *log; /* NULL for the audit log */
	const char *kind, *cause, *message, *next_step, *where, *counts;
	const char *records, *explanations; /* lists */
	const char *hole; /* a list: what is gone, the events around it, and who was logged in */
	const char *breaks; /* a list: the first few of those in the receipt for which it stands */
	const char *roots; /* a list: of those that any audit saw with its stream's number */
	uint64_t lacks_to; /* of a cut: the number after the newest segment that was ever absent */
	uint64_t stream, segment;
	ql_time first_time, last_time, first_seen;
	uint64_t changes; /* of its detail */
	struct ql_decision accepted;
	enum ql_verdict class;
	bool has_seal;
	bool is_lasting; /* it stays when its cause is gone */
	bool has_grown; /* in this run, by a break that its detail does not show */
	bool has_ended; /* it is kept only until the alerts have it */
};

/* By id, in the order in which they came. All zero is empty. */
struct ql_findings {
	struct ql_fleet_finding *items;
	size_t count;
	struct ql_index index;
};

#define ql_each_finding(each, findings)                            \
	for (struct ql_fleet_finding * (each) = (findings)->items; \
	     (each) && (each) < (findings)->items + (findings)->count; (each)++)

/* NULL if there is none. It moves at the next change to the set. */
struct ql_fleet_finding *ql_findings_get(const struct ql_findings *findings, uint64_t id);
/* In place of any other with its id. */
void ql_findings_put(struct ql_findings *findings, struct ql_fleet_finding finding);
void ql_findings_remove(struct ql_findings *findings, uint64_t id);
void ql_findings_free(struct ql_findings *findings);

/* What only an audit can find. */
enum ql_concern {
	QL_SILENT,
	QL_ABSENT,
	QL_BEHIND,
	QL_UNWITNESSED,
	QL_UNREACHABLE,
	QL_UNANSWERED,
	QL_REPLACED,
	QL_PRUNED,
	QL_REVIVED,
	QL_OVERFLOW,
	QL_UNEXPLAINED,
	QL_UNKNOWN,
	QL_UNLISTED,
	QL_NO_KEY,
	QL_UNCHECKED,
	QL_MISSING_SHARD,
	QL_DOUBLED,
	QL_STALE,
	QL_UNAUDITED,
};

/* The first 8 bytes of SHA-256, big-endian. */
uint64_t ql_digest(const void *data, size_t size);
char *ql_digest_text(char out[QL_DIGEST_TEXT_SIZE], uint64_t digest);

/* host may be NULL. subject tells it from others of its cause. */
uint64_t ql_finding_id(const char *host, const char *cause, const char *subject);
uint64_t ql_concern_id(enum ql_concern concern, const char *host, const char *subject);

/* All texts may be untrusted. */
struct ql_fleet_finding ql_concern_new(enum ql_concern concern, const char *host,
				       const char *subject, const char *format, ...)
	QL_PRINTF(4, 5);
struct ql_fleet_finding ql_concern_of_error(const char *host, const struct ql_error *error);

bool ql_finding_is(const struct ql_fleet_finding *finding, enum ql_concern concern);
/* An acceptance would also hide whatever else went unchecked, so these cannot have one. */
bool ql_finding_can_be_accepted(const struct ql_fleet_finding *finding);

static inline bool ql_finding_is_open(const struct ql_fleet_finding *finding)
{
	return !finding->accepted.reason;
}

#endif
