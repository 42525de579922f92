// SPDX-License-Identifier: MIT
#include "host/public/intake.h"

#include <errno.h>
#include <inttypes.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "core/secret.h"
#include "host/public/ask.h"
#include "host/secrets.h"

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

static bool check_past(const struct ql_intake *intake)
{
	const struct ql_signer_state *state = &intake->signer->signing.state;
	const struct ql_link *last = &intake->past.seal.link;
	uint64_t spent = last->stream + (state->identity.scheme == QL_BAFI ? last->segment : 0);

	if (!intake->past.has_seal)
		return true;
	if (memcmp(last->log, state->identity.log, sizeof(last->log)) != 0)
		return ql_fail(intake->error,
			       "use that key, or move the log and its signatures away",
			       "%s was signed with another key than %s", intake->options->log_path,
			       intake->options->signer_path);
	return spent < state->keys.next ||
	       ql_fail(intake->error,
		       "use the file that signed last, or make new keys. Never copy or restore a signer",
		       "%s is an old copy: its next key has signed %s already",
		       intake->options->signer_path, intake->options->log_path);
}

bool ql_intake_prepare(struct ql_intake *intake, const struct ql_sign_options *options,
		       struct ql_error *error)
{
	*intake = (struct ql_intake){
		.options = options,
		.error = error,
		.courier.signatures.fd = -1,
		.requests = -1,
		.input = malloc(INPUT_BYTES + HASHES_MAX * QL_HASH_LINE_BYTES),
	};
	if (!intake->input)
		return ql_fail(error, NULL, "out of memory");
	intake->signer = ql_public_signer_load(options->signer_path, options->warn, error);
	if (!intake->signer)
		return false;
	if (intake->signer->signing.state.identity.hashes_only) {
		intake->hashes = intake->input + INPUT_BYTES;
		ql_secrets_lock(intake->input, INPUT_BYTES);
	} else if (options->hashes_only) {
		return ql_fail(error, "make keys with `quicklog public keygen --hashes-only`",
			       "%s has no hash key", options->signer_path);
	}
	return ql_past_read(&intake->past, options->log_path, error) && check_past(intake);
}

/* BAFi has no keys to spare for empty batches. */
static bool send_seal(struct ql_intake *intake)
{
	intake->due = intake->signer->scheme->signs_at_once ?
			      UINT64_MAX :
			      now() + intake->options->tick_seconds * SECOND;
	intake->has_traces = true;
	return ql_conveyor_send(&intake->courier.seals, intake->signer->text,
				intake->signer->text_size, intake->error);
}

bool ql_intake_open(struct ql_intake *intake, int log, uint64_t file, uint64_t at)
{
	struct ql_courier *courier = &intake->courier;
	struct ql_error warning;

	courier->log = log;
	if (!ql_courier_start(courier, intake->options->log_path, intake->error) ||
	    (intake->past.has_seal && file != intake->past.seal.file &&
	     !ql_courier_rotate(courier, intake->past.seal.file, intake->error)))
		return false;
	intake->requests = ql_ask_listen(intake->options->signer_path, &warning);
	if (intake->requests < 0)
		intake->options->warn(&warning);
	intake->signer->file = file;
	intake->signer->at = at;
	intake->is_open = ql_public_signer_open(intake->signer, intake->error) &&
			  send_seal(intake) && ql_courier_drain(courier, intake->error);
	return intake->is_open;
}

static bool has_keys(struct ql_intake *intake)
{
	if (!intake->signer->has_batch)
		intake->is_out_of_keys = !ql_public_signer_has_keys(intake->signer, intake->error);
	return !intake->is_out_of_keys;
}

bool ql_intake_seal(struct ql_intake *intake, enum ql_why why)
{
	return (why == QL_WHY_CLOSE || has_keys(intake)) &&
	       ql_public_signer_seal(intake->signer, why, why == QL_WHY_ASK ? intake->nonce : NULL,
				     intake->error) &&
	       send_seal(intake);
}

bool ql_intake_answer(struct ql_intake *intake)
{
	bool ok = !intake->nonce[0] || ql_intake_seal(intake, QL_WHY_ASK);

	intake->nonce[0] = '\0';
	return ok;
}

static bool close_stream(struct ql_intake *intake)
{
	bool ok = true;

	if (!intake->is_out_of_keys) {
		ok = ql_intake_answer(intake);
		snprintf(intake->nonce, sizeof(intake->nonce), "%s",
			 intake->options->nonce ? intake->options->nonce : "");
		ok = ok && ql_intake_answer(intake);
	}
	return (ok || intake->is_out_of_keys) && ql_intake_seal(intake, QL_WHY_CLOSE) &&
	       ql_courier_drain(&intake->courier, intake->error) && ok;
}

bool ql_intake_finish(struct ql_intake *intake, bool ok)
{
	if (intake->is_open && (ok || intake->is_out_of_keys))
		ok &= close_stream(intake);
	ql_courier_stop(&intake->courier);
	ql_ask_hang_up(intake->options->signer_path, intake->requests);
	ql_public_signer_free(intake->signer);
	if (intake->input)
		ql_wipe(intake->input, INPUT_BYTES);
	free(intake->input);
	return ok;
}

ssize_t ql_intake_read(struct ql_intake *intake, int fd)
{
	ssize_t count = TEMP_FAILURE_RETRY(read(fd, intake->input + intake->size, READ_BYTES));

	intake->size += count > 0 ? (size_t)count : 0;
	return count;
}

/* The input before end is signed. */
static bool store(struct ql_intake *intake, size_t end)
{
	const uint8_t *bytes = intake->hashes ? intake->hashes : intake->input + intake->stored;
	size_t size =
		intake->hashes ? intake->hash_count * QL_HASH_LINE_BYTES : end - intake->stored;

	intake->stored = end;
	intake->hash_count = 0;
	return !intake->courier.output ||
	       ql_conveyor_send(&intake->courier.records, bytes, size, intake->error);
}

static bool add_record(struct ql_intake *intake, size_t at, size_t length)
{
	const struct ql_sign_options *options = intake->options;
	uint8_t *hash_line =
		intake->hashes ? intake->hashes + intake->hash_count * QL_HASH_LINE_BYTES : NULL;

	if (!intake->signer->has_batch) {
		if (!has_keys(intake))
			return false;
		intake->due = now() + (intake->signer->scheme->signs_at_once ?
					       options->tick_seconds * SECOND :
					       options->delay_ms * MS);
	}
	if (!ql_public_signer_add(intake->signer, intake->input + at, length, hash_line,
				  intake->error))
		return false;
	intake->hash_count += hash_line != NULL;
	intake->records++;
	return true;
}

/* The input before end is signed. */
static bool end_batch_if_due(struct ql_intake *intake, size_t end)
{
	if (ql_public_signer_is_full(intake->signer))
		return store(intake, end) && ql_intake_seal(intake, QL_WHY_FULL);
	if (intake->records % RECORDS_PER_LOOK == 0 && now() >= intake->due)
		return store(intake, end) && ql_intake_seal(intake, QL_WHY_TICK);
	return intake->hash_count < HASHES_MAX || store(intake, end);
}

bool ql_intake_sign(struct ql_intake *intake, bool to_the_end)
{
	size_t at = 0;

	while (at < intake->size) {
		size_t length = ql_record_length(intake->input + at, intake->size - at);

		if (!to_the_end && intake->input[at + length - 1] != '\n' &&
		    length < QL_PUBLIC_RECORD_MAX)
			break;
		if (!add_record(intake, at, length) || !end_batch_if_due(intake, at + length))
			return false;
		at += length;
	}
	if (intake->hashes || intake->signer->scheme->signs_at_once) {
		ql_public_signer_wipe_traces(intake->signer);
		intake->has_traces = true;
	}
	if (!store(intake, at))
		return false;
	memmove(intake->input, intake->input + at, intake->size - at);
	intake->size -= at;
	intake->stored = 0;
	if (intake->hashes)
		ql_wipe(intake->input + intake->size, at);
	return true;
}

static bool poll_for(struct ql_intake *intake, int fd, uint64_t span, bool *is_readable)
{
	/* The kernel looks in this order, so input that came before a stop or a request is seen. */
	struct pollfd watched[] = {
		{ .fd = intake->options->stop, .events = POLLIN },
		{ .fd = intake->nonce[0] ? -1 : intake->requests, .events = POLLIN },
		{ .fd = fd, .events = POLLIN },
	};
	const struct timespec timeout = { (time_t)(span / SECOND), (long)(span % SECOND) };
	int ready = ppoll(watched, QL_COUNT(watched), &timeout, NULL);

	*is_readable = watched[2].revents;
	intake->is_stopping |= watched[0].revents != 0;
	if (watched[1].revents)
		(void)ql_ask_receive(intake->requests, intake->nonce);
	return ready != 0;
}

bool ql_intake_wait(struct ql_intake *intake, int fd, uint64_t limit_ms, bool *is_readable)
{
	uint64_t time = now(), span;

	if (time >= intake->due && !ql_intake_seal(intake, QL_WHY_TICK))
		return false;
	span = intake->due - time;
	if (limit_ms * MS < span)
		span = limit_ms * MS;
	/* Erasing the kernel's copy of the registers takes a millisecond, so it awaits a lull. */
	if (intake->has_traces && span > QUIET) {
		if (!poll_for(intake, fd, QUIET, is_readable)) {
			ql_secrets_wipe_traces();
			intake->has_traces = false;
		}
		return true;
	}
	poll_for(intake, fd, span, is_readable);
	return true;
}

bool ql_intake_flush(struct ql_intake *intake)
{
	return (!intake->signer->has_batch || ql_intake_seal(intake, QL_WHY_TICK)) &&
	       ql_courier_drain(&intake->courier, intake->error);
}

bool ql_intake_next_file(struct ql_intake *intake, int log, uint64_t at)
{
	struct ql_error warning;

	intake->courier.log = log;
	if (!ql_courier_rotate(&intake->courier, intake->signer->file, intake->error))
		return false;
	if (intake->options->prune && !ql_signatures_prune(intake->options->log_path, &warning))
		intake->options->warn(&warning);
	intake->signer->file++;
	intake->signer->at = at;
	return true;
}
