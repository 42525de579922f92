/* SPDX-License-Identifier: MIT */
/* A run of the signer, from its stream's first seal to its close. */
#ifndef QL_HOST_PUBLIC_SIGN_H
#define QL_HOST_PUBLIC_SIGN_H

#include "host/feed/feed.h"
#include "host/public/scheme.h"

struct ql_sign_options {
	const char *signer_path;
	const char *log_path;
	const char *nonce; /* sealed before the close; or NULL */
	bool hashes_only; /* insist on it */
	bool prune;
	uint64_t delay_ms;
	uint64_t tick_seconds;
	struct ql_feed_options feed;
	ql_warning_fn *warn;
};

/* Call ql_hold_signals() before either. This one appends standard input to the log. */
bool ql_public_append(const struct ql_sign_options *options, struct ql_error *error);
/* Signs what another program writes to the log. */
bool ql_public_follow(const struct ql_sign_options *options, struct ql_error *error);

#endif
