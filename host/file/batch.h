/* SPDX-License-Identifier: MIT */
/* Input, cut into the records that one write takes to the file. */
#ifndef QL_HOST_FILE_BATCH_H
#define QL_HOST_FILE_BATCH_H

#include "common/format/file/cipher.h"
#include "host/file/stream.h"

#define QL_LOG_BATCH_RECORDS 1024U
#define QL_LOG_BATCH_LINES_BYTES (256U << 10)

struct ql_log_batch {
	struct ql_cipher *cipher; /* this and lines are NULL without encryption */
	uint8_t *lines;
	struct ql_record records[QL_LOG_BATCH_RECORDS]; /* as they are stored, one after another */
	uint32_t taken[QL_LOG_BATCH_RECORDS]; /* how many bytes of input each stands for */
	size_t count;
	size_t size; /* as stored */
};

/* For a batch that is all zero. False if memory or the algorithm is lacking. */
bool ql_log_batch_use_cipher(struct ql_log_batch *batch);
void ql_log_batch_free(struct ql_log_batch *batch);

/* Takes at most that many records from bytes, and no more than fill room when they are stored. */
void ql_log_batch_cut(struct ql_log_batch *batch, const uint8_t *bytes, size_t size, size_t most,
		      size_t room);
/* Replaces each record by its line, under the stream's next key. Leaves no key behind. */
bool ql_log_batch_encrypt(struct ql_log_batch *batch, struct ql_log_stream *stream,
			  struct ql_error *error);

#endif
