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

struct feed_listener {
	/* As the lines are read, and so before they are on the disk. */
	void (*sees_seal)(void *context, const struct ql_seal *seal);
	void (*sees_resumption)(void *context);
	void (*receive)(void *context, const struct feed_seal *seals, size_t count);
	void *context;
};

struct seal_feed {
	char path[PATH_MAX];
	struct ql_follower log;
	struct ql_seal_text newest; /* that was read; the feed goes on behind it */
	bool is_named_on_disk; /* the folder was synced since the file was entered */
	bool has_lost_name; /* and is still written */
	off_t next_size; /* of log.next, at the last look */
	uint64_t position_at_last_look;

	struct feed_listener listener;
	struct feed_seal batch[FEED_BATCH];
	size_t count;

	char buffer[FEED_BYTES];
	size_t used;
	bool in_long_line;
};

/* The feed starts behind the seal `after`, or if that is empty with the oldest seal that is kept. */
void feed_open(struct seal_feed *feed, const char *path, const struct ql_seal_text *after,
	       struct feed_listener listener);
void feed_close(struct seal_feed *feed);

/* Hands over each seal up to the log's present end. A log that does not exist yet is no failure. */
bool feed_catch_up(struct seal_feed *feed, struct ql_error *error);

enum feed_writer { WRITER_UNKNOWN, WRITER_NONE, WRITER_PRESENT };

/* Whether any process has the feed's file open for writing. */
enum feed_writer feed_writer(const struct seal_feed *feed);

#endif
