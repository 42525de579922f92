// SPDX-License-Identifier: MIT
#include "host/file/writer.h"

#include <stdlib.h>
#include <string.h>

#include "common/base/deadline.h"
#include "host/file/batch.h"
#include "host/file/sidecar.h"

#define HELD_BYTES (64U << 10)
/* A fault must follow the seals that it excuses within the verifier's reach of 64. */
#define SEALS_WAITING 48U
#define SEALS_WAITING_IF_FIXED 2048U
#define WRITE_BACK_BYTES (1U << 20)
#define LOOK_EVERY_MS 1000U
#define DISPLACEMENTS_MAX 16U

struct ql_log_writer {
	struct ql_log_stream *stream;
	struct ql_log_settings settings;
	struct ql_output log;
	struct ql_sidecar sidecar;
	struct ql_log_range range; /* of the current segment. It ends at log.end */
	uint8_t *held; /* with holds_records: the last bytes, signed and not yet written */
	size_t held_size;
	size_t dirty_bytes; /* since the disk was last set to work */
	bool is_synced;
	bool is_broken; /* a sync has failed, so nothing is known about the unsealed bytes */
	bool was_renamed_in_write;
	bool must_end_segment; /* before it takes another record */
	bool may_be_torn; /* if the file ends in mid-line, the next bytes are not that line's rest */
	int sender;
	size_t stray_bytes; /* of a failed write, that stay behind the segment */
	uint64_t now; /* monotonic milliseconds, as the rest */
	uint64_t looked_at;
	uint64_t sealed_at;
	uint64_t due_at; /* for the oldest record or seal that waits; 0 if there is none */
	struct ql_log_batch batch;
};

static uint64_t least(uint64_t a, uint64_t b)
{
	return a < b ? a : b;
}

static bool enter(struct ql_log_writer *writer, struct ql_error *error)
{
	writer->now = ql_monotonic_ms();
	if (!writer->stream->keys)
		return ql_fail(error, "open the log in the process that writes it",
			       "a child process has no keys for %s", writer->log.path);
	return !writer->is_broken ||
	       ql_fail(error, "check the disk, and open the log again",
		       "%s is no longer signed, because it could not be synced", writer->log.path);
}

static void start_waiting(struct ql_log_writer *writer)
{
	if (!writer->due_at)
		writer->due_at = writer->now + writer->settings.delay_ms;
}

/* Linux reports a failed write-back once, and a second sync would succeed without the bytes. */
static bool sync_log(struct ql_log_writer *writer, struct ql_error *error)
{
	if (!writer->is_synced && !ql_output_sync(&writer->log, error))
		writer->is_broken = true;
	writer->is_synced = true;
	writer->dirty_bytes = 0;
	return !writer->is_broken;
}

static bool write_held(struct ql_log_writer *writer, struct ql_error *error)
{
	size_t written = ql_output_write(&writer->log, writer->held, writer->held_size, error);

	writer->held_size -= written;
	if (writer->held_size)
		memmove(writer->held, writer->held + written, writer->held_size);
	return !writer->held_size;
}

/* Returns how many of the batch's bytes are in the log, or held for it. */
static size_t put_batch(struct ql_log_writer *writer, struct ql_error *error)
{
	const struct ql_log_batch *batch = &writer->batch;

	if (writer->held_size + batch->size > HELD_BYTES && !write_held(writer, error))
		return 0;
	if (!writer->held || batch->size > HELD_BYTES)
		return ql_output_write(&writer->log, batch->records[0].text, batch->size, error);
	memcpy(writer->held + writer->held_size, batch->records[0].text, batch->size);
	writer->held_size += batch->size;
	return batch->size;
}

static bool flush(struct ql_log_writer *writer, struct ql_error *error)
{
	const struct ql_log_settings *settings = &writer->settings;
	const struct ql_log_chains *chains = &writer->stream->chains;
	struct ql_log_keys *keys = writer->stream->keys;

	if ((settings->before_seals && !settings->before_seals(settings->context, error)) ||
	    !write_held(writer, error) || !sync_log(writer, error) ||
	    !ql_sidecar_flush(&writer->sidecar, error))
		return false;
	if (!writer->stream->records)
		writer->due_at = 0;
	if (keys->sealed)
		keys->sealed(keys, chains->has_started ? chains->first_piece : UINT64_MAX);
	return true;
}

static bool out_of_keys(const struct ql_log_writer *writer, struct ql_error *error)
{
	return ql_fail(error, "have the log audited, and go on with a new keystream",
		       "the keys for %s are used up", writer->log.path);
}

/* One more piece must remain for the `close`. */
static bool has_keys_for_seal(const struct ql_log_stream *stream)
{
	return stream->keys->left(stream->keys) > (stream->chains.left ? 0U : 1U);
}

/* Queues the segment's seal. text may be NULL. */
static bool seal(struct ql_log_writer *writer, enum ql_why why, const char *nonce, char *text,
		 struct ql_error *error)
{
	struct ql_sidecar *sidecar = &writer->sidecar;
	size_t length;

	if (why != QL_WHY_CLOSE && !has_keys_for_seal(writer->stream))
		return out_of_keys(writer, error);
	if (sidecar->count == sidecar->capacity && !flush(writer, error))
		return false;
	if (!writer->settings.is_fixed)
		ql_sidecar_watch(sidecar);
	writer->stream->faults = sidecar->faults;
	writer->range.offset = writer->log.end - writer->range.length;
	length = ql_log_stream_seal(writer->stream, why, nonce, &writer->range,
				    ql_sidecar_next(sidecar), error);
	if (!length)
		return false;
	if (text)
		snprintf(text, QL_LOG_SEAL_MAX + 1, "%.*s", (int)length, ql_sidecar_next(sidecar));
	ql_sidecar_add(sidecar, length);
	writer->range = (struct ql_log_range){ 0 };
	writer->must_end_segment = false;
	writer->sealed_at = writer->now;
	start_waiting(writer);
	return true;
}

static bool end_segment(struct ql_log_writer *writer, struct ql_error *error)
{
	return !writer->stream->chains.has_started || seal(writer, QL_WHY_FULL, NULL, NULL, error);
}

/* Without it, the seals that a rotation of the sidecar has lost would look removed. */
static bool seal_new_fault(struct ql_log_writer *writer, const char *nonce, struct ql_error *error)
{
	ql_sidecar_watch(&writer->sidecar);
	return writer->sidecar.faults == writer->stream->faults ||
	       seal(writer, nonce ? QL_WHY_ASK : QL_WHY_FULL, nonce, NULL, error);
}

/* Flushes, and leaves no fault untold. nonce is that of a waiting seal, which may be lost. */
static bool publish(struct ql_log_writer *writer, const char *nonce, struct ql_error *error)
{
	if (writer->settings.is_fixed)
		return flush(writer, error);
	/* The sync takes the longest, so the last look at the sidecar comes after it. */
	return sync_log(writer, error) && seal_new_fault(writer, NULL, error) &&
	       flush(writer, error) && seal_new_fault(writer, nonce, error) &&
	       (!writer->sidecar.size || flush(writer, error));
}

/* Until this empty seal is on the disk, a verifier would take the new file for the old one. */
static bool mark_new_file(struct ql_log_writer *writer, enum ql_log_file file,
			  struct ql_error *error)
{
	writer->range.file = file;
	writer->was_renamed_in_write = false;
	return seal(writer, QL_WHY_FULL, NULL, NULL, error) && publish(writer, NULL, error);
}

/* The same file now ends elsewhere: it was truncated, or another program has written to it. */
static bool move_to(struct ql_log_writer *writer, uint64_t end, struct ql_error *error)
{
	bool was_cut = end < writer->log.end;

	if (!end_segment(writer, error))
		return false;
	writer->log.end = end;
	writer->may_be_torn = true;
	writer->stray_bytes = 0;
	writer->is_synced = false;
	return !was_cut || mark_new_file(writer, QL_FILE_CUT, error);
}

static bool change_file(struct ql_log_writer *writer, struct ql_error *error)
{
	bool is_cut =
		writer->was_renamed_in_write || ql_output_size(&writer->log) < writer->log.end;

	if (!end_segment(writer, error) || !sync_log(writer, error) ||
	    !ql_output_reopen(&writer->log, error))
		return false;
	writer->is_synced = !writer->log.end;
	writer->may_be_torn = true;
	writer->stray_bytes = 0;
	return mark_new_file(writer, is_cut ? QL_FILE_CUT : QL_FILE_NEW, error);
}

/* A file that is gone is created only for a record. */
static bool follow(struct ql_log_writer *writer, bool creates, struct ql_error *error)
{
	enum ql_output_change change;
	uint64_t size;

	if (writer->stray_bytes && !move_to(writer, writer->log.end + writer->stray_bytes, error))
		return false;
	if (writer->settings.is_fixed)
		return true;
	change = ql_output_look(&writer->log, &size);
	writer->looked_at = change == QL_OUTPUT_UNCHANGED ? writer->now : 0;
	if (change == QL_OUTPUT_GREW || change == QL_OUTPUT_SHRANK)
		return move_to(writer, size, error);
	if (change == QL_OUTPUT_REPLACED || (change == QL_OUTPUT_GONE && creates))
		return change_file(writer, error);
	return true;
}

/* Leaves the batch empty if the segment has no room for the first record. */
static bool prepare_batch(struct ql_log_writer *writer, const uint8_t *bytes, size_t size,
			  struct ql_error *error)
{
	struct ql_log_stream *stream = writer->stream;
	size_t most = least(ql_log_stream_room(stream),
			    writer->settings.segment_records - stream->records);

	writer->batch.count = 0;
	if (!most)
		return stream->records || out_of_keys(writer, error);
	if (writer->settings.encrypt) {
		if (!ql_log_chains_fill(&stream->chains, stream->backend, stream->keys, true,
					error))
			return false;
		most = least(most, stream->chains.left);
	}
	ql_log_batch_cut(&writer->batch, bytes, size, most,
			 QL_LOG_SEGMENT_BYTES_MAX - writer->range.length);
	if (!writer->settings.encrypt)
		return true;
	/* Until the records are signed, the two chains are out of step. */
	writer->must_end_segment = true;
	return ql_log_batch_encrypt(&writer->batch, stream, error);
}

/* Where the bytes that were just written start. */
static uint64_t find_landing(struct ql_log_writer *writer, size_t written)
{
	enum ql_output_change change;
	uint64_t size;

	if (writer->settings.is_fixed || !written)
		return writer->log.end;
	change = ql_output_look(&writer->log, &size);
	if (change == QL_OUTPUT_GREW && size == writer->log.end + written) {
		writer->looked_at = writer->now;
		return writer->log.end;
	}
	writer->looked_at = 0;
	writer->was_renamed_in_write |= change == QL_OUTPUT_REPLACED || change == QL_OUTPUT_GONE;
	return ql_output_position(&writer->log) - written;
}

/* Only `cat` reads an encrypted log, and only the verifier a fixed one. Both go by the seals. */
static bool is_read_by_lines(const struct ql_log_writer *writer)
{
	return !writer->settings.encrypt && !writer->settings.is_fixed;
}

/*
 * Returns how many of the batch's records lie whole within the written bytes, and takes a torn one
 * back. Where that is not allowed, as under chattr +a, what is there of it counts as a record.
 */
static size_t settle_torn_record(struct ql_log_writer *writer, size_t *written)
{
	struct ql_log_batch *batch = &writer->batch;
	size_t count = 0, size = 0;

	while (count < batch->count && size + batch->records[count].length <= *written)
		size += batch->records[count++].length;
	if (size == *written || !is_read_by_lines(writer))
		return count;
	if (ql_output_take_back(&writer->log, *written - size)) {
		*written = size;
		return count;
	}
	batch->taken[count] = batch->records[count].length = (uint32_t)(*written - size);
	writer->must_end_segment = writer->may_be_torn = true;
	return count + 1;
}

/* Signs the batch's records that were written, and takes the rest back. */
static bool sign_written(struct ql_log_writer *writer, size_t written, size_t *done,
			 struct ql_error *error)
{
	const struct ql_log_batch *batch = &writer->batch;
	uint32_t before = writer->stream->records;
	const bool is_whole = written == batch->size;
	size_t count = settle_torn_record(writer, &written), size = 0;
	bool ok = ql_log_stream_sign(writer->stream, batch->records, count, error);

	count = writer->stream->records - before;
	if (count && !before)
		writer->range.head = ql_log_head(batch->records[0].text, batch->records[0].length);
	for (size_t i = 0; i < count; i++) {
		size += batch->records[i].length;
		*done += batch->taken[i];
	}
	writer->range.length += (uint32_t)size;
	writer->log.end += size;
	if (writer->held_size)
		writer->held_size -= written - size;
	else if (size < written && !ql_output_take_back(&writer->log, written - size))
		writer->stray_bytes = written - size;
	start_waiting(writer);
	return ok && is_whole;
}

/* A verifier finds the end of any other record by itself. */
static bool ends_its_segment(const struct ql_record *record)
{
	return record->text[record->length - 1] != '\n' && record->length < QL_LOG_RECORD_MAX;
}

static void write_back(struct ql_log_writer *writer, size_t written)
{
	writer->dirty_bytes += written;
	if (writer->dirty_bytes < WRITE_BACK_BYTES)
		return;
	ql_output_start_sync(&writer->log);
	writer->dirty_bytes = 0;
}

/* Bytes are written first, so that no key is spent on a record that is not in the file. */
static bool write_batch(struct ql_log_writer *writer, size_t *done, struct ql_error *error)
{
	const struct ql_log_batch *batch = &writer->batch;
	size_t written = put_batch(writer, error);
	uint64_t landing = find_landing(writer, written);

	writer->is_synced = false;
	if (landing != writer->log.end) {
		/* They start a segment, and encrypted ones have the keys of the wrong one. */
		if (writer->settings.encrypt && ql_output_take_back(&writer->log, written))
			return move_to(writer, landing, error);
		if (!move_to(writer, landing, error))
			return false;
		if (writer->settings.encrypt)
			return true;
		writer->may_be_torn = false; /* these bytes are in place already */
		writer->is_synced = false;
	}
	if (!sign_written(writer, written, done, error))
		return false;
	write_back(writer, written);
	writer->must_end_segment = ends_its_segment(&batch->records[batch->count - 1]) ||
				   writer->stream->records == writer->settings.segment_records;
	return true;
}

static bool write_some(struct ql_log_writer *writer, const uint8_t *bytes, size_t size,
		       size_t *done, struct ql_error *error)
{
	if (!prepare_batch(writer, bytes, size, error))
		return false;
	return writer->batch.count ? write_batch(writer, done, error) : end_segment(writer, error);
}

static bool append_some(struct ql_log_writer *writer, const uint8_t *bytes, size_t size,
			size_t *done, struct ql_error *error)
{
	/* The look after a write of this very millisecond stands for the one before this write. */
	bool has_looked = writer->looked_at == writer->now && !writer->stray_bytes;

	if ((writer->must_end_segment && !end_segment(writer, error)) ||
	    (!has_looked && !follow(writer, true, error)) ||
	    !ql_sidecar_reserve(&writer->sidecar, error))
		return false;
	/* Else "pay 10" and the next line "00 more" would read as one. */
	writer->may_be_torn = writer->may_be_torn && is_read_by_lines(writer) &&
			      ql_output_ends_mid_line(&writer->log);
	if (writer->may_be_torn)
		return write_some(writer, (const uint8_t *)"\n", 1, &(size_t){ 0 }, error);
	return write_some(writer, bytes + *done, size - *done, done, error);
}

static bool seal_if_due(struct ql_log_writer *writer, struct ql_error *error)
{
	if (!writer->due_at || writer->now < writer->due_at)
		return true;
	writer->due_at = writer->now + writer->settings.delay_ms;
	return (!writer->stream->records || seal(writer, QL_WHY_TICK, NULL, NULL, error)) &&
	       publish(writer, NULL, error);
}

bool ql_log_writer_append(struct ql_log_writer *writer, const void *bytes, size_t size,
			  size_t *done, struct ql_error *error)
{
	unsigned int attempts = 0;

	for (*done = 0; *done < size;) {
		size_t before = *done;

		if (!enter(writer, error) || !append_some(writer, bytes, size, done, error))
			return false;
		attempts = *done > before ? 0 : attempts + 1;
		if (attempts == DISPLACEMENTS_MAX)
			return ql_fail(error, "let only the signer write to it",
				       "another program keeps changing %s", writer->log.path);
	}
	return enter(writer, error) && (!writer->must_end_segment || end_segment(writer, error)) &&
	       seal_if_due(writer, error);
}

void ql_log_writer_listen_to(struct ql_log_writer *writer, int sender)
{
	writer->may_be_torn |= sender != writer->sender;
	writer->sender = sender;
}

bool ql_log_writer_flush(struct ql_log_writer *writer, struct ql_error *error)
{
	return enter(writer, error) && (!writer->sidecar.size || publish(writer, NULL, error));
}

bool ql_log_writer_ask(struct ql_log_writer *writer, const char *nonce,
		       char text[QL_LOG_SEAL_MAX + 1], struct ql_error *error)
{
	return enter(writer, error) && follow(writer, false, error) &&
	       ql_sidecar_reserve(&writer->sidecar, error) &&
	       seal(writer, QL_WHY_ASK, nonce, text, error) && publish(writer, nonce, error);
}

static bool tick_if_due(struct ql_log_writer *writer, struct ql_error *error)
{
	if (writer->now - writer->sealed_at < writer->settings.tick_ms)
		return true;
	writer->sealed_at = writer->now;
	return ql_sidecar_reserve(&writer->sidecar, error) &&
	       seal(writer, QL_WHY_TICK, NULL, NULL, error) && publish(writer, NULL, error);
}

/* A new file that cannot be opened does not keep the old one from being sealed. */
bool ql_log_writer_tend(struct ql_log_writer *writer, struct ql_error *error)
{
	bool follows = enter(writer, error) && follow(writer, false, error);

	return enter(writer, error) && seal_if_due(writer, error) && tick_if_due(writer, error) &&
	       follows;
}

int ql_log_writer_wait_ms(const struct ql_log_writer *writer)
{
	uint64_t now = ql_monotonic_ms();
	uint64_t next = least(writer->sealed_at + writer->settings.tick_ms, now + LOOK_EVERY_MS);

	if (writer->is_broken)
		return LOOK_EVERY_MS;
	if (writer->due_at)
		next = least(next, writer->due_at);
	return next > now ? (int)(next - now) : 0;
}

static void free_writer(struct ql_log_writer *writer)
{
	ql_log_stream_free(writer->stream);
	ql_output_close(&writer->log);
	ql_sidecar_close(&writer->sidecar);
	ql_log_batch_free(&writer->batch);
	free(writer->held);
	free(writer);
}

bool ql_log_writer_prepare(const char *path, struct ql_error *error)
{
	struct ql_sidecar sidecar;
	struct ql_output log;
	bool ok;

	if (!ql_output_open(&log, path, "", error))
		return false;
	ok = ql_sidecar_open(&sidecar, path, 1, error) && ql_sidecar_reserve(&sidecar, error);
	ql_sidecar_close(&sidecar);
	ql_output_close(&log);
	return ok;
}

static bool set_up(struct ql_log_writer *writer, const char *path, struct ql_error *error)
{
	struct ql_log_settings *settings = &writer->settings;

	if (!settings->segment_records)
		settings->segment_records = QL_LOG_SEGMENT_RECORDS;
	if (!settings->delay_ms)
		settings->delay_ms = QL_LOG_DELAY_MS;
	if (!settings->tick_ms)
		settings->tick_ms = QL_LOG_TICK_MS;
	if (settings->encrypt && !ql_log_batch_use_cipher(&writer->batch))
		return ql_fail(error, "check OpenSSL's configuration", "cannot set up AES-GCM");
	if (settings->holds_records && !(writer->held = malloc(HELD_BYTES)))
		return ql_fail(error, NULL, "out of memory");
	if (!ql_output_open(&writer->log, path, "", error))
		return false;
	if (!settings->is_fixed && ql_output_ends_before_note(&writer->log))
		writer->range.file = QL_FILE_CUT;
	return ql_sidecar_open(&writer->sidecar, path,
			       settings->is_fixed ? SEALS_WAITING_IF_FIXED : SEALS_WAITING, error);
}

struct ql_log_writer *ql_log_writer_open(const char *path, const char *name,
					 struct ql_log_keys *keys,
					 const struct ql_log_settings *settings,
					 struct ql_error *error)
{
	struct ql_log_writer *writer = calloc(1, sizeof(*writer));

	if (!writer) {
		keys->close(keys);
		ql_error_set(error, NULL, "out of memory");
		return NULL;
	}
	writer->log.fd = writer->sidecar.file.fd = -1;
	writer->settings = *settings;
	writer->may_be_torn = true;
	writer->stream = ql_log_stream_open(keys, name, settings->encrypt, error);
	if (writer->stream && set_up(writer, path, error) && enter(writer, error) &&
	    seal(writer, QL_WHY_OPEN, NULL, NULL, error) && flush(writer, error))
		return writer;
	free_writer(writer);
	return NULL;
}

bool ql_log_writer_close(struct ql_log_writer *writer, struct ql_error *error)
{
	struct ql_error ignored;
	bool ok = enter(writer, error);

	/* Nothing can follow a `close`, so it is made after the slow sync and tells of all before. */
	if (ok && !writer->settings.is_fixed && sync_log(writer, &ignored))
		(void)follow(writer, false, &ignored);
	ok = ok && enter(writer, error) && seal(writer, QL_WHY_CLOSE, NULL, NULL, error) &&
	     flush(writer, error);
	if (ok && !writer->settings.is_fixed)
		ql_output_note_end(&writer->log);
	free_writer(writer);
	return ok;
}
