/* SPDX-License-Identifier: MIT */
/*
 * One host's login sessions, and which of them were active across each hole: those that had begun
 * and not ended there, and those that turn up behind it without having logged in since. The second
 * rule finds the intruder who removed his own login. An unproven line can add a session to a hole,
 * marked as such, but it can never end one.
 */
#ifndef QL_VERIFIER_AUDIT_INCIDENT_LOGINS_H
#define QL_VERIFIER_AUDIT_INCIDENT_LOGINS_H

#include "verifier/audit/incident/fields.h"
#include "verifier/result/hole.h"

#define QL_HOLES_BACK 8U /* to which a session that turns up is added */

struct ql_known_login;

/* Since the last boot. All zero is none. */
struct ql_logins {
	struct ql_known_login *known;
	size_t count;
	uint64_t sightings;
	struct {
		struct ql_hole *hole;
		uint32_t next_login; /* the lowest session that began behind it, or UINT32_MAX */
	} holes[QL_HOLES_BACK]; /* a ring */
	uint64_t hole_count;
};

/* Whether a record of this type can begin or end a session. */
static inline bool ql_type_is_about_login(uint16_t type)
{
	return type == AUDIT_LOGIN || type == AUDIT_USER_START || type == AUDIT_USER_END ||
	       type == AUDIT_USER_LOGIN || type == AUDIT_USER_LOGOUT;
}

/* An authentic record, of any type. */
void ql_logins_see(struct ql_logins *logins, const struct ql_record *record);

#define QL_SKIMMED_MAX 32U

/*
 * Most sessions are cron's or sudo's, and end a few records after they begin. Far from any hole,
 * such a pair cancels out unread. Set count to 0. The records must last until the flush.
 */
struct ql_skim {
	size_t count;
	struct {
		const struct ql_record *record;
		uint64_t sender;
	} items[QL_SKIMMED_MAX];
};

/* As ql_logins_see(), for a record that is about a login. */
void ql_logins_skim(struct ql_logins *logins, struct ql_skim *skim, const struct ql_record *record);
void ql_logins_flush(struct ql_logins *logins, struct ql_skim *skim);

/* An unproven line in the hole. */
void ql_logins_see_claim(struct ql_hole *hole, const struct ql_record *record);
/* Something of the hole lies at this point of the log. */
void ql_logins_cross(struct ql_logins *logins, struct ql_hole *hole);
/* Also frees. */
void ql_logins_reset(struct ql_logins *logins);

#endif
