// SPDX-License-Identifier: MIT
#include "verifier/neighbours.h"

#include "verifier/array.h"

uint64_t ql_event_of(const struct ql_record *record)
{
	struct ql_stamp stamp;

	if (!ql_stamp_parse(record->text, record->length, &stamp))
		return 0;
	return (stamp.time << 32 ^ stamp.serial) | 1ULL << 63;
}

void ql_neighbours_add(struct ql_neighbours *neighbours, const struct ql_record *records,
		       size_t count)
{
	for (size_t i = count - QL_MIN(count, QL_NEIGHBOURS); i < count; i++)
		neighbours->events[neighbours->count++ % QL_COUNT(neighbours->events)] =
			ql_event_of(&records[i]);
}

void ql_neighbours_seal(struct ql_neighbours *neighbours, bool is_full)
{
	size_t last = (neighbours->count - 1) % QL_COUNT(neighbours->events);

	neighbours->split = is_full ? neighbours->events[last] : 0;
}

bool ql_neighbours_share_stamp(const struct ql_neighbours *neighbours,
			       const struct ql_record *record)
{
	uint64_t event = neighbours->count ? ql_event_of(record) : 0;

	if (!event || event == neighbours->split)
		return false;
	for (size_t i = 0; i < QL_COUNT(neighbours->events); i++)
		if (neighbours->events[i] == event)
			return true;
	return false;
}
