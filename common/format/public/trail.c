// SPDX-License-Identifier: MIT
#include "common/format/public/trail.h"

#include <stddef.h>

uint64_t ql_skip_of(uint64_t index)
{
	/* Counted from 1, each power of two is followed by a tree that reaches to the next. */
	uint64_t size = 1ULL << (63 - __builtin_clzll(index + 1)), offset = index + 1 - size;

	if (!offset)
		return index + size;
	/* Descends to the subtree, of size - 1 keys, that has index as its root. */
	for (offset--; offset; size /= 2)
		offset -= offset >= size / 2 ? size / 2 : 1;
	return index + size / 2;
}

uint64_t ql_step_towards(uint64_t index, uint64_t target)
{
	uint64_t skip = ql_skip_of(index);

	return skip <= target ? skip : index + 1;
}

static const struct ql_ed25519_key *key_for(const struct ql_link *voucher, uint64_t from,
					    uint64_t to)
{
	if (to == from + 1)
		return &voucher->next;
	return to == ql_skip_of(from) ? &voucher->skip : NULL;
}

const struct ql_ed25519_key *ql_vouched_key(const struct ql_link *voucher,
					    const struct ql_link *link)
{
	if (link->opens_stream)
		return voucher->opens_stream ? key_for(voucher, voucher->stream, link->stream) :
					       NULL;
	if (voucher->stream != link->stream)
		return NULL;
	if (voucher->opens_stream)
		return link->segment ? NULL : (const struct ql_ed25519_key *)&voucher->body;
	return key_for(voucher, voucher->segment, link->segment);
}

bool ql_link_is_first(const struct ql_link *link)
{
	return link->opens_stream && !link->stream;
}

void ql_trail_extend(struct ql_trail *trail, const struct ql_link *link)
{
	size_t kept = 0;

	if (!ql_link_is_first(link)) {
		while (kept < trail->count && !ql_vouched_key(&trail->links[kept], link))
			kept++;
		if (kept++ == trail->count || kept == QL_TRAIL_MAX) {
			trail->count = 0;
			return;
		}
	}
	trail->links[kept] = *link;
	trail->count = kept + 1;
}

size_t ql_trail_lead(const struct ql_trail *trail, const struct ql_public_seal *seal)
{
	return trail->count - (trail->count && seal->vouches);
}

char *ql_put_trail(char *out, const struct ql_trail *trail, const struct ql_public_seal *seal,
		   size_t first)
{
	for (size_t i = first; i < ql_trail_lead(trail, seal); i++)
		out = ql_put_string(ql_put_link(out, &trail->links[i]), "\n");
	return out;
}
