// SPDX-License-Identifier: MIT
#include "verifier/audit/incident/toll.h"

#include "common/base/array.h"

/* A clone's stream has the number of another, but is no part of this log. */
static bool lies_within(const struct ql_reach *reach, const struct ql_stream *stream)
{
	const struct ql_stream *first = reach->first_stream, *end = reach->end_stream;

	return stream == first || stream == end ||
	       ((!first || ql_compare_positions(stream, 0, first, 0) > 0) &&
		(!end || ql_compare_positions(stream, 0, end, 0) < 0));
}

void ql_lacking_add(struct ql_lacking *lacking, const struct ql_reach *reach,
		    const struct ql_stream *stream)
{
	const uint64_t first = stream == reach->first_stream ? reach->first : 0;
	const uint64_t end = stream == reach->end_stream ? reach->end : UINT64_MAX;
	const struct ql_attested *last = NULL;
	const struct ql_ranges *sealed = &stream->sealed;
	uint64_t known_end = end < UINT64_MAX ? end :
			     sealed->count    ? sealed->items[sealed->count - 1].end :
						0;

	if (!lies_within(reach, stream))
		return;
	for (size_t i = ql_attested_from(stream, first);
	     i < stream->attested_count && stream->attested[i].segment < end; i++) {
		const struct ql_attested *seal = &stream->attested[i];

		if (seal->may_lead || (last && last->segment == seal->segment) ||
		    ql_ranges_overlap(&stream->sealed, seal->segment, seal->segment + 1))
			continue;
		last = seal;
		lacking->attested++;
		lacking->in_receipt += seal->in_receipt;
		lacking->records += seal->records;
		known_end = QL_MAX(known_end, seal->segment + 1);
	}
	if (known_end > first)
		lacking->seals +=
			known_end - first - ql_ranges_overlap(&stream->sealed, first, known_end);
	if (last &&
	    (!lacking->newest || ql_compare_positions(stream, 0, lacking->newest_stream, 0) > 0)) {
		lacking->newest_stream = stream;
		lacking->newest = last;
	}
}

struct ql_lacking ql_lacking_at_ends(const struct ql_reach *reach)
{
	struct ql_lacking lacking = { 0 };

	if (reach->first_stream)
		ql_lacking_add(&lacking, reach, reach->first_stream);
	if (reach->end_stream && reach->end_stream != reach->first_stream)
		ql_lacking_add(&lacking, reach, reach->end_stream);
	return lacking;
}

struct ql_toll ql_count_toll(const struct ql_count *count, const struct ql_lacking *lacking)
{
	struct ql_toll toll = count->toll;

	toll.gone += (uint64_t)QL_MAX((int64_t)count->least_gone,
				      (int64_t)lacking->records - count->spare);
	toll.gone -= QL_MIN(toll.gone, count->strayed);
	toll.seals_gone = lacking->seals;
	toll.may_be_more |= lacking->attested < lacking->seals;
	return toll;
}
