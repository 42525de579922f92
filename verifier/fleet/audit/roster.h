/* SPDX-License-Identifier: MIT */
/* The hosts file, read once: who is expected, and whom this run audits. */
#ifndef QL_VERIFIER_FLEET_AUDIT_ROSTER_H
#define QL_VERIFIER_FLEET_AUDIT_ROSTER_H

#include "verifier/judge/hosts.h"

#define QL_SHARD_HASH_BITS 30

struct ql_shard {
	uint64_t number; /* from 1 */
	uint64_t count;
};

/* A shard is a range of hashes, so that one byte-range lock can stand for it. */
uint64_t ql_shard_start(uint64_t number, uint64_t count);
bool ql_shard_holds(struct ql_shard shard, const char *name);

struct ql_member {
	const char *name;
	const struct ql_enrolment *first, *last; /* its lines are these and those between */
	bool has_key; /* for its last line */
	bool is_ours; /* it has a key here, and is in the shard */
};

struct ql_roster {
	struct ql_hosts hosts;
	struct ql_member *members; /* in the order of the file */
	size_t count;
};

bool ql_roster_load(struct ql_roster *roster, const char *path, struct ql_error *error);
void ql_roster_assign(struct ql_roster *roster, const struct ql_key_pair *keys, size_t key_count,
		      struct ql_shard shard);
void ql_roster_free(struct ql_roster *roster);

const struct ql_member *ql_roster_find(const struct ql_roster *roster, const char *name);
/* A hosts file of these members, in their order. NULL without memory. */
char *ql_roster_text(const struct ql_member *members, size_t count);

/* Where a seal stands in its host's sequence. All zero comes before every seal. */
struct ql_rank {
	uint64_t line; /* of the hosts file, from 1 */
	uint64_t stream;
	uint64_t segment;
};

struct ql_rank ql_rank_at(const struct ql_member *member, const uint8_t *id, uint64_t stream,
			  uint64_t segment);
/* Of the text of a seal, of any kind of log, which may be NULL. Its mac is not checked. */
struct ql_rank ql_rank_of(const struct ql_member *member, const char *seal);
ql_time ql_stamp_of(const char *seal);
int ql_rank_compare(struct ql_rank a, struct ql_rank b);

#endif
