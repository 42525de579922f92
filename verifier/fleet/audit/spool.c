// SPDX-License-Identifier: MIT
#include "verifier/fleet/audit/spool.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "common/base/array.h"
#include "common/base/file.h"

struct extent {
	uint64_t offset;
	size_t size;
};

struct ql_pile {
	char *text; /* strings, one after another */
	size_t size, room;
	struct extent *extents; /* what came before them */
	size_t extent_count;
};

bool ql_spool_init(struct ql_spool *spool, size_t count, const char *folder, size_t held_max)
{
	*spool = (struct ql_spool){ .piles = calloc(count, sizeof(struct ql_pile)),
				    .held_max = held_max,
				    .folder = folder };
	spool->count = spool->piles ? count : 0;
	return spool->piles;
}

void ql_spool_free(struct ql_spool *spool)
{
	for (size_t i = 0; i < spool->count; i++) {
		free(spool->piles[i].text);
		free(spool->piles[i].extents);
	}
	free(spool->piles);
	if (spool->file)
		fclose(spool->file);
	*spool = (struct ql_spool){ 0 };
}

static bool open_file(struct ql_spool *spool)
{
	int fd = ql_file_open_unlinked((const char *const[]){ spool->folder, NULL });

	if (fd < 0)
		return false;
	spool->file = fdopen(fd, "w");
	if (!spool->file)
		close(fd);
	return spool->file;
}

static bool write_out(struct ql_spool *spool, struct ql_pile *pile)
{
	struct extent *extents = ql_array_grow(pile->extents, pile->extent_count, sizeof(*extents));

	if (!extents)
		return false;
	pile->extents = extents;
	if (fwrite(pile->text, pile->size, 1, spool->file) != 1)
		return false;
	extents[pile->extent_count++] = (struct extent){ spool->written, pile->size };
	spool->written += pile->size;
	free(pile->text);
	pile->text = NULL;
	pile->size = pile->room = 0;
	return true;
}

static bool write_all_out(struct ql_spool *spool)
{
	if (!spool->file && !open_file(spool))
		return false;
	for (size_t i = 0; i < spool->count; i++)
		if (spool->piles[i].size && !write_out(spool, &spool->piles[i]))
			return false;
	spool->held = 0;
	return !fflush(spool->file);
}

bool ql_spool_add(struct ql_spool *spool, size_t index, const void *text, size_t length)
{
	struct ql_pile *pile = &spool->piles[index];

	if (pile->size + length >= pile->room) {
		size_t room = pile->room + pile->room / 2 + length + 1;
		char *larger = realloc(pile->text, room);

		if (!larger)
			return false;
		spool->held += room - pile->room;
		pile->text = larger;
		pile->room = room;
	}
	memcpy(pile->text + pile->size, text, length);
	pile->size += length;
	pile->text[pile->size++] = '\0';
	return spool->held <= spool->held_max || write_all_out(spool);
}

static bool hand_out(const char *text, size_t size, ql_spool_fn *take, void *context)
{
	for (size_t at = 0; at < size; at += strlen(text + at) + 1)
		if (!take(context, text + at))
			return false;
	return true;
}

bool ql_spool_holds(const struct ql_spool *spool, size_t pile)
{
	return spool->piles[pile].size || spool->piles[pile].extent_count;
}

bool ql_spool_read(const struct ql_spool *spool, size_t index, ql_spool_fn *take, void *context)
{
	const struct ql_pile *pile = &spool->piles[index];
	bool wants_more = true;

	for (size_t i = 0; wants_more && i < pile->extent_count; i++) {
		const struct extent *extent = &pile->extents[i];
		char *text = malloc(extent->size);
		bool ok;

		errno = text ? EIO : ENOMEM;
		ok = text && pread(fileno(spool->file), text, extent->size,
				   (off_t)extent->offset) == (ssize_t)extent->size;
		wants_more = ok && hand_out(text, extent->size, take, context);
		free(text);
		if (!ok)
			return false;
	}
	if (wants_more)
		hand_out(pile->text, pile->size, take, context);
	return true;
}
