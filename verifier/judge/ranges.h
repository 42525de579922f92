/* SPDX-License-Identifier: MIT */
/* A set of numbers, kept as sorted ranges: an honest log needs only one. */
#ifndef QL_VERIFIER_JUDGE_RANGES_H
#define QL_VERIFIER_JUDGE_RANGES_H

#include "common/core/types.h"

#define QL_RANGES_MAX 65536U

struct ql_range {
	uint64_t start;
	uint64_t end; /* the first number after it */
};

/* All zero is the empty set. */
struct ql_ranges {
	struct ql_range *items;
	size_t count;
};

/* How many of the numbers from start to before end are in the set. */
uint64_t ql_ranges_overlap(const struct ql_ranges *set, uint64_t start, uint64_t end);
/* False if there is no memory, or the set would need more than QL_RANGES_MAX ranges. */
bool ql_ranges_add(struct ql_ranges *set, uint64_t start, uint64_t end);
void ql_ranges_free(struct ql_ranges *set);

#endif
