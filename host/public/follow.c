// SPDX-License-Identifier: MIT
/*
 * Signs each file of a rotated log to its end, in order, and from where the last run stopped. No
 * line is signed twice, and a line that a rotation may have kept from every file is counted as lost.
 */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/base/array.h"
#include "common/format/public/merkle.h"
#include "host/follow/follower.h"
#include "host/follow/successor.h"
#include "host/public/batcher.h"
#include "host/public/seal_request.h"

#define PAUSE_MS 10 /* for this long, a line of a busy log may wait for its signature */
#define ATTEMPTS 100

struct follower {
	struct ql_batcher batcher;
	struct ql_follower log;
	struct ql_waiter waiter;
	uint8_t *input; /* an unfinished line, and then room for a read */
	size_t size;
	uint64_t safe; /* so many bytes were there before any compressor began */
	bool is_ended; /* its signatures are put aside, and no more of it is signed */
};

static bool cannot_read(const struct follower *follower)
{
	return ql_follower_cannot_read(&follower->log, follower->batcher.error);
}

static void note_gap(struct follower *follower)
{
	struct ql_error warning;

	follower->batcher.signer->lost++;
	ql_error_set(&warning, "keep more rotated files, or compress them later",
		     "lines of %s may have been rotated away unsigned", follower->log.path);
	follower->batcher.options->warn(&warning);
}

/* Files may share a first line, such as a heading. BAFi's sum needs the public key to check. */
static bool has_sum(const struct follower *follower, int fd, const struct ql_public_seal *batch)
{
	const struct ql_public_signer *signer = follower->batcher.signer;
	const struct ql_site site =
		ql_site_at(signer->signing.site.log, batch->link.stream, batch->link.segment);
	uint8_t *text = follower->input;
	struct ql_merkle tree;
	struct ql_hash root;

	ql_merkle_start(&tree, &site, &batch->salt);
	for (size_t done = 0, length; done < batch->bytes; done += length) {
		const ssize_t got =
			pread(fd, text, QL_MIN(batch->bytes - done, QL_PUBLIC_RECORD_MAX),
			      (off_t)(batch->at + done));

		if (got <= 0 || tree.leaves == batch->records)
			return false;
		length = ql_record_length(text, (size_t)got);
		ql_merkle_add(&tree, text, length);
	}
	if (tree.leaves != batch->records)
		return false;
	ql_merkle_finish(&tree, &root);
	return signer->signing.state.identity.scheme == QL_BAFI ||
	       !memcmp(&root, &batch->sum, sizeof(root));
}

static bool holds_batch(const struct follower *follower, int fd, const struct ql_public_seal *batch)
{
	size_t size = batch->bytes < QL_PUBLIC_RECORD_MAX ? batch->bytes : QL_PUBLIC_RECORD_MAX;
	uint8_t *text = follower->input;

	return pread(fd, text, 1, (off_t)(batch->at + batch->bytes - 1)) == 1 &&
	       pread(fd, text, size, (off_t)batch->at) == (ssize_t)size &&
	       ql_head_of(follower->batcher.signer->signing.site.log, text,
			  ql_record_length(text, size)) == batch->head;
}

/*
 * Sets *end to 1 + the index of the file with the last batch, or 0. One that has only its first
 * line may have been edited, and one that is younger than the batch may only repeat its lines.
 */
static bool find_batch(const struct follower *follower, const struct ql_rotated *set, size_t *end)
{
	const struct ql_past *past = &follower->batcher.past;
	const bool was_left = past->seal.file != past->batch.file;
	const int sure = 4;
	int best = 0;

	*end = 0;
	for (size_t i = past->has_batch ? set->count : 0; i && best < sure; i--) {
		int fd = ql_rotated_open(&set->members[i - 1]), likeness = 0;

		if (fd < 0)
			return false;
		if (!(was_left && set->members[i - 1].is_live) &&
		    holds_batch(follower, fd, &past->batch))
			likeness = 1 + (ql_birth_of(fd) <= past->batch.time) +
				   2 * has_sum(follower, fd, &past->batch);
		*end = likeness > best ? i : *end;
		best = QL_MAX(best, likeness);
		close(fd);
	}
	return true;
}

/* Opens the file to go on with, and sets its number and the place in it. -1 with errno set. */
static int resume_in(struct follower *follower, const struct ql_rotated *set, uint64_t *file,
		     uint64_t *at)
{
	const struct ql_past *past = &follower->batcher.past;
	const bool was_left = past->seal.file != past->batch.file;
	size_t end;
	int fd;

	*file = past->seal.file;
	*at = 0;
	follower->log.has_gap = false;
	if (!find_batch(follower, set, &end))
		return -1;
	if (end && !was_left) {
		fd = ql_rotated_open(&set->members[end - 1]);
		*at = past->batch.at + past->batch.bytes;
	} else if (end) {
		fd = ql_successor_open(set, end, 0, &follower->log.has_gap);
	} else if (past->has_batch) {
		fd = ql_successor_open_younger(set, past->batch.time);
		follower->log.has_gap = true;
		*file += !was_left;
	} else {
		/* Seals that go back to file 0 without a batch say that nothing is signed yet. */
		fd = ql_successor_open(set, 0, past->batch.file ? past->batch.time : 0,
				       &follower->log.has_gap);
		/* With no signatures at hand, nothing says what an earlier stream left unsigned. */
		follower->log.has_gap =
			!past->has_seal && follower->batcher.signer->signing.site.stream;
	}
	return fd;
}

static bool resume(struct follower *follower)
{
	uint64_t file = 0, at = 0;
	int fd = -1;

	for (int attempt = 1; fd < 0; attempt++) {
		struct ql_rotated set;
		bool ok = ql_rotated_list(&set, follower->log.path, "", follower->batcher.error);

		if (ok) {
			fd = resume_in(follower, &set, &file, &at);
			ok = fd >= 0 || (errno == ENOENT && attempt < ATTEMPTS) ||
			     cannot_read(follower);
		}
		ql_rotated_free(&set);
		if (!ok)
			return false;
	}
	if (follower->log.has_gap)
		note_gap(follower);
	follower->safe = at;
	if (!ql_follower_enter(&follower->log, fd, at))
		return cannot_read(follower);
	return ql_batcher_open(&follower->batcher, follower->log.file, file, at);
}

/* As read(). What follows other bytes than those that were read before is not of this file. */
static ssize_t read_on(struct follower *follower)
{
	uint8_t *const fresh = follower->input + follower->size;
	ssize_t count;

	if (follower->log.is_cut || follower->is_ended)
		return 0;
	count = ql_follower_accept(
		&follower->log, fresh,
		TEMP_FAILURE_RETRY(read(follower->log.file, fresh, QL_PUBLIC_READ_BYTES)));
	follower->size = follower->log.is_cut ? 0 : follower->size + (size_t)QL_MAX(count, 0);
	return count;
}

static bool sign_first(struct follower *follower, size_t size)
{
	bool ok = ql_batcher_sign(&follower->batcher, follower->input, size, false);

	follower->size -= size;
	memmove(follower->input, follower->input + size, follower->size);
	follower->waiter.has_traces = true;
	return ok;
}

static bool sign_whole_records(struct follower *follower)
{
	const uint8_t *end = memrchr(follower->input, '\n', follower->size);
	const size_t whole = end ? (size_t)(end + 1 - follower->input) : 0;

	return sign_first(follower,
			  follower->size - (follower->size - whole) % QL_PUBLIC_RECORD_MAX);
}

/* Seals what is due, and waits for fd, a request, a stop, the next seal, or limit_ms. */
static bool wait_for(struct follower *follower, int fd, uint64_t limit_ms)
{
	struct ql_batcher *batcher = &follower->batcher;
	const int descriptors[] = { batcher->nonce[0] ? -1 : batcher->requests, fd, -1 };
	unsigned int ready;

	follower->waiter.has_traces |= !ql_batcher_wait_ns(batcher);
	if (!ql_batcher_tend(batcher))
		return false;
	ready = ql_wait(&follower->waiter, descriptors,
			QL_MIN(ql_batcher_wait_ns(batcher), limit_ms * QL_NS_PER_MS));
	if (ready & 1)
		(void)ql_ask_receive(batcher->requests, batcher->nonce);
	if (ready & 2)
		ql_follower_wake(&follower->log);
	return true;
}

/* Each read is followed by a look at the clock and at the requests. */
static bool read_to_the_end(struct follower *follower)
{
	ssize_t count;

	while ((count = read_on(follower)) > 0)
		if (!sign_whole_records(follower) || !wait_for(follower, -1, 0))
			return false;
	return !count || cannot_read(follower);
}

/* A compressor creates its output before it reads, and removes its input last. */
static bool look_for_compressor(struct follower *follower)
{
	struct ql_rotated set;
	struct stat ours;
	size_t at;
	bool ok;

	if (follower->safe == follower->log.position)
		return true;
	if (fstat(follower->log.file, &ours))
		return cannot_read(follower);
	ok = ql_rotated_list(&set, follower->log.path, "", follower->batcher.error);
	at = ql_rotated_index(&set, &ours);
	if (at < set.count && !set.members[at].is_being_compressed)
		follower->safe = follower->log.position;
	ql_rotated_free(&set);
	return ok;
}

/* Signs the rest of the file, and tells if a copy of it may lack some of that. */
static bool end_file(struct follower *follower)
{
	struct ql_batcher *batcher = &follower->batcher;

	if (!read_to_the_end(follower) || !look_for_compressor(follower) ||
	    !sign_first(follower, follower->size) || !ql_batcher_flush(batcher) ||
	    !ql_batcher_next_file(batcher, follower->log.file, 0))
		return false;
	follower->is_ended = true;
	if (follower->log.has_gap || follower->log.is_cut)
		note_gap(follower);
	follower->log.has_gap = false;
	return (!follower->log.is_cut && follower->safe == follower->log.position) ||
	       ql_batcher_seal(batcher, QL_WHY_FULL);
}

static bool move_on(struct follower *follower)
{
	struct ql_batcher *batcher = &follower->batcher;

	if ((!follower->is_ended && !end_file(follower)) || !ql_batcher_flush(batcher))
		return false;
	if (follower->log.has_gap)
		note_gap(follower);
	ql_follower_move_on(&follower->log);
	batcher->writer.log = follower->log.file;
	follower->safe = 0;
	follower->is_ended = false;
	return true;
}

/* What is written to a file that a compressor has removed is in no log, and must not be signed. */
static bool watch_rotated_file(struct follower *follower, const struct stat *ours)
{
	if (follower->is_ended) {
		if ((uint64_t)ours->st_size > follower->log.position) {
			follower->log.position = UINT64_MAX; /* to say it once */
			note_gap(follower);
		}
		return true;
	}
	return look_for_compressor(follower) &&
	       (ours->st_nlink || follower->safe == follower->log.position || end_file(follower));
}

/* At the end of the file. */
static bool look_for_rotation(struct follower *follower, bool *has_moved)
{
	struct stat ours, live = { 0 };

	*has_moved = false;
	if (fstat(follower->log.file, &ours))
		return cannot_read(follower);
	(void)stat(follower->log.path, &live);
	if (ql_is_same_file(&ours, &live))
		follower->safe = follower->log.position;
	else if ((follower->log.next < 0 &&
		  !ql_follower_find_next(&follower->log, &ours, follower->batcher.error)) ||
		 !watch_rotated_file(follower, &ours))
		return false;
	if (follower->log.next < 0 && follower->log.is_cut)
		follower->log.next = ql_rotated_open(&(struct ql_rotated_file){
			.path = (char *)follower->log.path, .status = ours });
	*has_moved = follower->log.next >= 0 &&
		     (follower->log.is_cut || ql_follower_next_has_begun(&follower->log));
	return !*has_moved || move_on(follower);
}

static bool catch_up(struct follower *follower)
{
	bool has_moved = true;

	while (has_moved)
		if (!read_to_the_end(follower) || !look_for_rotation(follower, &has_moved))
			return false;
	return true;
}

static bool pump(struct follower *follower)
{
	struct ql_batcher *batcher = &follower->batcher;
	struct ql_rest rest;

	for (;;) {
		/* What was written before a request or a stop must be signed before the answer. */
		const bool was_stopping = follower->waiter.stops, was_asked = batcher->nonce[0];

		if (!catch_up(follower) || (was_asked && !ql_batcher_answer(batcher)))
			return false;
		if (was_stopping)
			return true;
		if (batcher->nonce[0])
			continue;
		rest = ql_follower_rest(&follower->log, PAUSE_MS);
		follower->waiter.has_traces |= was_asked;
		if (!wait_for(follower, rest.fd, rest.limit_ms))
			return false;
	}
}

bool ql_public_follow(const struct ql_sign_options *options, struct ql_error *error)
{
	struct follower follower = { .waiter.signals = -1,
				     .input = malloc(QL_PUBLIC_RECORD_MAX + QL_PUBLIC_READ_BYTES) };
	bool ok = ql_batcher_prepare(&follower.batcher, options, error) &&
		  ql_waiter_open(&follower.waiter, error) &&
		  (follower.input || ql_fail(error, NULL, "out of memory"));

	if (ok && follower.batcher.hashes)
		ok = ql_fail(error, "pipe the records in instead, or use other keys",
			     "%s is for a log of hashes, but --follow leaves records as they are",
			     options->signer_path);
	ql_follower_init(&follower.log, options->log_path);
	ok = ql_batcher_finish(&follower.batcher, ok && resume(&follower) && pump(&follower));
	ql_follower_close(&follower.log);
	ql_waiter_close(&follower.waiter);
	free(follower.input);
	return ok;
}
