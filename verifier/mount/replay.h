/* SPDX-License-Identifier: MIT */
/*
 * Follows a journal's authentic entries, to learn which files there must be and what they must
 * hold. Entries are counted as they come, and that count is the "moment" of everything here.
 */
#ifndef QL_VERIFIER_MOUNT_REPLAY_H
#define QL_VERIFIER_MOUNT_REPLAY_H

#include "common/format/file/journal_entry.h"
#include "verifier/result/result.h"

#define QL_REPLAY_FILES_MAX (1U << 20) /* that ever were */
#define QL_REPLAY_PATH_BYTES_MAX (128U << 20)

enum ql_stretch_kind {
	QL_STRETCH_WRITTEN,
	QL_STRETCH_INHERITED, /* it was there before the first inventory */
	QL_STRETCH_UNSEALED, /* its entries were lost, as in a crash */
	QL_STRETCH_ADDED, /* behind the mount */
	QL_STRETCH_CUT, /* the mount found it gone */
};

/* Bytes of one file. Only those that were cut overlap others. */
struct ql_stretch {
	uint32_t file;
	uint32_t kind; /* enum ql_stretch_kind */
	uint64_t offset;
	uint64_t length;
	uint64_t moment;
	ql_time time; /* of the seal before it */
	uint8_t digest[QL_SHA256_BYTES];
};

enum ql_file_fate {
	QL_FILE_KEPT,
	QL_FILE_REMOVED, /* through the mount */
	QL_FILE_VANISHED, /* an inventory lacks it */
};

struct ql_signed_file {
	char *path; /* its last */
	char *first_path; /* NULL if it was never renamed */
	uint32_t index;
	enum ql_file_fate fate;
	bool was_added; /* behind the mount */
	bool had_watched_path;
	bool is_in_flux; /* it may have lost its path after the last seal */
	uint64_t id;
	uint64_t size;
	uint64_t listed; /* the moment of the last inventory's entry for it */
	uint64_t named; /* the moment at which it got its path */
	ql_time time; /* of that, or of its end */
	uint64_t uid; /* who removed it */
	const struct ql_signed_file
		*packed; /* came to have its path with ".gz" or the like, or NULL */
	struct ql_stretch first_write, last_write; /* of length 0 if there is none */
};

struct ql_listed_file;

/* Set result, spool and watched_path, and zero the rest. */
struct ql_replay {
	struct ql_result *result;
	FILE *spool; /* receives each stretch, in the journal's order */
	const char *watched_path; /* or NULL */

	struct ql_signed_file **files;
	size_t file_count;
	uint64_t moment;
	uint64_t mounted; /* the moment of the last whole inventory; 0 if there was none */
	bool is_closed; /* the mount that made it ended with a close seal */
	bool has_gone_on; /* a stream has begun whose seals are not in the copy */
	bool is_blind; /* entries are missing, so what they would explain accuses nobody */
	uint64_t vacated; /* the moment at which a file last lost its path through the mount */
	uint64_t impossible; /* entries that no mount makes */
	uint64_t
		orphans; /* entries before the first inventory: nothing says what files they mean */
	ql_time time;

	void *by_path, *by_id;
	size_t path_bytes;
	bool is_serving; /* the current stream has made its inventory */
	bool is_listing;
	struct ql_listed_file *listed;
	size_t listed_count;
	struct ql_mount_entry pending; /* announced, and not concluded; QL_ENTRY_WRITE if none is */
	char pending_path[QL_MOUNT_PATH_MAX + 1];
};

/* A limit, a lack of memory or an unknown version stops the run. */
void ql_replay_entry(struct ql_replay *replay, const char *line, size_t length);
/* Ids mean nothing from here to the next inventory. */
void ql_replay_leave_stream(struct ql_replay *replay);
void ql_replay_seal(struct ql_replay *replay, enum ql_why why, ql_time time);

/* An entry behind the last seal. It is not followed, and only marks what is in flux. */
void ql_replay_unsealed(struct ql_replay *replay, const struct ql_mount_entry *entry);

/* Decides whether a change that was only announced happened, by the files that there are. */
void ql_replay_settle(struct ql_replay *replay, bool (*exists)(void *context, const char *path),
		      void *context);

struct ql_signed_file *ql_replay_find(const struct ql_replay *replay, const char *path);
/* Stops the run, with errno's reason. */
void ql_replay_spool_failed(struct ql_replay *replay);
void ql_replay_free(struct ql_replay *replay);

#endif
