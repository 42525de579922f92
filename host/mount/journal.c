// SPDX-License-Identifier: MIT
#include "host/mount/journal.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/file.h>
#include <time.h>
#include <unistd.h>

#include "common/base/deadline.h"
#include "host/file/shared.h"

#define LOG "journal"
#define SEALS LOG QL_SIDECAR_SUFFIX
/* On a full disk the margin still takes removals, which make room, and the close. */
#define MARGIN_BYTES (64 << 10)
#define STEP_BYTES (256 << 10)
#define MUCH_BYTES (2U << 20)
#define PIECES_KEPT 6U /* for a change that has begun: two entries, their seals, and the close */
#define WARNING_PAUSE_MS 10000U
#define IDLE_MS 1000

static const char *const live_files[] = { SEALS, LOG };

/* Returns failure. A program that retries must not flood the system's log. */
static int complain(struct journal *journal, const struct ql_error *error, int failure)
{
	uint64_t now = ql_monotonic_ms();

	if (!journal->warned_at || now - journal->warned_at >= WARNING_PAUSE_MS) {
		journal->warned_at = now;
		journal->options.warn(error);
	}
	return failure;
}

static int writer_failed(struct journal *journal, const struct ql_error *error)
{
	return complain(journal, error, errno == ENOSPC || errno == EDQUOT ? errno : EIO);
}

void journal_break(struct journal *journal, const char *reason)
{
	struct ql_error error;

	ql_error_set(&error, "check the disk, and mount again",
		     "%s: %m. Writes are refused from now on", reason);
	journal->is_broken = true;
	journal->options.warn(&error);
}

void journal_touch(struct journal *journal, struct node *node)
{
	if (node->is_dirty)
		return;
	node->is_dirty = true;
	node->references++;
	node->next_dirty = journal->dirty;
	journal->dirty = node;
}

size_t journal_hold_unsynced(struct journal *journal, struct node **nodes, size_t most)
{
	struct node *log = tree_find(journal->folder, LOG);
	size_t count = 0;
	eventfd_t rings;

	eventfd_read(journal->bell, &rings);
	if (log)
		nodes[count++] = log;
	for (struct node *node = journal->dirty; node && count < most; node = node->next_dirty)
		nodes[count++] = node;
	for (size_t i = 0; i < count; i++)
		nodes[i]->references++;
	return count;
}

/* Linux reports a failed write-back once, and a second sync would succeed without the bytes. */
static bool sync_files(void *context, struct ql_error *error)
{
	struct journal *journal = context;

	while (journal->dirty && !journal->is_broken) {
		struct node *node = journal->dirty;

		if (node->is_folder ? fsync(node->fd) && errno != EINVAL : fdatasync(node->fd))
			journal_break(journal, "cannot sync the sealed folder");
		journal->dirty = node->next_dirty;
		node->is_dirty = false;
		node_release(node, 1);
	}
	return !journal->is_broken || ql_fail(error, "check the disk, and mount again",
					      "%s is no longer sealed", journal->tree->path);
}

static int append(struct journal *journal, const struct ql_mount_entry *entry)
{
	char line[QL_ENTRY_MAX];
	size_t size = ql_mount_entry_format(line, entry), done;
	struct ql_error error;
	int failure = 0;

	errno = 0;
	if (!ql_log_writer_append(journal->writer, line, size, &done, &error))
		failure = writer_failed(journal, &error);
	journal->room -= (int64_t)size;
	journal->has_unsealed = true;
	/* The entry is signed even if a seal that was due could not be written. */
	return done == size ? 0 : failure;
}

static int settle_debt(struct journal *journal)
{
	int failure = 0;

	if (journal->owed != QL_ENTRY_WRITE)
		failure = append(journal, &(struct ql_mount_entry){ .kind = journal->owed });
	if (!failure)
		journal->owed = QL_ENTRY_WRITE;
	return failure;
}

/* A file system that cannot set space aside is used as it is. */
static int set_aside(struct journal *journal)
{
	int failure = 0;

	for (size_t i = 0; !failure && i < QL_COUNT(live_files); i++) {
		int fd =
			openat(journal->folder->fd, live_files[i], O_WRONLY | O_APPEND | O_CLOEXEC);

		if (fd < 0)
			continue;
		if (fallocate(fd, FALLOC_FL_KEEP_SIZE, lseek(fd, 0, SEEK_END),
			      STEP_BYTES + MARGIN_BYTES) &&
		    (errno == ENOSPC || errno == EDQUOT))
			failure = errno;
		close(fd);
	}
	journal->room = failure ? 0 : STEP_BYTES;
	return failure;
}

static bool is_out_of_keys(const struct journal *journal)
{
	return journal->keys->left(journal->keys) < PIECES_KEPT;
}

int journal_admit(struct journal *journal, enum ql_mount_entry_kind kind)
{
	struct ql_error error;
	int failure;

	/* A rotation has failed half-way. */
	if (!journal->writer && !journal_start(journal, &error))
		return writer_failed(journal, &error);
	if (journal->is_broken)
		return EIO;
	if (is_out_of_keys(journal)) {
		ql_error_set(&error, "unmount, have the folder audited, and go on with new keys",
			     "the keys for %s are used up, so writes are refused",
			     journal->tree->path);
		return complain(journal, &error, ENOSPC);
	}
	failure = journal->room > 0 ? 0 : set_aside(journal);
	if (!failure || kind == QL_ENTRY_REMOVE)
		return settle_debt(journal);
	ql_error_set(&error, "free some space on the disk",
		     "there is no room for the journal of %s, so writes are refused",
		     journal->tree->path);
	return complain(journal, &error, failure);
}

int journal_write(struct journal *journal, struct node *file, uint64_t offset, const void *data,
		  size_t size)
{
	struct ql_mount_entry entry = { QL_ENTRY_WRITE, file->id, offset, .length = size };

	if (file->id < journal->first_id)
		return ESTALE;
	if (!ql_sha256_of(&journal->sha256, data, size, entry.digest))
		return ENOMEM;
	journal_touch(journal, file);
	journal->bytes_since_bell += size;
	if (journal->bytes_since_bell >= MUCH_BYTES && !eventfd_write(journal->bell, 1))
		journal->bytes_since_bell = 0;
	return append(journal, &entry);
}

int journal_seal(struct journal *journal)
{
	struct ql_error error;

	errno = 0;
	if (!sync_files(journal, &error))
		return EIO;
	if (!journal->writer || !journal->has_unsealed)
		return 0;
	if (!ql_log_writer_ask(journal->writer, NULL, NULL, &error))
		return writer_failed(journal, &error);
	journal->room -= QL_LOG_SEAL_MAX;
	journal->has_unsealed = false;
	return 0;
}

int journal_announce(struct journal *journal, enum ql_mount_entry_kind kind,
		     const struct node *file, const char *path, uid_t uid)
{
	int failure = journal_admit(journal, kind);
	const struct ql_mount_entry entry = { kind, file ? file->id : journal->next_id,
					      .time = ql_time_of_day(), .uid = uid, .path = path };

	if (!failure)
		failure = append(journal, &entry);
	if (failure)
		return failure;
	failure = journal_seal(journal);
	if (failure)
		journal_conclude(journal, false);
	return failure;
}

void journal_conclude(struct journal *journal, bool happened)
{
	journal->owed = happened ? QL_ENTRY_DONE : QL_ENTRY_FAILED;
	/* The change stands either way, and its announcement is sealed. */
	if (!settle_debt(journal) && happened && journal->options.syncs)
		(void)journal_seal(journal);
}

int journal_tend(struct journal *journal, bool is_asked)
{
	struct ql_error error;

	if (!journal->writer)
		return IDLE_MS;
	if (is_asked)
		ql_log_serve(journal->listener, journal->writer, false);
	if (ql_log_writer_tend(journal->writer, &error))
		return ql_log_writer_wait_ms(journal->writer);
	complain(journal, &error, 0);
	return IDLE_MS;
}

/* After a kill, what the files hold may still be only in memory: all of it is synced. */
static int take_inventory(struct journal *journal)
{
	char path[QL_MOUNT_PATH_MAX + 1];
	struct ql_mount_entry entry = { QL_ENTRY_MOUNT, .time = ql_time_of_day(), .path = path };
	int failure = append(journal, &entry);

	journal->first_id = journal->next_id;
	entry.kind = QL_ENTRY_FILE;
	for (struct node *node = journal->tree->root; node && !failure; node = tree_next(node)) {
		if (node->is_reserved || node->is_link)
			continue;
		journal_touch(journal, node);
		if (node->is_folder)
			continue;
		entry.file = node->id = journal->next_id++;
		entry.length = (uint64_t)lseek(node->fd, 0, SEEK_END);
		failure = tree_path(node->parent, node->name, path) ? append(journal, &entry) :
								      ENAMETOOLONG;
	}
	if (!failure)
		failure = append(journal, &(struct ql_mount_entry){ .kind = QL_ENTRY_READY });
	return failure ? failure : journal_seal(journal);
}

static bool open_stream(struct journal *journal, struct ql_error *error)
{
	const struct journal_options *options = &journal->options;
	const struct ql_log_settings settings = { .tick_ms = options->tick_ms,
						  .is_fixed = true,
						  /* No entry counts before its seal. */
						  .holds_records = true,
						  .before_seals = sync_files,
						  .context = journal };

	if (!ql_log_writer_prepare(journal->path, error) ||
	    !tree_scan(journal->tree, journal->folder, error))
		return false;
	/* Without room, no key is spent on a stream that could not list the files. */
	if (set_aside(journal))
		return ql_fail(error, "free some space on the disk",
			       "there is no room for the journal of %s", journal->tree->path);
	journal->keys =
		options->keystream ?
			ql_keystream_open(options->keystream, journal->log_state.name,
					  journal->path, options->ratchet, options->warn, error) :
			ql_log_state_keys(&journal->log_state, error);
	if (journal->keys)
		journal->writer = ql_log_writer_open(journal->path, journal->log_state.name,
						     journal->keys, &settings, error);
	return journal->writer;
}

bool journal_start(struct journal *journal, struct ql_error *error)
{
	struct ql_error ignored;
	int failure;

	journal->owed = QL_ENTRY_WRITE;
	if (!open_stream(journal, error))
		return false;
	failure = take_inventory(journal);
	if (!failure)
		return true;
	(void)journal_stop(journal, &ignored);
	errno = failure;
	return ql_fail(error, "check the disk, its free space and the keys that are left",
		       "cannot seal the list of the files in %s: %m", journal->tree->path);
}

/* A broken journal's sync_files() keeps the close seal from the disk. */
bool journal_stop(struct journal *journal, struct ql_error *error)
{
	struct ql_log_writer *writer = journal->writer;

	if (!writer)
		return true;
	(void)settle_debt(journal);
	journal->writer = NULL;
	return ql_log_writer_close(writer, error);
}

static bool put_away(struct journal *journal, struct ql_error *error)
{
	char stamp[32], name[64];
	uint64_t now = ql_time_of_day();
	time_t seconds = (time_t)(now / 1000);
	struct tm parts;

	strftime(stamp, sizeof(stamp), "%Y%m%d%H%M%S", gmtime_r(&seconds, &parts));
	journal_touch(journal, journal->folder);
	for (size_t i = 0; i < QL_COUNT(live_files); i++) {
		snprintf(name, sizeof(name), "%s-%s%03u", live_files[i], stamp,
			 (unsigned int)(now % 1000));
		if (renameat2(journal->folder->fd, live_files[i], journal->folder->fd, name,
			      RENAME_NOREPLACE))
			return ql_fail(error, "check the disk", "cannot rename %s/%s/%s: %m",
				       journal->tree->path, QL_MOUNT_FOLDER, live_files[i]);
	}
	return true;
}

bool journal_rotate(struct journal *journal, struct ql_error *error)
{
	int failure = journal_admit(journal, QL_ENTRY_MOUNT);

	errno = failure;
	if (failure)
		return ql_fail(error, NULL, "cannot rotate the journal: %m");
	return journal_stop(journal, error) && put_away(journal, error) &&
	       journal_start(journal, error);
}

bool journal_has_left(const struct journal *journal, const struct node *node)
{
	return node->parent == journal->folder && !node->is_folder && strchr(node->name, '-');
}

bool journal_prepare(int fd, const char *path, struct ql_error *error)
{
	return !mkdirat(fd, QL_MOUNT_FOLDER, 0700) || errno == EEXIST ||
	       ql_fail(error, "let this user write to the folder",
		       "cannot create %s/" QL_MOUNT_FOLDER ": %m", path);
}

static bool is_ours(const struct node *folder)
{
	struct stat status;

	return folder && folder->is_folder && !fstat(folder->fd, &status) &&
	       status.st_uid == geteuid() && !(status.st_mode & (S_IWGRP | S_IWOTH));
}

static bool claim_name(struct journal *journal, const char *name, struct ql_error *error)
{
	const struct journal_options *options = &journal->options;
	char path[PATH_MAX];

	if (options->keystream)
		return ql_log_name_escape(journal->log_state.name, name);
	snprintf(path, sizeof(path), "%s/" QL_MOUNT_JOURNAL, journal->tree->path);
	if (!ql_log_state_find(&journal->log_state, options->state, path, name, error) ||
	    !ql_log_state_await(&journal->log_state, error))
		return false;
	journal->listener = ql_log_listen(&journal->log_state, error);
	return journal->listener >= 0;
}

/* A second name, or the other source of keys, would make an honest journal look forged. */
static bool continues_alike(const struct journal *journal, const char *name, struct ql_error *error)
{
	const struct node *seals = tree_find(journal->folder, SEALS);
	struct ql_log_seal seal;

	if (!seals || !ql_mount_first_seal(seals->fd, &seal) ||
	    (strcmp(seal.log, name) == 0 && !seal.ratchet == !journal->options.keystream))
		return true;
	return ql_fail(
		error,
		"give the same --name and keys; or have it audited, and move " QL_MOUNT_FOLDER
		" away",
		"the journal of %s is the log %s, signed with %s", journal->tree->path, seal.log,
		seal.ratchet ? "a keystream" : "an enrolment");
}

bool journal_open(struct journal *journal, struct tree *tree, const struct journal_options *options,
		  struct ql_error *error)
{
	char name[sizeof(QL_MOUNT_LOG_PREFIX) + QL_NAME_MAX];

	snprintf(name, sizeof(name), QL_MOUNT_LOG_PREFIX "%s", options->name);
	*journal = (struct journal){ .options = *options,
				     .tree = tree,
				     .folder = tree_find(tree->root, QL_MOUNT_FOLDER),
				     .listener = -1,
				     .bell = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK) };
	if (journal->bell < 0)
		return ql_fail(error, "raise the limit on open files",
			       "cannot make an eventfd: %m");
	if (!is_ours(journal->folder))
		return ql_fail(
			error, "mount as the user who made it, and keep others from writing to it",
			"%s/" QL_MOUNT_FOLDER " is not a folder of this user's alone", tree->path);
	if (flock(journal->folder->fd, LOCK_EX | LOCK_NB))
		return ql_fail(error, "unmount it, and let that program end",
			       "%s is mounted already", tree->path);
	snprintf(journal->path, sizeof(journal->path), "/proc/self/fd/%d/" LOG,
		 journal->folder->fd);
	return continues_alike(journal, name, error) && claim_name(journal, name, error) &&
	       ql_sha256_open(&journal->sha256, error);
}
