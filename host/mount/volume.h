/* SPDX-License-Identifier: MIT */
/*
 * Every change to the sealed folder, each in the order that survives a crash. Callers hold the
 * lock. A call that returns an int returns 0 or an errno value.
 */
#ifndef QL_HOST_MOUNT_VOLUME_H
#define QL_HOST_MOUNT_VOLUME_H

#include <pthread.h>

#include "host/mount/journal.h"

struct refusal_limit {
	uint64_t since; /* monotonic milliseconds */
	uint64_t count;
};

struct volume {
	pthread_mutex_t lock;
	struct tree tree;
	struct journal journal;
	struct refusal_limit refusals;
};

struct caller {
	uid_t uid;
	gid_t gid;
};

#define VOLUME_AT_END (-1)

/* offset is the file's size, or VOLUME_AT_END. *done may fall short of size on a full disk. */
int volume_append(struct volume *volume, struct node *file, off_t offset, const void *data,
		  size_t size, size_t *done);
/* Succeeds only if the file has that size already. */
int volume_truncate(const struct node *file, off_t size);

/* mode says whether it is a file or a folder. */
int volume_create(struct volume *volume, struct node *folder, const char *name, mode_t mode,
		  struct caller caller, struct node **created);
/* Nobody signs a link. It holds no bytes, and can lead only to a name in the folder. */
int volume_link(struct volume *volume, struct node *folder, const char *name, const char *target,
		struct caller caller, struct node **created);
int volume_rename(struct volume *volume, struct node *node, struct node *folder, const char *name,
		  struct caller caller);
int volume_remove(struct volume *volume, struct node *node, struct caller caller);

#endif
