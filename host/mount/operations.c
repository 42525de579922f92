// SPDX-License-Identifier: MIT
#include "host/mount/operations.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "host/mount/acl.h"
#include "host/mount/refusals.h"

/* A folder's entries as they were when it was opened, in the kernel's form. */
struct listing {
	size_t size;
	char entries[];
};

/* The kernel has checked the caller's permissions against the modes and ACLs by now. */
static struct volume *enter(fuse_req_t request)
{
	struct volume *volume = fuse_req_userdata(request);

	pthread_mutex_lock(&volume->lock);
	return volume;
}

static void leave(struct volume *volume)
{
	pthread_mutex_unlock(&volume->lock);
}

static void *pointer_in(uint64_t handle)
{
	return (void *)(uintptr_t)handle; /* NOLINT(performance-no-int-to-ptr) */
}

static struct node *node_of(fuse_req_t request, fuse_ino_t number)
{
	const struct volume *volume = fuse_req_userdata(request);

	return number == FUSE_ROOT_ID ? volume->tree.root : pointer_in(number);
}

static struct caller caller_of(fuse_req_t request)
{
	const struct fuse_ctx *context = fuse_req_ctx(request);

	return (struct caller){ context->uid, context->gid };
}

/* With info, the node is opened too. */
static void reply_node(fuse_req_t request, struct node *node, struct fuse_file_info *info)
{
	struct fuse_entry_param entry = { .ino = (uintptr_t)node,
					  .attr_timeout = SESSION_CACHE_SECONDS,
					  .entry_timeout = SESSION_CACHE_SECONDS };

	/* The journal grows without the kernel's knowledge. */
	if (node->is_reserved)
		entry.attr_timeout = entry.entry_timeout = 0;
	if (fstat(node->fd, &entry.attr))
		fuse_reply_err(request, errno);
	else if (!(info ? fuse_reply_create(request, &entry, info) :
			  fuse_reply_entry(request, &entry)))
		node->references++;
}

static void on_lookup(fuse_req_t request, fuse_ino_t parent, const char *name)
{
	struct volume *volume = enter(request);
	struct node *node = tree_find(node_of(request, parent), name);

	if (node)
		reply_node(request, node, NULL);
	else
		fuse_reply_err(request, ENOENT);
	leave(volume);
}

static void on_forget(fuse_req_t request, fuse_ino_t number, uint64_t count)
{
	struct volume *volume = enter(request);

	if (number != FUSE_ROOT_ID)
		node_release(node_of(request, number), count);
	leave(volume);
	fuse_reply_none(request);
}

static void on_getattr(fuse_req_t request, fuse_ino_t number, struct fuse_file_info *info)
{
	const struct node *node = node_of(request, number);
	struct stat status;

	(void)info;
	if (fstat(node->fd, &status))
		fuse_reply_err(request, errno);
	else
		fuse_reply_attr(request, &status, node->is_reserved ? 0 : SESSION_CACHE_SECONDS);
}

static struct timespec time_to_set(struct timespec given, int is_set, int is_now)
{
	if (is_now)
		return (struct timespec){ .tv_nsec = UTIME_NOW };
	return is_set ? given : (struct timespec){ .tv_nsec = UTIME_OMIT };
}

/* Modes, owners and times are not signed. */
static int set_attributes(const struct node *node, const struct stat *wanted, int which)
{
	const struct timespec times[2] = {
		time_to_set(wanted->st_atim, which & FUSE_SET_ATTR_ATIME,
			    which & FUSE_SET_ATTR_ATIME_NOW),
		time_to_set(wanted->st_mtim, which & FUSE_SET_ATTR_MTIME,
			    which & FUSE_SET_ATTR_MTIME_NOW),
	};

	if (node->is_reserved || node->is_link ||
	    ((which & FUSE_SET_ATTR_SIZE) && volume_truncate(node, wanted->st_size)))
		return EPERM;
	if ((which & (FUSE_SET_ATTR_UID | FUSE_SET_ATTR_GID)) &&
	    fchown(node->fd, which & FUSE_SET_ATTR_UID ? wanted->st_uid : (uid_t)-1,
		   which & FUSE_SET_ATTR_GID ? wanted->st_gid : (gid_t)-1))
		return errno;
	if ((which & FUSE_SET_ATTR_MODE) &&
	    fchmod(node->fd, wanted->st_mode & (node->is_folder ? ALLPERMS : ACCESSPERMS)))
		return errno;
	return futimens(node->fd, times) ? errno : 0;
}

static void on_setattr(fuse_req_t request, fuse_ino_t number, struct stat *wanted, int which,
		       struct fuse_file_info *info)
{
	int failure = set_attributes(node_of(request, number), wanted, which);

	if (failure)
		refusal_reply(request,
			      which & FUSE_SET_ATTR_SIZE ? ATTEMPT_TRUNCATE : ATTEMPT_CHANGE,
			      node_of(request, number), NULL, failure);
	else
		on_getattr(request, number, info);
}

/* As a write by a user does elsewhere. Here root makes it, and the backing file would keep them. */
static bool drop_privileges(const struct node *file)
{
	struct stat status;

	return !fstat(file->fd, &status) && (!(status.st_mode & (S_ISUID | S_ISGID)) ||
					     !fchmod(file->fd, status.st_mode & ACCESSPERMS));
}

static void on_open(fuse_req_t request, fuse_ino_t number, struct fuse_file_info *info)
{
	struct node *file = node_of(request, number);
	bool writes = (info->flags & O_ACCMODE) != O_RDONLY;

	file->end = -1;
	session_set_file_options(info);
	if ((writes && file->is_reserved) || ((info->flags & O_TRUNC) && volume_truncate(file, 0)))
		refusal_reply(request, info->flags & O_TRUNC ? ATTEMPT_TRUNCATE : ATTEMPT_WRITE,
			      file, NULL, EPERM);
	else if (writes &&
		 ((fcntl(file->fd, F_GETFL) & O_ACCMODE) == O_RDONLY || !drop_privileges(file)))
		refusal_reply(request, ATTEMPT_WRITE, file, NULL, EACCES);
	else
		fuse_reply_open(request, info);
}

static void make_node(fuse_req_t request, fuse_ino_t parent, const char *name, mode_t mode,
		      struct fuse_file_info *info)
{
	struct volume *volume = enter(request);
	struct node *folder = node_of(request, parent), *node = NULL;
	mode_t permitted = acl_creation_mask(folder, fuse_req_ctx(request)->umask);
	int failure =
		volume_create(volume, folder, name, mode & permitted, caller_of(request), &node);

	if (!failure)
		reply_node(request, node, info);
	leave(volume);
	if (failure)
		refusal_reply(request, ATTEMPT_CREATE, folder, name, failure);
}

static void on_create(fuse_req_t request, fuse_ino_t parent, const char *name, mode_t mode,
		      struct fuse_file_info *info)
{
	session_set_file_options(info);
	make_node(request, parent, name, mode, info);
}

static void on_mkdir(fuse_req_t request, fuse_ino_t parent, const char *name, mode_t mode)
{
	make_node(request, parent, name, S_IFDIR | (mode & ALLPERMS), NULL);
}

static void on_mknod(fuse_req_t request, fuse_ino_t parent, const char *name, mode_t mode,
		     dev_t device)
{
	(void)device;
	if (S_ISREG(mode))
		make_node(request, parent, name, mode, NULL);
	else
		refusal_reply(request, ATTEMPT_MAKE_SPECIAL, node_of(request, parent), name, EPERM);
}

static void on_link(fuse_req_t request, fuse_ino_t number, fuse_ino_t parent, const char *name)
{
	(void)number;
	refusal_reply(request, ATTEMPT_HARD_LINK, node_of(request, parent), name, EPERM);
}

static void on_symlink(fuse_req_t request, const char *target, fuse_ino_t parent, const char *name)
{
	struct volume *volume = enter(request);
	struct node *folder = node_of(request, parent), *node = NULL;
	int failure = volume_link(volume, folder, name, target, caller_of(request), &node);

	if (!failure)
		reply_node(request, node, NULL);
	leave(volume);
	if (failure)
		refusal_reply(request, ATTEMPT_SYMBOLIC_LINK, folder, name, failure);
}

static void on_readlink(fuse_req_t request, fuse_ino_t number)
{
	char target[PATH_MAX] = "";

	if (readlinkat(node_of(request, number)->fd, "", target, sizeof(target) - 1) < 0)
		fuse_reply_err(request, errno);
	else
		fuse_reply_readlink(request, target);
}

static void on_remove(fuse_req_t request, fuse_ino_t parent, const char *name)
{
	struct volume *volume = enter(request);
	struct node *node = tree_find(node_of(request, parent), name);
	int failure = node ? volume_remove(volume, node, caller_of(request)) : ENOENT;

	leave(volume);
	refusal_reply(request, ATTEMPT_REMOVE, node_of(request, parent), name, failure);
}

static void on_rename(fuse_req_t request, fuse_ino_t parent, const char *name,
		      fuse_ino_t new_parent, const char *new_name, unsigned int flags)
{
	struct volume *volume = enter(request);
	struct node *node = tree_find(node_of(request, parent), name);
	struct node *folder = node_of(request, new_parent);
	int failure;

	if (!node)
		failure = ENOENT;
	else if (flags & ~(unsigned int)RENAME_NOREPLACE)
		failure = EINVAL;
	else if (flags && tree_find(folder, new_name))
		failure = EEXIST;
	else
		failure = volume_rename(volume, node, folder, new_name, caller_of(request));
	leave(volume);
	if (folder->is_reserved)
		refusal_reply(request, ATTEMPT_CREATE, folder, new_name, failure);
	else
		refusal_reply(request, ATTEMPT_RENAME, node_of(request, parent), name, failure);
}

static void on_read(fuse_req_t request, fuse_ino_t number, size_t size, off_t offset,
		    struct fuse_file_info *info)
{
	struct fuse_bufvec data = FUSE_BUFVEC_INIT(size);

	(void)info;
	data.buf[0].flags = FUSE_BUF_IS_FD | FUSE_BUF_FD_SEEK;
	data.buf[0].fd = node_of(request, number)->fd;
	data.buf[0].pos = offset;
	fuse_reply_data(request, &data, FUSE_BUF_NO_SPLICE);
}

/* The kernel holds the file's lock over all the parts of a long write, so they stay together. */
static void on_write(fuse_req_t request, fuse_ino_t number, const char *data, size_t size,
		     off_t offset, struct fuse_file_info *info)
{
	struct volume *volume = enter(request);
	size_t done = 0;
	int failure =
		volume_append(volume, node_of(request, number),
			      info->flags & O_APPEND ? VOLUME_AT_END : offset, data, size, &done);

	if (!failure && (volume->journal.options.syncs || (info->flags & O_DSYNC)))
		failure = journal_seal(&volume->journal);
	leave(volume);
	if (failure)
		refusal_reply(request, ATTEMPT_WRITE, node_of(request, number), NULL, failure);
	else
		fuse_reply_write(request, done);
}

static void on_fallocate(fuse_req_t request, fuse_ino_t number, int mode, off_t offset,
			 off_t length, struct fuse_file_info *info)
{
	(void)mode, (void)offset, (void)length, (void)info;
	refusal_reply(request, ATTEMPT_ALLOCATE, node_of(request, number), NULL, EOPNOTSUPP);
}

static void on_fsync(fuse_req_t request, fuse_ino_t number, int only_data,
		     struct fuse_file_info *info)
{
	struct volume *volume = enter(request);
	int failure = journal_seal(&volume->journal);

	(void)number, (void)only_data, (void)info;
	leave(volume);
	fuse_reply_err(request, failure);
}

/* Returns the new size. With no listing, only measures. */
static size_t list_one(fuse_req_t request, struct listing *listing, size_t at, const char *name,
		       const struct node *node)
{
	const mode_t leaf = node->is_link ? S_IFLNK : S_IFREG;
	const struct stat status = { .st_ino = node->inode,
				     .st_mode = node->is_folder ? S_IFDIR : leaf };
	size_t size = fuse_add_direntry(request, NULL, 0, name, NULL, 0);

	if (listing)
		fuse_add_direntry(request, listing->entries + at, size, name, &status,
				  (off_t)(at + size));
	return at + size;
}

static size_t list(fuse_req_t request, struct listing *listing, const struct node *folder)
{
	size_t size = list_one(request, listing, 0, ".", folder);

	size = list_one(request, listing, size, "..", folder->parent ? folder->parent : folder);
	for (const struct node *node = folder->children; node; node = node->sibling)
		size = list_one(request, listing, size, node->name, node);
	return size;
}

static void on_opendir(fuse_req_t request, fuse_ino_t number, struct fuse_file_info *info)
{
	struct volume *volume = enter(request);
	const struct node *folder = node_of(request, number);
	struct listing *listing = malloc(sizeof(*listing) + list(request, NULL, folder));

	if (listing)
		listing->size = list(request, listing, folder);
	leave(volume);
	info->fh = (uintptr_t)listing;
	if (!listing)
		fuse_reply_err(request, ENOMEM);
	else if (fuse_reply_open(request, info))
		free(listing);
}

/* The kernel ignores an entry that is cut short, and asks for it again. */
static void on_readdir(fuse_req_t request, fuse_ino_t number, size_t size, off_t offset,
		       struct fuse_file_info *info)
{
	const struct listing *listing = pointer_in(info->fh);
	size_t at = (uint64_t)offset < listing->size ? (size_t)offset : listing->size;

	(void)number;
	fuse_reply_buf(request, listing->entries + at,
		       size < listing->size - at ? size : listing->size - at);
}

static void on_releasedir(fuse_req_t request, fuse_ino_t number, struct fuse_file_info *info)
{
	(void)number;
	free(pointer_in(info->fh));
	fuse_reply_err(request, 0);
}

static void on_statfs(fuse_req_t request, fuse_ino_t number)
{
	struct statvfs status;

	if (fstatvfs(node_of(request, number)->fd, &status))
		fuse_reply_err(request, errno);
	else
		fuse_reply_statfs(request, &status);
}

static void on_getxattr(fuse_req_t request, fuse_ino_t number, const char *name, size_t size)
{
	char value[XATTR_SIZE_MAX];
	ssize_t got = acl_read(node_of(request, number), name, value,
			       size < sizeof(value) ? size : sizeof(value));

	if (got < 0)
		fuse_reply_err(request, errno);
	else if (size)
		fuse_reply_buf(request, value, (size_t)got);
	else
		fuse_reply_xattr(request, (size_t)got);
}

static void on_setxattr(fuse_req_t request, fuse_ino_t number, const char *name, const char *value,
			size_t size, int flags)
{
	const struct node *node = node_of(request, number);
	const int failure = acl_write(node, name, value, size, flags);

	if (failure == ENODATA)
		fuse_reply_err(request, failure);
	else
		refusal_reply(request, ATTEMPT_CHANGE, node, NULL, failure);
}

static void on_removexattr(fuse_req_t request, fuse_ino_t number, const char *name)
{
	on_setxattr(request, number, name, NULL, 0, 0);
}

/* The kernel keeps locks itself. */
const struct fuse_lowlevel_ops volume_operations = {
	.lookup = on_lookup,
	.forget = on_forget,
	.getattr = on_getattr,
	.setattr = on_setattr,
	.open = on_open,
	.create = on_create,
	.mkdir = on_mkdir,
	.mknod = on_mknod,
	.link = on_link,
	.symlink = on_symlink,
	.readlink = on_readlink,
	.fallocate = on_fallocate,
	.unlink = on_remove,
	.rmdir = on_remove,
	.rename = on_rename,
	.read = on_read,
	.write = on_write,
	.fsync = on_fsync,
	.fsyncdir = on_fsync,
	.opendir = on_opendir,
	.readdir = on_readdir,
	.releasedir = on_releasedir,
	.statfs = on_statfs,
	.getxattr = on_getxattr,
	.setxattr = on_setxattr,
	.removexattr = on_removexattr,
};
