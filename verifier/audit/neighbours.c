// SPDX-License-Identifier: MIT
#include "verifier/audit/neighbours.h"

#include <libaudit.h>

#include "common/base/array.h"

uint64_t ql_event_of(const struct ql_record *record)
{
	struct ql_stamp stamp;

	if (!ql_stamp_parse(record->text, record->length, &stamp))
		return 0;
	return (stamp.time << 32 ^ stamp.serial) | 1ULL << 63;
}

static bool ends_event(uint16_t type)
{
	return type == AUDIT_PROCTITLE ||
	       (type >= AUDIT_FIRST_USER_MSG && type <= AUDIT_LAST_USER_MSG) ||
	       type >= AUDIT_FIRST_USER_MSG2;
}

void ql_neighbours_add(struct ql_neighbours *neighbours, const struct ql_record *records,
		       size_t count)
{
	for (size_t i = count - QL_MIN(count, QL_NEIGHBOURS); i < count; i++) {
		size_t slot = neighbours->count++ % QL_COUNT(neighbours->events);

		neighbours->events[slot] = ql_event_of(&records[i]);
		neighbours->endings &= ~(1ULL << slot);
		neighbours->endings |= (uint64_t)ends_event(records[i].type) << slot;
	}
}

bool ql_neighbours_share_stamp(const struct ql_neighbours *neighbours,
			       const struct ql_record *record)
{
	uint64_t event = neighbours->count ? ql_event_of(record) : 0;

	for (size_t i = 0; event && i < QL_COUNT(neighbours->events); i++)
		if (neighbours->events[i] == event &&
		    (!neighbours->after_full_seal || neighbours->endings >> i & 1))
			return true;
	return false;
}
