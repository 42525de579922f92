/* SPDX-License-Identifier: MIT */
/* One node's log, and what all nodes share while their records are judged. */
#ifndef QL_VERIFIER_AUDIT_NODE_H
#define QL_VERIFIER_AUDIT_NODE_H

#include "verifier/audit/incident/incident.h"
#include "verifier/audit/pending.h"
#include "verifier/audit/repeats.h"
#include "verifier/audit/scheme.h"
#include "verifier/audit/words.h"
#include "verifier/judge/file_names.h"

/* Lines of one sort, with a word about the first of them. */
struct ql_remark {
	struct ql_extent lines;
	char text[QL_HOST_TEXT_SIZE];
};

struct ql_node {
	const char *name; /* owned by the result; NULL for lines without one */
	size_t name_length;
	struct ql_pending pending;
	struct ql_sighting seal; /* the last genuine one */
	const struct ql_enrolment *signer; /* of that, or of the one being judged; or NULL */
	uint64_t shed; /* records since that seal which had to leave pending */
	struct ql_extent unsealed; /* no longer pending, not authentic, and not yet listed */
	uint64_t lines;
	uint64_t uncovered; /* counts once the node is known to be checked */
	uint64_t shared_stamps;
	bool has_records;

	/* Since the last genuine seal. */
	struct ql_gatherer unproven;
	uint64_t forged_lines; /* among those */
	struct ql_remark forged;
	enum ql_cause forged_cause;
	struct ql_extent malformed;
	bool was_reconfigured; /* auditd says so, in a line that nobody signed */
	uint64_t spliced_seals; /* those of them that run into another line */

	/* In the whole log. */
	struct ql_remark future_seals, unknown_types, other_keys;
	uint8_t other_auditor[QL_ID_BYTES];
};

struct ql_judge {
	struct ql_session *session;
	const struct ql_verify_options *options;
	struct ql_result *result;
	struct ql_keyring *keyring;
	struct ql_continuity *continuity;
	struct ql_store store;
	struct ql_walk walk;
	struct ql_key_table sealed_keys, tail_keys, other_keys;
	struct ql_node **nodes; /* in the order of their first lines */
	size_t node_count;
	void *nodes_by_name;
	struct ql_repeats repeats;
	struct ql_incident incident;
	size_t first_input;
	struct ql_named_file *files; /* one for each input from that on */
	size_t file_count;
	bool has_ausearch_marks;
	bool starts_mid_line; /* as an excerpt may */
};

/* An empty name is the node of lines without one. NULL once the run has stopped. */
struct ql_node *ql_node_find(struct ql_judge *judge, const uint8_t *name, size_t length);
/* Gives the only node, which has seen nothing but garbled lines, the first name that is met. */
void ql_node_christen(struct ql_judge *judge, const uint8_t *name, size_t length);
void ql_judge_free(struct ql_judge *judge);

void ql_remark_add(struct ql_remark *remark, const struct ql_origin *origin, ql_time time,
		   const void *text, size_t length);

/* Lists and counts them. */
struct ql_uncovered *ql_node_uncovered(struct ql_judge *judge, struct ql_node *node,
				       enum ql_uncovered_reason reason,
				       const struct ql_extent *records);

/* Counts and hands out those of the records that were not seen before. Returns how many. */
size_t ql_node_authentic(struct ql_judge *judge, const struct ql_node *node,
			 const struct ql_proven_run *run);
/* Hands out a line that is not authentic. seal ends its damaged segment, or is NULL if none does. */
void ql_node_unproven(struct ql_judge *judge, const struct ql_node *node,
		      const struct ql_sighting *seal, const struct ql_record *line,
		      const struct ql_origin *origin);
/* The same for an uncovered line that is no record, and so says nothing about a hole. */
void ql_node_aside(struct ql_judge *judge, const struct ql_node *node, const struct ql_record *line,
		   const struct ql_origin *origin);
/* Hands out a genuine seal. */
void ql_node_seal(struct ql_judge *judge, const struct ql_node *node,
		  const struct ql_segment *segment);
/* Notes that the segment has no records beyond its n, so that the set of counted ones stays small. */
void ql_node_segment_ends(struct ql_judge *judge, struct ql_stream *stream, uint64_t segment,
			  uint32_t records);

#endif
