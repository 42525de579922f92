// SPDX-License-Identifier: MIT
#include "verifier/audit/pending.h"

#include <errno.h>
#include <fcntl.h>
#include <stdalign.h>
#include <string.h>
#include <unistd.h>

#include "common/base/array.h"
#include "common/base/file.h"
#include "verifier/input/reader.h"
#include "verifier/result/ledger.h"

#define SPOOLED_PAGES_MAX (1U << 18)
#define SMALLEST_SLOT (QL_PAGE_MAX >> (QL_SLOT_SIZES - 1))
#define LAST_BIT 63U

struct ql_page {
	uint8_t *data; /* NULL once it is in the file */
	uint64_t offset;
	uint32_t size, capacity;
	uint32_t count, torn;
};

/* Before each record's text. */
struct header {
	struct ql_origin origin;
	uint32_t length;
	uint16_t type;
};

_Static_assert(sizeof(struct header) + QL_LINE_MAX <= QL_PAGE_MAX, "a page must hold any record");

static size_t stored_size(uint32_t length)
{
	return (sizeof(struct header) + length + alignof(struct header) - 1) &
	       -alignof(struct header);
}

static bool cannot_spool(struct ql_store *store)
{
	ql_ledger_limit(store->result, "set TMPDIR to a writable folder with free space",
			"cannot keep the records that wait for their seal in a temporary file: %m");
	return false;
}

static bool open_file(struct ql_store *store)
{
	if (store->fd < 0)
		store->fd = ql_file_open_unlinked(store->folders);
	return store->fd >= 0 || cannot_spool(store);
}

/* Slots come in powers of two and are used again: to punch a hole for each page is far slower. */
static size_t slot_size_for(const struct ql_page *page)
{
	size_t size = 0;

	while (SMALLEST_SLOT << size < page->size)
		size++;
	return size;
}

static uint64_t take_slot(struct ql_store *store, size_t size)
{
	struct ql_free_slots *slots = &store->free_slots[size];

	if (slots->count)
		return slots->offsets[--slots->count];
	store->file_end += SMALLEST_SLOT << size;
	return store->file_end - (SMALLEST_SLOT << size);
}

static bool spool(struct ql_store *store, struct ql_page *page)
{
	if (store->spooled_pages == SPOOLED_PAGES_MAX) {
		ql_ledger_limit(store->result, "verify each node's lines apart",
				"too many records wait for a seal at once");
		return false;
	}
	page->offset = take_slot(store, slot_size_for(page));
	if (lseek(store->fd, (off_t)page->offset, SEEK_SET) < 0 ||
	    !ql_write_all(store->fd, page->data, page->size))
		return cannot_spool(store);
	free(page->data);
	page->data = NULL;
	store->memory -= page->capacity;
	store->spooled_pages++;
	return true;
}

/* All of it, so that one busy node is not left to write tiny pages while idle ones keep theirs. */
static bool spool_all(struct ql_store *store)
{
	if (!open_file(store))
		return false;
	for (struct ql_pending *pending = store->all; pending; pending = pending->next)
		for (size_t i = pending->page_count; i && pending->pages[i - 1].data; i--)
			if (!spool(store, &pending->pages[i - 1]))
				return false;
	return true;
}

static void release(struct ql_store *store, struct ql_page *page)
{
	struct ql_free_slots *slots = &store->free_slots[slot_size_for(page)];
	uint64_t *offsets;

	if (page->data) {
		free(page->data);
		store->memory -= page->capacity;
		return;
	}
	offsets = ql_array_grow(slots->offsets, slots->count, sizeof(*offsets));
	if (offsets) {
		slots->offsets = offsets;
		offsets[slots->count++] = page->offset;
	}
	store->spooled_pages--;
}

/* A page with room for need bytes; wish is how many more are on their way. */
static struct ql_page *make_room(struct ql_store *store, struct ql_pending *pending, size_t need,
				 size_t wish)
{
	struct ql_page *page =
		pending->page_count ? &pending->pages[pending->page_count - 1] : NULL;
	struct ql_page larger = { 0 };
	bool is_new;

	if (store->memory > QL_PENDING_MEMORY && !spool_all(store))
		return NULL;
	is_new = !page || !page->data || page->size + need > QL_PAGE_MAX;
	if (is_new) {
		page = ql_array_grow(pending->pages, pending->page_count, sizeof(*page));
		if (!page)
			goto no_memory;
		pending->pages = page;
		page += pending->page_count;
		*page = larger;
	}
	larger.capacity = (uint32_t)QL_MIN(QL_PAGE_MAX, 2 * (size_t)page->size + need + wish);
	larger.data = realloc(page->data, larger.capacity);
	if (!larger.data)
		goto no_memory;
	store->memory += larger.capacity - page->capacity;
	page->data = larger.data;
	page->capacity = larger.capacity;
	pending->page_count += is_new;
	return page;
no_memory:
	ql_ledger_no_memory(store->result);
	return NULL;
}

void ql_pending_add(struct ql_store *store, struct ql_pending *pending,
		    const struct ql_record *records, size_t count, struct ql_origin origin)
{
	struct ql_page *page =
		pending->page_count ? &pending->pages[pending->page_count - 1] : NULL;
	struct header *header;

	if (!pending->listed) {
		pending->next = store->all;
		store->all = pending;
		pending->listed = true;
	}
	for (size_t i = 0; i < count; i++) {
		size_t need = stored_size(records[i].length);

		if (!pending->page_count || !page->data || page->size + need > page->capacity)
			page = make_room(store, pending, need,
					 (size_t)(records[count - 1].text - records[i].text));
		if (!page)
			return;
		header = (struct header *)(page->data + page->size);
		*header = (struct header){ origin, records[i].length, records[i].type };
		header->origin.line += i;
		memcpy(header + 1, records[i].text, records[i].length);
		page->size += (uint32_t)need;
		page->count++;
		page->torn += origin.torn;
		pending->count++;
		pending->torn += origin.torn;
	}
}

static bool is_admitted(const struct ql_pending *pending, uint64_t torn_number)
{
	return pending->admitted >> QL_MIN(torn_number, LAST_BIT) & 1;
}

uint64_t ql_pending_count(const struct ql_pending *pending)
{
	uint64_t count = pending->count;

	for (uint64_t i = 0; i < pending->torn; i++)
		count -= !is_admitted(pending, i);
	return count;
}

uint64_t ql_pending_surplus(const struct ql_pending *pending, uint64_t keep)
{
	if (pending->count <= keep ||
	    pending->count - pending->torn < keep + pending->pages[0].count)
		return 0;
	return pending->pages[0].count;
}

void ql_pending_drop_surplus(struct ql_store *store, struct ql_pending *pending)
{
	pending->count -= pending->pages[0].count;
	pending->torn -= pending->pages[0].torn;
	release(store, &pending->pages[0]);
	memmove(pending->pages, pending->pages + 1,
		--pending->page_count * sizeof(*pending->pages));
}

void ql_pending_clear(struct ql_store *store, struct ql_pending *pending)
{
	for (size_t i = 0; i < pending->page_count; i++)
		release(store, &pending->pages[i]);
	free(pending->pages);
	*pending = (struct ql_pending){ .next = pending->next, .listed = pending->listed };
}

void ql_store_free(struct ql_store *store)
{
	for (struct ql_pending *pending = store->all; pending; pending = pending->next)
		ql_pending_clear(store, pending);
	for (size_t i = 0; i < QL_SLOT_SIZES; i++)
		free(store->free_slots[i].offsets);
	if (store->fd >= 0)
		close(store->fd);
	*store = (struct ql_store){ .fd = -1 };
}

void ql_walk_start(struct ql_walk *walk, struct ql_store *store, const struct ql_pending *pending,
		   enum ql_selection selection, uint64_t start, uint64_t end)
{
	memset(walk, 0, offsetof(struct ql_walk, records));
	walk->store = store;
	walk->pending = pending;
	walk->selection = selection;
	walk->skip = start;
	walk->left = selection == QL_SELECT_LEFT_OUT && !pending->torn ? 0 : end - start;
}

static bool load(struct ql_walk *walk, const struct ql_page *page)
{
	const struct ql_file file = { .path = "the temporary file", .fd = walk->store->fd };
	struct ql_error error;

	walk->at = page->data ? page->data : walk->page;
	walk->end = walk->at + page->size;
	if (page->data || ql_source_read_at(&file, walk->page, page->size, page->offset, &error))
		return true;
	ql_ledger_stop(walk->store->result, QL_PROBLEM_UNREADABLE, &error);
	walk->left = 0;
	return false;
}

static bool turn_page(struct ql_walk *walk)
{
	while (walk->next_page < walk->pending->page_count) {
		const struct ql_page *page = &walk->pending->pages[walk->next_page++];
		uint32_t selected = walk->selection == QL_SELECT_LEFT_OUT ? 0 : page->count;

		if (page->torn || walk->skip < selected)
			return load(walk, page);
		walk->skip -= selected;
	}
	return false;
}

static bool is_selected(struct ql_walk *walk, const struct ql_origin *origin)
{
	bool admitted = !origin->torn || is_admitted(walk->pending, walk->torn_seen++);

	return walk->selection == QL_SELECT_ALL ||
	       admitted == (walk->selection == QL_SELECT_ADMITTED);
}

bool ql_walk_next(struct ql_walk *walk)
{
	const struct header *header;

	walk->count = 0;
	while (walk->left && walk->count < QL_VIEW_MAX) {
		if (walk->at == walk->end && (walk->count || !turn_page(walk)))
			break;
		header = (const struct header *)walk->at;
		walk->at += stored_size(header->length);
		if (!is_selected(walk, &header->origin))
			continue;
		if (walk->skip) {
			walk->skip--;
			continue;
		}
		walk->records[walk->count] = (struct ql_record){ (const uint8_t *)(header + 1),
								 header->length, header->type };
		walk->origins[walk->count++] = header->origin;
		walk->left--;
	}
	return walk->count;
}

void ql_walk_extent(const struct ql_walk *walk, struct ql_extent *extent)
{
	size_t last = walk->count - 1;
	uint64_t before = extent->count;

	for (size_t i = 0; i <= last; i++)
		if (i == 0 || i == last || walk->origins[i].input != walk->origins[i - 1].input ||
		    !extent->place.first_time)
			ql_extent_add(extent, &walk->origins[i], ql_record_time(&walk->records[i]));
	extent->count = before + walk->count;
}
