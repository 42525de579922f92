/* SPDX-License-Identifier: MIT */
/* The state folder: its files' names, its lock, and writing many files durably at little cost. */
#ifndef QL_FLEET_AUDIT_STORE_H
#define QL_FLEET_AUDIT_STORE_H

#include <limits.h>

#include "fleet/audit/roster.h"
#include "fleet/report/values.h"

#define QL_STORE_BATCH 512

/* Writes "folder/shelf/name.json"; the suffix makes "." and ".." ordinary names. */
bool ql_store_path(char out[PATH_MAX], const char *folder, const char *shelf, const char *name,
		   struct ql_error *error);
/* The names on a shelf, as the keys of an object. NULL if it cannot be listed. */
json_t *ql_store_list(const char *folder, const char *shelf, struct ql_error *error);
/* *value is NULL if there is no such file. */
bool ql_store_load(const char *folder, const char *shelf, const char *name, json_t **value,
		   struct ql_error *error);
/* Takes over value. */
bool ql_store_save(const char *folder, const char *shelf, const char *name, json_t *value,
		   struct ql_error *error);

/* For the one run that may change these hosts. */
struct ql_store {
	const char *folder;
	int lock;
	size_t count;
	struct {
		const char *name;
		int fd;
	} batch[QL_STORE_BATCH];
};

/* Makes the folder if need be. Fails if a run that overlaps in keys and shard is under way. */
bool ql_store_open(struct ql_store *store, const char *folder, const struct ql_key_pair *keys,
		   size_t key_count, struct ql_shard shard, struct ql_error *error);
void ql_store_close(struct ql_store *store);

/* Replaces a host's file, by the next flush at the latest. Takes over state; name must last. */
bool ql_store_put_host(struct ql_store *store, const char *name, json_t *state,
		       struct ql_error *error);
bool ql_store_flush(struct ql_store *store, struct ql_error *error);

#endif
