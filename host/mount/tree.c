// SPDX-License-Identifier: MIT
#include "host/mount/tree.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define OPEN_FLAGS (O_NOFOLLOW | O_CLOEXEC | O_NONBLOCK | O_NOCTTY)

void node_release(struct node *node, uint64_t references)
{
	node->references -= references;
	if (node->references)
		return;
	close(node->fd);
	free(node->name);
	free(node);
}

static void attach(struct node *node, struct node *folder)
{
	node->parent = folder;
	node->sibling = folder->children;
	folder->children = node;
}

static void detach(struct node *node)
{
	struct node **link = &node->parent->children;

	while (*link && *link != node)
		link = &(*link)->sibling;
	*link = node->sibling;
	node->parent = node->sibling = NULL;
}

struct node *tree_add(struct tree *tree, struct node *folder, const char *name, int fd)
{
	struct node *node = calloc(1, sizeof(*node));
	struct stat status;

	if (!node || fstat(fd, &status) || !(node->name = strdup(name))) {
		close(fd);
		free(node);
		return NULL;
	}
	node->fd = fd;
	node->inode = status.st_ino;
	node->is_folder = S_ISDIR(status.st_mode);
	node->is_link = S_ISLNK(status.st_mode);
	node->references = 1;
	if (folder) {
		node->is_reserved = folder->is_reserved ||
				    (folder == tree->root && strcmp(name, QL_MOUNT_FOLDER) == 0);
		attach(node, folder);
		tree->names++;
	}
	return node;
}

void tree_move(struct node *node, struct node *folder, char *name)
{
	detach(node);
	free(node->name);
	node->name = name;
	attach(node, folder);
}

void tree_remove(struct tree *tree, struct node *node)
{
	detach(node);
	tree->names--;
	node_release(node, 1);
}

struct node *tree_find(const struct node *folder, const char *name)
{
	struct node *node = folder->children;

	while (node && strcmp(node->name, name) != 0)
		node = node->sibling;
	return node;
}

struct node *tree_next(const struct node *node)
{
	if (node->children)
		return node->children;
	while (node && !node->sibling)
		node = node->parent;
	return node ? node->sibling : NULL;
}

static size_t put_before(char *path, size_t end, const char *part)
{
	for (size_t length = strlen(part); length;)
		path[--end] = part[--length];
	return end;
}

bool tree_path(const struct node *folder, const char *name, char path[QL_MOUNT_PATH_MAX + 1])
{
	size_t length = strlen(name), end;

	for (const struct node *above = folder; above->parent; above = above->parent)
		length += strlen(above->name) + 1;
	if (length > QL_MOUNT_PATH_MAX)
		return false;
	path[length] = '\0';
	end = put_before(path, length, name);
	for (; folder->parent; folder = folder->parent)
		end = put_before(path, put_before(path, end, "/"), folder->name);
	return true;
}

bool tree_may_link_to(const char *target)
{
	for (const char *part = target; *part; part += strspn(part, "/")) {
		const size_t length = strcspn(part, "/");

		if (!length || (length == 2 && !strncmp(part, "..", 2)))
			return false;
		part += length;
	}
	return true;
}

static bool is_shown(const struct node *folder, const char *name, const struct stat *status)
{
	char target[PATH_MAX] = "";

	if (!S_ISLNK(status->st_mode))
		return S_ISREG(status->st_mode) || S_ISDIR(status->st_mode);
	return !folder->is_reserved &&
	       readlinkat(folder->fd, name, target, sizeof(target) - 1) > 0 &&
	       tree_may_link_to(target);
}

static int open_child(const struct node *folder, const char *name, const struct stat *status)
{
	int fd = -1;

	if (S_ISLNK(status->st_mode))
		return openat(folder->fd, name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
	if (S_ISREG(status->st_mode) && !folder->is_reserved)
		fd = openat(folder->fd, name, O_RDWR | O_APPEND | OPEN_FLAGS);
	return fd >= 0 ? fd : openat(folder->fd, name, O_RDONLY | OPEN_FLAGS);
}

/* Pipes, devices and links that lead out are left out, and so never opened. */
static bool scan_child(struct tree *tree, struct node *folder, const char *name,
		       struct ql_error *error)
{
	char path[QL_MOUNT_PATH_MAX + 1];
	struct stat status;
	int fd;

	if (!tree_path(folder, name, path))
		return ql_fail(error, "move it out of the folder",
			       "the path of %s in %s is longer than %u bytes", name, tree->path,
			       QL_MOUNT_PATH_MAX);
	if (tree->names >= QL_MOUNT_NAMES_MAX)
		return ql_fail(error, "use several mounts", "%s holds more than %u names",
			       tree->path, QL_MOUNT_NAMES_MAX);
	if (fstatat(folder->fd, name, &status, AT_SYMLINK_NOFOLLOW) == 0) {
		if (!is_shown(folder, name, &status))
			return true;
		fd = open_child(folder, name, &status);
		if (fd >= 0 && tree_add(tree, folder, name, fd))
			return true;
	}
	return ql_fail(error,
		       errno == EMFILE ? "raise the limit on open files" :
					 "make it readable, or move it out of the folder",
		       "cannot open %s/%s: %m", tree->path, path);
}

bool tree_scan(struct tree *tree, struct node *folder, struct ql_error *error)
{
	struct dirent **names;
	int count = scandirat(folder->fd, ".", &names, NULL, NULL);
	bool ok = true;

	if (count < 0)
		return ql_fail(error, "make it readable", "cannot list a folder of %s: %m",
			       tree->path);
	for (struct node *child = folder->children, *next; child; child = next) {
		next = child->sibling;
		tree_remove(tree, child);
	}
	for (int i = 0; i < count; i++) {
		const char *name = names[i]->d_name;

		if (ok && strcmp(name, ".") != 0 && strcmp(name, "..") != 0)
			ok = scan_child(tree, folder, name, error);
		free(names[i]);
	}
	free(names);
	return ok;
}

static bool is_same_file(const struct node *a, const struct node *b)
{
	struct stat left, right;

	return a->inode == b->inode && !fstat(a->fd, &left) && !fstat(b->fd, &right) &&
	       left.st_dev == right.st_dev;
}

static int compare_inodes(const void *left, const void *right)
{
	const struct node *a = left, *b = right;

	return (a->inode > b->inode) - (a->inode < b->inode);
}

static void keep(void *node)
{
	(void)node;
}

/* A write to one name would lengthen the other, unsigned. */
static bool has_no_twins(const struct tree *tree, struct ql_error *error)
{
	void *seen = NULL;
	bool ok = true;

	for (struct node *node = tree->root; ok && node; node = tree_next(node)) {
		struct node **first = tsearch(node, &seen, compare_inodes);

		if (first && *first != node && is_same_file(*first, node))
			ok = ql_fail(error, "remove one of the two links",
				     "%s and %s in %s are the same file", (*first)->name,
				     node->name, tree->path);
	}
	tdestroy(seen, keep);
	return ok;
}

bool tree_open(struct tree *tree, int fd, const char *path, struct ql_error *error)
{
	*tree = (struct tree){ .path = path };
	tree->root = tree_add(tree, NULL, "", fd);
	if (!tree->root)
		return ql_fail(error, NULL, "cannot open %s: %m", path);
	for (struct node *node = tree->root; node; node = tree_next(node))
		if (node->is_folder && !tree_scan(tree, node, error))
			return false;
	return has_no_twins(tree, error);
}
