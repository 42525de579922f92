// SPDX-License-Identifier: MIT
#include "verifier/audit/incident/recent.h"

#include <string.h>

#include "common/base/array.h"
#include "verifier/audit/incident/fields.h"

void ql_event_set(struct ql_event *event, struct ql_record record)
{
	event->type = record.type;
	event->length = (uint16_t)QL_MIN(record.length, QL_EVENT_TEXT_MAX);
	event->is_cut = event->length < record.length;
	memmove(event->text, record.text, event->length);
}

static inline void keep_stamp(struct ql_recent *recent, uint64_t number,
			      const struct ql_record *line, bool is_record)
{
	uint8_t *stamp = recent->stamps[number % QL_RECENT_STAMPS];

	recent->is_record[number % QL_RECENT_STAMPS] = is_record;
	if (__builtin_expect(line->length >= QL_STAMP_BYTES, 1)) {
		memcpy(stamp, line->text, QL_STAMP_BYTES);
		return;
	}
	for (size_t i = 0; i < QL_STAMP_BYTES; i++)
		stamp[i] = i < line->length ? line->text[i] : 0;
}

void ql_recent_add_records(struct ql_recent *recent, const struct ql_proven_run *run)
{
	const struct ql_record *records = run->records;
	const size_t count = run->count;
	size_t heads[QL_RECENT_EVENTS];
	const size_t first = count - QL_MIN(count, QL_RECENT_STAMPS);
	uint64_t number = recent->stamp_count;
	size_t found = 0;

	for (size_t i = first; i < count; i++)
		keep_stamp(recent, number++, &records[i], true);
	recent->stamp_count = number;
	for (size_t i = count; i > first && found < QL_RECENT_EVENTS; i--)
		if (!ql_type_is_auxiliary(records[i - 1].type))
			heads[found++] = i - 1;
	while (found)
		ql_event_set(&recent->events[recent->event_count++ % QL_RECENT_EVENTS],
			     ql_proven_record(run, heads[--found]));
}

void ql_recent_add_other(struct ql_recent *recent, const struct ql_record *line)
{
	keep_stamp(recent, recent->stamp_count++, line, false);
}

bool ql_recent_stamp(const struct ql_recent *recent, size_t back, struct ql_stamp *stamp,
		     bool *is_record)
{
	const size_t slot = (recent->stamp_count - 1 - back) % QL_RECENT_STAMPS;

	if (back >= QL_MIN(recent->stamp_count, QL_RECENT_STAMPS))
		return false;
	*is_record = recent->is_record[slot];
	return ql_stamp_parse(recent->stamps[slot], QL_STAMP_BYTES, stamp);
}

const struct ql_event *ql_recent_event(const struct ql_recent *recent, size_t back)
{
	if (back >= QL_MIN(recent->event_count, QL_RECENT_EVENTS))
		return NULL;
	return &recent->events[(recent->event_count - 1 - back) % QL_RECENT_EVENTS];
}
