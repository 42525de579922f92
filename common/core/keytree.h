/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* The key tree: any leaf from the root, but only later leaves from a cursor. */
#ifndef QL_CORE_KEYTREE_H
#define QL_CORE_KEYTREE_H

#include "backend.h"

#define QL_TREE_LEVELS 5
#define QL_TREE_LEAVES (1ULL << 40)

struct ql_cursor {
	struct ql_block levels[QL_TREE_LEVELS];
	uint64_t next; /* QL_TREE_LEAVES once every leaf is taken */
};

/* These two return false if index is not below QL_TREE_LEAVES. */
bool ql_leaf(const struct ql_backend *backend, const struct ql_block *root, uint64_t index,
	     struct ql_block *leaf);
bool ql_cursor_seek(const struct ql_backend *backend, const struct ql_block *root, uint64_t index,
		    struct ql_cursor *cursor);

/* Hands out leaf number cursor->next and erases the way to it. False if none is left. */
bool ql_cursor_take(const struct ql_backend *backend, struct ql_cursor *cursor,
		    struct ql_block *leaf);

#endif
