// SPDX-License-Identifier: MIT
/* Signs each file of a rotated log to its end, in order, and from where the last run stopped. */
#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <string.h>
#include <sys/inotify.h>
#include <unistd.h>

#include "host/public/batcher.h"
#include "host/public/successor.h"

#define WATCHED_MS 1000 /* a network file system may send no events */
#define UNWATCHED_MS 1
#define ATTEMPTS 100
#define TAIL_BYTES 64U

struct follower {
	struct ql_batcher batcher;
	const char *path;
	int watch;
	int file;
	int next; /* held from when it is known: a compressor may remove the evidence of the order */
	bool has_gap; /* before next */

	/* The last bytes that were read. A file that is emptied may have grown past them again. */
	uint8_t tail[TAIL_BYTES];
	size_t tail_size;
	uint64_t position;
	bool is_cut;

	uint64_t safe; /* so many bytes were there before any compressor began */
	bool is_ended; /* its signatures are put aside, and no more of it is signed */
};

static bool cannot_read(const struct follower *follower)
{
	return ql_fail(follower->batcher.error, "check the path, and that this user may read it",
		       "cannot read %s or its rotated files: %m", follower->path);
}

static size_t index_of(const struct ql_rotated *set, const struct stat *ours)
{
	size_t at = 0;

	while (at < set->count && !ql_is_same_file(&set->members[at].status, ours))
		at++;
	return at;
}

/* Leaves next at -1 if there is none yet, or if a rotation is under way. */
static bool find_next(struct follower *follower, const struct stat *ours)
{
	struct ql_rotated set;
	bool ok = ql_rotated_list(&set, follower->path, "", follower->batcher.error);
	const size_t at = index_of(&set, ours);

	follower->has_gap = at == set.count;
	if (ok) {
		follower->next =
			follower->has_gap ?
				ql_successor_open(&set, 0, (uint64_t)ours->st_mtime * 1000 + 1000,
						  &follower->has_gap) :
				ql_successor_open(&set, at + 1, 0, &follower->has_gap);
		ok = follower->next >= 0 || errno == ENOENT || cannot_read(follower);
	}
	ql_rotated_free(&set);
	return ok;
}

static void note_gap(struct follower *follower)
{
	struct ql_error warning;

	follower->batcher.signer->lost++;
	ql_error_set(&warning, "keep more rotated files, or compress them later",
		     "lines of %s may have been rotated away unsigned", follower->path);
	follower->batcher.options->warn(&warning);
}

static bool holds_batch(const struct follower *follower, int fd, const struct ql_public_seal *batch)
{
	size_t size = batch->bytes < QL_PUBLIC_RECORD_MAX ? batch->bytes : QL_PUBLIC_RECORD_MAX;
	uint8_t *text = follower->batcher.input;

	return pread(fd, text, 1, (off_t)(batch->at + batch->bytes - 1)) == 1 &&
	       pread(fd, text, size, (off_t)batch->at) == (ssize_t)size &&
	       ql_head_of(follower->batcher.signer->signing.site.log, text,
			  ql_record_length(text, size)) == batch->head;
}

/*
 * Sets *end to 1 + the index of the file with the last batch, or 0. A file that is younger than
 * the batch may only repeat its lines, so it is the last resort.
 */
static bool find_batch(const struct follower *follower, const struct ql_rotated *set, size_t *end)
{
	const struct ql_past *past = &follower->batcher.past;
	const bool was_left = past->seal.file != past->batch.file;
	bool is_sure = false;

	*end = 0;
	for (size_t i = past->has_batch ? set->count : 0; i && !is_sure; i--) {
		int fd = ql_rotated_open(&set->members[i - 1]);

		if (fd < 0)
			return false;
		if (!(was_left && set->members[i - 1].is_live) &&
		    holds_batch(follower, fd, &past->batch)) {
			is_sure = ql_birth_of(fd) <= past->batch.time;
			*end = is_sure || !*end ? i : *end;
		}
		close(fd);
	}
	return true;
}

/* Sets file and its place, or leaves file at -1 with errno set. */
static void resume_in(struct follower *follower, const struct ql_rotated *set, uint64_t *file,
		      uint64_t *at)
{
	const struct ql_past *past = &follower->batcher.past;
	const bool was_left = past->seal.file != past->batch.file;
	size_t end;

	*file = past->seal.file;
	*at = 0;
	follower->has_gap = false;
	if (!find_batch(follower, set, &end))
		return;
	if (end && !was_left) {
		follower->file = ql_rotated_open(&set->members[end - 1]);
		*at = past->batch.at + past->batch.bytes;
	} else if (end) {
		follower->file = ql_successor_open(set, end, 0, &follower->has_gap);
	} else if (past->has_batch) {
		follower->file = ql_successor_open_younger(set, past->batch.time);
		follower->has_gap = true;
		*file += !was_left;
	} else {
		/* Seals that go back to file 0 without a batch say that nothing is signed yet. */
		follower->file = ql_successor_open(set, 0, past->batch.file ? past->batch.time : 0,
						   &follower->has_gap);
		/* With no signatures at hand, nothing says what an earlier stream left unsigned. */
		follower->has_gap =
			!past->has_seal && follower->batcher.signer->signing.site.stream;
	}
}

static bool read_tail(const struct follower *follower, uint8_t tail[TAIL_BYTES])
{
	const size_t size = follower->tail_size;

	return pread(follower->file, tail, size, (off_t)(follower->position - size)) ==
	       (ssize_t)size;
}

static bool resume(struct follower *follower)
{
	uint64_t file = 0, at = 0;

	for (int attempt = 1; follower->file < 0; attempt++) {
		struct ql_rotated set;
		bool ok = ql_rotated_list(&set, follower->path, "", follower->batcher.error);

		if (ok) {
			resume_in(follower, &set, &file, &at);
			ok = follower->file >= 0 || (errno == ENOENT && attempt < ATTEMPTS) ||
			     cannot_read(follower);
		}
		ql_rotated_free(&set);
		if (!ok)
			return false;
	}
	if (follower->has_gap)
		note_gap(follower);
	follower->position = follower->safe = at;
	follower->tail_size = at < TAIL_BYTES ? (size_t)at : TAIL_BYTES;
	if (!read_tail(follower, follower->tail) || lseek(follower->file, (off_t)at, SEEK_SET) < 0)
		return cannot_read(follower);
	return ql_batcher_open(&follower->batcher, follower->file, file, at);
}

static void extend_tail(struct follower *follower, const uint8_t *end, size_t count)
{
	const size_t fresh = count < TAIL_BYTES ? count : TAIL_BYTES;
	const size_t kept =
		follower->tail_size < TAIL_BYTES - fresh ? follower->tail_size : TAIL_BYTES - fresh;

	memmove(follower->tail, follower->tail + follower->tail_size - kept, kept);
	memcpy(follower->tail + kept, end - fresh, fresh);
	follower->tail_size = kept + fresh;
	follower->position += count;
}

/* As read(). What follows other bytes than those that were read before is not of this file. */
static ssize_t read_on(struct follower *follower)
{
	struct ql_batcher *batcher = &follower->batcher;
	uint8_t tail[TAIL_BYTES];
	ssize_t count;

	if (follower->is_cut || follower->is_ended)
		return 0;
	count = ql_batcher_read(batcher, follower->file);
	if (count < 0)
		return count;
	errno = 0;
	if (!read_tail(follower, tail) || memcmp(tail, follower->tail, follower->tail_size) != 0) {
		follower->is_cut = true;
		batcher->size = 0;
		return errno ? -1 : 0;
	}
	extend_tail(follower, batcher->input + batcher->size, (size_t)count);
	return count;
}

/* Each read is followed by a look at the clock and at the requests. */
static bool read_to_the_end(struct follower *follower)
{
	ssize_t count;
	bool unused;

	while ((count = read_on(follower)) > 0)
		if (!ql_batcher_sign(&follower->batcher, false) ||
		    !ql_batcher_wait(&follower->batcher, -1, 0, &unused))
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

	if (follower->safe == follower->position)
		return true;
	if (fstat(follower->file, &ours))
		return cannot_read(follower);
	ok = ql_rotated_list(&set, follower->path, "", follower->batcher.error);
	at = index_of(&set, &ours);
	if (at < set.count && !set.members[at].is_being_compressed)
		follower->safe = follower->position;
	ql_rotated_free(&set);
	return ok;
}

/* Signs the rest of the file, and tells if a copy of it may lack some of that. */
static bool end_file(struct follower *follower)
{
	struct ql_batcher *batcher = &follower->batcher;

	if (!read_to_the_end(follower) || !look_for_compressor(follower) ||
	    !ql_batcher_sign(batcher, true) || !ql_batcher_flush(batcher) ||
	    !ql_batcher_next_file(batcher, follower->file, 0))
		return false;
	follower->is_ended = true;
	if (follower->has_gap || follower->is_cut)
		note_gap(follower);
	follower->has_gap = false;
	return (!follower->is_cut && follower->safe == follower->position) ||
	       ql_batcher_seal(batcher, QL_WHY_FULL);
}

static bool move_on(struct follower *follower)
{
	struct ql_batcher *batcher = &follower->batcher;

	if ((!follower->is_ended && !end_file(follower)) || !ql_batcher_flush(batcher))
		return false;
	if (follower->has_gap)
		note_gap(follower);
	close(follower->file);
	batcher->writer.log = follower->file = follower->next;
	follower->next = -1;
	follower->position = follower->safe = follower->tail_size = 0;
	follower->has_gap = follower->is_cut = follower->is_ended = false;
	return true;
}

/* What is written to a file that a compressor has removed is in no log, and must not be signed. */
static bool watch_rotated_file(struct follower *follower, const struct stat *ours)
{
	if (follower->is_ended) {
		if ((uint64_t)ours->st_size > follower->position) {
			follower->position = UINT64_MAX; /* to say it once */
			note_gap(follower);
		}
		return true;
	}
	return look_for_compressor(follower) &&
	       (ours->st_nlink || follower->safe == follower->position || end_file(follower));
}

/* The writer has left a file only once a newer one has grown, or has been rotated in its turn. */
static bool has_left(const struct follower *follower)
{
	struct stat next, live;

	return follower->is_cut ||
	       (!fstat(follower->next, &next) &&
		(next.st_size || (!stat(follower->path, &live) && !ql_is_same_file(&next, &live))));
}

/* At the end of the file. */
static bool look_for_rotation(struct follower *follower, bool *has_moved)
{
	struct stat ours, live = { 0 };

	*has_moved = false;
	if (fstat(follower->file, &ours))
		return cannot_read(follower);
	(void)stat(follower->path, &live);
	if (ql_is_same_file(&ours, &live))
		follower->safe = follower->position;
	else if ((follower->next < 0 && !find_next(follower, &ours)) ||
		 !watch_rotated_file(follower, &ours))
		return false;
	if (follower->next < 0 && follower->is_cut)
		follower->next = ql_rotated_open(&(struct ql_rotated_file){
			.path = (char *)follower->path, .status = ours });
	*has_moved = follower->next >= 0 && has_left(follower);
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

static void start_watching(struct follower *follower)
{
	char folder[PATH_MAX];

	snprintf(folder, sizeof(folder), "%s", follower->path);
	follower->watch = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
	if (follower->watch >= 0 &&
	    inotify_add_watch(follower->watch, dirname(folder),
			      IN_MODIFY | IN_CREATE | IN_MOVE | IN_DELETE) < 0) {
		close(follower->watch);
		follower->watch = -1;
	}
}

static bool pump(struct follower *follower)
{
	struct ql_batcher *batcher = &follower->batcher;
	char events[4096];
	bool has_events;

	for (;;) {
		/* What was written before a request or a stop must be signed before the answer. */
		const bool was_stopping = batcher->is_stopping, was_asked = batcher->nonce[0];

		if (!catch_up(follower) || (was_asked && !ql_batcher_answer(batcher)))
			return false;
		if (was_stopping)
			return true;
		if (batcher->nonce[0])
			continue;
		if (!ql_batcher_wait(batcher, follower->watch,
				     follower->watch < 0 ? UNWATCHED_MS : WATCHED_MS, &has_events))
			return false;
		if (has_events)
			(void)!read(follower->watch, events, sizeof(events));
	}
}

static void close_if_open(int fd)
{
	if (fd >= 0)
		close(fd);
}

bool ql_public_follow(const struct ql_sign_options *options, struct ql_error *error)
{
	struct follower follower = { .path = options->log_path, .file = -1, .next = -1 };
	bool ok = ql_batcher_prepare(&follower.batcher, options, error);

	if (ok && follower.batcher.hashes)
		ok = ql_fail(error, "pipe the records in instead, or use other keys",
			     "%s is for a log of hashes, but --follow leaves records as they are",
			     options->signer_path);
	start_watching(&follower);
	ok = ql_batcher_finish(&follower.batcher, ok && resume(&follower) && pump(&follower));
	close_if_open(follower.watch);
	close_if_open(follower.file);
	close_if_open(follower.next);
	return ok;
}
