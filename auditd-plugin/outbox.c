// SPDX-License-Identifier: MIT
#include "auditd-plugin/outbox.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/base/array.h"
#include "common/base/file.h"
#include "common/base/system_path.h"
#include "common/core/text.h"

#define FILE_BYTES (1 << 20)
#define FILES_KEPT 64
#define TAIL_SEALS 8 /* the last few lines may be torn */
#define PATH_SIZE (PATH_MAX + 32)

void last_seal_in(const char *path, struct ql_seal_text *seal)
{
	const int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	char text[TAIL_SEALS * sizeof(seal->text)];
	const char *line_end;
	struct ql_seal fields;
	ssize_t size;

	if (fd < 0)
		return;
	size = pread(fd, text, sizeof(text),
		     QL_MAX(0, lseek(fd, 0, SEEK_END) - (off_t)sizeof(text)));
	close(fd);
	for (const char *at = text, *end = text + QL_MAX(size, 0);
	     (line_end = memchr(at, '\n', (size_t)(end - at))); at = line_end + 1)
		if (ql_seal_parse(at, (size_t)(line_end - at), &fields) == QL_SEAL_WELL_FORMED)
			snprintf(seal->text, sizeof(seal->text), "%.*s", (int)(line_end - at), at);
}

void outbox_init(struct outbox *outbox)
{
	ql_system_path(outbox->folder, OUTBOX_FOLDER);
}

static void forget(struct outbox *outbox, size_t size)
{
	outbox->waiting_size -= size;
	memmove(outbox->waiting, outbox->waiting + size, outbox->waiting_size);
}

void outbox_add(struct outbox *outbox, const struct ql_seal_text *seal)
{
	size_t length = strlen(seal->text);

	while (outbox->waiting_size + length + 1 > sizeof(outbox->waiting))
		forget(outbox, strcspn(outbox->waiting, "\n") + 1);
	memcpy(outbox->waiting + outbox->waiting_size, seal->text, length);
	outbox->waiting_size += length;
	outbox->waiting[outbox->waiting_size++] = '\n';
}

static char *path_of(char path[PATH_SIZE], const struct outbox *outbox, uint64_t number)
{
	snprintf(path, PATH_SIZE, "%s/seals-%08" PRIu64 ".log", outbox->folder, number);
	return path;
}

/* 0 for any other name. */
static uint64_t number_of(const char *name)
{
	struct ql_scanner rest = { name, name + strlen(name) };
	uint64_t number;

	if (!ql_scan_string(&rest, "seals-"))
		return 0;
	rest.at += strspn(rest.at, "0");
	if (!ql_scan_number(&rest, UINT32_MAX, &number) || strcmp(rest.at, ".log") != 0)
		return 0;
	return number;
}

static bool find_newest(struct outbox *outbox)
{
	DIR *listing = opendir(outbox->folder);
	const struct dirent *entry;

	if (!listing)
		return errno == ENOENT && (outbox->number = 1);
	for (outbox->number = 1; (entry = readdir(listing));)
		if (number_of(entry->d_name) > outbox->number)
			outbox->number = number_of(entry->d_name);
	closedir(listing);
	return true;
}

void outbox_read_last(struct outbox *outbox, struct ql_seal_text *seal)
{
	char path[PATH_SIZE];

	seal->text[0] = '\0';
	if (!find_newest(outbox))
		return;
	/* A crash may have left the newest file empty. */
	for (uint64_t back = 0; back < 2 && !seal->text[0]; back++)
		last_seal_in(path_of(path, outbox, outbox->number - back), seal);
}

/* Opened anew for each flush, so that it does not matter what else removes a file. */
static int open_newest(struct outbox *outbox, char path[PATH_SIZE])
{
	struct stat status;

	path_of(path, outbox, 1);
	if (!outbox->number && !find_newest(outbox))
		return -1;
	if (!stat(path_of(path, outbox, outbox->number), &status) && status.st_size >= FILE_BYTES) {
		if (++outbox->number > FILES_KEPT)
			unlink(path_of(path, outbox, outbox->number - FILES_KEPT));
		path_of(path, outbox, outbox->number);
	}
	(void)ql_make_parent(path); /* if this fails, so does the next step */
	return open(path, O_RDWR | O_APPEND | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0644);
}

/* A crash or a full disk may have torn the last line. */
static bool end_last_line(int fd, const char *path)
{
	off_t size = lseek(fd, 0, SEEK_END);
	char last;

	if (size == 0)
		return ql_sync_parent(path);
	return pread(fd, &last, 1, size - 1) == 1 && (last == '\n' || ql_write_all(fd, "\n", 1));
}

/* A seal that was torn is written again whole, and those before it are not repeated. */
static bool write_waiting(struct outbox *outbox, int fd)
{
	while (outbox->waiting_size) {
		size_t size = strcspn(outbox->waiting, "\n") + 1;

		if (!ql_write_all(fd, outbox->waiting, size))
			return false;
		forget(outbox, size);
	}
	return true;
}

bool outbox_flush(struct outbox *outbox, struct ql_error *error)
{
	char path[PATH_SIZE];
	bool ok;
	int fd;

	if (!outbox->waiting_size)
		return true;
	fd = open_newest(outbox, path);
	ok = (fd >= 0 && end_last_line(fd, path) && write_waiting(outbox, fd) && !fdatasync(fd)) ||
	     ql_fail(error, "check its free space; seals wait in memory meanwhile",
		     "cannot write %s: %m", path);
	if (fd >= 0)
		close(fd);
	return ok;
}
