// SPDX-License-Identifier: MIT
#include "common/format/public/merkle.h"

#include <string.h>

#include "common/format/public/entry.h"

void ql_merkle_start(struct ql_merkle *tree, const struct ql_site *site,
		     const struct ql_block *salt)
{
	tree->site = *site;
	tree->salt = *salt;
	tree->leaves = 0;
	tree->peak_count = 0;
	tree->path_count = 0;
}

/* How many of the paths are for leaves before that one. */
static uint32_t paths_before(const struct ql_merkle *tree, uint32_t leaf)
{
	if (!tree->path_count || leaf <= tree->paths->index)
		return 0;
	return leaf - tree->paths->index < tree->path_count ? leaf - tree->paths->index :
							      tree->path_count;
}

/* Joins the last two peaks. They hold the leaves from first on; the right one, from middle on. */
static void join(struct ql_merkle *tree, uint32_t first, uint32_t middle)
{
	struct ql_hash *pair = &tree->peaks[--tree->peak_count - 1];

	for (uint32_t i = paths_before(tree, first); i < paths_before(tree, tree->leaves); i++) {
		struct ql_merkle_path *path = &tree->paths[i];

		path->siblings[path->count++] = pair[path->index < middle];
	}
	ql_hash_at(QL_FOR_NODE, &tree->site, 0, pair, 2 * sizeof(*pair), pair);
}

void ql_merkle_add(struct ql_merkle *tree, const uint8_t *record, size_t length)
{
	uint32_t index = tree->leaves++;
	struct ql_block salt;
	struct ql_hash hash;

	/* A proof shows its neighbours' hashes. Without their salts, nobody can test a guess. */
	ql_hash_salted(QL_FOR_LEAF_SALT, &tree->site, index, &tree->salt, NULL, 0, &hash);
	memcpy(salt.bytes, hash.bytes, sizeof(salt.bytes));
	if (paths_before(tree, index) < paths_before(tree, index + 1))
		tree->paths[index - tree->paths->index].salt = salt;
	ql_hash_salted(QL_FOR_LEAF, &tree->site, index, &salt, record, length,
		       &tree->peaks[tree->peak_count++]);
	for (uint32_t size = 1; !(tree->leaves & size); size *= 2)
		join(tree, tree->leaves - 2 * size, tree->leaves - size);
}

void ql_merkle_add_all(struct ql_merkle *tree, const uint8_t *text, size_t size)
{
	for (size_t at = 0, length; at < size; at += length) {
		length = ql_record_length(text + at, size - at);
		ql_merkle_add(tree, text + at, length);
	}
}

void ql_merkle_finish(struct ql_merkle *tree, struct ql_hash *root)
{
	for (uint32_t middle = tree->leaves & (tree->leaves - 1); middle; middle &= middle - 1)
		join(tree, middle & (middle - 1), middle);
	*root = tree->leaves ? tree->peaks[0] : (struct ql_hash){ 0 };
}

bool ql_merkle_climb(const struct ql_site *site, uint32_t leaves, const struct ql_merkle_path *path,
		     const uint8_t *record, size_t length, struct ql_hash *root)
{
	struct ql_hash pair[2];
	size_t used = 0;

	if (path->index >= leaves)
		return false;
	ql_hash_salted(QL_FOR_LEAF, site, path->index, &path->salt, record, length, root);
	for (uint32_t at = path->index, last = leaves - 1; last; at /= 2, last /= 2) {
		if ((at ^ 1) > last)
			continue;
		if (used == path->count)
			return false;
		pair[at & 1] = *root;
		pair[~at & 1] = path->siblings[used++];
		ql_hash_at(QL_FOR_NODE, site, 0, pair, sizeof(pair), root);
	}
	return used == path->count;
}
