/* SPDX-License-Identifier: MIT */
/*
 * Records that wait for their seal. They are copies, so what is checked is what is printed.
 * Beyond a fixed amount of memory they go to an unlinked file.
 */
#ifndef QL_VERIFIER_AUDIT_PENDING_H
#define QL_VERIFIER_AUDIT_PENDING_H

#include "verifier/result/place.h"

#define QL_PENDING_MEMORY (16U << 20)
#define QL_VIEW_MAX 256
#define QL_PAGE_MAX 65536U

#define QL_SLOT_SIZES 5

struct ql_page;

/* Offsets in the file, of one size, that can be used again. */
struct ql_free_slots {
	uint64_t *offsets;
	size_t count;
};

/* One node's. All zero is empty. */
struct ql_pending {
	struct ql_page *pages;
	size_t page_count;
	uint64_t count;
	uint64_t torn; /* how many of them are */
	uint64_t admitted; /* bit i: torn record number i is taken as a record; bit 63: all later */
	struct ql_pending *next;
	bool listed;
};

/* What all nodes share. Set the first two, and fd to -1. */
struct ql_store {
	struct ql_result *result;
	const char *const *folders; /* where the file may go, best first; ended by NULL */
	int fd;
	struct ql_pending *all;
	size_t memory;
	size_t spooled_pages;
	uint64_t file_end;
	struct ql_free_slots free_slots[QL_SLOT_SIZES];
};

void ql_store_free(struct ql_store *store);

/* The records are on consecutive lines, from origin on. */
void ql_pending_add(struct ql_store *store, struct ql_pending *pending,
		    const struct ql_record *records, size_t count, struct ql_origin origin);
/* The number of records, without the torn ones that are not admitted. */
uint64_t ql_pending_count(const struct ql_pending *pending);
/* How many of the oldest can be dropped together, if keep must remain. */
uint64_t ql_pending_surplus(const struct ql_pending *pending, uint64_t keep);
void ql_pending_drop_surplus(struct ql_store *store, struct ql_pending *pending);
void ql_pending_clear(struct ql_store *store, struct ql_pending *pending);

enum ql_selection { QL_SELECT_ADMITTED, QL_SELECT_LEFT_OUT, QL_SELECT_ALL };

/* Hands out records in views, each valid until the next. */
struct ql_walk {
	struct ql_store *store;
	const struct ql_pending *pending;
	enum ql_selection selection;
	uint64_t skip, left, torn_seen;
	size_t next_page;
	const uint8_t *at, *end;

	size_t count;
	struct ql_record records[QL_VIEW_MAX];
	struct ql_origin origins[QL_VIEW_MAX];
	_Alignas(uint64_t) uint8_t page[QL_PAGE_MAX]; /* read back from the file */
};

/* Of the selected records, those from number start (from 0) to before end. */
void ql_walk_start(struct ql_walk *walk, struct ql_store *store, const struct ql_pending *pending,
		   enum ql_selection selection, uint64_t start, uint64_t end);
bool ql_walk_next(struct ql_walk *walk);
/* Adds the current view. */
void ql_walk_extent(const struct ql_walk *walk, struct ql_extent *extent);

#endif
