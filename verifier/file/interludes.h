/* SPDX-License-Identifier: MIT */
/*
 * The bytes of a log's files that lie in no sound segment, each stretch with the seal that it
 * precedes. The walk fills this in as it passes them, and a seal takes its share when it goes to
 * the gate. What no seal takes is the tail. So no byte depends on a finding to be noticed.
 */
#ifndef QL_VERIFIER_FILE_INTERLUDES_H
#define QL_VERIFIER_FILE_INTERLUDES_H

#include "verifier/judge/unproven.h"

struct ql_placed_interlude;

/* Set the gatherer, and zero the rest. */
struct ql_interludes {
	struct ql_gatherer gatherer; /* not yet placed */
	struct ql_placed_interlude *placed;
	size_t count, taken;
};

/* All that was gathered precedes the entry of that number. */
void ql_interludes_place(struct ql_interludes *interludes, size_t entry);
/* What precedes that entry, and no earlier one has taken. */
struct ql_interlude ql_interludes_take(struct ql_interludes *interludes, size_t entry);
/* The first line of an excerpt may be the end of a record, and is not counted as one. */
void ql_interludes_begin_mid_line(struct ql_interludes *interludes);
void ql_interludes_free(struct ql_interludes *interludes);

#endif
