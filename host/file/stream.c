// SPDX-License-Identifier: MIT
#include "host/file/stream.h"

#include "common/base/cpu.h"
#include "common/base/deadline.h"
#include "common/core/secret.h"

struct ql_log_stream *ql_log_stream_open(struct ql_log_keys *keys, const char *log, bool encrypted,
					 struct ql_error *error)
{
	const struct ql_backend *backend = ql_cpu_backend();
	struct ql_log_stream *stream = backend ? ql_log_secret_new(sizeof(*stream), error) : NULL;

	if (!backend)
		ql_error_set(error, "unset QUICKLOG_BACKEND", "no AES back end is usable");
	if (!stream) {
		keys->close(keys);
		return NULL;
	}
	stream->backend = backend;
	stream->keys = keys;
	stream->encrypted = encrypted;
	snprintf(stream->log, sizeof(stream->log), "%s", log);
	return stream;
}

void ql_log_stream_free(struct ql_log_stream *stream)
{
	if (stream && stream->keys)
		stream->keys->close(stream->keys);
	ql_log_secret_free(stream, sizeof(*stream));
}

uint32_t ql_log_stream_room(const struct ql_log_stream *stream)
{
	uint64_t room = QL_SEGMENT_MAX - stream->records, pieces = stream->keys->left(stream->keys);
	uint64_t each = stream->keys->ratchet ? stream->keys->ratchet : QL_SEGMENT_MAX + 1, keys;

	if (pieces > QL_SEGMENT_MAX + 1)
		return (uint32_t)room;
	keys = pieces ? stream->chains.left + (pieces - 1) * each : 0;
	if (keys <= room)
		room = keys ? keys - 1 : 0;
	return (uint32_t)room;
}

static bool fill(struct ql_log_stream *stream, struct ql_error *error)
{
	return ql_log_chains_fill(&stream->chains, stream->backend, stream->keys, stream->encrypted,
				  error);
}

static void wipe_traces(const struct ql_log_stream *stream)
{
	stream->backend->wipe_registers();
	ql_wipe_traces();
}

static __attribute__((noinline)) bool sign_each(struct ql_log_stream *stream,
						const struct ql_record *records, size_t count,
						struct ql_error *error)
{
	struct ql_log_chains *chains = &stream->chains;

	for (size_t i = 0; i < count; i++) {
		if (stream->records == QL_SEGMENT_MAX || records[i].length > QL_LOG_RECORD_MAX)
			return ql_fail(error, NULL, "the record does not fit in the segment");
		if (!fill(stream, error))
			return false;
		stream->backend->sign(&chains->mac, &records[i], &chains->sum, NULL);
		chains->left--;
		stream->records++;
	}
	return true;
}

static bool have_signed(struct ql_log_stream *stream, const struct ql_record *records, size_t count,
			struct ql_error *error)
{
	for (size_t done = 0, step; done < count; done += step) {
		step = fill(stream, error) ?
			       stream->keys->delegate->sign(stream->keys, records + done,
							    count - done, error) :
			       0;
		if (!step)
			return false;
		stream->chains.left -= (uint32_t)step;
		stream->records += (uint32_t)step;
	}
	return true;
}

bool ql_log_stream_sign(struct ql_log_stream *stream, const struct ql_record *records, size_t count,
			struct ql_error *error)
{
	bool ok = (stream->keys->delegate ? have_signed : sign_each)(stream, records, count, error);

	wipe_traces(stream);
	return ok;
}

static size_t sign_seal(struct ql_log_stream *stream, struct ql_log_seal *seal, char *text)
{
	struct ql_block key;
	size_t length;

	seal->base.sum = stream->chains.sum;
	seal->piece = seal->ratchet ? stream->chains.first_piece : 0;
	length = ql_log_seal_format(text, seal, ql_time_of_day());
	stream->backend->update(&stream->chains.mac, &key);
	stream->backend->mac(&key, QL_LOG_SEAL_TYPE, (const uint8_t *)text, length,
			     &seal->base.mac);
	ql_wipe(&key, sizeof(key));
	return length + ql_seal_format_mac(text + length, &seal->base.mac);
}

static __attribute__((noinline)) size_t finish_seal(struct ql_log_stream *stream,
						    struct ql_log_seal *seal, char *text,
						    struct ql_error *error)
{
	const struct ql_log_delegate *delegate = stream->keys->delegate;
	size_t length;

	if (!fill(stream, error))
		return 0;
	length = delegate ? delegate->seal(stream->keys, seal, ql_time_of_day(), text, error) :
			    sign_seal(stream, seal, text);
	if (!length)
		return 0;
	ql_wipe(&stream->chains, sizeof(stream->chains));
	stream->segment++;
	stream->records = 0;
	return length;
}

size_t ql_log_stream_seal(struct ql_log_stream *stream, enum ql_why why, const char *nonce,
			  const struct ql_log_range *range, char text[QL_LOG_SEAL_MAX],
			  struct ql_error *error)
{
	struct ql_log_seal seal = {
		.base = { .label = stream->keys->label,
			  .segment = stream->segment,
			  .records = stream->records,
			  .why = why,
			  .faults = stream->faults },
		.encrypted = stream->encrypted,
		.ratchet = stream->keys->ratchet,
		.range = *range,
	};
	size_t length;

	snprintf(seal.log, sizeof(seal.log), "%s", stream->log);
	snprintf(seal.base.nonce, sizeof(seal.base.nonce), "%s", nonce ? nonce : "");
	length = finish_seal(stream, &seal, text, error);
	wipe_traces(stream);
	return length;
}
