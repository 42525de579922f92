/* SPDX-License-Identifier: MIT */
/*
 * One copy of a log, as the verifier judged it. Its lines are kept in an unlinked file, so what is
 * compared and written is what was checked, whatever happens to the copy meanwhile. Memory holds
 * two small entries for each segment.
 */
#ifndef QL_VERIFIER_COMPARE_COPY_H
#define QL_VERIFIER_COMPARE_COPY_H

#include "verifier/judge/session.h"

/* A record or a seal. Its text follows it, with its trailer. */
struct ql_item {
	uint64_t line;
	uint32_t path; /* index into the copy's */
	uint32_t length;
	uint32_t index;
	uint16_t type;
	uint8_t status; /* enum ql_status */
	uint8_t trailer_length;
};

/* A segment. Streams are those of the comparison's session, so one root has one address. */
struct ql_segment_name {
	const struct ql_stream *stream;
	uint64_t segment;
};

/* Consecutive items, by their offsets. */
struct ql_piece {
	struct ql_segment_name
		key; /* of the authentic records and the seal; or of the seal that ends a stretch */
	struct ql_segment_name before; /* for a stretch: the seal before it, if there is one */
	uint64_t start, end;
};

struct ql_pieces {
	struct ql_piece *items; /* in the order of their keys */
	size_t count;
};

/* Set the first two, and zero the rest. */
struct ql_log_copy {
	struct ql_session *session;
	const char *name;

	struct ql_pieces proven;
	struct ql_pieces stretches; /* from one seal to the next */
	char **paths;
	size_t path_count;
	const uint8_t *bytes;
	uint64_t size;

	/* Of the copy alone, as an excerpt. */
	enum ql_verdict verdict;
	enum ql_kind worst_kind;
	bool has_seals;

	struct ql_spooling *spooling;
};

/* All three return false once the session's run has stopped. */
bool ql_log_copy_begin(struct ql_log_copy *copy);
/* A ql_judged_fn. */
bool ql_log_copy_hear(void *copy, const struct ql_judged *judged);
bool ql_log_copy_end(struct ql_log_copy *copy);

/* Verifies the file or folder that the copy names, and does all three. */
bool ql_log_copy_read(struct ql_log_copy *copy, const char *hosts_text);
void ql_log_copy_free(struct ql_log_copy *copy);

int ql_segment_name_compare(const struct ql_segment_name *a, const struct ql_segment_name *b);
/* The first piece with that key or a later one, or NULL. */
const struct ql_piece *ql_pieces_find(const struct ql_pieces *pieces,
				      const struct ql_segment_name *key);

static inline const struct ql_item *ql_item_at(const struct ql_log_copy *copy, uint64_t offset)
{
	return (const struct ql_item *)(const void *)(copy->bytes + offset);
}

static inline uint64_t ql_item_size(const struct ql_item *item)
{
	return sizeof(*item) +
	       (item->length + sizeof(uint64_t) - 1) / sizeof(uint64_t) * sizeof(uint64_t);
}

static inline struct ql_record ql_item_record(const struct ql_item *item)
{
	return (struct ql_record){ (const uint8_t *)(item + 1), item->length, item->type };
}

bool ql_items_are_equal(const struct ql_item *a, const struct ql_item *b);
uint64_t ql_item_digest(const struct ql_item *item);

/* A copy's authentic records of one segment, by their numbers, and its seal. */
struct ql_slots {
	const struct ql_item *seal;
	uint32_t count; /* the highest number */
	const struct ql_item *records[QL_SEGMENT_MAX + 1];
};

/* Start from all zero. */
void ql_slots_clear(struct ql_slots *slots);
/* Fills those that are still empty. */
void ql_slots_fill(struct ql_slots *slots, const struct ql_log_copy *copy,
		   const struct ql_segment_name *key);
bool ql_slots_are_whole(const struct ql_slots *slots, uint32_t records);

#endif
