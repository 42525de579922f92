/* SPDX-License-Identifier: MIT */
/*
 * Exported seals, in files that a forwarder follows. Unlike /dev/log, these outlast an outage of
 * the forwarder and a reboot, have no rate limit, and only root can add to them.
 */
#ifndef QL_PLUGIN_OUTBOX_H
#define QL_PLUGIN_OUTBOX_H

#include <limits.h>

#include "auditd-plugin/queue.h"
#include "common/base/error.h"
#include "common/format/seal_line.h"

#define OUTBOX_FOLDER "/var/log/quicklog"

struct outbox {
	char folder[PATH_MAX];
	uint64_t number; /* of the newest file; 0 until the folder has been listed */
	size_t waiting_size;
	char waiting[QUEUE_ENTRIES * sizeof(struct ql_seal_text)];
};

/* The last whole seal in a file with one on each line. Leaves seal alone if there is none. */
void last_seal_in(const char *path, struct ql_seal_text *seal);

void outbox_init(struct outbox *outbox);
/* The newest seal on the disk, or an empty text. */
void outbox_read_last(struct outbox *outbox, struct ql_seal_text *seal);
/* Only in memory. When that is full, the oldest seals go. */
void outbox_add(struct outbox *outbox, const struct ql_seal_text *seal);
/* Writes and syncs the seals that wait. After a failure they go on waiting. */
bool outbox_flush(struct outbox *outbox, struct ql_error *error);

#endif
