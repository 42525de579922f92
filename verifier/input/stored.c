// SPDX-License-Identifier: MIT
#include "verifier/input/stored.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/base/array.h"

bool ql_source_cannot(struct ql_error *error, const char *verb, const char *path)
{
	const char *hint = "check the path and the disk";

	if (errno == EACCES)
		hint = "run as a user who may read it, or verify a copy";
	else if (errno == EMFILE)
		hint = "raise `ulimit -n`";
	return ql_fail(error, hint, "cannot %s %s: %m", verb, path);
}

/* Such as /dev/zero. /dev/null is an empty file, and a terminal ends when its user says so. */
static bool is_endless_device(int fd, const struct stat *status)
{
	struct stat null;

	return S_ISCHR(status->st_mode) && !isatty(fd) &&
	       (stat("/dev/null", &null) || null.st_rdev != status->st_rdev);
}

bool ql_source_open(struct ql_file *file, const char *path, struct ql_error *error)
{
	struct stat status;
	off_t start;

	*file = (struct ql_file){ .path = strdup(path), .fd = -1 };
	if (file->path && strcmp(path, "-") == 0)
		file->fd = fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0);
	else if (file->path)
		file->fd = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
	if (file->fd < 0 || fstat(file->fd, &status)) {
		ql_source_cannot(error, "open", path);
		ql_source_close(file);
		return false;
	}
	if (is_endless_device(file->fd, &status)) {
		ql_source_close(file);
		return ql_fail(error, "name a file, a pipe or a directory of logs",
			       "%s is a device", path);
	}
	start = S_ISREG(status.st_mode) ? lseek(file->fd, 0, SEEK_CUR) : -1;
	file->seekable = start >= 0;
	file->start = file->seekable ? (uint64_t)start : 0;
	file->device = status.st_dev;
	file->inode = status.st_ino;
	ql_source_measure(file);
	return true;
}

void ql_source_park(struct ql_file *file)
{
	if (!file->seekable || file->is_spooled || strcmp(file->path, "-") == 0)
		return;
	close(file->fd);
	file->fd = -1;
	file->is_parked = true;
}

/* Returns the descriptor to read from, which is the caller's to close if the file is parked. */
static int fetch(const struct ql_file *file, struct ql_error *error)
{
	int fd = file->is_parked ? open(file->path, O_RDONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK) :
				   file->fd;
	struct stat status;

	if (fd < 0) {
		ql_source_cannot(error, "open", file->path);
	} else if (file->is_parked && (fstat(fd, &status) || status.st_dev != file->device ||
				       status.st_ino != file->inode)) {
		ql_error_set(error, "verify a copy, or raise `ulimit -n`",
			     "%s was renamed while the logs were read", file->path);
		close(fd);
		return -1;
	}
	return fd;
}

int ql_source_duplicate(const struct ql_file *file, struct ql_error *error)
{
	int fd = fetch(file, error);

	if (fd >= 0 && !file->is_parked && (fd = fcntl(fd, F_DUPFD_CLOEXEC, 3)) < 0)
		ql_source_cannot(error, "open", file->path);
	return fd;
}

void ql_source_measure(struct ql_file *file)
{
	struct stat status;

	if (file->seekable && !file->is_spooled && !file->is_parked && !fstat(file->fd, &status))
		file->end = QL_MAX(file->start, (uint64_t)status.st_size) - file->start;
}

void ql_source_close(struct ql_file *file)
{
	int saved = errno;

	if (file->fd >= 0 && !file->is_spooled)
		close(file->fd);
	free(file->path);
	free(file->stem);
	free(file->age);
	*file = (struct ql_file){ .fd = -1 };
	errno = saved;
}

bool ql_source_read_at(const struct ql_file *file, void *data, size_t size, uint64_t offset,
		       struct ql_error *error)
{
	const int fd = size ? fetch(file, error) : -1;
	bool ok = fd >= 0 || !size;

	for (size_t done = 0; ok && done < size;) {
		ssize_t got = pread(fd, (char *)data + done, size - done,
				    (off_t)(file->start + offset + done));

		if (got == 0)
			ok = ql_fail(error, "verify a copy of it", "%s shrank while it was read",
				     file->path);
		else if (got < 0 && errno != EINTR)
			ok = ql_source_cannot(error, "read", file->path);
		done += got > 0 ? (size_t)got : 0;
	}
	if (fd >= 0 && file->is_parked)
		close(fd);
	return ok;
}
