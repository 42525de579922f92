// SPDX-License-Identifier: MIT
#include "common/base/append_file.h"

#include <endian.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "common/base/deadline.h"
#include "common/base/file.h"

#define CREATION_GRACE_MS 250
#define END_ATTRIBUTE "user.quicklog.end"
#define HINT_DISK "check the disk and its free space"

static bool open_path(struct ql_output *output, struct ql_error *error)
{
	/* O_NONBLOCK, so that a FIFO is refused and not waited for. */
	int fd = open(output->path, O_RDWR | O_APPEND | O_CREAT | O_CLOEXEC | O_NOCTTY | O_NONBLOCK,
		      0640);
	struct stat status;

	if (fd < 0)
		return ql_fail(error, "let this user read and write it, and create files beside it",
			       "cannot open %s: %m", output->path);
	if (fstat(fd, &status) || !S_ISREG(status.st_mode)) {
		close(fd);
		return ql_fail(error, "name a regular file", "%s cannot hold a log", output->path);
	}
	/* This fails in a folder that the user may not list, where others made the file. */
	(void)ql_sync_parent(output->path);
	ql_output_close(output);
	output->fd = fd;
	output->device = status.st_dev;
	output->inode = status.st_ino;
	output->end = (uint64_t)status.st_size;
	output->reserved = 0;
	return true;
}

bool ql_output_open(struct ql_output *output, const char *path, const char *suffix,
		    struct ql_error *error)
{
	output->fd = -1;
	if (snprintf(output->path, sizeof(output->path), "%s%s", path, suffix) >= PATH_MAX)
		return ql_fail(error, "choose a shorter one", "the log's path is too long");
	return open_path(output, error);
}

/* logrotate renames and then creates. If the file exists by then, it moves that one aside too. */
bool ql_output_reopen(struct ql_output *output, struct ql_error *error)
{
	struct ql_patience patience = ql_patience_for(0);

	patience.deadline_ms += CREATION_GRACE_MS;
	while (faccessat(AT_FDCWD, output->path, R_OK | W_OK, AT_EACCESS) &&
	       ql_patience_pause(&patience))
		continue;
	return open_path(output, error);
}

void ql_output_close(struct ql_output *output)
{
	if (output->fd >= 0)
		close(output->fd);
	output->fd = -1;
}

enum ql_output_change ql_output_look(const struct ql_output *output, uint64_t *size)
{
	struct stat status;

	*size = output->end;
	/* A process that has lost its right to look, or has left the tree, keeps its file. */
	if (stat(output->path, &status))
		return errno == ENOENT ? QL_OUTPUT_GONE : QL_OUTPUT_UNCHANGED;
	*size = (uint64_t)status.st_size;
	if (status.st_dev != output->device || status.st_ino != output->inode)
		return QL_OUTPUT_REPLACED;
	if (*size == output->end)
		return QL_OUTPUT_UNCHANGED;
	return *size > output->end ? QL_OUTPUT_GREW : QL_OUTPUT_SHRANK;
}

uint64_t ql_output_size(const struct ql_output *output)
{
	struct stat status;

	return fstat(output->fd, &status) ? output->end : (uint64_t)status.st_size;
}

void ql_output_note_end(const struct ql_output *output)
{
	uint64_t end = htole64(output->end);

	(void)fsetxattr(output->fd, END_ATTRIBUTE, &end, sizeof(end), 0);
}

bool ql_output_ends_before_note(const struct ql_output *output)
{
	uint64_t end;

	return fgetxattr(output->fd, END_ATTRIBUTE, &end, sizeof(end)) == sizeof(end) &&
	       output->end < le64toh(end);
}

bool ql_output_ends_mid_line(const struct ql_output *output)
{
	char last = '\n';

	if (output->end)
		(void)!pread(output->fd, &last, 1, (off_t)output->end - 1);
	return last != '\n';
}

static bool allocate(struct ql_output *output, uint64_t start, uint64_t size)
{
	struct rlimit limit;

	if (!getrlimit(RLIMIT_FSIZE, &limit) && start + size > limit.rlim_cur) {
		errno = EFBIG;
		return false;
	}
	if (fallocate(output->fd, FALLOC_FL_KEEP_SIZE, (off_t)start, (off_t)size) &&
	    (errno == ENOSPC || errno == EDQUOT))
		return false;
	output->reserved = start + size;
	return true;
}

bool ql_output_reserve(struct ql_output *output, uint64_t start, uint64_t size, uint64_t step)
{
	return start + size <= output->reserved || allocate(output, start, size + step) ||
	       allocate(output, start, size);
}

size_t ql_output_write(const struct ql_output *output, const void *bytes, size_t size,
		       struct ql_error *error)
{
	size_t done = 0;
	ssize_t count = 1;

	while (done < size && count > 0) {
		count = TEMP_FAILURE_RETRY(
			write(output->fd, (const char *)bytes + done, size - done));
		done += count > 0 ? (size_t)count : 0;
	}
	if (done < size)
		ql_error_set(error, HINT_DISK, "cannot write %s: %m", output->path);
	return done;
}

uint64_t ql_output_position(const struct ql_output *output)
{
	return (uint64_t)lseek(output->fd, 0, SEEK_CUR);
}

bool ql_output_take_back(const struct ql_output *output, size_t size)
{
	uint64_t position = ql_output_position(output);
	struct stat status;

	return size <= position && fstat(output->fd, &status) == 0 &&
	       (uint64_t)status.st_size == position &&
	       ftruncate(output->fd, (off_t)(position - size)) == 0;
}

/* Without the flags that wait, this leaves a failure for the sync to report. */
void ql_output_start_sync(const struct ql_output *output)
{
	(void)sync_file_range(output->fd, 0, 0, SYNC_FILE_RANGE_WRITE);
}

bool ql_output_sync(const struct ql_output *output, struct ql_error *error)
{
	return fdatasync(output->fd) == 0 ||
	       ql_fail(error, HINT_DISK, "cannot sync %s: %m", output->path);
}
