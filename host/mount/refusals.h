/* SPDX-License-Identifier: MIT */
/*
 * Says what the mount refused, and why: the program itself gets only an errno, and many stay
 * silent about it. One that retries must not flood the system's log, so there is a limit.
 */
#ifndef QL_HOST_MOUNT_REFUSALS_H
#define QL_HOST_MOUNT_REFUSALS_H

#include "host/mount/session.h"
#include "host/mount/volume.h"

enum attempt {
	ATTEMPT_WRITE,
	ATTEMPT_TRUNCATE,
	ATTEMPT_ALLOCATE,
	ATTEMPT_CHANGE,
	ATTEMPT_CREATE,
	ATTEMPT_MAKE_SPECIAL,
	ATTEMPT_HARD_LINK,
	ATTEMPT_SYMBOLIC_LINK,
	ATTEMPT_RENAME,
	ATTEMPT_REMOVE,
};

/*
 * Answers the request with failure, which may be 0. It concerns that name in the folder node, or
 * without a name the node itself. The caller does not hold the volume's lock.
 */
void refusal_reply(fuse_req_t request, enum attempt attempt, const struct node *node,
		   const char *name, int failure);

#endif
