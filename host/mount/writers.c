// SPDX-License-Identifier: MIT
#include "host/mount/writers.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "common/base/file.h"

/* The link's mode tells how the file was opened. No file system is asked, since one may hang. */
static const struct node *written_through(const struct tree *tree, int descriptors,
					  const char *name)
{
	struct stat link, ours;
	struct statx file;

	if (fstatat(descriptors, name, &link, AT_SYMLINK_NOFOLLOW) || !S_ISLNK(link.st_mode) ||
	    !(link.st_mode & S_IWUSR) ||
	    statx(descriptors, name, AT_STATX_DONT_SYNC, STATX_TYPE | STATX_INO, &file) ||
	    !S_ISREG(file.stx_mode))
		return NULL;
	for (const struct node *node = tree->root; node; node = tree_next(node))
		if (node->inode == file.stx_ino && !node->is_reserved && !fstat(node->fd, &ours) &&
		    ours.st_dev == makedev(file.stx_dev_major, file.stx_dev_minor))
			return node;
	return NULL;
}

/* Of our own descriptors only the standard ones can be written to behind the journal's back. */
static const struct node *written_by(const struct tree *tree, long process)
{
	const struct node *node = NULL;
	const struct dirent *entry;
	char path[64];
	DIR *descriptors;

	snprintf(path, sizeof(path), "/proc/%ld/fd", process);
	descriptors = opendir(path);
	while (descriptors && !node && (entry = readdir(descriptors)))
		if (process != getpid() || strtol(entry->d_name, NULL, 10) <= STDERR_FILENO)
			node = written_through(tree, dirfd(descriptors), entry->d_name);
	if (descriptors)
		closedir(descriptors);
	return node;
}

static bool fail_for(const struct tree *tree, const struct node *node, long process,
		     struct ql_error *error)
{
	char path[QL_MOUNT_PATH_MAX + 1], program[64] = "";

	snprintf(path, sizeof(path), "/proc/%ld/comm", process);
	(void)ql_file_read_text(path, program, sizeof(program));
	program[strcspn(program, "\n")] = '\0';
	return ql_fail(
		error, "stop that program, mount, and then start it again",
		"%s (process %ld) has %s/%s open for writing, and would write past the mount",
		program, process, tree->path,
		tree_path(node->parent, node->name, path) ? path : node->name);
}

bool tree_has_no_writers(const struct tree *tree, struct ql_error *error)
{
	DIR *processes = opendir("/proc");
	const struct node *node = NULL;
	const struct dirent *entry;
	long process = 0;

	if (!processes)
		return ql_fail(error, "mount /proc", "cannot list the processes: %m");
	while (!node && (entry = readdir(processes)))
		if ((process = strtol(entry->d_name, NULL, 10)) > 0)
			node = written_by(tree, process);
	closedir(processes);
	return !node || fail_for(tree, node, process, error);
}
