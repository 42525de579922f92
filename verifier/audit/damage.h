/* SPDX-License-Identifier: MIT */
/*
 * What is wrong with a segment that does not verify: with trailers, group by group. This only
 * explains. Records count as authentic by groups.h alone, and the segment stays damaged.
 */
#ifndef QL_VERIFIER_AUDIT_DAMAGE_H
#define QL_VERIFIER_AUDIT_DAMAGE_H

#include "verifier/audit/node.h"

/* The pending records from start to before end are those that the seal speaks of. */
struct ql_case {
	struct ql_judge *judge;
	struct ql_node *node;
	struct ql_segment *segment;
	struct ql_stretch_found *stretch; /* takes its toll */
	uint64_t start, end;
	uint64_t shed; /* surplus records before them, which are no longer pending */
	bool follows_directly; /* the seal before it is the one for the segment before */
	bool last_n_are_sound;
};

/* Moves start back to the first record that proves to be of the segment, if that is earlier. */
void ql_damage_find_start(struct ql_case *open_case);
/* Admits the torn records that lie in right groups. */
void ql_damage_admit_torn(struct ql_case *open_case);

/* Counts the records, and sets the segment's place, state and damages. */
void ql_damage_assess(struct ql_case *open_case);

#endif
