// SPDX-License-Identifier: MIT
#include "host/file/log_state.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/base/deadline.h"
#include "common/base/file.h"
#include "common/base/system_path.h"
#include "common/format/file/name_tree.h"
#include "host/store/cursor_file.h"

#define RECORD_SIZE (QL_LOG_NAME_MAX + 1 + PATH_MAX)

static bool set_state(struct ql_log_state *log_state, const char *state)
{
	char standard[PATH_MAX];

	log_state->lock = -1;
	return realpath(state ? state : ql_system_path(standard, QL_STATE_FOLDER),
			log_state->state);
}

static bool set_folder(struct ql_log_state *log_state)
{
	char below[sizeof(QL_LOGS_FOLDER "/") + 16];

	snprintf(below, sizeof(below), QL_LOGS_FOLDER "/%016" PRIx64, ql_log_id(log_state->name));
	return ql_path_join(log_state->folder, log_state->state, below);
}

static bool no_state(const char *state, struct ql_error *error)
{
	return ql_fail(error, "run `quicklog enroll --state DIR AUDITOR.pub` as this user",
		       "cannot use the state folder %s: %m", state ? state : QL_STATE_FOLDER);
}

/* The file itself may be absent, or a link that a rotation moves. */
static bool set_path(struct ql_log_state *log_state, const char *path, const char *file)
{
	char copy[PATH_MAX], folder[PATH_MAX];

	errno = ENAMETOOLONG;
	return snprintf(copy, sizeof(copy), "%.*s.", (int)(file - path), path) <
		       (int)sizeof(copy) &&
	       realpath(copy, folder) &&
	       ql_path_join(log_state->path, folder[1] ? folder : "", file);
}

bool ql_log_state_find(struct ql_log_state *log_state, const char *state, const char *path,
		       const char *name, struct ql_error *error)
{
	const char *file = basename(path);

	if (!set_state(log_state, state))
		return no_state(state, error);
	if (!*file)
		return ql_fail(error, "name the log file", "'%s' is no file's name", path);
	if (!ql_log_name_escape(log_state->name, name ? name : file))
		return ql_fail(error, "choose a shorter one; unusual bytes count three times",
			       "a log's name takes 1 to %d characters", QL_LOG_NAME_MAX);
	if (strcmp(log_state->name, QL_PARENT_LOG) == 0 || ql_log_file_is_reserved(file))
		return ql_fail(error, "choose another name",
			       "%s is named like the kernel's log, a sidecar or the parent log",
			       path);
	if (!set_path(log_state, path, file))
		return ql_fail(error, "create the log's folder, and let this user write to it",
			       "cannot reach %s: %m", path);
	return set_folder(log_state) || no_state(state, error);
}

bool ql_log_state_of_parent(struct ql_log_state *log_state, const char *state,
			    struct ql_error *error)
{
	snprintf(log_state->name, sizeof(log_state->name), QL_PARENT_LOG);
	return (set_state(log_state, state) && set_folder(log_state) &&
		ql_path_join(log_state->path, log_state->state, QL_PARENT_LOG)) ||
	       no_state(state, error);
}

/* Leaves the name in record, and returns the path. */
static const char *read_record(const char *folder, char record[RECORD_SIZE])
{
	char file[PATH_MAX], *end;

	if (!ql_path_join(file, folder, "path") || !ql_file_read_text(file, record, RECORD_SIZE) ||
	    !(end = strchr(record, '\n')))
		return NULL;
	*end = '\0';
	return end + 1;
}

bool ql_log_state_is_settled(const struct ql_log_state *log_state)
{
	char record[RECORD_SIZE];
	const char *path = read_record(log_state->folder, record);

	return strcmp(log_state->name, QL_PARENT_LOG) == 0 ||
	       (path && strcmp(path, log_state->path) == 0);
}

/* A log whose seals have left their place has moved. Otherwise two files want one name. */
static bool name_is_free(const struct ql_log_state *log_state, struct ql_error *error)
{
	char record[RECORD_SIZE], sidecar[RECORD_SIZE + sizeof(QL_SIDECAR_SUFFIX)];
	const char *path = read_record(log_state->folder, record);

	if (!path || strcmp(path, log_state->path) == 0)
		return true;
	snprintf(sidecar, sizeof(sidecar), "%s" QL_SIDECAR_SUFFIX, path);
	return access(sidecar, F_OK) != 0 ||
	       ql_fail(error, "name this one with its folder, as in --name FOLDER/FILE",
		       "the log %s is already called %s", path, log_state->name);
}

static bool settle(const struct ql_log_state *log_state, struct ql_error *error)
{
	char file[PATH_MAX], record[RECORD_SIZE];
	int size = snprintf(record, sizeof(record), "%s\n%s", log_state->name, log_state->path);

	return ql_log_state_is_settled(log_state) ||
	       (ql_path_join(file, log_state->folder, "path") &&
		ql_file_replace(file, record, (size_t)size, 0600, error));
}

static int open_lock(const struct ql_log_state *log_state, struct ql_error *error)
{
	char file[PATH_MAX];
	int fd = -1;

	if ((mkdir(log_state->folder, 0700) == 0 ? ql_sync_parent(log_state->folder) :
						   errno == EEXIST) &&
	    ql_path_join(file, log_state->folder, "lock"))
		fd = open(file, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
	if (fd < 0 && errno == ENOENT)
		ql_error_set(error, "run `quicklog enroll --state DIR AUDITOR.pub`",
			     "%s is not enrolled for file logs", log_state->state);
	else if (fd < 0)
		ql_error_set(error, "run as the user who enrolled, and check the disk's free space",
			     "cannot use %s: %m", log_state->folder);
	return fd;
}

enum ql_log_claim ql_log_state_claim(struct ql_log_state *log_state, struct ql_error *error)
{
	bool is_locked, is_busy;

	log_state->lock = open_lock(log_state, error);
	if (log_state->lock < 0)
		return QL_CLAIM_FAILED;
	is_locked = flock(log_state->lock, LOCK_EX | LOCK_NB) == 0;
	is_busy = !is_locked && errno == EWOULDBLOCK;
	if (!is_locked)
		ql_error_set(error, "let the program that signs it finish", "cannot lock %s: %s",
			     log_state->path, is_busy ? "it has another signer" : strerror(errno));
	if (!name_is_free(log_state, error))
		is_busy = false;
	else if (is_locked && settle(log_state, error))
		return QL_CLAIM_WON;
	ql_log_state_release(log_state);
	return is_busy ? QL_CLAIM_BUSY : QL_CLAIM_FAILED;
}

bool ql_log_state_await(struct ql_log_state *log_state, struct ql_error *error)
{
	struct ql_patience patience = ql_patience_for(QL_CLAIM_SECONDS);
	enum ql_log_claim claim;

	do
		claim = ql_log_state_claim(log_state, error);
	while (claim == QL_CLAIM_BUSY && ql_patience_pause(&patience));
	return claim == QL_CLAIM_WON;
}

/* Unlocks by name, because a forked child may still share the descriptor. */
void ql_log_state_release(struct ql_log_state *log_state)
{
	if (log_state->lock < 0)
		return;
	flock(log_state->lock, LOCK_UN);
	close(log_state->lock);
	log_state->lock = -1;
}

bool ql_log_state_was_born(const struct ql_log_state *log_state)
{
	char path[PATH_MAX];

	return ql_path_join(path, log_state->folder, QL_CURSOR_FILE_NAME) &&
	       access(path, F_OK) == 0;
}

static bool recall(struct ql_log_state *log_state)
{
	char record[RECORD_SIZE];
	const char *path = read_record(log_state->folder, record);

	if (!path || !ql_log_name_is_valid(record, strlen(record)) || strlen(path) >= PATH_MAX)
		return false;
	memcpy(log_state->name, record, strlen(record) + 1);
	memcpy(log_state->path, path, strlen(path) + 1);
	return true;
}

bool ql_log_state_each(const char *state,
		       void (*visit)(void *context, struct ql_log_state *log_state), void *context)
{
	struct ql_log_state log_state;
	struct dirent **entries;
	char logs[PATH_MAX];
	int count = set_state(&log_state, state) &&
				    ql_path_join(logs, log_state.state, QL_LOGS_FOLDER) ?
			    scandir(logs, &entries, NULL, alphasort) :
			    -1;

	if (count < 0)
		return false;
	for (int i = 0; i < count; i++) {
		if (entries[i]->d_name[0] != '.' &&
		    ql_path_join(log_state.folder, logs, entries[i]->d_name) && recall(&log_state))
			visit(context, &log_state);
		free(entries[i]);
	}
	free(entries);
	return true;
}
