// SPDX-License-Identifier: MIT
#include "verifier/fleet/audit/snapshot.h"

#include <dirent.h>
#include <fnmatch.h>
#include <stdlib.h>

#include "verifier/audit/listing.h"

static bool holds_draft(const char *folder)
{
	DIR *listing = opendir(folder);
	const struct dirent *entry = NULL;

	while (listing && (entry = readdir(listing)) &&
	       fnmatch(".audit*.??????", entry->d_name, 0) != 0)
		continue;
	if (listing)
		closedir(listing);
	return entry != NULL;
}

struct ql_snapshot ql_snapshot_take(const char *path)
{
	struct ql_snapshot snapshot = { .has_draft = holds_draft(path) };
	struct ql_error ignored;
	size_t count;
	char **names = ql_files_list(path, &count, &ignored);

	snapshot.files = calloc(count + 1, sizeof(*snapshot.files));
	for (size_t i = 0; i < count; i++) {
		if (snapshot.files && !stat(names[i], &snapshot.files[snapshot.count]))
			snapshot.count++;
		free(names[i]);
	}
	if (!count && snapshot.files && !stat(path, snapshot.files) &&
	    S_ISREG(snapshot.files->st_mode))
		snapshot.count = 1;
	free(names);
	return snapshot;
}

static bool holds_unchanged(const struct ql_snapshot *snapshot, const struct stat *file)
{
	for (size_t i = 0; i < snapshot->count; i++) {
		const struct stat *old = &snapshot->files[i];

		if (old->st_ino == file->st_ino)
			return old->st_size == file->st_size && old->st_mtime == file->st_mtime;
	}
	return false;
}

/* A writer adds to the newest file, and makes newer ones. It leaves the older ones alone. */
static enum ql_stir compare(const struct ql_snapshot *before, const struct ql_snapshot *after)
{
	const struct stat *live;

	if (before->has_draft || after->has_draft)
		return QL_REWRITTEN;
	if (!before->count)
		return after->count ? QL_REWRITTEN : QL_STILL;
	live = &before->files[before->count - 1];
	for (size_t i = 0; i < after->count; i++) {
		const struct stat *file = &after->files[i];

		if (file->st_ino == live->st_ino && file->st_size >= live->st_size)
			return file->st_size > live->st_size ? QL_GROWN : QL_STILL;
		if (!holds_unchanged(before, file))
			return QL_REWRITTEN;
	}
	return QL_REWRITTEN;
}

enum ql_stir ql_stir_since(const struct ql_snapshot *before, const char *path)
{
	struct ql_snapshot after = ql_snapshot_take(path);
	enum ql_stir stir = compare(before, &after);

	ql_snapshot_free(&after);
	return stir;
}

void ql_snapshot_free(struct ql_snapshot *snapshot)
{
	free(snapshot->files);
	*snapshot = (struct ql_snapshot){ 0 };
}
