// SPDX-License-Identifier: MIT
#include "verifier/fleet/audit/store.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "common/base/file.h"

#define SUFFIX ".json"
#define FILES_WORTH_SYNCFS 64
#define HINT "check that the state folder is writable and has free space"

bool ql_state_folder_path(char out[PATH_MAX], const char *folder, const char *section,
			  const char *name, struct ql_error *error)
{
	return snprintf(out, PATH_MAX, "%s/%s/%s" SUFFIX, folder, section, name) < PATH_MAX ||
	       ql_fail(error, "choose a shorter one", "the state folder's path is too long");
}

bool ql_state_folder_list(const char *folder, const char *section, struct ql_names *names,
			  struct ql_error *error)
{
	char path[PATH_MAX];
	DIR *listing = ql_path_join(path, folder, section) ? opendir(path) : NULL;
	struct dirent *entry;
	bool ok;

	*names = (struct ql_names){ 0 };
	while (listing && (errno = 0, entry = readdir(listing))) {
		char *suffix = strrchr(entry->d_name, '.');

		if (suffix && strcmp(suffix, SUFFIX) == 0 &&
		    ql_name_is_valid(entry->d_name, (size_t)(suffix - entry->d_name))) {
			*suffix = '\0';
			ql_names_add(names, entry->d_name);
		}
	}
	ok = !errno ||
	     ql_fail(error, "give the --state of `quicklog audit`, as the user who runs it",
		     "cannot list %s/%s: %m", folder, section);
	if (listing)
		closedir(listing);
	return ok;
}

bool ql_state_folder_load(const char *folder, const char *section, const char *name, json_t **value,
			  struct ql_error *error)
{
	char path[PATH_MAX];

	*value = NULL;
	return ql_state_folder_path(path, folder, section, name, error) &&
	       ql_json_load(path, value, error);
}

bool ql_state_folder_save(const char *folder, const char *section, const char *name, json_t *value,
			  struct ql_error *error)
{
	char path[PATH_MAX];

	if (ql_state_folder_path(path, folder, section, name, error))
		return ql_json_save(path, value, error);
	json_decref(value);
	return false;
}

bool ql_state_folder_make(const char *folder, struct ql_error *error)
{
	static const char *const files[] = { "lock",	   "hosts/-",	"shards/-", "results/-",
					     "accepted/-", "retired/-", "alerts/-" };
	char path[PATH_MAX];

	for (size_t i = 0; i < QL_COUNT(files); i++)
		if (!ql_path_join(path, folder, files[i]) || !ql_make_parent(path))
			return ql_fail(error,
				       "check that the folder above it exists and is writable",
				       "cannot make the state folder %s: %m", folder);
	return true;
}

static bool lock_range(struct ql_state_folder *store, const struct ql_key_pair *key,
		       struct ql_shard shard, bool waits, struct ql_error *error)
{
	uint64_t base = ql_digest(&key->public, sizeof(key->public)) >> 32 << QL_SHARD_HASH_BITS;
	uint64_t start = ql_shard_start(shard.number, shard.count);
	struct flock range = {
		.l_type = F_WRLCK,
		.l_start = (off_t)(base + start),
		.l_len = (off_t)(ql_shard_start(shard.number + 1, shard.count) - start),
	};

	if (!fcntl(store->lock, waits ? F_OFD_SETLKW : F_OFD_SETLK, &range))
		return true;
	if (errno == EAGAIN || errno == EACCES)
		return ql_fail(error, "wait for it to end",
			       "another audit of these hosts is using %s", store->folder);
	return ql_fail(error, "keep the state on a file system with locks", "cannot lock %s: %m",
		       store->folder);
}

bool ql_state_folder_open(struct ql_state_folder *store, const char *folder,
			  const struct ql_key_pair *keys, size_t key_count, struct ql_shard shard,
			  bool waits, struct ql_error *error)
{
	char path[PATH_MAX];

	*store = (struct ql_state_folder){ .folder = folder, .lock = -1 };
	if (!ql_state_folder_make(folder, error))
		return false;
	if (ql_path_join(path, folder, "lock"))
		store->lock = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0660);
	if (store->lock < 0)
		return ql_fail(error, HINT, "cannot open %s/lock: %m", folder);
	for (size_t i = 0; i < key_count; i++)
		if (!lock_range(store, &keys[i], shard, waits, error))
			return false;
	return true;
}

void ql_state_folder_close(struct ql_state_folder *store)
{
	while (store->count)
		close(store->batch[--store->count].fd);
	if (store->folder && store->lock >= 0)
		close(store->lock);
	store->folder = NULL;
}

/* The lock makes a fixed name safe, and then a killed run leaves no litter that stays. */
static bool draft_path(char out[PATH_MAX], const struct ql_state_folder *store, const char *name)
{
	errno = ENAMETOOLONG;
	return snprintf(out, PATH_MAX, "%s/hosts/%s.new", store->folder, name) < PATH_MAX;
}

bool ql_state_folder_put_host(struct ql_state_folder *store, const char *name, json_t *state,
			      struct ql_error *error)
{
	char path[PATH_MAX], *text = json_dumps(state, JSON_COMPACT);
	size_t length = text ? strlen(text) : 0;
	int fd = -1;
	bool ok;

	json_decref(state);
	if (text && draft_path(path, store, name))
		fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
	if (fd >= 0) {
		store->batch[store->count].name = name;
		store->batch[store->count++].fd = fd;
		text[length++] = '\n';
	}
	ok = (fd >= 0 && ql_write_all(fd, text, length)) ||
	     ql_fail(error, HINT, "cannot write the state of %s in %s: %m", name, store->folder);
	free(text);
	return ok && (store->count < QL_DRAFTS_MAX || ql_state_folder_flush(store, error));
}

/*
 * Each fsync flushes the disk's cache, which takes longer than a host's day does. syncfs does it
 * once, but also waits for others' writes, and before Linux 5.8 it hides errors.
 */
static bool sync_drafts(const struct ql_state_folder *store)
{
	bool all_at_once = store->count >= FILES_WORTH_SYNCFS;
	bool ok = !all_at_once || !syncfs(store->batch[0].fd);

	for (size_t i = 0; ok && i < store->count; i++)
		ok = all_at_once ? !sync_file_range(store->batch[i].fd, 0, 0,
						    SYNC_FILE_RANGE_WAIT_AFTER) :
				   !fsync(store->batch[i].fd);
	return ok;
}

bool ql_state_folder_flush(struct ql_state_folder *store, struct ql_error *error)
{
	char draft[PATH_MAX], path[PATH_MAX];
	bool ok = sync_drafts(store);

	for (size_t i = 0; ok && i < store->count; i++)
		ok = draft_path(draft, store, store->batch[i].name) &&
		     ql_state_folder_path(path, store->folder, "hosts", store->batch[i].name,
					  error) &&
		     !rename(draft, path);
	ok = (ok && (!store->count || ql_sync_parent(path))) ||
	     ql_fail(error, HINT, "cannot save the state in %s: %m", store->folder);
	while (store->count)
		close(store->batch[--store->count].fd);
	return ok;
}
