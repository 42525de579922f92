/* SPDX-License-Identifier: MIT */
/* One stream of a log: it signs records and makes seals. The caller locks, writes and syncs. */
#ifndef QL_HOST_FILE_STREAM_H
#define QL_HOST_FILE_STREAM_H

#include "common/format/file/chain.h"
#include "common/format/file/seal.h"

/* The caller may read all but chains, and may raise faults. A forked child sees only zeros. */
struct ql_log_stream {
	const struct ql_backend *backend;
	struct ql_log_keys *keys;
	char log[QL_LOG_NAME_MAX + 1];
	bool encrypted;
	uint64_t segment;
	uint32_t records; /* in the current segment */
	uint64_t faults;
	struct ql_log_chains chains;
};

/* Takes over keys, even if it fails. log is an escaped name. The first seal must be an `open`. */
struct ql_log_stream *ql_log_stream_open(struct ql_log_keys *keys, const char *log, bool encrypted,
					 struct ql_error *error);
/* Erases the keys. Without a `close` seal before it, the stream ends as in a crash. */
void ql_log_stream_free(struct ql_log_stream *stream);

/* How many records this segment can still take, with keys kept for its seal and a `close`. */
uint32_t ql_log_stream_room(const struct ql_log_stream *stream);

/*
 * Signs the records, each under a key of its own, and erases those keys and their traces.
 * If it fails, stream->records tells how many were signed.
 */
bool ql_log_stream_sign(struct ql_log_stream *stream, const struct ql_record *records, size_t count,
			struct ql_error *error);

/*
 * Ends the segment. nonce may be NULL. Returns the seal's length, without a line end, or 0 if no
 * key could be had. A seal is made once: keep its text until it is written.
 */
size_t ql_log_stream_seal(struct ql_log_stream *stream, enum ql_why why, const char *nonce,
			  const struct ql_log_range *range, char text[QL_LOG_SEAL_MAX],
			  struct ql_error *error);

#endif
