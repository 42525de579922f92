// SPDX-License-Identifier: MIT
#include "host/public/batcher.h"

#include <errno.h>
#include <inttypes.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "common/base/secrets.h"
#include "common/core/secret.h"
#include "host/public/seal_request.h"

#define READ_BYTES 65536U
#define INPUT_BYTES (QL_PUBLIC_RECORD_MAX + READ_BYTES)
#define HASHES_MAX 1024U
#define RECORDS_PER_LOOK 256U /* at the clock */
#define MS 1000000ULL
#define SECOND (1000 * MS)
#define QUIET (20 * MS)

static uint64_t now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return (uint64_t)time.tv_sec * SECOND + (uint64_t)time.tv_nsec;
}

static bool check_past(const struct ql_batcher *batcher)
{
	const struct ql_signer_state *state = &batcher->signer->signing.state;
	const struct ql_link *last = &batcher->past.seal.link;
	uint64_t spent = last->stream + (state->identity.scheme == QL_BAFI ? last->segment : 0);

	if (!batcher->past.has_seal)
		return true;
	if (memcmp(last->log, state->identity.log, sizeof(last->log)) != 0)
		return ql_fail(batcher->error,
			       "use that key, or move the log and its signatures away",
			       "%s was signed with another key than %s", batcher->options->log_path,
			       batcher->options->signer_path);
	return spent < state->keys.next ||
	       ql_fail(batcher->error,
		       "use the file that signed last, or make new keys. Never copy or restore a signer",
		       "%s is an old copy: its next key has signed %s already",
		       batcher->options->signer_path, batcher->options->log_path);
}

bool ql_batcher_prepare(struct ql_batcher *batcher, const struct ql_sign_options *options,
			struct ql_error *error)
{
	*batcher = (struct ql_batcher){
		.options = options,
		.error = error,
		.writer.signatures.fd = -1,
		.requests = -1,
		.input = malloc(INPUT_BYTES + HASHES_MAX * QL_HASH_LINE_BYTES),
	};
	if (!batcher->input)
		return ql_fail(error, NULL, "out of memory");
	batcher->signer = ql_public_signer_load(options->signer_path, options->warn, error);
	if (!batcher->signer)
		return false;
	if (batcher->signer->signing.state.identity.hashes_only) {
		batcher->hashes = batcher->input + INPUT_BYTES;
		ql_secrets_lock(batcher->input, INPUT_BYTES);
	} else if (options->hashes_only) {
		return ql_fail(error, "make keys with `quicklog public keygen --hashes-only`",
			       "%s has no hash key", options->signer_path);
	}
	return ql_past_read(&batcher->past, options->log_path, error) && check_past(batcher);
}

/* BAFi has no keys to spare for empty batches. */
static bool send_seal(struct ql_batcher *batcher)
{
	batcher->due = batcher->signer->scheme->signs_at_once ?
			       UINT64_MAX :
			       now() + batcher->options->tick_seconds * SECOND;
	batcher->has_traces = true;
	return ql_write_queue_send(&batcher->writer.seals, batcher->signer->text,
				   batcher->signer->text_size, batcher->error);
}

bool ql_batcher_open(struct ql_batcher *batcher, int log, uint64_t file, uint64_t at)
{
	struct ql_public_writer *writer = &batcher->writer;
	struct ql_error warning;

	writer->log = log;
	if (!ql_public_writer_start(writer, batcher->options->log_path, batcher->error) ||
	    (batcher->past.has_seal && file != batcher->past.seal.file &&
	     !ql_public_writer_rotate(writer, batcher->past.seal.file, batcher->error)))
		return false;
	batcher->requests = ql_ask_listen(batcher->options->signer_path, &warning);
	if (batcher->requests < 0)
		batcher->options->warn(&warning);
	batcher->signer->file = file;
	batcher->signer->at = at;
	batcher->is_open = ql_public_signer_open(batcher->signer, batcher->error) &&
			   send_seal(batcher) && ql_public_writer_drain(writer, batcher->error);
	return batcher->is_open;
}

static bool has_keys(struct ql_batcher *batcher)
{
	if (!batcher->signer->has_batch)
		batcher->is_out_of_keys =
			!ql_public_signer_has_keys(batcher->signer, batcher->error);
	return !batcher->is_out_of_keys;
}

bool ql_batcher_seal(struct ql_batcher *batcher, enum ql_why why)
{
	return (why == QL_WHY_CLOSE || has_keys(batcher)) &&
	       ql_public_signer_seal(batcher->signer, why,
				     why == QL_WHY_ASK ? batcher->nonce : NULL, batcher->error) &&
	       send_seal(batcher);
}

bool ql_batcher_answer(struct ql_batcher *batcher)
{
	bool ok = !batcher->nonce[0] || ql_batcher_seal(batcher, QL_WHY_ASK);

	batcher->nonce[0] = '\0';
	return ok;
}

static bool close_stream(struct ql_batcher *batcher)
{
	bool ok = true;

	if (!batcher->is_out_of_keys) {
		ok = ql_batcher_answer(batcher);
		snprintf(batcher->nonce, sizeof(batcher->nonce), "%s",
			 batcher->options->nonce ? batcher->options->nonce : "");
		ok = ok && ql_batcher_answer(batcher);
	}
	return (ok || batcher->is_out_of_keys) && ql_batcher_seal(batcher, QL_WHY_CLOSE) &&
	       ql_public_writer_drain(&batcher->writer, batcher->error) && ok;
}

bool ql_batcher_finish(struct ql_batcher *batcher, bool ok)
{
	if (batcher->is_open && (ok || batcher->is_out_of_keys))
		ok &= close_stream(batcher);
	ql_public_writer_stop(&batcher->writer);
	ql_ask_hang_up(batcher->options->signer_path, batcher->requests);
	ql_public_signer_free(batcher->signer);
	if (batcher->input)
		ql_wipe(batcher->input, INPUT_BYTES);
	free(batcher->input);
	return ok;
}

ssize_t ql_batcher_read(struct ql_batcher *batcher, int fd)
{
	ssize_t count = TEMP_FAILURE_RETRY(read(fd, batcher->input + batcher->size, READ_BYTES));

	batcher->size += count > 0 ? (size_t)count : 0;
	return count;
}

/* The input before end is signed. */
static bool store(struct ql_batcher *batcher, size_t end)
{
	const uint8_t *bytes = batcher->hashes ? batcher->hashes : batcher->input + batcher->stored;
	size_t size =
		batcher->hashes ? batcher->hash_count * QL_HASH_LINE_BYTES : end - batcher->stored;

	batcher->stored = end;
	batcher->hash_count = 0;
	return !batcher->writer.output ||
	       ql_write_queue_send(&batcher->writer.records, bytes, size, batcher->error);
}

static bool add_record(struct ql_batcher *batcher, size_t at, size_t length)
{
	const struct ql_sign_options *options = batcher->options;
	uint8_t *hash_line =
		batcher->hashes ? batcher->hashes + batcher->hash_count * QL_HASH_LINE_BYTES : NULL;
	bool ends_line = batcher->input[at + length - 1] == '\n';

	if (!batcher->signer->has_batch) {
		if (!has_keys(batcher))
			return false;
		batcher->due = now() + (batcher->signer->scheme->signs_at_once ?
						options->tick_seconds * SECOND :
						options->delay_ms * MS);
	}
	/* A line that lacks its LF is whole only if the input itself ends there. */
	batcher->signer->is_in_fragments |=
		!ends_line && (length == QL_PUBLIC_RECORD_MAX || batcher->is_stopping);
	if (!ql_public_signer_add(batcher->signer, batcher->input + at, length, hash_line,
				  batcher->error))
		return false;
	batcher->signer->is_in_fragments &= !ends_line;
	batcher->hash_count += hash_line != NULL;
	batcher->records++;
	return true;
}

/* The input before end is signed. */
static bool end_batch_if_due(struct ql_batcher *batcher, size_t end)
{
	if (ql_public_signer_is_full(batcher->signer))
		return store(batcher, end) && ql_batcher_seal(batcher, QL_WHY_FULL);
	if (batcher->records % RECORDS_PER_LOOK == 0 && now() >= batcher->due)
		return store(batcher, end) && ql_batcher_seal(batcher, QL_WHY_TICK);
	return batcher->hash_count < HASHES_MAX || store(batcher, end);
}

bool ql_batcher_sign(struct ql_batcher *batcher, bool to_the_end)
{
	size_t at = 0;

	while (at < batcher->size) {
		size_t length = ql_record_length(batcher->input + at, batcher->size - at);

		if (!to_the_end && batcher->input[at + length - 1] != '\n' &&
		    length < QL_PUBLIC_RECORD_MAX)
			break;
		if (!add_record(batcher, at, length) || !end_batch_if_due(batcher, at + length))
			return false;
		at += length;
	}
	if (batcher->hashes || batcher->signer->scheme->signs_at_once) {
		ql_public_signer_wipe_traces(batcher->signer);
		batcher->has_traces = true;
	}
	if (!store(batcher, at))
		return false;
	memmove(batcher->input, batcher->input + at, batcher->size - at);
	batcher->size -= at;
	batcher->stored = 0;
	if (batcher->hashes)
		ql_wipe(batcher->input + batcher->size, at);
	return true;
}

static bool poll_for(struct ql_batcher *batcher, int fd, uint64_t span, bool *is_readable)
{
	/* The kernel looks in this order, so input that came before a stop or a request is seen. */
	struct pollfd watched[] = {
		{ .fd = batcher->options->stop, .events = POLLIN },
		{ .fd = batcher->nonce[0] ? -1 : batcher->requests, .events = POLLIN },
		{ .fd = fd, .events = POLLIN },
	};
	const struct timespec timeout = { (time_t)(span / SECOND), (long)(span % SECOND) };
	int ready = ppoll(watched, QL_COUNT(watched), &timeout, NULL);

	*is_readable = watched[2].revents;
	batcher->is_stopping |= watched[0].revents != 0;
	if (watched[1].revents)
		(void)ql_ask_receive(batcher->requests, batcher->nonce);
	return ready != 0;
}

bool ql_batcher_wait(struct ql_batcher *batcher, int fd, uint64_t limit_ms, bool *is_readable)
{
	uint64_t time = now(), span;

	if (time >= batcher->due && !ql_batcher_seal(batcher, QL_WHY_TICK))
		return false;
	span = batcher->due - time;
	if (limit_ms * MS < span)
		span = limit_ms * MS;
	/* Erasing the kernel's copy of the registers takes a millisecond, so it awaits a lull. */
	if (batcher->has_traces && span > QUIET) {
		if (!poll_for(batcher, fd, QUIET, is_readable)) {
			ql_secrets_wipe_traces();
			batcher->has_traces = false;
		}
		return true;
	}
	poll_for(batcher, fd, span, is_readable);
	return true;
}

bool ql_batcher_flush(struct ql_batcher *batcher)
{
	return (!batcher->signer->has_batch || ql_batcher_seal(batcher, QL_WHY_TICK)) &&
	       ql_public_writer_drain(&batcher->writer, batcher->error);
}

bool ql_batcher_next_file(struct ql_batcher *batcher, int log, uint64_t at)
{
	struct ql_error warning;

	batcher->writer.log = log;
	if (!ql_public_writer_rotate(&batcher->writer, batcher->signer->file, batcher->error))
		return false;
	if (batcher->options->prune && !ql_signatures_prune(batcher->options->log_path, &warning))
		batcher->options->warn(&warning);
	batcher->signer->file++;
	batcher->signer->at = at;
	return true;
}
