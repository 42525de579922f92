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
#include "host/audit/seal_finder.h"

#define GENERATIONS 32

#define HINT_DISK "check the disk that holds the audit log"

void ql_audit_log_init(struct ql_audit_log *log, const char *path)
{
	struct ql_auditd_config config;

	ql_auditd_config_read(&config);
	*log = (struct ql_audit_log){ .is_written = path || config.writes_logs };
	snprintf(log->path, sizeof(log->path), "%s", path ? path : config.log_file);
	if (strcmp(log->path, config.log_file) == 0)
		ql_auditd_inspect(&log->auditd, log->path);
}

/* The log's files, newest first. Rotation only raises numbers, so this order misses no file. */
struct generations {
	const char *path;
	const char *original; /* comes first, unless it is empty */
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
	files->fd = files->original[0] ? open(files->original, O_RDONLY | O_CLOEXEC) : -1;
	files->original = "";
	if (files->fd >= 0 && fstat(files->fd, &files->status))
		files->failure = errno;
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

static bool search_log(const struct ql_audit_log *log, struct ql_seal_finder *finder)
{
	struct generations files = { .path = log->path,
				     .original = log->auditd.original,
				     .fd = -1 };

	while (!files.failure && finder->state == QL_FINDER_SEARCHING && next_generation(&files))
		if (!ql_seal_finder_search(finder, files.fd, files.status.st_size))
			files.failure = errno;
	return end_generations(&files);
}

/* auditd syncs neither a file that it rotates, which may hold the seal's records, nor the folder. */
static bool sync_log(const struct ql_audit_log *log)
{
	struct generations files = { .path = log->path,
				     .original = log->auditd.original,
				     .fd = -1 };

	while (!files.failure && next_generation(&files))
		if (fdatasync(files.fd))
			files.failure = errno;
	return end_generations(&files) && (ql_sync_parent(log->path) || errno == ENOENT);
}

bool ql_audit_log_await(const struct ql_audit_log *log, const struct ql_seal_text *seal,
			uint64_t seconds, struct ql_error *error)
{
	struct ql_patience patience = ql_patience_for(seconds);
	struct ql_seal_finder finder;

	if (!log->is_written)
		return ql_fail(error, "set write_logs = yes in " QL_AUDITD_CONFIG,
			       "auditd writes no log on this host");
	do {
		ql_seal_finder_init(&finder, seal);
		if (!search_log(log, &finder))
			return ql_fail(error, errno == EACCES ? "run this as root" : HINT_DISK,
				       "cannot read %s or its rotated files: %m", log->path);
		if (finder.state == QL_FINDER_FOUND)
			return sync_log(log) ||
			       ql_fail(error, HINT_DISK, "cannot sync %s: %m", log->path);
	} while (ql_patience_pause(&patience));
	return ql_fail(
		error,
		"check that auditd or `quicklog record` is running and its disk is not full (`quicklog status`). A copy of the log that lacks this seal will verify as truncated against it",
		"the kernel queued the seal, but it is not in %s after %" PRIu64 " s", log->path,
		seconds);
}
