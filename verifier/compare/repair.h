/* SPDX-License-Identifier: MIT */
/*
 * Finds a segment that no copy has whole, in two copies that are damaged in different places.
 * Where the two differ, either one's lines may be right, or both. That only proposes lines: a
 * proposal counts if the segment's seal proves it, and the verifier then checks it once more.
 */
#ifndef QL_VERIFIER_COMPARE_REPAIR_H
#define QL_VERIFIER_COMPARE_REPAIR_H

#include "verifier/audit/scheme.h"
#include "verifier/compare/copy.h"

/* The records of a copy's stretch. */
struct ql_version {
	const struct ql_item **lines;
	size_t count;
	bool ends_with_seal; /* of that very segment */
};

/* The stretch in which the copy would have that segment. It has no lines if there is none. */
struct ql_version ql_version_of(const struct ql_log_copy *copy, const struct ql_segment_name *key);

/* If it succeeds, the slots hold all of the claim's records. Otherwise they are unchanged. */
bool ql_repair(struct ql_keyring *keyring, const struct ql_stream *stream,
	       const struct ql_claim *claim, const struct ql_version versions[2],
	       struct ql_slots *slots);

#endif
