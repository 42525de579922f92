// SPDX-License-Identifier: MIT
#include "verifier/judge/ranges.h"

#include <string.h>

#include "common/base/array.h"

/* The first range that ends at or after number. */
static size_t first_reaching(const struct ql_ranges *set, uint64_t number)
{
	size_t low = 0, high = set->count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (set->items[middle].end < number)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

uint64_t ql_ranges_overlap(const struct ql_ranges *set, uint64_t start, uint64_t end)
{
	uint64_t overlap = 0;

	for (size_t i = first_reaching(set, start); i < set->count && set->items[i].start < end;
	     i++)
		overlap += QL_MIN(set->items[i].end, end) - QL_MAX(set->items[i].start, start);
	return overlap;
}

bool ql_ranges_add(struct ql_ranges *set, uint64_t start, uint64_t end)
{
	size_t first = first_reaching(set, start), after = first;
	struct ql_range *items = set->items;

	for (; after < set->count && items[after].start <= end; after++) {
		start = QL_MIN(start, items[after].start);
		end = QL_MAX(end, items[after].end);
	}
	if (after == first) {
		if (set->count == QL_RANGES_MAX)
			return false;
		items = ql_array_grow(items, set->count, sizeof(*items));
		if (!items)
			return false;
		set->items = items;
	}
	if (after != first + 1)
		memmove(items + first + 1, items + after, (set->count - after) * sizeof(*items));
	items[first] = (struct ql_range){ start, end };
	set->count = set->count + 1 - (after - first);
	return true;
}

void ql_ranges_free(struct ql_ranges *set)
{
	free(set->items);
	*set = (struct ql_ranges){ 0 };
}
