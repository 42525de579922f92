// SPDX-License-Identifier: MIT
/*
 * The mount's peer: `passthrough FOLDER MOUNTPOINT` hands each write to a file of one flat folder,
 * with a single system call. Options and loop are the mount's own.
 */
#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "host/mount/session.h"

static int folder;

/* A file's number is its descriptor, which stays open. No descriptor of ours is 1. */
static int fd_of(fuse_ino_t number)
{
	return number == FUSE_ROOT_ID ? folder : (int)number;
}

static void find(fuse_req_t request, const char *name, int flags, struct fuse_file_info *info)
{
	int fd = openat(folder, name, O_RDWR | O_APPEND | O_CLOEXEC | flags, 0644);
	struct fuse_entry_param entry = { .ino = (fuse_ino_t)fd,
					  .attr_timeout = SESSION_CACHE_SECONDS,
					  .entry_timeout = SESSION_CACHE_SECONDS };

	if (fd < 0 || fstat(fd, &entry.attr))
		fuse_reply_err(request, errno);
	else if (info)
		fuse_reply_create(request, &entry, info);
	else
		fuse_reply_entry(request, &entry);
}

static void on_lookup(fuse_req_t request, fuse_ino_t parent, const char *name)
{
	(void)parent;
	find(request, name, 0, NULL);
}

static void on_create(fuse_req_t request, fuse_ino_t parent, const char *name, mode_t mode,
		      struct fuse_file_info *info)
{
	(void)parent, (void)mode;
	session_set_file_options(info);
	find(request, name, O_CREAT, info);
}

static void on_getattr(fuse_req_t request, fuse_ino_t number, struct fuse_file_info *info)
{
	struct stat status;

	(void)info;
	if (fstat(fd_of(number), &status))
		fuse_reply_err(request, errno);
	else
		fuse_reply_attr(request, &status, SESSION_CACHE_SECONDS);
}

static void on_open(fuse_req_t request, fuse_ino_t number, struct fuse_file_info *info)
{
	(void)number;
	session_set_file_options(info);
	fuse_reply_open(request, info);
}

static void on_write(fuse_req_t request, fuse_ino_t number, const char *data, size_t size,
		     off_t offset, struct fuse_file_info *info)
{
	ssize_t count = write(fd_of(number), data, size);

	(void)offset, (void)info;
	if (count < 0)
		fuse_reply_err(request, errno);
	else
		fuse_reply_write(request, (size_t)count);
}

int main(int argc, char **argv)
{
	const struct fuse_lowlevel_ops operations = { .lookup = on_lookup,
						      .create = on_create,
						      .getattr = on_getattr,
						      .open = on_open,
						      .write = on_write };
	struct ql_error error = { .cause = "usage: passthrough FOLDER MOUNTPOINT" };
	struct fuse_session *session = NULL;
	bool ok;

	folder = argc == 3 ? open(argv[1], O_RDONLY | O_DIRECTORY | O_CLOEXEC) : -1;
	if (folder >= 0)
		session = session_open(operations, NULL, argv[1], argv[2], geteuid() == 0, &error);
	ok = session && puts("mounted") >= 0 && !fflush(stdout) && session_run(session, &error);
	if (session)
		session_close(session);
	if (!ok)
		ql_error_print(stderr, "passthrough", &error);
	return ok ? EXIT_SUCCESS : EXIT_FAILURE;
}
