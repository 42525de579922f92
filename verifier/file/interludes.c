// SPDX-License-Identifier: MIT
#include "verifier/file/interludes.h"

#include "common/base/array.h"
#include "verifier/result/ledger.h"

struct ql_placed_interlude {
	size_t entry;
	struct ql_interlude interlude;
};

void ql_interludes_place(struct ql_interludes *interludes, size_t entry)
{
	struct ql_placed_interlude *placed = interludes->placed;

	if (!interludes->gatherer.so_far.unproven.size)
		return;
	placed = ql_array_grow(placed, interludes->count, sizeof(*placed));
	if (!placed) {
		ql_ledger_no_memory(interludes->gatherer.result);
		return;
	}
	interludes->placed = placed;
	placed += interludes->count++;
	*placed = (struct ql_placed_interlude){ .entry = entry };
	ql_gatherer_move(&interludes->gatherer, &placed->interlude);
}

struct ql_interlude ql_interludes_take(struct ql_interludes *interludes, size_t entry)
{
	struct ql_interlude all = { 0 };

	while (interludes->taken < interludes->count &&
	       interludes->placed[interludes->taken].entry <= entry)
		ql_interlude_join(&all, &interludes->placed[interludes->taken++].interlude);
	return all;
}

void ql_interludes_begin_mid_line(struct ql_interludes *interludes)
{
	if (interludes->count && !interludes->taken &&
	    interludes->placed->interlude.unproven.records)
		interludes->placed->interlude.unproven.records--;
}

void ql_interludes_free(struct ql_interludes *interludes)
{
	ql_gatherer_free(&interludes->gatherer);
	free(interludes->placed);
}
