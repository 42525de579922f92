/* SPDX-License-Identifier: MIT */
/* The thread that seals when no request comes, answers `quicklog seal`, and rotates on SIGHUP. */
#ifndef QL_HOST_MOUNT_KEEPER_H
#define QL_HOST_MOUNT_KEEPER_H

#include "host/mount/volume.h"

struct keeper {
	struct volume *volume;
	pthread_t thread;
	int hangups; /* a signalfd */
	int end; /* an eventfd */
};

/* Call before anything slow: from here on SIGHUP waits for the keeper. */
void keeper_hold_hangups(void);
bool keeper_start(struct keeper *keeper, struct volume *volume, struct ql_error *error);
void keeper_stop(struct keeper *keeper);

#endif
