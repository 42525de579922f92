/* SPDX-License-Identifier: MIT */
/*
 * The short way from the public key to a later key. Key i vouches for key i + 1 and for key
 * ql_skip_of(i), which arranges the keys as ever larger binary trees, each in preorder. So key n
 * is reached in about 2 log2 n steps.
 */
#ifndef QL_COMMON_FORMAT_PUBLIC_TRAIL_H
#define QL_COMMON_FORMAT_PUBLIC_TRAIL_H

#include "common/format/public/entry.h"

#define QL_TRAIL_MAX 168 /* two steps for each of 40 bits, for streams and for segments */
#define QL_TRAIL_TEXT_MAX (QL_TRAIL_MAX * QL_ENTRY_MAX)

uint64_t ql_skip_of(uint64_t index);
/* The key after index on the way to target, which is later. */
uint64_t ql_step_towards(uint64_t index, uint64_t target);

/* The key that voucher gives for link's position, or NULL. Checks no signature. */
const struct ql_ed25519_key *ql_vouched_key(const struct ql_link *voucher,
					    const struct ql_link *link);
/* Whether it is the one that the public key itself signs. */
bool ql_link_is_first(const struct ql_link *link);

struct ql_trail {
	struct ql_link links[QL_TRAIL_MAX];
	size_t count; /* 0 if the way is not known */
};

/* Makes link the trail's last, and drops what is not on the way to it. */
void ql_trail_extend(struct ql_trail *trail, const struct ql_link *link);
/* How many links of a seal's trail stand before it: all, unless the last is the seal itself. */
size_t ql_trail_lead(const struct ql_trail *trail, const struct ql_public_seal *seal);
/* Those, from number first on, a line each. */
char *ql_put_trail(char *out, const struct ql_trail *trail, const struct ql_public_seal *seal,
		   size_t first);

#endif
