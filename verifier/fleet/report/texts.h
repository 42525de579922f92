/* SPDX-License-Identifier: MIT */
/*
 * The audit's texts and small tables. Each text is escaped once and stored once, for as long as the
 * process lives. So a finding is a plain value that owns nothing, any report may print it, equal
 * texts have equal addresses, and the advice that 50,000 findings share costs one copy.
 *
 * Nothing here is for two threads at once.
 */
#ifndef QL_VERIFIER_FLEET_REPORT_TEXTS_H
#define QL_VERIFIER_FLEET_REPORT_TEXTS_H

#include "verifier/report/phrase.h"

/* Without memory an audit exits 2, rather than leave a finding out. Returns memory. */
void *ql_or_exit(void *memory);
/* As ql_array_grow(), but it cannot fail. */
void *ql_grow_or_exit(void *array, size_t count, size_t size);

/* NULL for NULL. */
const char *ql_text(const char *untrusted);

/* A list is one text, with a line feed behind each item. */
void ql_say_item(struct ql_phrase *list, const char *untrusted);
/* NULL if it is empty. */
const char *ql_list(const struct ql_phrase *list);
/* Moves *list, which may be NULL, past its first item. False at its end. */
bool ql_list_next(const char **list, struct ql_phrase *item);

/* Maps digests, or the addresses of texts, to positions in an array. All zero is empty. */
struct ql_index {
	struct ql_index_slot *slots;
	size_t count, room;
};

/* QL_NONE if the key is not there. */
size_t ql_index_get(const struct ql_index *index, uint64_t key);
void ql_index_set(struct ql_index *index, uint64_t key, size_t position);
void ql_index_free(struct ql_index *index);

/* A set of texts, in the order in which they came. All zero is empty. */
struct ql_names {
	const char **items;
	size_t count;
	struct ql_index index;
};

/* Both escape the name, and return its position. QL_NONE if it is not there. */
size_t ql_names_find(const struct ql_names *names, const char *untrusted);
size_t ql_names_add(struct ql_names *names, const char *untrusted);
void ql_names_free(struct ql_names *names);

#endif
