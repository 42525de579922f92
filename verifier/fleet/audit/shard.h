/* SPDX-License-Identifier: MIT */
/*
 * What the audit remembers beyond single hosts: how far each witness was read, and who has turned up
 * that the hosts file lacks. The file only saves work. Without it, all is read again.
 */
#ifndef QL_VERIFIER_FLEET_AUDIT_SHARD_H
#define QL_VERIFIER_FLEET_AUDIT_SHARD_H

#include "verifier/fleet/report/findings.h"

/* How far one witness file was read. The digests are of QL_SAMPLE_BYTES. */
struct ql_witness_mark {
	uint64_t head; /* of its first bytes of text, by which it is known */
	uint64_t size, tail; /* as it is stored */
	uint64_t offset, before; /* where reading may go on, or 0; and what lies before that */
	size_t sibling; /* the mark before it that has the same head, or QL_NONE */
};

/* All zero is empty. */
struct ql_marks {
	struct ql_witness_mark *items;
	size_t count;
	struct ql_index by_head; /* the last of each */
};

void ql_marks_add(struct ql_marks *marks, struct ql_witness_mark mark);
void ql_marks_free(struct ql_marks *marks);

struct ql_shard_state {
	struct ql_marks marks;
	struct ql_findings strangers; /* who sealed or logged, and are not in the hosts file */
	struct ql_names nodes; /* of a combined log: those in which some host has sealed */
};

/* False if there is no usable file. */
bool ql_shard_state_load(struct ql_shard_state *state, const char *folder, const char *name);
bool ql_shard_state_save(const struct ql_shard_state *state, const char *folder, const char *name,
			 struct ql_error *error);
void ql_shard_state_free(struct ql_shard_state *state);

#endif
