// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "keytree.h"

#include "secret.h"

#define LAST_LEVEL (QL_TREE_LEVELS - 1)

static unsigned int digit(uint64_t index, int level)
{
	return (index >> (8 * (LAST_LEVEL - level))) & 0xff;
}

static void skip_keys(const struct ql_backend *backend, struct ql_block *state, unsigned int count)
{
	struct ql_block unused;

	while (count--)
		backend->update(state, &unused);
	ql_wipe(&unused, sizeof(unused));
}

/* The level's next key becomes the state of the level below, and so on down to the last. */
static void descend(const struct ql_backend *backend, struct ql_cursor *cursor, int level)
{
	for (; level < LAST_LEVEL; level++) {
		backend->update(&cursor->levels[level], &cursor->levels[level + 1]);
		skip_keys(backend, &cursor->levels[level + 1], digit(cursor->next, level + 1));
	}
}

bool ql_cursor_seek(const struct ql_backend *backend, const struct ql_block *root, uint64_t index,
		    struct ql_cursor *cursor)
{
	if (index >= QL_TREE_LEAVES)
		return false;
	cursor->next = index;
	cursor->levels[0] = *root;
	skip_keys(backend, &cursor->levels[0], digit(index, 0));
	descend(backend, cursor, 0);
	return true;
}

bool ql_cursor_take(const struct ql_backend *backend, struct ql_cursor *cursor,
		    struct ql_block *leaf)
{
	int level = LAST_LEVEL;

	if (cursor->next >= QL_TREE_LEAVES)
		return false;
	backend->update(&cursor->levels[LAST_LEVEL], leaf);
	if (++cursor->next == QL_TREE_LEAVES) {
		ql_wipe(cursor->levels, sizeof(cursor->levels));
		return true;
	}
	while (digit(cursor->next, level) == 0)
		level--;
	descend(backend, cursor, level);
	return true;
}

bool ql_leaf(const struct ql_backend *backend, const struct ql_block *root, uint64_t index,
	     struct ql_block *leaf)
{
	struct ql_cursor cursor;

	if (!ql_cursor_seek(backend, root, index, &cursor))
		return false;
	backend->update(&cursor.levels[LAST_LEVEL], leaf);
	ql_wipe(&cursor, sizeof(cursor));
	return true;
}
