// SPDX-License-Identifier: MIT
#include "auditd-plugin/seal_feed.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "host/audit/seal_finder.h"

#define HINT_DISK "check the disk that holds the audit log"

void feed_open(struct seal_feed *feed, const char *path, const struct ql_seal_text *after,
	       feed_receiver *receive, void *context)
{
	snprintf(feed->path, sizeof(feed->path), "%s", path);
	ql_follower_init(&feed->log, feed->path);
	feed->newest = *after;
	feed->receive = receive;
	feed->context = context;
}

void feed_close(struct seal_feed *feed)
{
	ql_follower_close(&feed->log);
}

/* The kernel refuses a read lease on a file that is open for writing. Asking needs no privilege. */
bool feed_has_writer(const struct seal_feed *feed)
{
	if (fcntl(feed->log.file, F_SETLEASE, F_RDLCK))
		return errno == EAGAIN;
	(void)fcntl(feed->log.file, F_SETLEASE, F_UNLCK);
	return false;
}

/* auditd syncs neither a file that it rotates nor the folder. If this fails, the batch is withheld. */
static bool sync_and_hand_over(struct seal_feed *feed, struct ql_error *error)
{
	const size_t count = feed->count;

	feed->count = 0;
	/* A folder that was removed with the log has no name left to save. */
	if (fdatasync(feed->log.file) ||
	    (!feed->is_named_on_disk && !ql_sync_parent(feed->path) && errno != ENOENT))
		return ql_fail(error, HINT_DISK, "seals are withheld: cannot sync %s: %m",
			       feed->path);
	feed->is_named_on_disk = true;
	if (count)
		feed->receive(feed->context, feed->batch, count);
	return true;
}

static bool take_line(struct seal_feed *feed, const char *line, size_t length,
		      struct ql_error *error)
{
	struct feed_seal *seal = &feed->batch[feed->count];

	if (!ql_seal_from_line(line, length, &seal->text, &seal->fields))
		return true;
	feed->newest = seal->text;
	return ++feed->count < FEED_BATCH || sync_and_hand_over(feed, error);
}

/* A line counts only once it has its line end: a long one can arrive in pieces. */
static bool take_lines(struct seal_feed *feed, struct ql_error *error)
{
	const char *at = feed->buffer, *end = at + feed->used, *line_end;
	bool ok = true;

	for (; (line_end = memchr(at, '\n', (size_t)(end - at))); at = line_end + 1) {
		if (!feed->in_long_line)
			ok &= take_line(feed, at, (size_t)(line_end - at), error);
		feed->in_long_line = false;
	}
	feed->used = (size_t)(end - at);
	memmove(feed->buffer, at, feed->used);
	/* The rest of such a line must not pass for a line of its own. */
	if (feed->used == sizeof(feed->buffer)) {
		feed->in_long_line = true;
		feed->used = 0;
	}
	return ok;
}

static bool read_to_the_end(struct seal_feed *feed, struct ql_error *error)
{
	bool ok = true, is_full = true;

	/* Reading on until nothing comes would chase auditd line by line. */
	while (is_full && !feed->log.is_cut) {
		char *const fresh = feed->buffer + feed->used;
		const size_t room = sizeof(feed->buffer) - feed->used;
		const ssize_t count =
			ql_follower_accept(&feed->log, fresh, read(feed->log.file, fresh, room));

		if (count < 0)
			return ql_follower_cannot_read(&feed->log, error);
		is_full = (size_t)count == room;
		feed->used += (size_t)count;
		ok &= take_lines(feed, error);
	}
	return (!feed->count || sync_and_hand_over(feed, error)) && ok;
}

static void forget_file(struct seal_feed *feed)
{
	feed->used = 0;
	feed->in_long_line = feed->is_named_on_disk = false;
}

/*
 * Opens the file that holds the newest seal, and sets *at behind that. If none does, the oldest file
 * or else the live one, from its start. -1 with errno set.
 */
static int open_behind_newest(const struct seal_feed *feed, const struct ql_rotated *set,
			      bool falls_back_to_oldest, off_t *at)
{
	const struct ql_rotated_file *fallback = NULL;
	struct ql_seal_finder finder;

	ql_seal_finder_init(&finder, &feed->newest);
	for (size_t i = set->count; i--;) {
		const struct ql_rotated_file *member = &set->members[i];
		int fd;

		if (member->is_compressed)
			continue;
		fd = ql_rotated_open(member);
		if (fd < 0)
			return -1;
		if (!ql_seal_finder_search(&finder, fd, member->status.st_size)) {
			close(fd);
			return -1;
		}
		*at = finder.end;
		if (finder.state != QL_FINDER_SEARCHING)
			return fd;
		close(fd);
		if (!fallback || falls_back_to_oldest)
			fallback = member;
	}
	*at = 0;
	errno = ENOENT;
	return fallback ? ql_rotated_open(fallback) : -1;
}

/* Finds the feed's place by its newest seal. If there is no file just now, nothing changes. */
static bool find_place(struct seal_feed *feed, bool *has_moved, struct ql_error *error)
{
	struct ql_rotated set;
	bool ok = ql_rotated_list(&set, feed->path, "", error) || errno == ENOENT;
	off_t at = 0;
	const int fd = ok ? open_behind_newest(feed, &set, feed->log.file < 0, &at) : -1;

	if (ok && fd < 0 && errno != ENOENT)
		ok = ql_follower_cannot_read(&feed->log, error);
	ql_rotated_free(&set);
	if (fd < 0)
		return ok;
	forget_file(feed);
	*has_moved = true;
	/* If this fails, the file has just shrunk, and the next read finds it cut. */
	(void)ql_follower_enter(&feed->log, fd, (uint64_t)at);
	return true;
}

/* At the end of the file. */
static bool look_for_rotation(struct seal_feed *feed, bool *has_moved, struct ql_error *error)
{
	struct ql_follower *log = &feed->log;
	struct stat ours, live = { 0 };

	if (fstat(log->file, &ours))
		return ql_follower_cannot_read(log, error);
	(void)stat(feed->path, &live);
	if (ql_is_same_file(&ours, &live) || feed_has_writer(feed))
		return true;
	if (log->next < 0 && !ql_follower_find_next(log, &ours, error))
		return false;
	if (log->next < 0 || !ql_follower_next_has_begun(log))
		return true;
	if (!read_to_the_end(feed, error) || !sync_and_hand_over(feed, error))
		return false;
	/* A file that took the place of ours may be a copy, whose seals have left already. */
	if (log->has_gap)
		return find_place(feed, has_moved, error);
	ql_follower_move_on(log);
	forget_file(feed);
	*has_moved = true;
	return true;
}

bool feed_catch_up(struct seal_feed *feed, struct ql_error *error)
{
	bool ok = true;

	for (bool has_moved = true; ok && has_moved;) {
		has_moved = false;
		if (feed->log.file >= 0 && !read_to_the_end(feed, error))
			return false;
		ok = feed->log.file < 0 || feed->log.is_cut ?
			     find_place(feed, &has_moved, error) :
			     look_for_rotation(feed, &has_moved, error);
	}
	return ok;
}
