/* SPDX-License-Identifier: MIT */
/*
 * The mount's journal: one of the host's logs, whose records are entries. No seal reaches the disk
 * before the files and names that it speaks of. A call that returns an int returns 0 or an errno
 * value. One thread at a time.
 */
#ifndef QL_HOST_MOUNT_JOURNAL_H
#define QL_HOST_MOUNT_JOURNAL_H

#include "host/file/keystream.h"
#include "host/file/log_state.h"
#include "host/file/writer.h"
#include "host/mount/tree.h"

struct journal_options {
	const char *name; /* without QL_MOUNT_LOG_PREFIX */
	const char *state; /* NULL for the default */
	const char *keystream; /* NULL to use the state folder */
	uint32_t ratchet;
	uint64_t tick_ms;
	bool syncs; /* each change is sealed before it returns */
	ql_warn_fn *warn;
};

struct journal {
	struct journal_options options;
	struct tree *tree;
	struct node *folder;
	char path
		[64]; /* through the folder's descriptor, since the mount may cover its own files */
	struct ql_log_state log_state;
	int listener; /* for `quicklog seal`, or -1 */
	struct ql_sha256 sha256;

	struct ql_log_writer *writer; /* NULL between streams */
	struct ql_log_keys *keys; /* the writer's */
	bool is_broken; /* the files may differ from the entries, so this stream must not close */
	bool has_unsealed;
	enum ql_mount_entry_kind
		owed; /* a conclusion that is still to be written, or QL_ENTRY_WRITE */
	uint64_t first_id; /* of this stream. A lower one is that of a file removed before it */
	uint64_t next_id;
	int64_t room; /* bytes that are set aside on the disk, beyond the margin */
	struct node *dirty;
	int bell; /* an eventfd, which rings whenever much has been written */
	uint64_t bytes_since_bell;
	uint64_t warned_at;
};

/* Creates the journal's folder below fd if need be. */
bool journal_prepare(int fd, const char *path, struct ql_error *error);
/* Claims the journal. It spends no key yet. */
bool journal_open(struct journal *journal, struct tree *tree, const struct journal_options *options,
		  struct ql_error *error);
/* Opens a stream, and seals an inventory of the tree. */
bool journal_start(struct journal *journal, struct ql_error *error);
bool journal_stop(struct journal *journal, struct ql_error *error);
/* Goes on in new files, which can be verified without the old ones. */
bool journal_rotate(struct journal *journal, struct ql_error *error);

/* Whether a change of that kind may begin. */
int journal_admit(struct journal *journal, enum ql_mount_entry_kind kind);
/* Signs bytes that are in the file. If it fails, no key has been used on them. */
int journal_write(struct journal *journal, struct node *file, uint64_t offset, const void *data,
		  size_t size);
/*
 * Seals a change of names before it is made. Unless it fails, journal_conclude() must follow. file
 * is NULL for a new one, which is to have next_id.
 */
int journal_announce(struct journal *journal, enum ql_mount_entry_kind kind,
		     const struct node *file, const char *path, uid_t uid);
void journal_conclude(struct journal *journal, bool happened);
/* Has the node synced before the next seal. */
void journal_touch(struct journal *journal, struct node *node);
/* Answers the bell: some of the nodes that are to be synced, each with a reference for the caller. */
size_t journal_hold_unsynced(struct journal *journal, struct node **nodes, size_t most);
/* Refuses all further changes. reason is followed by errno's text. */
void journal_break(struct journal *journal, const char *reason);

/* Makes all that was done durable, and seals it. */
int journal_seal(struct journal *journal);
/* Seals what is due, and answers `quicklog seal`. Returns the milliseconds until its next call. */
int journal_tend(struct journal *journal, bool is_asked);

/* Whether the node is a file that the journal has been rotated out of. */
bool journal_has_left(const struct journal *journal, const struct node *node);

#endif
