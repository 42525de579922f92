/* SPDX-License-Identifier: MIT */
/* The stamps of the signed records on both sides of a stretch that no seal covers. */
#ifndef QL_VERIFIER_AUDIT_NEIGHBOURS_H
#define QL_VERIFIER_AUDIT_NEIGHBOURS_H

#include "verifier/result/place.h"

#define QL_NEIGHBOURS 32U /* on each side */

/* All zero is none. */
struct ql_neighbours {
	uint64_t events[2 * QL_NEIGHBOURS];
	uint64_t count;
	uint64_t endings; /* a bit for each: that record was the last of its event */
	/* A full segment ends wherever its count is reached, so the rest of an event may follow. */
	bool after_full_seal;
};

/* One number for the records of one event; 0 if the record has no stamp. */
uint64_t ql_event_of(const struct ql_record *record);

/* Keeps the last QL_NEIGHBOURS of these signed records. */
void ql_neighbours_add(struct ql_neighbours *neighbours, const struct ql_record *records,
		       size_t count);
bool ql_neighbours_share_stamp(const struct ql_neighbours *neighbours,
			       const struct ql_record *record);

#endif
