/* SPDX-License-Identifier: MIT */
/*
 * How many records a hole provably lacks. A seal in the log counts its own segment. Where seals are
 * gone too, their copies in a witness count the rest. Every line that is still there is taken for
 * one of the signed records, so the toll is never too high.
 */
#ifndef QL_VERIFIER_AUDIT_INCIDENT_TOLL_H
#define QL_VERIFIER_AUDIT_INCIDENT_TOLL_H

#include "verifier/judge/continuity.h"
#include "verifier/result/hole.h"

/* Segments of one host, from the first to before the end. A NULL stream sets no bound. */
struct ql_reach {
	const struct ql_stream *first_stream, *end_stream;
	uint64_t first, end;
};

/* The seals within a reach that the logs lack. */
struct ql_lacking {
	uint64_t seals; /* by their numbers, or by the evidence */
	uint64_t attested; /* those of them that a witness or the receipt holds */
	uint64_t in_receipt;
	uint64_t records; /* that those count */
	const struct ql_stream *newest_stream;
	const struct ql_attested *newest;
};

void ql_lacking_add(struct ql_lacking *lacking, const struct ql_reach *reach,
		    const struct ql_stream *stream);
/* For the streams at its two ends alone. */
struct ql_lacking ql_lacking_at_ends(const struct ql_reach *reach);

/* What is counted while a hole is read. */
struct ql_count {
	struct ql_hole *hole; /* NULL if it is not listed */
	size_t number; /* as findings name it */
	struct ql_reach reach;
	struct ql_toll toll; /* of segments that follow the one before directly */
	/* Of the others. */
	int64_t spare; /* lines beyond what the seals in the log count */
	uint64_t least_gone; /* by those seals alone */
	uint64_t strayed; /* authentic records that turned up in another segment */
	uint64_t host_seals; /* through its last */
	struct ql_sighting start; /* the seal before it */
	struct ql_lacking lacking; /* once the logs are read */
};

struct ql_toll ql_count_toll(const struct ql_count *count, const struct ql_lacking *lacking);

#endif
