// SPDX-License-Identifier: MIT
#include "host/public/state.h"

#include <endian.h>
#include <string.h>

#include "common/core/secret.h"

struct stored_cursor {
	uint64_t next;
	struct ql_block levels[QL_TREE_LEVELS];
};

/* Little-endian. */
struct stored {
	uint16_t scheme;
	uint16_t hashes_only;
	uint32_t block_size;
	char name[QL_NAME_MAX];
	uint8_t log[QL_LOG_ID_BYTES];
	struct ql_ed25519_key key;
	struct stored_cursor keys;
	struct stored_cursor hash_keys;
	uint64_t end;
	uint64_t spare_end;
	struct ql_block spare;
};

_Static_assert(sizeof(struct stored) == 328, "the layout has no padding");

static void load_cursor(struct ql_cursor *cursor, const struct stored_cursor *stored)
{
	cursor->next = le64toh(stored->next);
	memcpy(cursor->levels, stored->levels, sizeof(cursor->levels));
}

static void store_cursor(struct stored_cursor *stored, const struct ql_cursor *cursor)
{
	stored->next = htole64(cursor->next);
	memcpy(stored->levels, cursor->levels, sizeof(stored->levels));
}

static bool makes_sense(const struct ql_signer_state *state)
{
	const struct ql_identity *identity = &state->identity;

	if (identity->scheme >= QL_SCHEME_COUNT || state->keys.next >= QL_TREE_LEAVES ||
	    state->hash_keys.next > state->keys.next || !ql_block_size_fits(identity) ||
	    !ql_name_is_valid(identity->name, strlen(identity->name)))
		return false;
	return identity->scheme != QL_BAFI ||
	       (state->keys.next <= state->end && state->end <= state->spare_end &&
		state->spare_end < QL_TREE_LEAVES);
}

bool ql_state_load(const struct ql_secret_file *file, struct ql_signer_state *state,
		   struct ql_error *error)
{
	struct stored stored;

	if (!ql_secret_file_load(file, &stored, sizeof(stored), error))
		return false;
	*state = (struct ql_signer_state){
		.identity = { .scheme = le16toh(stored.scheme),
			      .hashes_only = stored.hashes_only,
			      .block_size = le32toh(stored.block_size),
			      .key = stored.key },
		.end = le64toh(stored.end),
		.spare_end = le64toh(stored.spare_end),
		.spare = stored.spare,
	};
	memcpy(state->identity.name, stored.name, sizeof(stored.name));
	memcpy(state->identity.log, stored.log, sizeof(stored.log));
	load_cursor(&state->keys, &stored.keys);
	load_cursor(&state->hash_keys, &stored.hash_keys);
	ql_wipe(&stored, sizeof(stored));
	return makes_sense(state) || ql_fail(error, "make new keys for a new log",
					     "%s holds values that are out of range", file->path);
}

bool ql_state_save(const struct ql_secret_file *file, const struct ql_signer_state *state,
		   struct ql_error *error)
{
	const struct ql_identity *identity = &state->identity;
	struct stored stored = {
		.scheme = htole16(identity->scheme),
		.hashes_only = htole16(identity->hashes_only),
		.block_size = htole32(identity->block_size),
		.key = identity->key,
		.end = htole64(state->end),
		.spare_end = htole64(state->spare_end),
		.spare = state->spare,
	};
	bool ok;

	memcpy(stored.name, identity->name, strlen(identity->name));
	memcpy(stored.log, identity->log, sizeof(stored.log));
	store_cursor(&stored.keys, &state->keys);
	store_cursor(&stored.hash_keys, &state->hash_keys);
	ok = ql_secret_file_save(file, &stored, sizeof(stored), error);
	ql_wipe(&stored, sizeof(stored));
	return ok;
}

void ql_cursor_advance(const struct ql_backend *backend, struct ql_cursor *cursor, uint64_t index)
{
	struct ql_block unused;

	while (cursor->next < index) {
		/* Taking what passes for a subtree's last leaf leaves that subtree. */
		for (uint64_t below = 0xff; (cursor->next | below) < index;
		     below = below << 8 | 0xff)
			cursor->next |= below;
		if (!ql_cursor_take(backend, cursor, &unused))
			break;
	}
	ql_wipe(&unused, sizeof(unused));
}

bool ql_cursor_peek(const struct ql_backend *backend, const struct ql_cursor *cursor,
		    uint64_t index, struct ql_block *leaf)
{
	struct ql_cursor copy = *cursor;
	bool ok;

	ql_cursor_advance(backend, &copy, index);
	ok = copy.next == index && ql_cursor_take(backend, &copy, leaf);
	ql_wipe(&copy, sizeof(copy));
	return ok;
}
