/* SPDX-License-Identifier: MIT */
/*
 * Finds the records that trailers prove, where a segment's sum proves nothing: in a damaged
 * segment, or one without a seal. A trailer speaks for the N records that end with it, its group;
 * with tags=1 that is one record. A trailer's numbers only propose keys. A record is proven if
 * the tags of its whole group, under those keys, add up to what the signer published.
 */
#ifndef QL_VERIFIER_AUDIT_GROUPS_H
#define QL_VERIFIER_AUDIT_GROUPS_H

#include "verifier/audit/node.h"

/* Which segment a record was proven to be of. */
enum ql_kinship {
	QL_KIN_NONE,
	QL_KIN_OWN, /* the one that the search's claim seals */
	QL_KIN_UNSEALED, /* the one after the node's last seal, or one whose seal is skipped */
	QL_KIN_STRAY, /* any other of the claim's stream */
};

/* What is known of one record. All but kinship are set only if it has one. */
struct ql_membership {
	struct ql_stream *stream;
	uint64_t segment;
	uint32_t index;
	uint16_t tags; /* of that stream */
	uint8_t kinship;
};

struct ql_group_search {
	struct ql_judge *judge;
	struct ql_node *node;
	enum ql_selection selection;
	uint64_t start, end; /* of the selected pending records; groups may reach beyond both */
	const struct ql_sighting *next; /* the seal that follows them, or NULL */
	const struct ql_seal *own; /* its fields, to look for QL_KIN_OWN; or NULL */
	bool seeks_unsealed, seeks_strays;
};

/*
 * One entry for each pending record, by its number in the selection. The caller frees them.
 * NULL if no trailer could be right, or if there is no memory, which stops the run.
 */
struct ql_membership *ql_groups_find(const struct ql_group_search *search);

/* Counts a record that has a kinship as authentic. False if it was counted before. */
bool ql_groups_count(struct ql_judge *judge, const struct ql_node *node,
		     const struct ql_membership *member, const struct ql_record *record,
		     const struct ql_origin *origin);

#endif
