// SPDX-License-Identifier: MIT
#include "common/base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <linux/fs.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

void ql_allow_many_files(void)
{
	struct rlimit files;

	if (!getrlimit(RLIMIT_NOFILE, &files)) {
		files.rlim_cur = files.rlim_max;
		setrlimit(RLIMIT_NOFILE, &files);
	}
}

#define HINT_WRITE "check that the folder exists, is writable and has free space"
#define TEMPORARY_NAMES 100
#define ACL_ATTRIBUTE "system.posix_acl_access"
#define ACL_BYTES_MAX 4096

static bool close_keeping_errno(int fd, bool ok)
{
	int saved = errno;

	if (close(fd) && ok)
		return false;
	errno = saved;
	return ok;
}

bool ql_read_all(int fd, void *data, size_t capacity, size_t *size)
{
	ssize_t count = 1;

	for (*size = 0; count && *size < capacity;) {
		count = read(fd, (char *)data + *size, capacity - *size);
		if (count > 0)
			*size += (size_t)count;
		else if (count < 0 && errno != EINTR)
			return false;
	}
	return true;
}

bool ql_file_read(const char *path, void *data, size_t capacity, size_t *size)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);

	return fd >= 0 && close_keeping_errno(fd, ql_read_all(fd, data, capacity, size));
}

bool ql_file_read_text(const char *path, char *text, size_t capacity)
{
	size_t size = 0;
	bool ok = ql_file_read(path, text, capacity - 1, &size);

	text[ok ? size : 0] = '\0';
	return ok;
}

bool ql_write_all(int fd, const void *data, size_t size)
{
	for (size_t done = 0; done < size;) {
		ssize_t count = write(fd, (const char *)data + done, size - done);

		if (count >= 0)
			done += (size_t)count;
		else if (errno != EINTR)
			return false;
	}
	return true;
}

static bool path_fits(int length)
{
	if (length >= 0 && length < PATH_MAX)
		return true;
	errno = ENAMETOOLONG;
	return false;
}

bool ql_path_join(char out[PATH_MAX], const char *folder, const char *name)
{
	return path_fits(snprintf(out, PATH_MAX, "%s/%s", folder, name));
}

bool ql_sync_parent(const char *path)
{
	char copy[PATH_MAX];
	int fd;

	if (!path_fits(snprintf(copy, sizeof(copy), "%s", path)))
		return false;
	fd = open(dirname(copy), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	/* Neither a write-only folder nor some network file systems can be synced at all. */
	if (fd < 0)
		return errno == EACCES;
	return close_keeping_errno(fd, fsync(fd) == 0 || errno == EINVAL);
}

bool ql_make_parent(const char *path)
{
	char copy[PATH_MAX];
	const char *folder;

	if (!path_fits(snprintf(copy, sizeof(copy), "%s", path)))
		return false;
	folder = dirname(copy);
	return mkdir(folder, 0755) == 0 ? ql_sync_parent(folder) : errno == EEXIST;
}

static void unlink_keeping_errno(const char *path)
{
	int saved = errno;

	unlink(path);
	errno = saved;
}

/* Under an ACL the group's bits are its mask, so they mean the same only with both group and ACL. */
static bool take_access(int fd, const char *path, const struct stat *old)
{
	char acl[ACL_BYTES_MAX];
	ssize_t size = getxattr(path, ACL_ATTRIBUTE, acl, sizeof(acl));
	bool is_alike = size >= 0 || errno == ENODATA || errno == EOPNOTSUPP;

	is_alike &= !fchown(fd, old->st_uid, old->st_gid) || !fchown(fd, (uid_t)-1, old->st_gid);
	if (is_alike && size > 0)
		is_alike = !fsetxattr(fd, ACL_ATTRIBUTE, acl, (size_t)size, 0);
	else
		(void)fremovexattr(fd, ACL_ATTRIBUTE); /* the folder may have handed one down */
	/* A file system such as FAT has one mode for all files. */
	return !fchmod(fd, old->st_mode & ACCESSPERMS & ~(mode_t)(is_alike ? 0 : S_IRWXG)) ||
	       errno == EPERM || errno == EOPNOTSUPP;
}

/* Bytes, or what draws them. Only the second goes through a library's buffer. */
struct content {
	const void *data;
	size_t size;
	ql_draw_fn *draw;
};

static bool write_content(int fd, const struct content *content)
{
	int copy;
	FILE *out;
	bool ok;

	if (!content->draw)
		return ql_write_all(fd, content->data, content->size);
	copy = fcntl(fd, F_DUPFD_CLOEXEC, 0);
	out = copy < 0 ? NULL : fdopen(copy, "w");
	if (!out)
		return copy >= 0 && close_keeping_errno(copy, false);
	content->draw(out, content->data);
	ok = !ferror(out);
	return !fclose(out) && ok;
}

/* If there is a file at model, which may be NULL, the new one is for the same users. */
static bool write_new(const char *path, const struct content *content, mode_t mode,
		      const char *model)
{
	struct stat old;
	bool has_model = model && !stat(model, &old);
	int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, has_model ? 0600 : mode);

	if (fd < 0)
		return false;
	if (close_keeping_errno(fd, (!has_model || take_access(fd, model, &old)) &&
					    write_content(fd, content) && fsync(fd) == 0))
		return true;
	unlink_keeping_errno(path);
	return false;
}

bool ql_file_create(const char *path, const void *data, size_t size, mode_t mode,
		    struct ql_error *error)
{
	if (write_new(path, &(struct content){ data, size, NULL }, mode, NULL) &&
	    ql_sync_parent(path))
		return true;
	if (errno == EEXIST)
		return ql_fail(error, "choose another name, or move that file away",
			       "%s exists, and is never overwritten", path);
	return ql_fail(error, HINT_WRITE, "cannot write %s: %m", path);
}

/* A name may be left over from a process that had this id and was killed. */
static bool write_beside(const char *path, char temporary[PATH_MAX], const struct content *content,
			 mode_t mode)
{
	for (int attempt = 0; attempt < TEMPORARY_NAMES; attempt++) {
		if (!path_fits(
			    snprintf(temporary, PATH_MAX, "%s.%d-%d.tmp", path, getpid(), attempt)))
			return false;
		if (write_new(temporary, content, mode, path))
			return true;
		if (errno != EEXIST)
			break;
	}
	return false;
}

static bool replace(const char *path, const struct content *content, mode_t mode,
		    struct ql_error *error)
{
	char temporary[PATH_MAX];
	char target[PATH_MAX];
	struct stat old;

	/* A rename would put a file in the place of /dev/null or /dev/stdout. */
	if (stat(path, &old) == 0 && !S_ISREG(old.st_mode))
		return ql_fail(error, "give the name of an ordinary file",
			       "cannot replace %s: it is not a regular file", path);
	if (realpath(path, target))
		path = target; /* a symbolic link stays one */
	if (!write_beside(path, temporary, content, mode))
		return ql_fail(error, HINT_WRITE, "cannot write %s: %m", path);
	if (rename(temporary, path)) {
		unlink_keeping_errno(temporary);
		return ql_fail(error, HINT_WRITE, "cannot replace %s: %m", path);
	}
	return ql_sync_parent(path) || ql_fail(error, HINT_WRITE, "cannot sync %s: %m", path);
}

bool ql_file_replace(const char *path, const void *data, size_t size, mode_t mode,
		     struct ql_error *error)
{
	return replace(path, &(struct content){ data, size, NULL }, mode, error);
}

bool ql_file_replace_drawn(const char *path, ql_draw_fn *draw, const void *context, mode_t mode,
			   struct ql_error *error)
{
	return replace(path, &(struct content){ context, 0, draw }, mode, error);
}

static int open_unlinked(const char *folder)
{
	char path[PATH_MAX];
	int fd = open(folder, O_TMPFILE | O_RDWR | O_EXCL | O_CLOEXEC, 0600);

	if (fd >= 0 || !ql_path_join(path, folder, ".quicklog-XXXXXX"))
		return fd;
	fd = mkostemp(path, O_CLOEXEC);
	if (fd >= 0)
		unlink(path);
	return fd;
}

int ql_file_open_unlinked(const char *const *folders)
{
	int fd = -1;

	errno = ENOENT;
	for (size_t i = 0; fd < 0 && folders && folders[i]; i++)
		fd = open_unlinked(folders[i]);
	return fd;
}

/* Btrfs takes this flag while the file is empty; the others refuse it, and need none. */
void ql_ask_for_writes_in_place(int fd)
{
	int flags = 0;

	if (ioctl(fd, FS_IOC_GETFLAGS, &flags) == 0) {
		flags |= FS_NOCOW_FL;
		(void)ioctl(fd, FS_IOC_SETFLAGS, &flags);
	}
}

bool ql_is_same_file(const struct stat *a, const struct stat *b)
{
	return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

bool ql_fill_standard_streams(struct ql_error *error)
{
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
		if (fcntl(fd, F_GETFD) < 0 && open("/dev/null", O_RDONLY) != fd)
			return ql_fail(error, NULL, "cannot open /dev/null: %m");
	return true;
}
