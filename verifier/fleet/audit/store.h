/* SPDX-License-Identifier: MIT */
/* The state folder: its files' names, its lock, and writing many files durably at little cost. */
#ifndef QL_VERIFIER_FLEET_AUDIT_STORE_H
#define QL_VERIFIER_FLEET_AUDIT_STORE_H

#include <limits.h>

#include "verifier/fleet/audit/roster.h"
#include "verifier/fleet/report/stored.h"

#define QL_DRAFTS_MAX 512

/* Writes "folder/section/name.json"; the suffix makes "." and ".." ordinary names. */
bool ql_state_folder_path(char out[PATH_MAX], const char *folder, const char *section,
			  const char *name, struct ql_error *error);
/* The names in a section. Free them in either case. */
bool ql_state_folder_list(const char *folder, const char *section, struct ql_names *names,
			  struct ql_error *error);
/* *value is NULL if there is no such file. */
bool ql_state_folder_load(const char *folder, const char *section, const char *name, json_t **value,
			  struct ql_error *error);
/* Takes over value. */
bool ql_state_folder_save(const char *folder, const char *section, const char *name, json_t *value,
			  struct ql_error *error);

/* For the one run that may change these hosts. */
struct ql_state_folder {
	const char *folder;
	int lock;
	size_t count;
	struct {
		const char *name;
		int fd;
	} batch[QL_DRAFTS_MAX];
};

bool ql_state_folder_make(const char *folder, struct ql_error *error);
/* Makes the folder if need be. Fails, or waits, while a run that overlaps in keys and shard lasts. */
bool ql_state_folder_open(struct ql_state_folder *store, const char *folder,
			  const struct ql_key_pair *keys, size_t key_count, struct ql_shard shard,
			  bool waits, struct ql_error *error);
void ql_state_folder_close(struct ql_state_folder *store);

/* Replaces a host's file, by the next flush at the latest. Takes over state; name must last. */
bool ql_state_folder_put_host(struct ql_state_folder *store, const char *name, json_t *state,
			      struct ql_error *error);
bool ql_state_folder_flush(struct ql_state_folder *store, struct ql_error *error);

#endif
