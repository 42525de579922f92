// SPDX-License-Identifier: MIT
#include "verifier/fleet/report/texts.h"

#include <search.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "common/base/array.h"

#define SLOTS_MIN 16U
#define GOLDEN_RATIO 0x9e3779b97f4a7c15ULL

struct ql_index_slot {
	uint64_t key;
	size_t taken; /* the position and 1 more; 0 for a free slot */
};

static void *all_texts;

void *ql_or_exit(void *memory)
{
	if (memory)
		return memory;
	fputs("quicklog: out of memory\nhint: audit fewer hosts at a time, with --shard\n", stderr);
	_exit(QL_UNVERIFIABLE);
}

void *ql_grow_or_exit(void *array, size_t count, size_t size)
{
	return ql_or_exit(ql_array_grow(array, count, size));
}

static int compare_texts(const void *a, const void *b)
{
	return strcmp(a, b);
}

static const char *store(const char *safe)
{
	const char **node = ql_or_exit(tsearch(safe, &all_texts, compare_texts));

	if (*node == safe)
		*node = ql_or_exit(strdup(safe));
	return *node;
}

const char *ql_text(const char *untrusted)
{
	struct ql_phrase phrase;

	return untrusted ? store(ql_say_untrusted(ql_phrase_reset(&phrase), untrusted)) : NULL;
}

void ql_say_item(struct ql_phrase *list, const char *untrusted)
{
	ql_say_untrusted(list, untrusted);
	ql_say(list, "\n");
}

const char *ql_list(const struct ql_phrase *list)
{
	return list->length ? store(list->text) : NULL;
}

bool ql_list_next(const char **list, struct ql_phrase *item)
{
	const char *end = *list ? strchr(*list, '\n') : NULL;

	if (!end)
		return false;
	ql_say(ql_phrase_reset(item), "%.*s", (int)(end - *list), *list);
	*list = end + 1;
	return true;
}

/* The slot that has the key, or the free one where it belongs. */
static struct ql_index_slot *slot_for(const struct ql_index *index, uint64_t key)
{
	size_t at = (size_t)(key * GOLDEN_RATIO >> 32) & (index->room - 1);

	while (index->slots[at].taken && index->slots[at].key != key)
		at = (at + 1) & (index->room - 1);
	return &index->slots[at];
}

size_t ql_index_get(const struct ql_index *index, uint64_t key)
{
	return index->room ? slot_for(index, key)->taken - 1 : QL_NONE;
}

static void enlarge(struct ql_index *index)
{
	struct ql_index old = *index;

	index->room = QL_MAX(2 * old.room, SLOTS_MIN);
	index->slots = ql_or_exit(calloc(index->room, sizeof(*index->slots)));
	for (size_t i = 0; i < old.room; i++)
		if (old.slots[i].taken)
			*slot_for(index, old.slots[i].key) = old.slots[i];
	free(old.slots);
}

void ql_index_set(struct ql_index *index, uint64_t key, size_t position)
{
	struct ql_index_slot *slot;

	if (2 * index->count >= index->room)
		enlarge(index);
	slot = slot_for(index, key);
	index->count += !slot->taken;
	*slot = (struct ql_index_slot){ key, position + 1 };
}

void ql_index_free(struct ql_index *index)
{
	free(index->slots);
	*index = (struct ql_index){ 0 };
}

size_t ql_names_find(const struct ql_names *names, const char *untrusted)
{
	return ql_index_get(&names->index, (uintptr_t)ql_text(untrusted));
}

size_t ql_names_add(struct ql_names *names, const char *untrusted)
{
	const char *name = ql_text(untrusted);
	size_t position = ql_index_get(&names->index, (uintptr_t)name);

	if (position != QL_NONE)
		return position;
	names->items = ql_grow_or_exit(names->items, names->count, sizeof(*names->items));
	names->items[names->count] = name;
	ql_index_set(&names->index, (uintptr_t)name, names->count);
	return names->count++;
}

void ql_names_free(struct ql_names *names)
{
	free(names->items);
	ql_index_free(&names->index);
	*names = (struct ql_names){ 0 };
}
