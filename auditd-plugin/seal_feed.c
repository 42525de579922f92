// SPDX-License-Identifier: MIT
#include "auditd-plugin/seal_feed.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <string.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "common/base/array.h"
#include "host/audit/seal_finder.h"

#define HINT_DISK "check the disk that holds the audit log"
#define ADDRESS_START "SADDR={ "
#define ADDRESS_BYTES 160U /* the most that auditd shows of an address, with its family */

void feed_open(struct seal_feed *feed, const char *path, const struct ql_seal_text *after,
	       struct feed_listener listener)
{
	snprintf(feed->path, sizeof(feed->path), "%s", path);
	ql_follower_init(&feed->log, feed->path);
	feed->newest = *after;
	feed->listener = listener;
	feed->has_lost_name = false;
}

void feed_close(struct seal_feed *feed)
{
	ql_follower_close(&feed->log);
}

/*
 * The kernel refuses a read lease on a file that is open for writing. Asking that needs no privilege,
 * while a look into auditd's descriptors needs one that would undo the sandbox.
 */
static enum feed_writer writer_of(int fd)
{
	struct statfs disk;

	/* There a refusal only says that the server has not delegated the file. */
	if (fstatfs(fd, &disk) || disk.f_type == NFS_SUPER_MAGIC ||
	    disk.f_type == CIFS_SUPER_MAGIC || disk.f_type == SMB2_SUPER_MAGIC)
		return WRITER_UNKNOWN;
	if (fcntl(fd, F_SETLEASE, F_RDLCK))
		return errno == EAGAIN ? WRITER_PRESENT : WRITER_UNKNOWN;
	(void)fcntl(fd, F_SETLEASE, F_UNLCK);
	return WRITER_NONE;
}

enum feed_writer feed_writer(const struct seal_feed *feed)
{
	return writer_of(feed->log.file);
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
		feed->listener.receive(feed->listener.context, feed->batch, count);
	return true;
}

static bool starts_with(const char *text, const char *end, const char *start)
{
	return (size_t)(end - text) >= strlen(start) && memcmp(text, start, strlen(start)) == 0;
}

static const char *behind_node(const char *line, const char *end)
{
	const char *space =
		starts_with(line, end, "node=") ? memchr(line, ' ', (size_t)(end - line)) : NULL;

	return space ? space + 1 : line;
}

/*
 * auditd shows a socket's address with its line feeds, so any user can make a line that poses as
 * DAEMON_RESUME, and have a loss stated that never was. No address is long enough to pose as a seal.
 */
static bool may_be_address(const struct seal_feed *feed, const char *line)
{
	const size_t reach = QL_MIN((size_t)(line - feed->buffer), ADDRESS_BYTES);

	return memmem(line - reach, reach, ADDRESS_START, strlen(ADDRESS_START));
}

/* This runs for every record on the host, so most lines must leave it after a comparison or two. */
static bool take_line(struct seal_feed *feed, const char *line, size_t length,
		      struct ql_error *error)
{
	struct feed_seal *seal = &feed->batch[feed->count];
	const char *const end = line + length, *const type = behind_node(line, end);

	if (starts_with(type, end, "type=DAEMON_RESUME ") && !may_be_address(feed, line))
		feed->listener.sees_resumption(feed->listener.context);
	if ((!starts_with(type, end, "type=KER") && !starts_with(type, end, "type=UNK")) ||
	    !ql_seal_from_line(line, length, &seal->text, &seal->fields))
		return true;
	feed->listener.sees_seal(feed->listener.context, &seal->fields);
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
	feed->in_long_line = feed->is_named_on_disk = feed->has_lost_name = false;
	feed->next_size = -1;
}

/*
 * Opens the file that holds the newest seal, and sets *at behind that. If none does, the oldest file,
 * from its start. -1 with errno set.
 */
static int open_behind_newest(const struct seal_feed *feed, const struct ql_rotated *set, off_t *at)
{
	const struct ql_rotated_file *oldest = NULL;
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
		oldest = member;
	}
	*at = 0;
	errno = ENOENT;
	return oldest ? ql_rotated_open(oldest) : -1;
}

/* Finds the feed's place by its newest seal. If there is no file just now, nothing changes. */
static bool find_place(struct seal_feed *feed, bool *has_moved, struct ql_error *error)
{
	struct ql_rotated set;
	bool ok = ql_rotated_list(&set, feed->path, "", error) || errno == ENOENT;
	off_t at = 0;
	const int fd = ok ? open_behind_newest(feed, &set, &at) : -1;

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

/* The writer that holds our file is not auditd, if the next file grows and ours does not. */
static bool only_next_grows(struct seal_feed *feed)
{
	struct stat next = { .st_size = -1 };
	bool grows;

	(void)fstat(feed->log.next, &next);
	grows = feed->next_size >= 0 && next.st_size > feed->next_size &&
		feed->log.position == feed->position_at_last_look;
	feed->next_size = next.st_size;
	feed->position_at_last_look = feed->log.position;
	return grows && writer_of(feed->log.next) == WRITER_PRESENT;
}

static bool auditd_has_left(struct seal_feed *feed)
{
	if (feed->has_lost_name)
		return !feed->log.is_unlisted && only_next_grows(feed);
	return writer_of(feed->log.next) == WRITER_PRESENT ||
	       ql_follower_next_has_begun(&feed->log);
}

/* At the end of the file. */
static bool look_for_rotation(struct seal_feed *feed, bool *has_moved, struct ql_error *error)
{
	struct ql_follower *log = &feed->log;
	struct stat ours, live = { 0 };

	if (fstat(log->file, &ours))
		return ql_follower_cannot_read(log, error);
	(void)stat(feed->path, &live);
	feed->has_lost_name = !ql_is_same_file(&ours, &live) && feed_writer(feed) == WRITER_PRESENT;
	if (ql_is_same_file(&ours, &live))
		return true;
	/* What took the place of our file may lose it again, so only a rotation's next file is kept. */
	if (log->next >= 0 && log->is_unlisted) {
		close(log->next);
		log->next = -1;
	}
	if (log->next < 0 && !(feed->has_lost_name && !ours.st_nlink) &&
	    !ql_follower_find_next(log, &ours, error))
		return errno == ENOENT;
	if (log->next < 0 || !auditd_has_left(feed))
		return true;
	if (!read_to_the_end(feed, error) || !sync_and_hand_over(feed, error))
		return false;
	/* A file that took the place of ours may be a copy, whose seals have left already. */
	if (log->is_unlisted)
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
