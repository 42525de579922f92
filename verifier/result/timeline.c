// SPDX-License-Identifier: MIT
#include "verifier/result/timeline.h"

#include <string.h>

#include "common/base/array.h"
#include "verifier/result/ledger.h"

static void merge(struct ql_span *span, const struct ql_span *next)
{
	span->state = QL_MAX(span->state, next->state);
	span->last_time = next->last_time;
	span->records += next->records;
}

/* Merges the two neighbours with the fewest records, which misstates the least. */
static void make_room(struct ql_host_result *host)
{
	struct ql_span *spans = host->timeline;
	size_t best = 0;

	for (size_t i = 1; i + 1 < host->span_count; i++)
		if (spans[i].records + spans[i + 1].records <
		    spans[best].records + spans[best + 1].records)
			best = i;
	merge(&spans[best], &spans[best + 1]);
	host->span_count--;
	memmove(spans + best + 1, spans + best + 2, (host->span_count - best - 1) * sizeof(*spans));
}

void ql_timeline_add(struct ql_result *result, struct ql_host_result *host, struct ql_span span)
{
	struct ql_span *spans = host->timeline;

	span.first_time = span.first_time ? span.first_time : span.last_time;
	span.last_time = span.last_time ? span.last_time : span.first_time;
	if (host->span_count && spans[host->span_count - 1].state == span.state) {
		merge(&spans[host->span_count - 1], &span);
		return;
	}
	if (host->span_count == QL_TIMELINE_MAX)
		make_room(host);
	spans = ql_array_grow(spans, host->span_count, sizeof(*spans));
	if (!spans) {
		ql_ledger_no_memory(result);
		return;
	}
	host->timeline = spans;
	spans[host->span_count++] = span;
}

void ql_timeline_gap(struct ql_result *result, struct ql_host_result *host,
		     const struct ql_gap *gap)
{
	struct ql_gap *gaps = host->gap_count < QL_GAPS_MAX ?
				      ql_array_grow(host->gaps, host->gap_count, sizeof(*gaps)) :
				      NULL;

	ql_timeline_add(result, host,
			(struct ql_span){ .state = QL_SPAN_UNPROVEN,
					  .first_time = gap->before.time,
					  .last_time = gap->before.time });
	if (gaps) {
		host->gaps = gaps;
		gaps[host->gap_count++] = *gap;
	} else {
		host->gaps_left_out++;
	}
}
