// SPDX-License-Identifier: MIT
#include "verifier/mount/placement.h"

#include <stdlib.h>
#include <string.h>

#include "verifier/result/ledger.h"

/* In bytes hashed. Past it, names alone decide. */
#define SEARCH_BUDGET (256LL << 20)
#define PROBE_COST 512

struct search {
	struct ql_copy *copy;
	const struct ql_replay *replay;
	const struct ql_signed_file **unplaced;
	size_t count;
	uint64_t proven;
	int64_t budget;
};

typedef struct ql_found_file *locate_fn(struct search *search, const struct ql_signed_file *file);

static bool has(struct search *search, struct ql_found_file *found, const struct ql_stretch *write)
{
	return found && found->fd >= 0 && !found->holds && write->length &&
	       ql_copy_match(search->copy, found, write, 0);
}

static bool can_afford(struct search *search, const struct ql_stretch *write)
{
	search->budget -= PROBE_COST + (int64_t)write->length;
	return search->budget > 0;
}

static struct ql_found_file *at_its_name(struct search *search, const struct ql_signed_file *file,
					 const struct ql_stretch *write)
{
	struct ql_found_file *found = ql_copy_find(search->copy, file->path);

	return has(search, found, write) ? found : NULL;
}

static struct ql_found_file *anywhere(struct search *search, const struct ql_stretch *write)
{
	for (size_t i = 0; write->length && i < search->copy->count; i++) {
		struct ql_found_file *found = &search->copy->files[i];

		search->budget--;
		if (search->budget <= 0)
			break;
		if (!found->holds && can_afford(search, write) && has(search, found, write))
			return found;
	}
	return NULL;
}

static struct ql_found_file *by_name_and_end(struct search *search,
					     const struct ql_signed_file *file)
{
	return at_its_name(search, file, &file->last_write);
}

static struct ql_found_file *by_end(struct search *search, const struct ql_signed_file *file)
{
	return anywhere(search, &file->last_write);
}

/* Nothing proves which of two such files had which name when a running mount was copied. */
static struct ql_found_file *weigh(struct search *search, const struct ql_signed_file *file,
				   struct ql_found_file *found)
{
	for (size_t i = 0; found && i < search->replay->file_count && search->budget-- > 0; i++) {
		const struct ql_signed_file *other = search->replay->files[i];

		found->is_doubtful |=
			other != file &&
			(file->named > search->proven || other->named > search->proven) &&
			!memcmp(file->first_write.digest, other->first_write.digest,
				QL_SHA256_BYTES);
	}
	return found;
}

static struct ql_found_file *by_name_and_start(struct search *search,
					       const struct ql_signed_file *file)
{
	return weigh(search, file, at_its_name(search, file, &file->first_write));
}

static struct ql_found_file *by_start(struct search *search, const struct ql_signed_file *file)
{
	return weigh(search, file, anywhere(search, &file->first_write));
}

static bool is_another(struct search *search, struct ql_found_file *found)
{
	for (size_t i = search->replay->file_count; i--;) {
		const struct ql_stretch *write = &search->replay->files[i]->first_write;

		if (!can_afford(search, write))
			break;
		if (has(search, found, write))
			return true;
	}
	return false;
}

static struct ql_found_file *by_name(struct search *search, const struct ql_signed_file *file)
{
	struct ql_found_file *found = ql_copy_find(search->copy, file->path);

	/* Of a file that is still empty, any bytes are only uncovered, however they begin. */
	if (!found || found->holds ||
	    (file->size && file->named > search->proven && is_another(search, found)))
		return NULL;
	/* It may be a file that had the path before, and has no write to be known by. */
	found->is_doubtful =
		file->named > search->proven && search->replay->vacated > search->proven;
	return found;
}

static void place_each(struct search *search, locate_fn *locate)
{
	size_t left = 0;

	for (size_t i = 0; i < search->count; i++) {
		struct ql_found_file *found = locate(search, search->unplaced[i]);

		if (found)
			found->holds = search->unplaced[i];
		else
			search->unplaced[left++] = search->unplaced[i];
	}
	search->count = left;
}

void ql_place_files(struct ql_copy *copy, const struct ql_replay *replay, uint64_t proven,
		    const struct ql_signed_file *only)
{
	/* Ends tell more than starts: the files of one rotation often begin with the same line. */
	static locate_fn *const steps[] = { by_name_and_end, by_end, by_name_and_start, by_start,
					    by_name };
	struct search search = {
		.copy = copy,
		.replay = replay,
		.unplaced = calloc(replay->file_count + 1, sizeof(struct ql_signed_file *)),
		.proven = proven,
		.budget = SEARCH_BUDGET,
	};

	if (!search.unplaced) {
		ql_ledger_no_memory(copy->result);
		return;
	}
	for (size_t i = 0; i < replay->file_count; i++)
		if (replay->files[i]->fate == QL_FILE_KEPT && (!only || replay->files[i] == only))
			search.unplaced[search.count++] = replay->files[i];
	for (size_t i = 0; i < QL_COUNT(steps); i++)
		place_each(&search, steps[i]);
	free((void *)search.unplaced);
}
