// SPDX-License-Identifier: MIT
#include "host/file/tree.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/base/file.h"
#include "common/base/secrets.h"
#include "common/core/secret.h"
#include "common/format/file/name_tree.h"
#include "host/file/tee_keys.h"
#include "host/file/tree_keys.h"
#include "host/store/cursor_file.h"

#define NAMES_FILE QL_LOGS_FOLDER "/names"
#define HINT_DISK "run as the user who enrolled, and check the disk and its free space"

/* Births take turns by this lock. Locks are taken in the order: a log, the names, the parent, the vault. */
static int lock_names(const char *state, int flags, struct ql_error *error)
{
	char path[PATH_MAX];
	int fd = ql_path_join(path, state, NAMES_FILE) ?
			 open(path, O_RDWR | O_CLOEXEC | flags, 0600) :
			 -1;

	if (fd >= 0 && TEMP_FAILURE_RETRY(flock(fd, LOCK_EX)) == 0 &&
	    (!flags || ql_sync_parent(path)))
		return fd;
	ql_error_set(error, HINT_DISK, "cannot use %s/" NAMES_FILE ": %m", state);
	if (fd >= 0)
		close(fd);
	return -1;
}

static bool unlock_names(int fd, bool ok)
{
	flock(fd, LOCK_UN);
	close(fd);
	return ok;
}

static bool names_failed(const struct ql_log_state *log_state, struct ql_error *error)
{
	return ql_fail(error, HINT_DISK, "cannot update %s/" NAMES_FILE ": %m", log_state->state);
}

static bool has_vault(const struct ql_log_state *log_state)
{
	struct ql_store_place place;

	ql_vault_locate(log_state->state, &place);
	return place.is_tpm;
}

/* With a vault, the cursor's own file stays empty, and only shows that the log was born. */
static bool create_cursor_file(const struct ql_log_state *log_state, struct ql_error *error)
{
	struct ql_cursor_store *store =
		ql_cursor_file_open(log_state->folder, QL_STORE_CREATE, error);

	if (store)
		store->close(store);
	return store;
}

static struct ql_cursor_store *open_store(const struct ql_log_state *log_state,
					  enum ql_store_access access, struct ql_error *error)
{
	if (!has_vault(log_state))
		return ql_cursor_file_open(log_state->folder, access, error);
	return access != QL_STORE_CREATE || create_cursor_file(log_state, error) ?
		       ql_vault_open(log_state->state, log_state->name, error) :
		       NULL;
}

static bool store_cursor(const struct ql_log_state *log_state,
			 const struct ql_stored_enrolment *enrolment, const struct ql_block *root,
			 struct ql_error *error)
{
	struct ql_cursor_store *store = open_store(log_state, QL_STORE_CREATE, error);
	/* The TEE counts the streams itself. Here, 1 only says that the birth is over. */
	struct ql_cursor cursor = { .next = 1 };
	bool ok;

	if (!store)
		return false;
	if (!enrolment->is_in_tee)
		ql_cursor_seek(&ql_backend_portable, root, 0, &cursor);
	ok = store->enrol(store, enrolment, &cursor, error);
	ql_wipe(&cursor, sizeof(cursor));
	store->close(store);
	return ok;
}

static bool overwrite_with_zeros(int fd)
{
	static const char zeros[512];
	struct stat status;
	bool ok = fstat(fd, &status) == 0 && lseek(fd, 0, SEEK_SET) == 0;

	for (off_t done = 0; ok && done < status.st_size; done += (off_t)sizeof(zeros))
		ok = ql_write_all(fd, zeros, sizeof(zeros));
	return ok && fsync(fd) == 0;
}

static void erase_cursor(void *all_are_erased, struct ql_log_state *log_state)
{
	char path[PATH_MAX];
	int fd = ql_path_join(path, log_state->folder, QL_CURSOR_FILE_NAME) ?
			 open(path, O_WRONLY | O_CLOEXEC | O_NOFOLLOW) :
			 -1;

	if (fd < 0 ? errno != ENOENT : !overwrite_with_zeros(fd))
		*(bool *)all_are_erased = false;
	if (fd >= 0)
		close(fd);
}

static bool uproot(int names, const char *state)
{
	bool ok = overwrite_with_zeros(names);

	return ql_log_state_each(state, erase_cursor, &ok) && ok;
}

static bool plant_in_files(int names, const struct ql_log_state *parent,
			   const struct ql_stored_enrolment *enrolment,
			   const struct ql_block *host_root, struct ql_error *error)
{
	struct ql_name_slots slots = { .fd = names };
	struct ql_block root;
	bool ok = (enrolment->is_in_tee ||
		   (ql_names_plant(&slots, host_root) && ql_names_spend(&slots, QL_PARENT_LOG) &&
		    ql_log_root(host_root, QL_PARENT_LOG, &root)) ||
		   names_failed(parent, error)) &&
		  store_cursor(parent, enrolment, &root, error);

	ql_wipe(&root, sizeof(root));
	return ok;
}

static bool make_folder(const char *path)
{
	return mkdir(path, 0700) == 0 ? ql_sync_parent(path) : errno == EEXIST;
}

bool ql_log_tree_plant(const char *state, struct ql_vault_plan *vault,
		       const struct ql_stored_enrolment *enrolment,
		       const struct ql_block *host_root, struct ql_error *error)
{
	struct ql_log_state parent;
	char logs[PATH_MAX];
	int names;
	bool ok;

	if (!ql_log_state_of_parent(&parent, state, error))
		return false;
	if (!ql_path_join(logs, parent.state, QL_LOGS_FOLDER) || !make_folder(logs) ||
	    !make_folder(parent.folder))
		return ql_fail(error, HINT_DISK, "cannot create %s: %m", parent.folder);
	names = lock_names(parent.state, O_CREAT, error);
	if (names < 0)
		return false;
	ok = (uproot(names, parent.state) || names_failed(&parent, error)) &&
	     ql_vault_plant(vault, parent.state, enrolment, host_root, error);
	ql_vault_plan_end(vault);
	ok = ok &&
	     (vault->move.device ? create_cursor_file(&parent, error) :
				   plant_in_files(names, &parent, enrolment, host_root, error));
	return unlock_names(names, ok);
}

static enum ql_store_content describe(const struct ql_log_state *log_state,
				      struct ql_stored_enrolment *enrolment, struct ql_error *error)
{
	struct ql_cursor_store *store = open_store(log_state, QL_STORE_INSPECT, error);
	enum ql_store_content content = QL_STORE_UNREADABLE;

	if (store) {
		content = store->describe(store, enrolment, error);
		store->close(store);
	}
	if (content == QL_STORE_ENROLLED && !ql_enrolment_is_ours(enrolment, error))
		return QL_STORE_UNREADABLE;
	return content;
}

static struct ql_log_keys *next_stream(const struct ql_log_state *log_state, struct ql_error *error)
{
	struct ql_cursor_store *store = open_store(log_state, QL_STORE_ADVANCE, error);
	struct ql_log_keys *keys = NULL;
	struct ql_stored_enrolment enrolment;

	if (!store)
		return NULL;
	if (store->describe(store, &enrolment, error) == QL_STORE_ENROLLED)
		keys = enrolment.is_in_tee ? ql_tee_keys_open(&enrolment, log_state->name, error) :
					     ql_tree_keys_open(store, &enrolment, error);
	store->close(store);
	return keys;
}

static bool announce(struct ql_log_state *parent, const char *name, struct ql_error *error)
{
	static const struct ql_log_settings defaults;
	char record[sizeof(QL_BIRTH_PREFIX "\n") + QL_LOG_NAME_MAX];
	size_t done, size = (size_t)snprintf(record, sizeof(record), QL_BIRTH_PREFIX "%s\n", name);
	struct ql_log_writer *writer = NULL;
	struct ql_log_keys *keys = NULL;
	struct ql_error later;
	bool ok;

	if (ql_log_state_await(parent, error) && ql_log_writer_prepare(parent->path, error))
		keys = next_stream(parent, error);
	if (keys)
		writer = ql_log_writer_open(parent->path, parent->name, keys, &defaults, error);
	ok = writer && ql_log_writer_append(writer, record, size, &done, error);
	ok = writer && ql_log_writer_close(writer, ok ? error : &later) && ok;
	ql_log_state_release(parent);
	return ok;
}

/* Sets error if the names are unreadable. */
static enum ql_name_state derive_root(int names, const struct ql_log_state *log_state,
				      struct ql_block *root, struct ql_error *error)
{
	struct ql_cursor_store *vault = NULL;
	enum ql_name_state state;

	if (has_vault(log_state) &&
	    !(vault = ql_vault_open(log_state->state, log_state->name, error)))
		return QL_NAME_UNREADABLE;
	state = vault ? ql_vault_derive(vault, root) :
			ql_names_derive(&(struct ql_name_slots){ .fd = names }, log_state->name,
					root);
	if (state == QL_NAME_UNREADABLE)
		names_failed(log_state, error);
	if (vault)
		vault->close(vault);
	return state;
}

/* The parent knows of the log before the log has a key. */
static bool bear(int names, const struct ql_log_state *log_state, struct ql_error *error)
{
	struct ql_stored_enrolment enrolment;
	struct ql_log_state parent;
	struct ql_block root;
	bool ok = false;

	if (!ql_log_state_of_parent(&parent, log_state->state, error) ||
	    describe(&parent, &enrolment, error) != QL_STORE_ENROLLED)
		return false;
	switch (enrolment.is_in_tee ? QL_NAME_UNBORN :
				      derive_root(names, log_state, &root, error)) {
	case QL_NAME_UNBORN:
		ok = announce(&parent, log_state->name, error) &&
		     store_cursor(log_state, &enrolment, &root, error);
		break;
	case QL_NAME_SPENT:
		ql_error_set(
			error,
			"a name is born only once. If no intruder explains this, log to a file of another name, or enrol again",
			"the log %s was signed before, but its cursor in %s is gone",
			log_state->name, log_state->folder);
		break;
	case QL_NAME_UNREADABLE:
		break;
	}
	ql_wipe(&root, sizeof(root));
	return ok;
}

/* Until stream 0 has opened, a birth may have been cut short. */
static bool ensure_birth(const struct ql_log_state *log_state, struct ql_error *error)
{
	struct ql_stored_enrolment enrolment;
	enum ql_store_content content = describe(log_state, &enrolment, error);
	int names;

	if (content == QL_STORE_UNREADABLE)
		return false;
	if (content == QL_STORE_ENROLLED &&
	    (enrolment.next_stream || strcmp(log_state->name, QL_PARENT_LOG) == 0))
		return true;
	names = lock_names(log_state->state, 0, error);
	return names >= 0 &&
	       unlock_names(names,
			    (content == QL_STORE_ENROLLED || bear(names, log_state, error)) &&
				    (ql_names_spend(&(struct ql_name_slots){ .fd = names },
						    log_state->name) ||
				     names_failed(log_state, error)));
}

static __attribute__((noinline)) struct ql_log_keys *open_keys(struct ql_log_state *log_state,
							       struct ql_error *error)
{
	return ensure_birth(log_state, error) ? next_stream(log_state, error) : NULL;
}

struct ql_log_keys *ql_log_state_keys(struct ql_log_state *log_state, struct ql_error *error)
{
	struct ql_log_keys *keys = open_keys(log_state, error);

	ql_secrets_wipe_traces();
	return keys;
}

struct ql_log_writer *ql_log_state_open(struct ql_log_state *log_state,
					const struct ql_log_settings *settings,
					struct ql_error *error)
{
	struct ql_log_keys *keys = ql_log_writer_prepare(log_state->path, error) ?
					   ql_log_state_keys(log_state, error) :
					   NULL;

	return keys ? ql_log_writer_open(log_state->path, log_state->name, keys, settings, error) :
		      NULL;
}
