/* SPDX-License-Identifier: MIT */
/* The source for logs that are signed for public verification. */
#ifndef QL_VERIFIER_PUBLIC_SOURCE_H
#define QL_VERIFIER_PUBLIC_SOURCE_H

#include "common/format/public/pub_file.h"
#include "common/format/public/trail.h"
#include "verifier/judge/options.h"

/* Records that are authentic: the very bytes that were verified. */
struct ql_public_batch {
	const struct ql_identity *identity;
	const struct ql_public_seal *seal;
	const struct ql_trail *trail; /* to the seal, or its block */
	const uint8_t *text;
	const char *path;
	uint64_t line; /* of its first byte */
};

struct ql_public_options {
	const char *pub_path;
	/* These may be NULL. A false from accepts ends the run with its error. */
	bool (*accepts)(void *context, const struct ql_identity *identity, struct ql_error *error);
	/* A false ends the run at once, and its verdict means nothing. */
	bool (*takes)(void *context, const struct ql_public_batch *batch);
	void *context;
	bool takes_empty_batches; /* too. They have no text, path or line */
};

/* Takes those as its source_options, and one log path. */
ql_source_fn ql_public_logs_verify;

#endif
