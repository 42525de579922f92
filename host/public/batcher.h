/* SPDX-License-Identifier: MIT */
/* What appending and following share: bytes become records, and batches end in time. */
#ifndef QL_HOST_PUBLIC_BATCHER_H
#define QL_HOST_PUBLIC_BATCHER_H

#include "host/public/log_writer.h"
#include "host/public/resume_point.h"
#include "host/public/sign.h"
#include "host/public/signer.h"

#define QL_PUBLIC_READ_BYTES 65536U /* no line that is read waits longer than these take */

struct ql_batcher {
	const struct ql_sign_options *options;
	struct ql_error *error; /* says why a call returned false */
	struct ql_public_signer *signer;
	struct ql_past past;
	struct ql_public_writer writer;
	int requests;
	char nonce[QL_NONCE_MAX + 1]; /* asked for, and not yet sealed */
	bool is_open;
	bool is_exhausted; /* keys or disk space are left only for the close */
	uint64_t due; /* when to seal next, in nanoseconds */
	uint64_t records;

	uint8_t *hashes; /* the lines that wait to be stored in the input's place */
	size_t hash_count;
};

/* Takes the signer and reads the past. Call ql_batcher_finish() whatever this returns. */
bool ql_batcher_prepare(struct ql_batcher *batcher, const struct ql_sign_options *options,
			struct ql_error *error);
/* Opens the stream at that place in log, and waits until its first seal is on the disk. */
bool ql_batcher_open(struct ql_batcher *batcher, int log, uint64_t file, uint64_t at);
/* Closes the stream, if all went well or it is only exhausted. Returns whether all went well. */
bool ql_batcher_finish(struct ql_batcher *batcher, bool ok);

/*
 * Signs and stores the text. It may end in mid-line only behind a piece of the longest size, or if
 * a seal follows. is_cut_short: that line had more to come.
 */
bool ql_batcher_sign(struct ql_batcher *batcher, const uint8_t *text, size_t size,
		     bool is_cut_short);
bool ql_batcher_seal(struct ql_batcher *batcher, enum ql_why why);
/* Seals the nonce that was asked for, if any. */
bool ql_batcher_answer(struct ql_batcher *batcher);

/* Seals what is due. Call it at least every ql_batcher_wait_ns(). */
bool ql_batcher_tend(struct ql_batcher *batcher);
uint64_t ql_batcher_wait_ns(const struct ql_batcher *batcher);

/* Ends the batch, and waits until all is on the disk. Then the log may be closed. */
bool ql_batcher_flush(struct ql_batcher *batcher);
/* After a flush: puts the signatures so far aside, and goes on at that place in a new file. */
bool ql_batcher_next_file(struct ql_batcher *batcher, int log, uint64_t at);

#endif
