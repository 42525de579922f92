// SPDX-License-Identifier: MIT
#include "verifier/fleet/audit/log_search.h"

#include <errno.h>
#include <fts.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/base/file.h"
#include "common/base/rotated_name.h"
#include "common/format/file/seal.h"
#include "verifier/fleet/report/findings.h"

#define NOT_SEALED INT_MAX

static void add(struct ql_paths *paths, const char *path)
{
	paths->items = ql_grow_or_exit(paths->items, paths->count, sizeof(*paths->items));
	paths->items[paths->count++] = ql_or_exit(strdup(path));
}

/* A sum, since a folder's order is arbitrary. */
static void note_file(struct ql_found_logs *found, const char *path)
{
	struct stat status = { 0 };
	uint64_t facts[5];

	(void)stat(path, &status);
	facts[0] = ql_digest(path, strlen(path));
	facts[1] = status.st_ino;
	facts[2] = (uint64_t)status.st_size;
	facts[3] = (uint64_t)status.st_ctim.tv_sec;
	facts[4] = (uint64_t)status.st_ctim.tv_nsec;
	found->fingerprint += ql_digest(facts, sizeof(facts));
}

/* Sets owner to the name of its log, or to its own if it is no sidecar. */
static bool is_sidecar(const char *name, char owner[NAME_MAX + 1])
{
	const char *suffix = strstr(name, QL_SIDECAR_SUFFIX);
	bool is_one = suffix && suffix != name && ql_is_rotated_from(suffix, QL_SIDECAR_SUFFIX);

	snprintf(owner, NAME_MAX + 1, "%.*s", is_one ? (int)(suffix - name) : NAME_MAX, name);
	return is_one && !ql_log_file_is_reserved(owner);
}

/* Whether the name is one of the logs', or a rotation of one. With is_other, only the latter. */
static bool belongs_to(const struct ql_paths *logs, const char *name, bool is_other)
{
	for (size_t i = 0; i < logs->count; i++)
		if (ql_is_rotated_from(name, logs->items[i]) &&
		    !(is_other && strcmp(name, logs->items[i]) == 0))
			return true;
	return false;
}

static void free_paths(struct ql_paths *paths)
{
	while (paths->count)
		free(paths->items[--paths->count]);
	free(paths->items);
	paths->items = NULL;
}

/*
 * A rotated file's sidecar is left for the verifier to find. To name it would allow it a log of its
 * own, and an intruder can have "auth.log.1" born.
 */
static void take_file_logs(struct ql_found_logs *found, const char *folder, const FTSENT *entries)
{
	char owner[NAME_MAX + 1], path[PATH_MAX];
	struct ql_paths logs = { 0 };

	for (const FTSENT *entry = entries; entry; entry = entry->fts_link)
		if (is_sidecar(entry->fts_name, owner))
			add(&logs, owner);
	for (const FTSENT *entry = entries; logs.count && entry; entry = entry->fts_link) {
		bool is_one = is_sidecar(entry->fts_name, owner);

		if (!belongs_to(&logs, owner, false) ||
		    !ql_path_join(path, folder, entry->fts_name))
			continue;
		note_file(found, path);
		if (is_one && !belongs_to(&logs, owner, true))
			add(&found->sidecars, path);
	}
	free_paths(&logs);
}

static bool is_sealed(const FTSENT *entries)
{
	while (entries && strcmp(entries->fts_name, QL_MOUNT_FOLDER) != 0)
		entries = entries->fts_link;
	return entries;
}

/* *sealed_level is that of the sealed folder in which the walk is. */
static void enter(struct ql_found_logs *found, FTS *walk, FTSENT *folder, int *sealed_level)
{
	const FTSENT *entries;

	if (folder->fts_level > *sealed_level)
		return;
	*sealed_level = NOT_SEALED;
	if (strcmp(folder->fts_name, "lost+found") == 0) {
		fts_set(walk, folder, FTS_SKIP);
		return;
	}
	entries = fts_children(walk, 0);
	if (is_sealed(entries)) {
		*sealed_level = folder->fts_level;
		add(&found->folders, folder->fts_path);
	} else {
		take_file_logs(found, folder->fts_path, entries);
	}
}

static int compare_paths(const void *left, const void *right)
{
	return strcmp(*(char *const *)left, *(char *const *)right);
}

static void sort(struct ql_paths *paths)
{
	if (paths->count)
		qsort(paths->items, paths->count, sizeof(*paths->items), compare_paths);
}

bool ql_logs_find(struct ql_found_logs *found, const char *folder, struct ql_error *error)
{
	char *const roots[] = { (char *)folder, NULL };
	FTS *walk = ql_or_exit(
		fts_open(roots, FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR | FTS_NOSTAT, NULL));
	int sealed_level = NOT_SEALED;
	FTSENT *entry;
	bool ok = true;

	*found = (struct ql_found_logs){ 0 };
	while (ok && (entry = fts_read(walk))) {
		if (entry->fts_info == FTS_D)
			enter(found, walk, entry, &sealed_level);
		else if (entry->fts_info == FTS_DNR || entry->fts_info == FTS_ERR)
			ok = ql_fail(error, "run as a user who may read it", "cannot list %s: %s",
				     entry->fts_path, strerror(entry->fts_errno));
		else if (entry->fts_level > sealed_level)
			note_file(found, entry->fts_path);
		else
			sealed_level = NOT_SEALED;
	}
	fts_close(walk);
	sort(&found->sidecars);
	sort(&found->folders);
	return ok;
}

void ql_found_logs_free(struct ql_found_logs *found)
{
	free_paths(&found->sidecars);
	free_paths(&found->folders);
}
