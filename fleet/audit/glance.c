// SPDX-License-Identifier: MIT
#include "fleet/audit/glance.h"

#include <dirent.h>
#include <fnmatch.h>
#include <stdlib.h>

#include "verifier/source/files.h"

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

struct ql_glance ql_glance_at(const char *path)
{
	struct ql_glance glance = { .has_draft = holds_draft(path) };
	struct ql_error ignored;
	size_t count;
	char **names = ql_files_list(path, &count, &ignored);

	glance.files = calloc(count + 1, sizeof(*glance.files));
	for (size_t i = 0; i < count; i++) {
		if (glance.files && !stat(names[i], &glance.files[glance.count]))
			glance.count++;
		free(names[i]);
	}
	if (!count && glance.files && !stat(path, glance.files) && S_ISREG(glance.files->st_mode))
		glance.count = 1;
	free(names);
	return glance;
}

static bool holds_unchanged(const struct ql_glance *glance, const struct stat *file)
{
	for (size_t i = 0; i < glance->count; i++) {
		const struct stat *old = &glance->files[i];

		if (old->st_ino == file->st_ino)
			return old->st_size == file->st_size && old->st_mtime == file->st_mtime;
	}
	return false;
}

/* A writer adds to the newest file, and makes newer ones. It leaves the older ones alone. */
static enum ql_stir compare(const struct ql_glance *before, const struct ql_glance *after)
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

enum ql_stir ql_stir_since(const struct ql_glance *before, const char *path)
{
	struct ql_glance after = ql_glance_at(path);
	enum ql_stir stir = compare(before, &after);

	ql_glance_free(&after);
	return stir;
}

void ql_glance_free(struct ql_glance *glance)
{
	free(glance->files);
	*glance = (struct ql_glance){ 0 };
}
