/* SPDX-License-Identifier: MIT */
/* File logs with their seals beside them, as a source of the verifier. */
#ifndef QL_VERIFIER_FILE_SOURCE_H
#define QL_VERIFIER_FILE_SOURCE_H

#include "common/format/file/seal.h"
#include "verifier/judge/session.h"

/*
 * Whether an operand is a file with a sidecar. A folder never is, nor a file that is named like the
 * kernel's log: an intruder could have a new file log born, and put it in that one's place.
 */
void ql_sidecar_verify(struct ql_session *session);

/* Hears a log in its order: a segment's authentic records, and then its seal. Either may be NULL. */
struct ql_sidecar_listener {
	ql_authentic_fn *record;
	void (*seal)(void *context, const struct ql_segment *segment,
		     const struct ql_log_seal *seal);
	void *context;
	const char *log; /* the one name that seals may have, whatever the files'; or NULL */
};

/* All of ql_sidecar_verify() but ql_session_conclude(), for a source that builds on such logs. */
void ql_sidecar_check(struct ql_session *session, const char *const *paths, size_t count,
		      const struct ql_sidecar_listener *listener);

#endif
