// SPDX-License-Identifier: MIT
#include "host/follow/follower.h"

#include <endian.h>
#include <errno.h>
#include <libgen.h>
#include <string.h>
#include <sys/inotify.h>
#include <unistd.h>

#include "common/base/array.h"
#include "common/base/deadline.h"
#include "host/follow/successor.h"

/* A network file system may send no events, and neither does a file that has left the folder. */
#define WATCHED_MS 500
#define PACKED_TAIL_BYTES 512
#define UNKNOWN SIZE_MAX

void ql_follower_init(struct ql_follower *follower, const char *path)
{
	*follower = (struct ql_follower){
		.path = path,
		.file = -1,
		.next = -1,
		.watch = inotify_init1(IN_NONBLOCK | IN_CLOEXEC),
	};
}

static void close_if_open(int *fd)
{
	if (*fd >= 0)
		close(*fd);
	*fd = -1;
}

void ql_follower_close(struct ql_follower *follower)
{
	close_if_open(&follower->watch);
	close_if_open(&follower->file);
	close_if_open(&follower->next);
}

bool ql_follower_cannot_read(const struct ql_follower *follower, struct ql_error *error)
{
	return ql_fail(error, "check the path, and that this user may read it",
		       "cannot read %s or its rotated files: %m", follower->path);
}

static bool read_tail(const struct ql_follower *follower, uint8_t tail[QL_FOLLOWER_TAIL_BYTES])
{
	const size_t size = follower->tail_size;

	return pread(follower->file, tail, size, (off_t)(follower->position - size)) ==
	       (ssize_t)size;
}

static void take_file(struct ql_follower *follower, int fd, uint64_t at)
{
	close_if_open(&follower->file);
	close_if_open(&follower->next);
	follower->file = fd;
	follower->position = at;
	follower->tail_size = (size_t)QL_MIN(at, QL_FOLLOWER_TAIL_BYTES);
	follower->has_gap = follower->is_unlisted = follower->is_cut = false;
}

bool ql_follower_enter(struct ql_follower *follower, int fd, uint64_t at)
{
	take_file(follower, fd, at);
	return read_tail(follower, follower->tail) && lseek(fd, (off_t)at, SEEK_SET) >= 0;
}

void ql_follower_move_on(struct ql_follower *follower)
{
	const int next = follower->next;

	follower->next = -1;
	take_file(follower, next, 0);
}

static void extend_tail(struct ql_follower *follower, const uint8_t *bytes, size_t count)
{
	const size_t fresh = QL_MIN(count, QL_FOLLOWER_TAIL_BYTES);
	const size_t kept = QL_MIN(follower->tail_size, QL_FOLLOWER_TAIL_BYTES - fresh);

	memmove(follower->tail, follower->tail + follower->tail_size - kept, kept);
	memcpy(follower->tail + kept, bytes + count - fresh, fresh);
	follower->tail_size = kept + fresh;
	follower->position += count;
}

ssize_t ql_follower_accept(struct ql_follower *follower, const void *bytes, ssize_t count)
{
	uint8_t tail[QL_FOLLOWER_TAIL_BYTES];

	if (count < 0)
		return count;
	errno = 0;
	if (!read_tail(follower, tail) || memcmp(tail, follower->tail, follower->tail_size) != 0) {
		follower->is_cut = true;
		return errno ? -1 : 0;
	}
	extend_tail(follower, bytes, (size_t)count);
	follower->is_busy |= count > 0;
	return count;
}

size_t ql_rotated_index(const struct ql_rotated *set, const struct stat *file)
{
	size_t at = 0;

	while (at < set->count && !ql_is_same_file(&set->members[at].status, file))
		at++;
	return at;
}

/* gzip and zip state the size of what they hold in their last bytes. */
static bool states_size(const struct ql_rotated_file *member, off_t size)
{
	const uint32_t stated = htole32((uint32_t)size);
	uint8_t tail[PACKED_TAIL_BYTES];
	const off_t start = QL_MAX(member->status.st_size - (off_t)sizeof(tail), 0);
	const int fd = ql_rotated_open(member);
	const ssize_t got = fd < 0 ? 0 : pread(fd, tail, sizeof(tail), start);

	if (fd >= 0)
		close(fd);
	return size && got > 0 && memmem(tail, (size_t)got, &stated, sizeof(stated));
}

/* logback renames its log to some NAME.tmp, and compresses it from there. */
static bool has_temporary_name(int fd)
{
	char link[sizeof("/proc/self/fd/2147483647")], path[PATH_MAX] = "";
	const char *extension;

	snprintf(link, sizeof(link), "/proc/self/fd/%d", fd);
	extension = readlink(link, path, sizeof(path) - 1) > 0 ? strrchr(path, '.') : NULL;
	return extension && (!strcmp(extension, ".tmp") || !strcmp(extension, ".tmp (deleted)"));
}

/* Not by its last write: the file before ours may have been compressed while ours was written. */
static bool is_made_since(const struct ql_rotated_file *member, struct timespec time)
{
	return member->birth >= ql_milliseconds_of(time);
}

/* The first member that is newer than our file, which a compressor has taken; or UNKNOWN. */
static size_t first_after_packed(const struct ql_follower *follower, const struct ql_rotated *set,
				 const struct stat *ours)
{
	size_t end = set->count - (set->count && set->members[set->count - 1].is_live), since = 0;

	for (size_t at = end; at--;) {
		const struct ql_rotated_file *member = &set->members[at];

		if (!ours->st_nlink && member->is_compressed &&
		    is_made_since(member, ours->st_mtim) && states_size(member, ours->st_size))
			return at + 1;
		since += is_made_since(member, ours->st_ctim);
	}
	return since <= 1 && has_temporary_name(follower->file) ? end : UNKNOWN;
}

bool ql_follower_find_next(struct ql_follower *follower, const struct stat *ours,
			   struct ql_error *error)
{
	struct ql_rotated set;
	bool ok = ql_rotated_list(&set, follower->path, "", error);
	const size_t at = ql_rotated_index(&set, ours);
	const size_t next = at < set.count ? at + 1 : first_after_packed(follower, &set, ours);

	follower->is_unlisted = at == set.count;
	follower->has_gap = next == UNKNOWN;
	if (ok) {
		follower->next =
			follower->has_gap ?
				ql_successor_open(&set, 0, (uint64_t)ours->st_mtime * 1000 + 1000,
						  &follower->has_gap) :
				ql_successor_open(&set, next, 0, &follower->has_gap);
		ok = follower->next >= 0 || errno == ENOENT ||
		     ql_follower_cannot_read(follower, error);
	}
	ql_rotated_free(&set);
	return ok;
}

bool ql_follower_next_has_begun(const struct ql_follower *follower)
{
	struct stat next, live;

	return !fstat(follower->next, &next) &&
	       (next.st_size || (!stat(follower->path, &live) && !ql_is_same_file(&next, &live)));
}

/* The kernel removes the watch at its first event, so the writes after that cost nothing. */
static bool watch_once(const struct ql_follower *follower)
{
	char folder[PATH_MAX];

	snprintf(folder, sizeof(folder), "%s", follower->path);
	return inotify_add_watch(follower->watch, dirname(folder),
				 IN_ONESHOT | IN_MODIFY | IN_CREATE | IN_MOVE | IN_DELETE) >= 0;
}

struct ql_rest ql_follower_rest(struct ql_follower *follower, unsigned int pause_ms)
{
	if (follower->is_busy) {
		follower->is_busy = false;
		return (struct ql_rest){ -1, pause_ms };
	}
	if (follower->is_watching)
		return (struct ql_rest){ follower->watch, WATCHED_MS };
	/* A line may have come just before the watch, so look once more. */
	follower->is_watching = watch_once(follower);
	return (struct ql_rest){ -1, follower->is_watching ? 0 : pause_ms };
}

void ql_follower_wake(struct ql_follower *follower)
{
	char events[4096];

	(void)!read(follower->watch, events, sizeof(events));
	follower->is_watching = false;
	/* The event may be another file's. Watching again at once would tax that file's writer. */
	follower->is_busy = true;
}
