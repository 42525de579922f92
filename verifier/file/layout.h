/* SPDX-License-Identifier: MIT */
/* Which of a log's files each seal's range is in. A guess that proves nothing: the bytes decide. */
#ifndef QL_VERIFIER_FILE_LAYOUT_H
#define QL_VERIFIER_FILE_LAYOUT_H

#include "verifier/file/seals.h"

/* Entries whose ranges follow each other in one file. */
struct ql_part {
	size_t first, end; /* entries */
	size_t first_bytes, last_bytes; /* its first and last entries with bytes, or QL_NONE */
	size_t last; /* its last entry that is not stray */
	size_t file; /* or QL_NONE */
	bool follows_gap; /* the seals before it are absent, so it may be in any file */
	bool is_seen; /* one of its heads is in the next part's file */
	bool is_tentative; /* it may as well have been pruned */
};

struct ql_layout {
	struct ql_subjects *subjects;
	struct ql_files *listed; /* is told of the files that are left out */
	struct ql_log_entries entries;
	const struct ql_member *
		*files; /* oldest first, by their names, and candidates before all */
	size_t file_count;

	struct ql_part *parts;
	size_t part_count;
	size_t *part_of_file; /* the first that it was matched with, or QL_NONE */
	bool has_bare_copy; /* a rotated file that may be a copy from before any sealed byte */
};

/* Fills in all behind file_count. There must be an entry. False once the run has stopped. */
bool ql_layout_plan(struct ql_layout *layout, struct ql_result *result);
void ql_layout_free(struct ql_layout *layout);

static inline bool ql_log_entry_has_bytes(const struct ql_log_entry *entry)
{
	return entry->range.length && !entry->is_stray;
}

static inline uint64_t ql_log_entry_end(const struct ql_log_entry *entry)
{
	return entry->range.offset + entry->range.length;
}

static inline uint64_t ql_part_start(const struct ql_layout *layout, size_t part)
{
	return layout->entries.items[layout->parts[part].first].range.offset;
}

static inline uint64_t ql_part_end(const struct ql_layout *layout, size_t part)
{
	return ql_log_entry_end(&layout->entries.items[layout->parts[part].last]);
}

/* Whether a copytruncate may have lost the end of the entries before end. */
bool ql_layout_may_be_cut(const struct ql_layout *layout, size_t end);

#endif
