// SPDX-License-Identifier: MIT
#include "verifier/file/keystream_burns.h"

#include <string.h>

#include <openssl/crypto.h>

#include "common/base/array.h"
#include "common/core/secret.h"

#define CHUNK_PIECES 2048U
#define RANGES_KEPT (2 * (size_t)QL_RANGES_MAX)

struct comparison {
	struct ql_burns *burns;
	struct ql_sha256 *sha256;
	struct ql_block pieces[CHUNK_PIECES];
	struct ql_block found[CHUNK_PIECES];
};

/* *set is NULL for a piece that says nothing. */
static bool classify(struct comparison *comparison, size_t index, struct ql_ranges **set)
{
	static const enum ql_mark kinds[] = { QL_MARK_SEALED, QL_MARK_TAKEN, QL_MARK_SPARE,
					      QL_MARK_LABEL };
	struct ql_ranges *const sets[QL_COUNT(kinds)] = { &comparison->burns->sealed,
							  &comparison->burns->taken };
	const struct ql_block *piece = &comparison->pieces[index];
	struct ql_block mark = *piece;
	bool ok = true;

	*set = NULL;
	for (size_t i = 0; ok && !ql_equal(&mark, &comparison->found[index], sizeof(mark)); i++) {
		if (i == QL_COUNT(kinds)) {
			*set = &comparison->burns->destroyed;
			break;
		}
		*set = sets[i];
		ok = ql_keystream_mark(comparison->sha256, kinds[i], piece, &mark);
	}
	ql_wipe(&mark, sizeof(mark));
	return ok;
}

static void drop_older_half(struct ql_burns *burns, struct ql_ranges *set)
{
	burns->known_from = QL_MAX(burns->known_from, set->items[RANGES_KEPT - 1].end);
	memcpy(set->items, set->items + RANGES_KEPT, RANGES_KEPT * sizeof(*set->items));
	set->count = RANGES_KEPT;
}

/* Pieces come in order. False if there is no memory. */
static bool add(struct ql_burns *burns, struct ql_ranges *set, uint64_t piece)
{
	struct ql_range *items;

	if (set->count && set->items[set->count - 1].end == piece) {
		set->items[set->count - 1].end++;
		return true;
	}
	if (set->count == 2 * RANGES_KEPT)
		drop_older_half(burns, set);
	items = ql_array_grow(set->items, set->count, sizeof(*items));
	if (!items)
		return false;
	set->items = items;
	items[set->count++] = (struct ql_range){ piece, piece + 1 };
	return true;
}

static bool compare(struct comparison *comparison, uint64_t first, size_t count,
		    struct ql_error *error)
{
	if (!CRYPTO_memcmp(comparison->pieces, comparison->found, count * QL_BLOCK_BYTES))
		return true;
	for (size_t i = 0; i < count; i++) {
		struct ql_ranges *set;

		if (!classify(comparison, i, &set) ||
		    (set && !add(comparison->burns, set, first + i)))
			return ql_fail(error, NULL, "out of memory");
	}
	return true;
}

static bool is_twin(const struct ql_keystream_file *burnt, const struct ql_keystream_file *original,
		    struct ql_error *error)
{
	if (burnt->header.copy != QL_COPY_HOST)
		return ql_fail(error, "give --burnt the copy that the host used",
			       "%s is the auditor's copy of the keystream", burnt->path);
	return (burnt->header.pieces == original->header.pieces &&
		!memcmp(burnt->header.id, original->header.id, sizeof(burnt->header.id))) ||
	       ql_fail(error, "`quicklog keystream FILE` shows each one's name and id",
		       "%s and %s are not copies of one keystream", original->path, burnt->path);
}

bool ql_burns_read(struct ql_burns *burns, const struct ql_keystream_file *original,
		   const char *burnt_path, struct ql_sha256 *sha256, struct ql_error *error)
{
	struct comparison comparison = { .burns = burns, .sha256 = sha256 };
	uint64_t pieces = original->header.pieces;
	struct ql_keystream_file burnt;
	bool ok = ql_keystream_file_open(&burnt, burnt_path, false, error) &&
		  is_twin(&burnt, original, error);

	for (uint64_t first = 0; ok && first < pieces; first += CHUNK_PIECES) {
		size_t count = (size_t)QL_MIN(pieces - first, CHUNK_PIECES);

		ok = ql_keystream_read(original, first, comparison.pieces, count, error) &&
		     ql_keystream_read_burnt(&burnt, first, comparison.found, count, error) &&
		     compare(&comparison, first, count, error);
	}
	ql_keystream_file_close(&burnt);
	ql_wipe(&comparison, sizeof(comparison));
	return ok;
}

void ql_burns_free(struct ql_burns *burns)
{
	ql_ranges_free(&burns->sealed);
	ql_ranges_free(&burns->taken);
	ql_ranges_free(&burns->destroyed);
}
