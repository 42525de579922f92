// SPDX-License-Identifier: MIT
#include "fleet/collect/host_files.h"

#include <ctype.h>
#include <string.h>
#include <sys/stat.h>

static bool is_live(const struct ql_file *file, const char *live_path)
{
	return strcmp(basename(file->path), basename(live_path)) == 0;
}

/* While logrotate compresses a file, it is there twice, and the copy is not whole. */
static bool is_copy_of(const char *path, const char *original)
{
	size_t length = strlen(original);

	return strncmp(path, original, length) == 0 && path[length] == '.' &&
	       isalpha((unsigned char)path[length + 1]);
}

static void drop_needless(struct ql_files *files, const char *live_path)
{
	size_t kept = 0;

	for (size_t i = 0; i < files->count; i++)
		for (size_t k = 0; k < files->count; k++)
			if (!is_live(&files->items[k], live_path) &&
			    is_copy_of(files->items[i].path, files->items[k].path))
				files->items[i].end = 0;
	for (size_t i = 0; i < files->count; i++)
		if (files->items[i].end)
			files->items[kept++] = files->items[i];
		else
			ql_source_close(&files->items[i]);
	files->count = kept;
}

static time_t written_at(const struct ql_file *file)
{
	struct stat status;

	return fstat(file->fd, &status) ? 0 : status.st_mtime;
}

/* Names order the dated files and the numbered ones, but only times say how the two interleave. */
static void interleave(struct ql_files *files, const char *live_path)
{
	struct ql_file *items = files->items;
	size_t numbered = 0;

	while (numbered < files->count && ql_rotation_of(items[numbered].path).dated)
		numbered++;
	for (size_t at = 0; at < numbered && numbered < files->count; at++) {
		struct ql_file next = items[numbered];

		if (is_live(&next, live_path) || written_at(&next) >= written_at(&items[at]))
			continue;
		memmove(&items[at + 1], &items[at], (numbered++ - at) * sizeof(*items));
		items[at] = next;
	}
}

bool ql_host_files_open(struct ql_files *files, const char *live_path, struct ql_error *error)
{
	if (!ql_files_open_rotated(files, live_path, error))
		return false;
	drop_needless(files, live_path);
	interleave(files, live_path);
	return true;
}
