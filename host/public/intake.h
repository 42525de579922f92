/* SPDX-License-Identifier: MIT */
/* What appending and following share: bytes become records, and batches end in time. */
#ifndef QL_HOST_PUBLIC_INTAKE_H
#define QL_HOST_PUBLIC_INTAKE_H

#include "host/public/courier.h"
#include "host/public/past.h"
#include "host/public/sign.h"
#include "host/public/signer.h"

struct ql_intake {
	const struct ql_sign_options *options;
	struct ql_error *error; /* says why a call returned false */
	struct ql_public_signer *signer;
	struct ql_past past;
	struct ql_courier courier;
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

/* Takes the signer and reads the past. Call ql_intake_finish() whatever this returns. */
bool ql_intake_prepare(struct ql_intake *intake, const struct ql_sign_options *options,
		       struct ql_error *error);
/* Opens the stream at that place in log, and waits until its first seal is on the disk. */
bool ql_intake_open(struct ql_intake *intake, int log, uint64_t file, uint64_t at);
/* Closes the stream, if all went well or only the keys ran out. Returns whether all went well. */
bool ql_intake_finish(struct ql_intake *intake, bool ok);

/* As read(), into the intake. */
ssize_t ql_intake_read(struct ql_intake *intake, int fd);
/* Signs and stores each whole line; with to_the_end, also an unfinished one. */
bool ql_intake_sign(struct ql_intake *intake, bool to_the_end);
bool ql_intake_seal(struct ql_intake *intake, enum ql_why why);
/* Seals the nonce that was asked for, if any. */
bool ql_intake_answer(struct ql_intake *intake);

/* Seals what is due, and waits for fd, a request, a stop, the next seal, or limit_ms. */
bool ql_intake_wait(struct ql_intake *intake, int fd, uint64_t limit_ms, bool *is_readable);

/* Ends the batch, and waits until all is on the disk. Then the log may be closed. */
bool ql_intake_flush(struct ql_intake *intake);
/* After a flush: puts the signatures so far aside, and goes on at that place in a new file. */
bool ql_intake_next_file(struct ql_intake *intake, int log, uint64_t at);

#endif
