// SPDX-License-Identifier: MIT
#include "verifier/fleet/collect/folder.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stddef.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <time.h>
#include <unistd.h>

#include "common/base/array.h"
#include "common/base/deadline.h"
#include "common/base/file.h"
#include "verifier/audit/enrichment.h"

/* Whether the line holds a socket's address, and the text after it stops short of its end. */
static bool is_unfinished(const char *start, const char *feed, const char *end)
{
	const char *mark = memchr(start, QL_ENRICHMENT_MARK, (size_t)(feed - start));
	const struct ql_slice rest = { (const uint8_t *)feed + 1, (size_t)(end - feed) - 1 };
	struct ql_line line;
	struct ql_seal seal;

	if (!mark)
		return false;
	ql_line_parse((const uint8_t *)start, (size_t)(mark - start), &line, &seal);
	return ql_line_can_be_signed(line.kind) &&
	       ql_may_continue(line.record.type, (const uint8_t *)mark, (const uint8_t *)feed) &&
	       ql_continuation_find(&line.record, (size_t)(feed - start), rest, false).is_undecided;
}

static const char *unfinished_record(const char *text, const char *end)
{
	for (const char *feed; (feed = memchr(text, '\n', (size_t)(end - text))); text = feed + 1)
		if (is_unfinished(text, feed, end))
			return text;
	return NULL;
}

/*
 * A record of several lines verifies only if one piece holds them all. text is the end of some
 * whole lines. Returns its size without a record that lacks lines.
 */
static size_t whole_records(const char *text, size_t size)
{
	const char *start;

	/* A path can hold what looks like such a record, and then the real one must go as well. */
	while ((start = unfinished_record(text, text + size)))
		size = (size_t)(start - text);
	return size;
}

#define PIECE "audit.log-"
#define INCOMING ".incoming-"
#define POSITION_START "quicklog-position-v1 "
#define JOINS "joins "
#define NAME_SIZE 64
#define DAY_SECONDS 86400
#define PIECES_MAX 99999999 /* with more digits, names would no longer sort */
#define RESERVE_MAX (1ULL << 30)
#define RESERVE_SHARE 20

#define HINT_WRITE "check that the archive is writable and has free space"
#define HINT_NEW_FOLDER "collect into another --archive, or move this folder away"

static char *numbered(char name[NAME_SIZE], const char *prefix, uint64_t number)
{
	snprintf(name, NAME_SIZE, "%s%08" PRIu64, prefix, number);
	return name;
}

static bool cannot_write(const struct ql_folder *folder, struct ql_error *error)
{
	return ql_fail(error, HINT_WRITE, "cannot write in %s: %m", folder->path);
}

static bool exists(const struct ql_folder *folder, const char *prefix, uint64_t number)
{
	char name[NAME_SIZE];
	struct stat status;

	return !fstatat(folder->fd, numbered(name, prefix, number), &status, AT_SYMLINK_NOFOLLOW);
}

static int is_log(const struct dirent *entry)
{
	return strncmp(entry->d_name, "audit", 5) == 0;
}

/* With no position, the host would send all that it has, and the folder hold it twice. */
static bool holds_no_log(const struct ql_folder *folder, struct ql_error *error)
{
	struct dirent **logs;
	int count = scandir(folder->path, &logs, is_log, NULL);

	if (count < 0)
		return ql_fail(error, HINT_WRITE, "cannot list %s: %m", folder->path);
	for (int i = 0; i < count; i++)
		free(logs[i]);
	free(logs);
	return !count || ql_fail(error, HINT_NEW_FOLDER,
				 "%s holds logs, but no `position` file that says where they end",
				 folder->path);
}

static void read_join(struct ql_folder *folder, const char *rest)
{
	struct ql_scanner line = { rest + strspn(rest, "\r\n"), rest + strlen(rest) };

	if (ql_scan_string(&line, JOINS))
		ql_scan_number(&line, QL_OFFSET_MAX, &folder->joins_at);
}

static bool read_position(struct ql_folder *folder, struct ql_error *error)
{
	char path[PATH_MAX], text[2 * QL_POSITION_SIZE];
	struct ql_scanner line = { text, text };

	if (!ql_path_join(path, folder->path, "position") ||
	    !ql_file_read_text(path, text, sizeof(text)))
		return errno == ENOENT ? holds_no_log(folder, error) :
					 ql_fail(error, HINT_WRITE, "cannot read %s: %m", path);
	line.end += strcspn(text, "\r\n");
	read_join(folder, line.end);
	if (ql_scan_string(&line, POSITION_START) &&
	    ql_scan_number(&line, PIECES_MAX, &folder->pieces) && ql_scan_string(&line, " ") &&
	    ql_scan_position(&line, &folder->position) && line.at == line.end)
		return true;
	return ql_fail(error, HINT_NEW_FOLDER, "%s is damaged, or from a newer version", path);
}

static bool write_position(const struct ql_folder *folder, struct ql_error *error)
{
	char path[PATH_MAX], text[2 * QL_POSITION_SIZE], field[QL_POSITION_SIZE];
	int length = snprintf(text, sizeof(text), POSITION_START "%" PRIu64 " %s\n", folder->pieces,
			      ql_position_format(field, &folder->position));

	if (folder->joins_at)
		length += snprintf(text + length, sizeof(text) - (size_t)length,
				   JOINS "%" PRIu64 "\n", folder->joins_at);
	if (!ql_path_join(path, folder->path, "position"))
		return cannot_write(folder, error);
	return ql_file_replace(path, text, (size_t)length, 0640, error);
}

/* Gives the piece that the position counts its name, unless it has it. */
static bool publish(const struct ql_folder *folder, struct ql_error *error)
{
	char from[NAME_SIZE], to[NAME_SIZE];

	if (!exists(folder, INCOMING, folder->pieces) || exists(folder, PIECE, folder->pieces))
		return true;
	return (!renameat(folder->fd, numbered(from, INCOMING, folder->pieces), folder->fd,
			  numbered(to, PIECE, folder->pieces)) &&
		!fsync(folder->fd)) ||
	       cannot_write(folder, error);
}

static char *joining_name(char name[NAME_SIZE], const struct ql_folder *folder)
{
	snprintf(name, NAME_SIZE, INCOMING "%08" PRIu64 "+%" PRIu64, folder->pieces,
		 folder->joins_at);
	return name;
}

/* A piece is read-only, also to its owner. Returns -1 if it cannot be added to. */
static int open_last_piece(const struct ql_folder *folder)
{
	char name[NAME_SIZE];
	int fd = -1, reader = openat(folder->fd, numbered(name, PIECE, folder->pieces),
				     O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
	struct stat status;

	if (reader < 0)
		return -1;
	if (!fstat(reader, &status) && S_ISREG(status.st_mode) &&
	    !fchmod(reader, status.st_mode | S_IWUSR)) {
		fd = openat(folder->fd, name, O_WRONLY | O_NOFOLLOW | O_CLOEXEC);
		fchmod(reader, status.st_mode);
	}
	close(reader);
	return fd;
}

static bool copy_to(int from, int to, off_t offset)
{
	char buffer[QL_DATA_MAX];
	ssize_t size = 0;
	bool ok = lseek(to, offset, SEEK_SET) == offset;

	while (ok && (size = read(from, buffer, sizeof(buffer))) > 0)
		ok = ql_write_all(to, buffer, (size_t)size);
	return ok && !size && !fsync(to);
}

/* The bytes go to the place that the position names, so doing it again after a kill does no harm. */
static bool finish_join(const struct ql_folder *folder, struct ql_error *error)
{
	char name[NAME_SIZE];
	int piece, from = openat(folder->fd, joining_name(name, folder), O_RDONLY | O_CLOEXEC);
	bool ok;

	if (from < 0)
		return errno == ENOENT || cannot_write(folder, error);
	piece = open_last_piece(folder);
	ok = (piece >= 0 && copy_to(from, piece, (off_t)folder->joins_at) &&
	      !unlinkat(folder->fd, name, 0)) ||
	     ql_fail(error, "put that piece back as it was, or make room",
		     "cannot add %s/%s to its piece: %m", folder->path, name);
	close(from);
	if (piece >= 0)
		close(piece);
	return ok;
}

/*
 * The size of the last piece if the incoming bytes may follow there, else 0. Only today's is added
 * to: an older one may be being compressed, or moved away.
 */
static uint64_t place_to_join(const struct ql_folder *folder)
{
	struct stat status;
	bool may_join;
	int piece;

	if (!folder->joins || !folder->start || folder->start != folder->position.offset)
		return 0;
	piece = open_last_piece(folder);
	if (piece < 0)
		return 0;
	may_join = !fstat(piece, &status) && status.st_nlink == 1 &&
		   status.st_mtime / DAY_SECONDS == time(NULL) / DAY_SECONDS;
	close(piece);
	return may_join ? (uint64_t)status.st_size : 0;
}

static void drop_incoming(struct ql_folder *folder)
{
	char name[NAME_SIZE];

	if (folder->incoming >= 0)
		close(folder->incoming);
	folder->incoming = -1;
	unlinkat(folder->fd, numbered(name, INCOMING, folder->pieces + 1), 0);
}

static bool make_and_lock(struct ql_folder *folder, uint64_t wait_seconds, struct ql_error *error)
{
	struct ql_patience patience = ql_patience_for(wait_seconds);
	int fault;

	if (!ql_make_parent(folder->path))
		return cannot_write(folder, error);
	folder->is_new = mkdir(folder->path, 0750) == 0;
	if (folder->is_new ? !ql_sync_parent(folder->path) : errno != EEXIST)
		return cannot_write(folder, error);
	folder->fd = open(folder->path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (folder->fd < 0)
		return cannot_write(folder, error);
	do
		fault = flock(folder->fd, LOCK_EX | LOCK_NB) ? errno : 0;
	while (fault == EWOULDBLOCK && ql_patience_pause(&patience));
	if (!fault)
		return true;
	folder->is_new = false;
	if (fault == EWOULDBLOCK)
		return ql_fail(error, "wait for it to end",
			       "another `quicklog collect` is writing to %s", folder->path);
	return ql_fail(error, "keep the archive on a file system that has flock",
		       "cannot lock %s: %m", folder->path);
}

bool ql_folder_open(struct ql_folder *folder, const char *archive, const char *name,
		    uint64_t wait_seconds, struct ql_error *error)
{
	*folder = (struct ql_folder){ .fd = -1, .incoming = -1 };
	if (!ql_path_join(folder->path, archive, name))
		return cannot_write(folder, error);
	return make_and_lock(folder, wait_seconds, error) && read_position(folder, error) &&
	       (folder->joins_at ? finish_join : publish)(folder, error);
}

void ql_folder_close(struct ql_folder *folder)
{
	if (folder->incoming >= 0)
		close(folder->incoming);
	/* Only if it is empty: a host that was never reached has no folder. */
	if (folder->is_new)
		rmdir(folder->path);
	if (folder->fd >= 0)
		close(folder->fd);
}

bool ql_folder_has_room(const struct ql_folder *folder, size_t size)
{
	struct statvfs disk;
	uint64_t reserve;

	if (fstatvfs(folder->fd, &disk))
		return true;
	reserve = QL_MIN((uint64_t)disk.f_blocks * disk.f_frsize / RESERVE_SHARE, RESERVE_MAX);
	/* Some network file systems tell no size. */
	return !disk.f_blocks || (uint64_t)disk.f_bavail * disk.f_frsize >= reserve + size;
}

bool ql_piece_begin(struct ql_folder *folder, uint64_t start, struct ql_error *error)
{
	char name[NAME_SIZE];

	if (folder->pieces == PIECES_MAX)
		return ql_fail(error, HINT_NEW_FOLDER, "%s has too many pieces", folder->path);
	if (exists(folder, PIECE, folder->pieces + 1))
		return ql_fail(error, HINT_NEW_FOLDER,
			       "%s/%s exists, and is newer than the `position` file beside it",
			       folder->path, numbered(name, PIECE, folder->pieces + 1));
	/* A killed run may have left one, which the position does not count. */
	drop_incoming(folder);
	folder->start = start;
	folder->size = folder->whole_lines = 0;
	folder->incoming = openat(folder->fd, numbered(name, INCOMING, folder->pieces + 1),
				  O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0440);
	return folder->incoming >= 0 || cannot_write(folder, error);
}

bool ql_piece_add(struct ql_folder *folder, const char *data, size_t size, struct ql_error *error)
{
	const char *line_end = memrchr(data, '\n', size);

	if (!ql_write_all(folder->incoming, data, size))
		return cannot_write(folder, error);
	if (line_end)
		folder->whole_lines = folder->size + (size_t)(line_end - data) + 1;
	folder->size += size;
	return true;
}

bool ql_piece_whole_records(const struct ql_folder *folder, uint64_t *size, struct ql_error *error)
{
	char tail[QL_AUDITD_RECORD_MAX + 1];
	size_t length = QL_MIN(folder->whole_lines, sizeof(tail));
	uint64_t start = folder->whole_lines - length;

	if (pread(folder->incoming, tail, length, (off_t)start) != (ssize_t)length)
		return cannot_write(folder, error);
	*size = start + whole_records(tail, length);
	return true;
}

/*
 * Replacing the position is the commit. Before it, the host sends these bytes again; after it,
 * any later run finishes the rename or the join.
 */
bool ql_piece_keep(struct ql_folder *folder, uint64_t size, struct ql_error *error)
{
	size_t length = QL_MIN(size, QL_TAIL_MAX);
	char from[NAME_SIZE], to[NAME_SIZE];

	if (!size) {
		drop_incoming(folder);
		return true;
	}
	folder->joins_at = place_to_join(folder);
	if (ftruncate(folder->incoming, (off_t)size) || fsync(folder->incoming) ||
	    pread(folder->incoming, folder->tail, length, (off_t)(size - length)) !=
		    (ssize_t)length ||
	    (folder->joins_at && renameat(folder->fd, numbered(from, INCOMING, folder->pieces + 1),
					  folder->fd, joining_name(to, folder))) ||
	    fsync(folder->fd)) {
		cannot_write(folder, error);
		drop_incoming(folder);
		return false;
	}
	close(folder->incoming);
	folder->incoming = -1;
	folder->position = ql_position_after(folder->start + size, folder->tail, length);
	folder->pieces += !folder->joins_at;
	return write_position(folder, error) &&
	       (folder->joins_at ? finish_join : publish)(folder, error);
}
