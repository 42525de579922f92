// SPDX-License-Identifier: MIT
#include "host/audit/audit_log.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#include "common/base/deadline.h"
#include "common/base/file.h"
#include "host/audit/auditd_config.h"

#define CHUNK_BYTES 65536
#define SEARCH_BYTES (256L << 20)
#define GENERATIONS 32
#define OLDER_SEALS 2 /* after which the search ends; one alone may have been overtaken */

#define HINT_DISK "check the disk that holds the audit log"

/* Goes from the newest line backwards, so that its cost does not grow with the log. */
struct search {
	const struct ql_seal_text *seals;
	bool *found;
	size_t count;
	size_t missing;
	struct ql_seal oldest;
	unsigned int older_seals;
	off_t budget;
};

void ql_audit_log_init(struct ql_audit_log *log, const char *path)
{
	struct ql_auditd_config config;

	ql_auditd_config_read(&config);
	*log = (struct ql_audit_log){ .is_written = path || config.writes_logs };
	snprintf(log->path, sizeof(log->path), "%s", path ? path : config.log_file);
}

static bool is_older(const struct ql_seal *seal, const struct ql_seal *than)
{
	if (memcmp(seal->label.id, than->label.id, sizeof(seal->label.id)) != 0)
		return false;
	if (seal->label.stream != than->label.stream)
		return seal->label.stream < than->label.stream;
	return seal->segment < than->segment;
}

static void search_line(struct search *search, const char *line, size_t length)
{
	struct ql_seal_text text;
	struct ql_seal seal;

	if (!ql_seal_from_line(line, length, &text, &seal))
		return;
	search->older_seals += is_older(&seal, &search->oldest);
	for (size_t i = 0; i < search->count; i++) {
		if (!search->found[i] && strcmp(text.text, search->seals[i].text) == 0) {
			search->found[i] = true;
			search->missing--;
		}
	}
}

/* A last line without its line end may be torn, and does not count. */
static void search_lines(struct search *search, const char *at, const char *end)
{
	const char *line_end;

	for (; (line_end = memchr(at, '\n', (size_t)(end - at))); at = line_end + 1)
		search_line(search, at, (size_t)(line_end - at));
}

static bool is_over(const struct search *search)
{
	return !search->missing || search->older_seals >= OLDER_SEALS || search->budget <= 0;
}

static bool search_file(struct search *search, int fd, off_t end)
{
	char chunk[CHUNK_BYTES];

	while (end > 0 && !is_over(search)) {
		off_t start = end > CHUNK_BYTES ? end - CHUNK_BYTES : 0;
		ssize_t size = pread(fd, chunk, (size_t)(end - start), start);
		const char *first = chunk;

		if (size < 0)
			return false;
		/* The first line may be partial: leave it to the next chunk, unless it fills this one. */
		if (start > 0) {
			first = size > 1 ? memchr(chunk, '\n', (size_t)size - 1) : NULL;
			first = first ? first + 1 : NULL;
		}
		if (first)
			search_lines(search, first, chunk + size);
		search->budget -= end - start;
		end = first ? start + (first - chunk) : start;
	}
	return true;
}

/* The log's files, newest first. Rotation only raises numbers, so this order misses no file. */
struct generations {
	const char *path;
	int next;
	int fd;
	struct stat status;
	int failure;
};

static bool next_generation(struct generations *files)
{
	char path[PATH_MAX + 16];

	if (files->fd >= 0)
		close(files->fd);
	files->fd = -1;
	/* In the middle of a rotation, one name is missing. */
	for (int tries = 0; tries < 2 && files->fd < 0 && files->next < GENERATIONS; tries++) {
		snprintf(path, sizeof(path), "%s.%d", files->path, files->next);
		files->fd = open(files->next++ ? path : files->path, O_RDONLY | O_CLOEXEC);
		if ((files->fd < 0 && errno != ENOENT) ||
		    (files->fd >= 0 && fstat(files->fd, &files->status)))
			files->failure = errno;
	}
	return files->fd >= 0 && !files->failure;
}

/* False, with errno set, if anything failed. */
static bool end_generations(struct generations *files)
{
	if (files->fd >= 0)
		close(files->fd);
	errno = files->failure;
	return !files->failure;
}

static bool search_log(const struct ql_audit_log *log, struct search *search)
{
	struct generations files = { .path = log->path, .fd = -1 };

	while (!files.failure && !is_over(search) && next_generation(&files))
		if (!search_file(search, files.fd, files.status.st_size))
			files.failure = errno;
	return end_generations(&files);
}

static bool is_unchanged(const struct stat *a, const struct stat *b)
{
	return ql_is_same_file(a, b) && a->st_size == b->st_size &&
	       a->st_mtim.tv_sec == b->st_mtim.tv_sec && a->st_mtim.tv_nsec == b->st_mtim.tv_nsec;
}

/* auditd syncs neither a file that it rotates, which may hold the seal's records, nor the folder. */
static bool sync_log(struct ql_audit_log *log)
{
	struct generations files = { .path = log->path, .fd = -1 };
	struct stat newest_rotated = { 0 };
	ino_t live = 0;

	while (!files.failure && next_generation(&files) &&
	       !is_unchanged(&files.status, &log->synced_rotated)) {
		if (fdatasync(files.fd))
			files.failure = errno;
		if (files.next == 1)
			live = files.status.st_ino;
		else if (!newest_rotated.st_ino)
			newest_rotated = files.status;
	}
	if (!end_generations(&files))
		return false;
	if ((newest_rotated.st_ino || live != log->named_live) && !ql_sync_parent(log->path))
		return false;
	log->named_live = live;
	if (newest_rotated.st_ino)
		log->synced_rotated = newest_rotated;
	return true;
}

bool ql_audit_log_confirm(struct ql_audit_log *log, const struct ql_seal_text *seals, size_t count,
			  bool *found, struct ql_error *error)
{
	struct search search = {
		.seals = seals,
		.found = found,
		.count = count,
		.missing = count,
		.budget = SEARCH_BYTES,
	};

	memset(found, 0, count * sizeof(*found));
	if (!log->is_written)
		return ql_fail(error, "set write_logs = yes in " QL_AUDITD_CONFIG,
			       "auditd writes no log on this host");
	ql_seal_parse(seals[0].text, strlen(seals[0].text), &search.oldest);
	if (!search_log(log, &search))
		ql_error_set(error, errno == EACCES ? "run this as root" : HINT_DISK,
			     "cannot read %s or its rotated files: %m", log->path);
	else if (search.missing < count && !sync_log(log))
		ql_error_set(error, HINT_DISK, "cannot sync %s: %m", log->path);
	else
		return true;
	memset(found, 0, count * sizeof(*found));
	return false;
}

bool ql_audit_log_await(struct ql_audit_log *log, const struct ql_seal_text *seal, uint64_t seconds,
			struct ql_error *error)
{
	struct ql_patience patience = ql_patience_for(seconds);
	bool found;

	do {
		if (!ql_audit_log_confirm(log, seal, 1, &found, error))
			return false;
		if (found)
			return true;
	} while (ql_patience_pause(&patience));
	return ql_fail(
		error,
		"check that auditd is running and its disk is not full (`quicklog status`). A copy of the log that lacks this seal will verify as truncated against it",
		"the kernel queued the seal, but it is not in %s after %" PRIu64 " s", log->path,
		seconds);
}
