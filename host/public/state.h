/* SPDX-License-Identifier: MIT */
/* NAME.signer: all that the host keeps between runs. No key that has signed follows from it. */
#ifndef QL_HOST_PUBLIC_STATE_H
#define QL_HOST_PUBLIC_STATE_H

#include "common/core/keytree.h"
#include "common/format/public/identity.h"
#include "common/format/public/secret_file.h"

struct ql_signer_state {
	struct ql_identity identity; /* with BAFi, its key is the one that signs the next refill */
	struct ql_cursor keys; /* logcrypt: a leaf for each stream. BAFi: one for each block */
	struct ql_cursor hash_keys; /* a leaf for each stream, if only hashes are stored */
	uint64_t end; /* BAFi: the first block that keys does not cover */
	uint64_t spare_end; /* and the first that spare does not; end, if there is no spare */
	struct ql_block spare; /* the root of a refill */
};

bool ql_state_load(const struct ql_secret_file *file, struct ql_signer_state *state,
		   struct ql_error *error);
bool ql_state_save(const struct ql_secret_file *file, const struct ql_signer_state *state,
		   struct ql_error *error);

/* Moves on to leaf index, if that is later, and erases the way to those before it. */
void ql_cursor_advance(const struct ql_backend *backend, struct ql_cursor *cursor, uint64_t index);
/* A leaf that is not behind the cursor, which stays where it is. */
bool ql_cursor_peek(const struct ql_backend *backend, const struct ql_cursor *cursor,
		    uint64_t index, struct ql_block *leaf);

#endif
