/* SPDX-License-Identifier: MIT */
/*
 * The files and folders that the mount shows. Each is held open, and is reached only from its
 * parent's descriptor, so no link or renaming in the backing folder can lead anywhere else.
 */
#ifndef QL_HOST_MOUNT_TREE_H
#define QL_HOST_MOUNT_TREE_H

#include <sys/stat.h>

#include "common/format/file/journal_entry.h"

struct node {
	struct node *parent; /* NULL for the root, and once it is removed */
	struct node *children, *sibling;
	char *name;
	int fd; /* of a file: O_APPEND */
	ino_t inode;
	bool is_folder;
	bool is_link; /* a symbolic one, which the mount itself never follows. Its fd is O_PATH */
	bool is_reserved; /* the journal's folder and what it holds: only to be read */
	uint64_t references; /* the kernel's, its parent's, and the journal's while it is dirty */

	off_t end; /* negative if it is to be measured again */
	struct timespec measured;
	uint64_t id; /* in the journal's current stream */
	bool is_dirty;
	struct node *next_dirty;
};

struct tree {
	struct node *root;
	const char *path; /* for messages */
	size_t names;
};

/* Takes over fd. */
bool tree_open(struct tree *tree, int fd, const char *path, struct ql_error *error);
/* Makes the folder's children those that it has on the disk. */
bool tree_scan(struct tree *tree, struct node *folder, struct ql_error *error);

/* Whether a link with that target stays in the folder, wherever it is moved. */
bool tree_may_link_to(const char *target);

struct node *tree_find(const struct node *folder, const char *name);
/* The node after this one, parents first; NULL after the last. */
struct node *tree_next(const struct node *node);
/* False if the path is too long for the journal. */
bool tree_path(const struct node *folder, const char *name, char path[QL_MOUNT_PATH_MAX + 1]);

/* Takes over fd. NULL, with errno, on failure. */
struct node *tree_add(struct tree *tree, struct node *folder, const char *name, int fd);
/* Takes over name, which came from malloc(). */
void tree_move(struct node *node, struct node *folder, char *name);
void tree_remove(struct tree *tree, struct node *node);

void node_release(struct node *node, uint64_t references);

#endif
