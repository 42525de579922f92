// SPDX-License-Identifier: MIT
#include "host/mount/volume.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define CREATE_FLAGS (O_RDWR | O_APPEND | O_CREAT | O_EXCL | O_CLOEXEC)
#define NAMES_KEPT 64 /* for the journal's files and keys, so that no user can stop it */

/*
 * The true end, so that the journal shows a cut or an addition behind the mount. A busy file is
 * asked once in each tick of the clock: a write that lands elsewhere meanwhile fails to verify.
 */
static off_t end_of(struct node *file)
{
	struct timespec now = { 0 };

	clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
	if (file->end < 0 || now.tv_nsec != file->measured.tv_nsec ||
	    now.tv_sec != file->measured.tv_sec)
		file->end = lseek(file->fd, 0, SEEK_END);
	file->measured = now;
	return file->end;
}

/* The bytes come first: an entry is never signed for what is not in the file. */
int volume_append(struct volume *volume, struct node *file, off_t offset, const void *data,
		  size_t size, size_t *done)
{
	off_t end = end_of(file);
	ssize_t count;
	int failure;

	*done = 0;
	if (end < 0)
		return errno;
	if (offset != VOLUME_AT_END && offset != end)
		return EPERM;
	failure = journal_admit(&volume->journal, QL_ENTRY_WRITE);
	if (failure)
		return failure;
	count = write(file->fd, data, size < QL_MOUNT_WRITE_MAX ? size : QL_MOUNT_WRITE_MAX);
	if (count <= 0)
		return count ? errno : 0;
	failure = journal_write(&volume->journal, file, (uint64_t)end, data, (size_t)count);
	if (!failure) {
		*done = (size_t)count;
		file->end += count;
	} else if (ftruncate(file->fd, lseek(file->fd, 0, SEEK_CUR) - count)) {
		journal_break(&volume->journal, "cannot take an unsigned write back");
	}
	return failure;
}

int volume_truncate(const struct node *file, off_t size)
{
	return !file->is_reserved && lseek(file->fd, 0, SEEK_END) == size ? 0 : EPERM;
}

static int name_in(const struct volume *volume, const struct node *folder, const char *name,
		   char path[QL_MOUNT_PATH_MAX + 1])
{
	if (folder->is_reserved)
		return EPERM;
	if (!folder->parent && folder != volume->tree.root)
		return ENOENT;
	return strlen(name) <= NAME_MAX && tree_path(folder, name, path) ? 0 : ENAMETOOLONG;
}

/* A link that leads out, or a file from behind the mount: it is not shown, and must not be taken for ours. */
static bool is_taken(const struct node *folder, const char *name)
{
	struct stat status;

	return fstatat(folder->fd, name, &status, AT_SYMLINK_NOFOLLOW) == 0;
}

/* Each name takes a descriptor, and so does each removed file that a program still has open. */
static bool has_room_for_name(const struct tree *tree)
{
	int lowest = fcntl(tree->root->fd, F_DUPFD_CLOEXEC, 0);

	if (lowest < 0)
		return false;
	close(lowest);
	return lowest + NAMES_KEPT < sysconf(_SC_OPEN_MAX) &&
	       tree->names + NAMES_KEPT < QL_MOUNT_NAMES_MAX;
}

static int make(const struct node *folder, const char *name, mode_t mode)
{
	if (!S_ISDIR(mode))
		return openat(folder->fd, name, CREATE_FLAGS, 0600);
	if (mkdirat(folder->fd, name, 0700))
		return -1;
	return openat(folder->fd, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
}

/* No file is made set-user-id: the backing folder would honour it. */
static bool hand_over(int fd, const struct node *folder, mode_t mode, struct caller caller)
{
	struct stat above;
	mode_t inherited;

	if (fstat(folder->fd, &above))
		return false;
	inherited = above.st_mode & S_ISGID;
	return (geteuid() != 0 || !fchown(fd, caller.uid, inherited ? above.st_gid : caller.gid)) &&
	       !fchmod(fd, S_ISDIR(mode) ? (mode & (ACCESSPERMS | S_ISVTX)) | inherited :
					   mode & ACCESSPERMS);
}

static int add(struct volume *volume, struct node *folder, const char *name, mode_t mode,
	       struct caller caller, struct node **created)
{
	int fd = make(folder, name, mode), failure;

	if (fd < 0)
		return errno;
	journal_touch(&volume->journal, folder);
	if (!hand_over(fd, folder, mode, caller)) {
		failure = errno;
		close(fd);
	} else if ((*created = tree_add(&volume->tree, folder, name, fd))) {
		journal_touch(&volume->journal, *created);
		return 0;
	} else {
		failure = ENOMEM;
	}
	unlinkat(folder->fd, name, S_ISDIR(mode) ? AT_REMOVEDIR : 0);
	return failure;
}

static int claim_name(const struct volume *volume, const struct node *folder, const char *name,
		      char path[QL_MOUNT_PATH_MAX + 1])
{
	int failure = name_in(volume, folder, name, path);

	if (failure)
		return failure;
	if (tree_find(folder, name) || is_taken(folder, name))
		return EEXIST;
	return has_room_for_name(&volume->tree) ? 0 : ENOSPC;
}

int volume_link(struct volume *volume, struct node *folder, const char *name, const char *target,
		struct caller caller, struct node **created)
{
	char path[QL_MOUNT_PATH_MAX + 1];
	int failure = tree_may_link_to(target) ? claim_name(volume, folder, name, path) : EPERM;
	int fd;

	if (failure || symlinkat(target, folder->fd, name))
		return failure ? failure : errno;
	fd = openat(folder->fd, name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
	if (fd >= 0 && !geteuid())
		(void)!fchownat(fd, "", caller.uid, caller.gid, AT_EMPTY_PATH);
	if (fd >= 0 && (*created = tree_add(&volume->tree, folder, name, fd)))
		return 0;
	failure = errno;
	unlinkat(folder->fd, name, 0);
	return failure;
}

int volume_create(struct volume *volume, struct node *folder, const char *name, mode_t mode,
		  struct caller caller, struct node **created)
{
	char path[QL_MOUNT_PATH_MAX + 1];
	int failure = claim_name(volume, folder, name, path);

	if (failure)
		return failure;
	if (S_ISDIR(mode))
		return add(volume, folder, name, mode, caller, created);
	failure = journal_announce(&volume->journal, QL_ENTRY_CREATE, NULL, path, caller.uid);
	if (failure)
		return failure;
	failure = add(volume, folder, name, mode, caller, created);
	if (!failure)
		(*created)->id = volume->journal.next_id++;
	journal_conclude(&volume->journal, !failure);
	return failure;
}

static int move(struct volume *volume, struct node *node, struct node *folder, const char *name)
{
	struct node *replaced = tree_find(folder, name);
	char *copy = strdup(name);

	if (!copy || renameat(node->parent->fd, node->name, folder->fd, name)) {
		free(copy);
		return errno;
	}
	journal_touch(&volume->journal, node->parent);
	journal_touch(&volume->journal, folder);
	if (replaced)
		tree_remove(&volume->tree, replaced);
	tree_move(node, folder, copy);
	return 0;
}

int volume_rename(struct volume *volume, struct node *node, struct node *folder, const char *name,
		  struct caller caller)
{
	const struct node *replaced = tree_find(folder, name);
	char path[QL_MOUNT_PATH_MAX + 1];
	int failure = name_in(volume, folder, name, path);

	if (failure || replaced == node)
		return failure;
	if (node->is_folder || node->is_reserved)
		return EPERM;
	if (replaced ? replaced->is_folder : is_taken(folder, name))
		return replaced ? EISDIR : EEXIST;
	if (node->is_link)
		return replaced && !replaced->is_link ? EPERM : move(volume, node, folder, name);
	failure = journal_announce(&volume->journal, QL_ENTRY_RENAME, node, path, caller.uid);
	if (failure)
		return failure;
	failure = move(volume, node, folder, name);
	journal_conclude(&volume->journal, !failure);
	return failure;
}

static int drop(struct volume *volume, struct node *node)
{
	if (unlinkat(node->parent->fd, node->name, node->is_folder ? AT_REMOVEDIR : 0))
		return errno;
	journal_touch(&volume->journal, node->parent);
	tree_remove(&volume->tree, node);
	return 0;
}

int volume_remove(struct volume *volume, struct node *node, struct caller caller)
{
	char path[QL_MOUNT_PATH_MAX + 1];
	int failure = node->is_reserved ? EPERM : name_in(volume, node->parent, node->name, path);

	/* A journal whose start is gone shows that by itself. */
	if (journal_has_left(&volume->journal, node))
		return drop(volume, node);
	if (failure)
		return failure;
	if (node->is_folder || node->is_link)
		return node->children ? ENOTEMPTY : drop(volume, node);
	/* Signing the removal of what is gone already would excuse whoever took it. */
	if (!is_taken(node->parent, node->name))
		return ENOENT;
	failure = journal_announce(&volume->journal, QL_ENTRY_REMOVE, node, path, caller.uid);
	if (failure)
		return failure;
	failure = drop(volume, node);
	journal_conclude(&volume->journal, !failure);
	return failure;
}
