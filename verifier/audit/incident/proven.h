/* SPDX-License-Identifier: MIT */
/* Consecutive records of one segment that a seal or their trailers have proven. */
#ifndef QL_VERIFIER_AUDIT_INCIDENT_PROVEN_H
#define QL_VERIFIER_AUDIT_INCIDENT_PROVEN_H

#include <string.h>

#include "verifier/judge/keyring.h"
#include "verifier/result/place.h"

struct ql_proven_run {
	struct ql_stream *stream;
	uint64_t segment;
	uint32_t index; /* of the first, from 1 */
	uint32_t tags; /* those whose number is a multiple of this still have their trailers */
	const struct ql_record *records;
	size_t count;
	const struct ql_origin *origins;
	bool are_adjacent; /* on consecutive lines, and only the first has an origin */
};

static inline struct ql_origin ql_proven_origin(const struct ql_proven_run *run, size_t at)
{
	struct ql_origin origin = run->origins[run->are_adjacent ? 0 : at];

	origin.line += run->are_adjacent ? at : 0;
	return origin;
}

/* As it was signed: without its trailer. */
static inline struct ql_record ql_proven_record(const struct ql_proven_run *run, size_t at)
{
	struct ql_record record = run->records[at];

	if (run->tags && (run->index + at) % run->tags == 0)
		record.length =
			(uint32_t)((const uint8_t *)memrchr(record.text, ' ', record.length) -
				   record.text);
	return record;
}

#endif
