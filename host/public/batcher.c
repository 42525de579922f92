// SPDX-License-Identifier: MIT
#include "host/public/batcher.h"

#include <stdlib.h>
#include <string.h>

#include "host/public/seal_request.h"

#define HASHES_MAX 1024U
#define RECORDS_PER_LOOK 256U /* at the clock */

/* What ql_batcher_sign() was given. */
struct input {
	const uint8_t *text;
	size_t stored; /* the log has these bytes of it */
	size_t done; /* and these are signed */
	bool is_cut_short;
};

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
	};
	batcher->signer = ql_public_signer_load(options->signer_path, options->warn, error);
	if (!batcher->signer)
		return false;
	if (batcher->signer->signing.state.identity.hashes_only) {
		batcher->hashes = calloc(HASHES_MAX, QL_HASH_LINE_BYTES);
		if (!batcher->hashes)
			return ql_fail(error, NULL, "out of memory");
	} else if (options->hashes_only) {
		return ql_fail(error, "make keys with `quicklog public keygen --hashes-only`",
			       "%s has no hash key", options->signer_path);
	}
	return ql_past_read(&batcher->past, options->log_path, error) && check_past(batcher);
}

/* BAFi has no keys to spare for empty batches. */
static bool send_seal(struct ql_batcher *batcher)
{
	batcher->due =
		batcher->signer->scheme->signs_at_once ?
			UINT64_MAX :
			ql_monotonic_ns() + batcher->options->tick_seconds * QL_NS_PER_SECOND;
	return ql_public_writer_send_seal(&batcher->writer, batcher->signer->text,
					  batcher->signer->text_size, batcher->error);
}

/* For the next seal and the close. Each may bring its trail, which can be a little longer by then. */
static bool has_room_for_seals(struct ql_batcher *batcher)
{
	const size_t entries = batcher->signer->signing.trail.count + 4;

	return ql_public_writer_has_room_for_seals(&batcher->writer, 2 * entries * QL_ENTRY_MAX,
						   batcher->error);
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
	if (!has_room_for_seals(batcher))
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

/* For a batch, and then for the close. */
static bool can_afford_batch(struct ql_batcher *batcher)
{
	if (!batcher->signer->has_batch)
		batcher->is_exhausted =
			!ql_public_signer_has_keys(batcher->signer, batcher->error) ||
			!has_room_for_seals(batcher);
	return !batcher->is_exhausted;
}

bool ql_batcher_seal(struct ql_batcher *batcher, enum ql_why why)
{
	return (why == QL_WHY_CLOSE || can_afford_batch(batcher)) &&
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

	if (!batcher->is_exhausted) {
		ok = ql_batcher_answer(batcher);
		snprintf(batcher->nonce, sizeof(batcher->nonce), "%s",
			 batcher->options->nonce ? batcher->options->nonce : "");
		ok = ok && ql_batcher_answer(batcher);
	}
	return (ok || batcher->is_exhausted) && ql_batcher_seal(batcher, QL_WHY_CLOSE) &&
	       ql_public_writer_drain(&batcher->writer, batcher->error) && ok;
}

bool ql_batcher_finish(struct ql_batcher *batcher, bool ok)
{
	if (batcher->is_open && (ok || batcher->is_exhausted))
		ok &= close_stream(batcher);
	ql_public_writer_stop(&batcher->writer);
	ql_ask_hang_up(batcher->options->signer_path, batcher->requests);
	ql_public_signer_free(batcher->signer);
	free(batcher->hashes);
	return ok;
}

static bool store(struct ql_batcher *batcher, struct input *input)
{
	const uint8_t *bytes = batcher->hashes ? batcher->hashes : input->text + input->stored;
	size_t size = batcher->hashes ? batcher->hash_count * QL_HASH_LINE_BYTES :
					input->done - input->stored;

	input->stored = input->done;
	batcher->hash_count = 0;
	return !batcher->writer.output ||
	       ql_write_queue_send(&batcher->writer.records, bytes, size, batcher->error);
}

/* A signature cannot be taken back, so a record has its place on the disk before it is signed. */
static bool has_room_for(struct ql_batcher *batcher, size_t length)
{
	batcher->is_exhausted = !ql_public_writer_has_room_for_record(
		&batcher->writer, ql_public_signer_end(batcher->signer),
		batcher->hashes ? QL_HASH_LINE_BYTES : length, batcher->error);
	return !batcher->is_exhausted;
}

static bool add_record(struct ql_batcher *batcher, struct input *input, size_t length)
{
	const struct ql_sign_options *options = batcher->options;
	const uint8_t *record = input->text + input->done;
	uint8_t *hash_line =
		batcher->hashes ? batcher->hashes + batcher->hash_count * QL_HASH_LINE_BYTES : NULL;
	bool ends_line = record[length - 1] == '\n';

	if (!can_afford_batch(batcher) || !has_room_for(batcher, length))
		return false;
	if (!batcher->signer->has_batch)
		batcher->due =
			ql_monotonic_ns() + (batcher->signer->scheme->signs_at_once ?
						     options->tick_seconds * QL_NS_PER_SECOND :
						     options->delay_ms * QL_NS_PER_MS);
	/* A line that lacks its LF is whole only if the input itself ends there. */
	batcher->signer->is_in_fragments |=
		!ends_line && (length == QL_PUBLIC_RECORD_MAX || input->is_cut_short);
	if (!ql_public_signer_add(batcher->signer, record, length, hash_line, batcher->error))
		return false;
	batcher->signer->is_in_fragments &= !ends_line;
	batcher->hash_count += hash_line != NULL;
	batcher->records++;
	input->done += length;
	return true;
}

static bool end_batch_if_due(struct ql_batcher *batcher, struct input *input)
{
	if (ql_public_signer_is_full(batcher->signer))
		return store(batcher, input) && ql_batcher_seal(batcher, QL_WHY_FULL);
	if (batcher->records % RECORDS_PER_LOOK == 0 && !ql_batcher_wait_ns(batcher))
		return store(batcher, input) && ql_batcher_seal(batcher, QL_WHY_TICK);
	return batcher->hash_count < HASHES_MAX || store(batcher, input);
}

bool ql_batcher_sign(struct ql_batcher *batcher, const uint8_t *text, size_t size,
		     bool is_cut_short)
{
	struct input input = { .text = text, .is_cut_short = is_cut_short };
	bool ok = true;

	while (ok && input.done < size)
		ok = add_record(batcher, &input,
				ql_record_length(text + input.done, size - input.done)) &&
		     end_batch_if_due(batcher, &input);
	if (batcher->hashes || batcher->signer->scheme->signs_at_once)
		ql_public_signer_wipe_traces(batcher->signer);
	/* The close will seal what is signed so far. */
	return (ok || batcher->is_exhausted) && store(batcher, &input) && ok;
}

uint64_t ql_batcher_wait_ns(const struct ql_batcher *batcher)
{
	const uint64_t now = ql_monotonic_ns();

	return batcher->due > now ? batcher->due - now : 0;
}

bool ql_batcher_tend(struct ql_batcher *batcher)
{
	return ql_batcher_wait_ns(batcher) || ql_batcher_seal(batcher, QL_WHY_TICK);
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
