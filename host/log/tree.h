/* SPDX-License-Identifier: MIT */
/* The tree of a host's logs, in its state folder: their births, cursors and locks. */
#ifndef QL_HOST_LOG_TREE_H
#define QL_HOST_LOG_TREE_H

#include <limits.h>

#include "host/cursor_store.h"
#include "host/log/writer.h"

/* For enrolment. Replaces an earlier enrolment's tree. state may be NULL, here and below. */
bool ql_log_tree_plant(const char *state, const struct ql_enrolment *enrolment,
		       const struct ql_block *host_root, struct ql_error *error);

/* One log's folder in the tree. */
struct ql_log_home {
	char state[PATH_MAX];
	char folder[PATH_MAX];
	char path[PATH_MAX]; /* of the log, absolute */
	char name[QL_LOG_NAME_MAX + 1]; /* escaped */
	int lock; /* -1 unless this is the log's one signer */
};

/* name is not escaped, and is NULL for the last part of path. */
bool ql_log_home_find(struct ql_log_home *home, const char *state, const char *path,
		      const char *name, struct ql_error *error);

enum ql_log_claim { QL_CLAIM_WON, QL_CLAIM_BUSY, QL_CLAIM_FAILED };

/* Becomes the log's one signer, without waiting. Sets error unless the claim is won. */
enum ql_log_claim ql_log_home_claim(struct ql_log_home *home, struct ql_error *error);
void ql_log_home_release(struct ql_log_home *home);

/* The keys of a claimed log's next stream. A new log's birth is recorded first. */
struct ql_log_keys *ql_log_home_keys(struct ql_log_home *home, struct ql_error *error);

/* Calls visit for each log that was born, and last for the parent. False if any call was. */
bool ql_log_tree_each(const char *state, bool (*visit)(void *context, struct ql_log_home *home),
		      void *context, struct ql_error *error);

#endif
