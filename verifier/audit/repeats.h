/* SPDX-License-Identifier: MIT */
/*
 * Finds unsigned lines that bear the stamp of a signed event. ausearch groups records by stamp, so
 * such a line can add to an authentic event, or hide it. Both sides are kept in bounded memory: a
 * line is held against at least the QL_EVENTS_BACK signed events before it, and against all after
 * it until QL_SUSPECTS_MAX more unsigned events have come.
 */
#ifndef QL_VERIFIER_AUDIT_REPEATS_H
#define QL_VERIFIER_AUDIT_REPEATS_H

#include "verifier/judge/session.h"

#define QL_EVENTS_BACK 65536U
#define QL_SUSPECTS_MAX 8192U

struct ql_node;
struct ql_suspect;

/* Set session, and zero the rest. */
struct ql_repeats {
	struct ql_session *session;
	uint64_t *events; /* a ring of the signed ones */
	uint64_t event_count;
	struct ql_suspect *suspects;
	size_t suspect_count;
	struct ql_suspect *matches;
	size_t match_count;
};

/* Both in the log's order. */
void ql_repeats_add_signed(struct ql_repeats *repeats, const struct ql_node *node,
			   const struct ql_record *records, size_t count);
/* is_record: its type is one that the kernel signs. */
void ql_repeats_add_unsigned(struct ql_repeats *repeats, struct ql_node *node,
			     const struct ql_record *line, const struct ql_origin *origin,
			     bool is_record);

/* Call once the uncovered lines are listed. Tells the gate, and enters the findings. */
void ql_repeats_conclude(struct ql_repeats *repeats);
void ql_repeats_free(struct ql_repeats *repeats);

#endif
