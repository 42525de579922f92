// SPDX-License-Identifier: MIT
/*
 * A session's stream, which only moves forward. No request names a position: each record takes the
 * chain's next key, and a seal covers all that was signed since the last. Neither a tag nor the
 * running sum leaves before that seal. A request that is refused changes nothing.
 */
#include <base64.h>
#include <string.h>

#include "host/tee/ta/ta.h"

/* As common/format/file/cipher.h, which needs OpenSSL. */
#define PLAIN_MAX 65536U
#define LINE_BYTES(plain) (((size_t)(plain) + GCM_TAG_BYTES + 2) / 3 * 4 + 1)

TEE_Result stream_open(struct stream *stream, const struct ql_tee_open *request,
		       struct ql_tee_opened *opened)
{
	const struct ql_label *label = &stream->seal.base.label;
	const size_t length = strnlen(request->log, sizeof(request->log));
	struct ql_block root;
	TEE_Result result;

	if (stream->phase != STREAM_NONE)
		return TEE_ERROR_BAD_STATE;
	if (!ql_log_name_is_valid(request->log, length))
		return TEE_ERROR_BAD_PARAMETERS;
	stream->backend = ql_backend_choose(request->cpu_features);
	result = stream->backend ? store_next_stream(request, &stream->seal.base.label, &root) :
				   TEE_ERROR_NOT_SUPPORTED;
	if (!result) {
		ql_cursor_seek(stream->backend, &root, 0, &stream->cursor);
		memcpy(stream->seal.log, request->log, length + 1);
		stream->phase = STREAM_NEW;
		opened->stream = label->stream;
		memcpy(opened->ephemeral, label->ephemeral, sizeof(opened->ephemeral));
		memcpy(opened->wrapped_root, label->wrapped_root, sizeof(opened->wrapped_root));
	}
	ql_wipe(&root, sizeof(root));
	return result;
}

/* A stream that has used its 2^40 segments ends unclosed. */
static void start_segment(struct stream *stream)
{
	struct ql_log_seal *seal = &stream->seal;

	seal->base.segment = stream->cursor.next;
	seal->base.records = seal->range.length = 0;
	ql_wipe(&seal->base.sum, sizeof(seal->base.sum));
	if (!ql_cursor_take(stream->backend, &stream->cursor, &stream->mac))
		ql_wipe(stream, sizeof(*stream));
	else if (seal->encrypted)
		stream->backend->update(&stream->mac, &stream->cipher);
}

/* Takes the next record off the request. False at its end, or if the length is not sound. */
static bool next_record(const uint8_t **at, const uint8_t *end, uint32_t longest,
			struct ql_record *record)
{
	size_t left = (size_t)(end - *at);

	if (left < sizeof(record->length))
		return false;
	memcpy(&record->length, *at, sizeof(record->length));
	left -= sizeof(record->length);
	if (!record->length || record->length > longest || record->length > left)
		return false;
	record->type = QL_LOG_RECORD_TYPE;
	record->text = *at + sizeof(record->length);
	*at = record->text + record->length;
	return true;
}

TEE_Result stream_sign(struct stream *stream, const uint8_t *records, size_t size)
{
	struct ql_log_seal *seal = &stream->seal;
	size_t count = seal->base.records, length = seal->range.length;
	const uint8_t *at = records, *end = records + size;
	struct ql_record record;

	if (stream->phase != STREAM_OPEN)
		return TEE_ERROR_BAD_STATE;
	for (; next_record(&at, end, QL_LOG_RECORD_MAX, &record); count++)
		length += record.length;
	if (at != end || count > QL_SEGMENT_MAX || length > QL_LOG_SEGMENT_BYTES_MAX)
		return TEE_ERROR_BAD_PARAMETERS;
	for (at = records; next_record(&at, end, QL_LOG_RECORD_MAX, &record);)
		stream->backend->sign(&stream->mac, &record, &seal->base.sum, NULL);
	stream->backend->wipe_registers();
	seal->base.records = (uint32_t)count;
	seal->range.length = (uint32_t)length;
	return TEE_SUCCESS;
}

static TEE_Result add_line(struct stream *stream, struct cipher *cipher,
			   const struct ql_record *plain, struct answer *answer)
{
	static uint8_t sealed[PLAIN_MAX + GCM_TAG_BYTES];
	size_t size = LINE_BYTES(plain->length);
	struct ql_block key;
	TEE_Result result;

	stream->backend->update(&stream->cipher, &key);
	result = cipher_encrypt(cipher, &key, plain, sealed);
	ql_wipe(&key, sizeof(key));
	/* The line's end takes the place of the NUL. */
	if (result || !base64_enc(sealed, plain->length + GCM_TAG_BYTES,
				  (char *)answer->bytes + answer->size, &size))
		return TEE_ERROR_GENERIC;
	answer->size += LINE_BYTES(plain->length);
	answer->bytes[answer->size - 1] = '\n';
	return TEE_SUCCESS;
}

TEE_Result stream_encrypt(struct stream *stream, const uint8_t *records, size_t size,
			  struct answer *answer)
{
	const uint8_t *at = records, *end = records + size;
	struct ql_record record;
	struct cipher cipher;
	TEE_Result result;
	size_t lines = 0;

	if (stream->phase != STREAM_OPEN || !stream->seal.encrypted)
		return TEE_ERROR_BAD_STATE;
	while (next_record(&at, end, PLAIN_MAX, &record))
		lines += LINE_BYTES(record.length);
	if (at != end || lines > QL_TEE_ANSWER_MAX)
		return TEE_ERROR_BAD_PARAMETERS;
	result = cipher_begin(&cipher);
	for (at = records; !result && next_record(&at, end, PLAIN_MAX, &record);)
		result = add_line(stream, &cipher, &record, answer);
	cipher_end(&cipher);
	stream->backend->wipe_registers();
	return result;
}

/* A seal that no verifier could parse would pass for a forged one. */
static bool is_sound(const struct ql_tee_seal *request, const struct stream *stream)
{
	const size_t nonce = strnlen(request->nonce, sizeof(request->nonce));

	return request->why <= QL_WHY_CLOSE && request->file <= QL_FILE_CUT &&
	       request->encrypted <= 1 && request->offset <= INT64_MAX / 2 &&
	       request->faults >= stream->seal.base.faults &&
	       (!nonce || ql_nonce_is_valid(request->nonce, nonce)) &&
	       (stream->phase == STREAM_NEW || request->encrypted == stream->seal.encrypted);
}

TEE_Result stream_seal(struct stream *stream, const struct ql_tee_seal *request,
		       struct answer *answer)
{
	struct ql_log_seal *seal = &stream->seal;
	char *text = (char *)answer->bytes;
	struct ql_block key, mac;

	if (stream->phase != (request->why == QL_WHY_OPEN ? STREAM_NEW : STREAM_OPEN))
		return TEE_ERROR_BAD_STATE;
	if (!is_sound(request, stream))
		return TEE_ERROR_BAD_PARAMETERS;
	if (stream->phase == STREAM_NEW) {
		stream->phase = STREAM_OPEN;
		seal->encrypted = request->encrypted;
		start_segment(stream);
	}
	seal->base.why = (enum ql_why)request->why;
	seal->base.faults = request->faults;
	memcpy(seal->base.nonce, request->nonce, sizeof(seal->base.nonce));
	seal->range.file = (enum ql_log_file)request->file;
	seal->range.offset = request->offset;
	seal->range.head = request->head;
	answer->size = ql_log_seal_format(text, seal, request->milliseconds);
	stream->backend->update(&stream->mac, &key);
	stream->backend->mac(&key, QL_LOG_SEAL_TYPE, answer->bytes, answer->size, &mac);
	stream->backend->wipe_registers();
	ql_wipe(&key, sizeof(key));
	answer->size += ql_seal_format_mac(text + answer->size, &mac);
	if (request->why == QL_WHY_CLOSE)
		ql_wipe(stream, sizeof(*stream));
	else
		start_segment(stream);
	return TEE_SUCCESS;
}
