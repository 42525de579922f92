/* SPDX-License-Identifier: MIT */
/*
 * The seals in auditd's log, in order, as they are written. A seal is handed over only when it and
 * all lines before it are on the disk: else a power cut would make an honest log look cut.
 *
 * The feed stays with the file that auditd writes, whatever becomes of its name.
 */
#ifndef QL_PLUGIN_SEAL_FEED_H
#define QL_PLUGIN_SEAL_FEED_H

#include "common/format/seal_line.h"
#include "host/follow/follower.h"

#define FEED_BYTES 65536
#define FEED_BATCH 64 /* seals that share one sync */

struct feed_seal {
	struct ql_seal_text text;
	struct ql_seal fields;
};

typedef void feed_receiver(void *context, const struct feed_seal *seals, size_t count);

struct seal_feed {
	char path[PATH_MAX];
	struct ql_follower log;
	struct ql_seal_text newest; /* that was read; the feed goes on behind it */
	bool is_named_on_disk; /* the folder was synced since the file was entered */

	feed_receiver *receive;
	void *context;
	struct feed_seal batch[FEED_BATCH];
	size_t count;

	char buffer[FEED_BYTES];
	size_t used;
	bool in_long_line;
};

/* The feed starts behind the seal `after`, or if that is empty with the oldest seal that is kept. */
void feed_open(struct seal_feed *feed, const char *path, const struct ql_seal_text *after,
	       feed_receiver *receive, void *context);
void feed_close(struct seal_feed *feed);

/* Hands over each seal up to the log's present end. A log that does not exist yet is no failure. */
bool feed_catch_up(struct seal_feed *feed, struct ql_error *error);

/* Whether a process has the feed's file open for writing. False if its file system cannot tell. */
bool feed_has_writer(const struct seal_feed *feed);

#endif
