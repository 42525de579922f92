/* SPDX-License-Identifier: MIT */
/*
 * A signer's socket. One process at a time signs a log. Any other hands its requests to that one,
 * or takes over if it has ended. A request that gets no answer is made again, so none is lost.
 */
#ifndef QL_HOST_FEED_RELAY_H
#define QL_HOST_FEED_RELAY_H

#include <sys/types.h>

#include "common/base/error.h"
#include "common/format/file/seal.h"

#define QL_RELAY_BYTES_MAX 65536U
#define QL_RELAY_TEXT_SIZE (QL_LOG_SEAL_MAX + 1)
#define QL_CLAIM_SECONDS 30

enum ql_log_claim { QL_CLAIM_WON, QL_CLAIM_BUSY, QL_CLAIM_FAILED };

struct ql_relay {
	const char *folder, *name; /* of the socket */
	void *context;
	/* Becomes the signer, without waiting. Sets error unless the claim is won. */
	enum ql_log_claim (*take_over)(void *context, struct ql_error *error);
	/* May be NULL. Whether the signer that has just taken the call is of this very log. */
	bool (*is_ours)(void *context);
};

struct ql_request {
	char kind;
	char *bytes; /* one who serves may change them, and add one. A NUL follows them */
	size_t size;
	pid_t sender;
};

/* For the signer, which has claimed the log. Returns a socket that does not block, or -1. */
int ql_relay_listen(const struct ql_relay *relay, struct ql_error *error);

typedef bool ql_obey_fn(void *context, const struct ql_request *request,
			char text[QL_RELAY_TEXT_SIZE], struct ql_error *error);

/* Answers one request, if one waits. */
void ql_relay_serve(int listener, ql_obey_fn *obey, void *context);

bool ql_relay_is_served(const struct ql_relay *relay);

/*
 * True if the signer has done it, or if there was none and the caller has taken over, and is to do
 * it. text receives the answer, and may be NULL.
 */
bool ql_relay_deliver(const struct ql_relay *relay, char kind, const void *bytes, size_t size,
		      char text[QL_RELAY_TEXT_SIZE], struct ql_error *error);
/* How many of these bytes one request takes: whole lines, unless one alone is too long. */
size_t ql_relay_portion(const char *bytes, size_t size);

#endif
