/* SPDX-License-Identifier: MIT */
/* A log's folder in the state folder: which file it signs, and the lock of its one signer. */
#ifndef QL_HOST_FILE_LOG_STATE_H
#define QL_HOST_FILE_LOG_STATE_H

#include <limits.h>

#include "common/base/error.h"
#include "host/feed/relay.h"

#define QL_LOGS_FOLDER "logs"

struct ql_log_state {
	char state[PATH_MAX];
	char folder[PATH_MAX];
	char path[PATH_MAX]; /* of the log, absolute */
	char name[QL_LOG_NAME_MAX + 1]; /* escaped */
	int lock; /* -1 unless this is the log's one signer */
};

/*
 * Changes no file. state is NULL for the default, here and below. name is not escaped, and is NULL
 * for the last part of path.
 */
bool ql_log_state_find(struct ql_log_state *log_state, const char *state, const char *path,
		       const char *name, struct ql_error *error);
bool ql_log_state_of_parent(struct ql_log_state *log_state, const char *state,
			    struct ql_error *error);

/* Becomes the log's one signer, without waiting. Sets error unless the claim is won. */
enum ql_log_claim ql_log_state_claim(struct ql_log_state *log_state, struct ql_error *error);
/* The same, but waits up to QL_CLAIM_SECONDS for another signer to end. */
bool ql_log_state_await(struct ql_log_state *log_state, struct ql_error *error);
void ql_log_state_release(struct ql_log_state *log_state);

/* Whether the name was last claimed for this very file. */
bool ql_log_state_is_settled(const struct ql_log_state *log_state);

/* Whether it has had a cursor, under this enrolment or an earlier one. */
bool ql_log_state_was_born(const struct ql_log_state *log_state);

/* Calls visit for each log but the parent that was ever claimed. Sets errno if it fails. */
bool ql_log_state_each(const char *state,
		       void (*visit)(void *context, struct ql_log_state *log_state), void *context);

#endif
