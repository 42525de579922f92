// SPDX-License-Identifier: MIT
#include "host/file/batch.h"

#include <stdlib.h>

#include "common/format/file/seal.h"

bool ql_log_batch_use_cipher(struct ql_log_batch *batch)
{
	batch->cipher = ql_cipher_new();
	batch->lines = malloc(QL_LOG_BATCH_LINES_BYTES);
	return batch->cipher && batch->lines;
}

void ql_log_batch_free(struct ql_log_batch *batch)
{
	ql_cipher_free(batch->cipher);
	free(batch->lines);
}

void ql_log_batch_cut(struct ql_log_batch *batch, const uint8_t *bytes, size_t size, size_t most,
		      size_t room)
{
	size_t limit = batch->cipher ? QL_CIPHER_PLAIN_MAX : QL_LOG_RECORD_MAX;

	if (batch->cipher && room > QL_LOG_BATCH_LINES_BYTES)
		room = QL_LOG_BATCH_LINES_BYTES;
	if (most > QL_LOG_BATCH_RECORDS)
		most = QL_LOG_BATCH_RECORDS;
	for (batch->count = batch->size = 0; size && batch->count < most; batch->count++) {
		size_t length = ql_log_record_length(bytes, size, limit);
		size_t stored = batch->cipher ? QL_CIPHER_LINE_BYTES(length) : length;

		if (stored > room - batch->size)
			break;
		batch->records[batch->count] =
			(struct ql_record){ bytes, (uint32_t)length, QL_LOG_RECORD_TYPE };
		batch->taken[batch->count] = (uint32_t)length;
		batch->size += stored;
		bytes += length;
		size -= length;
	}
}

bool ql_log_batch_encrypt(struct ql_log_batch *batch, struct ql_log_stream *stream,
			  struct ql_error *error)
{
	const struct ql_log_delegate *delegate = stream->keys->delegate;
	uint8_t *line = batch->lines;
	bool ok = true;

	if (delegate && batch->count &&
	    !delegate->encrypt(stream->keys, batch->records, batch->count, line, batch->size,
			       error))
		return false;
	for (size_t i = 0; ok && i < batch->count; i++) {
		struct ql_record *record = &batch->records[i];

		ok = delegate || ql_cipher_encrypt(batch->cipher, stream->backend,
						   &stream->chains.cipher, record, line);
		record->text = line;
		record->length = (uint32_t)QL_CIPHER_LINE_BYTES(record->length);
		line += record->length;
	}
	ql_cipher_forget(batch->cipher, stream->backend);
	return ok || ql_fail(error, "check OpenSSL's configuration", "cannot encrypt a record");
}
