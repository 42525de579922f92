/* SPDX-License-Identifier: MIT */
/*
 * What the gate is told of an audit log's lines. Each line that was parsed must come through here
 * once: as part of a sound segment, as unproven, or as a kind that may stand anywhere. The gate
 * holds the total against the parser's count, so a line that is dropped on the way keeps it shut.
 */
#ifndef QL_VERIFIER_AUDIT_COVERAGE_H
#define QL_VERIFIER_AUDIT_COVERAGE_H

#include "verifier/audit/node.h"

/* A line of a type that the kernel never signs. */
void ql_coverage_unsigned_type(struct ql_judge *judge, struct ql_node *node,
			       const struct ql_record *line, const struct ql_origin *origin);
/* A line that is no record and no genuine seal. is_forged: it has the whole form of a seal. */
void ql_coverage_odd_line(struct ql_judge *judge, struct ql_node *node,
			  const struct ql_record *line, const struct ql_origin *origin,
			  bool is_forged);
/* The first so many pending records are about to be dropped, without a seal. */
void ql_coverage_drop(struct ql_judge *judge, struct ql_node *node, uint64_t count);

/* The pending records that are not the segment's own, which it must know to be sound or not. */
void ql_coverage_pending(struct ql_judge *judge, struct ql_node *node,
			 const struct ql_segment *segment);
/* Records of a sound segment, from one input. */
void ql_coverage_signed(struct ql_judge *judge, const struct ql_node *node, size_t host,
			const struct ql_record *records, size_t count, size_t input);
/* Gives the segment what precedes it in that node, which may be the host's old one. */
void ql_coverage_hand_over(struct ql_judge *judge, struct ql_node *node,
			   struct ql_segment *segment);

/* The node has no more lines. */
void ql_coverage_end(struct ql_judge *judge, struct ql_node *node, bool is_left_out);
/* Nor has any other. */
void ql_coverage_conclude(struct ql_judge *judge);

#endif
