/* SPDX-License-Identifier: MIT */
/* What appending and following share: bytes become records, and batches end in time. */
#ifndef QL_HOST_PUBLIC_BATCHER_H
#define QL_HOST_PUBLIC_BATCHER_H

#include "host/public/log_writer.h"
#include "host/public/resume_point.h"
#include "host/public/sign.h"
#include "host/public/signer.h"

struct ql_batcher {
	const struct ql_sign_options *options;
	struct ql_error *error; /* says why a call returned false */
	struct ql_public_signer *signer;
	struct ql_past past;
	struct ql_public_writer writer;
	int requests;
	char nonce[QL_NONCE_MAX + 1]; /* asked for, and not yet sealed */
	bool is_open, is_stopping, is_out_of_keys, has_traces;
	uint64_t due; /* when to seal next, in nanoseconds */
	uint64_t records;

	uint8_t *input; /* an unfinished line, and then room for more */
	size_t size;
	size_t stored; /* the start of input that the log has already */
	uint8_t *hashes; /* the lines that wait to be stored in the input's place */
	size_t hash_count;
};

/* Takes the signer and reads the past. Call ql_batcher_finish() whatever this returns. */
bool ql_batcher_prepare(struct ql_batcher *batcher, const struct ql_sign_options *options,
			struct ql_error *error);
/* Opens the stream at that place in log, and waits until its first seal is on the disk. */
bool ql_batcher_open(struct ql_batcher *batcher, int log, uint64_t file, uint64_t at);
/* Closes the stream, if all went well or only the keys ran out. Returns whether all went well. */
bool ql_batcher_finish(struct ql_batcher *batcher, bool ok);

/* As read(), into the batcher. */
ssize_t ql_batcher_read(struct ql_batcher *batcher, int fd);
/* Signs and stores each whole line; with to_the_end, also an unfinished one. */
bool ql_batcher_sign(struct ql_batcher *batcher, bool to_the_end);
bool ql_batcher_seal(struct ql_batcher *batcher, enum ql_why why);
/* Seals the nonce that was asked for, if any. */
bool ql_batcher_answer(struct ql_batcher *batcher);

/* Seals what is due, and waits for fd, a request, a stop, the next seal, or limit_ms. */
bool ql_batcher_wait(struct ql_batcher *batcher, int fd, uint64_t limit_ms, bool *is_readable);

/* Ends the batch, and waits until all is on the disk. Then the log may be closed. */
bool ql_batcher_flush(struct ql_batcher *batcher);
/* After a flush: puts the signatures so far aside, and goes on at that place in a new file. */
bool ql_batcher_next_file(struct ql_batcher *batcher, int log, uint64_t at);

#endif
